//! The checks by which a typed call's operands become [`Tensor`]s.

use clarray_core::device::check_dtype;
use clarray_core::dtype::DType;
use clarray_core::engine::Graph;
use clarray_core::error::Result;

use crate::expr::ArrayLike;
use crate::number::Number;
use crate::promote::Promote;
use crate::tensor::Tensor;

/// The element type of two operands together.
pub type Common<A, B> = <<A as ArrayLike>::Elem as Promote<<B as ArrayLike>::Elem>>::Output;
/// The type of the real part of an operand's elements.
pub type RealOf<A> = <<A as ArrayLike>::Elem as Number>::Real;

/// An operand that holds no error, where its elements lie now.
pub fn operand(graph: &Graph) -> Result<Tensor> {
    check_dtype(graph.checked_device()?, graph.dtype)?;
    Ok(Tensor(graph.in_place().into_owned()))
}

/// Two operands on one device, as elements of one type.
#[track_caller]
pub fn pair(operation: &'static str, dtype: DType, a: &Graph, b: &Graph) -> Result<[Tensor; 2]> {
    a.check().and(a.check_beside(operation, b))?;
    Ok([operand(a)?.cast(dtype), operand(b)?.cast(dtype)])
}
