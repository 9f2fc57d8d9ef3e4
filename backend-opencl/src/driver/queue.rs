//! The commands of a queue.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use super::call::{Failure, Outcome, attempt, call};
use super::codes::*;
use super::handles::{Event, Kernel, Memory, Queue, Waiting};

/// The events that a command waits for.
pub type WaitList<'a> = &'a [&'a Event];

/// The work-items of a launch. Its lists all have the same length.
pub struct NdRange<'a> {
    pub global: &'a [usize],
    pub local: Option<&'a [usize]>,
    pub offset: Option<&'a [usize]>,
}

/// When a command is known to have ended, and the host's side of a transfer is free again.
pub enum Until<'a> {
    /// When the call returns.
    Return,
    /// When a later wait for the queue does.
    Later,
    /// When the event that is put here has happened.
    Event(&'a mut Option<Event>),
}

/// Queues a command that the host does not wait for, and gives its event.
pub fn with_event(command: impl FnOnce(Until<'_>) -> Outcome) -> Outcome<Event> {
    let mut event = None;
    command(Until::Event(&mut event)).map(|()| event.expect("a command gives what is asked for"))
}

/// Calls a function that takes a queue, its own arguments, a wait list and the place of an event.
/// One that can block names the flag for that among its arguments.
macro_rules! enqueue {
    ($queue:ident, $after:expr, $until:expr, |$blocks:pat_param| $function:ident($($arg:expr),*)) => {{
        let after: Vec<_> = $after.iter().map(|event: &&Event| event.0).collect();
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        $queue.enqueue($until, |$blocks, event| {
            call!($function($queue.0, $($arg,)* after.len() as u32, list, event))
        })
    }};
}

/// The origin and the extent of a whole image.
fn whole(size: &[usize]) -> [[usize; 3]; 2] {
    [[0; 3], std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))]
}

impl Queue {
    /// `command` takes whether to block, and where to put its event.
    fn enqueue(
        &self,
        until: Until<'_>,
        command: impl FnOnce(u32, *mut *mut c_void) -> Outcome,
    ) -> Outcome {
        let mut event = null_mut();
        match until {
            Until::Later => command(0, null_mut()),
            Until::Return if self.1 == Waiting::Plainly => command(1, null_mut()),
            Until::Return => command(1, &raw mut event).and_then(|()| Event(event).wait()),
            Until::Event(slot) => command(0, &raw mut event).map(|()| *slot = Some(Event(event))),
        }
    }

    /// A command that does nothing, and that later ones wait for.
    pub fn barrier(&self, after: WaitList<'_>) -> Outcome<Event> {
        with_event(|until| enqueue!(self, after, until, |_| clEnqueueBarrierWithWaitList()))
    }

    pub fn marker(&self, after: WaitList<'_>) -> Outcome<Event> {
        with_event(|until| enqueue!(self, after, until, |_| clEnqueueMarkerWithWaitList()))
    }

