//! Joins the eigensystems of the two halves of a real tridiagonal matrix, whose elements are below 2.
//!
//! In the basis of their vectors the whole is a diagonal of *poles*, plus `u uᵀ`. Its values are the roots of
//! `1 + Σ u² / (pole - λ)`, one after each pole. The vectors come from the `u` for which the computed roots are exact,
//! as Gu and Eisenstat have it, and so are orthogonal.
//!
//! Nothing is deflated, so that every root takes the same steps. Instead each pole counts as a [`spread`] further from
//! the one before it, and no part of `u` is below [`least`]. Both are far less than a rounding error of the matrix.
//!
//! Each step works on `own`, which is one row of the notes. `all` is every row.

use super::number::Number;
use super::workers::{Matrix, Workers};
use crate::math::{Arithmetic, Real};

/// The columns of the notes. The caller sets the first to the row's number.
pub const COLUMNS: usize = 12;
const NUMBER: usize = 0;
const POLE: usize = 1;
const PART: usize = 2;
/// The number of the pole among those of the halves.
const SOURCE: usize = 3;
/// A root is kept as its offset from the nearer pole, whose number and value these are.
const OFFSET: usize = 4;
const ORIGIN: usize = 5;
const BASE: usize = 6;
/// The bounds on the offset's size, and the steps so far, which are negative once it is found.
const LOW: usize = 7;
const HIGH: usize = 8;
const STEPS: usize = 9;
const EXACT_PART: usize = 10;
/// The root as one number.
pub const VALUE: usize = 11;

/// About five steps find a root. After so many, every second one bisects.
const TRUSTED_STEPS: f64 = 12.0;
/// So these are enough for any root.
pub const MOST_STEPS: usize = 140;

/// More than the sum of the squares of `u`.
const REACH: f64 = 5.0;

#[inline(always)]
fn spread<A: Arithmetic>(like: Real<A>) -> f64 {
    like.0.precision().epsilon() / 16_384.0
}

#[inline(always)]
fn least<A: Arithmetic>(like: Real<A>) -> f64 {
    like.0.precision().epsilon() / 512.0
}

/// A row of the notes.
#[derive(Clone, Copy)]
struct Row<W: Workers>(W, W::Matrix, W::Index);

impl<W: Workers> Row<W> {
    #[inline(always)]
    fn get(self, column: usize) -> Real<W::Float> {
        self.1.get(self.2, self.0.index(column)).re
    }

    #[inline(always)]
    fn set(self, column: usize, value: Real<W::Float>) {
        self.1.set(self.2, self.0.index(column), Number::of(value))
    }

    /// How far its pole is beyond the one that has some value and number. Both terms have one sign, so no digits cancel.
    #[inline(always)]
    fn beyond(self, [pole, number]: [Real<W::Float>; 2]) -> Real<W::Float> {
        (self.get(POLE) - pole) + (self.get(NUMBER) - number) * spread(pole)
    }
}

/// Finds a pole, by merging the two rows of ascending `values`, and its part of `u`. `ends` has for each value the
/// element of its vector that is next to the other half.
#[inline(always)]
pub fn pole<W: Workers>(w: W, count: W::Index, [values, ends, coupling, own]: [W::Matrix; 4]) {
    let (zero, one, half, own) =
        (w.index(0), w.index(1), count / w.index(2), Row(w, own, w.index(0)));
    let (number, len) = (own.get(NUMBER), w.to_float(half));
    let (rank, value) = (w.to_index(number), |side, at| values.get(side, at).re);
    let (first, end) = (rank - w.min(rank, half), w.min(rank, half));
    let before = w.fold(first..end, Number::of(w.to_float(first)), |at, sum| {
        Number::of((sum.re + 1.0).unless(value(one, rank - one - at).lt(value(zero, at)), sum.re))
    });
    let places = [before.re, number - before.re];
    let [left, right] = places.map(|place| w.min(w.to_index(place), half - one));
    let is_right = places[0].eq(len) | places[1].lt(len) & value(one, right).lt(value(zero, left));
    let coupling = coupling.get(zero, zero).re;
    let end =
        ends.get(zero, left).re.unless(is_right, ends.get(one, right).re.times_sign_of(coupling));
    own.set(POLE, value(zero, left).unless(is_right, value(one, right)));
    own.set(PART, (end.abs() * coupling.abs().sqrt()).at_least(least(end)).times_sign_of(end));
    own.set(SOURCE, w.to_float(left).unless(is_right, w.to_float(right) + len));
    own.set(STEPS, number.constant(0.0));
}

