//! The cube root and the hypotenuse.

use super::exp::Exponent;
use super::log::split_any;
use super::real::{Arithmetic, Real};
use super::tables::INVERSE_CBRT;

/// A guess of `m^(-1/3)` for an `m` near 1, and then Newton's method, which needs no division.
#[inline(always)]
pub fn cbrt<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (k, f) = split_any(x.abs());
    let exponent = Exponent::nearest(k, 1.0 / 3.0);
    // What is left is -1, 0 or 1, at which these parabolas are `2^j` and `2^(-j/3)`.
    let j = exponent.k.mad(-3.0, k);
    let m = (f + 1.0) * j.mad(0.25, 0.75).mad(j, 1.0);
    let mut inverse =
        INVERSE_CBRT.at(f) * j.mad(0.02681078793948645, -0.2331102619553867).mad(j, 1.0);
    if x.pick(false, true) {
        let error = (-m * inverse).mad(inverse * inverse, 1.0);
        inverse = (inverse * error).mad(error.mad(2.0 / 9.0, 1.0 / 3.0), inverse);
    }
    let slope = inverse * inverse;
    let guess = m * slope;
    let (square, square_low) = guess.exact_product(guess);
    let root = square_low.mad(guess, square.fma(guess, -m)).mad(slope * (-1.0 / 3.0), guess);
    let is_ordinary = x.abs().gt(0.0) & x.abs().lt(f64::INFINITY);
    (root * exponent.power(0)).times_sign_of(x).only_if(is_ordinary, x)
}

#[inline(always)]
pub fn hypot<A: Arithmetic>(x: Real<A>, y: Real<A>) -> Real<A> {
    let (x, y) = (x.abs(), y.abs());
    let (large, small) = (x.unless(x.lt(y), y), y.unless(x.lt(y), x));
    // Powers of two, by which the larger square neither overflows nor loses bits.
    let power =
        |single: u64, double: u64| f64::from_bits(x.pick(1023 + single, 1023 + double) << 52);
    let (is_huge, is_tiny) = (large.gt(power(40, 400)), large.lt(1.0 / power(40, 400)));
    let (up, down) = (power(90, 600), 1.0 / power(80, 600));
    let scale = x.constant(1.0).unless(is_huge, down).unless(is_tiny, up);
    let inverse = x.constant(1.0).unless(is_huge, 1.0 / down).unless(is_tiny, 1.0 / up);
    let (large, small) = (large * scale, small * scale);
    let length = large.mad(large, small * small).sqrt() * inverse;
    length.unless(x.eq(f64::INFINITY) | y.eq(f64::INFINITY), f64::INFINITY)
}
