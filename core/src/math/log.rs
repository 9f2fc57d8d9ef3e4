//! The logarithms, each from `x = 2^k (1 + f)` and a series for `ln(1 + f)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::exp::ln_2;
use super::real::{Arithmetic, Real};
use super::tables::{ATANH_REST, LN, TWICE_ATANH};

/// `(k, f)`, with `1 + f` in `[sqrt(1/2), sqrt(2))`.
type Split<A> = (Real<A>, Real<A>);

/// `(k, 1 + f)` of a positive normal number.
#[inline(always)]
fn factors<A: Arithmetic>(x: Real<A>) -> (Real<A>, Real<A>) {
    let least = x.constant(FRAC_1_SQRT_2).bits();
    let shifted = x.bits() + (x.constant(1.0).bits() - least);
    let biased = x.with_bits((shifted >> x.digits()) | x.constant(x.integral()).bits());
    let fraction = shifted & ((1 << x.digits()) - 1);
    (biased - (x.integral() + x.bias() as f64), x.with_bits(fraction + least))
}

/// `2^(2 - k)` for the factors of `x`, since `2^-k` may be subnormal.
#[inline(always)]
fn scale<A: Arithmetic>(x: Real<A>, near_one: Real<A>) -> Real<A> {
    x.with_bits(x.constant(4.0).bits() - (x.bits() - near_one.bits()))
}

/// Splits a positive normal number.
#[inline(always)]
pub fn split<A: Arithmetic>(x: Real<A>) -> Split<A> {
    let (k, near_one) = factors(x);
    (k, near_one - 1.0)
}

/// Splits a subnormal number too.
#[inline(always)]
pub fn split_any<A: Arithmetic>(x: Real<A>) -> Split<A> {
    let is_subnormal = x.lt(x.least_normal());
    let (k, f) = split(x.unless(is_subnormal, x * x.integral()));
    (k.unless(is_subnormal, k - x.digits() as f64), f)
}

/// `f - ln(1 + f)`. It is small beside the exact `f`, and so are its rounding errors.
#[inline(always)]
fn shortfall<A: Arithmetic>(f: Real<A>) -> Real<A> {
    // In `f64` a polynomial in `f` would cost more than a division.
    if f.pick(true, false) {
        return f * f * LN.at(f);
    }
    let s = f / (f + 2.0);
    let square = s * s;
    s * (-square).mad(TWICE_ATANH.at(square), f)
}

#[inline(always)]
pub fn is_rare<A: Arithmetic>(x: Real<A>) -> A::Mask {
    !x.is_finite_from(x.constant(x.least_normal()))
}

/// `result`, unless `x` is zero, negative, infinite or NaN.
#[inline(always)]
pub fn special<A: Arithmetic>(x: Real<A>, result: Real<A>) -> Real<A> {
    let result = result.only_if(x.lt(f64::INFINITY), x);
    result.unless(x.eq(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN)
}

#[inline(always)]
pub fn ln<A: Arithmetic>((k, f): Split<A>) -> Real<A> {
    let (high, low) = ln_2(f);
    k.mad(high, f + k.mad(low, -shortfall(f)))
}

#[inline(always)]
pub fn log2<A: Arithmetic>((k, f): Split<A>) -> Real<A> {
    // Most of `f log2(e)` is `f` itself, which needs no rounding.
    k + (f + f.mad(0.4426950408889634, shortfall(f) * -LOG2_E))
}

#[inline(always)]
pub fn log10<A: Arithmetic>((k, f): Split<A>) -> Real<A> {
    let (high, low) = f.pick(
        (0.301025390625, 4.605039066518657e-6),
        (0.30102999566395283, 2.8363394551044964e-14),
    );
    // Most of `f log10(e)` is `f / 2`, which needs no rounding.
    let rest = f.mad(-0.06570551809674817, shortfall(f).mad(-LOG10_E, k * low));
    k.mad(high, f.mad(0.5, rest))
}

/// The logarithm of `2^shift (high + low)`, where `high` is a normal number and `low` is small.
#[inline(always)]
pub fn of_sum<A: Arithmetic>((high, low): (Real<A>, Real<A>), shift: Option<Real<A>>) -> Real<A> {
    let (k, near_one) = factors(high);
    let (f, lost) = (near_one - 1.0).exact_sum(low * scale(high, near_one) * 0.25);
    let (k, (ln_2_high, ln_2_low)) = (if let Some(shift) = shift { k + shift } else { k }, ln_2(f));
    k.mad(ln_2_high, f + (k.mad(ln_2_low, (-lost).mad(f, lost)) - shortfall(f)))
}

#[inline(always)]
pub fn ln_1p<A: Arithmetic>(x: Real<A>) -> Real<A> {
    // `f` is taken from `x` itself, since the sum has lost bits of it.
    let sum = x + 1.0;
    let (k, near_one) = factors(sum);
    let scale = scale(sum, near_one);
    ln((k, (x * scale).mad(0.25, scale.mad(0.25, -1.0)))).unless(x.eq(0.0), x)
}

/// The logarithm of a positive number as a sum, which has about 11 bits more than one float.
#[inline(always)]
pub fn extended<A: Arithmetic>(x: Real<A>) -> (Real<A>, Real<A>) {
    // Half of it is `k ln(2) / 2 + atanh(s)`, and the first two terms of that series are exact here.
    let (k, f) = split_any(x);
    let inverse = 1.0 / (f + 2.0);
    let s = f * inverse;
    let s_low = (-s).fma(f, s.mad(-2.0, f)) * inverse;
    let (square, square_low) = s.exact_product(s);
    let (cube, cube_low) = square.exact_product(s);
    let (third, third_low) = (1.0 / 3.0, x.pick(-9.934107758624577e-9, 1.850371707708594e-17));
    let rest = square.mad(ATANH_REST.at(square), third_low);
    let head = cube.fma(third, s);
    let tail = s_low.mad(square.mad(square, square), s_low) + cube.fma(third, s - head);
    let tail = cube.mad(rest, square_low.mad(s, cube_low).mad(rest + third, tail));

    let (ln_2_high, ln_2_low) = ln_2(x);
    let (sum, lost) = (k * ln_2_high).exact_sum(head + head);
    sum.exact_sum(tail.mad(2.0, k.mad(ln_2_low, lost)))
}
