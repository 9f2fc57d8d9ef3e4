//! The logarithms, each from `x = 2^k (1 + f)` and a series in `s = f / (2 + f)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::block::Unary;
use super::exp::{ln_2, log10_2};
use super::float::{Float, select};
use super::poly::Poly;

/// `(2 atanh(s) - 2 s) / s^3` in `s^2`, for `|s| <= 3 - 2 sqrt(2)`. Error `2^-30` and `2^-59`.
const ATANH: Poly<3, 7> = Poly {
    single: [0.666_667_76, 0.399_775_83, 0.298_708_08],
    double: [
        0.666_666_666_666_673_4,
        0.399_999_999_994_165_97,
        0.285_714_287_420_491_6,
        0.222_221_986_018_152_3,
        0.181_835_630_719_515_36,
        0.153_140_779_580_595_24,
        0.147_957_137_354_911_62,
    ],
};

/// `(k, f)` with a positive normal `x = 2^k (1 + f)`, and `1 + f` in `[sqrt(1/2), sqrt(2))`.
#[inline(always)]
pub(super) fn split<T: Float>(x: T) -> (T, T) {
    let (one, least) = (T::of(1.0), T::of(FRAC_1_SQRT_2).bits());
    let shifted = x.bits() + (one.bits() - least);
    let biased = T::with_bits((shifted >> T::FRACTION_BITS) | T::of(T::INTEGRAL).bits());
    let fraction = shifted & T::int((1 << T::FRACTION_BITS) - 1);
    (biased - T::of(T::INTEGRAL + T::BIAS as f64), T::with_bits(fraction + least) - one)
}

/// As [`split`], for a subnormal `x` too.
#[inline(always)]
pub(super) fn split_any<T: Float>(x: T) -> (T, T) {
    let subnormal = x < T::MIN_POSITIVE;
    let (k, f) = split(x * select(subnormal, T::of(T::INTEGRAL), T::of(1.0)));
    (k - select(subnormal, T::of(T::FRACTION_BITS as f64), T::of(0.0)), f)
}

/// `f - ln(1 + f)`. It is small beside the exact `f`, and so are its rounding errors.
#[inline(always)]
fn shortfall<T: Float>(f: T) -> T {
    let s = f / (T::of(2.0) + f);
    let square = s * s;
    s * (f - square * ATANH.at(square))
}

/// `result`, unless `x` is zero, negative, infinite or NaN.
#[inline(always)]
fn with_special_values<T: Float>(x: T, result: T) -> T {
    let result = select(x < T::of(f64::INFINITY), result, x);
    let result = select(x == T::of(0.0), T::of(f64::NEG_INFINITY), result);
    select(x < T::of(0.0), T::of(f64::NAN), result)
}

trait Logarithm {
    /// The logarithm of `2^k (1 + f)`.
    fn of_split<T: Float>(k: T, f: T) -> T;
}

impl<L: Logarithm> Unary for L {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let (k, f) = split(x);
        L::of_split(k, f)
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        !x.within(T::MIN_POSITIVE, T::of(f64::INFINITY))
    }

    #[inline(always)]
    fn rare<T: Float>(x: T) -> T {
        let (k, f) = split_any(x);
        with_special_values(x, L::of_split(k, f))
    }
}

pub(super) struct Ln;

impl Logarithm for Ln {
    #[inline(always)]
    fn of_split<T: Float>(k: T, f: T) -> T {
        let (high, low) = ln_2::<T>();
        (k * high + f) + (k * low - shortfall(f))
    }
}

pub(super) struct Log2;

impl Logarithm for Log2 {
    #[inline(always)]
    fn of_split<T: Float>(k: T, f: T) -> T {
        // Most of `f log2(e)` is `f` itself, which needs no rounding.
        let rest =
            f * T::pick(0.442_695_04, 0.442_695_040_888_963_4) - shortfall(f) * T::of(LOG2_E);
        k + (f + rest)
    }
}

pub(super) struct Log10;

impl Logarithm for Log10 {
    #[inline(always)]
    fn of_split<T: Float>(k: T, f: T) -> T {
        let (high, low) = log10_2::<T>();
        // Most of `f log10(e)` is `f / 2`, which needs no rounding.
        let rest = f * T::of(-0.065_705_518_096_748_17) + k * low - shortfall(f) * T::of(LOG10_E);
        k * high + (f * T::of(0.5) + rest)
    }
}

pub(super) struct Ln1p;

impl Unary for Ln1p {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let sum = T::of(1.0) + x;
        // What rounding took from the sum, times the slope of the logarithm there.
        let lost = (x - (sum - T::of(1.0))) / sum;
        let (k, f) = split(sum);
        let (high, low) = ln_2::<T>();
        ((k * high + f) + ((k * low + lost) - shortfall(f))).copysign(x)
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        Ln::is_rare(T::of(1.0) + x)
    }

    #[inline(always)]
    fn rare<T: Float>(x: T) -> T {
        with_special_values(T::of(1.0) + x, x)
    }
}
