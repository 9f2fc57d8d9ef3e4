//! What the other crates need to make arrays and to reach into them.

use clarray_core::backend::Buffer;
use clarray_core::device::Device;
use clarray_core::engine::{Graph, Node, external};
use clarray_core::error::Result;

pub use crate::access::Access;
use crate::element::Element;
use crate::types::Array;

/// A new array in C order.
///
/// # Safety
/// A command must fill it before anything reads it.
pub unsafe fn uninitialised<T: Element>(device: &Device, shape: &[usize]) -> Result<Array<T>> {
    Node::allocate(device, T::DTYPE, shape).map(Array::new)
}

/// An array in C order at the start of a buffer that did not come from the pool.
///
/// # Safety
/// As for [`external::adopt`].
pub unsafe fn adopt<T: Element>(
    operation: &'static str,
    device: &Device,
    buffer: Box<dyn Buffer>,
    shape: &[usize],
) -> Result<Array<T>> {
    // SAFETY: the caller vouches for the buffer.
    unsafe { external::adopt(operation, device, buffer, T::DTYPE, shape) }.map(Array::new)
}

/// The array that the engine has made for another crate. `view` is a view of elements of `T`.
pub fn array<T: Element>(view: Graph) -> Array<T> {
    Array::new(view)
}
