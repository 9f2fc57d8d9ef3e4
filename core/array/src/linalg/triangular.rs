//! Systems whose matrix is a triangle.

use clarray_core::engine::dense::BLOCK;
use clarray_core::error::Result;
use clarray_core::ir::{DenseStep, Fault};

use super::checks::{Outcome, Sides, any_of_each};
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::{Common, pair};
use crate::promote::Promote;
use crate::tensor::Tensor;
use crate::types::Array;

/// The part of a matrix that [`solve_triangular`] reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal and what is below it.
    Lower,
    /// The diagonal and what is above it.
    Upper,
    /// What is below the diagonal, which is taken to be ones.
    UnitLower,
    /// What is above the diagonal, which is taken to be ones.
    UnitUpper,
}

impl Triangle {
    fn is_unit(self) -> bool {
        matches!(self, Triangle::UnitLower | Triangle::UnitUpper)
    }

    /// Divides `b` in place by this triangle of `a`, which is in memory, or by its conjugate.
    pub(super) fn divide(self, a: &Tensor, is_conjugate: bool, b: &Tensor) -> Result<()> {
        let (size, is_upper) =
            (a.sides()[0], matches!(self, Triangle::Upper | Triangle::UnitUpper));
        if size <= BLOCK {
            let is_conjugate = is_conjugate && a.0.dtype.is_complex();
            let step = DenseStep::Substitute { is_unit: self.is_unit(), is_conjugate };
            return if is_upper {
                b.flip(2).for_columns(step, &a.flip(1).flip(2))
            } else {
                b.for_columns(step, a)
            };
        }
        let half = (size / 2).next_multiple_of(BLOCK);
        let [first, second] = if is_upper { [half..size, 0..half] } else { [0..half, half..size] };
        let (known, rest, between) =
            (b.rows(first.clone()), b.rows(second.clone()), a.block(second.clone(), first.clone()));
        self.divide(&a.block(first.clone(), first), is_conjugate, &known)?;
        rest.subtract(&if is_conjugate { between.conj() } else { between }, &known)?;
        self.divide(&a.block(second.clone(), second), is_conjugate, &rest)
    }
}

#[track_caller]
fn solve([a, b]: [Tensor; 2], triangle: Triangle) -> Result<Tensor> {
    let sides = Sides::of_square("solve_triangular", &a, &b)?;
    let (a, result) = (Tensor(a.0.in_memory()?), sides.b.copy()?);
    triangle.divide(&a, false, &result)?;
    if triangle.is_unit() {
        return Ok(sides.answer(result));
    }
    let is_bad = any_of_each(&a.diagonal().is_zero())?;
    Outcome { result, is_bad }.or_fault(Fault::Singular).map(|x| sides.answer(x))
}

/// [`solve`](super::solve) for a triangle of `a`. The rest of `a` is not used.
///
/// ```
/// # use clarray::{linalg::{self, Triangle}, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[2.0f32, 99.0, 1.0, 4.0])?;
/// let b = Array::from_slice(&device, &[2.0f32, 9.0])?;
/// assert_eq!(linalg::solve_triangular(&a, &b, Triangle::Lower)?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "trsm")]
#[track_caller]
pub fn solve_triangular<A, B>(a: A, b: B, triangle: Triangle) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    solve(pair("solve_triangular", Common::<A, B>::DTYPE, a.graph(), b.graph())?, triangle)?
        .into_array()
}
