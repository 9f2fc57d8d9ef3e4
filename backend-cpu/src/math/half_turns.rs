//! Trigonometry on angles measured in multiples of pi, with the special values of OpenCL C 1.2
//! section 7.5.1.

use std::f64::consts::PI;

use super::float::Float;

/// `(quadrant, r)` with `|x| = quadrant / 2 + r` exactly, modulo 2, and `|r| <= 1/4`.
/// `r` is NaN unless `x` is finite.
fn reduce(x: f64) -> (u64, f64) {
    // Subtracting the nearest even integer is exact, and from 2^53 up that is `x` itself.
    let (size, even) = (x.abs(), 2.0 * f64::INTEGRAL);
    let turn = size - if size < even { (size + even) - even } else { size };
    let sum = 2.0 * turn + f64::ROUNDER;
    (sum.to_bits() % 4, turn - 0.5 * (sum - f64::ROUNDER))
}

/// `sin(pi (quadrant / 2 + r))`, with every zero positive.
fn sine(quadrant: u64, r: f64) -> f64 {
    let value = match quadrant % 2 {
        0 => libm::sin(PI * r),
        _ => libm::cos(PI * r),
    };
    if quadrant % 4 < 2 { value } else { 0.0 - value }
}

pub(super) fn sin_pi(x: f64) -> f64 {
    let (quadrant, r) = reduce(x);
    sine(quadrant, r).times_sign_of(x)
}

pub(super) fn cos_pi(x: f64) -> f64 {
    let (quadrant, r) = reduce(x);
    sine(quadrant + 1, r)
}

pub(super) fn tan_pi(x: f64) -> f64 {
    let (quadrant, r) = reduce(x);
    let value = if r == 0.0 {
        [0.0, f64::INFINITY, -0.0, f64::NEG_INFINITY][quadrant as usize]
    } else {
        // `PI` is a little short of pi, so the tangent of a quarter of it is short of 1.
        let tan = if r.abs() == 0.25 { 4.0 * r } else { libm::tan(PI * r) };
        if quadrant % 2 == 0 { tan } else { -1.0 / tan }
    };
    value.times_sign_of(x)
}

pub(super) fn asin_pi(x: f64) -> f64 {
    libm::asin(x) / PI
}

pub(super) fn acos_pi(x: f64) -> f64 {
    libm::acos(x) / PI
}

pub(super) fn atan_pi(x: f64) -> f64 {
    libm::atan(x) / PI
}

pub(super) fn atan2_pi(y: f64, x: f64) -> f64 {
    libm::atan2(y, x) / PI
}
