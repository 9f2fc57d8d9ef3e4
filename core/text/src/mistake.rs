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

impl Mistake {
    /// This is no `From`, since a second conversion into [`Error`] would keep the compiler from
    /// inferring the error type of users' closures.
    pub fn into_error(self) -> Error {
        *self.0
    }
}
