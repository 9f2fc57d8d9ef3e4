//! Sine, cosine and tangent, from the quadrant of `|x|` and its remainder by a quarter turn.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::real::{Arithmetic, Bits, Real};
use super::tables::{COS, SIN, TAN, TWO_OVER_PI};

/// `|x| = quadrant * pi / 2 + r + lost`, where `lost` is the rounding error of `r`.
#[derive(Clone, Copy)]
pub struct Reduced<A: Arithmetic> {
    /// Only the two low bits count.
    quadrant: Bits<A>,
    r: Real<A>,
    lost: Real<A>,
}

/// `pi / 2` as a sum of three floats.
#[inline(always)]
pub fn quarter_turn<A: Arithmetic>(like: Real<A>) -> [f64; 3] {
    like.pick(
        [FRAC_PI_2, -4.371138828673793e-8, -1.7151245100058819e-15],
        [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33],
    )
}

/// Whether three floats hold too little of `pi`.
#[inline(always)]
pub fn is_huge<A: Arithmetic>(x: Real<A>) -> A::Mask {
    x.abs().gt(x.pick(1u64 << 18, 1 << 40) as f64)
}

/// The quadrant as bits and as a number, and what the first part of `pi / 2` leaves, which is exact.
#[inline(always)]
fn first_step<A: Arithmetic>(x: Real<A>) -> (Bits<A>, Real<A>, Real<A>) {
    let sum = x.abs().fma(FRAC_2_PI, x.rounder());
    let k = sum - x.rounder();
    (sum.bits(), k, k.fma(-FRAC_PI_2, x.abs()))
}

/// Leaves `lost` at 0, which is close enough for the sine and the cosine.
#[inline(always)]
pub fn reduce<A: Arithmetic>(x: Real<A>) -> Reduced<A> {
    let ((quadrant, k, rough), [_, second, third]) = (first_step(x), quarter_turn(x));
    Reduced { quadrant, r: k.mad(-third, k.fma(-second, rough)), lost: x.constant(0.0) }
}

#[inline(always)]
pub fn reduce_closely<A: Arithmetic>(x: Real<A>) -> Reduced<A> {
    let ((quadrant, k, rough), [_, second, third]) = (first_step(x), quarter_turn(x));
    let (step, step_low) = k.exact_product(-second);
    // `rough` is a multiple of the last place of `step`, so either may be the larger.
    let (head, tail) = rough.exact_sum(step);
    let (r, lost) = head.exact_sum(k.mad(-third, tail + step_low));
    Reduced { quadrant, r, lost }
}

/// So many quarter turns, given as a sum, in radians.
#[inline(always)]
fn in_radians<A: Arithmetic>(quadrant: Bits<A>, high: Real<A>, low: Real<A>) -> Reduced<A> {
    let (head, tail) = high.exact_product(FRAC_PI_2);
    let (r, lost) = head.exact_sum(high.mad(quarter_turn(high)[1], low.mad(FRAC_PI_2, tail)));
    Reduced { quadrant, r, lost }
}

/// Payne and Hanek's method. It multiplies the digits of `x` by just those bits of `2 / pi` that
/// give neither whole turns nor too little to matter.
#[inline(always)]
pub fn reduce_huge<A: Arithmetic>(x: Real<A>) -> Reduced<A> {
    let (bits, width, digits) = (x.abs().bits(), x.width(), x.digits());
    let whole = (bits & ((1 << digits) - 1)) | (1 << digits);
    let start = (bits >> digits) - (x.bias() + digits + 2 - width);
    let (word, shift) = (start >> u64::from(width.ilog2()), start & (width - 1));
    let table = x.pick(TWO_OVER_PI[0], TWO_OVER_PI[1]);
    let [first, second, third] = [0, 1, 2].map(|at| {
        let (own, next) = (word.entry_of(&table[at..]), word.entry_of(&table[at + 1..]));
        (own << shift) + ((next >> 1) >> (shift ^ (width - 1)))
    });
    let high_half = |factor: Bits<A>| {
        let (half, mask) = (width / 2, u64::MAX >> (64 - width / 2));
        let lowest = ((whole & mask) * (factor & mask)) >> half;
        let middle = (whole & mask) * (factor >> half) + lowest;
        let other = (whole >> half) * (factor & mask) + (middle & mask);
        (whole >> half) * (factor >> half) + (middle >> half) + (other >> half)
    };
    let (a, b) = (whole * second, high_half(third));
    let low = a + b;
    let carry = ((a & b) | ((a | b) & (low ^ u64::MAX))) >> (width - 1);
    // The two top bits are the quadrant. Half of one is added, so that it is the nearest.
    let high = whole * first + high_half(second) + carry + (1 << (width - 3));

    // The fraction is a sum of four floats, each from the top bits of a word that come after `above`.
    let piece = |word: Bits<A>, above: u64| {
        let in_one_to_two = x.with_bits(x.constant(1.0).bits() | (word >> (width - digits)));
        (in_one_to_two - 1.0) * f64::from_bits((1023 - above) << 52)
    };
    let (head, tail) = (piece(high << 2, 0) - 0.5).exact_sum(piece(high << (2 + digits), digits));
    let (head, lost) = head.exact_sum(piece(low, width - 2));
    let (head, tail) = head.exact_sum((tail + lost) + piece(low << digits, width - 2 + digits));
    #[expect(clippy::eq_op, reason = "the difference is NaN for an infinity")]
    let head = head + (x - x);
    in_radians(high >> (width - 2), head, tail)
}