    /// # Safety
    /// The kernel must be sound on this range, with the arguments that it has.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        range: &NdRange<'_>,
        after: WaitList<'_>,
        until: Until<'_>,
    ) -> Outcome {
        let [local, offset] = [range.local, range.offset].map(|l| l.map_or(null(), <[_]>::as_ptr));
        let (rank, global) = (range.global.len() as u32, range.global.as_ptr());
        let _busy = super::exit::postpone();
        enqueue!(self, after, until, |_| clEnqueueNDRangeKernel(
            kernel.0, rank, offset, global, local
        ))
    }

    /// Moves memory that holds nothing yet to the device.
    pub fn migrate(&self, memory: &Memory) -> Outcome {
        let (list, flags) = (&raw const memory.0, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
        call!(clEnqueueMigrateMemObjects(self.0, 1, list, flags, 0, null(), null_mut()))
    }

    /// # Safety
    /// `from` must stay valid and unchanged for as long as `until` says.
    pub unsafe fn write(
        &self,
        (to, offset): (&Memory, usize),
        from: *const [u8],
        after: WaitList<'_>,
        until: Until<'_>,
    ) -> Outcome {
        let (len, from) = (from.len(), from.cast());
        enqueue!(self, after, until, |blocks| clEnqueueWriteBuffer(to.0, blocks, offset, len, from))
    }

    /// # Safety
    /// `to` must stay valid and otherwise unused for as long as `until` says.
    pub unsafe fn read(
        &self,
        (from, offset): (&Memory, usize),
        to: *mut [u8],
        after: WaitList<'_>,
        until: Until<'_>,
    ) -> Outcome {
        let (len, to) = (to.len(), to.cast());
        enqueue!(self, after, until, |blocks| clEnqueueReadBuffer(from.0, blocks, offset, len, to))
    }

    /// Each end is a buffer and an offset.
    pub fn copy(
        &self,
        from: (&Memory, usize),
        to: (&Memory, usize),
        bytes: usize,
        after: WaitList<'_>,
    ) -> Outcome<Event> {
        with_event(|until| {
            enqueue!(self, after, until, |_| clEnqueueCopyBuffer(
                from.0.0, to.0.0, from.1, to.1, bytes
            ))
        })
    }

    /// Fills an image of this size from the start of a buffer.
    pub fn copy_to_image(
        &self,
        from: &Memory,
        image: &Memory,
        size: &[usize],
        after: WaitList<'_>,
    ) -> Outcome<Event> {
        let corners = whole(size);
        let (origin, extent) = (corners[0].as_ptr(), corners[1].as_ptr());
        with_event(|until| {
            enqueue!(self, after, until, |_| clEnqueueCopyBufferToImage(
                from.0, image.0, 0, origin, extent
            ))
        })
    }

    /// Copies an image of this size to the start of a buffer.
    pub fn copy_from_image(
        &self,
        image: &Memory,
        size: &[usize],
        to: &Memory,
        after: WaitList<'_>,
    ) -> Outcome<Event> {
        let corners = whole(size);
        let (origin, extent) = (corners[0].as_ptr(), corners[1].as_ptr());
        with_event(|until| {
            enqueue!(self, after, until, |_| clEnqueueCopyImageToBuffer(
                image.0, to.0, origin, extent, 0
            ))
        })
    }

    /// Maps `bytes` of some memory, and waits until the host can use them.
    pub fn map(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        writable: bool,
    ) -> Outcome<*mut u8> {
        let (flags, mut event) =
            (CL_MAP_READ | if writable { CL_MAP_WRITE } else { 0 }, null_mut());
        let (queue, memory, slot) = (self.0, memory.0, &raw mut event);
        let (start, outcome) =
            attempt!(clEnqueueMapBuffer(queue, memory, 1, flags, offset, bytes, 0, null(), slot));
        let event = outcome.map(|()| Event(event))?;
        if self.1 == Waiting::ByEvent {
            event.wait()?;
        }
        Ok(start.cast())
    }

    /// # Safety
    /// `start` must come from mapping this memory, and must not be used again.
    pub unsafe fn unmap(&self, memory: &Memory, start: *mut u8) -> Outcome {
        call!(clEnqueueUnmapMemObject(self.0, memory.0, start.cast(), 0, null(), null_mut()))
    }

    pub fn flush(&self) -> Outcome {
        call!(clFlush(self.0))
    }

    pub fn finish(&self) -> Outcome {
        match self.1 {
            Waiting::Plainly => call!(clFinish(self.0)),
            Waiting::ByEvent => self.marker(&[])?.wait(),
        }
    }
}

impl Event {
    pub fn wait(&self) -> Outcome {
        call!(clWaitForEvents(1, &raw const self.0) about self.0)
    }

    /// Lets what waits for a user event go ahead.
    pub fn complete(&self) -> Outcome {
        // It takes no turn, since the thread that has that may be waiting for this event.
        call!(clSetUserEventStatus(self.0, CL_COMPLETE) about null_mut())
    }
}
