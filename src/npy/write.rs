//! Saving a file so that a failure leaves the old one whole.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::Path;

use clarray_array::ArrayLike;
use clarray_core::error::{Result, file};
use ndarray_npy::WriteNpyExt;

use super::stored::Stored;

/// Writes an array or an expression in C order. If that fails, a file that was at `path` is as it was.
pub fn save(path: impl AsRef<Path>, array: impl ArrayLike<Elem: Stored>) -> Result<()> {
    let (path, host) = (path.as_ref(), array.into_expr().to_ndarray()?);
    replace(path, &|out| host.write_npy(BufWriter::new(out)).map_err(io::Error::other))
        .map_err(|error| file(path, error.to_string()))
}

fn replace(path: &Path, write: &dyn Fn(&File) -> io::Result<()>) -> io::Result<()> {
    // A link goes on leading to the file, and a pipe or a device is not replaced.
    let (target, old) =
        (fs::canonicalize(path).or_else(|_| std::path::absolute(path))?, fs::metadata(path).ok());
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&File::create(path)?);
    } else if old.is_some() {
        // A rename would replace even a file that may not be written.
        File::options().write(true).open(path)?;
    }
    let draft = tempfile::Builder::new()
        .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    write(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failure| failure.error)
}
