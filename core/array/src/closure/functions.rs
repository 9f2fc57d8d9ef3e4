//! The elementwise methods of traced values.

use super::{IntoVal, Operand};
use crate::element::Element;
use crate::expr::math::for_each_function;
use crate::number::{CastTo, Float, Inexact, Number, Ordered, Primitive, Real};
use crate::types::{Expr, Val};

macro_rules! of_one_argument {
    ($bound:ident: $($method:ident $op:ident $doc:literal $($alias:literal)*;)*) => {
        impl<'k, T: Element> Val<'k, T> {$(
            #[doc = $doc]
            $(#[doc(alias = $alias)])*
            pub fn $method(self) -> Self
            where
                T: $bound,
            {
                self.through(|x, _| x.$method())
            }
        )*}
    };
}
for_each_function!(of_one_argument);

/// Defines methods that do what those of [`Expr`] do. A parameter is an `Operand` that the
/// result's type depends on, or else a value of one type.
macro_rules! methods {
    ($bound:ident: $($method:ident $(<$operand:ident: $together:ident>)?
     ($($arg:ident: $type:ty),*) -> $output:ty;)*) => {
        impl<'k, T: Element> Val<'k, T> {$(
            #[doc = concat!("As [`Expr::", stringify!($method), "`].")]
            pub fn $method$(<R: Operand<'k, T, Output: $together>>)?(
                self,
                $($operand: R,)?
                $($arg: impl IntoVal<'k, $type>),*
            ) -> Val<'k, $output>
            where
                T: $bound,
            {
                self.through(|x, _lift| {
                    x.$method($($operand.lift(_lift))? $(_lift.expr::<$type>($arg)),*)
                })
            }
        )*}
    };
}

methods! {
    Primitive:
    equal<rhs: Element>() -> bool;
    not_equal<rhs: Element>() -> bool;
}

methods! {
    Ordered:
    less<rhs: Ordered>() -> bool;
    less_equal<rhs: Ordered>() -> bool;
    greater<rhs: Ordered>() -> bool;
    greater_equal<rhs: Ordered>() -> bool;
    minimum<rhs: Ordered>() -> R::Output;
    maximum<rhs: Ordered>() -> R::Output;
    clamp(min: T, max: T) -> T;
}

methods! {
    Number:
    abs() -> T::Real;
    sign() -> T;
    square() -> T;
    pow<rhs: Number>() -> R::Output;
    round() -> T;
    round_ties_even() -> T;
    is_nan() -> bool;
    is_infinite() -> bool;
    is_finite() -> bool;
    re() -> T::Real;
    im() -> T::Real;
    conj() -> T;
    norm_sqr() -> T::Real;
}

methods! {
    Real:
    floor() -> T;
    ceil() -> T;
    trunc() -> T;
    floor_divide<rhs: Real>() -> R::Output;
    remainder<rhs: Real>() -> R::Output;
}

methods! {
    Inexact:
    recip() -> T;
    arg() -> T::Real;
}

methods! {
    Float:
    atan2<rhs: Float>() -> R::Output;
    atan2_pi<rhs: Float>() -> R::Output;
    hypot<rhs: Float>() -> R::Output;
    logaddexp<rhs: Float>() -> R::Output;
    copysign<sign: Float>() -> R::Output;
    with_im<im: Float>() -> <R::Output as Float>::Complex;
    nextafter(toward: T) -> T;
    mul_add(a: T, b: T) -> T;
    is_sign_negative() -> bool;
    ldexp(exponent: i32) -> T;
    logb() -> T;
    ilogb() -> i32;
}

impl<'k, T: Element> Val<'k, T> {
    /// As [`Expr::cast`].
    pub fn cast<U: Element>(self) -> Val<'k, U>
    where
        T: CastTo<U>,
    {
        self.through(|x, _| x.cast())
    }

    /// As [`Expr::powi`].
    pub fn powi(self, n: i32) -> Self
    where
        T: Number,
    {
        self.through(|x, _| x.powi(n))
    }

    /// The same bits as another integer or float type. One of another size does not compile.
    #[doc(alias = "to_bits", alias = "from_bits", alias = "bitcast")]
    pub fn reinterpret<U: Real>(self) -> Val<'k, U>
    where
        T: Real,
    {
        const { assert!(size_of::<T>() == size_of::<U>(), "the two types differ in size") };
        let bits = self.single().bitcast(U::DTYPE.part());
        Val::new(self.tracer(), self.tracer().keep([bits].into_iter()))
    }
}

impl<'k, T: Float> Val<'k, T> {
    /// As [`Expr::modf`].
    pub fn modf(self) -> (Self, Self) {
        (self.through(|x, _| x.modf().0), self.trunc())
    }

    /// As [`Expr::frexp`].
    pub fn frexp(self) -> (Self, Val<'k, i32>) {
        (self.through(|x, _| x.frexp().0), self.through(|x, _| x.frexp().1))
    }
}

impl<'k> Val<'k, bool> {
    /// `a` if this is true, and otherwise `b`. Both have been computed by then, so an index that
    /// is valid in one case only needs [`if_else`](crate::Tracer::if_else).
    #[doc(alias = "where")]
    pub fn select<T: Element>(self, a: impl IntoVal<'k, T>, b: impl IntoVal<'k, T>) -> Val<'k, T> {
        self.through(|mask, lift| Expr::select(&mask, lift.expr(a), lift.expr(b)))
    }
}
