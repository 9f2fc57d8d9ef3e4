//! Matrix products, solvers and factorisations, with the same bits on every device.
//!
//! The last two axes of an operand are a matrix. Any axes before them are a stack, and stacks broadcast
//! as in NumPy.
//!
//! ```
//! use clarray::{linalg, prelude::*};
//!
//! let device = clarray::default_device()?;
//! let a = Array::from_shape_slice(&device, [2, 2], &[2.0f32, 1.0, 1.0, 3.0])?;
//! let b = Array::from_slice(&device, &[3.0f32, 4.0])?;
//! let x = linalg::solve(&a, &b)?;
//! assert_eq!(x.to_vec()?, [1.0, 1.0]);
//! assert_eq!(a.matmul(&x)?.to_vec()?, b.to_vec()?);
//! # Ok::<(), clarray::Error>(())
//! ```

mod checks;
mod cholesky;
mod contraction;
mod decompose;
mod divide;
mod einsum;
mod jacobi;
mod least_squares;
mod lu;
mod matmul;
mod norms;
mod products;
mod qr;
mod spectral;
mod triangular;
mod tridiagonal;

pub use cholesky::{Cholesky, cholesky, cholesky_flagged};
pub use einsum::einsum;
pub use least_squares::lstsq;
pub use lu::{Lu, det, inv, inv_flagged, slogdet, solve, solve_flagged};
pub use norms::{MatrixNorm, matrix_norm, vector_norm, vector_norm_axis};
pub use products::{
    cov, cov_with, cross, kron, matrix_power, outer, tensordot, tensordot_axes, trace, vecdot,
};
pub use qr::{qr, qr_complete};
pub use spectral::{eigh, eigvalsh, matrix_rank, matrix_rank_with, pinv, pinv_with, svd, svdvals};
pub use triangular::{Triangle, solve_triangular};
