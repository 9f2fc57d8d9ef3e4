//! The launches that have been asked for and not yet queued. Any thread may queue them, and does so in their order.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};
use std::time::{Duration, Instant};
use std::{hint, mem};

use super::feeder::{Apart, Feeder};
use super::lock;
use super::step::Arguments;
use crate::backend::Program;
use crate::error::{Error, Result, internal};

/// How long a wait for the feeder's launches goes without sleep, since waking takes longer than several of them.
const SPIN: Duration = Duration::from_micros(100);

/// The spent steps beyond which some are dropped.
const MOST_SPENT: usize = 16;

type Step = (Arc<dyn Program>, Box<Arguments>);

pub(super) struct Backlog {
    /// Whoever queues steps holds this.
    turn: Apart<Mutex<Turn>>,
    /// Held only for a moment, and after that.
    inbox: Apart<Mutex<Inbox>>,
    pub feeder: Option<Feeder>,
    /// The launches that the steps have led to.
    pub launches: Apart<AtomicU64>,
}

#[derive(Default)]
struct Turn {
    /// Those that were last queued.
    steps: Vec<Step>,
    /// Why a step could not be queued. The next wait reports it, as it would a late failure.
    failure: Option<Error>,
}

#[derive(Default)]
struct Inbox {
    steps: Vec<Step>,
    /// These are left to the program's own threads, since an allocator is slow to take memory back from another.
    spent: Vec<Step>,
}

impl Backlog {
    pub fn new(has_feeder: bool) -> Backlog {
        let (turn, inbox, launches) = Default::default();
        Backlog { turn, inbox, feeder: has_feeder.then(Feeder::default), launches }
    }

    /// Empty arguments, in the memory of a step that is spent.
    pub fn new_arguments(&self) -> Box<Arguments> {
        let mut inbox = lock(&self.inbox);
        let _surplus = if inbox.spent.len() > MOST_SPENT { inbox.spent.pop() } else { None };
        let spent = inbox.spent.pop();
        drop(inbox);
        spent.map_or_else(Box::default, |step| step.1.cleared())
    }

    /// Takes a launch, which waits for [`Self::start`] or whatever else queues them all.
    ///
    /// # Safety
    /// It must be valid, as [`Kernel::launch`](crate::backend::Kernel::launch) has it.
    pub unsafe fn add(&self, program: Arc<dyn Program>, arguments: Box<Arguments>) {
        lock(&self.inbox).steps.push((program, arguments));
    }

    /// Has every step queued: soon by the feeder, or else now.
    pub fn start(&'static self, is_fed: bool) {
        let feeder = self.feeder.as_ref().filter(|_| is_fed);
        if !feeder.is_some_and(|feeder| feeder.wake(|| drop(self.feed()))) {
            drop(self.feed());
        }
    }

    /// Queues every step and then one more, whose refusal is the caller's to deal with.
    ///
    /// # Safety
    /// As for [`Self::add`].
    pub unsafe fn run(&self, program: &dyn Program, arguments: &Arguments) -> Result<()> {
        let _turn = self.feed();
        // SAFETY: passed on to the caller.
        self.launches.fetch_add(unsafe { arguments.run(program) }?, Relaxed);
        Ok(())
    }

    /// Queues every step and lets go of it. Then `visit` may take the reason why one was refused.
    pub fn empty<R>(&self, visit: impl FnOnce(&mut Option<Error>) -> R) -> R {
        let mut turn = self.feed();
        turn.steps.append(&mut lock(&self.inbox).spent);
        turn.steps.clear();
        visit(&mut turn.failure)
    }

    fn feed(&self) -> MutexGuard<'_, Turn> {
        let mut turn = self.take_turn();
        let (Turn { steps, failure }, mut inbox) = (&mut *turn, lock(&self.inbox));
        inbox.spent.append(steps);
        mem::swap(steps, &mut inbox.steps);
        drop(inbox);
        for (program, arguments) in steps {
            // SAFETY: each was a valid launch when it was added, and they are queued in that order.
            match unsafe { arguments.run(&**program) } {
                Ok(launches) => _ = self.launches.fetch_add(launches, Relaxed),
                Err(error) => _ = failure.get_or_insert(error),
            }
        }
        turn
    }

    fn take_turn(&self) -> MutexGuard<'_, Turn> {
        let mut since = None;
        let outcome = loop {
            match self.turn.try_lock() {
                Ok(turn) => return turn,
                Err(TryLockError::Poisoned(poisoned)) => break Err(poisoned),
                Err(TryLockError::WouldBlock) => hint::spin_loop(),
            }
            if since.get_or_insert_with(Instant::now).elapsed() > SPIN {
                break self.turn.lock();
            }
        };
        outcome.unwrap_or_else(|poisoned| {
            let mut turn = poisoned.into_inner();
            turn.failure = Some(internal("launches were lost in a panic".into()));
            self.turn.clear_poison();
            turn
        })
    }
}
