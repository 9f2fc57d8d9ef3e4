//! The complex functions of finite numbers in [`Wide`] arithmetic, good to about an ULP of `f64`.
//!
//! They use the defining formulas wherever that precision allows, and otherwise other
//! rearrangements than the library's, so that the two do not share a mistake.

use std::f64::consts::{LN_2, LN_10};

use super::wide::{Wide, wide};

/// The real and the imaginary part.
pub type Z = [Wide; 2];

pub fn mul([a, b]: Z, [c, d]: Z) -> Z {
    [a * c - b * d, a * d + b * c]
}

pub fn div(z: Z, [c, d]: Z) -> Z {
    mul(z, [c, -d]).map(|part| part / (c * c + d * d))
}

pub fn pow(z: Z, w: Z) -> Z {
    exp(mul(w, ln(z)))
}

pub fn sign([x, y]: Z) -> Z {
    [x, y].map(|part| part / x.hypot(y))
}

fn sign_of(x: Wide) -> Wide {
    wide(x.rounded().signum())
}

pub fn sqrt([x, y]: Z) -> Z {
    let large = ((x.hypot(y) + x.abs()) * wide(0.5)).sqrt();
    let small = y.abs() / (large + large);
    if x.rounded() < 0.0 { [small, large * sign_of(y)] } else { [large, small * sign_of(y)] }
}

fn cos_sin(y: Wide) -> Z {
    [pxfm::f_cos, pxfm::f_sin].map(|function| wide(function(y.rounded().clamp(f64::MIN, f64::MAX))))
}

fn cosh_sinh(x: Wide) -> Z {
    if x.rounded().abs() < 100.0 {
        return [pxfm::f_cosh, pxfm::f_sinh].map(|function| wide(function(x.rounded())));
    }
    let half = x.abs().exp() * wide(0.5);
    [half, half * sign_of(x)]
}

pub fn exp([x, y]: Z) -> Z {
    cos_sin(y).map(|wave| wave * x.exp())
}

pub fn exp_m1([x, y]: Z) -> Z {
    let ([cos, _], [re, im]) = (cos_sin(y), exp([x, y]));
    if x.rounded().abs() > 2.0 {
        return [re - wide(1.0), im];
    }
    let [_, half_sin] = cos_sin(y * wide(0.5));
    [wide(pxfm::f_expm1(x.rounded())) * cos - wide(2.0) * half_sin * half_sin, im]
}

/// The logarithm of `z`, given `|z|² - 1`.
fn ln_with([x, y]: Z, excess: Wide) -> Z {
    let twice = if excess.rounded().abs() < 0.5 { excess.ln_1p() } else { (x * x + y * y).ln() };
    [twice * wide(0.5), y.atan2(x)]
}

pub fn ln([x, y]: Z) -> Z {
    let [large, small] = if x.rounded().abs() < y.rounded().abs() { [y, x] } else { [x, y] };
    ln_with([x, y], large * large - wide(1.0) + small * small)
}

pub fn ln_1p([x, y]: Z) -> Z {
    // Each form of `|1 + z|² - 1` is exact on its own side.
    if x.rounded() < -0.5 {
        return ln([x + wide(1.0), y]);
    }
    ln_with([x + wide(1.0), y], x + x + y * y + x * x)
}

pub fn log2(z: Z) -> Z {
    ln(z).map(|part| part / wide(LN_2))
}

pub fn log10(z: Z) -> Z {
    ln(z).map(|part| part / wide(LN_10))
}

pub fn sinh([x, y]: Z) -> Z {
    let ([cosh, sinh], [cos, sin]) = (cosh_sinh(x), cos_sin(y));
    [sinh * cos, cosh * sin]
}

pub fn cosh([x, y]: Z) -> Z {
    let ([cosh, sinh], [cos, sin]) = (cosh_sinh(x), cos_sin(y));
    [cosh * cos, sinh * sin]
}

pub fn tanh([x, y]: Z) -> Z {
    let ([cosh, sinh], [cos, sin]) = (cosh_sinh(x), cos_sin(y));
    [sinh * cosh, sin * cos].map(|part| part / (sinh * sinh + cos * cos))
}

/// `-i f(iz)`.
fn rotated(function: fn(Z) -> Z, [x, y]: Z) -> Z {
    let [re, im] = function([-y, x]);
    [im, -re]
}

pub fn sin(z: Z) -> Z {
    rotated(sinh, z)
}

pub fn cos([x, y]: Z) -> Z {
    cosh([-y, x])
}

pub fn tan(z: Z) -> Z {
    rotated(tanh, z)
}

/// With `a` as half the sum of the distances from -1 and 1: `√(a² - x²)` and `acosh a`.
fn ellipse([x, y]: Z) -> Z {
    // `|t + iy| - t`.
    let slack = |t: Wide| match t.hypot(y) {
        distance if t.rounded() > 0.0 => y * y / (distance + t),
        distance => distance - t,
    };
    let (one, x) = (wide(1.0), x.abs());
    let [above_one, above_x] = [one - x, x - one].map(|t| (slack(one + x) + slack(t)) * wide(0.5));
    let height = (above_one + (above_one * (above_one + wide(2.0))).sqrt()).ln_1p();
    [(above_x * (above_x + x + x)).sqrt(), height]
}

pub fn asin([x, y]: Z) -> Z {
    let [side, height] = ellipse([x, y]);
    [x.atan2(side), height * sign_of(y)]
}

pub fn acos([x, y]: Z) -> Z {
    let [side, height] = ellipse([x, y]);
    [side.atan2(x), -height * sign_of(y)]
}

pub fn asinh(z: Z) -> Z {
    rotated(asin, z)
}

pub fn acosh(z: Z) -> Z {
    let [angle, height] = acos(z);
    [height.abs(), angle * sign_of(z[1])]
}

pub fn atanh([x, y]: Z) -> Z {
    let gap = wide(1.0) - x.abs();
    let re = (wide(4.0) * x.abs() / (gap * gap + y * y)).ln_1p() * wide(0.25);
    [re * sign_of(x), (y + y).atan2(wide(1.0) - x * x - y * y) * wide(0.5)]
}

pub fn atan(z: Z) -> Z {
    rotated(atanh, z)
}
