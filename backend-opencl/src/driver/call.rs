//! Calls of the driver's functions, and errors that name the call.

use std::ffi::CString;

/// A call that failed, and its OpenCL error code.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub call: &'static str,
    pub code: i32,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn name(self) -> &'static str {
        super::library::error_text(self.code)
    }

    pub fn on(self, device: &impl ToString) -> clarray_core::error::Error {
        clarray_core::error::driver(device.to_string(), self.call, self.code, self.name())
    }
}

/// Calls a function of the driver that returns a status. It is about the object that is its first
/// argument, unless another is named.
macro_rules! call {
    ($function:ident($object:expr $(, $arg:expr)* $(,)?)) => {
        call!($function($object $(, $arg)*) about $object)
    };
    ($function:ident($($arg:expr),*) about $object:expr) => {{
        let library = super::library::library().ok();
        match super::turn::in_turn($object, || library.and_then(|library| library.$function($($arg),*))) {
            Some(0) => Ok(()),
            code => Err(Failure {
                call: stringify!($function),
                code: code.unwrap_or(super::codes::DLOPEN_FUNCTION_NOT_AVAILABLE),
            }),
        }
    }};
}
pub(super) use call;

/// As `call`, for a function that returns a handle. Gives that, which may be null, and the outcome.
macro_rules! attempt {
    ($function:ident($object:expr $(, $arg:expr)* $(,)?)) => {
        attempt!($function($object $(, $arg)*) about $object)
    };
    ($function:ident($($arg:expr),*) about $object:expr) => {{
        let mut code = super::codes::DLOPEN_FUNCTION_NOT_AVAILABLE;
        let library = super::library::library().ok();
        let handle = super::turn::in_turn($object, || {
            library.and_then(|library| library.$function($($arg,)* &raw mut code))
        });
        let failure = Failure { call: stringify!($function), code };
        let handle = handle.unwrap_or(null_mut());
        (handle, if code == CL_SUCCESS && !handle.is_null() { Ok(()) } else { Err(failure) })
    }};
}
pub(super) use attempt;

/// As `attempt`, and gives the handle to an owner of this type.
macro_rules! create {
    ($type:ident, $($call:tt)*) => {{
        let (handle, outcome) = attempt!($($call)*);
        outcome.map(|()| $type(handle))
    }};
}
pub(super) use create;

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and options were checked to hold no NUL")
}
