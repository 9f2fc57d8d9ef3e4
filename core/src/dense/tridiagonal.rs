//! Reflects a Hermitian matrix to a real tridiagonal one, a column at a time.
//!
//! A reflection `I - τ v vᴴ` takes `v wᴴ + w vᴴ` from the rest of the matrix. Those changes are collected, so that one
//! product makes many. The columns of `changes` are each `v` and its `w`. The matrix has [`BLOCK`] more rows, which are
//! each `wᴴ` and its `vᴴ`, and `changes` has as many more.

use super::householder::{CHAINS, Reflection};
use super::number::Number;
use super::workers::{BLOCK, Matrix, Workers};
use crate::math::Real;

/// The rows of the working memory: some for each of two sums, and then one for the last `τ`.
pub const WORKING: usize = 2 * CHAINS + 1;

/// The real part of the inner product of two columns, from row `first` on. It keeps its sums from row `place` on.
#[inline(always)]
fn inner<W: Workers>(
    w: W,
    (changes, [left, right]): (W::Matrix, [W::Index; 2]),
    [first, rows]: [W::Index; 2],
    (working, place): (W::Matrix, usize),
) -> Real<W::Float> {
    let (zero, step, place) = (w.index(0), w.index(CHAINS), w.index(place));
    let like = changes.get(zero, left);
    let (nothing, chains) = (Number::of(like.re.constant(0.0)), w.min(rows - first, step));
    w.share(zero..chains, |chain| {
        let terms = (rows - first - chain + step - w.index(1)) / step;
        let sum = w.fold(zero..terms, nothing, |term, sum| {
            let [a, b] =
                [left, right].map(|column| changes.get(first + chain + term * step, column));
            Number::of(like.real(sum.re).plus_product(a.conj(), b).re)
        });
        working.set(place + chain, zero, like.real(sum.re));
    });
    w.wait();
    let add = |chain, sum: Number<_>| Number::of(sum.re + working.get(place + chain, zero).re);
    w.fold(zero..chains, nothing, add).re
}

/// Finishes the last of `count` changes, if there are any. Then, if there is room for more, it reflects the first column of `a`.
///
/// That leaves `τ` in `scale`, and in `a` the packed form of LAPACK's `hetrd`. The caller then subtracts `a v` from the
/// new `w`, which is zero, and calls this for the rest of the matrix. The largest element of the whole is not far from 1.
#[inline(always)]
pub fn column<W: Workers>(
    w: W,
    rows: W::Index,
    count: W::Index,
    [changes, a, scale, working]: [W::Matrix; 4],
) {
    let (zero, one, block) = (w.index(0), w.index(1), w.index(BLOCK));
    let (size, last_scale) = (rows - block, w.index(2 * CHAINS));
    w.repeat(zero..w.min(count, one), |_| {
        let [v, own] = [count - one - one, count - one];
        w.eliminate(changes, zero..size, own, |k| changes.get(size + k, own), Number::less_product);
        w.wait();
        let scale = working.get(last_scale, zero);
        let along =
            inner(w, (changes, [own, v]), [zero, size], (working, 0)) * scale.norm_sqr() * 0.5;
        w.share(zero..size, |i| {
            let direction = changes.get(i, v);
            let change = direction.times(along).less_product(scale, changes.get(i, own));
            changes.set(i, own, change);
            a.set(size + v, i, change.conj());
            a.set(size + own, i, direction.conj());
        });
        w.wait();
    });
    w.repeat(zero..w.min(block - count, one), |_| {
        w.share(zero..size, |i| changes.set(i, count, a.get(i, zero)));
        w.share(zero..rows, |i| changes.set(i, count + one, a.get(zero, zero).zero()));
        w.wait();
        w.eliminate(changes, zero..size, count, |k| a.get(size + k, zero), Number::less_product);
        w.wait();
        // The last column has nothing below its diagonal.
        let top = w.min(size - one, one);
        let head = changes.get(top, count);
        let tail = inner(w, (changes, [count; 2]), [top + one, size], (working, CHAINS));
        // So little changes no result, and its squares may have underflowed.
        let is_nothing = |square: Real<W::Float>| square.lt(square.pick(1e-30, 1e-200));
        let is_done = is_nothing(head.im.map_or(tail, |im| tail + im * im));
        let reflection = Reflection::new(head, tail, is_done);
        w.wait();
        w.share(top + one..size, |i| {
            let part = changes.get(i, count).divided_by(reflection.gap);
            changes.set(i, count, part);
            a.set(i, zero, part);
        });
        w.share(zero..one, |_| {
            a.set(top, zero, reflection.image.unless(is_done, head));
            a.set(zero, zero, changes.get(zero, count));
            changes.set(top, count, head.real(tail.constant(1.0)));
            scale.set(zero, zero, reflection.scale);
            working.set(last_scale, zero, reflection.scale);
        });
    });
}
