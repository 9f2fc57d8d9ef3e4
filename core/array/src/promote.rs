//! The type of a result when two element types meet, decided when the program is compiled.

use num_complex::{Complex32, Complex64};

use crate::element::Element;

pub(crate) mod private {
    /// Seals the traits of this module, which have a parameter.
    pub trait Pairing<U, const RULE: u8> {}
    pub const PROMOTE: u8 = 0;
    pub const ABSORB: u8 = 1;
    pub const CAST: u8 = 2;
    pub const FIT: u8 = 3;

    /// The integer types that a float array takes as scalars.
    #[diagnostic::on_unimplemented(
        message = "a scalar of type `{Self}` does not fit this array",
        note = "convert the scalar with `as`, or the array with `.cast::<{Self}>()`"
    )]
    pub trait Whole: Copy {
        fn to_f32(self) -> f32;
        fn to_f64(self) -> f64;
    }

    pub trait IsScalar {}
}
use private::{ABSORB, FIT, IsScalar, PROMOTE, Pairing, Whole};

/// Arrays of `Self` and of `U` can be combined, and give [`Output`](Self::Output).
///
/// This is the table of the Python Array API standard: the smallest type of the same kind that
/// holds both, where reals mix with complex numbers. Integers do not mix with floats, nor `u64`
/// with signed integers, because either would round silently.
///
/// ```compile_fail,E0277
/// # use clarray::prelude::*;
/// fn add(a: &Array<i32>, b: &Array<f32>) -> Expr<f32> {
///     a + b // write a.cast::<f32>() + b
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "arrays of `{Self}` and `{U}` cannot be combined",
    label = "no common element type",
    note = "`.cast()` the one that loses nothing by it, such as integers to floats"
)]
pub trait Promote<U>: Element + Pairing<U, PROMOTE> {
    /// The common type.
    type Output: Element;
}

impl<T: Element> Pairing<T, PROMOTE> for T {}
impl<T: Element> Promote<T> for T {
    type Output = T;
}

macro_rules! promote {
    ($($a:ty, $b:ty => $output:ty;)*) => {$(
        promote!(@one $a, $b => $output);
        promote!(@one $b, $a => $output);
    )*};
    (@one $a:ty, $b:ty => $output:ty) => {
        impl Pairing<$b, PROMOTE> for $a {}
        #[diagnostic::do_not_recommend]
        impl Promote<$b> for $a {
            type Output = $output;
        }
    };
}

promote! {
    i8, i16 => i16;  i8, i32 => i32;  i8, i64 => i64;
    i16, i32 => i32; i16, i64 => i64; i32, i64 => i64;
    u8, u16 => u16;  u8, u32 => u32;  u8, u64 => u64;
    u16, u32 => u32; u16, u64 => u64; u32, u64 => u64;
    u8, i8 => i16;   u8, i16 => i16;  u8, i32 => i32;  u8, i64 => i64;
    u16, i8 => i32;  u16, i16 => i32; u16, i32 => i32; u16, i64 => i64;
    u32, i8 => i64;  u32, i16 => i64; u32, i32 => i64; u32, i64 => i64;
    f32, f64 => f64;
    f32, Complex32 => Complex32; f32, Complex64 => Complex64;
    f64, Complex32 => Complex64; f64, Complex64 => Complex64;
    Complex32, Complex64 => Complex64;
}

/// `Self`, the common type of an array of `T` and an operand, is `T` itself, so the operand can
/// be stored in the array without being narrowed.
///
/// It stands for the bound `Output = T`, for which the compiler could give no advice.
#[diagnostic::on_unimplemented(
    message = "values of `{Self}` do not fit an array of `{T}`",
    label = "this would have to be narrowed",
    note = "convert an array with `.cast::<{T}>()`, or a scalar with `as {T}`"
)]
pub trait FitsIn<T>: Element + Pairing<T, FIT> {}

impl<T: Element> Pairing<T, FIT> for T {}
impl<T: Element> FitsIn<T> for T {}

/// A single value that can stand where an array would: an [`Element`], `usize` or `isize`.
pub trait Scalar: Copy + IsScalar {}

impl<T: Element> IsScalar for T {}
impl IsScalar for usize {}
impl IsScalar for isize {}
impl<T: Element> Scalar for T {}
impl Scalar for usize {}
impl Scalar for isize {}

/// An array of `Self` can be combined with a scalar of type `S`.
///
/// The scalar takes the array's type, so it never widens the result, except that a complex
/// scalar makes a real array complex. Float and complex arrays also take any integer.
///
/// ```compile_fail,E0277
/// # use clarray::prelude::*;
/// fn scale(a: &Array<f32>, factor: f64) -> Expr<f32> {
///     a * factor // write a * factor as f32
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "an array of `{Self}` cannot be combined with a scalar of type `{S}`",
    label = "the scalar must fit the array's element type",
    note = "convert the array with `.cast()` or the scalar with `as`, or in generic code write `T::of(0.5)`"
)]
pub trait Absorbs<S>: Element + Pairing<S, ABSORB> {
    /// The element type of the result.
    type Output: Element;

    /// What the scalar is passed to the kernel as.
    #[doc(hidden)]
    type Stored: Element;

    #[doc(hidden)]
    fn store(scalar: S) -> Self::Stored;
}

macro_rules! absorb {
    ([$($generics:tt)*] $array:ty, $scalar:ty => $output:ty, $stored:ty, $store:expr) => {
        impl<$($generics)*> Pairing<$scalar, ABSORB> for $array {}
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Absorbs<$scalar> for $array {
            type Output = $output;
            type Stored = $stored;

            fn store(scalar: $scalar) -> $stored {
                $store(scalar)
            }
        }
    };
}

absorb!([T: Element] T, T => T, T, std::convert::identity);

macro_rules! absorb_inexact {
    ($real:ty, $complex:ty, $convert:path) => {
        absorb!([] $real, $complex => $complex, $complex, std::convert::identity);
        absorb!([] $complex, $real => $complex, $real, std::convert::identity);
        absorb!([S: Whole] $real, S => $real, $real, $convert);
        absorb!([S: Whole] $complex, S => $complex, $real, $convert);
    };
}

absorb_inexact!(f32, Complex32, Whole::to_f32);
absorb_inexact!(f64, Complex64, Whole::to_f64);

macro_rules! whole {
    ($($type:ty),*) => {$(
        impl Whole for $type {
            fn to_f32(self) -> f32 {
                self as f32
            }

            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

whole!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
