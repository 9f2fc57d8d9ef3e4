//! LU with partial pivoting, and what follows from it.

use std::fmt;
use std::marker::PhantomData;

use clarray_core::dtype::DType;
use clarray_core::engine::Node;
use clarray_core::engine::dense::{self, BLOCK, PANEL, SMALL};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, Fault, UnaryOp};
use clarray_core::lower::{Fold, formulas};

use super::checks::{Arrays, Outcome, Sides, any_of_each, arrays, square};
use super::triangular::Triangle;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::{Common, RealOf, pair};
use crate::promote::Promote;
use crate::tensor::Tensor;
use crate::types::Array;

#[derive(Clone)]
struct Factors {
    /// U, and below its diagonal L.
    packed: Tensor,
    /// For each step, the row that it took, counted from the start of its block.
    pivots: Tensor,
    /// For each row, the one of the matrix that it came from.
    order: Tensor,
}

impl Factors {
    /// Within a panel, a block of columns and a block of rows are brought up to date just before they are
    /// factored. The rest of the matrix is updated once for each panel, by a product with many terms.
    fn new(matrices: &Tensor) -> Result<Factors> {
        let n = matrices.sides()[0];
        let (a, pivots, order) =
            (matrices.working([n, n])?, matrices.working([n, 1])?, matrices.working([n, 1])?);
        if n <= SMALL && matrices.0.memory().is_some() {
            dense::run(DenseStep::LuOf, &[&matrices.0.in_memory()?, &a.0, &pivots.0, &order.0], 0)?;
            return Ok(Factors { packed: a, pivots, order });
        }
        a.assign(matrices)?;
        order.assign(&order.index(2).cast(a.0.dtype))?;
        for start in (0..n).step_by(PANEL) {
            let end = n.min(start + PANEL);
            for j in (start..end).step_by(BLOCK) {
                let stop = end.min(j + BLOCK);
                let (columns, rows, own) =
                    (a.block(j..n, j..stop), a.block(j..stop, stop..n), pivots.rows(j..stop));
                columns.subtract(&a.block(j..n, start..j), &a.block(start..j, j..stop))?;
                dense::run(DenseStep::Lu, &[&columns.0, &own.0, &order.rows(j..n).0], 0)?;
                for others in [0..j, stop..n] {
                    a.block(j..n, others).for_columns(DenseStep::Exchange, &own)?;
                }
                rows.subtract(&a.block(j..stop, start..j), &a.block(start..j, stop..n))?;
                Triangle::UnitLower.divide(&a.block(j..stop, j..stop), false, &rows)?;
            }
            a.block(end..n, end..n)
                .subtract(&a.block(end..n, start..end), &a.block(start..end, end..n))?;
        }
        Ok(Factors { packed: a, pivots, order })
    }

    fn order(&self) -> Tensor {
        self.order.re().cast(DType::INDEX)
    }

    fn is_singular(&self) -> Result<Tensor> {
        any_of_each(&self.packed.diagonal().is_zero())
    }

    /// Whether one step solves for a column, with no pass to order its rows.
    fn is_small(&self) -> bool {
        self.packed.sides()[0] <= SMALL
    }

    /// That step, for columns that have the solution's shape.
    fn solve_at_once(&self, b: &Tensor) -> Result<Outcome> {
        let result = Tensor(Node::allocate(b.device(), b.0.dtype, b.shape())?);
        let [factors, order] = [&self.packed, &self.order].map(|it| it.with_axis(3));
        let [b, x] = [&Tensor(b.0.in_memory()?), &result].map(|it| it.t().with_axis(1));
        dense::run(DenseStep::Solve, &[&factors.0, &order.0, &b.0, &x.0], 0)?;
        Ok(Outcome { result, is_bad: self.is_singular()? })
    }

    /// Divides new memory, whose rows are in the order of the factors.
    fn divide(&self, result: Tensor) -> Result<Outcome> {
        Triangle::UnitLower.divide(&self.packed, false, &result)?;
        Triangle::Upper.divide(&self.packed, false, &result)?;
        Ok(Outcome { result, is_bad: self.is_singular()? })
    }

    fn solve(&self, sides: &Sides) -> Result<Outcome> {
        if self.is_small() {
            return self.solve_at_once(&sides.b);
        }
        self.divide(sides.b.take_rows(&self.order())?.eval()?)
    }

