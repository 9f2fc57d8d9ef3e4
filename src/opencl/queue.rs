//! Command queues, and the one way by which a command enters them.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clarray_core::engine::external::{self, Hazards, Region, Verdict};
use clarray_opencl::driver::{self, Outcome, WaitList};
use clarray_opencl::runtime::memory_of;

use super::event::{Signal, Steps};
use super::{Context, Event};
use crate::{Device, Result};

/// A queue whose commands run in order. Clones stand for the same queue.
///
/// Each device has its own, which all array operations use. Commands on further ones can run
/// beside those. Arrays and images order themselves across queues, so no result depends on a
/// wait list:
///
/// - A command on a further queue waits for earlier commands that write what it uses, or use what
///   it writes. If those are on the device's own queue, it waits for all that is there so far.
/// - The device's own queue waits for the further ones when it next touches the same memory.
///
/// ```
/// # use clarray::opencl::Queue;
/// # use clarray::prelude::*;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let transfers = Queue::new(&device)?;
/// let current = Array::from_slice(&device, &[1, 2])?;
/// let mut next = Array::from_slice(&device, &[0, 0])?;
/// transfers.write(&mut next, vec![3, 4])?;
/// let doubled = (&current * 2).eval()?; // runs beside the transfer
/// assert_eq!(next.to_vec()?, [3, 4]); // waits for it
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "CommandQueue")]
#[derive(Clone)]
pub struct Queue {
    pub(super) context: Context,
    pub(super) handle: Arc<driver::Queue>,
}

impl Queue {
    /// The device's own queue. It records no [times](Event::times), which would slow each launch.
    pub fn of(device: &Device) -> Result<Queue> {
        Ok(Queue::own(&Context::of(device)?))
    }

    /// A further queue, which records the [times](Event::times) of its commands.
    pub fn new(device: &Device) -> Result<Queue> {
        let context = Context::of(device)?;
        Ok(Queue { handle: context.named(context.opened.timed_queue())?, context })
    }

    pub(super) fn own(context: &Context) -> Queue {
        Queue { context: context.clone(), handle: context.opened.queue.clone() }
    }

    fn is_own(&self) -> bool {
        self.context.owns(&self.handle)
    }

    /// The device that it feeds.
    pub fn device(&self) -> &Device {
        &self.context.device
    }

    /// An event that happens once the commands given so far are done.
    #[doc(alias = "enqueue_marker")]
    pub fn marker(&self) -> Result<Event> {
        self.signal(&[], driver::Queue::marker)
    }

    /// Makes every later command wait for these events, without making the host wait. The new
    /// event happens when they and the earlier commands are done.
    #[doc(alias = "enqueue_barrier")]
    pub fn wait_for<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Result<Event> {
        self.signal(&Vec::from_iter(events.into_iter().cloned()), driver::Queue::barrier)
    }

    fn signal(
        &self,
        after: &[Event],
        enqueue: fn(&driver::Queue, WaitList<'_>) -> Outcome<driver::Event>,
    ) -> Result<Event> {
        let steps = |queue: &_, after: WaitList<'_>| self.steps(enqueue(queue, after));
        self.submit(&[], after, None, steps).map(|(event, _)| event)
    }

    /// Waits until its commands are done. [`Device::synchronize`] does so for the device's own
    /// queue alone.
    pub fn finish(&self) -> Result<()> {
        if self.is_own() {
            return self.device().synchronize();
        }
        self.context.named(self.handle.finish()).inspect(|()| self.context.opened.traffic.release())
    }

    /// The `cl_command_queue`, which lasts as long as this value.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.as_raw()
    }

    pub(super) fn flush(&self) {
        self.context.opened.flush(&self.handle);
    }

    pub(super) fn steps(&self, event: Outcome<driver::Event>) -> Result<Steps> {
        self.context.named(event).map(Steps::from)
    }

    /// Queues a command that uses `regions`, and keeps `held` alive until it has ended.
    pub(super) fn submit(
        &self,
        regions: &[Region],
        after: &[Event],
        held: Option<Box<dyn Send>>,
        enqueue: impl FnOnce(&driver::Queue, WaitList<'_>) -> Result<Steps>,
    ) -> Result<(Event, Verdict)> {
        let (context, opened) = (&self.context, &self.context.opened);
        for event in after {
            context.check("waiting for an event", "the event", &event.0.context.device)?;
        }
        let after: Vec<&driver::Event> = after.iter().map(|event| &*event.0.steps.last).collect();
        let held = if self.is_own() {
            opened.busy.store(true, Relaxed);
            held
        } else {
            // Some drivers wait when they release what is in use, perhaps for a user event.
            let memory = regions.iter().map(|region| memory_of(region.buffer()).share());
            let memory = context.named(memory.collect::<Outcome<Vec<_>>>())?;
            Some(Box::new((held, memory, self.handle.clone())) as _)
        };
        let start = |hazards: Hazards| {
            let behind = hazards.own_queue.then(|| Queue::own(context).marker()).transpose()?;
            let fences = hazards.fences.iter().map(|fence| &**fence as &dyn Any);
            let fences = fences.map(|any| any.downcast_ref().expect("every fence is a signal"));
            let signals = fences.chain(behind.as_ref().map(|marker| &*marker.0));
            let events = signals.map(|signal: &Signal| &*signal.steps.last);
            let steps = enqueue(&self.handle, &Vec::from_iter(events.chain(after)))?;
            // Every event is flushed, so any queue can wait for it.
            self.flush();
            held.into_iter().for_each(|held| opened.traffic.hold(steps.last.clone(), held));
            let (context, queue) = (context.clone(), Some(self.handle.clone()));
            Ok(Arc::new(Signal { context, queue, steps, behind }))
        };
        let (signal, verdict) = external::submit(&context.device, regions, self.is_own(), start)?;
        Ok((Event(signal), verdict))
    }
}

impl fmt::Debug for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue").field("device", self.device()).field("own", &self.is_own()).finish()
    }
}
