//! Runs numbered tasks on rayon's threads.
//!
//! A task is a `dyn Fn`, so that rayon's generic code is compiled once and not for every caller.

use std::cell::Cell;
use std::iter;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use clarray_core::backend::Launch;
use clarray_core::device::lock;

use crate::helpers::with_helpers;
use crate::memory::{LINE, Memory, Spare, address};

/// The cheap operations on a lane that make one task.
pub const TASK_COST: usize = 1 << 17;

/// The part of `0..len` that task number `task` takes, when each takes `share`.
pub fn share_of(task: usize, share: usize, len: usize) -> Range<usize> {
    task * share..((task + 1) * share).min(len)
}

/// Runs tasks of about ten microseconds or more each. A few of them are done sooner here than
/// sleeping threads can be woken.
pub fn run_tasks(tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    if tasks < 4 { (0..tasks).for_each(task) } else { run_long_tasks(tasks, task) }
}

/// Runs tasks that are each worth waking a thread for.
///
/// The caller takes its part, where a parallel iterator would put it to sleep and wake it again. Each
/// thread starts on a run of its own, which in a time loop it finds in its cache, and then helps the others.
pub fn run_long_tasks(tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    let threads = if tasks > 1 { rayon::current_num_threads().min(tasks) } else { 1 };
    if threads == 1 {
        return (0..tasks).for_each(task);
    }
    let start = |run: usize| run * tasks / threads;
    let runs = Vec::from_iter((0..threads).map(|run| Next(start(run).into())));
    with_helpers(threads, &|own| {
        for run in (own..threads).chain(0..own) {
            let next = || runs[run].0.fetch_add(1, Relaxed);
            iter::repeat_with(next).take_while(|&it| it < start(run + 1)).for_each(task);
        }
    });
}

/// The next task of a run, in a cache line of its own.
#[repr(align(128))]
struct Next(AtomicUsize);

/// Runs a long task for each item, which is given the item and its number.
pub fn for_each_mut<'a, T: ?Sized + Send + 'a>(
    items: impl IntoIterator<Item = &'a mut T>,
    task: impl Fn(usize, &mut T) + Sync,
) {
    let items = Vec::from_iter(items.into_iter().map(Mutex::new));
    run_long_tasks(items.len(), &|number| task(number, &mut lock(&items[number])));
}

/// The most bytes of a room that a task takes for itself, as it does its registers.
const SMALL_ROOM: usize = 256 << 10;

/// Working memory for the tasks of a launch. Unless it is small, it is part of the launch's scratch memory.
/// So a launch that lacks it fails before it has written anything.
pub struct Rooms {
    each: usize,
    /// Where those in scratch memory start, while no task has them.
    free: Mutex<Vec<usize>>,
}

impl Rooms {
    fn count(tasks: usize, each: usize) -> usize {
        if each <= SMALL_ROOM { 0 } else { tasks.clamp(1, rayon::current_num_threads()) }
    }

    /// The scratch memory for tasks that need `each` bytes while they run.
    pub fn bytes(tasks: usize, each: usize) -> usize {
        Rooms::count(tasks, each) * each.next_multiple_of(LINE)
    }

    pub fn new(tasks: usize, each: usize) -> Rooms {
        let start = |room| room * each.next_multiple_of(LINE);
        Rooms { each, free: Mutex::new((0..Rooms::count(tasks, each)).map(start).collect()) }
    }

    /// Gives a task memory that no other has. The task must start no tasks of its own.
    pub fn with(&self, launch: &Launch<'_>, task: impl FnOnce(*mut u8)) {
        if self.each <= SMALL_ROOM {
            return task(Spare::take(&SPARE, self.each).start());
        }
        let start = lock(&self.free).pop().expect("a thread runs one task at a time");
        task(address(launch.scratch.expect("the schedule asked for it")).wrapping_add(start));
        lock(&self.free).push(start);
    }
}

thread_local! {
    /// The thread's last small room.
    static SPARE: Cell<Option<Memory>> = const { Cell::new(None) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_runs_once_whatever_the_threads() {
        for threads in [1, 2, 5, 16] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            for tasks in [0, 1, 3, 16, 101] {
                let counts = Vec::from_iter((0..tasks).map(|_| AtomicUsize::new(0)));
                pool.install(|| run_long_tasks(tasks, &|it| _ = counts[it].fetch_add(1, Relaxed)));
                assert!(
                    counts.iter().all(|count| count.load(Relaxed) == 1),
                    "{tasks} on {threads}"
                );
            }
        }
    }
}
