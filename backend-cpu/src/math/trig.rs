//! Sine, cosine and tangent, from the remainder of `|x|` by `pi / 2` and the quadrant.

use std::f64::consts::FRAC_2_PI;

use super::block::Unary;
use super::float::{Float, select};
use super::poly::Poly;

/// `(sin(r) - r) / r^3` in `r^2`, for `|r| <= pi / 4`. Error `2^-27` and `2^-57`.
const SIN: Poly<3, 6> = Poly {
    single: [-0.166_666_55, 0.008_332_189, -0.000_195_182_86],
    double: [
        -0.166_666_666_666_666_3,
        0.008_333_333_333_321_891,
        -0.000_198_412_698_294_268_16,
        2.755_731_356_971_882e-6,
        -2.505_074_024_099_602_8e-8,
        1.589_582_025_363_105e-10,
    ],
};

/// `(cos(r) - 1 + r^2 / 2) / r^4` in `r^2`, for `|r| <= pi / 4`. Error `2^-32` and `2^-63`.
const COS: Poly<3, 6> = Poly {
    single: [0.041_666_646, -0.001_388_731_1, 2.443_256_4e-5],
    double: [
        0.041_666_666_666_666_595,
        -0.001_388_888_888_887_334,
        2.480_158_728_899_963e-5,
        -2.755_731_421_606_739e-7,
        2.087_570_523_332_410_3e-9,
        -1.135_873_943_065_065_7e-11,
    ],
};

/// `(tan(r) - r) / r^3` in `r^2`, for `|r| <= pi / 4`. Error `2^-29` and `2^-56`.
const TAN: Poly<7, 14> = Poly {
    single: [
        0.333_333_5,
        0.133_326_75,
        0.054_058_902,
        0.021_286_33,
        0.010_826_978,
        9.900_806_6e-5,
        0.004_372_245_6,
    ],
    double: [
        0.333_333_333_333_327_76,
        0.133_333_333_334_147_37,
        0.053_968_253_926_634_534,
        0.021_869_489_609_491_734,
        0.008_863_219_160_169_796,
        0.003_592_289_098_632_331_7,
        0.001_454_757_915_839_917_5,
        0.000_595_064_757_049_701_3,
        0.000_222_380_245_568_700_79,
        0.000_136_523_749_216_902_9,
        -2.638_246_727_832_057_6e-5,
        8.944_795_367_184_316e-5,
        -4.487_371_407_658_34e-5,
        2.086_247_124_993_126e-5,
    ],
};

/// `pi / 2` as a sum. The first two parts have 33 bits, so their products with a count of
/// quadrants below `2^20` are exact.
const QUADRANT: [f64; 3] =
    [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

/// From here up, `libm` reduces the argument.
const HUGE: f64 = 1.6e6;

/// `|x| = quadrant * pi / 2 + r + lost`, where `lost` is the rounding error of `r`.
struct Reduced<T: Float> {
    /// Only the two low bits count.
    quadrant: T::Bits,
    r: T,
    lost: T,
}

/// Works in `f64` for both types: next to a multiple of `pi / 2`, every bit of `x` cancels.
#[inline(always)]
fn reduce<T: Float>(x: T) -> Reduced<T> {
    let x = x.abs().widen();
    let sum = x * FRAC_2_PI + f64::ROUNDER;
    let (quadrant, k) = (T::int(sum.to_bits()), sum - f64::ROUNDER);
    let rough = x - k * QUADRANT[0];
    let (head, tail) = if T::IS_SINGLE {
        (rough, k * -(QUADRANT[1] + QUADRANT[2]))
    } else {
        let step = k * QUADRANT[1];
        let head = rough - step;
        (head, ((rough - head) - step) - k * QUADRANT[2])
    };
    let r = T::of(head + tail);
    Reduced { quadrant, r, lost: T::of((head - r.widen()) + tail) }
}

#[inline(always)]
fn is_huge<T: Float>(x: T) -> bool {
    x.abs() >= T::of(HUGE)
}

#[inline(always)]
fn is_odd<T: Float>(quadrant: T::Bits) -> bool {
    quadrant & T::int(1) != T::int(0)
}

/// `sin(quadrant * pi / 2 + r)`.
#[inline(always)]
fn sine<T: Float>(quadrant: T::Bits, r: T) -> T {
    let square = r * r;
    let sin = r + r * square * SIN.at(square);
    let cos = T::of(1.0) + square * (square * COS.at(square) - T::of(0.5));
    let sign = T::with_bits(quadrant << (8 * size_of::<T>() - 2));
    select(is_odd::<T>(quadrant), cos, sin).times_sign_of(sign)
}

pub(super) struct Sin;

impl Unary for Sin {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let Reduced { quadrant, r, .. } = reduce(x);
        sine(quadrant, r).times_sign_of(x)
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        is_huge(x)
    }

    fn rare<T: Float>(x: T) -> T {
        T::of(libm::sin(x.widen()))
    }
}

pub(super) struct Cos;

impl Unary for Cos {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let Reduced { quadrant, r, .. } = reduce(x);
        sine(quadrant + T::int(1), r)
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        is_huge(x)
    }

    fn rare<T: Float>(x: T) -> T {
        T::of(libm::cos(x.widen()))
    }
}

pub(super) struct Tan;

impl Unary for Tan {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        let Reduced { quadrant, r, lost } = reduce(x);
        let square = r * r;
        let tan = r + (r * square * TAN.at(square) + (lost + lost * square));
        select(is_odd::<T>(quadrant), T::of(-1.0) / tan, tan).times_sign_of(x)
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T) -> bool {
        is_huge(x)
    }

    fn rare<T: Float>(x: T) -> T {
        T::of(libm::tan(x.widen()))
    }
}
