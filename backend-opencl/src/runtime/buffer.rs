//! Memory on a device, as core holds it.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clarray_core::backend::Buffer;

use crate::driver::Memory;

/// The feeder reads it, so it shares no cache line with a count of references.
#[repr(align(128))]
struct DeviceBuffer {
    memory: Memory,
    size: usize,
    /// Never reused, as the driver's handle can be.
    id: u64,
}

impl Buffer for DeviceBuffer {
    fn size(&self) -> usize {
        self.size
    }
}

fn own(buffer: &dyn Buffer) -> &DeviceBuffer {
    (buffer as &dyn Any).downcast_ref::<DeviceBuffer>().expect("the buffer is this backend's")
}

/// Makes a buffer of this backend's from memory in its context.
pub fn buffer_of(memory: Memory, size: usize) -> Box<dyn Buffer> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    Box::new(DeviceBuffer { memory, size, id: NEXT_ID.fetch_add(1, Relaxed) })
}

/// The handle of one of this backend's buffers.
pub fn memory_of(buffer: &dyn Buffer) -> &Memory {
    &own(buffer).memory
}

/// A number other than 0 that no other buffer has had.
pub fn id_of(buffer: &dyn Buffer) -> u64 {
    own(buffer).id
}
