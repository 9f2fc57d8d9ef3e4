//! Polynomial evaluation.

use super::real::{Arithmetic, Real};

/// One approximation at two precisions.
pub struct Polynomial<const SINGLE: usize, const DOUBLE: usize> {
    pub single: [f64; SINGLE],
    pub double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<A: Arithmetic>(&self, x: Real<A>) -> Real<A> {
        evaluate(x.pick(&self.single[..], &self.double[..]), x)
    }
}

/// Horner's rule. The small terms of a long polynomial go in two chains, the even and the odd,
/// which a processor can work on at once.
#[inline(always)]
fn evaluate<A: Arithmetic>(coefficients: &[f64], x: Real<A>) -> Real<A> {
    let mut left = coefficients.len() - 1;
    let mut sum = x.constant(coefficients[left]);
    if left >= 9 {
        left -= 1;
        let (square, mut lower) = (x * x, x.constant(coefficients[left]));
        while left >= 5 {
            left -= 2;
            sum = sum.mad(square, coefficients[left + 1]);
            lower = lower.mad(square, coefficients[left]);
        }
        sum = sum.mad(x, lower);
    }
    while left > 0 {
        left -= 1;
        sum = sum.mad(x, coefficients[left]);
    }
    sum
}
