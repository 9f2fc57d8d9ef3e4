//! The binary cache, which spares a later process the builds of an earlier one.
//!
//! It holds clarray's own kernels and your programs alike. A damaged, foreign or unwritable
//! cache costs a rebuild and is never an error. The settings are those of this process.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `CLARRAY_CACHE_DIR` | The folder, or `off`. By default, `clarray` in the platform's cache folder. |
//! | `CLARRAY_CACHE_MIB` | The limit, as a whole number of MiB. Otherwise it is 256. |
//!
//! ```
//! use clarray::opencl::cache;
//!
//! if let Some(folder) = cache::dir() {
//!     println!("{} of {} bytes in {}", cache::size(), cache::limit(), folder.display());
//! }
//! ```

use std::io;
use std::path::{self, Path, PathBuf};

use clarray_core::device::lock;
use clarray_opencl::runtime::binary_cache::{self, SETTINGS};

/// The folder, or `None` if the cache is off.
pub fn dir() -> Option<PathBuf> {
    lock(&SETTINGS).folder.clone()
}

/// Uses this folder from now on, and makes it when there is something to store.
///
/// Entries are code, so nobody whom you distrust should be able to write there.
#[doc(alias = "cache_dir")]
pub fn set_dir(folder: impl AsRef<Path>) {
    lock(&SETTINGS).folder = path::absolute(folder).ok();
}

/// Neither loads nor stores anything until [`set_dir`] is called.
#[doc(alias = "PYOPENCL_NO_CACHE")]
pub fn disable() {
    lock(&SETTINGS).folder = None;
}

/// The most bytes that the entries may take.
pub fn limit() -> u64 {
    lock(&SETTINGS).limit
}

/// Sets the [`limit`]. To make room for a new entry, those used longest ago are removed.
pub fn set_limit(bytes: u64) {
    lock(&SETTINGS).limit = bytes;
}

/// The bytes that the entries take now.
pub fn size() -> u64 {
    dir().map_or(0, |folder| binary_cache::size(&folder))
}

/// Removes every entry, and nothing else that the folder holds.
pub fn clear() -> io::Result<()> {
    dir().map_or(Ok(()), |folder| binary_cache::shrink(&folder, 0))
}
