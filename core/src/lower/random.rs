//! Distributions, as functions of an element's position, a stream and a key.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2};

use super::Formula;
use super::floats::format;
use crate::dtype::Prim;
use crate::few;
use crate::ir::{Op, UnaryOp, Val};
use crate::math::{COS, LN, SIN};

/// A generator has four streams of Philox, told apart by their two highest bits: one that gives
/// each position 32 bits, two that give it 64, and one for new generators. So what one position
/// takes is its own, whatever is drawn at the others.
pub const STREAM_BITS: u32 = 62;

formulas! {
    BITS_32 "bits" |at, stream, key| few![Source([at[0], stream[0], key[0]]).short()];
    BITS_64 "bits" |at, stream, key| few![Source([at[0], stream[0], key[0]]).long(0)];
    UNIFORM_32 "uniform" |at, stream, key| few![fraction(Source([at[0], stream[0], key[0]]).short())];
    UNIFORM_64 "uniform" |at, stream, key| few![fraction(Source([at[0], stream[0], key[0]]).long(0))];
    // Both are Box and Muller's transform.
    NORMAL_32 "normal" |at, stream, key| {
        let both = Source([at[0], stream[0], key[0]]).shared();
        let is_odd = (at[0].cast(Prim::U32) & 1.0).ne(0.0);
        few![radius(both.cast(Prim::U32)) * coordinate((both >> 32.0).cast(Prim::U32), is_odd)]
    };
    NORMAL_64 "normal" |at, stream, key| {
        let source = Source([at[0], stream[0], key[0]]);
        let radius = (above_zero(source.long(0)).ln() * -2.0).sqrt();
        few![radius * (fraction(source.long(1)) * 2.0).unary(UnaryOp::CosPi)]
    };
    BELOW "integers" |at, stream, key, span| few![below(Source([at[0], stream[0], key[0]]), span[0])];
}

pub(super) static ALL: [&Formula; 7] =
    [&BITS_32, &BITS_64, &UNIFORM_32, &UNIFORM_64, &NORMAL_32, &NORMAL_64, &BELOW];

#[derive(Clone, Copy)]
pub(super) struct Source<'b>(pub [Val<'b>; 3]);

impl<'b> Source<'b> {
    fn short(self) -> Val<'b> {
        self.0[0].builder().emit(Op::Random(Prim::U32), &self.0, Prim::U32)
    }

    /// 64 bits that an even position has in common with the next. They come from the upper half of
    /// the first stream, which no position reaches.
    fn shared(self) -> Val<'b> {
        let [at, stream, key] = self.0;
        let pair = (at >> 1.0) | at.with_bits(1 << 63);
        at.builder().emit(Op::Random(Prim::U64), &[pair, stream, key], Prim::U64)
    }

    /// Word `number` of as many as a position needs. They come from the upper half of the second stream,
    /// which no position reaches, from a place that the position's own bits choose.
    pub fn further(self, number: Val<'b>) -> Val<'b> {
        let at = (self.long(0) + number) | number.with_bits(1 << 63);
        Source([at, self.0[1], self.0[2]]).long(0)
    }

    pub fn long(self, number: u64) -> Val<'b> {
        let [at, stream, key] = self.0;
        let stream = stream | stream.with_bits((1 + number) << STREAM_BITS);
        at.builder().emit(Op::Random(Prim::U64), &[at, stream, key], Prim::U64)
    }
}

/// The highest bits as a fraction in [0, 1). Every step is exact.
fn fraction(bits: Val<'_>) -> Val<'_> {
    let ty = bits.ty().float();
    let digits = format(ty).0 as u32 + 1;
    let whole = (bits >> f64::from(ty.bits() - digits)).cast(ty.signed());
    whole.cast(ty) * 0.5f64.powi(digits as i32)
}

/// A fraction in (0, 1]. It takes all the bits, for the sake of a normal distribution's far tails.
pub(super) fn above_zero(bits: Val<'_>) -> Val<'_> {
    let ty = bits.ty().float();
    (bits.cast(ty) + 0.5) * 0.5f64.powi(ty.bits() as i32)
}

fn polynomial<'b>(coefficients: &[f64], x: Val<'b>) -> Val<'b> {
    let terms = coefficients.iter().rev().map(|&coefficient| x.constant(coefficient));
    terms.reduce(|sum, term| sum * x + term).expect("it has a term")
}

/// `sqrt(-2 ln(u))` of a random `f32`. The logarithm has no branch for rare arguments, so that a
/// compiler computes it once for the two positions that share it.
fn radius(bits: Val<'_>) -> Val<'_> {
    let (least, one) = (f64::from((FRAC_1_SQRT_2 as f32).to_bits()), f64::from(1f32.to_bits()));
    let shifted = above_zero(bits).bitcast(Prim::U32) + (one - least);
    let exponent = ((shifted >> 23.0).cast(Prim::I32) - 127.0).cast(Prim::F32);
    let f = ((shifted & f64::from((1 << 23) - 1)) + least).bitcast(Prim::F32) - 1.0;
    ((exponent * LN_2 + (f - f * f * polynomial(&LN.single, f))) * -2.0).sqrt()
}

/// One coordinate of a random point on the unit circle. The two top bits choose a quarter of that.
fn coordinate<'b>(bits: Val<'b>, is_second: Val<'b>) -> Val<'b> {
    let angle = (bits << 2.0).cast(Prim::I32).cast(Prim::F32) * (FRAC_PI_4 * 0.5f64.powi(31));
    let square = angle * angle;
    let sin = angle * square * polynomial(&SIN.single, square) + angle;
    let cos = square * polynomial(&COS.single, square) + 1.0;
    let has_bit = |bit: u32| (bits & f64::from(1u32 << bit)).ne(0.0);
    has_bit(31).ne(is_second).select(sin, has_bit(30).select(-cos, cos))
}

/// The whole part of `span` times a fraction of 128 random bits. A span of 0 stands for 2^64.
fn below<'b>(source: Source<'b>, span: Val<'b>) -> Val<'b> {
    let (high, low) = (source.long(0), source.long(1));
    let rest = high * span;
    let carry = (rest + mul_hi(low, span)).lt(rest).cast(Prim::U64);
    span.eq(0.0).select(high, mul_hi(high, span) + carry)
}

/// The high half of the product of two `u64`.
fn mul_hi<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let low = |x: Val<'b>| x & x.with_bits(u32::MAX.into());
    let middle = (a >> 32.0) * low(b) + ((low(a) * low(b)) >> 32.0);
    let other = low(a) * (b >> 32.0) + low(middle);
    (a >> 32.0) * (b >> 32.0) + (middle >> 32.0) + (other >> 32.0)
}
