//! Lets rayon's threads help with a caller's work, as far as they are free.
//!
//! A caller waits only for those that have begun. In a scope it would wait for every thread that it woke, and
//! meanwhile run other jobs of the pool, which might in turn wait for it.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};
use std::{hint, mem};

use clarray_core::device::lock;

/// How long a caller waits for the last helpers without sleep, since waking takes about as long.
const SPIN: Duration = Duration::from_micros(50);

/// What each thread does, given its number.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

/// Where one caller's helpers look for work. One that comes too late for a launch may help with the next.
#[derive(Default)]
struct Board {
    /// The work and its most threads. A helper holds the lock for as long as it uses them.
    work: RwLock<Option<(Work<'static>, usize)>>,
    begun: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

thread_local! {
    static BOARD: Cell<Option<Arc<Board>>> = const { Cell::new(None) };
}

/// Calls `work` with 0 on this thread, and with other numbers below `threads` on any that come before that returns.
pub fn with_helpers(threads: usize, work: Work<'_>) {
    let board = BOARD.try_with(Cell::take).ok().flatten().unwrap_or_default();
    board.begun.store(1, Relaxed);
    // SAFETY: it is used only under the lock, and is taken back below. Nothing before that unwinds.
    board.post(Some((unsafe { mem::transmute::<Work<'_>, Work<'static>>(work) }, threads)));
    board.take_part(0, threads, work);
    board.post(None);
    let panic = lock(&board.panic).take();
    let _ = BOARD.try_with(|kept| kept.set(Some(board)));
    if let Some(panic) = panic {
        resume_unwind(panic);
    }
}

impl Board {
    fn post(&self, work: Option<(Work<'static>, usize)>) {
        let mut since = None;
        while since.is_none_or(|since: Instant| since.elapsed() < SPIN) {
            if let Ok(mut posted) = self.work.try_write() {
                return *posted = work;
            }
            since.get_or_insert_with(Instant::now);
            hint::spin_loop();
        }
        *self.work.write().unwrap_or_else(PoisonError::into_inner) = work;
    }

    /// Does the work of one thread, after it has called for two more unless enough are on their way.
    fn take_part(self: &Arc<Board>, own: usize, threads: usize, work: Work<'_>) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for _ in 2 * own + 1..threads.min(2 * own + 3) {
                if Arc::strong_count(self) < 2 * threads {
                    let board = self.clone();
                    rayon::spawn(move || board.help());
                }
            }
            work(own)
        }));
        if let Err(panic) = outcome {
            *lock(&self.panic) = Some(panic);
        }
    }

    fn help(self: Arc<Board>) {
        if let Ok(posted) = self.work.try_read()
            && let Some((work, threads)) = *posted
            && let own = self.begun.fetch_add(1, Relaxed)
            && own < threads
        {
            self.take_part(own, threads, work);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_caller_does_not_wait_for_a_pool_that_is_busy() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
        let (turns, calls) = (Barrier::new(2), AtomicUsize::new(0));
        pool.broadcast(|context| {
            turns.wait();
            if context.index() == 0 {
                (0..1000).for_each(|_| with_helpers(2, &|_| _ = calls.fetch_add(1, Relaxed)));
                assert_eq!(Arc::strong_count(&BOARD.take().unwrap()), 4);
            }
            turns.wait();
        });
        assert_eq!(calls.into_inner(), 1000);
    }

    #[test]
    fn a_helpers_panic_reaches_the_caller() {
        let (pool, both) = (rayon::ThreadPoolBuilder::new().num_threads(2), Barrier::new(2));
        let work = |own: usize| {
            both.wait();
            assert_eq!(own, 0);
        };
        let run = || catch_unwind(AssertUnwindSafe(|| with_helpers(2, &work)));
        assert!(pool.build().unwrap().install(run).is_err());
    }
}
