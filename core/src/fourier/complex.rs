//! The numbers that butterflies are written in.

use std::ops::{Add, Mul, Neg, Sub};

use crate::math::{Real, Traced, inlined};

/// One float of each of some butterflies.
pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// A constant, rounded to this type.
    fn constant(self, value: f64) -> Self;
    /// `self * factor + term`, rounded once.
    fn mad(self, factor: Self, term: Self) -> Self;
}

impl Lanes for Real<Traced<'_>> {
    fn constant(self, value: f64) -> Self {
        Real::constant(self, value)
    }

    fn mad(self, factor: Self, term: Self) -> Self {
        Real::mad(self, factor, term)
    }
}

/// A complex number.
#[derive(Clone, Copy)]
pub struct Complex<V> {
    /// The real part.
    pub re: V,
    /// The imaginary part.
    pub im: V,
}

impl<V: Lanes> Complex<V> {
    inlined! {
        /// Its conjugate.
        pub fn conj(self) -> Self { Complex { im: -self.im, ..self } }

        pub(super) fn over_i(self) -> Self { Complex { re: self.im, im: -self.re } }

        /// With its parts exchanged. Before and after a transform, that makes it the inverse.
        pub fn swapped(self) -> Self { Complex { re: self.im, im: self.re } }

        pub(super) fn times(self, factor: f64) -> Self {
            let factor = self.re.constant(factor);
            Complex { re: self.re * factor, im: self.im * factor }
        }

        /// `self * factor + term`.
        pub(super) fn mad(self, factor: f64, term: Self) -> Self {
            let factor = self.re.constant(factor);
            Complex { re: self.re.mad(factor, term.re), im: self.im.mad(factor, term.im) }
        }

        /// The product with a twiddle.
        pub fn turned(self, by: Self) -> Self {
            Complex {
                re: self.re.mad(by.re, -(self.im * by.im)),
                im: self.re.mad(by.im, self.im * by.re),
            }
        }

        pub(super) fn turned_by_constant(self, by: [f64; 2]) -> Self {
            self.turned(Complex { re: self.re.constant(by[0]), im: self.re.constant(by[1]) })
        }
    }
}

impl<V: Lanes> Add for Complex<V> {
    type Output = Self;
    inlined! { fn add(self, other: Self) -> Self { Complex { re: self.re + other.re, im: self.im + other.im } } }
}

impl<V: Lanes> Sub for Complex<V> {
    type Output = Self;
    inlined! { fn sub(self, other: Self) -> Self { Complex { re: self.re - other.re, im: self.im - other.im } } }
}
