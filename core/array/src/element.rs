//! The types that an array can hold.

use clarray_core::dtype::{DType, Described};

/// A type that an array can hold: `bool`, `i8` to `i64`, `u8` to `u64`, `f32`, `f64`,
/// `Complex<f32>`, `Complex<f64>`, or a `#[repr(C)]` struct with `#[derive(Element)]`.
#[diagnostic::on_unimplemented(
    message = "an array cannot hold `{Self}`",
    note = "elements are bool, i8 to i64, u8 to u64, f32, f64, Complex32, Complex64 and structs with \
            `#[derive(Element)]`"
)]
pub trait Element: Described + Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const DTYPE: DType = Self::DESCRIPTION;
}
