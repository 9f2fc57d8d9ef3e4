//! The inverse circular and hyperbolic functions, after Kahan's formulas for their branch cuts.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

use super::number::Z;
use super::power::sqrt;
use super::range::{Squarable, dwarfs_one, epsilon};
use crate::ir::{UnaryOp, Val};

/// The roots of `1 - x + i|y|` and `1 + x + i|y|`. No part of them is negative, so no sum of
/// their products cancels.
fn roots(z: Z<'_>) -> [Z<'_>; 2] {
    [1.0 - z.re, 1.0 + z.re].map(|re| sqrt(Z::new(re, z.im.abs())))
}

/// The magnitude of the imaginary part of `asin z` and of `acos z`.
fn height(z: Z<'_>) -> Val<'_> {
    let ([left, right], far) = (roots(z), dwarfs_one(z));
    // Far out it is `ln 2|z|`, where the modulus itself may overflow.
    let half_modulus = (z.re * 0.5).hypot(z.im * 0.5);
    let height = far.select(half_modulus, left.re * right.im + left.im * right.re);
    let height = height.unary(UnaryOp::Asinh);
    far.select(height + LN_2, height)
}

pub(super) fn asin(z: Z<'_>) -> Z<'_> {
    let (Z { re: x, im: y }, [left, right]) = (z, roots(z));
    let adjacent = dwarfs_one(z).select(y.abs(), left.re * right.re + left.im * right.im);
    Z::new(x.eq(0.0).select(x, x.atan2(adjacent)), height(z).copysign(y))
}

/// The real part of `acos z`.
fn angle(z: Z<'_>) -> Val<'_> {
    let (Z { re: x, im: y }, [left, right], far) = (z, roots(z), dwarfs_one(z));
    let angle = far.select(y.abs(), left.re).atan2(far.select(x, right.re));
    x.eq(0.0).select(FRAC_PI_2, far.select(angle, angle * 2.0))
}

pub(super) fn acos(z: Z<'_>) -> Z<'_> {
    Z::new(angle(z), -height(z).copysign(z.im))
}

pub(super) fn acosh(z: Z<'_>) -> Z<'_> {
    Z::new(height(z), angle(z).copysign(z.im))
}

pub(super) fn atanh(z: Z<'_>) -> Z<'_> {
    let Z { re: x, im: y } = z.map(Val::abs);
    let gap = 1.0 - x;
    // Beside the pole `y²` underflows, and the real part is `ln √(2 / y)`.
    let at_pole = x.eq(1.0) & y.lt(epsilon(y).powi(2));
    let log = at_pole.select(SQRT_2 / y.sqrt(), 4.0 * x / (gap * gap + y * y)).ln_1p();
    let angle = (2.0 * y).atan2(gap * (1.0 + x) - y * y);
    let near = Z::new(at_pole.select(log, log * 0.25), angle * 0.5);

    // Far out it is `1 / z + iπ/2`.
    let Squarable { z: scaled, norm, extremes, factor } = Squarable::new(z);
    let reciprocal = scaled.re / norm * extremes.pick(factor, 1.0, 1.0 / factor);
    let undefined = y.is_nan() | (x.is_nan() & y.is_finite());
    let far = Z::new(z.is_infinite().select(0.0, reciprocal), undefined.select(x + y, FRAC_PI_2));

    let Z { re, im } = Z::select(dwarfs_one(z), far, near);
    Z::new(x.eq(0.0).select(x, re).copysign(z.re), im.copysign(z.im))
}
