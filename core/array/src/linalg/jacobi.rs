//! The block Jacobi method, for eigenvalues and for singular values.
//!
//! A round takes pairs of neighbouring blocks of rows, finds the rotations for each pair from a small
//! Hermitian matrix, and applies them all by one product. It exchanges the blocks of a pair too, so that
//! in a sweep of rounds every two blocks meet once.

use std::ops::Range;

use clarray_core::dense::{NOTES, TOLERANCE, TURNED};
use clarray_core::engine::dense::{self, BLOCK};
use clarray_core::engine::{self, Node};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep};
use clarray_core::layout::Layout;

use crate::tensor::Tensor;

/// The most sweeps. About ten are needed, and what is left after these is rounding.
const MOST_SWEEPS: usize = 60;
/// The sweeps of one launch, if a matrix is a single pair of blocks. An even number keeps its order.
const OWN_SWEEPS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// A Hermitian matrix is rotated from both sides until it is diagonal.
    Diagonal,
    /// The rows of a matrix are rotated until they are orthogonal.
    Orthogonal,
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

/// The squares along the diagonal that some rows have.
fn diagonal_blocks(x: &Tensor, rows: Range<usize>, side: usize) -> Tensor {
    x.block(rows.clone(), rows.clone()).split_rows(rows.len() / side).columns(0..side).view(
        |all: &Layout| {
            let (mut blocks, axis) = (all.clone(), all.shape.len() - 3);
            blocks.strides[axis] += all.strides[axis + 2] * side as isize;
            blocks
        },
    )
}

/// Rotates square matrices, which are not empty and whose largest elements are near 1. It gives the
/// rotated matrices, and if it is wanted the unitary ones that did that from the left.
pub fn rotate(a: &Tensor, goal: Goal, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    let n = a.sides()[0];
    // The rows that pad it are zero, and so are never rotated.
    let size = n.next_multiple_of(if n <= BLOCK { 2 } else { BLOCK });
    let (side, columns) = (size.min(BLOCK), if goal == Goal::Diagonal { size } else { n });
    let zero = a.real(0.0).cast(a.0.dtype);
    let mut x = Tensor(engine::copy(a.device(), &[a.stack(), &[size, columns]].concat(), &zero.0)?);
    x.block(0..n, 0..n).assign(a)?;
    let mut vectors = wants_vectors.then(|| x.columns(0..n).identity());

    let tolerance =
        a.epsilon() * if goal == Goal::Diagonal { 1.0 } else { 2.0 + (n as f64).sqrt() };
    let notes = x.split_rows(size / side).working([side / 2, NOTES])?;
    let is_tolerance =
        notes.index(1).compare(BinaryOp::Equal, &notes.index(1).real(TOLERANCE as f64));
    let first_notes = zero.masked(&is_tolerance, tolerance);
    let (rounds, count) = if size == side { (1, OWN_SWEEPS) } else { (2 * size / side, 1) };
    let mut is_reversed = false;
    for _ in 0..MOST_SWEEPS {
        notes.assign(&first_notes)?;
        for round in 0..rounds {
            let edge = round % 2 * side / 2;
            let (rows, pairs) = (edge..size - edge, size / side - round % 2);
            let own = x.rows(rows.clone()).split_rows(pairs);
            let (small, rotations) = (own.working([side; 2])?.t(), own.working([side; 2])?.t());
            small.assign(&match goal {
                Goal::Diagonal => diagonal_blocks(&x, rows.clone(), side),
                Goal::Orthogonal => own.matmul(&own.h())?,
            })?;
            rotations.assign(&rotations.identity())?;
            dense::run(
                DenseStep::Jacobi,
                &[&small.0, &rotations.0, &notes.narrow(3, 0..pairs).0],
                count,
            )?;
            if goal == Goal::Orthogonal || rounds > 1 {
                x = rotated(&x, rows.clone(), &rotations)?;
            }
            if goal == Goal::Diagonal {
                x = if rounds > 1 { rotated(&x.h(), rows.clone(), &rotations)? } else { x };
                // These have exact zeros, where the products leave rounding errors.
                diagonal_blocks(&x, rows.clone(), side).assign(&small)?;
            }
            vectors = vectors.map(|it| rotated(&it, rows, &rotations)).transpose()?;
        }
        is_reversed ^= rounds > 1;
        let turned = notes.columns(TURNED..TURNED + 1).re();
        if !turned.compare(BinaryOp::NotEqual, &turned.real(0.0)).any()? {
            break;
        }
    }
    let in_order = |it: &Tensor| if is_reversed { it.flip(2).rows(0..n) } else { it.rows(0..n) };
    let x = if goal == Goal::Diagonal { in_order(&x.t()).t() } else { x };
    Ok((in_order(&x), vectors.as_ref().map(in_order)))
}
