//! A device that is open: its context, its own queue, and what it knows of the commands there.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use clarray_core::backend::{Progress, Receipt};
use clarray_core::device::lock;
use clarray_core::error::{Error, Result, unsupported};

use super::description::Description;
use super::staging::Transfers;
use super::traffic::Traffic;
use crate::driver::codes::CL_QUEUE_PROFILING_ENABLE;
use crate::driver::{Context, Event, Failure, Memory, Outcome, Queue, Until};
use crate::schedule::Tuning;

/// A device with its context and its one queue.
pub struct Opened {
    pub device: Description,
    pub tuning: Tuning,
    pub(super) transfers: Transfers,
    pub traffic: Traffic,
    pub queue: Arc<Queue>,
    /// Always empty, so that a wait for it is short. Only a driver that cannot migrate has it.
    spare_queue: Option<Arc<Queue>>,
    pub context: Context,
    /// Whether a kernel may have been queued since the last wait.
    pub busy: AtomicBool,
    /// Whether the last large kernel went through memory backwards.
    pub backwards: AtomicBool,
    /// The failure of a launch that was queued in part, until a wait reports it.
    late_failure: Mutex<Option<Failure>>,
    open_user_events: AtomicUsize,
}

impl Opened {
    pub(super) fn new(device: Description, tuning: Tuning) -> Outcome<Opened> {
        let driver = device.target.driver;
        if driver.takes_one_thread() {
            // SAFETY: Oclgrind's objects are those of an installable driver, however it is loaded.
            unsafe { crate::driver::take_turns_in(device.id.id()) };
        }
        let context = Context::new(device.id)?;
        let new_queue = || context.queue(device.id, 0, driver.waiting());
        Ok(Opened {
            queue: new_queue()?,
            spare_queue: (!driver.can_migrate()).then(new_queue).transpose()?,
            context,
            device,
            tuning,
            transfers: Transfers::default(),
            traffic: Traffic::default(),
            busy: false.into(),
            backwards: false.into(),
            late_failure: Mutex::default(),
            open_user_events: 0.into(),
        })
    }

    pub fn named<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|failure| failure.on(&self.device.info))
    }

    pub fn lacks(&self, feature: impl Into<String>) -> Error {
        unsupported(self.device.info.to_string(), feature.into())
    }

    /// Sends a queue's commands to the device, as must be done before another queue waits for one.
    pub fn flush(&self, queue: &Queue) {
        let may_hang = self.open_user_events.load(SeqCst) > 0;
        if !(may_hang && self.device.target.driver.flushes_by_waiting()) {
            // The commands are in the queue whatever this says, and the next wait will tell.
            let _ = queue.flush();
        }
    }

    /// An event that must be given to [`Self::complete`], once.
    pub fn user_event(&self) -> Outcome<Event> {
        self.context.user_event().inspect(|_| {
            self.open_user_events.fetch_add(1, SeqCst);
        })
    }

    pub fn complete(&self, user_event: &Event) -> Outcome {
        // Whatever waits for it would wait for ever, so a failure gets a second try.
        let outcome = user_event.complete().or_else(|_| user_event.complete());
        self.open_user_events.fetch_sub(1, SeqCst);
        outcome
    }

    /// A further queue, which records the times of its commands.
    pub fn timed_queue(&self) -> Outcome<Arc<Queue>> {
        self.context.queue(
            self.device.id,
            CL_QUEUE_PROFILING_ENABLE,
            self.device.target.driver.waiting(),
        )
    }

    /// Runs a call that waits for the queue, and then frees what the queue was holding on to.
    pub fn wait(&self, wait: impl FnOnce() -> Outcome) -> Outcome {
        self.busy.store(false, Relaxed);
        let waited = self.transfers.release_after(wait).inspect(|()| self.traffic.release());
        self.take_late_failure().and(waited)
    }

    /// Makes the next wait fail, as it would for a command that the driver accepted and lost.
    pub(crate) fn fail_late(&self, failure: Failure) -> Progress {
        struct Failed;
        impl Receipt for Failed {
            fn succeeded(&self) -> Option<bool> {
                Some(false)
            }
        }
        *lock(&self.late_failure) = Some(failure);
        Progress::Queued(Some(Arc::new(Failed)))
    }

    /// The failure that a wait must report besides its own, if there is one.
    pub fn take_late_failure(&self) -> Outcome {
        lock(&self.late_failure).take().map_or(Ok(()), Err)
    }

    /// Makes the driver find room for memory that holds nothing yet.
    pub(super) fn commit(&self, memory: &Memory) -> Outcome {
        match &self.spare_queue {
            // SAFETY: the byte lasts until the call returns.
            Some(queue) => unsafe { queue.write((memory, 0), &[0u8][..], &[], Until::Return) },
            None => self.queue.migrate(memory),
        }
    }

    /// Queues a command that the host does not wait for, with a receipt if those are cheap.
    pub(crate) fn enqueue(&self, command: impl FnOnce(Until<'_>) -> Outcome) -> Outcome<Progress> {
        let mut event = None;
        let has_receipts = !self.device.target.driver.has_costly_events();
        command(if has_receipts { Until::Event(&mut event) } else { Until::Later })?;
        self.busy.store(true, Relaxed);
        Ok(Progress::Queued(event.map(|event| Arc::new(event) as _)))
    }
}
