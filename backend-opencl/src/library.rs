//! Finds and loads the system's OpenCL library.
//!
//! `cl3` lends its table of functions. Its own loader is not used, since that knows one name on
//! Linux and Android, and Android's library has another.

use std::sync::LazyLock;

use cl3::OpenClRuntime;

// `cl3` calls through pointers whose convention is not `stdcall`, which would corrupt the stack.
#[cfg(all(windows, target_arch = "x86"))]
compile_error!(
    "clarray cannot call OpenCL on 32-bit Windows, where its functions are `stdcall`: build for a \
     64-bit target, or with `default-features = false, features = [\"cpu\"]`"
);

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
pub fn library() -> Result<&'static OpenClRuntime, &'static str> {
    static LIBRARY: LazyLock<Result<OpenClRuntime, String>> = LazyLock::new(|| {
        let chosen = std::env::var("OPENCL_DYLIB_PATH").unwrap_or_default();
        let mut reasons = Vec::new();
        for name in chosen.split(';').filter(|name| !name.is_empty()).chain(NAMES.iter().copied()) {
            // SAFETY: a library of this name has OpenCL's functions, and each is optional.
            match unsafe { OpenClRuntime::load(name) } {
                Ok(library) => return Ok(library),
                Err(error) => reasons.push(error.to_string()),
            }
        }
        Err(reasons.join("; "))
    });
    LIBRARY.as_ref().map_err(String::as_str)
}
