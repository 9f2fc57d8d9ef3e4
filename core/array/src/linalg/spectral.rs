//! Eigenvalues and singular values, and what follows from them.

use clarray_core::dtype::DType;
use clarray_core::error::{Result, invalid_here};
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Fold;

use super::checks::{Arrays, arrays, matrices, square};
use super::decompose::{decomposed, eigen, negligible, singular};
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::RealOf;
use crate::tensor::Tensor;
use crate::types::Array;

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
/// It waits for the device a few times. A matrix that is not finite gives NaN.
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
#[doc(alias = "gesvd")]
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
    let values = singular(a, false)?.0.eval()?;
    if !values.0.layout.is_empty() && values.compare(BinaryOp::NotEqual, &values).any()? {
        return Err(invalid_here("matrix_rank", "a matrix that is not finite has no rank".into()));
    }
    let is_kept = negligible(&values, share)?.unary(UnaryOp::Not);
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

/// For each matrix, the number of singular values that [`pinv`] does not count as zero. One that is not finite is an error.
#[track_caller]
pub fn matrix_rank<A: ArrayLike<Elem: Inexact>>(a: A) -> Result<Array<u64>> {
    rank(&matrices("matrix_rank", a.graph())?, None)?.into_array()
}

/// The same for [`pinv_with`].
#[track_caller]
pub fn matrix_rank_with<A: ArrayLike<Elem: Inexact>>(a: A, rtol: f64) -> Result<Array<u64>> {
    rank(&matrices("matrix_rank", a.graph())?, Some(rtol))?.into_array()
}
