//! The host memory that a device keeps for its transfers.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex};

use clarray_core::device::lock;

use crate::driver::{Event, Memory, Outcome, Queue};

#[derive(Default)]
pub struct Transfers {
    /// Copies of data whose upload is in the queue, and their total size.
    pub deferred: Mutex<(Vec<Vec<MaybeUninit<u8>>>, usize)>,
    /// Two chunks for each thread: one is copied by the host while the other crosses the bus.
    pub staging: Mutex<Vec<[Chunk; 2]>>,
    pub small: Mutex<Option<Chunk>>,
}

/// Pinned memory, mapped for as long as it lives.
pub struct Chunk {
    pub queue: Arc<Queue>,
    pub memory: Memory,
    pub start: *mut u8,
    /// The transfer that is using it.
    pub transfer: Option<Event>,
}

// SAFETY: the mapping belongs to the chunk, and is no thread's in particular.
unsafe impl Send for Chunk {}

impl Chunk {
    pub fn wait(&mut self) -> Outcome {
        self.transfer.take().map_or(Ok(()), |transfer| transfer.wait())
    }

    pub fn first(&self, bytes: usize) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.start, bytes)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the mapping is this memory's, and goes with the chunk.
        let _ = unsafe { self.queue.unmap(&self.memory, self.start) };
    }
}

impl Transfers {
    /// Frees the pinned memory, unless a transfer is using it.
    pub fn trim(&self) {
        drop(self.staging.try_lock().map(|mut chunks| chunks.clear()));
        drop(self.small.try_lock().map(|mut chunk| chunk.take()));
    }

    /// Frees the copies that are in the queue now, once a wait for it has succeeded.
    pub fn release_after(&self, wait: impl FnOnce() -> Outcome) -> Outcome {
        let (copies, bytes) = std::mem::take(&mut *lock(&self.deferred));
        wait().inspect_err(|_| {
            let mut deferred = lock(&self.deferred);
            deferred.0.extend(copies);
            deferred.1 += bytes;
        })
    }
}
