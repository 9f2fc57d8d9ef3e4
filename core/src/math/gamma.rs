//! The gamma function and its logarithm: a recurrence up to 8, and Stirling's series from there.

use std::f64::consts::PI;

use super::real::{Arithmetic, Real, branch};
use super::tables::{INVERSE_GAMMA, STIRLING};
use super::trig::sin_pi;
use super::{exp, log};

const LARGE: f64 = 8.0;

/// `x = n + f` for the nearest integer `n`, and `1 / gamma(1 + f) = 1 + f * series`.
struct Near<A> {
    n: Real<A>,
    f: Real<A>,
    series: Real<A>,
    /// The factors between `gamma(1 + f)` and `gamma(x)`, each of which is exact. They multiply
    /// if `n` is positive, and otherwise they divide.
    product: Real<A>,
}

#[inline(always)]
fn near<A: Arithmetic>(x: Real<A>) -> Near<A> {
    let n = (x + x.rounder()) - x.rounder();
    let (count, step) = ((n - 1.0).abs(), x.constant(1.0).unless(n.gt(0.0), -1.0));
    let mut factor = x.unless(n.gt(0.0), x - 1.0);
    let mut product = x.constant(1.0);
    for taken in 0..LARGE as u32 + 1 {
        product = product.unless(count.gt(f64::from(taken)), product * factor);
        factor = factor + step;
    }
    Near { n, f: x - n, series: INVERSE_GAMMA.at(x - n), product }
}

/// Half of `ln_gamma(x)` as a sum, for a large `x`. The whole may overflow before it is rounded.
#[inline(always)]
fn stirling<A: Arithmetic>(x: Real<A>) -> (Real<A>, Real<A>) {
    // `ln(2 pi) / 2 - 1/2`.
    let (high, low) = (0.4189385332046727, x.pick(-1.4168144879533884e-8, 1.6728209650585413e-17));
    let ((ln_high, ln_low), weight, inverse) = (log::extended(x), x.mad(0.5, -0.25), 1.0 / x);
    let (product, product_low) = weight.exact_product(ln_high - 1.0);
    let (sum, lost) = product.exact_sum(high / 2.0);
    let series = inverse.mad(STIRLING.at(inverse * inverse), low);
    sum.exact_sum(series.mad(0.5, lost + weight.mad(ln_low, product_low)))
}

#[inline(always)]
fn gamma_near<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let Near { n, f, series, product } = near(x);
    let inverse = f.mad(series, 1.0);
    product.only_if(n.gt(0.0), 1.0) / inverse.only_if(n.gt(0.0), inverse * product)
}

/// Below zero, `gamma(x) = pi / (sin(pi x) |x| gamma(|x|))`.
#[inline(always)]
fn gamma_far<A: Arithmetic>(x: Real<A>) -> Real<A> {
    // Beyond this limit the result is 0 or infinite.
    let size = x.abs().at_most(x.pick(50.0, 200.0));
    let ((high, low), twice) = (stirling(size), x.constant(2.0).times_sign_of(x));
    let (exponent, near_one) = exp::extended(high * twice, low * twice);
    exponent.scale(near_one.unless(x.lt(0.0), near_one * PI / (size * sin_pi(x))))
}

#[inline(always)]
pub fn gamma<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let value = branch!(x, x.abs().lt(LARGE), gamma_near(x), gamma_far(x));
    value.unless(x.lt(0.0) & x.is_integer(), f64::NAN)
}

#[inline(always)]
fn ln_gamma_near<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let Near { n, f, series, product } = near(x);
    let inverse = f.mad(series, 1.0);
    // Beside the zeros at 1 and 2, what counts is how far the argument of `ln` is from 1.
    let quotient = product.unless(n.eq(2.0), (-f).mad(series, f)) / inverse;
    let (high, low) = x.constant(1.0).exact_sum(quotient.only_if(n.eq(2.0), f * series));
    let is_beside = n.eq(1.0) | n.eq(2.0);
    let other = quotient.only_if(n.gt(0.0), (inverse * product).abs());
    // This scale keeps the argument normal.
    let scaled =
        (high.only_if(is_beside, other * (1u64 << 60) as f64), low.only_if(is_beside, 0.0));
    let value = log::of_sum(scaled, Some(x.constant(-60.0).unless(is_beside, 0.0)));
    value.only_if(n.gt(1.0), 0.0 - value)
}

#[inline(always)]
fn ln_gamma_far<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (high, low) = stirling(x.abs());
    // An infinite product has left NaN.
    let positive = (high + high).only_if(high.eq(high), x.abs() * f64::INFINITY);
    // Beside a zero of the result the two logarithms cancel.
    let (ln_high, ln_low) = log::extended((x * sin_pi(x)).abs() / PI);
    positive.unless(x.lt(0.0), high.mad(-2.0, -ln_high) - low.mad(2.0, ln_low))
}

#[inline(always)]
pub fn ln_gamma<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let value = branch!(x, x.abs().lt(LARGE), ln_gamma_near(x), ln_gamma_far(x));
    value.unless(!x.gt(0.0) & x.is_integer(), f64::INFINITY)
}
