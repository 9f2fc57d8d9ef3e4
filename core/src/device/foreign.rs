//! The commands on other queues that are using a storage.
//!
//! The device's own queue waits for them when it next touches that storage, and not before, so
//! work on other arrays goes on beside them.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex};

use super::{Pending, lock};

/// The end of a command on a queue other than the device's own.
pub trait Fence: Pending + Any {
    /// Whether the command has ended, well or not.
    fn is_done(&self) -> bool;

    /// Makes the later commands of the device's own queue wait for it.
    fn join(&self);
}

/// A use of the storage by a command on another queue.
struct ForeignUse {
    fence: Arc<dyn Fence>,
    writes: bool,
}

#[derive(Default)]
pub(super) struct ForeignUses {
    /// Whether there are any, so that the common case takes no lock.
    any: AtomicBool,
    list: Mutex<Vec<ForeignUse>>,
}

impl ForeignUses {
    /// Whether one of the commands has yet to end.
    pub fn are_open(&self) -> bool {
        self.any() && lock(&self.list).iter().any(|other| !other.fence.is_done())
    }

    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Acquire)
    }

    /// Puts the device's own queue behind each command that has yet to end, and forgets them all.
    /// After each, `joined` is told whether that command writes.
    pub fn join(&self, joined: impl Fn(bool)) {
        let mut list = lock(&self.list);
        for other in list.drain(..).filter(|other| !other.fence.is_done()) {
            other.fence.join();
            joined(other.writes);
        }
        self.any.store(false, Release);
    }

    /// Adds to `fences` those that a new command must wait for.
    pub fn conflicts(&self, writes: bool, fences: &mut Vec<Arc<dyn Fence>>) {
        let list = lock(&self.list);
        let conflicts = list.iter().filter(|other| writes || other.writes);
        fences.extend(conflicts.map(|other| other.fence.clone()));
    }

    /// Records a command that waits for its [`conflicts`](Self::conflicts).
    pub fn add(&self, fence: Arc<dyn Fence>, writes: bool) {
        let mut list = lock(&self.list);
        if writes {
            list.clear();
        } else if list.len().is_power_of_two() {
            // Only now and then, since each test is a call into the driver.
            list.retain(|other| !other.fence.is_done());
        }
        list.push(ForeignUse { fence, writes });
        self.any.store(true, Release);
    }
}
