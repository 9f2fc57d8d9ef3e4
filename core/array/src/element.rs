//! The traits that say which Rust types an array can hold, and what each kind can do.

use std::fmt::{Debug, Display, LowerExp, UpperExp};
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use clarray_core::dtype::{DType, Described};
use num_complex::Complex;

use crate::expr::operators::LeftOperand;
use crate::promote::{Absorbs, Promote};
use crate::sealed::Sealed;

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

/// `bool` or a [`Number`].
pub trait Primitive: Element + Sealed + Debug + Display + Default + PartialEq {
    /// The type of a sum or product: 64 bits for integers, `u64` for `bool`, otherwise `Self`.
    type Sum: Number;

    /// One, or `true`.
    #[doc(hidden)]
    const UNIT: Self;
}

/// `bool` or a [`Real`]: the types that have an order.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no order",
    note = "of a complex array, take `re()`, `im()` or `abs()` first"
)]
pub trait Ordered: Primitive + PartialOrd {}

/// `bool` or an [`Integer`]: the types that `&`, `|`, `^` and `!` work on.
#[diagnostic::on_unimplemented(
    message = "this needs `bool` or integers, not `{Self}`",
    note = "convert the values with `.cast()`, or take their bits with `.reinterpret()`"
)]
pub trait Bits: Ordered + Ord {}

/// An integer, a float or a complex number.
#[diagnostic::on_unimplemented(
    message = "arithmetic needs numbers, and `{Self}` is not one",
    note = "convert the array first, for instance with `.cast::<i32>()`"
)]
pub trait Number:
    Primitive
    + LowerExp
    + UpperExp
    + LeftOperand
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// The type of a complex number's parts, otherwise `Self`.
    type Real: Real;

    /// The type that an integer literal takes on the left of an operator.
    #[doc(hidden)]
    type Whole;

    /// Converts as `as` does. It is how generic code writes a constant.
    ///
    /// ```
    /// use clarray::prelude::*;
    ///
    /// fn average<T: Float>(a: &Array<T>, b: &Array<T>) -> Expr<T> {
    ///     T::of(0.5) * (a + b)
    /// }
    /// ```
    fn of(value: f64) -> Self;
}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "this needs integers or floats, not `{Self}`",
    note = "convert `bool` with `.cast()`, and of a complex array take `re()`, `im()` or `abs()`"
)]
pub trait Real: Number<Real = Self> + Ordered {}

/// `i8` to `i64`, or `u8` to `u64`.
#[diagnostic::on_unimplemented(
    message = "this needs integers, not `{Self}`",
    note = "convert an array with `.cast::<i64>()`, and a `usize`, which no array holds, with `as u64`"
)]
pub trait Integer: Real + Bits {}

/// A float or a complex number.
#[diagnostic::on_unimplemented(
    message = "this needs floats or complex numbers, not `{Self}`",
    note = "convert the array first, for instance with `.cast::<f64>()`"
)]
pub trait Inexact:
    Number<Sum = Self, Whole = i32>
    + Neg<Output = Self>
    + Absorbs<i32, Output = Self>
    + Absorbs<<Self as Number>::Real, Output = Self>
    + Promote<<Self as Number>::Real, Output = Self>
{
}

/// `f32` or `f64`.
#[diagnostic::on_unimplemented(
    message = "this needs `f32` or `f64`, not `{Self}`",
    note = "convert the array first, for instance with `.cast::<f64>()`"
)]
pub trait Float:
    Real + Inexact + Into<f64> + Sum + num_traits::Float + num_traits::NumAssign
{
    /// The complex number with parts of this type.
    type Complex: Inexact<Real = Self>;
}

macro_rules! primitive {
    ($type:ty, $sum:ty, $unit:expr $(, $marker:ident)*) => {
        impl Element for $type {}
        impl Sealed for $type {}
        impl Primitive for $type {
            type Sum = $sum;
            const UNIT: Self = $unit;
        }
        $(impl $marker for $type {})*
    };
}

macro_rules! number {
    ($type:ty, $real:ty, $whole:ty) => {
        impl Number for $type {
            type Real = $real;
            type Whole = $whole;

            fn of(value: f64) -> Self {
                Self::from(value as $real)
            }
        }
    };
}

macro_rules! integers {
    ($sum:ty: $($type:ty),*) => {$(
        primitive!($type, $sum, 1, Ordered, Bits, Real, Integer);
        number!($type, $type, $type);
    )*};
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        primitive!($type, $type, 1.0, Ordered, Real);
        primitive!(Complex<$type>, Complex<$type>, Complex::new(1.0, 0.0));
        number!($type, $type, i32);
        number!(Complex<$type>, $type, i32);
        impl Inexact for $type {}
        impl Inexact for Complex<$type> {}
        impl Float for $type {
            type Complex = Complex<$type>;
        }
    )*};
}

primitive!(bool, u64, true, Ordered, Bits);
integers!(i64: i8, i16, i32, i64);
integers!(u64: u8, u16, u32, u64);
floats!(f32, f64);
