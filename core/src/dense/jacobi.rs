//! Jacobi rotations of a Hermitian matrix.
//!
//! A round rotates the even pairs of neighbours or the odd ones, and exchanges each pair. After as many
//! rounds as there are rows, every two have met once and their order is reversed.

use super::number::Number;
use super::workers::{Matrix, Workers};
use crate::dtype::Precision;
use crate::math::Arithmetic;

/// The columns of the notes, which have a row for each pair. The caller sets the first.
pub const NOTES: usize = 6;
/// An element is left alone if it is at most this share of the mean of its two on the diagonal.
pub const TOLERANCE: usize = 0;
/// The sine, one less the cosine, and the three elements that the pair's own block will have.
const SINE: usize = 1;
const VERSINE: usize = 2;
const FIRST: usize = 3;
const SECOND: usize = 4;
const BETWEEN: usize = 5;

/// An element of at most this size changes no result, and its square would underflow.
#[inline]
pub fn negligible(precision: Precision) -> f64 {
    match precision {
        Precision::Single => 1e-17,
        Precision::Double => 1e-60,
    }
}

/// Rotates two elements of a column, and exchanges them. The versine keeps a small rotation from
/// lengthening its rows, as a cosine of 1 would.
#[inline(always)]
fn rotate<W: Workers>(
    matrix: W::Matrix,
    [sine, versine]: [Number<W::Float>; 2],
    [p, q]: [W::Index; 2],
    column: W::Index,
) {
    let (upper, lower) = (matrix.get(p, column), matrix.get(q, column));
    matrix.set(p, column, lower - lower.times(versine.re).less_product(sine.conj(), upper));
    matrix.set(q, column, upper - upper.times(versine.re).plus_product(sine, lower));
}

/// The largest element of `a` is not far from 1. The rows of `vectors` are rotated as those of `a` are.
#[inline(always)]
pub fn sweeps<W: Workers>(
    w: W,
    size: W::Index,
    count: W::Index,
    [a, vectors, notes]: [W::Matrix; 3],
) {
    let (zero, one, two) = (w.index(0), w.index(1), w.index(2));
    let note = |pair, column| notes.get(pair, w.index(column));
    let round = |odd: W::Index| {
        let (pairs, first) = ((size - odd) / two, |pair| pair * two + odd);
        w.share(zero..pairs, |pair| {
            let (p, q) = (first(pair), first(pair) + one);
            let (upper, lower, between) = (a.get(p, p).re, a.get(q, q).re, a.get(p, q));
            let size = between.im.map_or(between.re.abs(), |_| between.norm_sqr().sqrt());
            let allowed = note(pair, TOLERANCE).re * upper.abs().sqrt() * lower.abs().sqrt();
            let turns = size.gt(allowed) & size.gt(negligible(size.0.precision()));
            let (gap, twice) = (lower - upper, size + size);
            let tangent = twice / (gap.abs() + (gap * gap + twice * twice).sqrt());
            let tangent = tangent.times_sign_of(gap).only_if(turns, 0.0);
            let secant = (tangent * tangent + 1.0).sqrt();
            let sine = between.over(size).times(tangent / secant).unless(!turns, between.zero());
            let set = |column, value| notes.set(pair, w.index(column), value);
            set(SINE, sine);
            set(VERSINE, between.real(tangent * tangent / (secant * (secant + 1.0))));
            set(FIRST, between.real(lower + (tangent * size).only_if(turns, 0.0)));
            set(SECOND, between.real(upper - (tangent * size).only_if(turns, 0.0)));
            set(BETWEEN, between.conj().unless(turns, between.zero()));
        });
        w.wait();
        let angle = |pair| (zero..size, [note(pair, SINE), note(pair, VERSINE)]);
        w.share_both(zero..pairs, angle, |angle, pair, at| {
            rotate::<W>(a, angle, [first(pair), first(pair) + one], at);
            rotate::<W>(vectors, angle, [first(pair), first(pair) + one], at);
        });
        w.wait();
        let angle = |pair| (zero..size, [note(pair, SINE).conj(), note(pair, VERSINE)]);
        w.share_both(zero..pairs, angle, |angle, pair, at| {
            rotate::<W>(a.t(), angle, [first(pair), first(pair) + one], at);
        });
        w.wait();
        w.share(zero..pairs, |pair| {
            let (p, q) = (first(pair), first(pair) + one);
            a.set(p, p, note(pair, FIRST));
            a.set(q, q, note(pair, SECOND));
            a.set(p, q, note(pair, BETWEEN));
            a.set(q, p, note(pair, BETWEEN).conj());
        });
        w.wait();
    };
    w.repeat(zero..count * (size / two), |_| w.repeat(zero..two, round));
}
