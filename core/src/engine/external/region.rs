//! The run of memory behind a contiguous array, and arrays made from such memory.

use std::sync::Arc;

use crate::backend::Buffer;
use crate::device::{Device, Status, Storage, check_dtype};
use crate::dtype::DType;
use crate::engine::{Graph, Node};
use crate::error::{Error, Result, invalid};
use crate::layout::Layout;
use crate::shape::checked_size;

/// Some bytes of a buffer. While it lives, no array writes them in place and the pool does not
/// hand them out.
pub struct Region {
    pub(super) storage: Arc<Storage>,
    offset: usize,
    bytes: usize,
    written: bool,
    /// From the timeline, when it was taken.
    mark: usize,
}

impl Region {
    /// The memory of a contiguous array. If `written`, the caller has the sole use of it.
    pub fn of(array: &Node, written: bool) -> Result<Region> {
        let size = array.dtype.size();
        let bytes = array.layout.len() * size;
        let offset = if bytes == 0 { 0 } else { array.layout.offset as usize * size };
        Ok(Region::new(array.storage()?.clone(), offset, bytes, written))
    }

    fn new(storage: Arc<Storage>, offset: usize, bytes: usize, written: bool) -> Region {
        storage.device.launch_held_and_report();
        Region { mark: storage.device.state.timeline.mark(), storage, offset, bytes, written }
    }

    /// Uninitialised memory from the pool, for one command to write and read.
    pub fn scratch(device: &Device, bytes: usize) -> Result<Region> {
        let region = Region::new(Arc::new(Storage::new(device, bytes)?), 0, bytes, true);
        // The buffer's last owner may have left commands in the device's queue.
        region.stamp();
        Ok(region)
    }

    /// The whole buffer.
    pub fn buffer(&self) -> &dyn Buffer {
        &**self.storage.buffer_as_it_is()
    }

    /// Where it starts in the buffer, in bytes.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether its holder has the sole use of it, and may write it.
    pub fn is_written(&self) -> bool {
        self.written
    }

    /// Puts the device's own queue behind what other queues are doing with it.
    pub fn wait_for_other_queues(&self) {
        self.storage.buffer();
    }

    /// Fails if its contents cannot be trusted. It waits only for commands that may yet say so.
    pub fn check(&self) -> Result<()> {
        self.storage.status().outcome()
    }

    /// Runs a call that waits for the device's own queue, and fails unless the contents are good.
    pub fn wait(&self, wait: impl FnOnce(&dyn Buffer) -> Result<()>) -> Result<()> {
        self.check()?;
        self.storage.wait(wait)
    }

    /// Records that the device's own queue may have been given commands that use it since it was
    /// taken.
    pub fn stamp(&self) {
        let (command, failure) = self.storage.device.state.timeline.stamp(self.mark);
        if self.written {
            self.storage.set_status(&failure.map_or_else(|| self.storage.status(), Status::Failed));
        }
        self.storage.record(command, self.written);
    }

    /// Makes what is written report an error from now on, or no longer.
    pub fn set_outcome(&self, outcome: Result<(), Error>) {
        if self.written {
            self.storage.set_status(&outcome.map_or_else(Status::failed, |()| Status::Good));
        }
    }
}

/// An array in C order at the start of a buffer that did not come from the pool.
///
/// # Safety
/// The buffer must be the device's backend's. Whenever the array is read, it must hold values of
/// `dtype`, and nothing else may write it meanwhile.
pub unsafe fn adopt(
    operation: &'static str,
    device: &Device,
    buffer: Box<dyn Buffer>,
    dtype: DType,
    shape: &[usize],
) -> Result<Graph> {
    check_dtype(device, dtype)?;
    let (bytes, size) = (checked_size(shape, dtype.size())?, buffer.size());
    if bytes > size {
        let reason = format!("{dtype} {shape:?} takes {bytes} bytes, and the buffer has {size}");
        return Err(invalid(operation, reason));
    }
    let storage = Storage::around(device, bytes, buffer.into(), false);
    let array = Node::array(dtype, Arc::new(storage), Layout::contiguous(shape));
    // Its maker may have left commands in the device's queue.
    Region::of(&array, true)?.stamp();
    Ok(array)
}
