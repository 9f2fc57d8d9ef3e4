//! Sparse matrices and iterative solvers.

mod matrices;
mod solvers;
mod triplets;
