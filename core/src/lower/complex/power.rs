//! Square roots and powers.

use super::arithmetic::{divide, multiply, plain_product};
use super::exponential::exp;
use super::logarithm::log;
use super::number::Z;
use super::range::{Squarable, smallest_normal};
use crate::dtype::Prim;
use crate::ir::{UnaryOp, Val};

/// Whole exponents of up to this many bits are multiplied out, which covers those that NumPy
/// treats so.
const WHOLE_BITS: u32 = 7;

pub(super) fn sqrt(z: Z<'_>) -> Z<'_> {
    let Z { re: x, im: y } = z;
    let Squarable { z: scaled, norm, extremes, factor } = Squarable::new(z);
    let unscale = extremes.pick(1.0 / factor.sqrt(), 1.0, factor.sqrt());
    let large = ((scaled.re.abs() + norm.sqrt()) * 0.5).sqrt() * unscale;
    let large = z.is_infinite().select(f64::INFINITY, large);
    let small = (large.eq(0.0) | y.is_infinite()).select(y, y / (large * 2.0));
    Z::select(x.lt(0.0), Z::new(small.abs(), large.copysign(y)), Z::new(large, small))
}

/// `z` to the power of an `i32` below `2^WHOLE_BITS`, by repeated squaring.
fn whole_power<'b>(z: Z<'b>, count: Val<'b>) -> Z<'b> {
    let has_bit = |bit: u32| (count & f64::from(1 << bit)).ne(0.0);
    let mut power = Z::select(has_bit(0), z, Z::widened(&[z.re.constant(1.0)]));
    let mut square = z;
    for bit in 1..WHOLE_BITS {
        let Z { re, im } = square;
        square = Z::new(re * re - im * im, re * im * 2.0);
        power = Z::select(has_bit(bit), plain_product(power, square), power);
    }
    power
}

/// The principal value of `z` to a real or complex power.
pub(super) fn pow<'b>(z: Z<'b>, exponent: &[Val<'b>]) -> Z<'b> {
    let ln = log(UnaryOp::Ln, z);
    let general = exp(multiply(exponent, ln));

    let n = exponent[0];
    let is_small_whole = n.trunc().eq(n) & n.abs().lt(f64::from(1 << WHOLE_BITS));
    let is_small_whole = exponent[1..].iter().fold(is_small_whole, |is, im| is & im.eq(0.0));
    let power = whole_power(z, n.abs().cast(Prim::I32));
    // A power that has left the range on the way would give NaN, or an inexact reciprocal.
    let size = power.re.abs() + power.im.abs();
    let in_range = size.is_finite() & (n.ge(0.0) | size.ge(smallest_normal(n)));
    let whole = Z::select(n.lt(0.0), divide(&[n.constant(1.0)], power), power);
    // The error of the products grows as `n`, and that of the general formula as `n ln z`.
    let is_worse = n.abs().gt(8.0) & (ln.re.abs() + ln.im.abs()).lt(0.125);
    Z::select(is_small_whole & in_range & !is_worse, whole, general)
}
