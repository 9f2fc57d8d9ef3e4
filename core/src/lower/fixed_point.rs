//! Sums of floats as sums of integers, which do not depend on the order of their terms.
//!
//! Each sum has a scale, from its largest term. Every term is cut into digits at that scale, and
//! each place is summed in an `i64` of its own, which has room for all the carries. What lies below
//! the last place is less in all than the rounding error of the largest term. The total is rounded once,
//! so any scale that loses nothing gives the same sum.

use std::sync::Arc;

use super::fields::Values;
use super::floats::{format, power_of_two};
use super::{Formula, Fragment};
use crate::dtype::{Precision, Prim};
use crate::few;
use crate::ir::{Builder, Function, Val};

/// A `u32` that is greatest for the term which sets the scale: the stored exponent, but 0 for
/// `-0.0` alone, which changes no sum.
pub static MAGNITUDE: Formula =
    Formula { name: "magnitude", lower: |args| few![magnitude(args[0][0])] };

fn magnitude(x: Val<'_>) -> Val<'_> {
    let bits = x.bitcast(x.ty().unsigned());
    let stored = ((bits << 1.0) >> (format(x.ty()).0 + 1.0)).cast(Prim::U32);
    bits.eq(x.constant(-0.0).bitcast(bits.ty())).select(0.0, stored.max(1.0))
}

/// How the terms of some sums are cut into digits.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    ty: Prim,
    /// The bits of a digit, besides its sign.
    width: u32,
    pub places: usize,
}

impl FixedPoint {
    /// For sums of a first value and at most `count` more. Below 2^32, it is always the same.
    pub fn new(ty: Prim, count: usize) -> FixedPoint {
        let carries = (usize::BITS - count.leading_zeros()).clamp(32, 62);
        let (width, precision) = (63 - carries, format(ty).0 as u32 + 1);
        FixedPoint { ty, width, places: (precision + carries + 2).div_ceil(width) as usize }
    }

    /// Whether the largest term is infinite or NaN.
    fn is_special(self, largest: Val<'_>) -> Val<'_> {
        largest.eq(2.0 * format(self.ty).1 + 1.0)
    }

    /// The power of two that makes the largest term fill the first digit. Among the tiniest floats
    /// it is less, and the places still reach the last of their bits.
    fn scale(self, largest: Val<'_>) -> Val<'_> {
        let limit = format(self.ty).1 - 1.0;
        (f64::from(self.width) + limit - largest.cast(Prim::I32)).min(limit)
    }

    /// From the greatest and the least size of some terms that are not 0, to a [`MAGNITUDE`] at whose scale
    /// none loses a bit. That is 0 if there is none, or the least is 0.
    pub fn shared(self) -> Arc<Fragment> {
        self.fragment("shared_scale", &|| {
            let builder = Builder::default();
            let (greatest, least) = (builder.arg(self.ty), builder.arg(self.ty));
            let spare = f64::from(self.width) * self.places as f64 - format(self.ty).0 - 1.0;
            let fits = magnitude(greatest).le(magnitude(least) + spare);
            builder.finish(&[
                (fits & greatest.is_finite() & least.gt(0.0)).select(magnitude(greatest), 0.0)
            ])
        })
    }

    fn finite_digits<'b>(self, x: Val<'b>, largest: Val<'b>) -> Values<'b> {
        let (mut rest, width) = (x * power_of_two(self.scale(largest), self.ty), self.width as i32);
        let digit = |place: i32| match self.ty.precision() {
            Precision::Single => {
                let digit = rest.trunc();
                rest = (rest - digit) * 2f64.powi(width);
                digit.cast(Prim::I32).cast(Prim::I64)
            }
            // Adding this rounds to the place, and leaves the digit in the low bits. A conversion is far slower.
            Precision::Double => {
                let shift = x.constant(1.5 * 2f64.powi(52 - place * width));
                let shifted = rest + shift;
                rest = rest - (shifted - shift);
                shifted.bitcast(Prim::I64) - shift.bitcast(Prim::I64)
            }
        };
        (0..self.places as i32).map(digit).collect()
    }

    /// If a term is infinite or NaN, the first place counts the terms that are +∞ or NaN, and the
    /// second those that are -∞ or NaN.
    fn digits<'b>(self, x: Val<'b>, largest: Val<'b>) -> Values<'b> {
        let mut digits = self.finite_digits(self.is_special(largest).select(0.0, x), largest);
        for (digit, stays) in digits.iter_mut().zip([x.lt(f64::INFINITY), x.gt(f64::NEG_INFINITY)])
        {
            *digit = stays.select(*digit, 1.0);
        }
        digits
    }

    /// From a term and its sum's greatest [`MAGNITUDE`] to its digits, with the highest first.
    pub fn split(self, are_finite: bool) -> Arc<Fragment> {
        self.fragment(if are_finite { "finite_digits" } else { "digits" }, &|| {
            let builder = Builder::default();
            let (x, largest) = (builder.arg(self.ty), builder.arg(Prim::U32));
            builder.finish(&if are_finite {
                self.finite_digits(x, largest)
            } else {
                self.digits(x, largest)
            })
        })
    }

    fn fragment(self, name: &'static str, build: &dyn Fn() -> Function) -> Arc<Fragment> {
        Fragment::built_in(name, [self.ty as u8, self.width as u8, 0, 0], build)
    }

    /// The same number with no place but the first negative, or too large for a digit.
    fn carried<'b>(self, mut places: Values<'b>) -> Values<'b> {
        for at in (1..self.places).rev() {
            places[at - 1] = places[at - 1] + (places[at] >> f64::from(self.width));
            places[at] = places[at] & f64::from(u32::MAX >> (32 - self.width));
        }
        places
    }

