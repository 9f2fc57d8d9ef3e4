//! Your own kernels, which are safe and run on every backend.
//!
//! A closure is written on [`Val`]s, and given to [`map`], [`flat_map`], [`for_each`] or
//! [`reduce`](crate::Array::reduce). Text in PyOpenCL's form becomes an [`ElementwiseKernel`] or a
//! [`ReductionKernel`].

pub use clarray_array::closure::{
    Index, Inputs, IntoVal, List, Operand, Outputs, Struct, Table, TableMut, Targets, Tracer, Val,
    Values, Var, flat_map, for_each, map,
};
pub use clarray_array::{Argument, Arguments};
pub use clarray_core::lower::fuel::DEFAULT_ITERATION_LIMIT;
pub use clarray_text::{ElementwiseKernel, Preamble, ReductionKernel};
