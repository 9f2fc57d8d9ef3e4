//! Events: the ends of commands, and those that the host sets itself.

use std::ffi::c_void;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use clarray_core::backend::Receipt;
use clarray_core::device::{Fence, Pending};
use clarray_core::engine::external::report_failure;
use clarray_core::error::invalid;
use clarray_opencl::driver::codes::*;
use clarray_opencl::driver::{self, Failure, number};

use super::Context;
use crate::{Device, Error, Result};

/// The end of a command. Clones are cheap, and dropping one does not wait.
///
/// Reading an array waits by itself, so events are for timing, and for ordering what arrays do
/// not show.
#[derive(Clone)]
pub struct Event(pub(super) Arc<Signal>);

pub(super) struct Signal {
    pub context: Context,
    /// A user event has none.
    pub queue: Option<Arc<driver::Queue>>,
    pub steps: Steps,
    /// The marker in the device's own queue that a command on another one waits for. Not every
    /// driver passes a failure on from there.
    pub behind: Option<Event>,
}

/// The events of what the user sees as one command.
pub(super) struct Steps {
    /// The one that queries are about.
    pub main: Arc<driver::Event>,
    pub last: Arc<driver::Event>,
}

impl From<driver::Event> for Steps {
    fn from(event: driver::Event) -> Steps {
        let main = Arc::new(event);
        Steps { last: main.clone(), main }
    }
}

/// How far a command has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum EventStatus {
    /// It is in its queue.
    Queued,
    /// It has been sent to the device, or is a [`UserEvent`] that is still open.
    Submitted,
    /// The device is at work on it.
    Running,
    /// It has succeeded.
    Complete,
}

/// When a command reached each [status](EventStatus), by the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EventTimes {
    /// When it was queued.
    pub queued: Duration,
    /// When it was sent to the device.
    pub submitted: Duration,
    /// When it began to run.
    pub started: Duration,
    /// When it was done.
    pub ended: Duration,
}

impl EventTimes {
    /// How long it ran.
    pub fn elapsed(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    /// Waits for the command, and fails if it did.
    #[doc(alias = "wait_for_events")]
    pub fn wait(&self) -> Result<()> {
        self.0.outcome()
    }

    /// How far the command has got, or the error that ended it.
    #[doc(alias = "command_execution_status")]
    pub fn status(&self) -> Result<EventStatus> {
        self.0.queue.iter().for_each(|queue| self.0.context.opened.flush(queue));
        self.0.status()
    }

    /// Waits for the command, and gives its times. It must be on a queue from [`Queue::new`](super::Queue::new).
    ///
    /// ```
    /// # use clarray::opencl::{Launch, Program, Queue};
    /// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
    /// let idle = Program::from_source(&device, "kernel void idle() {}")?.kernel("idle")?;
    /// // SAFETY: it does nothing.
    /// let event = unsafe { idle.launch(Launch::new(64).on(&Queue::new(&device)?), ()) }?;
    /// println!("{:?}", event.times()?.elapsed());
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "profile", alias = "get_profiling_info")]
    pub fn times(&self) -> Result<EventTimes> {
        if self.0.queue.as_ref().is_none_or(|queue| self.0.context.owns(queue)) {
            let reason = "only a queue from `Queue::new` records them; launch with `Launch::on`";
            return Err(invalid("times", reason.into()));
        }
        self.wait()?;
        let garbled = Failure { call: "clGetEventProfilingInfo", code: CL_INVALID_VALUE };
        let nanoseconds = |query| number(&self.0.steps.main.ask(query)?).ok_or(garbled);
        let time = |query| self.0.context.named(nanoseconds(query)).map(Duration::from_nanos);
        Ok(EventTimes {
            queued: time(CL_PROFILING_COMMAND_QUEUED)?,
            submitted: time(CL_PROFILING_COMMAND_SUBMIT)?,
            started: time(CL_PROFILING_COMMAND_START)?,
            ended: time(CL_PROFILING_COMMAND_END)?,
        })
    }

    /// The `cl_event`, which lasts as long as this value.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.0.steps.last.as_raw()
    }
}

impl Signal {
    fn status(&self) -> Result<EventStatus> {
        let [main, last] = [&self.steps.main, &self.steps.last].map(|event| event.status());
        let (main, last) = (self.context.named(main)?, self.context.named(last)?);
        match if main < 0 { main } else { last } {
            code if code < 0 => Err(self.fail(Failure { call: "a queued command", code })),
            CL_COMPLETE => Ok(EventStatus::Complete),
            CL_RUNNING => Ok(EventStatus::Running),
            CL_SUBMITTED => Ok(EventStatus::Submitted),
            _ => Ok(EventStatus::Queued),
        }
    }

    /// A driver may tell of a failure only once, and the arrays must hear of it too.
    fn fail(&self, failure: Failure) -> Error {
        let error = failure.on(&self.context.device);
        if self.queue.as_ref().is_some_and(|queue| self.context.owns(queue)) {
            report_failure(&self.context.device, &error);
        }
        error
    }
}

impl Pending for Signal {
    fn outcome(&self) -> Result<()> {
        let waited = self.steps.last.wait();
        self.context.opened.traffic.release();
        if let Err(error) = self.context.named(self.context.opened.take_late_failure()) {
            report_failure(&self.context.device, &error);
            return Err(error);
        }
        self.behind.iter().try_for_each(Event::wait)?;
        // The status has the command's own code.
        self.status()?;
        waited.map_err(|failure| self.fail(failure))
    }
}

impl Receipt for Signal {
    fn succeeded(&self) -> Option<bool> {
        Some(self.steps.main.succeeded()? && self.steps.last.succeeded()?)
    }
}

impl Fence for Signal {
    fn is_done(&self) -> bool {
        self.steps.last.is_done()
    }

    fn join(&self) {
        let opened = &self.context.opened;
        opened.busy.store(true, std::sync::atomic::Ordering::Relaxed);
        if opened.queue.barrier(&[&self.steps.last]).is_err() {
            // If the queue cannot wait, the host must. The array's status holds any error.
            let _ = self.steps.last.wait();
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.as_raw()).finish()
    }
}

/// An [`Event`] that happens when the host says so, or drops it.
///
/// Whatever waits for a command behind it, such as reading that command's result, blocks until
/// then. It cannot be made to fail, because drivers then skip later commands and tell nobody.
///
/// ```
/// # use clarray::opencl::{EventStatus, Queue, UserEvent};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let gate = UserEvent::new(&device)?;
/// let passed = Queue::new(&device)?.wait_for([&*gate])?;
/// assert_ne!(passed.status()?, EventStatus::Complete);
/// gate.complete()?;
/// passed.wait()?;
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Debug)]
pub struct UserEvent {
    event: Event,
    is_open: bool,
}

impl UserEvent {
    /// An event that has yet to happen.
    pub fn new(device: &Device) -> Result<UserEvent> {
        let context = Context::of(device)?;
        let steps = context.named(context.opened.user_event())?.into();
        Ok(UserEvent {
            event: Event(Arc::new(Signal { context, queue: None, steps, behind: None })),
            is_open: true,
        })
    }

    /// Lets the commands that wait for it run.
    #[doc(alias = "set_status")]
    pub fn complete(mut self) -> Result<()> {
        self.close()
    }

    fn close(&mut self) -> Result<()> {
        let Signal { context, steps, .. } = &*self.event.0;
        let was_open = std::mem::take(&mut self.is_open);
        if was_open { context.named(context.opened.complete(&steps.last)) } else { Ok(()) }
    }
}

impl Deref for UserEvent {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
