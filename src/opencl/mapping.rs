//! An array's memory as a slice on the host.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use clarray_array::external::Access;
use clarray_core::error::invalid;

use super::Buffer;
use crate::{ArrayLike, ArrayLikeMut, Element, Result};

struct Mapping<'a, T> {
    buffer: Buffer<'a>,
    /// Dangling if there are no elements, which cannot be mapped.
    elements: NonNull<[T]>,
}

// SAFETY: it stands for a slice of `T`, and any thread may unmap it.
unsafe impl<T: Element> Send for Mapping<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Mapping<'_, T> {}

impl<T: Element> Mapping<'_, T> {
    fn new(operation: &'static str, access: Access<'_>) -> Result<Self> {
        let (len, buffer) = (access.count(), Buffer::lend(operation, access)?);
        let elements = NonNull::slice_from_raw_parts(NonNull::dangling(), 0);
        let mut mapping = Mapping { buffer, elements };
        if len == 0 {
            return Ok(mapping);
        }
        let Mapping { buffer, elements } = &mut mapping;
        let (opened, region) = (&buffer.context.opened, &buffer.region);
        let (offset, bytes, writes) = (region.offset(), region.bytes(), region.is_written());
        region.wait(|_| {
            opened.named(opened.wait(|| {
                let start =
                    NonNull::new(opened.queue.map(buffer.memory(), offset, bytes, writes)?);
                start.inspect(|start| *elements = NonNull::slice_from_raw_parts(start.cast(), len));
                Ok(())
            }))
        })?;
        if elements.is_empty() || !elements.cast::<T>().is_aligned() {
            return Err(opened.lacks(format!("mapping memory as aligned values of {}", T::DTYPE)));
        }
        // If the mapping is leaked, the array must not be used with its memory still mapped.
        region.set_outcome(Err(invalid(operation, "the array is still mapped".into())));
        Ok(mapping)
    }

    fn as_slice(&self) -> &[T] {
        // SAFETY: the contents were good when they were mapped, and the region keeps every other
        // writer away until they are unmapped.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> Drop for Mapping<'_, T> {
    fn drop(&mut self) {
        if !self.elements.is_empty() {
            let Buffer { context, region, .. } = &self.buffer;
            let (memory, start) = (self.buffer.memory(), self.elements.as_ptr().cast());
            // SAFETY: the mapping is this memory's, and no borrow of it is left.
            region.set_outcome(context.named(unsafe { context.opened.queue.unmap(memory, start) }));
        }
    }
}

/// The elements of a contiguous array, mapped for reading. It derefs to a slice.
///
/// Where the device shares the host's memory, nothing is copied. Like a clone of the array, it
/// keeps its values if the array is written.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let x = Array::from_slice(&device, &[1, 2, 3])?;
/// assert_eq!(Mapped::new(&x)?[..], [1, 2, 3]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "enqueue_map_buffer", alias = "map_to_host")]
pub struct Mapped<T>(Mapping<'static, T>);

impl<T: Element> Mapped<T> {
    /// Waits for the array, or for the result of an expression, and maps it.
    pub fn new(array: impl ArrayLike<Elem = T>) -> Result<Self> {
        Mapping::new("Mapped::new", Access::read(&array)).map(Mapped)
    }
}

/// The elements of a contiguous array, mapped for reading and writing until this is dropped.
///
/// ```
/// # use clarray::opencl::{Mapped, MappedMut};
/// # use clarray::prelude::*;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let mut a = Array::from_slice(&device, &[3, 1, 2])?;
/// MappedMut::new(&mut a)?.sort();
/// assert_eq!(*Mapped::new(&a)?, [1, 2, 3]);
/// # Ok::<(), clarray::Error>(())
/// ```
///
/// The array cannot be used meanwhile:
///
/// ```compile_fail,E0502
/// # use clarray::opencl::MappedMut;
/// # fn f(mut a: clarray::Array<i32>) -> clarray::Result<()> {
/// let mapped = MappedMut::new(&mut a)?;
/// a.to_vec()?;
/// # Ok(()) }
/// ```
#[doc(alias = "enqueue_map_buffer", alias = "map_to_host")]
pub struct MappedMut<'a, T>(Mapping<'a, T>);

impl<'a, T: Element> MappedMut<'a, T> {
    /// Waits for the array and maps it. It is first copied if anything else can see its memory.
    pub fn new(mut array: impl ArrayLikeMut<Elem = T> + 'a) -> Result<Self> {
        Mapping::new("MappedMut::new", Access::write(&mut array)).map(MappedMut)
    }
}

macro_rules! slices {
    ($($type:ty),*) => {$(
        impl<T: Element> Deref for $type {
            type Target = [T];

            fn deref(&self) -> &[T] {
                self.0.as_slice()
            }
        }

        impl<T: Element + fmt::Debug> fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.as_slice().fmt(f)
            }
        }
    )*};
}

slices!(Mapped<T>, MappedMut<'_, T>);

impl<T: Element> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory was claimed and mapped for writing, and its array is borrowed.
        unsafe { self.0.elements.as_mut() }
    }
}
