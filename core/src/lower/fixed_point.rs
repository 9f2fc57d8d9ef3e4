//! Sums of floats as sums of integers, which do not depend on the order of their terms.
//!
//! Each sum has a scale, from its largest term. Every term is cut into digits at that scale, and
//! each place is summed in an `i64` of its own, which has room for all the carries. What lies below
//! the last place is less in all than the rounding error of the largest term.

use std::sync::Arc;

use super::fields::Values;
use super::floats::{format, power_of_two};
use super::{Formula, Fragment};
use crate::dtype::Prim;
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
    /// For sums of a first value and at most `count` more. Up to 2^32, it is always the same.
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

    /// If a term is infinite or NaN, the first place counts the terms that are +∞ or NaN, and the
    /// second those that are -∞ or NaN.
    fn digits<'b>(self, x: Val<'b>, largest: Val<'b>) -> Values<'b> {
        let is_special = self.is_special(largest);
        let mut rest = is_special.select(0.0, x * power_of_two(self.scale(largest), self.ty));
        let stays = [x.lt(f64::INFINITY), x.gt(f64::NEG_INFINITY)];
        let digit = |place: usize| {
            let digit = rest.trunc();
            rest = (rest - digit) * 2f64.powi(self.width as i32);
            stays.get(place).map_or(digit, |stays| stays.select(digit, 1.0))
        };
        let digits: Values<'b> = (0..self.places).map(digit).collect();
        digits.into_iter().map(|digit| digit.cast(Prim::I32).cast(Prim::I64)).collect()
    }

    /// From a term and its sum's greatest [`MAGNITUDE`] to its digits, with the highest first.
    pub fn split(self) -> Arc<Fragment> {
        self.fragment("digits", &|| {
            let builder = Builder::default();
            let (x, largest) = (builder.arg(self.ty), builder.arg(Prim::U32));
            builder.finish(&self.digits(x, largest))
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

        let is_negative = self.carried(places.clone())[0].lt(0.0);
        let size = self.carried(places.iter().map(|&sum| is_negative.select(-sum, sum)).collect());
        let size = size.iter().rev().map(|place| place.cast(self.ty));
        let size = size.reduce(|below, place| place + below * 0.5f64.powi(self.width as i32));
        let size = size.expect("there are places") * power_of_two(-self.scale(largest), self.ty);

        let pull = |at: usize, end: f64| places[at].ne(0.0).select(first.constant(end), 0.0);
        let special = pull(0, f64::INFINITY) + pull(1, f64::NEG_INFINITY);
        let sum = self.is_special(largest).select(special, is_negative.select(-size, size));

        // If nothing is added the first value keeps its bits, but -0.0 yields to any other zero.
        let is_changed = added.iter().map(|sum| sum.ne(0.0)).reduce(|a, b| a | b);
        let loses_sign = magnitude(first).eq(0.0) & largest.ne(0.0);
        let is_changed = is_changed.expect("there are places") | loses_sign;
        builder.finish(&[is_changed.select(sum, first)])
    }
}