    fn inverse(&self) -> Result<Outcome> {
        let a = &self.packed;
        if self.is_small() {
            let identity = a.row_is(BinaryOp::Equal).cast(a.0.dtype).eval()?;
            return self.solve_at_once(&identity.broadcast(a.shape()));
        }
        self.divide(self.order().compare(BinaryOp::Equal, &a.index(1)).cast(a.0.dtype).copy()?)
    }

    /// The diagonal of U, negated for each exchange of rows.
    fn signed_diagonal(&self) -> Tensor {
        let (diagonal, pivots) = (self.packed.diagonal(), self.pivots.without_axis(1).re());
        let own = pivots.index(1);
        let is_moved =
            pivots.compare(BinaryOp::NotEqual, &own.binary(BinaryOp::Rem, &own.real(BLOCK as f64)));
        diagonal.unless(&is_moved, &diagonal.unary(UnaryOp::Neg))
    }

    fn det(&self) -> Result<Tensor> {
        self.signed_diagonal().reduce(Fold::Product, &[1], false)
    }

    fn slogdet(&self) -> Result<[Tensor; 2]> {
        let diagonal = self.signed_diagonal();
        let sign = diagonal.formula(&formulas::SIGN).reduce(Fold::Product, &[1], false)?;
        Ok([sign, diagonal.abs().unary(UnaryOp::Ln).reduce(Fold::Sum, &[1], false)?])
    }

    fn lower(&self) -> Tensor {
        self.packed.unless(&self.packed.row_is(BinaryOp::LessEqual), &self.packed.identity())
    }
}

pub(super) fn inverse(a: &Tensor) -> Result<Tensor> {
    Factors::new(a)?.inverse()?.or_fault(Fault::Singular)
}

/// The LU factors of square matrices, with partial pivoting, kept for many right-hand sides.
///
/// ```
/// # use clarray::{linalg::Lu, prelude::*};
/// # let device = clarray::default_device()?;
/// let lu = Lu::new(Array::from_shape_slice(&device, [2, 2], &[0.0f32, 2.0, 4.0, 0.0])?)?;
/// let b = Array::from_slice(&device, &[2.0f32, 8.0])?;
/// assert_eq!(lu.solve(&b)?.to_vec()?, [2.0, 1.0]);
/// assert_eq!((lu.det()?.item()?, lu.order()?.to_vec()?), (-8.0, vec![1, 0]));
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "lu_factor", alias = "lu_solve", alias = "getrf")]
#[derive(Clone)]
pub struct Lu<T>(Factors, PhantomData<fn() -> T>);

impl<T: Inexact> Lu<T> {
    /// Factors each matrix. A singular one has factors too.
    #[track_caller]
    pub fn new(a: impl ArrayLike<Elem = T>) -> Result<Lu<T>> {
        Ok(Lu(Factors::new(&square("lu", a.graph())?)?, PhantomData))
    }

    /// As [`solve`].
    #[track_caller]
    pub fn solve(&self, b: impl ArrayLike<Elem = T>) -> Result<Array<T>> {
        let [a, b] = pair("solve", T::DTYPE, &self.0.packed.0, b.graph())?;
        let sides = Sides::new("solve", &a, &b)?;
        sides.answer(self.0.solve(&sides)?.or_fault(Fault::Singular)?).into_array()
    }

    /// As [`solve_flagged`].
    #[track_caller]
    pub fn solve_flagged(&self, b: impl ArrayLike<Elem = T>) -> Result<(Array<T>, Array<bool>)> {
        let [a, b] = pair("solve", T::DTYPE, &self.0.packed.0, b.graph())?;
        let sides = Sides::new("solve", &a, &b)?;
        let [x, is_good] = self.0.solve(&sides)?.flagged()?;
        arrays([sides.answer(x), is_good])
    }

    /// As [`inv`].
    pub fn inv(&self) -> Result<Array<T>> {
        self.0.inverse()?.or_fault(Fault::Singular)?.into_array()
    }

    /// As [`det`].
    pub fn det(&self) -> Result<Array<T>> {
        self.0.det()?.into_array()
    }

    /// As [`slogdet`].
    pub fn slogdet(&self) -> Result<(Array<T>, Array<T::Real>)> {
        arrays(self.0.slogdet()?)
    }

