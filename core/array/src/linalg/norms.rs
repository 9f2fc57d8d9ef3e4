//! Norms of vectors and of matrices.

use clarray_core::error::{Error, Result, invalid_here};
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Fold;
use clarray_core::shape::Over;

use super::checks::matrices;
use super::decompose::singular;
use crate::axes::IntoAxes;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::{RealOf, operand};
use crate::tensor::Tensor;
use crate::types::Array;

/// What [`matrix_norm`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the squared magnitudes.
    Frobenius,
    /// The sum of the singular values.
    Nuclear,
    /// The largest sum of a column's magnitudes.
    One,
    /// The largest singular value.
    Two,
    /// The largest sum of a row's magnitudes.
    Infinity,
    /// The smallest sum of a column's magnitudes.
    MinusOne,
    /// The smallest singular value.
    MinusTwo,
    /// The smallest sum of a row's magnitudes.
    MinusInfinity,
}

#[track_caller]
fn of_matrices(a: &Tensor, norm: MatrixNorm) -> Result<Tensor> {
    use MatrixNorm::*;
    let parts = match norm {
        Frobenius => return a.reduce(Fold::Norm, &[1, 2], false),
        One | MinusOne => a.abs().reduce(Fold::Sum, &[2], false)?,
        Infinity | MinusInfinity => a.abs().reduce(Fold::Sum, &[1], false)?,
        Nuclear | Two | MinusTwo => singular(a, false)?.0,
    };
    let fold = match norm {
        Nuclear => Fold::Sum,
        MinusOne | MinusTwo | MinusInfinity => Fold::Min,
        _ => Fold::Peak,
    };
    if fold == Fold::Min && parts.len(1) == 0 {
        return Err(no_least("matrix_norm", a));
    }
    parts.reduce(fold, &[1], false)
}

#[track_caller]
fn no_least(operation: &'static str, x: &Tensor) -> Error {
    invalid_here(
        operation,
        format!("shape {:?} is empty, and has no norm of a negative order", x.shape()),
    )
}

/// A norm of each matrix.
///
/// ```
/// # use clarray::{linalg::{self, MatrixNorm}, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [2, 2], &[1.0f32, -2.0, 3.0, 4.0])?;
/// assert_eq!(linalg::matrix_norm(&a, MatrixNorm::One)?.item()?, 6.0);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn matrix_norm<A: ArrayLike<Elem: Inexact>>(
    a: A,
    norm: MatrixNorm,
) -> Result<Array<RealOf<A>>> {
    of_matrices(&matrices("matrix_norm", a.graph())?, norm)?.into_array()
}

#[track_caller]
fn of_vectors(x: &Tensor, over: Over, p: f64) -> Result<Tensor> {
    let axes = over.checked("vector_norm", x.shape())?;
    let (backs, sizes) = (Vec::from_iter(axes.iter().map(|axis| x.shape().len() - axis)), x.abs());
    let extreme = if p > 0.0 { Fold::Peak } else { Fold::Min };
    match p {
        ..0.0 if backs.iter().any(|&back| x.len(back) == 0) => Err(no_least("vector_norm", x)),
        0.0 => sizes.is_zero().unary(UnaryOp::Not).cast(sizes.0.dtype).reduce(
            Fold::Sum,
            &backs,
            over.keep,
        ),
        1.0 => sizes.reduce(Fold::Sum, &backs, over.keep),
        2.0 => x.reduce(Fold::Norm, &backs, over.keep),
        _ if p.is_infinite() => sizes.reduce(extreme, &backs, over.keep),
        _ if p.is_nan() => Err(invalid_here("vector_norm", "the order is NaN".into())),
        _ => {
            // The largest term is made 1, so that no power overflows.
            let unit = sizes.reduce(extreme, &backs, true)?;
            let unit = unit.masked(&unit.is_zero(), 1.0);
            let unit = unit.masked(&unit.compare(BinaryOp::Equal, &x.real(f64::INFINITY)), 1.0);
            let sum = (&sizes / &unit).binary(BinaryOp::Pow, &x.real(p)).reduce(
                Fold::Sum,
                &backs,
                over.keep,
            )?;
            Ok(&sum.binary(BinaryOp::Pow, &x.real(1.0 / p)) * &unit.reshape(sum.shape())?)
        }
    }
}

/// The `p`-norm of all elements. An infinite `p` gives the largest or the smallest magnitude, and 0 the
/// number of elements that are not zero.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_shape_slice(&device, [2, 2], &[3.0f32, -4.0, 0.0, 1.0])?;
/// assert_eq!(linalg::vector_norm(&x, 1.0)?.item()?, 8.0);
/// assert_eq!(linalg::vector_norm_axis(&x, 1, 2.0)?.to_vec()?, [5.0, 1.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn vector_norm<A: ArrayLike<Elem: Inexact>>(x: A, p: f64) -> Result<Array<RealOf<A>>> {
    of_vectors(&operand(x.graph())?, Over::ALL, p)?.into_array()
}

/// [`vector_norm`] along one axis or several. See [`IntoAxes`].
#[track_caller]
pub fn vector_norm_axis<A: ArrayLike<Elem: Inexact>>(
    x: A,
    axes: impl IntoAxes,
    p: f64,
) -> Result<Array<RealOf<A>>> {
    of_vectors(&operand(x.graph())?, axes.over(), p)?.into_array()
}
