//! What stands between the engine and a backend's queue: builds, steps that are held back, and waits.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{hint, mem};

use super::batch::{Batch, Maps, Room, SmallMap, Step, Steps, one_group};
use super::cache::Compiled;
use super::feeder::Feeder;
use super::{Device, lock, move_on};
use crate::dtype::Prim;
use crate::error::{Result, unsupported};
use crate::geometry::LayoutClass;
use crate::ir::Verified;
use crate::lower::{Mergeable, merge};

/// The most arguments of a kernel. A device may allow thousands, but NVIDIA's compiler takes minutes
/// over that many streams.
pub(crate) const MAX_WORDS: usize = 320;
/// The arguments that a backend may add to a merged kernel.
const SPARE_WORDS: usize = 4;

/// How long a wait for the feeder's launches goes without sleep, since waking takes longer than several of them.
const SPIN: Duration = Duration::from_micros(100);

/// The steps that have not been queued. Those in the batch come before those in the inbox.
#[derive(Default)]
pub(super) struct Backlog {
    /// Whoever queues steps holds this, with the list that they were last taken from.
    batch: Mutex<(Batch, Steps)>,
    /// Held only for a moment, and after the batch.
    inbox: Mutex<Inbox>,
    /// Whether there may be any steps, so that the common case takes no lock. It changes under the inbox's.
    is_holding: AtomicBool,
    feeder: Option<Feeder>,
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
    pub fn new(has_feeder: bool) -> Backlog {
        Backlog { feeder: has_feeder.then(Feeder::default), ..Backlog::default() }
    }

    pub fn with_batch<R>(&self, visit: impl FnOnce(&mut Batch) -> R) -> R {
        visit(&mut lock(&self.batch).0)
    }

    #[inline]
    fn end_streak(&self) {
        self.feeder.iter().for_each(Feeder::end_streak);
    }

    fn lock_batch(&self) -> MutexGuard<'_, (Batch, Steps)> {
        let mut since = None;
        loop {
            match self.batch.try_lock() {
                Ok(batch) => return batch,
                Err(_) if since.get_or_insert_with(Instant::now).elapsed() > SPIN => {
                    return lock(&self.batch);
                }
                Err(_) => hint::spin_loop(),
            }
        }
    }
}

impl Device {
    pub(crate) fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Compiled> {
        static LOG: LazyLock<bool> = LazyLock::new(|| {
            let topics = std::env::var("CLARRAY_LOG").unwrap_or_default();
            topics.split(',').any(|topic| topic.trim().eq_ignore_ascii_case("kernels"))
        });
        let (state, begin) = (self.state, Instant::now());
        if !self.info().f64 && kernel.uses(Prim::F64) {
            return Err(unsupported(self.to_string(), Prim::F64.to_string()));
        }
        let program =
            Arc::<dyn crate::backend::Program>::from(state.backend.compile(kernel, class)?);
        state.compiles.fetch_add((!program.is_cached()).into(), Relaxed);
        let number = state.programs.fetch_add(1, Relaxed) + 1;
        let name = format!("{}#{number}", kernel.name);
        if *LOG {
            eprintln!(
                "// clarray {} {name} for {self} in {:.1?}\n{}",
                if program.is_cached() { "loaded" } else { "built" },
                begin.elapsed(),
                program.source()
            );
        }
        let map = state.lone_group.and_then(|_| Mergeable::new(kernel, class));
        let small =
            map.map(|map| SmallMap { number, program: program.clone(), map, launches: 0.into() });
        Ok(Compiled { name, program, can_fault: kernel.can_fault(), small: small.map(Arc::new) })
    }

    /// The numbers and pointers that one kernel may take, each of which may need eight bytes.
    pub(crate) fn words(&self) -> usize {
        (self.info().max_parameter_bytes / 8).min(MAX_WORDS)
    }

    fn room(&self) -> Room {
        let words = self.words().saturating_sub(SPARE_WORDS);
        Room { words, elements: self.state.lone_group.map_or(0, |group| group.elements) }
    }

