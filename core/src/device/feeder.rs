//! A thread that queues launches while the program's own goes on to plan the next.
//!
//! A GPU's driver takes about as long over a launch as the engine does, so a loop of short kernels runs up to twice
//! as fast. The thread only does early what the next command that is not held would do, and nobody waits for it
//! to wake.

use std::hint;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, RwLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// The launches with no other command between them, after which more are to be expected.
const STREAK: usize = 12;

/// How long the thread looks for more before it sleeps. To wake it costs as much as a launch.
const VIGIL: Duration = Duration::from_micros(200);

/// Each feeder reads this for as long as it feeds.
static ARE_STOPPED: RwLock<bool> = RwLock::new(false);

/// Waits until no feeder is in a driver, and keeps them all out from then on, as a process that exits must.
pub fn stop_feeders() {
    let _ = ARE_STOPPED.write().map(|mut are_stopped| *are_stopped = true);
}

#[derive(Default)]
pub(super) struct Feeder {
    streak: AtomicUsize,
    has_work: Apart<AtomicBool>,
    /// Holds nothing if the system has refused a thread.
    thread: OnceLock<Option<Thread>>,
}

/// In cache lines of its own, since the feeder and the program's thread use its neighbours at other times.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Apart<T>(T);

impl<T> Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Feeder {
    /// Counts a launch, and says whether the thread should make it.
    pub fn wants_next(&self) -> bool {
        let streak = self.streak.load(Relaxed);
        if streak < STREAK {
            self.streak.store(streak + 1, Relaxed);
        }
        streak >= STREAK
    }

    #[inline]
    pub fn end_streak(&self) {
        self.streak.store(0, Relaxed);
    }

    /// Has `feed` called soon, unless there is no thread for that. It must always be the same.
    pub fn wake(&'static self, feed: impl Fn() + Send + 'static) -> bool {
        let start = || {
            let builder = thread::Builder::new().name("clarray feeder".into());
            Some(builder.spawn(move || self.serve(feed)).ok()?.thread().clone())
        };
        self.has_work.store(true, Relaxed);
        self.thread.get_or_init(start).as_ref().inspect(|thread| thread.unpark()).is_some()
    }

    fn serve(&self, feed: impl Fn()) {
        let mut idle_since = Instant::now();
        loop {
            if self.has_work.load(Relaxed) {
                // The lock that `feed` takes orders this before any later step's wake.
                self.has_work.store(false, Relaxed);
                match ARE_STOPPED.read().as_deref() {
                    Ok(false) => feed(),
                    _ => return,
                }
            } else if idle_since.elapsed() < VIGIL {
                hint::spin_loop();
                continue;
            } else {
                self.end_streak();
                thread::park();
            }
            idle_since = Instant::now();
        }
    }
}
