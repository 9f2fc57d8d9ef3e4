//! Powers, as `e^(y ln |x|)` in more precision than the result has.
//!
//! Where the true result is representable, the error before the last rounding is under half an ULP,
//! so that result comes out exactly.

use std::f64::consts::LOG2_E;

use super::block::Binary;
use super::exp::{Exponent, ln_2};
use super::float::{Float, select};
use super::log::{split, split_any};
use super::poly::evaluate;

/// For `f32`: `2 atanh(s) / (s ln(2))` in `s^2`, for `|s| <= 3 - 2 sqrt(2)`.
/// Error `2^-37`.
const LOG2: [f64; 5] = [
    2.885_390_081_790_147,
    0.961_796_673_275_655_8,
    0.577_083_596_183_652_8,
    0.411_672_109_779_845_1,
    0.340_740_447_736_970_8,
];

/// For `f32`: `(2^r - 1) / r` for `|r| <= 1/2`. Error `2^-28`.
const EXP2: [f64; 6] = [
    0.693_147_202_857_122,
    0.240_226_479_138_346_35,
    0.055_503_324_683_447_76,
    0.009_618_437_329_932_485,
    0.001_339_887_523_202_378_7,
    0.000_153_533_700_331_702_35,
];

/// For `f64`: `(atanh(s) - s - s^3 / 3) / s^5` in `s^2`, for `|s| <= 3 - 2 sqrt(2)`.
/// Error `2^-66`.
const ATANH: [f64; 7] = [
    0.200_000_000_000_011_28,
    0.142_857_142_850_497_86,
    0.111_111_112_599_633_73,
    0.090_908_921_832_978_36,
    0.076_933_786_809_236_2,
    0.066_284_084_589_571_5,
    0.065_981_686_492_724_2,
];

/// For `f64`: `(e^r - 1 - r) / r^2` for `|r| <= ln(2) / 2`. Error `2^-63`.
const EXP: [f64; 11] = [
    0.5,
    0.166_666_666_666_666_8,
    0.041_666_666_666_666_41,
    0.008_333_333_333_319_235,
    0.001_388_888_888_903_628_7,
    0.000_198_412_698_919_737_27,
    2.480_158_701_812_075e-5,
    2.755_723_855_913_497e-6,
    2.755_753_314_261_863e-7,
    2.511_092_802_767_541_4e-8,
    2.083_624_853_357_098_2e-9,
];

/// The power of two widened `f32`, to 28 bits, for a positive `x`.
#[inline(always)]
fn pow_single(x: f64, y: f64) -> f64 {
    let (k, f) = split(x);
    let s = f / (2.0 + f);
    let z = (y * (k + s * evaluate(&LOG2, s * s))).at_least(-160.0).at_most(160.0);
    let exponent = Exponent::nearest(z);
    let r = z - exponent.k;
    (1.0 + r * evaluate(&EXP2, r)) * exponent.power(0)
}

/// The leading bits of `x`. A product is exact if its factors have 53 bits between them.
#[inline(always)]
fn leading(x: f64, bits: u32) -> f64 {
    f64::from_bits(x.to_bits() & (u64::MAX << (f64::MANTISSA_DIGITS - bits)))
}

/// `a + b` and its rounding error, where `a` is zero or the larger in size.
#[inline(always)]
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    (sum, (a - sum) + b)
}

/// `ln(x)` to about 64 bits, as a sum whose first part has 26.
#[inline(always)]
fn ln_extended(x: f64) -> (f64, f64) {
    let (k, f) = split_any(x);
    // `ln(1 + f) / 2 = atanh(f / (2 + f)) = atanh(s) + atanh(d)` by the addition formula, where `s`
    // is short enough to have an exact cube and `d` is under `2^-16` of it.
    let s = leading(f / (2.0 + f), 17);
    let f_high = leading(f, 26);
    let d = (((f - 2.0 * s) - s * f_high) - s * (f - f_high)) / (2.0 + (f - s * f));
    let square = s * s;
    let cube = square * s;
    let third = cube * (1.0 / 3.0);
    let thirds_left = ((cube - 2.0 * third) - third) + d * d * d;
    let small = (d + thirds_left * (1.0 / 3.0)) + cube * square * evaluate(&ATANH, square);

    let (ln_2_high, ln_2_low) = ln_2::<f64>();
    let (sum, lost) = exact_sum(k * ln_2_high, 2.0 * s);
    let (sum, lost_again) = exact_sum(sum, 2.0 * third);
    let tail = (lost + lost_again + k * ln_2_low) + 2.0 * small;
    let high = leading(sum + tail, 26);
    (high, (sum - high) + tail)
}

/// The power for a positive `x`.
#[inline(always)]
fn pow_double(x: f64, y: f64) -> f64 {
    const LIMIT: f64 = 750.0;
    let (ln_high, ln_low) = ln_extended(x);
    let y_high = leading(y, 26);
    let z_high = y_high * ln_high;
    // Beyond the limit the result is 0 or infinite, and this part may be huge.
    let z_low = select(z_high.abs() < LIMIT, (y - y_high) * ln_high + y * ln_low, 0.0);
    let z_high = z_high.at_least(-LIMIT).at_most(LIMIT);

    let exponent = Exponent::nearest(z_high * LOG2_E);
    let (ln_2_high, ln_2_low) = ln_2::<f64>();
    let r_high = z_high - exponent.k * ln_2_high;
    let r_low = z_low - exponent.k * ln_2_low;
    let r = r_high + r_low;
    let (head, lost) = exact_sum(1.0, r_high);
    exponent.scale(head + ((lost + r_low) + r * r * evaluate(&EXP, r)))
}

pub(super) struct Pow;

impl Binary for Pow {
    #[inline(always)]
    fn common<T: Float>(x: T, y: T) -> T {
        let (x, y) = (x.abs().widen(), y.widen());
        T::of(if T::IS_SINGLE { pow_single(x, y) } else { pow_double(x, y) })
    }

    #[inline(always)]
    fn is_rare<T: Float>(x: T, y: T) -> bool {
        let infinity = T::of(f64::INFINITY);
        !(x.within(T::with_bits(T::int(1)), infinity) & (y.abs() < infinity))
    }

    /// The sign, and the special cases of C99 F.9.4.4.
    #[inline(always)]
    fn rare<T: Float>(x: T, y: T, common: T) -> T {
        let (zero, one, infinity) = (T::of(0.0), T::of(1.0), T::of(f64::INFINITY));
        let size = x.abs();
        let finite = (size > zero) & (size < infinity);
        let limit = select((size > one) == (y > zero), infinity, zero);
        let result = select(finite & (y.abs() < infinity), common, limit);
        let result = select((size == one) & (y.abs() == infinity), one, result);

        let odd = y.is_integer() & !(y * T::of(0.5)).is_integer();
        let result = select(odd, result.copysign(x), result);

        let numbers = (size <= infinity) & (y.abs() <= infinity);
        let complex = finite & (x < zero) & !y.is_integer();
        let result = select(numbers & !complex, result, T::of(f64::NAN));
        select((x == one) | (y == zero), one, result)
    }
}
