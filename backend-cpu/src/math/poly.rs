//! Polynomial evaluation.
//!
//! Every table of coefficients lists the constant term first. Each is a weighted minimax fit whose
//! coefficients were rounded one at a time, the rest being fitted again. The error quoted with it,
//! for `f32` and then `f64`, is what it adds to the relative error of the function that it serves.

use super::float::Float;

/// One approximation at two precisions.
pub(super) struct Poly<const SINGLE: usize, const DOUBLE: usize> {
    pub(super) single: [f32; SINGLE],
    pub(super) double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Poly<SINGLE, DOUBLE> {
    #[inline(always)]
    pub(super) fn at<T: Float>(&self, x: T) -> T {
        if T::IS_SINGLE { evaluate(&self.single, x) } else { evaluate(&self.double, x) }
    }
}

/// Horner's rule in `x^2` over pairs of terms, which halves the chain of dependent operations.
/// The constant term comes last and alone, so that only one rounding is of the result's size.
#[inline(always)]
pub(super) fn evaluate<T: Float, C: Float, const N: usize>(coefficients: &[C; N], x: T) -> T {
    let c = |i: usize| T::of(coefficients[i].widen());
    let square = x * x;
    let mut i = (N - 2) | 1;
    let mut sum = if i + 1 < N { c(i) + c(i + 1) * x } else { c(i) };
    while i > 1 {
        i -= 2;
        sum = (c(i) + c(i + 1) * x) + sum * square;
    }
    c(0) + sum * x
}
