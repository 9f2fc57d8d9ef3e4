//! The steps that have been asked for and not yet queued. Any thread may queue them, and does so in their order.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};
use std::{hint, mem};

use super::batch::{Batch, Maps, Room, Step, Steps};
use super::feeder::Feeder;
use super::lock;
use crate::error::{Error, internal};

/// How long a wait for the feeder's launches goes without sleep, since waking takes longer than several of them.
const SPIN: Duration = Duration::from_micros(100);

/// The steps in the batch come before those in the inbox.
pub(super) struct Backlog {
    /// Whoever queues steps holds this, with the list that they were last taken from.
    batch: Mutex<(Batch, Steps)>,
    /// Held only for a moment, and after the batch.
    inbox: Mutex<Inbox>,
    /// Whether there may be any steps or a failure, so that the common case takes no lock. It changes under the inbox's.
    is_holding: AtomicBool,
    feeder: Option<Feeder>,
    room: Room,
    /// The launches that the steps have led to.
    pub launches: AtomicU64,
}

#[derive(Default)]
struct Inbox {
    steps: Steps,
    /// The runs to build, which is left to the program's own threads.
    wanted: Vec<Maps>,
    /// So is dropping steps, since an allocator is slow to take memory back from another thread.
    spent: Steps,
}

impl Backlog {
    pub fn new(room: Room, has_feeder: bool) -> Backlog {
        Backlog {
            batch: Mutex::default(),
            inbox: Mutex::default(),
            is_holding: false.into(),
            feeder: has_feeder.then(Feeder::default),
            room,
            launches: 0.into(),
        }
    }

    /// Counts a launch, and says whether it is better left to the feeder.
    #[inline]
    pub fn feeds_next(&self) -> bool {
        self.feeder.as_ref().is_some_and(Feeder::wants_next)
    }

    #[inline]
    pub fn end_streak(&self) {
        self.feeder.iter().for_each(Feeder::end_streak);
    }

    /// Takes a step, and gives a run that is now worth building.
    ///
    /// # Safety
    /// As for [`Batch::take`].
    pub unsafe fn hold(&'static self, step: Box<Step>, is_fed: bool) -> Option<Maps> {
        let mut inbox = lock(&self.inbox);
        inbox.steps.push(step);
        self.is_holding.store(true, Release);
        let (wanted, _spent) = (inbox.wanted.pop(), [inbox.spent.pop(), inbox.spent.pop()]);
        drop(inbox);
        let feeder = self.feeder.as_ref().filter(|_| is_fed);
        if !feeder.is_some_and(|feeder| feeder.wake(|| self.feed(|_| ()))) {
            self.feed(|_| ());
        }
        wanted
    }

    /// Queues every step.
    #[inline]
    pub fn launch_all(&self) {
        if self.is_holding.load(Acquire) {
            self.with_emptied_batch(|_| ());
        }
    }

    /// Calls `visit` once every step has been queued.
    pub fn with_emptied_batch<R>(&self, visit: impl FnOnce(&mut Batch) -> R) -> R {
        self.feed(|batch| {
            self.launches.fetch_add(batch.launch_all(self.room), Relaxed);
            let result = visit(batch);
            // Another thread may have left a step meanwhile.
            let mut inbox = lock(&self.inbox);
            self.is_holding.store(!inbox.steps.is_empty() || batch.failure.is_some(), Release);
            batch.spent.append(&mut inbox.spent);
            drop(inbox);
            batch.spent.clear();
            result
        })
    }

    /// Queues every step, and tells why one was refused, if that has not been told yet.
    pub fn refusal(&self) -> Option<Error> {
        let may_have_one = self.is_holding.load(Acquire);
        may_have_one.then(|| self.with_emptied_batch(|batch| batch.failure.take())).flatten()
    }

    pub fn with_batch<R>(&self, visit: impl FnOnce(&mut Batch) -> R) -> R {
        visit(&mut self.lock_batch().0)
    }

    /// Passes the inbox to the batch, and calls `then` with that.
    fn feed<R>(&self, then: impl FnOnce(&mut Batch) -> R) -> R {
        let (batch, steps) = &mut *self.lock_batch();
        let mut inbox = lock(&self.inbox);
        mem::swap(steps, &mut inbox.steps);
        inbox.wanted.append(&mut batch.wanted);
        inbox.spent.append(&mut batch.spent);
        drop(inbox);
        // SAFETY: `hold` was given valid launches.
        let launches = steps.drain(..).map(|step| unsafe { batch.take(step, self.room) }).sum();
        self.launches.fetch_add(launches, Relaxed);
        then(batch)
    }

    fn lock_batch(&self) -> MutexGuard<'_, (Batch, Steps)> {
        let mut since = None;
        let outcome = loop {
            match self.batch.try_lock() {
                Ok(batch) => return batch,
                Err(TryLockError::Poisoned(poisoned)) => break Err(poisoned),
                Err(TryLockError::WouldBlock) => hint::spin_loop(),
            }
            if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
                break self.batch.lock();
            }
        };
        outcome.unwrap_or_else(|poisoned| {
            let mut batch = poisoned.into_inner();
            batch.0.failure = Some(internal("launches were lost in a panic".into()));
            self.batch.clear_poison();
            batch
        })
    }
}
