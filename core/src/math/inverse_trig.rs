//! The inverse trigonometric functions, each as some quarter turns and an odd series.

use std::f64::consts::FRAC_1_PI;

use super::real::{Arithmetic, Real};
use super::tables::{ASIN, ATAN};
use super::trig::quarter_turn;

/// What an angle is measured in.
#[derive(Clone, Copy)]
pub enum Unit {
    Radians,
    HalfTurns,
}

/// The angle `quarters * pi / 2 + w (1 + series)`.
#[inline(always)]
fn angle<A: Arithmetic>(unit: Unit, quarters: Real<A>, w: Real<A>, series: Real<A>) -> Real<A> {
    match unit {
        Unit::Radians => {
            let [high, low, _] = quarter_turn(w);
            let (sum, lost) = (quarters * high).exact_sum(w);
            sum + w.mad(series, quarters.mad(low, lost))
        }
        Unit::HalfTurns => {
            let low = w.pick(1.2841276486597053e-8, -1.9678676675182486e-17);
            w.mad(FRAC_1_PI, w.mad(series.mad(FRAC_1_PI, low), quarters * 0.5))
        }
    }
}

/// Above 1/2, `asin |x| = pi / 2 - 2 asin(sqrt((1 - |x|) / 2))`. This gives whether that holds,
/// twice the root, and the series of the root or else of `x`.
#[inline(always)]
fn arcsine<A: Arithmetic>(x: Real<A>) -> (A::Mask, Real<A>, Real<A>) {
    let (is_far, rest) = (x.abs().gt(0.5), x.abs().mad(-0.5, 0.5));
    let square = (x * x).unless(is_far, rest);
    (is_far, rest.sqrt() * 2.0, square * ASIN.at(square))
}

#[inline(always)]
pub fn asin<A: Arithmetic>(x: Real<A>, unit: Unit) -> Real<A> {
    let (is_far, twice, series) = arcsine(x);
    let quarters = x.constant(0.0).unless(is_far, 1.0);
    angle(unit, quarters, x.abs().unless(is_far, -twice), series).times_sign_of(x)
}

#[inline(always)]
pub fn acos<A: Arithmetic>(x: Real<A>, unit: Unit) -> Real<A> {
    let (is_far, twice, series) = arcsine(x);
    let quarters = x.constant(0.0).unless(x.lt(0.0), 2.0).only_if(is_far, 1.0);
    angle(unit, quarters, (-x).unless(is_far, twice.times_sign_of(x)), series)
}

/// `quarters * pi / 2 + atan(w)`, for `|w| <= 1`.
#[inline(always)]
fn arctangent<A: Arithmetic>(unit: Unit, quarters: Real<A>, w: Real<A>) -> Real<A> {
    // A diagonal is half a quarter turn, which the series would only come near.
    let (square, is_diagonal) = (w * w, w.abs().eq(1.0));
    let quarters = quarters.unless(is_diagonal, w.mad(0.5, quarters));
    angle(unit, quarters, w.unless(is_diagonal, 0.0), square * ATAN.at(square))
}

#[inline(always)]
pub fn atan<A: Arithmetic>(x: Real<A>, unit: Unit) -> Real<A> {
    let (size, is_steep) = (x.abs(), x.abs().gt(1.0));
    let quarters = x.constant(0.0).unless(is_steep, 1.0);
    // A GPU's division is slow for a divisor of 0, so it is not given one.
    let w = size.unless(is_steep, -1.0 / size.at_least(1.0));
    arctangent(unit, quarters, w).times_sign_of(x)
}

#[inline(always)]
pub fn atan2<A: Arithmetic>(y: Real<A>, x: Real<A>, unit: Unit) -> Real<A> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    // Two zeros or two infinities have no quotient.
    let tie = x.constant(1.0).unless(run.eq(0.0), 0.0);
    let slope =
        (rise.unless(is_steep, -run) / run.unless(is_steep, rise)).unless(rise.eq(run), tie);
    let quarters = x.constant(0.0).unless(x.bits().has_bit(x.width() - 1), 2.0);
    arctangent(unit, quarters.unless(is_steep, 1.0), slope.times_sign_of(x)).times_sign_of(y)
}
