//! The other products of the Array API and of NumPy.

use clarray_core::engine::rearrange::{join, pending};
use clarray_core::error::{Result, invalid_here, shape_mismatch, too_large};
use clarray_core::layout::Layout;
use clarray_core::lower::Fold;
use clarray_core::shape::{broadcast, check_axes};

use super::checks::{matrices, square};
use super::contraction::{Labelled, contract};
use super::lu::inverse;
use crate::axes::IntoAxes;
use crate::element::Element;
use crate::expr::{ArrayLike, IntoDdof};
use crate::number::{Inexact, Number, Primitive};
use crate::operands::{Common, operand, pair};
use crate::promote::Promote;
use crate::tensor::Tensor;
use crate::types::Array;

#[track_caller]
fn contracted([a, b]: [Tensor; 2], [own, theirs]: [&[usize]; 2]) -> Result<Tensor> {
    let (own, theirs) =
        (check_axes("tensordot", own, a.shape())?, check_axes("tensordot", theirs, b.shape())?);
    if !own.iter().map(|&axis| a.shape()[axis]).eq(theirs.iter().map(|&axis| b.shape()[axis])) {
        return Err(shape_mismatch("tensordot", a.shape(), b.shape()));
    }
    let (rank, lens) = (a.shape().len(), [a.shape(), b.shape()].concat());
    let label = |axis| theirs.iter().position(|&it| it == axis).map_or(rank + axis, |at| own[at]);
    let labels = [Vec::from_iter(0..rank), (0..b.shape().len()).map(label).collect()];
    let result = Vec::from_iter(labels.concat().into_iter().filter(|label| !own.contains(label)));
    contract(
        [a, b]
            .into_iter()
            .zip(labels)
            .map(|(tensor, labels)| Labelled { tensor, labels })
            .collect(),
        &result,
        &lens,
    )
}

/// The sum of products over the last `count` axes of `a` and the first `count` of `b`.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::arange(&device, 0, 12, 1)?.reshape([3, 2, 2])?;
/// assert_eq!(linalg::tensordot(&a, Expr::<i32>::eye(&device, 2), 2)?.to_vec()?, [3, 11, 19]);
/// assert_eq!(linalg::tensordot_axes(&a, &a, 0, 0)?.shape(), [2, 2, 2, 2]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn tensordot<A, B>(a: A, b: B, count: usize) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    let both = pair("tensordot", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    let [own, theirs] = both.each_ref().map(Tensor::shape);
    if count > own.len().min(theirs.len()) {
        return Err(shape_mismatch("tensordot", own, theirs));
    }
    let axes = [own.len() - count..own.len(), 0..count].map(Vec::from_iter);
    contracted(both, [&axes[0], &axes[1]])?.into_array()
}

/// [`tensordot`] over pairs of axes that are listed for each operand.
#[track_caller]
pub fn tensordot_axes<A, B>(
    a: A,
    b: B,
    axes_a: impl IntoAxes,
    axes_b: impl IntoAxes,
) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    let both = pair("tensordot", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    contracted(both, [&axes_a.axes(), &axes_b.axes()])?.into_array()
}

/// Checks that two operands are stacks of vectors of one length, which is `len` if that is given.
#[track_caller]
fn check_vectors(operation: &'static str, [a, b]: &[Tensor; 2], len: Option<&usize>) -> Result<()> {
    let (own, theirs) = (a.shape(), b.shape());
    let is_alike =
        !own.is_empty() && own.last() == theirs.last() && len.is_none_or(|_| len == own.last());
    match broadcast(own, theirs).filter(|_| is_alike) {
        Some(_) => Ok(()),
        None => Err(shape_mismatch(operation, own, theirs)),
    }
}

/// The dot products along the last axis, with the conjugate of `a`. The other axes broadcast.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::arange(&device, 0, 4, 1)?.reshape([2, 2])?;
/// assert_eq!(linalg::vecdot(&a, &a)?.to_vec()?, [1, 13]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn vecdot<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    let both @ [a, b] = &pair("vecdot", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    check_vectors("vecdot", both, None)?;
    (&a.conj() * b).reduce(Fold::Sum, &[1], false)?.cast(a.0.dtype).into_array()
}

fn crossed([a, b]: &[Tensor; 2]) -> Result<Tensor> {
    let part = |it: &Tensor, at: usize| it.narrow(1, at % 3..at % 3 + 1).without_axis(1);
    let parts = [0, 1, 2].map(|at| {
        (&(&part(a, at + 1) * &part(b, at + 2)) - &(&part(a, at + 2) * &part(b, at + 1))).0
    });
    parts[0].check()?;
    join(&parts, parts[0].shape().len(), &[parts[0].shape(), &[3]].concat()).map(Tensor)
}

/// The cross products along the last axis, which has length 3. The other axes broadcast.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let axes = Array::<i32>::eye(&device, 3)?;
/// assert_eq!(linalg::cross(axes.at(s![0]), axes.at(s![1]))?.to_vec()?, [0, 0, 1]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn cross<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    let both = &pair("cross", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    check_vectors("cross", both, Some(&3))?;
    crossed(both)?.into_array()
}

