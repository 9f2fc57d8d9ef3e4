//! The exponential and the hyperbolic functions.

use super::number::Z;
use crate::dtype::Precision;
use crate::ir::{UnaryOp, Val};

/// The largest whole number whose exponential is finite.
fn limit(x: Val<'_>) -> f64 {
    match x.ty().precision() {
        Precision::Single => 88.0,
        Precision::Double => 709.0,
    }
}

/// `e^x` as three finite factors, since a sine or cosine can bring it back into range.
struct Growth<'b> {
    /// The exponent of the first factor. It is either `x`, or so large that its hyperbolic sine
    /// and cosine are half its exponential.
    rest: Val<'b>,
    factors: [Val<'b>; 2],
}

impl<'b> Growth<'b> {
    fn new(x: Val<'b>) -> Self {
        // A whole step is subtracted exactly. Beyond two of them, every product overflows.
        let (limit, zero) = (limit(x), x.constant(0.0));
        let step = limit - 20.0;
        let taken = [x.gt(limit), x.gt(limit + step)];
        let rest = x - taken[1].select(2.0 * step, taken[0].select(step, zero));
        let factors = taken.map(|taken| taken.select(step.exp(), x.constant(1.0)));
        Growth { rest: rest.min(limit), factors }
    }

    /// A function of `rest` times a sine or cosine. The latter may be subnormal, so it grows first.
    fn product(&self, function: Val<'b>, wave: Val<'b>) -> Val<'b> {
        wave * self.factors[0] * function * self.factors[1]
    }
}

/// The hyperbolic sine and cosine of a magnitude up to [`limit`].
fn sinh_cosh(size: Val<'_>) -> (Val<'_>, Val<'_>) {
    let excess = size.unary(UnaryOp::ExpM1);
    let power = excess + 1.0;
    ((excess + excess / power) * 0.5, (power + 1.0 / power) * 0.5)
}

/// Whether the modulus of `e^z` is zero or infinite while its angle is undefined.
fn has_no_angle(z: Z<'_>) -> Val<'_> {
    z.re.is_infinite() & !z.im.is_finite()
}

pub(super) fn exp(z: Z<'_>) -> Z<'_> {
    let (Z { re: x, im: y }, growth) = (z, Growth::new(z.re));
    let Z { re, im } = Z::new(y.cos(), y.sin()).map(|wave| growth.product(growth.rest.exp(), wave));
    let unbounded = Z::new(x.gt(0.0).select(x, 0.0), x.gt(0.0).select(im, 0.0));
    Z::select(has_no_angle(z), unbounded, Z::new(re, y.eq(0.0).select(y, im)))
}

pub(super) fn exp_m1(z: Z<'_>) -> Z<'_> {
    let (Z { re: x, im: y }, power) = (z, exp(z));
    let (sin, cos) = (y.sin(), y.cos());
    let versine = cos.gt(0.0).select(sin * sin / (1.0 + cos), 1.0 - cos);
    let near = x.unary(UnaryOp::ExpM1) * cos - versine;
    Z::new(x.abs().lt(1.0).select(near, power.re - 1.0), power.im)
}

/// `sinh x` and `cosh x`, each times `cos y + i sin y`.
fn hyperbolic_terms(z: Z<'_>) -> [Z<'_>; 2] {
    let (growth, wave) = (Growth::new(z.re.abs()), Z::new(z.im.cos(), z.im.sin()));
    let (sinh, cosh) = sinh_cosh(growth.rest);
    [sinh.copysign(z.re), cosh].map(|function| wave.map(|wave| growth.product(function, wave)))
}

pub(super) fn sinh(z: Z<'_>) -> Z<'_> {
    let (Z { re: x, im: y }, [odd, even]) = (z, hyperbolic_terms(z));
    let keeps_x = !y.is_finite() & (x.is_infinite() | x.eq(0.0));
    Z::new(keeps_x.select(x, odd.re), y.eq(0.0).select(y, even.im))
}

pub(super) fn cosh(z: Z<'_>) -> Z<'_> {
    let (Z { re: x, im: y }, [odd, even]) = (z, hyperbolic_terms(z));
    let on_axis = odd.im.is_nan() & (x.eq(0.0) | y.eq(0.0));
    Z::new(has_no_angle(z).select(f64::INFINITY, even.re), on_axis.select(0.0, odd.im))
}

/// Kahan's formula, in which nothing cancels.
pub(super) fn tanh(z: Z<'_>) -> Z<'_> {
    let Z { re: x, im: y } = z;
    let (sinh, cosh) = sinh_cosh(x.abs().min(limit(x)));
    let tan = y.unary(UnaryOp::Tan);
    let secant_squared = 1.0 + tan * tan;
    let stretched = secant_squared * sinh;
    let near = Z::new(stretched * cosh, tan).map(|part| part / (1.0 + stretched * sinh));
    // Here the 1 in that divisor is lost, and the rest of it may overflow.
    let far =
        Z::new(x.constant(1.0), y.is_finite().select(tan / secant_squared / sinh / sinh, 0.0));
    let Z { re, im } = Z::select(x.is_infinite() | (x.abs().gt(20.0) & y.is_finite()), far, near);
    Z::new(x.eq(0.0).select(x, re.copysign(x)), y.eq(0.0).select(y, im))
}
