//! The eigensystem of large Hermitian matrices, by way of real tridiagonal ones.

use clarray_core::dense::TRIDIAGONAL_WORKING;
use clarray_core::engine::dense::{self, BLOCK};
use clarray_core::error::Result;
use clarray_core::ir::DenseStep;

use super::divide;
use super::qr::Reflected;
use crate::tensor::Tensor;

/// The packed form of LAPACK's `hetrd`, and the scales of its reflections. A column takes one step and one product with a vector.
fn reflected(a: &Tensor) -> Result<[Tensor; 2]> {
    let (n, rows) = (a.sides()[0], a.sides()[0] + BLOCK);
    let (packed, changes) = (a.working([rows, n])?, a.working([rows, BLOCK])?);
    let (scales, working) = (a.working([n, 1])?, a.working([TRIDIAGONAL_WORKING, 1])?);
    packed.rows(0..n).assign(a)?;
    let step = |j: usize, count: usize| {
        let operands = [
            &changes.rows(j..rows).0,
            &packed.block(j..rows, j..n).0,
            &scales.rows(j..n).0,
            &working.0,
        ];
        dense::run(DenseStep::Tridiagonal, &operands, count)
    };
    for j in 0..n {
        let count = 2 * j % BLOCK;
        if count == 0 && j > 0 {
            step(j, BLOCK)?;
            packed.block(j..n, j..n).subtract(&changes.rows(j..n), &packed.block(n..rows, j..n))?;
        }
        step(j, count)?;
        if j + 1 < n {
            let (rest, v) = (j + 1..n + count, changes.block(j + 1..n, count..count + 1));
            changes
                .block(rest.clone(), count + 1..count + 2)
                .subtract(&packed.block(rest, j + 1..n), &v)?;
        }
    }
    Ok([packed.rows(0..n), scales])
}

/// The ascending values of matrices whose largest elements are not far from 1, and the vectors as columns if they are wanted.
pub fn eigen(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (n, count, [packed, scales]) = (a.sides()[0], a.stack().iter().product(), reflected(a)?);
    let below = packed.block(1..n, 0..n - 1);
    let rows = |it: &Tensor| it.diagonal().re().reshape(&[count, it.len(1)]);
    let (values, vectors) = divide::eigen(&rows(&packed)?, &rows(&below)?, wants_vectors)?;
    let reflections = Reflected { packed: below, scales: scales.rows(0..n - 1) };
    let reflected = |vectors: Tensor| {
        let vectors = vectors.reshape(a.shape())?.cast(a.0.dtype).working_copy()?;
        reflections.multiply(&vectors.rows(1..n)).map(|()| vectors)
    };
    Ok((values.reshape(&[a.stack(), &[n]].concat())?, vectors.map(reflected).transpose()?))
}