/// The matrix of each element of `a` times each of `b`, both taken in C order.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1, 2])?;
/// assert_eq!(linalg::outer(&x, &x * 10)?.to_vec()?, [10, 20, 20, 40]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn outer<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    let [a, b] = pair("outer", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    let all = &a.reshape(&[a.0.layout.len(), 1])? * &b.reshape(&[b.0.layout.len()])?;
    pending(&all.0, all.shape()).map(Array::new)
}

fn blocks([a, b]: [Tensor; 2]) -> Result<Tensor> {
    let rank = a.shape().len().max(b.shape().len());
    // Each axis becomes two, of which one counts the blocks and the other runs within a block.
    let spread = |it: &Tensor, side: usize| {
        let whole = it.broadcast(&[&vec![1; rank - it.shape().len()], it.shape()].concat());
        whole.view(|all| {
            (0..rank).rev().fold(all.clone(), |all, axis| all.with_axis(axis + 1 - side, 1))
        })
    };
    let products = (&spread(&a, 0) * &spread(&b, 1)).copy()?;
    let shape: Option<Vec<usize>> =
        products.shape().chunks(2).map(|two| two[0].checked_mul(two[1])).collect();
    let shape = shape.ok_or_else(|| too_large(products.shape()))?;
    Ok(products.view(|_| Layout::contiguous(&shape)))
}

/// The Kronecker product: for each element of `a`, a block that is that element times `b`.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let row = Array::from_slice(&device, &[1, 2])?;
/// assert_eq!(linalg::kron(Expr::<i32>::eye(&device, 2), &row)?.to_vec()?, [1, 2, 0, 0, 0, 0, 1, 2]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn kron<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Number>>,
    B: ArrayLike,
{
    blocks(pair("kron", Common::<A, B>::DTYPE, a.graph(), b.graph())?)?.into_array()
}

/// The sum of each matrix's diagonal. For another diagonal, sum [`Array::diagonal`].
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// assert_eq!(linalg::trace(Expr::<f32>::eye(&device, 3))?.item()?, 3.0);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn trace<A: ArrayLike<Elem: Number>>(a: A) -> Result<Array<<A::Elem as Primitive>::Sum>> {
    matrices("trace", a.graph())?
        .diagonal()
        .cast(<A::Elem as Primitive>::Sum::DTYPE)
        .reduce(Fold::Sum, &[1], false)?
        .into_array()
}

#[track_caller]
fn power(a: Tensor, exponent: i64) -> Result<Tensor> {
    if exponent < 0 && !a.0.dtype.part().is_float() {
        return Err(invalid_here(
            "matrix_power",
            format!("integers have no power {exponent}; `cast` them to floats"),
        ));
    }
    let base = if exponent < 0 { inverse(&a)? } else { a };
    let Some(bits) = exponent.unsigned_abs().checked_ilog2() else { return Ok(base.identity()) };
    (0..bits).rev().try_fold(base.clone(), |power, bit| {
        let squared = power.matmul(&power)?;
        if exponent.unsigned_abs() >> bit & 1 == 1 { squared.matmul(&base) } else { Ok(squared) }
    })
}

/// Each square matrix to a whole power. A negative one is a power of the inverse, and needs floats.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let fibonacci = Array::from_shape_slice(&device, [2, 2], &[1, 1, 1, 0])?;
/// assert_eq!(linalg::matrix_power(&fibonacci, 10)?.to_vec()?, [89, 55, 55, 34]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn matrix_power<A: ArrayLike<Elem: Number>>(a: A, exponent: i64) -> Result<Array<A::Elem>> {
    power(square("matrix_power", a.graph())?, exponent)?.into_array()
}

#[track_caller]
fn covariance(x: Tensor, ddof: f64) -> Result<Tensor> {
    let Some(&count) = x.shape().last() else {
        return Err(invalid_here("cov", "shape [] has no axis of observations".into()));
    };
    let rows = if x.shape().len() == 1 { x.with_axis(2) } else { x.clone() };
    // The second time takes out the rounding error of the first mean.
    let centre = |rows: &Tensor| rows.reduce(Fold::Mean, &[1], true).map(|mean| rows - &mean);
    let centred = centre(&centre(&rows)?)?.eval()?;
    let moments = centred.matmul(&centred.h())?;
    let all = &moments / &x.real((count as f64 - ddof).max(0.0));
    Ok(if x.shape().len() == 1 { all.without_axis(1).without_axis(1) } else { all })
}

/// The sample covariances of some variables. Each is a row, with a column for each observation.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_shape_slice(&device, [2, 2], &[0.0f32, 2.0, 4.0, 0.0])?;
/// assert_eq!(linalg::cov(&x)?.to_vec()?, [2.0, -4.0, -4.0, 8.0]);
/// assert_eq!(linalg::cov_with(&x, 0.0)?.to_vec()?, [1.0, -2.0, -2.0, 4.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "covariance")]
#[track_caller]
pub fn cov<A: ArrayLike<Elem: Inexact>>(x: A) -> Result<Array<A::Elem>> {
    cov_with(x, 1.0)
}

/// [`cov`] with another number to take from the count before it divides.
#[track_caller]
pub fn cov_with<A: ArrayLike<Elem: Inexact>>(x: A, ddof: impl IntoDdof) -> Result<Array<A::Elem>> {
    covariance(operand(x.graph())?, ddof.value())?.into_array()
}
