//! Loads the system's OpenCL library.
//!
//! Calls go through the table of functions that `opencl3` is built on, which is `cl3`'s. The
//! wrappers above that table panic on a failed release, ask for events that nobody wants, and know
//! only one name for the library.

use std::sync::LazyLock;

cfg_if::cfg_if! {
    // This crate's unit tests take the same branch, so that every machine compiles it.
    if #[cfg(any(test, target_os = "android", all(windows, target_arch = "x86")))] {
        mod own_table;
        use own_table::Library;
        pub use own_table::error_text;
    } else {
        use cl3::OpenClRuntime as Library;
        pub use opencl3::error_codes::error_text;
    }
}

/// The names of the system's library, in the order that they are tried.
const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else if cfg!(target_os = "android") {
    &["libOpenCL.so"]
} else {
    // Some vendors' libraries for boards have no version, as on Android.
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// The first library that loads, of those in `OPENCL_DYLIB_PATH` and then the system's. Otherwise
/// it gives the reason for each.
pub fn library() -> Result<&'static Library, &'static str> {
    static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        let chosen = std::env::var("OPENCL_DYLIB_PATH").unwrap_or_default();
        let mut reasons = Vec::new();
        for name in chosen.split(';').filter(|name| !name.is_empty()).chain(NAMES.iter().copied()) {
            // SAFETY: a library of this name is OpenCL's.
            match unsafe { Library::load(name) } {
                Ok(library) => return Ok(library),
                Err(error) => reasons.push(error.to_string()),
            }
        }
        Err(reasons.join("; "))
    });
    LIBRARY.as_ref().map_err(String::as_str)
}
