//! Real and complex numbers as one type, so that an algorithm is written once for both.

use std::ops::{Add, Mul, Neg, Sub};

use crate::math::{Arithmetic, Real, inlined};

/// A number, which is real if it has no imaginary part. Both operands of an operation are of one kind.
#[derive(Clone, Copy)]
pub struct Number<A> {
    /// The real part.
    pub re: Real<A>,
    /// The imaginary part.
    pub im: Option<Real<A>>,
}

impl<A: Arithmetic> Number<A> {
    inlined! {
        fn map(self, change: impl Fn(Real<A>) -> Real<A>) -> Self {
            Number { re: change(self.re), im: self.im.map(change) }
        }

        fn zip(self, other: Self, both: impl Fn(Real<A>, Real<A>) -> Real<A>) -> Self {
            Number { re: both(self.re, other.re), im: self.im.zip(other.im).map(|(a, b)| both(a, b)) }
        }

        /// A real number.
        pub(super) fn of(re: Real<A>) -> Self { Number { re, im: None } }

        /// A real value as a number of this one's kind.
        pub fn real(self, re: Real<A>) -> Self {
            Number { re, im: self.im.map(|_| re.constant(0.0)) }
        }

        pub(super) fn zero(self) -> Self { self.real(self.re.constant(0.0)) }

        pub(super) fn conj(self) -> Self { Number { im: self.im.map(Neg::neg), ..self } }

        /// The conjugate, if that is wanted.
        pub fn conj_if(self, is_wanted: bool) -> Self { if is_wanted { self.conj() } else { self } }

        pub(super) fn times(self, factor: Real<A>) -> Self { self.map(|part| part * factor) }

        pub(super) fn over(self, divisor: Real<A>) -> Self { self.map(|part| part / divisor) }

        /// This number, or `other` where the mask is set.
        pub(super) fn unless(self, mask: A::Mask, other: Self) -> Self {
            self.zip(other, |own, other| own.unless(mask, other))
        }

        /// The larger size of its parts, which is within a factor of √2 of the modulus.
        pub fn size(self) -> Real<A> {
            let re = self.re.abs();
            self.im.map_or(re, |im| re.unless(re.lt(im.abs()), im.abs()))
        }

        pub(super) fn is_zero(self) -> A::Mask {
            self.im.map_or(self.re.eq(0.0), |im| self.re.eq(0.0) & im.eq(0.0))
        }

        pub(super) fn norm_sqr(self) -> Real<A> {
            self.im.map_or(self.re * self.re, |im| self.re * self.re + im * im)
        }

        /// `self + a * b`, with the steps of a matrix product's term.
        pub(super) fn plus_product(self, a: Self, b: Self) -> Self {
            let re = a.re.mad(b.re, self.re);
            let (Some(im), Some(a_im), Some(b_im)) = (self.im, a.im, b.im) else {
                return Number { re, im: None };
            };
            Number { re: (-a_im).mad(b_im, re), im: Some(a_im.mad(b.re, a.re.mad(b_im, im))) }
        }

        /// `self - a * b`, in the same way.
        pub fn less_product(self, a: Self, b: Self) -> Self { self.plus_product(-a, b) }

        /// The multiplier of a row. Below a pivot of zero there are only zeros, which stay.
        pub fn over_pivot(self, pivot: Self) -> Self {
            self.divided_by(pivot.unless(pivot.is_zero(), pivot.real(pivot.re.constant(1.0))))
        }

        /// A quotient that overflows only if the true one nearly does, and is exactly 1 for equal numbers.
        pub fn divided_by(self, divisor: Self) -> Self {
            if divisor.im.is_none() {
                return self.over(divisor.re);
            }
            let scale = divisor.size();
            let unit = divisor.over(scale);
            (self.over(scale) * unit.conj()).over(unit.norm_sqr())
        }
    }
}

impl<A: Arithmetic> Add for Number<A> {
    type Output = Self;
    inlined! { fn add(self, other: Self) -> Self { self.zip(other, Add::add) } }
}

impl<A: Arithmetic> Sub for Number<A> {
    type Output = Self;
    inlined! { fn sub(self, other: Self) -> Self { self.zip(other, Sub::sub) } }
}

impl<A: Arithmetic> Neg for Number<A> {
    type Output = Self;
    inlined! { fn neg(self) -> Self { self.map(Neg::neg) } }
}

impl<A: Arithmetic> Mul for Number<A> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let (a, c) = (self.re, other.re);
        match self.im.zip(other.im) {
            Some((b, d)) => Number { re: a * c - b * d, im: Some(a * d + b * c) },
            None => Number { re: a * c, im: None },
        }
    }
}
