//! The one way by which work is submitted to a device, whether the engine or a user makes it.
//!
//! A command takes on the status of all the memory that it uses, and passes that to what it
//! writes. Each buffer then knows its last use, and so what a later command must wait for.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::backend::Progress;
use crate::device::{Device, Fence, Pending, Status, Storage};
use crate::error::Result;
use crate::few::Few;

/// The memory that a command uses, with whether it writes each.
pub(super) type Uses<'a> = Few<(&'a Storage, bool), 16>;

/// Where a command has been put.
pub(super) enum Queued<'a> {
    /// In the device's own queue, as these steps.
    Own(&'a [Progress]),
    /// In another queue, with its end and what tells later whether it has failed.
    Beside(Arc<dyn Fence>, Arc<dyn Pending>),
}

/// A command that is about to be queued.
pub(super) struct Command<'a> {
    device: &'a Device,
    uses: &'a [(&'a Storage, bool)],
    /// From the timeline, before the status was looked at.
    mark: usize,
    /// What is written may keep some of its elements, so its own status counts too.
    pub status: Status,
}

impl<'a> Command<'a> {
    #[inline]
    pub fn new(device: &'a Device, uses: &'a [(&'a Storage, bool)], is_own: bool) -> Command<'a> {
        let timeline = &device.state.timeline;
        if is_own && timeline.is_far_ahead() {
            // A failure belongs to earlier commands, whose arrays will report it.
            let _ = device.wait();
        }
        let (mark, mut status) = (timeline.mark(), Status::Good);
        for (storage, _) in uses.iter().filter(|(storage, _)| storage.may_be_bad()) {
            status.merge(storage.status());
        }
        Command { device, uses, mark, status }
    }

    /// Records the command, and gives its number if it is in the device's own queue.
    #[inline(always)]
    pub fn submit(&mut self, queued: Queued<'_>) -> Option<u64> {
        // Reads come first, so that they do not count as later than the writes.
        let for_each_use = |record: &dyn Fn(&Storage, bool)| {
            for written in [false, true] {
                for &(storage, _) in self.uses.iter().filter(|pair| pair.1 == written) {
                    record(storage, written);
                }
            }
        };
        let number = match queued {
            Queued::Own(steps) => {
                let (number, failure) = self.device.state.timeline.stamp_steps(self.mark, steps);
                for_each_use(&|storage, writes| storage.record(number, writes));
                failure.into_iter().for_each(|error| self.status.merge(Status::Failed(error)));
                Some(number)
            }
            Queued::Beside(fence, outcome) => {
                for_each_use(&|storage, writes| storage.add_foreign_use(fence.clone(), writes));
                self.status.merge(Status::Pending(vec![outcome]));
                None
            }
        };
        self.pass_status_on();
        number
    }

    /// Gives the status to what the command writes. One that is not run does no more than this.
    #[inline]
    pub fn pass_status_on(&self) {
        let written = self.uses.iter().filter(|pair| pair.1);
        written.for_each(|(storage, _)| storage.set_status(&self.status));
    }
}

/// Counts the launch that `start` makes, if it `counts`. While profiling is on, it is timed until `wait` returns,
/// and `describe` gives its name, its source and the bytes that it must move.
#[inline]
pub fn count_launch<'a, R>(
    device: &Device,
    counts: bool,
    describe: impl FnOnce() -> (String, &'a str, usize),
    start: impl FnOnce() -> Result<R>,
    wait: impl FnOnce(&R),
) -> Result<R> {
    // The timeline records a wait that fails, and this launch's stamp then reports it.
    let begin = device.state.profiler.is_on().then(|| {
        let _ = device.wait();
        Instant::now()
    });
    let launch = start()?;
    device.state.launches.fetch_add(counts.into(), Relaxed);
    if let Some(begin) = begin {
        wait(&launch);
        let (time, (name, source, bytes)) = (begin.elapsed(), describe());
        device.state.profiler.record(name, source, time, bytes as u64);
    }
    Ok(launch)
}
