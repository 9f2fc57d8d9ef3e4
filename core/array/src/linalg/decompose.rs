//! Chooses the way to eigenvalues and to singular values.

use clarray_core::dtype::DType;
use clarray_core::engine::dense::BLOCK;
use clarray_core::engine::sort::{Gives, sort};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Fold;

use super::{jacobi, qr, tridiagonal};
use crate::tensor::Tensor;
use crate::types::Array;

/// How many times larger the errors of singular vectors may be than those of eigenvectors.
const SLACK: f64 = 4.0;

/// Some values in order, and the column of the numbers that they had.
pub(super) fn in_order(values: &Tensor, descending: bool) -> Result<[Tensor; 2]> {
    let values = values.eval()?;
    let order =
        Tensor(sort(&values.0, &[values.axis(1)], descending, Gives::Positions)?).with_axis(1);
    Ok([values.with_axis(1).take_rows(&order)?.eval()?.without_axis(1), order])
}

/// The values, and the vectors if they are wanted.
pub(super) fn eigen(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    if a.0.layout.is_empty() {
        return Ok((a.diagonal().re(), Some(a.clone())));
    }
    let hermitian =
        a.unless(&a.row_is(BinaryOp::Less), &a.h()).unless(&a.row_is(BinaryOp::Equal), &a.re());
    let unit = hermitian.unit()?;
    let (values, vectors) = if a.sides()[0] > BLOCK {
        tridiagonal::eigen(&(&hermitian / &unit), wants_vectors)?
    } else {
        let (diagonal, rows) = jacobi::diagonalised(&(&hermitian / &unit), wants_vectors)?;
        let [values, order] = in_order(&diagonal.diagonal().re(), false)?;
        (values, rows.map(|rows| rows.take_rows(&order).map(|it| it.h())).transpose()?)
    };
    let is_bad = unit.compare(BinaryOp::NotEqual, &unit);
    Ok((&values * &unit.without_axis(1), vectors.map(|it| it.masked(&is_bad, f64::NAN))))
}

/// As [`jacobi::orthogonalised`], by the eigenvectors of the rows' inner products.
///
/// Those leave errors of the roundoff times the largest square, which only the long rows can bear. So the
/// short ones go through it again by themselves. Each round doubles the digits that are settled.
fn by_eigenvectors(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let rotation = |rows: &Tensor| -> Result<[Tensor; 2]> {
        let (squares, vectors) = eigen(&rows.matmul(&rows.h())?.eval()?, true)?;
        Ok([squares.eval()?, vectors.expect("they were wanted").h().copy()?])
    };
    let last = |squares: &Tensor| squares.columns(squares.len(1) - 1..squares.len(1));
    let a = a.eval()?;
    let [mut squares, first] = rotation(&a)?;
    let (largest, rows) = (last(&squares), first.matmul(&a)?.eval()?);
    // What a short row has kept of a long one would count as a singular value. A rotation of the first order takes it out.
    let gaps = &squares.with_axis(1) - &squares.with_axis(2);
    let is_close =
        gaps.abs().compare(BinaryOp::LessEqual, &(&largest / &a.real(SLACK * SLACK)).with_axis(1));
    let turns = (&rows.matmul(&rows.h())? / &gaps).masked(&is_close, 0.0).eval()?;
    let turned = |it: &Tensor| (it + &turns.matmul(it)?).copy();
    let (rows, vectors) = (turned(&rows)?, wants_vectors.then(|| turned(&first)).transpose()?);
    loop {
        let share = &last(&squares) / &(&largest * &a.real(SLACK * SLACK));
        let is_short = squares.compare(BinaryOp::Less, &(&last(&squares) * &share));
        let is_short = is_short.masked(&share.compare(BinaryOp::Less, &a.real(a.epsilon())), 0.0);
        let counts = is_short.cast(DType::INDEX).reduce(Fold::Sum, &[1], false)?;
        let count = Array::<u64>::new(counts.0).max()?.item()? as usize;
        if count <= 1 {
            return Ok((rows, vectors));
        }
        let [own, next] = rotation(&rows.rows(0..count))?;
        for short in [&rows].into_iter().chain(&vectors).map(|it| it.rows(0..count)) {
            short.assign(&next.matmul(&short)?.copy()?)?;
        }
        squares = own;
    }
}

/// The values, and `u` and `vt` if they are wanted.
pub(super) fn singular(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<[Tensor; 2]>)> {
    let [rows, columns] = a.sides();
    if rows < columns {
        let (values, vectors) = singular(&a.h(), wants_vectors)?;
        return Ok((values, vectors.map(|[u, vt]| [vt.h(), u.h()])));
    }
    if a.0.layout.is_empty() {
        return Ok((a.diagonal().re(), Some([a.clone(), a.rows(0..columns)])));
    }
    let unit = a.unit()?;
    let (q, r) = if rows > columns {
        qr::thin(&(a / &unit), columns, wants_vectors)?
    } else {
        (None, a / &unit)
    };
    let (orthogonal, rotation) = if columns > BLOCK {
        by_eigenvectors(&r, wants_vectors)?
    } else {
        jacobi::orthogonalised(&r, wants_vectors)?
    };
    let [lengths, order] = in_order(&orthogonal.reduce(Fold::Norm, &[1], false)?, true)?;
    let values = &lengths * &unit.without_axis(1);
    let Some(rotation) = rotation else { return Ok((values, None)) };
    // QR normalises the rows, and finds directions for those that are zero or only rounding.
    let [v, triangle] = qr::both(&orthogonal.take_rows(&order)?.h())?;
    let is_flipped = triangle.diagonal().re().compare(BinaryOp::Less, &a.real(0.0)).with_axis(2);
    let u =
        rotation.take_rows(&order)?.h().masked(&unit.compare(BinaryOp::NotEqual, &unit), f64::NAN);
    let u = q.map_or(Ok(u.clone()), |q| q.matmul(&u))?;
    Ok((values, Some([u, v.unless(&is_flipped, &v.unary(UnaryOp::Neg)).h()])))
}

/// `u`, the values and `vt`.
pub(super) fn decomposed(a: &Tensor) -> Result<[Tensor; 3]> {
    let (values, vectors) = singular(a, true)?;
    let [u, vt] = vectors.expect("they were wanted");
    Ok([u, values.eval()?, vt])
}

/// Where singular values are at most some share of the largest. A NaN is not.
pub(super) fn negligible(values: &Tensor, share: f64) -> Result<Tensor> {
    Ok(values.compare(
        BinaryOp::LessEqual,
        &(&values.reduce(Fold::Peak, &[1], true)? * &values.real(share)),
    ))
}
