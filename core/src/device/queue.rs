//! What stands between the engine and a backend's queue: builds, steps that are held back, and waits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::batch::{Code, ONE_GROUP, Run, SmallMap, words};
use super::cache::Compiled;
use super::feeder::Feeder;
use super::{Arguments, Device, lock, move_on};
use crate::dtype::Prim;
use crate::error::{Error, Result, unsupported};
use crate::geometry::LayoutClass;
use crate::ir::Verified;
use crate::lower::{Mergeable, merge};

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

    /// The numbers and pointers that one kernel may take.
    pub(crate) fn words(&self) -> usize {
        words(self.info())
    }

    /// Counts a launch, and says whether it is better left to the feeder.
    #[inline]
    pub(crate) fn feeds_next(&self) -> bool {
        self.state.backlog.feeder.as_ref().is_some_and(Feeder::wants_next)
    }

    #[inline]
    fn end_streak(&self) {
        self.state.backlog.feeder.iter().for_each(Feeder::end_streak);
    }

    /// Takes a launch, to be queued before the next command that is not held.
    ///
    /// # Safety
    /// As for [`Batch::take`](super::batch::Batch::take).
    pub(crate) unsafe fn hold(&self, code: Code<'_>, fill: &dyn Fn(&mut Arguments), is_fed: bool) {
        let (state, mut batch) = (self.state, lock(&self.state.batch));
        state.is_holding.store(true, Release);
        // SAFETY: passed on to the caller.
        let has_added = unsafe { batch.take(code, fill, &state.backlog) };
        let wanted = batch.wanted.pop();
        drop(batch);
        if has_added {
            state.backlog.start(is_fed);
        }
        if let Some((run, steps)) = wanted {
            self.build_merged(run, &steps);
        }
    }

    fn build_merged(&self, run: Run, steps: &[Arc<SmallMap>]) {
        let size = self.state.lone_group.expect("steps were held").size;
        let kernel = merge(&Vec::from_iter(steps.iter().map(|step| &step.map)), &run.tables, size);
        // If the device refuses it, the steps go on running one by one.
        let built = kernel.and_then(|kernel| self.compile(&kernel, &ONE_GROUP.class())).ok();
        lock(&self.state.batch).keep(run, built.map(|built| built.program));
    }

    /// Queues the steps that are held. Every other command must come after this.
    #[inline]
    pub(crate) fn launch_held(&self) {
        self.end_streak();
        self.launch_held_before_a_launch();
    }

    /// The same before a command of the user's own, whose end need not be a wait that hears of a refused step.
    pub(crate) fn launch_held_and_report(&self) {
        if let Some(error) = self.refusal() {
            let _ = self.state.timeline.wait(|| Err(error));
        }
    }

    /// The same, where the feeder may still take the launches that follow.
    #[inline]
    pub(crate) fn launch_held_before_a_launch(&self) {
        if self.state.is_holding.load(Acquire) {
            self.queue_every_step(false);
        }
    }

    /// Queues every step, and tells why one was refused, if that has not been told yet.
    fn refusal(&self) -> Option<Error> {
        self.end_streak();
        self.state.is_holding.load(Acquire).then(|| self.queue_every_step(true))?
    }

    fn queue_every_step(&self, takes_failure: bool) -> Option<Error> {
        let (state, mut batch) = (self.state, lock(&self.state.batch));
        batch.release_all(&state.backlog);
        state.backlog.empty(|failure| {
            let taken = failure.take_if(|_| takes_failure);
            state.is_holding.store(failure.is_some(), Release);
            taken
        })
    }

    /// Runs a call that waits for the queue, and records what has become of the commands.
    pub(super) fn wait_by(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.state.timeline.wait(|| {
            let failure = self.refusal();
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
