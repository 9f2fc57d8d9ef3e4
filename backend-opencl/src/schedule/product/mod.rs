//! The schedules of a matrix product.
//!
//! A work-item keeps a block of sums in registers. In [`tiled`] a work-group fetches the factors of
//! all its blocks into local memory. In [`direct`], for small matrices and for CPUs, each work-item
//! reads its own.

mod block;
mod direct;
mod operands;
mod plan;
mod tiled;

pub use plan::Product;
