//! Internals of `clarray`. Depend on that crate: this one may change in any release.
//!
//! Kernels as text, in the subset of OpenCL C that PyOpenCL's users write, and as [`loops`].
//! `syntax` makes a tree of the text and `lower` makes IR of the tree, both once. A run only
//! checks its arguments and calls that IR, in `binding`.

mod arguments;
mod binding;
mod elementwise;
pub mod loops;
mod lower;
mod mistake;
mod preamble;
mod program;
mod reduction;
mod scan;
mod syntax;
mod types;
mod vectors;

pub use elementwise::ElementwiseKernel;
pub use preamble::Preamble;
pub use reduction::ReductionKernel;
pub use scan::ScanKernel;
