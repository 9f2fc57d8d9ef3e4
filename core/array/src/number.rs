//! The kinds of number, and what each kind can do.

use std::fmt::{Debug, Display, LowerExp, UpperExp};
use std::iter::Sum;
use std::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::{Complex, Complex32, Complex64};

use crate::element::Element;
use crate::promote::private::{CAST, Pairing};
use crate::promote::{Absorbs, Promote};
use crate::sealed::Sealed;
use crate::types::{Array, Expr, Val};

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
    + Promote<Self, Output = Self>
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
        impl LeftOperand for $type {}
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

macro_rules! left_operand {
    ($($trait:ident)*) => {
        /// Lets generic code put a scalar on the left of an array or a traced value, which no
        /// blanket impl can.
        pub trait LeftOperand: Sized $(
            + $trait<Array<Self>, Output = Expr<Self>>
            + $trait<Expr<Self>, Output = Expr<Self>>
            + for<'a> $trait<&'a Array<Self>, Output = Expr<Self>>
            + for<'a> $trait<&'a Expr<Self>, Output = Expr<Self>>
            + for<'k> $trait<Val<'k, Self>, Output = Val<'k, Self>>
        )* {}
    };
}

left_operand!(Add Sub Mul Div);

/// `Self` can be converted to `U` by `cast`: anything but a complex number to a real one.
#[diagnostic::on_unimplemented(
    message = "cannot cast `{Self}` to `{U}`",
    note = "of a complex array, take `re()`, `im()` or `abs()` first"
)]
pub trait CastTo<U>: Element + Pairing<U, CAST> {}

impl<T: Ordered, U: Primitive> Pairing<U, CAST> for T {}
#[diagnostic::do_not_recommend]
impl<T: Ordered, U: Primitive> CastTo<U> for T {}

macro_rules! cast_complex {
    ($($from:ty => $to:ty),*) => {$(
        impl Pairing<$to, CAST> for $from {}
        impl CastTo<$to> for $from {}
    )*};
}

cast_complex!(
    Complex32 => Complex32, Complex32 => Complex64, Complex64 => Complex32, Complex64 => Complex64
);
