//! QR by Householder reflections.

use std::ops::Range;

use clarray_core::dense::CHAINS;
use clarray_core::engine::dense::{self, BLOCK};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep};
use clarray_core::shape::checked_size;

use super::checks::{Arrays, arrays, matrices};
use super::triangular::Triangle;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::tensor::Tensor;

/// The fewest rows of the parts that a tall matrix is cut into, and the fewest parts.
const PART: usize = 512;
const PARTS: usize = 4;

/// Matrices whose first columns have been reflected to a triangle, with the reflections below it.
pub(super) struct Reflected {
    pub packed: Tensor,
    pub scales: Tensor,
}

impl Reflected {
    fn new(a: &Tensor, count: usize) -> Result<Reflected> {
        let ([rows, columns], packed) = (a.sides(), a.working_copy()?);
        let sums = a.working([rows.min(CHAINS), count.min(BLOCK)])?;
        let all = Reflected { scales: a.working([count, 1])?, packed };
        for block in all.blocks() {
            let (panel, scales) = (
                all.packed.block(block.start..rows, block.clone()),
                all.scales.rows(block.clone()),
            );
            dense::run(DenseStep::Householder, &[&panel.0, &scales.0, &sums.0], 0)?;
            all.apply(
                block.clone(),
                true,
                &all.packed.block(block.start..rows, block.end..columns),
            )?;
        }
        Ok(all)
    }

    fn blocks(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        let count = self.scales.sides()[0];
        (0..count).step_by(BLOCK).map(move |first| first..count.min(first + BLOCK))
    }

    /// Multiplies some rows in place by a block of reflections, or by its adjoint. The block is
    /// `I - v s⁻¹ vᴴ`, where `s` is the upper triangle of `vᴴ v` with the scales' inverses on its diagonal.
    fn apply(&self, block: Range<usize>, is_adjoint: bool, target: &Tensor) -> Result<()> {
        if target.0.layout.is_empty() {
            return Ok(());
        }
        let panel = self.packed.block(block.start..self.packed.sides()[0], block.clone());
        let scales = self.scales.rows(block).t();
        let is_idle = scales.is_zero();
        let v = panel
            .unless(&panel.row_is(BinaryOp::LessEqual), &panel.identity())
            .masked(&is_idle, 0.0)
            .copy()?;
        let (overlaps, one) = (v.h().matmul(&v)?, v.real(1.0).cast(v.0.dtype));
        let s = overlaps
            .unless(&overlaps.row_is(BinaryOp::Equal), &(&one / &scales.masked(&is_idle, 1.0)))
            .copy()?;
        let along = v.h().matmul(target)?.eval()?;
        match is_adjoint {
            true => Triangle::Lower.divide(&s.t(), true, &along)?,
            false => Triangle::Upper.divide(&s, false, &along)?,
        }
        target.subtract(&v, &along)
    }

    /// Multiplies some matrices in place by Q.
    pub fn multiply(&self, target: &Tensor) -> Result<()> {
        let rows = target.sides()[0];
        self.blocks()
            .rev()
            .try_for_each(|block| self.apply(block.clone(), false, &target.rows(block.start..rows)))
    }

    fn r(&self, rows: usize) -> Tensor {
        self.packed.rows(0..rows).upper()
    }

    fn q(&self, columns: usize) -> Result<Tensor> {
        let rows = self.packed.sides()[0];
        let q = self.packed.working([rows, columns])?;
        q.assign(&q.identity())?;
        for block in self.blocks().rev() {
            self.apply(block.clone(), false, &q.block(block.start..rows, block.start..columns))?;
        }
        Ok(q)
    }
}

/// The first `count` rows of R after that many reflections, and as many columns of Q if they are wanted.
///
/// The parts of a tall matrix are factored side by side, and then their triangles together.
pub(super) fn thin(a: &Tensor, count: usize, wants_q: bool) -> Result<(Option<Tensor>, Tensor)> {
    let ([rows, columns], each) = (a.sides(), PART.max(PARTS * count));
    let parts = rows / each;
    if parts < PARTS || a.0.layout.is_empty() || count == 0 {
        let all = Reflected::new(a, count)?;
        return Ok((wants_q.then(|| all.q(count)).transpose()?, all.r(count)));
    }
    let merged = |it: Tensor, each: usize, columns| {
        it.reshape(&[a.stack(), &[parts * each, columns]].concat())
    };
    let (own, triangles) = thin(&a.rows(0..parts * each).split_rows(parts), count, wants_q)?;
    let all = Tensor::join(
        2,
        &[&merged(triangles.copy()?, count, columns)?, &a.rows(parts * each..rows)],
    )?;
    let (top, r) = thin(&all, count, wants_q)?;
    let Some((own, top)) = own.zip(top) else { return Ok((None, r)) };
    let q = merged(own.matmul(&top.rows(0..parts * count).split_rows(parts))?, each, count)?;
    Ok((Some(Tensor::join(2, &[&q, &top.rows(parts * count..top.sides()[0])])?), r))
}

/// Q and R with as many columns and rows as the shorter side.
pub(super) fn both(a: &Tensor) -> Result<[Tensor; 2]> {
    let (q, r) = thin(a, a.sides()[0].min(a.sides()[1]), true)?;
    Ok([q.expect("it was wanted"), r])
}

/// `(q, r)`, whose product is each matrix. `q` has orthonormal columns, as many as the shorter side, and
/// `r` is upper triangular with a real diagonal, of either sign.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 1], &[3.0f32, 4.0])?;
/// let (q, r) = linalg::qr(&a)?;
/// assert_eq!((q.shape(), r.item()?), (&[2, 1][..], -5.0));
/// assert_eq!(linalg::qr_complete(&a)?.0.shape(), [2, 2]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "geqrf")]
#[track_caller]
pub fn qr<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Arrays<A::Elem, A::Elem>> {
    arrays(both(&matrices("qr", a.graph())?)?)
}

fn complete(a: &Tensor) -> Result<[Tensor; 2]> {
    let [rows, columns] = a.sides();
    checked_size(&[a.stack(), &[rows, rows]].concat(), a.0.dtype.size())?;
    let all = Reflected::new(a, rows.min(columns))?;
    Ok([all.q(rows)?, all.r(rows)])
}

/// [`qr`] with a square `q`, and an `r` of the shape of `a`.
#[track_caller]
pub fn qr_complete<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Arrays<A::Elem, A::Elem>> {
    arrays(complete(&matrices("qr", a.graph())?)?)
}
