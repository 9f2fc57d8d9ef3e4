//! Loop kernels, in Loopy's notation.
//!
//! `read` turns the text into a `nest`, whose meaning is to run it in sequence. Transformations
//! rewrite a copy of that, and `dependence` proves that they keep the answer. `plan` cuts a nest
//! into launches, `emit` makes IR of each, and `call` infers the rest from the arguments.

mod affine;
mod branches;
mod call;
mod dependence;
mod emit;
mod footprint;
mod kernel;
mod launch;
mod nest;
mod plan;
mod polyhedron;
mod read;
mod sizes;
mod text;
mod tiles;
mod transform;

pub use call::{Call, Outputs};
pub use kernel::LoopKernel;
