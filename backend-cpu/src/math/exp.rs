//! The exponentials, each as `2^k` times a polynomial in what is left of the argument.

use std::f64::consts::{LOG2_10, LOG2_E};

use super::block::Unary;
use super::float::{Float, select};
use super::poly::Poly;

/// `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`. Error `2^-26` and `2^-55`, relative to `e^r - 1`.
const EXP: Poly<5, 10> = Poly {
    single: [0.499_999_97, 0.166_665_46, 0.041_667_435, 0.008_366_272, 0.001_387_069_6],
    double: [
        0.500_000_000_000_000_6,
        0.166_666_666_666_666_35,
        0.041_666_666_666_575_466,
        0.008_333_333_333_367_27,
        0.001_388_888_893_172_275,
        0.000_198_412_697_576_384_57,
        2.480_150_517_980_192_7e-5,
        2.755_737_881_051_772e-6,
        2.762_606_522_210_203e-7,
        2.506_157_866_878_877_8e-8,
    ],
};

/// `(2^r - 1) / r` for `|r| <= 1/2`. Error `2^-28` and `2^-57`.
const EXP2: Poly<6, 11> = Poly {
    single: [
        std::f32::consts::LN_2,
        0.240_226_48,
        0.055_503_596,
        0.009_618_499,
        0.001_339_097,
        0.000_153_293_1,
    ],
    double: [
        std::f64::consts::LN_2,
        0.240_226_506_959_101_08,
        0.055_504_108_664_821_72,
        0.009_618_129_107_601_6,
        0.001_333_355_814_654_653_5,
        0.000_154_035_304_490_420_65,
        1.525_273_363_366_617_4e-5,
        1.321_543_883_305_414_3e-6,
        1.017_816_019_403_519_8e-7,
        7.073_233_495_223_73e-9,
        4.438_838_907_467_758_5e-10,
    ],
};

/// `(10^r - 1) / r` for `|r| <= log10(2) / 2`. Error `2^-28` and `2^-57`.
const EXP10: Poly<6, 11> = Poly {
    single: [std::f32::consts::LN_10, 2.650_948_8, 2.034_656, 1.171_295, 0.541_826, 0.206_171_5],
    double: [
        std::f64::consts::LN_10,
        2.650_949_055_239_202,
        2.034_678_592_293_344,
        1.171_255_148_909_399_4,
        0.539_382_929_222_896_3,
        0.206_995_849_399_285_86,
        0.068_089_362_619_679_06,
        0.019_597_625_615_574_26,
        0.005_014_025_041_116_349,
        0.001_157_463_605_511_073,
        0.000_240_503_289_358_416_58,
    ],
};

/// `ln(2)` as a sum. The first part is short enough that its product with any exponent is exact.
#[inline(always)]
pub(super) fn ln_2<T: Float>() -> (T, T) {
    (
        T::pick(0.693_145_75, 0.693_147_180_560_117_7),
        T::pick(1.428_606_8e-6, -1.723_944_452_561_483_5e-13),
    )
}

/// `log10(2)`, split as [`ln_2`] is.
#[inline(always)]
pub(super) fn log10_2<T: Float>() -> (T, T) {
    (
        T::pick(0.301_025_4, 0.301_029_995_664_066_5),
        T::pick(4.605_039e-6, -8.532_344_317_057_107e-14),
    )
}

/// An integer `k`, at most twice the exponent bias in size, ready to scale by `2^k`.
#[derive(Clone, Copy)]
pub(super) struct Exponent<T: Float> {
    pub(super) k: T,
    /// `k` plus twice the bias. Only the bits that survive a shift to the exponent field count.
    biased: T::Bits,
}

impl<T: Float> Exponent<T> {
    #[inline(always)]
    pub(super) fn nearest(x: T) -> Self {
        let rounder = T::of(T::ROUNDER + 2.0 * T::BIAS as f64);
        let sum = x + rounder;
        Self { k: sum - rounder, biased: sum.bits() }
    }

    /// `x * 2^k` for `x` near 1, in two steps so that overflow and underflow round once.
    #[inline(always)]
    pub(super) fn scale(self, x: T) -> T {
        let half = self.biased >> 1;
        x * T::with_bits(half << T::FRACTION_BITS)
            * T::with_bits((self.biased - half) << T::FRACTION_BITS)
    }

    /// `2^(k - less)`, which must be a normal number.
    #[inline(always)]
    pub(super) fn power(self, less: u64) -> T {
        T::with_bits((self.biased - T::int(T::BIAS + less)) << T::FRACTION_BITS)
    }
}

/// `(k, head, tail)` with `e^x = 2^k (1 + head + tail)`, where `head` carries no rounding error.
#[inline(always)]
fn exp_parts<T: Float>(x: T) -> (Exponent<T>, T, T) {
    let exponent = Exponent::nearest(x * T::of(LOG2_E));
    let (high, low) = ln_2::<T>();
    let (head, excess) = (x - exponent.k * high, exponent.k * low);
    let r = head - excess;
    (exponent, head, r * r * EXP.at(r) - excess)
}

/// `e^x` where it is known to be a normal number.
#[inline(always)]
pub(super) fn exp_normal<T: Float>(x: T) -> T {
    let (exponent, head, tail) = exp_parts(x);
    (T::of(1.0) + (head + tail)) * exponent.power(0)
}

pub(super) struct Exp;

impl Unary for Exp {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let limit = T::pick(105.0, 750.0);
        let (exponent, head, tail) = exp_parts(x.at_least(-limit).at_most(limit));
        exponent.scale(T::of(1.0) + (head + tail))
    }
}

pub(super) struct Exp2;

impl Unary for Exp2 {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let limit = T::pick(152.0, 1080.0);
        let x = x.at_least(-limit).at_most(limit);
        let exponent = Exponent::nearest(x);
        let r = x - exponent.k;
        exponent.scale(T::of(1.0) + r * EXP2.at(r))
    }
}

pub(super) struct Exp10;

impl Unary for Exp10 {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let limit = T::pick(46.0, 325.0);
        let x = x.at_least(-limit).at_most(limit);
        let exponent = Exponent::nearest(x * T::of(LOG2_10));
        let (high, low) = log10_2::<T>();
        let r = (x - exponent.k * high) - exponent.k * low;
        exponent.scale(T::of(1.0) + r * EXP10.at(r))
    }

    /// `10^22` is the last power of ten that an `f64` holds exactly.
    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        let rounder = T::of(T::ROUNDER);
        (x.abs().at_most(T::of(22.0)) + rounder) - rounder == x.abs()
    }

    #[inline(always)]
    fn rare<T: Float>(x: T) -> T {
        let n = (x.abs().widen() + f64::ROUNDER).to_bits();
        let factor = |bit: u64, power: f64| select(n & bit != 0, power, 1.0);
        let power =
            factor(1, 1e1) * factor(2, 1e2) * factor(4, 1e4) * factor(8, 1e8) * factor(16, 1e16);
        T::of(select(x < T::of(0.0), 1.0 / power, power))
    }
}

pub(super) struct ExpM1;

impl Unary for ExpM1 {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let (exponent, head, tail) =
            exp_parts(x.at_least(T::of(-40.0)).at_most(T::pick(89.0, 710.0)));
        // Half the result is summed, since `2^k` may overflow where the result does not.
        let power = exponent.power(1);
        let half = ((power - T::of(0.5)) + power * head) + power * tail;
        select(x.abs() < T::of(1e-17), x, half + half)
    }
}
