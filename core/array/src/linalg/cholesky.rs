//! The Cholesky factorisation.

use std::fmt;
use std::marker::PhantomData;

use clarray_core::engine::dense::{self, BLOCK, PANEL};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, Fault, UnaryOp};

use super::checks::{Outcome, Sides, any_of_each, arrays, square};
use super::triangular::Triangle;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::pair;
use crate::tensor::Tensor;
use crate::types::Array;

/// The columns that one product updates. Narrower bands waste less above the diagonal, and take more launches.
const BAND: usize = 8 * PANEL;

/// Blocks and panels are as in LU.
fn factor(matrices: &Tensor) -> Result<Outcome> {
    let (n, a) = (matrices.sides()[0], matrices.working_copy()?);
    let update = |first: usize, last: usize, terms: std::ops::Range<usize>| {
        a.block(first..n, first..last)
            .subtract(&a.block(first..n, terms.clone()), &a.block(first..last, terms).h())
    };
    for start in (0..n).step_by(PANEL) {
        let end = n.min(start + PANEL);
        for j in (start..end).step_by(BLOCK) {
            let stop = end.min(j + BLOCK);
            let corner = a.block(j..stop, j..stop);
            update(j, stop, start..j)?;
            dense::run(DenseStep::Cholesky, &[&corner.0], 0)?;
            Triangle::Lower.divide(&corner, true, &a.block(stop..n, j..stop).t())?;
        }
        (end..n)
            .step_by(BAND)
            .try_for_each(|first| update(first, n.min(first + BAND), start..end))?;
    }
    let roots = a.diagonal().re();
    let is_bad = any_of_each(&roots.real(0.0).compare(BinaryOp::Less, &roots).unary(UnaryOp::Not))?;
    Ok(Outcome { result: a.masked(&a.row_is(BinaryOp::Less), 0.0).copy()?, is_bad })
}

/// The lower triangle `l` for which `l lᴴ` is each Hermitian matrix. Only the lower triangle of `a` is used.
///
/// If a matrix is not positive definite, reading the result gives
/// [`Error::NotPositiveDefinite`](clarray_core::error::Error::NotPositiveDefinite).
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[4.0f32, 2.0, 2.0, 10.0])?;
/// assert_eq!(linalg::cholesky(&a)?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "potrf")]
#[track_caller]
pub fn cholesky<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<A::Elem>> {
    factor(&square("cholesky", a.graph())?)?.or_fault(Fault::Indefinite)?.into_array()
}

/// [`cholesky`] with no error for a matrix that is not positive definite. Its factor is NaN, and its
/// flag is `false`.
#[doc(alias = "cholesky_ex")]
#[track_caller]
pub fn cholesky_flagged<A: ArrayLike<Elem: Inexact>>(
    a: A,
) -> Result<(Array<A::Elem>, Array<bool>)> {
    arrays(factor(&square("cholesky", a.graph())?)?.flagged()?)
}

#[track_caller]
fn solve([lower, b]: [Tensor; 2]) -> Result<Tensor> {
    let sides = Sides::new("solve", &lower, &b)?;
    let x = sides.b.copy()?;
    Triangle::Lower.divide(&lower, false, &x)?;
    Triangle::Upper.divide(&lower.t(), true, &x)?;
    Ok(sides.answer(x))
}

/// The [`cholesky`] factors of some matrices, kept for many right-hand sides.
///
/// ```
/// # use clarray::{linalg::Cholesky, prelude::*};
/// # let device = clarray::default_device()?;
/// let kept = Cholesky::new(Array::from_shape_slice(&device, [2, 2], &[4.0f32, 2.0, 2.0, 10.0])?)?;
/// assert_eq!(kept.solve(Array::from_slice(&device, &[6.0f32, 12.0])?)?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "cho_factor", alias = "cho_solve")]
#[derive(Clone)]
pub struct Cholesky<T>(Tensor, PhantomData<fn() -> T>);

impl<T: Inexact> Cholesky<T> {
    /// Factors each matrix. One that is not positive definite is a late error of every solution.
    #[track_caller]
    pub fn new(a: impl ArrayLike<Elem = T>) -> Result<Cholesky<T>> {
        Ok(Cholesky(Tensor(cholesky(a)?.graph), PhantomData))
    }

    /// The lower factor.
    pub fn l(&self) -> Array<T> {
        Array::new(self.0.0.view(self.0.0.layout.clone()))
    }

    /// As [`solve`](super::solve).
    #[track_caller]
    pub fn solve(&self, b: impl ArrayLike<Elem = T>) -> Result<Array<T>> {
        solve(pair("solve", T::DTYPE, &self.0.0, b.graph())?)?.into_array()
    }
}

impl<T: Element> fmt::Debug for Cholesky<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cholesky<{}>, shape={:?}", T::DTYPE, self.0.shape())
    }
}
