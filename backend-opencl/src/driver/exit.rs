//! Lets the driver's work end before the process does.
//!
//! A driver may build and run kernels on threads of its own, which crash if `exit` destroys its
//! compiler under them, as with PoCL 3.1. The handlers of `atexit` run newest first, and a compiler
//! adds more of them as it is first used, so ours is added again and again.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};
use std::{process, thread};

use clarray_core::device::{lock, stop_feeders};

use super::handles::Queue;
use super::turn::{IS_THE_ONE_TO_EXIT, hold_others_back};

/// The longest that an exit waits, since a queue may be held up by a user event for ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// The most threads that add a handler as they end. None can be taken away.
const MAX_SENTRIES: usize = 4096;

static QUEUES: Mutex<Vec<Weak<Queue>>> = Mutex::new(Vec::new());
/// The process that made them. In a child that it has forked, the driver's threads are gone.
static OWNER: OnceLock<u32> = OnceLock::new();
/// The builds and launches that have begun, and that have returned.
static BEGUN: AtomicUsize = AtomicUsize::new(0);
static ENDED: AtomicUsize = AtomicUsize::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);

/// Is dropped when its thread ends or calls `exit`, which is before any handler runs.
struct Sentry {
    /// The main thread ends only with the process.
    is_main: bool,
}

impl Drop for Sentry {
    fn drop(&mut self) {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if self.is_main {
            drain();
        } else if COUNT.fetch_add(1, SeqCst) < MAX_SENTRIES {
            add_handler();
        }
    }
}

thread_local! {
    static SENTRY: Sentry = Sentry { is_main: is_main_thread() };
}

/// Elsewhere than on Linux, the main thread is treated as any other.
fn is_main_thread() -> bool {
    // SAFETY: the call has no conditions.
    #[cfg(target_os = "linux")]
    return unsafe { libc::syscall(libc::SYS_gettid) } == libc::c_long::from(process::id() as i32);
    #[cfg(not(target_os = "linux"))]
    false
}

pub fn post_sentry() {
    // Windows stops every other thread before it runs any destructor.
    if cfg!(unix) {
        let _ = SENTRY.try_with(|_| ());
    }
}

fn add_handler() {
    // SAFETY: the function lasts as long as its library is loaded, and does not unwind.
    #[cfg(unix)]
    unsafe {
        libc::atexit(drain)
    };
}

pub fn drain_at_exit(queue: &Arc<Queue>) {
    OWNER.get_or_init(process::id);
    drop(postpone());
    let mut queues = lock(&QUEUES);
    queues.retain(|queue| queue.strong_count() > 0);
    queues.push(Arc::downgrade(queue));
}

/// A call that an exit waits for.
pub struct Call(());

impl Drop for Call {
    fn drop(&mut self) {
        if (ENDED.fetch_add(1, SeqCst) + 1).is_power_of_two() {
            add_handler();
        }
    }
}

/// Keeps the process from exiting during a call, or if it has begun to, holds this thread back.
pub fn postpone() -> Call {
    post_sentry();
    BEGUN.fetch_add(1, SeqCst);
    if IS_EXITING.load(SeqCst) && !IS_THE_ONE_TO_EXIT.get() {
        ENDED.fetch_add(1, SeqCst);
        // Not for ever, since a destructor may yet join this thread.
        thread::sleep(2 * PATIENCE);
        BEGUN.fetch_add(1, SeqCst);
    }
    Call(())
}

extern "C" fn drain() {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if OWNER.get() != Some(&process::id()) || HAS_BEGUN.swap(true, SeqCst) {
        return;
    }
    IS_THE_ONE_TO_EXIT.set(true);
    let finish = || {
        // One that was held back would keep its device from the destructors that are still to run.
        stop_feeders();
        IS_EXITING.store(true, SeqCst);
        while ENDED.load(SeqCst) != BEGUN.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
        let queues = lock(&QUEUES).clone();
        for queue in queues.iter().filter_map(Weak::upgrade) {
            let _ = queue.finish();
        }
        hold_others_back(2 * PATIENCE);
    };
    // On a thread of its own, which can be left behind, and whose thread-locals are all alive.
    let (finishing, start) = (thread::Builder::new().spawn(finish), Instant::now());
    while finishing.as_ref().is_ok_and(|it| !it.is_finished()) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_micros(200));
    }
    IS_EXITING.store(true, SeqCst);
}
