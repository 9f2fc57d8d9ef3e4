//! Gaussian elimination: LU, Cholesky, and substitution with a triangle.

use super::workers::{Matrix, Workers};

#[inline(always)]
fn swap<W: Workers>(a: W::Matrix, [first, second]: [W::Index; 2], column: W::Index) {
    let (upper, lower) = (a.get(first, column), a.get(second, column));
    a.set(second, column, upper);
    a.set(first, column, lower);
}

/// Crout's order, in which each element is written once.
#[inline(always)]
pub fn lu<W: Workers>(w: W, [rows, columns]: [W::Index; 2], [a, pivots, order]: [W::Matrix; 3]) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..columns, |j| {
        w.eliminate(a, j..rows, j, |k| a.get(k, j));
        let largest = w.largest(j..rows, |i| a.get(i, j).size());
        w.share(zero..columns, |column| swap::<W>(a, [j, largest], column));
        w.eliminate(a.t(), j + one..columns, j, |k| a.get(j, k));
        let pivot = a.get(j, j);
        // Below a pivot of zero there are only zeros, which stay.
        let divisor = pivot.unless(pivot.is_zero(), pivot.real(pivot.re.constant(1.0)));
        w.share(j + one..rows, |i| a.set(i, j, a.get(i, j).divided_by(divisor)));
        w.share(j..j + one, |j| {
            pivots.set(j, zero, pivot.real(w.to_float(largest)));
            swap::<W>(order, [j, largest], zero);
        });
    });
}

#[inline(always)]
pub fn exchange<W: Workers>(w: W, count: W::Index, pivots: W::Matrix, column: W::Matrix) {
    let zero = w.index(0);
    w.repeat(zero..count, |j| swap::<W>(column, [j, w.to_index(pivots.get(j, zero).re)], zero));
}

/// One worker alone runs this, and [`exchange`] too.
#[inline(always)]
pub fn substitute<W: Workers>(
    w: W,
    rows: W::Index,
    [triangle, b]: [W::Matrix; 2],
    is_unit: bool,
    is_conjugate: bool,
) {
    let (zero, one) = (w.index(0), w.index(1));
    let get = |i, k| if is_conjugate { triangle.get(i, k).conj() } else { triangle.get(i, k) };
    w.repeat(zero..rows, |k| {
        let x = if is_unit { b.get(k, zero) } else { b.get(k, zero).divided_by(get(k, k)) };
        b.set(k, zero, x);
        w.share(k + one..rows, |i| b.set(i, zero, b.get(i, zero).less_product(get(i, k), x)));
    });
}

/// If the matrix is not positive definite, an element of the diagonal ends as zero or NaN.
#[inline(always)]
pub fn cholesky<W: Workers>(w: W, rows: W::Index, a: W::Matrix) {
    let (zero, one) = (w.index(0), w.index(1));
    w.repeat(zero..rows, |j| {
        w.eliminate(a, j..rows, j, |k| a.get(j, k).conj());
        let root = a.get(j, j).re.sqrt();
        w.share(j + one..rows, |i| a.set(i, j, a.get(i, j).over(root)));
    });
    w.share(zero..rows, |j| a.set(j, j, a.get(j, j).real(a.get(j, j).re.sqrt())));
}
