//! Prints verified IR as OpenCL C 1.2, with no undefined behaviour.

mod atomics;
mod function;
mod module;
mod nesting;
mod operations;
mod random;
mod resources;
mod types;
mod writer;

pub use atomics::missing_atomics;
pub use module::print;
