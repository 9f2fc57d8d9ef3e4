//! What stands between the engine and a backend's queue: builds, steps that are held back, and waits.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use super::batch::{SmallMap, Step, one_group, words};
use super::cache::Compiled;
use super::{Device, move_on};
use crate::dtype::Prim;
use crate::error::{Result, unsupported};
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
        self.state.backlog.feeds_next()
    }

    /// Takes a launch, to be queued before the next command that is not held.
    ///
    /// # Safety
    /// The step must be a valid launch, as [`Kernel::launch`](crate::backend::Kernel::launch) has it.
    pub(crate) unsafe fn hold(&self, step: Box<Step>, is_fed: bool) {
        // SAFETY: passed on to the caller.
        unsafe { self.state.backlog.hold(step, is_fed) }.inspect(|steps| self.build_merged(steps));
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

    /// The same before a command of the user's own, whose end need not be a wait that hears of a refused step.
    pub(crate) fn launch_held_and_report(&self) {
        self.state.backlog.end_streak();
        if let Some(error) = self.state.backlog.refusal() {
            let _ = self.state.timeline.wait(|| Err(error));
        }
    }

    /// The same, where the feeder may still take the launches that follow.
    #[inline]
    pub(crate) fn launch_held_before_a_launch(&self) {
        self.state.backlog.launch_all();
    }

    /// Runs a call that waits for the queue, and records what has become of the commands.
    pub(super) fn wait_by(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.state.timeline.wait(|| {
            self.state.backlog.end_streak();
            let failure = self.state.backlog.refusal();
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
