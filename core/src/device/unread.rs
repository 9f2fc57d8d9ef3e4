//! Notices memory that is written and then dropped with nothing read in between.
//!
//! Such a write was for nothing. Whoever [watches](Unread::watch) it knows which array the program
//! must have meant to change.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::lock;

/// What to do about a write that is lost.
pub type Report = Arc<dyn Fn() + Send + Sync>;

thread_local! {
    static READS: Cell<u64> = const { Cell::new(0) };
}

/// A thread, and how often it has read an array or waited for a device. Other threads do not change
/// it, so what is reported does not depend on their timing.
#[derive(Clone, Copy, PartialEq)]
struct Moment(usize, u64);

impl Moment {
    fn now() -> Moment {
        READS.with(|reads| Moment(std::ptr::from_ref(reads).addr(), reads.get()))
    }
}

/// Records that this thread has gone on to other work, so that none of its writes so far is lost.
pub fn move_on() {
    READS.set(READS.get() + 1);
}

/// The state of one buffer.
#[derive(Default)]
pub struct Unread {
    /// Whether `write` counts, so that the common case takes no lock.
    is_watched: AtomicBool,
    write: Mutex<Option<(Moment, Report)>>,
}

impl Unread {
    /// Has `report` called if the buffer, which has just been written, is dropped next.
    pub fn watch(&self, report: Report) {
        *lock(&self.write) = Some((Moment::now(), report));
        self.is_watched.store(true, Relaxed);
    }

    pub fn note_read(&self) {
        move_on();
        if self.is_watched.load(Relaxed) {
            self.is_watched.store(false, Relaxed);
        }
    }

    /// A command may be queued after its target is watched, and read other buffers.
    pub fn note_write(&self) {
        if self.is_watched.load(Relaxed) {
            lock(&self.write).iter_mut().for_each(|write| write.0 = Moment::now());
        }
    }

    /// Ends the watch, and gives what would have been called if the buffer were dropped now.
    pub fn take_report(&self) -> Option<Report> {
        if !self.is_watched.load(Relaxed) {
            return None;
        }
        self.is_watched.store(false, Relaxed);
        lock(&self.write).take().filter(|write| write.0 == Moment::now()).map(|write| write.1)
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        if let Some(report) = self.take_report().filter(|_| !std::thread::panicking()) {
            report();
        }
    }
}
