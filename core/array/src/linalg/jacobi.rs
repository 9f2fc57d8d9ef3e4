//! Jacobi's method, for the eigenvalues and the singular values of matrices of up to a block.

use clarray_core::dense::{NOTES, TOLERANCE, negligible};
use clarray_core::engine::{Node, dense};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, UnaryOp};

use crate::tensor::Tensor;

/// The sweeps of one launch. An even number keeps the order of the rows.
const SWEEPS: usize = 4;
/// The most launches. About ten sweeps are needed, and what is left after these is rounding.
const MOST_LAUNCHES: usize = 15;

/// Sweeps Hermitian matrices in working memory, and gives the unitary ones that did that from the left. An element is left
/// alone if it is at most `tolerance` times the mean of its two on the diagonal.
fn swept(a: &Tensor, tolerance: f64) -> Result<Tensor> {
    let (rotations, notes) = (a.working(a.sides())?.t(), a.working([a.sides()[0] / 2, NOTES])?);
    rotations.assign(&rotations.identity())?;
    notes.columns(TOLERANCE..TOLERANCE + 1).assign(&a.real(tolerance).cast(a.0.dtype))?;
    dense::run(DenseStep::Jacobi, &[&a.0, &rotations.0, &notes.0], SWEEPS).map(|()| rotations)
}

/// Waits to see whether a sweep would leave every element alone.
fn is_settled(a: &Tensor, tolerance: f64) -> Result<bool> {
    let roots = a.diagonal().re().abs().unary(UnaryOp::Sqrt);
    let allowed = &(&roots.with_axis(1) * &a.real(tolerance)) * &roots.with_axis(2);
    let allowed = allowed.binary(BinaryOp::Max, &a.real(negligible(a.0.dtype.part().precision())));
    let above = a.size().masked(&a.row_is(BinaryOp::Less).unary(UnaryOp::Not), 0.0);
    Ok(!allowed.compare(BinaryOp::Less, &above).any()?)
}

/// Fills some memory with matrices, and with zeros after them. Such rows are never rotated.
fn padded(a: &Tensor, room: Tensor) -> Result<Tensor> {
    let [rows, columns] = a.sides();
    room.assign(&a.real(0.0).cast(a.0.dtype))?;
    room.block(0..rows, 0..columns).assign(a).map(|()| room)
}

/// The rotations of one more step, after those so far.
fn joined(rotations: &Tensor, earlier: Option<Tensor>) -> Result<Tensor> {
    earlier.map_or(Ok(rotations.clone()), |earlier| rotations.matmul(&earlier)?.eval())
}

/// Rotates Hermitian matrices from both sides, until they are diagonal. Their largest elements are near 1.
/// It gives the rotated matrices, and if they are wanted the unitary ones that did that from the left.
pub fn diagonalised(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (n, sides) = (a.sides()[0], [a.sides()[0].next_multiple_of(2); 2]);
    let (x, mut vectors) = (padded(a, a.working(sides)?.t())?, None);
    for _ in 0..MOST_LAUNCHES {
        let rotations = swept(&x, a.epsilon())?;
        vectors = wants_vectors.then(|| joined(&rotations, vectors)).transpose()?;
        if is_settled(&x, a.epsilon())? {
            break;
        }
    }
    Ok((x.block(0..n, 0..n), vectors.map(|it| it.block(0..n, 0..n))))
}

/// Rotates the rows of square matrices until they are orthogonal. The rest is as for [`diagonalised`].
pub fn orthogonalised(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let (n, size) = (a.sides()[0], a.sides()[0].next_multiple_of(2));
    let room = Node::allocate(a.device(), a.0.dtype, &[a.stack(), &[size, n]].concat())?;
    let (mut x, mut vectors, products) =
        (padded(a, Tensor(room))?, None, a.working([size; 2])?.t());
    let tolerance = a.epsilon() * (2.0 + (n as f64).sqrt());
    for launch in 0..MOST_LAUNCHES {
        products.assign(&x.matmul(&x.h())?)?;
        if launch > 0 && is_settled(&products, tolerance)? {
            break;
        }
        let rotations = swept(&products, tolerance)?;
        x = rotations.matmul(&x)?.eval()?;
        vectors = wants_vectors.then(|| joined(&rotations, vectors)).transpose()?;
    }
    Ok((x.rows(0..n), vectors.map(|it| it.block(0..n, 0..n))))
}
