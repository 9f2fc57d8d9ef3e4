//! What stands between the engine and a backend's queue: builds, steps that are held back, and waits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, LazyLock, MutexGuard};
use std::time::Instant;

use super::batch::{Batch, Held, Room, SmallMap, one_group};
use super::cache::Compiled;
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

    /// Takes a launch, to be queued before the next command that is not held.
    ///
    /// # Safety
    /// As for [`Batch::hold`].
    pub(crate) unsafe fn hold(&self, step: Held) {
        let mut batch = lock(&self.state.batch);
        self.state.is_holding.store(true, Release);
        // SAFETY: passed on to the caller.
        let launches = unsafe { batch.hold(step, self.room()) };
        self.state.launches.fetch_add(launches, Relaxed);
        if let Some(steps) = batch.wanted.take() {
            drop(batch);
            self.build_merged(&steps);
        }
    }

    fn build_merged(&self, steps: &[Arc<SmallMap>]) {
        let size = self.state.lone_group.expect("steps were held").size;
        let kernel = merge(&Vec::from_iter(steps.iter().map(|step| &step.map)), size);
        // If the device refuses it, the steps go on running one by one.
        let built = kernel.and_then(|kernel| self.compile(&kernel, &one_group().class())).ok();
        let run = steps.iter().map(|step| step.number).collect();
        lock(&self.state.batch).keep(run, built.map(|built| built.program));
    }

    /// Queues the steps that are held. Every other command must come after this.
    #[inline]
    pub(crate) fn launch_held(&self) {
        if self.state.is_holding.load(Acquire) {
            drop(self.emptied_batch());
        }
    }

    fn emptied_batch(&self) -> MutexGuard<'_, Batch> {
        let mut batch = lock(&self.state.batch);
        self.state.launches.fetch_add(batch.launch_all(self.room()), Relaxed);
        self.state.is_holding.store(false, Release);
        batch
    }

    /// Runs a call that waits for the queue, and records what has become of the commands.
    pub(super) fn wait_by(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        self.state.timeline.wait(|| {
            let failure = self.state.lone_group.and_then(|_| self.emptied_batch().failure.take());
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