    /// Counts a launch, and says whether it is better left to the feeder.
    #[inline]
    pub(crate) fn feeds_next(&self) -> bool {
        self.state.backlog.feeder.as_ref().is_some_and(Feeder::wants_next)
    }

    /// Takes a launch, to be queued before the next command that is not held.
    ///
    /// # Safety
    /// As for [`Batch::take`].
    pub(crate) unsafe fn hold(&self, step: Box<Step>, is_fed: bool) {
        let (backlog, device) = (&self.state.backlog, self.clone());
        let mut inbox = lock(&backlog.inbox);
        inbox.steps.push(step);
        backlog.is_holding.store(true, Release);
        let (wanted, _spent) = (inbox.wanted.pop(), [inbox.spent.pop(), inbox.spent.pop()]);
        drop(inbox);
        let feeder = backlog.feeder.as_ref().filter(|_| is_fed);
        if !feeder.is_some_and(|feeder| feeder.wake(move || device.feed(|_| ()))) {
            self.feed(|_| ());
        }
        wanted.inspect(|steps| self.build_merged(steps));
    }

    /// Passes the inbox to the batch, and calls `then` with that.
    fn feed<R>(&self, then: impl FnOnce(&mut Batch) -> R) -> R {
        let (backlog, room) = (&self.state.backlog, self.room());
        let (batch, steps) = &mut *backlog.lock_batch();
        let mut inbox = lock(&backlog.inbox);
        mem::swap(steps, &mut inbox.steps);
        inbox.wanted.append(&mut batch.wanted);
        inbox.spent.append(&mut batch.spent);
        drop(inbox);
        // SAFETY: `hold` was given valid launches.
        let launches = steps.drain(..).map(|step| unsafe { batch.take(step, room) }).sum();
        self.state.launches.fetch_add(launches, Relaxed);
        then(batch)
    }

    fn build_merged(&self, steps: &[Arc<SmallMap>]) {
        let size = self.state.lone_group.expect("steps were held").size;
        let kernel = merge(&Vec::from_iter(steps.iter().map(|step| &step.map)), size);
        // If the device refuses it, the steps go on running one by one.
        let built = kernel.and_then(|kernel| self.compile(&kernel, &one_group().class())).ok();
        let run = steps.iter().map(|step| step.number).collect();
        self.state.backlog.with_batch(|batch| batch.keep(run, built.map(|built| built.program)));
    }

    /// Queues the steps that are held. Every other command must come after this.
    #[inline]
    pub(crate) fn launch_held(&self) {
        self.state.backlog.end_streak();
        self.launch_held_before_a_launch();
    }

    /// The same, where the feeder may still take the launches that follow.
    #[inline]
    pub(crate) fn launch_held_before_a_launch(&self) {
        if self.state.backlog.is_holding.load(Acquire) {
            self.with_emptied_batch(|_| ());
        }
    }

    fn with_emptied_batch<R>(&self, then: impl FnOnce(&mut Batch) -> R) -> R {
        let backlog = &self.state.backlog;
        self.feed(|batch| {
            self.state.launches.fetch_add(batch.launch_all(self.room()), Relaxed);
            // Another thread may have left a step meanwhile.
            let mut inbox = lock(&backlog.inbox);
            backlog.is_holding.store(!inbox.steps.is_empty(), Release);
            batch.spent.append(&mut inbox.spent);
            drop(inbox);
            batch.spent.clear();
            then(batch)
        })
    }

    /// Runs a call that waits for the queue, and records what has become of the commands.
    pub(super) fn wait_by(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.state.timeline.wait(|| {
            self.state.backlog.end_streak();
            let failure = self
                .state
                .lone_group
                .and_then(|_| self.with_emptied_batch(|batch| batch.failure.take()));
            let outcome = wait();
            failure.map_or(outcome, Err)
        })
    }

    /// Waits for every command so far. Pending arrays stay as they are.
    pub(crate) fn wait(&self) -> Result<()> {
        move_on();
        self.wait_by(|| self.state.backend.synchronize())
    }
}