/// Takes up to some more steps towards a root. Each fits the function with the two poles around it.
#[inline(always)]
pub fn root<W: Workers>(w: W, count: W::Index, steps: usize, [all, own]: [W::Matrix; 2]) {
    let (zero, one, own) = (w.index(0), w.index(1), Row(w, own, w.index(0)));
    let (number, row) = (own.get(NUMBER), |at| Row(w, all, at));
    let is_last = (number + 1.0).eq(w.to_float(count));
    let next = row(w.min(w.to_index(number) + one, count - one));
    let gap = next.beyond([own.get(POLE), number]).unless(is_last, 2.0 * REACH);
    w.repeat_while(
        w.index(steps),
        || !own.get(STEPS).lt(0.0),
        || {
            let taken = own.get(STEPS);
            let is_first = taken.eq(0.0);
            let (offset, origin) = (
                own.get(OFFSET).unless(is_first, gap * 0.5),
                own.get(ORIGIN).unless(is_first, number),
            );
            let at = w.to_index(origin);
            let (base, weight) = (row(at).get(POLE), row(at).get(PART) * row(at).get(PART));
            // The terms of the other poles and their slopes, towards the origin from either side.
            let add = |other: W::Index, sums: Number<W::Float>| {
                let (part, inverse) =
                    (row(other).get(PART), 1.0 / (row(other).beyond([base, origin]) - offset));
                let term = part * part * inverse;
                Number { re: sums.re + term, im: sums.im.map(|slope| slope + term * inverse) }
            };
            let nothing = Number { re: gap.constant(0.0), im: Some(gap.constant(0.0)) };
            let below = w.fold(zero..at, nothing, add);
            let above =
                w.fold(zero..count - one - at, nothing, |back, sums| add(count - one - back, sums));

            // From here on it is a function of the offset's size, which rises from minus infinity.
            let (size, is_back) = (offset.abs(), offset.lt(0.0));
            let (rest, pull) = ((below.re + above.re + 1.0).times_sign_of(offset), weight / size);
            let (value, slopes) =
                (rest - pull, [below, above].map(|sums| sums.im.unwrap_or(sums.re)));
            let near = slopes[0].unless(is_back, slopes[1]) * size;
            let far = slopes[1].unless(is_back, slopes[0]) * (gap - size);
            let (level, inner, outer) =
                (rest + near - far, (weight + near * size) / gap, far * ((gap - size) / gap));
            let (sum, uneven) = (level + inner + outer, level - inner + outer);
            let root = (uneven * uneven + inner * outer * 4.0).sqrt();
            let fitted = gap
                * ((inner + inner) / (sum + root))
                    .unless(sum.lt(0.0), (sum - root) / (level + level));

            let lowest = weight / (4.0 * REACH / gap + 2.0);
            let low = own.get(LOW).unless(is_first, gap.constant(0.0));
            let low = low.unless(low.lt(lowest), lowest).unless(value.lt(0.0), size);
            let high = own.get(HIGH).unless(is_first, size).unless(!value.lt(0.0), size);
            let (is_inside, roundoff) =
                (low.lt(fitted) & fitted.lt(high), gap.0.precision().epsilon());
            // The error of the fit is of the second order. A NaN ends the search too.
            let is_fitted = is_inside & (fitted - size).abs().lt(size * (0.25 * roundoff).sqrt());
            let is_noise = !value.abs().gt((above.re - below.re + pull + 1.0) * (2.0 * roundoff));
            let is_found = is_fitted | is_noise | !(high - low).gt(high * (2.0 * roundoff));
            let is_doubted =
                taken.gt(TRUSTED_STEPS) & w.to_float(w.to_index(taken) % w.index(2)).eq(0.0);
            let bisected = (low.sqrt() * high.sqrt()).unless(is_found, size);
            let size = bisected.unless(is_fitted | is_inside & !is_doubted & !is_found, fitted);

            // Beyond the middle, it starts again from the next pole.
            let turns = is_first & value.lt(0.0) & !is_last & !is_noise;
            own.set(OFFSET, size.times_sign_of(offset).unless(turns, -offset));
            own.set(ORIGIN, origin.unless(turns, origin + 1.0));
            own.set(BASE, base);
            own.set(LOW, low.unless(turns, 0.0));
            own.set(HIGH, high);
            own.set(STEPS, (taken + 1.0).unless(is_found & !turns, -1.0));
        },
    );
}

/// Finds the part of `u` for which the roots are exact, and gives a root its value.
#[inline(always)]
pub fn part<W: Workers>(w: W, count: W::Index, [all, own]: [W::Matrix; 2]) {
    let (zero, one, own) = (w.index(0), w.index(1), Row(w, own, w.index(0)));
    let (row, rank) = (|at| Row(w, all, at), w.to_index(own.get(NUMBER)));
    let here = [own.get(POLE), own.get(NUMBER)];
    let root = |at| {
        (row(at).get(BASE) - here[0])
            + (row(at).get(ORIGIN) - here[1]) * spread(here[0])
            + row(at).get(OFFSET)
    };
    // Each factor is between 0 and 1.
    let times =
        |at, pole, product: Number<_>| Number::of(product.re * (root(at) / row(pole).beyond(here)));
    let square =
        w.fold(zero..rank, Number::of(root(count - one)), |at, product| times(at, at, product));
    let square = w.fold(rank..count - one, square, |at, product| times(at, at + one, product));
    own.set(EXACT_PART, square.re.sqrt().times_sign_of(own.get(PART)));
    // So the values of a diagonal matrix are exact, and all stay in order.
    let offset = own.get(OFFSET);
    own.set(VALUE, own.get(BASE) + offset.unless(offset.abs().lt(spread(offset)), 0.0));
}

/// Writes the vector of a root, in the basis of the halves' vectors.
#[inline(always)]
pub fn vector<W: Workers>(w: W, count: W::Index, [all, own, vector]: [W::Matrix; 3]) {
    let (zero, own, row) = (w.index(0), Row(w, own, w.index(0)), |at| Row(w, all, at));
    let (offset, origin) = (own.get(OFFSET), [own.get(BASE), own.get(ORIGIN)]);
    // The origin's element is then 1.
    let unit = -offset / row(w.to_index(origin[1])).get(EXACT_PART);
    let square = w.fold(zero..count, Number::of(offset.constant(0.0)), |at, sum| {
        let element = row(at).get(EXACT_PART) / (row(at).beyond(origin) - offset) * unit;
        let element = element.unless(element.abs().lt(least(offset)), 0.0);
        vector.set(w.to_index(row(at).get(SOURCE)), zero, Number::of(element));
        Number::of(sum.re + element * element)
    });
    let factor = 1.0 / square.re.sqrt();
    w.repeat(zero..count, |at| vector.set(at, zero, vector.get(at, zero).times(factor)));
}
