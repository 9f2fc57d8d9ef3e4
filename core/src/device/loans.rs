//! The commands on other queues that are using a storage.
//!
//! The device's own queue waits for them when it next touches that storage, and not before, so
//! work on other arrays goes on beside them.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex};

use super::{Pending, Storage, lock};

/// The end of a command on a queue other than the device's own.
pub trait Fence: Pending + Any {
    /// Whether the command has ended, well or not.
    fn is_done(&self) -> bool;

    /// Makes the later commands of the device's own queue wait for it.
    fn join(&self);
}

struct Loan {
    fence: Arc<dyn Fence>,
    writes: bool,
}

#[derive(Default)]
pub(super) struct Loans {
    /// Whether there are any, so that the common case takes no lock.
    any: AtomicBool,
    list: Mutex<Vec<Loan>>,
}

impl Loans {
    /// Whether one of the commands has yet to end.
    pub fn are_open(&self) -> bool {
        self.any.load(Acquire) && lock(&self.list).iter().any(|loan| !loan.fence.is_done())
    }
}

impl Storage {
    /// Puts the device's own queue behind every loan.
    #[inline]
    pub(super) fn recall(&self) {
        if self.loans.any.load(Acquire) {
            self.join_loans();
        }
    }

    #[cold]
    fn join_loans(&self) {
        let timeline = &self.device.state.timeline;
        let mut list = lock(&self.loans.list);
        for loan in list.drain(..).filter(|loan| !loan.fence.is_done()) {
            loan.fence.join();
            // A third queue no longer sees the loan, so it must see this wait in its place.
            let (command, _) = timeline.stamp(timeline.mark());
            self.used_by(command);
            if loan.writes {
                self.last_write.store(command, Relaxed);
            }
        }
        self.loans.any.store(false, Release);
    }

    /// Adds to `fences` what a command on another queue must wait for, and says whether it must
    /// wait for the device's own queue as well.
    pub fn hazards(&self, writes: bool, fences: &mut Vec<Arc<dyn Fence>>) -> bool {
        let list = lock(&self.loans.list);
        let conflicts = list.iter().filter(|loan| writes || loan.writes);
        fences.extend(conflicts.map(|loan| loan.fence.clone()));
        let last = if writes { &self.last_use } else { &self.last_write };
        !self
            .device
            .state
            .timeline
            .is_settled(last.load(Relaxed).max(self.last_upload.load(Relaxed)))
    }

    /// Records a command that waits for its [`hazards`](Self::hazards).
    pub fn lend(&self, fence: Arc<dyn Fence>, writes: bool) {
        let mut list = lock(&self.loans.list);
        if writes {
            self.unread.note_write()
        } else {
            self.unread.note_read()
        }
        if writes {
            list.clear();
        } else if list.len().is_power_of_two() {
            // Only now and then, since each test is a call into the driver.
            list.retain(|loan| !loan.fence.is_done());
        }
        list.push(Loan { fence, writes });
        self.loans.any.store(true, Release);
    }
}
