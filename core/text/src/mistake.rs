//! The error of the parser and of the lowering, which is an [`Error`] in a box.
//!
//! Nearly every function of theirs returns a `Result`. A small one takes less stack in a deep
//! recursion, and much less code.

use clarray_core::error::Error;

pub(crate) type Result<T, E = Mistake> = std::result::Result<T, E>;

pub(crate) struct Mistake(Box<Error>);

impl From<Error> for Mistake {
    fn from(error: Error) -> Mistake {
        Mistake(Box::new(error))
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Error {
        *mistake.0
    }
}
