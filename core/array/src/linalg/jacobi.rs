//! Jacobi's method, for the eigenvalues of small matrices and for singular values.
//!
//! For a large matrix, a round takes pairs of neighbouring blocks of rows, finds the rotations for each pair from
//! their inner products, and applies them all by one product. It exchanges the blocks of a pair too, so that
//! in a sweep of rounds every two blocks meet once.

use std::ops::Range;

use clarray_core::dense::{NOTES, TOLERANCE, negligible};
use clarray_core::engine::Node;
use clarray_core::engine::dense::{self, BLOCK};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, UnaryOp};

use super::tridiagonal;
use crate::tensor::Tensor;

/// The most sweeps. About ten are needed, and what is left after these is rounding.
const MOST_SWEEPS: usize = 60;
/// The sweeps of one launch, if a matrix is a single pair of blocks. An even number keeps its order.
const OWN_SWEEPS: usize = 4;

/// Sweeps Hermitian matrices in working memory, and gives the unitary ones that did that from the left. An element is left
/// alone if it is at most `tolerance` times the mean of its two on the diagonal.
fn swept(a: &Tensor, sweeps: usize, tolerance: f64) -> Result<Tensor> {
    let (rotations, notes) = (a.working(a.sides())?.t(), a.working([a.sides()[0] / 2, NOTES])?);
    rotations.assign(&rotations.identity())?;
    notes.columns(TOLERANCE..TOLERANCE + 1).assign(&a.real(tolerance).cast(a.0.dtype))?;
    dense::run(DenseStep::Jacobi, &[&a.0, &rotations.0, &notes.0], sweeps).map(|()| rotations)
}

/// Waits to see whether a sweep would leave every element alone.
fn is_settled(a: &Tensor, tolerance: f64) -> Result<bool> {
    let roots = a.diagonal().re().abs().unary(UnaryOp::Sqrt);
    let allowed = &(&roots.with_axis(1) * &a.real(tolerance)) * &roots.with_axis(2);
    let allowed = allowed.binary(BinaryOp::Max, &a.real(negligible(a.0.dtype.part().precision())));
    let above = a.size().masked(&a.row_is(BinaryOp::Less).unary(UnaryOp::Not), 0.0);
    Ok(!allowed.compare(BinaryOp::Less, &above).any()?)
}

/// The matrices with zeros after them, up to some sides. Such rows are never rotated.
fn padded(a: &Tensor, sides: [usize; 2]) -> Result<Tensor> {
    let (all, [rows, columns]) = (a.filled(&[a.stack(), &sides].concat(), 0.0)?, a.sides());
    all.block(0..rows, 0..columns).assign(a).map(|()| all)
}

/// The rotations of one more step, after those so far.
fn joined(rotations: &Tensor, earlier: Option<Tensor>) -> Result<Tensor> {
    earlier.map_or(Ok(rotations.clone()), |earlier| rotations.matmul(&earlier)?.eval())
}

/// Rotates Hermitian matrices of up to a block from both sides, until they are diagonal. Their largest elements are near 1.
/// It gives the rotated matrices, and if they are wanted the unitary ones that did that from the left.
pub fn diagonalised(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (n, sides) = (a.sides()[0], [a.sides()[0].next_multiple_of(2); 2]);
    let (x, mut vectors) = (a.working(sides)?.t(), None);
    x.assign(&padded(a, sides)?)?;
    for _ in 0..MOST_SWEEPS / OWN_SWEEPS {
        let rotations = swept(&x, OWN_SWEEPS, a.epsilon())?;
        vectors = wants_vectors.then(|| joined(&rotations, vectors)).transpose()?;
        if is_settled(&x, a.epsilon())? {
            break;
        }
    }
    Ok((x.block(0..n, 0..n), vectors.map(|it| it.block(0..n, 0..n))))
}

/// A new matrix in which some pairs of blocks have been rotated.
fn rotated(x: &Tensor, rows: Range<usize>, rotations: &Tensor) -> Result<Tensor> {
    let new = Tensor(Node::allocate(x.device(), x.0.dtype, x.shape())?);
    let pairs = |it: &Tensor| it.rows(rows.clone()).split_rows(rows.len() / rotations.sides()[0]);
    pairs(&new).assign(&rotations.matmul(&pairs(x))?)?;
    for edge in [0..rows.start, rows.end..x.sides()[0]] {
        new.rows(edge.clone()).assign(&x.rows(edge))?;
    }
    Ok(new)
}

/// Rotates the rows of square matrices until they are orthogonal. The rest is as for [`diagonalised`], but at any size.
pub fn orthogonalised(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (n, products) = (a.sides()[0], |rows: &Tensor| rows.matmul(&rows.h()));
    let (size, tolerance) = (
        n.next_multiple_of(if n <= BLOCK { 2 } else { BLOCK }),
        a.epsilon() * (2.0 + (n as f64).sqrt()),
    );
    // These vectors leave a sweep or two to do, unless many singular values are below the root of the roundoff.
    let (start, a) = if n > BLOCK {
        let a = a.eval()?;
        let start = tridiagonal::eigen(&products(&a)?, true)?.1.expect("they were wanted").h();
        (start.clone(), start.matmul(&a)?)
    } else {
        (a.identity(), a.clone())
    };
    let mut x = padded(&a, [size, n])?;
    let mut vectors = wants_vectors.then(|| padded(&start, [size, n])).transpose()?;
    let side = size.min(BLOCK);
    let (rounds, sweeps) = if size == side { (1, OWN_SWEEPS) } else { (2 * size / side, 1) };
    let mut is_reversed = false;
    for _ in 0..MOST_SWEEPS {
        for round in 0..rounds {
            let edge = round % 2 * side / 2;
            let (rows, pairs) = (edge..size - edge, size / side - round % 2);
            let own = x.rows(rows.clone()).split_rows(pairs);
            let small = own.working([side; 2])?.t();
            small.assign(&products(&own)?)?;
            let rotations = swept(&small, sweeps, tolerance)?;
            x = rotated(&x, rows.clone(), &rotations)?;
            vectors = vectors.map(|it| rotated(&it, rows, &rotations)).transpose()?;
        }
        is_reversed ^= rounds > 1;
        if is_settled(&products(&x)?.eval()?, tolerance)? {
            break;
        }
    }
    let in_order = |it: &Tensor| if is_reversed { it.flip(2).rows(0..n) } else { it.rows(0..n) };
    Ok((in_order(&x), vectors.as_ref().map(in_order)))
}