    /// Whether each matrix has a pivot that is exactly zero.
    pub fn is_singular(&self) -> Result<Array<bool>> {
        self.0.is_singular()?.into_array()
    }

    /// The lower factor, which has ones on its diagonal.
    pub fn l(&self) -> Result<Array<T>> {
        self.0.lower().into_array()
    }

    /// The upper factor.
    pub fn u(&self) -> Result<Array<T>> {
        self.0.packed.upper().into_array()
    }

    /// For each row of the factors' product, the row of the matrix that it equals.
    pub fn order(&self) -> Result<Array<u64>> {
        self.0.order().without_axis(1).into_array()
    }
}

impl<T: Element> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lu<{}>, shape={:?}", T::DTYPE, self.0.packed.shape())
    }
}

#[track_caller]
fn solved([a, b]: [Tensor; 2]) -> Result<(Sides, Outcome)> {
    let sides = Sides::of_square("solve", &a, &b)?;
    Factors::new(&a)?.solve(&sides).map(|outcome| (sides, outcome))
}

/// The `x` for which `a.matmul(x)` is `b`. A `b` with one axis is a vector, and any other a stack of
/// matrices.
///
/// If a matrix has a pivot that is exactly zero, reading the result gives
/// [`Error::Singular`](clarray_core::error::Error::Singular).
#[doc(alias = "gesv")]
#[track_caller]
pub fn solve<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    let (sides, outcome) = solved(pair("solve", Common::<A, B>::DTYPE, a.graph(), b.graph())?)?;
    sides.answer(outcome.or_fault(Fault::Singular)?).into_array()
}

/// [`solve`] with no error for a singular matrix. Its solution is NaN, and its flag is `false`.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [3, 1, 1], &[2.0f32, 0.0, 4.0])?;
/// let b = Array::from_slice(&device, &[8.0f32])?;
/// let error = linalg::solve(&a, &b)?.to_vec().unwrap_err();
/// assert_eq!(error.to_string(), "matrix 1 of a stack of 3 is singular");
/// let (x, is_good) = linalg::solve_flagged(&a, &b)?;
/// assert_eq!((x.nan_sum()?.item()?, is_good.to_vec()?), (6.0, vec![true, false, true]));
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "solve_ex")]
#[track_caller]
pub fn solve_flagged<A, B>(a: A, b: B) -> Result<Arrays<Common<A, B>, bool>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    let (sides, outcome) = solved(pair("solve", Common::<A, B>::DTYPE, a.graph(), b.graph())?)?;
    let [x, is_good] = outcome.flagged()?;
    arrays([sides.answer(x), is_good])
}

/// The inverse of each matrix. A singular one is a late error, as in [`solve`].
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[0.0f32, 2.0, 4.0, 0.0])?;
/// assert_eq!(linalg::inv(&a)?.to_vec()?, [0.0, 0.25, 0.5, 0.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "inverse")]
#[track_caller]
pub fn inv<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<A::Elem>> {
    inverse(&square("inv", a.graph())?)?.into_array()
}

/// [`inv`] with a flag for each matrix, as in [`solve_flagged`].
#[doc(alias = "inv_ex")]
#[track_caller]
pub fn inv_flagged<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<(Array<A::Elem>, Array<bool>)> {
    arrays(Factors::new(&square("inv", a.graph())?)?.inverse()?.flagged()?)
}

/// The determinant of each matrix. That of a singular one is 0, and no error.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[0.0f32, 1.0, 1.0, 0.0])?;
/// assert_eq!(linalg::det(&a)?.item()?, -1.0);
/// let (sign, logarithm) = linalg::slogdet(&a)?;
/// assert_eq!((sign.item()?, logarithm.item()?), (-1.0, 0.0));
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "determinant")]
#[track_caller]
pub fn det<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<A::Elem>> {
    Factors::new(&square("det", a.graph())?)?.det()?.into_array()
}

/// The sign of each determinant and the natural logarithm of its size, which does not overflow. For a
/// singular matrix they are 0 and -∞.
#[track_caller]
pub fn slogdet<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Arrays<A::Elem, RealOf<A>>> {
    arrays(Factors::new(&square("slogdet", a.graph())?)?.slogdet()?)
}
