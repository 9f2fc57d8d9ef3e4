//! OpenCL's constants.

pub use opencl_sys::*;

/// The code for a function that the library lacks, as `opencl3` has it.
pub const DLOPEN_FUNCTION_NOT_AVAILABLE: i32 = -2001;