/// The quadrant of an angle in half turns, and the quarter turns that are left, which are exact.
#[inline(always)]
fn reduce_half_turns<A: Arithmetic>(x: Real<A>) -> (Bits<A>, Real<A>) {
    // Subtracting the nearest even integer is exact, and from here up that is `x` itself.
    let (size, even) = (x.abs(), 2.0 * x.integral());
    let turn = size - ((size + even) - even).only_if(size.lt(even), size);
    let sum = turn.mad(2.0, x.rounder());
    (sum.bits(), turn.mad(2.0, x.rounder() - sum))
}

/// `value`, negated in the two lower quadrants.
#[inline(always)]
fn with_sign<A: Arithmetic>(quadrant: Bits<A>, value: Real<A>) -> Real<A> {
    value.times_sign_of(value.with_bits(quadrant << (value.width() - 2)))
}

/// `sin(quadrant * pi / 2 + r)`.
#[inline(always)]
fn sine<A: Arithmetic>(quadrant: Bits<A>, r: Real<A>) -> Real<A> {
    let square = r * r;
    let (sin, cos) = ((r * square).mad(SIN.at(square), r), square.mad(COS.at(square), 1.0));
    with_sign(quadrant, sin.unless(quadrant.has_bit(0), cos))
}

#[inline(always)]
pub fn sin<A: Arithmetic>(x: Real<A>, reduced: Reduced<A>) -> Real<A> {
    sine(reduced.quadrant, reduced.r).times_sign_of(x)
}

#[inline(always)]
pub fn cos<A: Arithmetic>(reduced: Reduced<A>) -> Real<A> {
    sine(reduced.quadrant + 1, reduced.r)
}

#[inline(always)]
pub fn tan<A: Arithmetic>(x: Real<A>, Reduced { quadrant, r, lost }: Reduced<A>) -> Real<A> {
    let square = r * r;
    let (tan, low) = r.exact_sum((r * square).mad(TAN.at(square), lost.mad(square, lost)));
    let inverse = -1.0 / tan;
    let cotangent = inverse.mad(low, inverse.fma(tan, 1.0)).mad(inverse, inverse);
    tan.unless(quadrant.has_bit(0), cotangent).times_sign_of(x)
}

/// `sin(pi x + quarters * pi / 2)` for the size of `x`, with every zero positive.
#[inline(always)]
fn sine_of_half_turns<A: Arithmetic>(x: Real<A>, quarters: u64) -> Real<A> {
    let (quadrant, left) = reduce_half_turns(x);
    sine(quadrant + quarters, left.mad(FRAC_PI_2, left * quarter_turn(x)[1])) + 0.0
}

#[inline(always)]
pub fn sin_pi<A: Arithmetic>(x: Real<A>) -> Real<A> {
    sine_of_half_turns(x, 0).times_sign_of(x)
}

#[inline(always)]
pub fn cos_pi<A: Arithmetic>(x: Real<A>) -> Real<A> {
    sine_of_half_turns(x, 1)
}

#[inline(always)]
pub fn tan_pi<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (quadrant, left) = reduce_half_turns(x);
    let (is_odd, zero) = (quadrant.has_bit(0), x.constant(0.0));
    let on_axis = with_sign(quadrant, zero.unless(is_odd, f64::INFINITY));
    let on_diagonal = (left + left).unless(is_odd, -(left + left));
    let value = tan(zero, in_radians(quadrant, left, zero));
    value.unless(left.eq(0.0), on_axis).unless(left.abs().eq(0.5), on_diagonal).times_sign_of(x)
}
