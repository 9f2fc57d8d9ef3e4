//! Eigenvalues and singular values, and what follows from them.

use clarray_core::dtype::DType;
use clarray_core::engine::dense::BLOCK;
use clarray_core::engine::sort::{Gives, sort};
use clarray_core::error::{Result, invalid_here};
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Fold;

use super::checks::{Arrays, arrays, matrices, square};
use super::jacobi::{diagonalised, orthogonalised};
use super::{qr, tridiagonal};
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::RealOf;
use crate::tensor::Tensor;
use crate::types::Array;

/// Some values in order, and the column of the numbers that they had.
fn in_order(values: &Tensor, descending: bool) -> Result<[Tensor; 2]> {
    let values = values.eval()?;
    let order =
        Tensor(sort(&values.0, &[values.axis(1)], descending, Gives::Positions)?).with_axis(1);
    Ok([values.with_axis(1).take_rows(&order)?.eval()?.without_axis(1), order])
}

/// The values, and the vectors if they are wanted.
fn eigen(a: &Tensor, wants_vectors: bool) -> Result<(Tensor, Option<Tensor>)> {
    if a.0.layout.is_empty() {
        return Ok((a.diagonal().re(), Some(a.clone())));
    }
    let hermitian =
        a.unless(&a.row_is(BinaryOp::Less), &a.h()).unless(&a.row_is(BinaryOp::Equal), &a.re());
    let unit = hermitian.unit()?;
    let (values, vectors) = if a.sides()[0] > BLOCK {
        tridiagonal::eigen(&(&hermitian / &unit), wants_vectors)?
    } else {
        let (diagonal, rows) = diagonalised(&(&hermitian / &unit), wants_vectors)?;
        let [values, order] = in_order(&diagonal.diagonal().re(), false)?;
        (values, rows.map(|rows| rows.take_rows(&order).map(|it| it.h())).transpose()?)
    };
    let is_bad = unit.compare(BinaryOp::NotEqual, &unit);
    Ok((&values * &unit.without_axis(1), vectors.map(|it| it.masked(&is_bad, f64::NAN))))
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
    let (orthogonal, rotation) = orthogonalised(&r, wants_vectors)?;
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

/// `(values, vectors)` of each Hermitian matrix, of which only the lower triangle is used. The values
/// ascend, and the vectors are the columns.
///
/// Up to a side of 32 it waits for the device a few times. A matrix that is not finite gives NaN.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[2.0f32, 1.0, 1.0, 2.0])?;
/// let (values, vectors) = linalg::eigh(&a)?;
/// assert_eq!(values.to_vec()?, [1.0, 3.0]);
/// assert!((a.matmul(&vectors)? - &vectors * &values).norm_max()?.item()? < 1e-6);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "syevd", alias = "eigenvalues")]
#[track_caller]
pub fn eigh<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Arrays<RealOf<A>, A::Elem>> {
    let (values, vectors) = eigen(&square("eigh", a.graph())?, true)?;
    arrays([values, vectors.expect("they were wanted")])
}

/// The values of [`eigh`] alone.
#[track_caller]
pub fn eigvalsh<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<RealOf<A>>> {
    eigen(&square("eigvalsh", a.graph())?, false)?.0.into_array()
}

/// `u`, the singular values and `vt`.
type Decomposition<A> =
    (Array<<A as ArrayLike>::Elem>, Array<RealOf<A>>, Array<<A as ArrayLike>::Elem>);

/// The thin singular value decomposition `(u, s, vt)` of each matrix, which is `(u * s).matmul(vt)`. The
/// values descend, and there are as many as the shorter side.
///
/// It waits for the device after each sweep. A matrix that is not finite gives NaN.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 3], &[0.0f32, 2.0, 0.0, 0.0, 0.0, -3.0])?;
/// let (u, s, vt) = linalg::svd(&a)?;
/// assert_eq!((s.to_vec()?, vt.shape()), (vec![3.0, 2.0], &[2, 3][..]));
/// assert!(((u * s).matmul(vt)? - a).norm_max()?.item()? < 1e-6);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "gesvdj")]
#[track_caller]
pub fn svd<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Decomposition<A>> {
    let [u, values, vt] = decomposed(&matrices("svd", a.graph())?)?;
    Ok((u.into_array()?, values.into_array()?, vt.into_array()?))
}

/// The values of [`svd`] alone.
#[track_caller]
pub fn svdvals<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<RealOf<A>>> {
    singular(&matrices("svdvals", a.graph())?, false)?.0.into_array()
}

/// The share that was given, or the Array API's.
#[track_caller]
fn share_for(operation: &'static str, a: &Tensor, rtol: Option<f64>) -> Result<f64> {
    match rtol.unwrap_or(a.sides()[0].max(a.sides()[1]) as f64 * a.epsilon()) {
        share if share >= 0.0 => Ok(share),
        share => Err(invalid_here(operation, format!("the tolerance {share} is not zero or more"))),
    }
}

#[track_caller]
fn pseudo_inverse(a: &Tensor, rtol: Option<f64>) -> Result<Tensor> {
    let share = share_for("pinv", a, rtol)?;
    let [u, values, vt] = decomposed(a)?;
    (&vt.h() / &values.with_axis(2))
        .masked(&negligible(&values, share)?.with_axis(2), 0.0)
        .matmul(&u.h())
}

#[track_caller]
fn rank(a: &Tensor, rtol: Option<f64>) -> Result<Tensor> {
    let share = share_for("matrix_rank", a, rtol)?;
    let is_kept = negligible(&singular(a, false)?.0.eval()?, share)?.unary(UnaryOp::Not);
    is_kept.cast(DType::INDEX).reduce(Fold::Sum, &[1], false)
}

/// The pseudo-inverse of each matrix. A singular value counts as zero up to the largest, times the
/// longer side, times the type's epsilon.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[4.0f32, 0.0, 0.0, 0.0])?;
/// assert_eq!(linalg::pinv(&a)?.to_vec()?, [0.25, 0.0, 0.0, 0.0]);
/// assert_eq!(linalg::matrix_rank(&a)?.item()?, 1);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn pinv<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<A::Elem>> {
    pseudo_inverse(&matrices("pinv", a.graph())?, None)?.into_array()
}

/// [`pinv`] where a singular value counts as zero up to `rtol` times the largest.
#[track_caller]
pub fn pinv_with<A: ArrayLike<Elem: Inexact>>(a: A, rtol: f64) -> Result<Array<A::Elem>> {
    pseudo_inverse(&matrices("pinv", a.graph())?, Some(rtol))?.into_array()
}

/// For each matrix, the number of singular values that [`pinv`] does not count as zero.
#[track_caller]
pub fn matrix_rank<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<u64>> {
    rank(&matrices("matrix_rank", a.graph())?, None)?.into_array()
}

/// The same for [`pinv_with`].
#[track_caller]
pub fn matrix_rank_with<A: ArrayLike<Elem: Inexact>>(a: A, rtol: f64) -> Result<Array<u64>> {
    rank(&matrices("matrix_rank", a.graph())?, Some(rtol))?.into_array()
}
