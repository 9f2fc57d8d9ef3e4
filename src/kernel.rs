//! Your own kernels, which are safe and run on every backend.
//!
//! A closure is written on [`Val`]s, and given to [`map`], [`flat_map`], [`for_each`] or
//! [`reduce`](crate::Array::reduce). Text in PyOpenCL's form becomes an [`ElementwiseKernel`], a
//! [`ReductionKernel`] or a [`ScanKernel`].

pub use clarray_array::closure::{
    Index, Inputs, IntoVal, Operand, Outputs, Struct, Table, TableMut, Targets, Values, Var,
    for_each, map,
};
pub use clarray_array::{Argument, Arguments, List, Tracer, Val, flat_map};
pub use clarray_core::lower::fuel::DEFAULT_ITERATION_LIMIT;
pub use clarray_text::{ElementwiseKernel, Preamble, ReductionKernel, ScanKernel};