    /// The float nearest to a number, in units of its first place. An `i64` takes as many of its bits as it
    /// can, and is made odd if any are left, so that converting it rounds as the whole would.
    fn rounded<'b>(self, places: Values<'b>) -> Val<'b> {
        let (places, width) = (self.carried(places), f64::from(self.width));
        let (mut top, zero) = (places[0], places[0].constant(0.0));
        let (mut most, mut taken, mut left) = (zero + width, zero, zero);
        for &place in &places[1..] {
            let stored = (top.cast(Prim::F32).abs().bitcast(Prim::I32) >> 23.0).cast(Prim::I64);
            let room = (127.0 + 60.0 - stored).max(0.0).min(most);
            let high = place >> (width - room);
            (top, left) = (top << room | high, left | (place - (high << (width - room))));
            (most, taken) = (room.eq(width).select(room, 0.0), taken + room);
        }
        (top | left.min(1.0)).cast(self.ty) * power_of_two(-taken.cast(Prim::I32), self.ty)
    }

    /// From a sum's first value, the greatest [`MAGNITUDE`] of that and the terms, and the sums of
    /// the terms' digits, to the sum.
    pub fn join(self) -> Arc<Fragment> {
        self.fragment("sum", &|| self.sum())
    }

    fn sum(self) -> Function {
        let builder = Builder::default();
        let (first, largest) = (builder.arg(self.ty), builder.arg(Prim::U32));
        let added: Values<'_> = (0..self.places).map(|_| builder.arg(Prim::I64)).collect();
        let own = self.digits(first, largest);
        let places: Values<'_> = added.iter().zip(own).map(|(&sum, digit)| sum + digit).collect();

        let finite = self.rounded(places.clone()) * power_of_two(-self.scale(largest), self.ty);
        let pull = |at: usize, end: f64| places[at].ne(0.0).select(first.constant(end), 0.0);
        let special = pull(0, f64::INFINITY) + pull(1, f64::NEG_INFINITY);
        let sum = self.is_special(largest).select(special, finite);

        // If nothing is added the first value keeps its bits, but -0.0 yields to any other zero.
        let is_changed = added.iter().map(|sum| sum.ne(0.0)).reduce(|a, b| a | b);
        let loses_sign = magnitude(first).eq(0.0) & largest.ne(0.0);
        let is_changed = is_changed.expect("there are places") | loses_sign;
        builder.finish(&[is_changed.select(sum, first)])
    }
}
