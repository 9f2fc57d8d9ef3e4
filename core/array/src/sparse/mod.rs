//! Sparse matrices and iterative solvers, with the same bits on every device.
//!
//! ```
//! use clarray::prelude::*;
//! use clarray::sparse::{self, Csr};
//!
//! let device = clarray::default_device()?;
//! let i = Array::from_slice(&device, &[1, 0, 0, 1, 0])?;
//! let j = Array::from_slice(&device, &[1, 0, 1, 0, 0])?;
//! let values = Array::from_slice(&device, &[3.0f32, 1.0, 1.0, 1.0, 1.0])?;
//! let a = Csr::from_triplets([2, 2], &i, &j, &values)?;
//! assert_eq!(a.to_dense()?.to_vec()?, [2.0, 1.0, 1.0, 3.0]);
//!
//! let b = a.matmul(Array::from_slice(&device, &[1.0f32, 2.0])?)?;
//! let solution = sparse::cg(&a, &b)?;
//! assert_eq!(solution.x.round().to_vec()?, [1.0, 2.0]);
//! # Ok::<(), clarray::Error>(())
//! ```

mod build;
mod csr;
mod iteration;
mod methods;
mod pattern;
mod product;

pub use csr::Csr;
pub use iteration::{Operator, Options, Solution};
pub use methods::{bicgstab, bicgstab_with, cg, cg_with};
