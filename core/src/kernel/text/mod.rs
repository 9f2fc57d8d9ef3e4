//! Kernels as text, in the subset of OpenCL C that PyOpenCL's users write.
//!
//! `syntax` makes a tree of the text and `lower` makes IR of the tree, both once. A run only
//! checks its arguments and calls that IR, in `binding`.

mod arguments;
mod binding;
mod elementwise;
mod lower;
mod program;
mod reduction;
pub(crate) mod syntax;
mod types;

pub(crate) use arguments::Passed;
pub use arguments::{Argument, Arguments};
pub use elementwise::ElementwiseKernel;
pub(crate) use lower::{Calculator, Number, constant, fits_f32};
pub use program::Preamble;
pub use reduction::ReductionKernel;
