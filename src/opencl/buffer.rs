//! Lends an array's buffer to other libraries, and makes an array of one of theirs.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use clarray_array::external::{Access, adopt};
use clarray_core::engine::external::Region;
use clarray_core::error::invalid;
use clarray_opencl::driver::codes::*;
use clarray_opencl::driver::{Memory, number};
use clarray_opencl::runtime::{buffer_of, memory_of};

use super::Context;
use crate::{Array, ArrayLike, ArrayLikeMut, Device, Element, IntoShape, Result};

/// The buffer of a contiguous array, on loan to a library such as clFFT or CLBlast.
///
/// Commands that use it must go to the device's [own queue](super::Queue::of) while this value
/// lives, and need not have ended when it is dropped. The buffer may be larger than the array, and
/// only the array's part of it may be used.
///
/// ```
/// # use clarray::opencl::{Buffer, Queue};
/// # use clarray::prelude::*;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// # fn scale(_: usize, _: f32, _: *mut std::ffi::c_void, _: usize, _: *mut std::ffi::c_void) {}
/// let mut x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
/// let buffer = Buffer::new_mut(x.slice_mut(s![1..])?)?;
/// assert_eq!(buffer.offset(), 1);
/// scale(2, 0.5, buffer.as_raw(), buffer.offset(), Queue::of(&device)?.as_raw());
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "MemoryObject", alias = "base_data")]
pub struct Buffer<'a> {
    pub(super) context: Context,
    pub(super) region: Region,
    element_size: usize,
    borrow: PhantomData<&'a mut ()>,
}

impl Buffer<'static> {
    /// Lends an array, or the result of an expression, for reading only.
    pub fn new(array: impl ArrayLike) -> Result<Self> {
        Buffer::lend("Buffer::new", Access::read(&array))
    }
}

impl<'a> Buffer<'a> {
    /// Lends an array for reading and writing. It is first copied if anything else can see its
    /// memory.
    #[track_caller]
    pub fn new_mut(mut array: impl ArrayLikeMut + 'a) -> Result<Self> {
        Buffer::lend("Buffer::new_mut", Access::write(&mut array))
    }

    pub(super) fn lend(operation: &'static str, access: Access<'_>) -> Result<Self> {
        let (context, element_size) = (Context::of(access.device()?)?, access.dtype().size());
        let region = access.resolve(operation)?;
        // The borrower has no way to pass a late failure on.
        region.check()?;
        region.wait_for_other_queues();
        Ok(Buffer { context, region, element_size, borrow: PhantomData })
    }

    pub(super) fn memory(&self) -> &Memory {
        memory_of(self.region.buffer())
    }

    /// The `cl_mem`.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.memory().as_raw()
    }

    /// The number of elements in the buffer before the array's first.
    pub fn offset(&self) -> usize {
        self.region.offset() / self.element_size
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.region.stamp();
    }
}

impl fmt::Debug for Buffer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Buffer");
        f.field("handle", &self.as_raw()).field("offset", &self.offset()).finish()
    }
}

/// An array in C order at the start of another library's buffer, without a copy.
///
/// It takes a reference of its own to the buffer, which never enters the pool. As with any array,
/// a write may move it to other memory, so ask [`Buffer`] where a result is. The buffer's context,
/// kind, flags and size are checked.
///
/// # Safety
/// - `handle` must be null or a live `cl_mem`. If it wraps host memory, that must be aligned to
///   128 bytes and outlive the array and its commands.
/// - It must hold values of `T` once the commands now in the device's own queue are done, and no
///   other queue may still be using it.
/// - Until the array and all that shares its memory are gone, nothing else may use the buffer
///   except through [`Buffer`].
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let theirs = Array::from_slice(&device, &[1, 2, 3])?;
/// let buffer = Buffer::new(&theirs)?;
/// // SAFETY: it holds three integers, which nothing writes.
/// let ours = unsafe { adopt_buffer::<i32>(&device, buffer.as_raw(), 3) }?;
/// assert_eq!(ours.to_vec()?, [1, 2, 3]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "from_int_ptr")]
pub unsafe fn adopt_buffer<T: Element>(
    device: &Device,
    handle: *mut c_void,
    shape: impl IntoShape,
) -> Result<Array<T>> {
    const NAME: &str = "adopt_buffer";
    const RESTRICTIONS: u64 = CL_MEM_READ_ONLY
        | CL_MEM_WRITE_ONLY
        | CL_MEM_HOST_READ_ONLY
        | CL_MEM_HOST_WRITE_ONLY
        | CL_MEM_HOST_NO_ACCESS;
    let context = Context::of(device)?;
    let require =
        |holds: bool, or: &str| holds.then_some(()).ok_or_else(|| invalid(NAME, or.into()));
    require(!handle.is_null(), "the handle is null")?;
    // SAFETY: the caller vouches for the handle.
    let memory = context.named(unsafe { Memory::retain(handle) })?;
    let ask = |query| context.named(memory.ask(query)).map(|bytes| number(&bytes).unwrap_or(0));
    require(ask(CL_MEM_TYPE)? == CL_MEM_OBJECT_BUFFER.into(), "the handle is not a buffer's")?;
    require(
        ask(CL_MEM_CONTEXT)? == context.as_raw().addr() as u64,
        "the buffer belongs to another context; make it in that of `Context::of`",
    )?;
    require(
        ask(CL_MEM_FLAGS)? & RESTRICTIONS == 0,
        "the buffer's flags must let both kernels and the host read and write it",
    )?;
    let size = ask(CL_MEM_SIZE)? as usize;
    // SAFETY: the buffer is in the device's context, and the caller vouches for its contents.
    unsafe { adopt(NAME, device, buffer_of(memory, size), &shape.dims()) }
}
