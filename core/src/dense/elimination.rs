//! Gaussian elimination: LU, Cholesky, and substitution with a triangle.

use super::number::Number;
use super::workers::{Matrix, Workers};

/// Copies a matrix for [`lu`], and numbers its rows.
#[inline(always)]
pub fn begin<W: Workers>(
    w: W,
    [rows, columns]: [W::Index; 2],
    source: W::Matrix,
    [a, _, order]: [W::Matrix; 3],
) {
    let zero = w.index(0);
    w.share(zero..rows, |i| {
        w.repeat(zero..columns, |j| a.set(i, j, source.get(i, j)));
        order.set(i, zero, source.get(i, zero).real(w.to_float(i)));
    });
    w.wait();
}

/// Crout's order, in which each element is written once.
#[inline(always)]
pub fn lu<W: Workers>(w: W, [rows, columns]: [W::Index; 2], [a, pivots, order]: [W::Matrix; 3]) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..columns, |j| {
        w.eliminate(a, j..rows, j, |k| a.get(k, j), Number::less_product);
        w.wait();
        let largest = w.largest(j..rows, |i| a.get(i, j).size());
        w.share(zero..columns, |column| a.swap([j, largest], column));
        w.wait();
        let pivot = a.get(j, j);
        w.eliminate(
            a.t(),
            j + one..columns,
            j,
            |k| a.get(j, k),
            |own, u, l| own.less_product(l, u),
        );
        w.share(j + one..rows, |i| a.set(i, j, a.get(i, j).over_pivot(pivot)));
        w.share(j..j + one, |j| pivots.set(j, zero, pivot.real(w.to_float(largest))));
        w.wait();
    });
    exchange(w, columns, pivots, order);
}

#[inline(always)]
pub fn exchange<W: Workers>(w: W, count: W::Index, pivots: W::Matrix, column: W::Matrix) {
    w.exchange(column, count, |j| w.to_index(pivots.get(j, w.index(0)).re));
}

/// `row` gives the rows in the order of a lower triangle's.
#[inline(always)]
pub fn substitute<W: Workers>(
    w: W,
    rows: W::Index,
    [triangle, b]: [W::Matrix; 2],
    [is_unit, is_conjugate]: [bool; 2],
    row: impl Fn(W::Index) -> W::Index,
) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..rows, |step| {
        let k = row(step);
        let x = if is_unit {
            b.get(k, zero)
        } else {
            b.get(k, zero).divided_by(triangle.get(k, k).conj_if(is_conjugate))
        };
        w.wait();
        w.share(zero..one, |_| b.set(k, zero, x));
        w.share(step + one..rows, |later| {
            let i = row(later);
            b.set(i, zero, b.get(i, zero).less_product(triangle.get(i, k).conj_if(is_conjugate), x))
        });
        w.wait();
    });
}

/// One worker alone runs this.
#[inline(always)]
pub fn solve<W: Workers>(w: W, rows: W::Index, [factors, order, b, x]: [W::Matrix; 4]) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..rows, |i| x.set(i, zero, b.get(w.to_index(order.get(i, zero).re), zero)));
    substitute(w, rows, [factors, x], [true, false], |k| k);
    substitute(w, rows, [factors, x], [false, false], |k| rows - one - k);
}

/// If the matrix is not positive definite, an element of the diagonal ends as zero or NaN.
#[inline(always)]
pub fn cholesky<W: Workers>(w: W, rows: W::Index, a: W::Matrix) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..rows, |j| {
        let square = a.get(j, j).re;
        w.share(j + one..rows, |i| a.set(i, j, a.get(i, j).over(square.sqrt())));
        w.wait();
        let lower_part = |column| (column..rows, a.get(column, j).conj());
        w.share_both(j + one..rows, lower_part, |factor, column, i| {
            a.set(i, column, a.get(i, column).less_product(a.get(i, j), factor));
        });
        w.wait();
    });
    w.share(zero..rows, |j| a.set(j, j, a.get(j, j).real(a.get(j, j).re.sqrt())));
}
