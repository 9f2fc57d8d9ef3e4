//! The hyperbolic functions and their inverses.

use super::exp::{self, Exponent};
use super::log;
use super::real::{Arithmetic, Real};
use super::tables::{COSH, SINH, TANH};

/// `(e^|x| + sign * e^-|x|) / 2`. With `|x| = k ln(2) + r` that is a sum of `cosh(r)` and `sinh(r)`,
/// whose weights are `2^k` plus or minus `2^-k`.
#[inline(always)]
fn exponentials<A: Arithmetic>(x: Real<A>, sign: f64) -> Real<A> {
    let (exponent, head, excess) = exp::reduce(x.abs().at_most(x.pick(90.0, 711.0)));
    let r = head - excess;
    let square = r * r;
    let (even, odd) = (square * COSH.at(square), (r * square).mad(SINH.at(square), -excess));
    // A quarter of the result is summed, since the weights may overflow where it does not.
    let down = Exponent::nearest(exponent.k.at_most(60.0), -1.0).power(3) * sign;
    let ((of_cosh, lost), of_sinh) = (exponent.power(3).exact_sum(down), exponent.power(3) - down);
    (of_sinh.mad(head, of_cosh) + of_sinh.mad(odd, of_cosh.mad(even, lost))) * 4.0
}

#[inline(always)]
pub fn sinh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    exponentials(x, -1.0).times_sign_of(x).unless(x.abs().lt(1e-9), x)
}

#[inline(always)]
pub fn cosh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    exponentials(x, 1.0)
}

#[inline(always)]
pub fn tanh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    // The result has rounded to 1 by this limit.
    let size = x.abs().at_most(20.0);
    let square = size * size;
    let near = (size * square).mad(TANH.at(square), size);
    let far = (1.0 / (exp::normal(size + size) + 1.0)).mad(-2.0, 1.0);
    far.unless(size.lt(0.625), near).times_sign_of(x)
}

/// `ln(x + sqrt(x^2 + c))` for `x >= 0`, with the argument as a sum of two floats.
#[inline(always)]
fn ln_of_root<A: Arithmetic>(x: Real<A>, c: f64) -> Real<A> {
    let (square, square_low) = x.exact_product(x);
    let (under, under_low) = square.exact_sum_of_any(c);
    let root = (under + square_low).sqrt();
    let root_low = ((-root).fma(root, under) + (under_low + square_low)) / root.mad(2.0, 1e-30);
    let (high, low) = x.exact_sum_of_any(root);
    // Here the root is `x`, and the square might overflow.
    let is_huge = x.gt(1e9);
    let sum = (high.unless(is_huge, x), (low + root_low).unless(is_huge, 0.0));
    log::of_sum(sum, Some(x.constant(0.0).unless(is_huge, 1.0))).only_if(x.lt(f64::INFINITY), x)
}

#[inline(always)]
pub fn asinh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    ln_of_root(x.abs(), 1.0).times_sign_of(x)
}

#[inline(always)]
pub fn acosh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    ln_of_root(x, -1.0).unless(x.lt(1.0), f64::NAN)
}

/// Half of `ln(1 + 2 x / (1 - x))`.
#[inline(always)]
pub fn atanh<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (size, one) = (x.abs(), x.constant(1.0));
    let (gap, gap_low) = one.exact_sum(-size);
    let inverse = 1.0 / gap;
    let quotient = (size + size) * inverse;
    let left = (-quotient).mad(gap_low, (-quotient).fma(gap, size + size));
    let (high, low) = one.exact_sum_of_any(quotient);
    let value = log::of_sum((high, left.mad(inverse, low)), None) * 0.5;
    value.only_if(size.lt(1.0), f64::NAN).unless(size.eq(1.0), f64::INFINITY).times_sign_of(x)
}
