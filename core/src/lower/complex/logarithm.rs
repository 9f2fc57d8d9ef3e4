//! Logarithms, whose real part stays accurate on the unit circle.

use std::f64::consts::{LOG2_E, LOG10_E};

use super::number::Z;
use super::range::Squarable;
use crate::ir::{Op, UnaryOp, Val};

/// A rounded sum and its error.
fn exact_sum<'b>(a: Val<'b>, b: Val<'b>) -> (Val<'b>, Val<'b>) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// A rounded square and its error.
fn exact_square(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let square = x * x;
    (square, x.builder().emit(Op::MulAdd, &[x, x, -square], x.ty()))
}

/// `offset + |z|²`, however much of it cancels.
fn norm_plus<'b>(offset: Val<'b>, z: Z<'b>) -> Val<'b> {
    let ((xx, xx_error), (yy, yy_error)) = (exact_square(z.re), exact_square(z.im));
    let (head, head_error) = exact_sum(offset, xx);
    let (errors, first_tail) = exact_sum(head_error, yy_error);
    let (errors, second_tail) = exact_sum(errors, xx_error);
    // Each of these sums is exact if it cancels, and otherwise rounds only the result.
    head + yy + errors + (first_tail + second_tail)
}

/// The logarithm `op` of `z`, given `|z|² - 1`.
fn log_with<'b>(op: UnaryOp, z: Z<'b>, excess: Val<'b>) -> Z<'b> {
    let of_e = match op {
        UnaryOp::Log2 => LOG2_E,
        UnaryOp::Log10 => LOG10_E,
        _ => 1.0,
    };
    let Squarable { norm, extremes, factor, .. } = Squarable::new(z);
    let shift = if op == UnaryOp::Log2 { factor.log2() } else { factor.ln() * of_e };
    let far = norm.unary(op) * 0.5 + extremes.pick(-shift, 0.0, shift);
    let re = (excess.gt(-0.5) & excess.lt(3.0)).select(excess.ln_1p() * (0.5 * of_e), far);
    let angle = z.im.atan2(z.re);
    let im = if op == UnaryOp::Ln { angle } else { angle * of_e };
    Z::new(z.is_infinite().select(f64::INFINITY, re), im)
}

/// `op` is `Ln`, `Log2` or `Log10`.
pub(super) fn log(op: UnaryOp, z: Z<'_>) -> Z<'_> {
    log_with(op, z, norm_plus(z.re.constant(-1.0), z))
}

pub(super) fn ln_1p(z: Z<'_>) -> Z<'_> {
    log_with(UnaryOp::Ln, Z::new(z.re + 1.0, z.im), norm_plus(z.re * 2.0, z))
}
