//! Runs numbered tasks on rayon's threads.
//!
//! A task is a `dyn Fn`, so that rayon's generic code is compiled once and not for every caller.

use std::ops::Range;
use std::sync::Mutex;

use clarray_core::backend::Launch;
use clarray_core::device::lock;
use rayon::prelude::*;

use crate::memory::{LINE, address};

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
pub fn run_long_tasks(tasks: usize, task: &(dyn Fn(usize) + Sync)) {
    if tasks == 1 { task(0) } else { (0..tasks).into_par_iter().for_each(task) }
}

/// Runs a long task for each item, which is given the item and its number.
pub fn for_each_mut<'a, T: ?Sized + Send + 'a>(
    items: impl IntoIterator<Item = &'a mut T>,
    task: impl Fn(usize, &mut T) + Sync,
) {
    let items = Vec::from_iter(items.into_iter().map(Mutex::new));
    run_long_tasks(items.len(), &|number| task(number, &mut lock(&items[number])));
}

/// Working memory for the tasks of a launch, which is part of its scratch memory. So a launch that
/// lacks it fails before it has written anything.
pub struct Rooms(Mutex<Vec<usize>>);

impl Rooms {
    fn count(tasks: usize) -> usize {
        if tasks < 2 { 1 } else { tasks.min(rayon::current_num_threads()) }
    }

    /// The scratch memory for tasks that need `each` bytes while they run.
    pub fn bytes(tasks: usize, each: usize) -> usize {
        Rooms::count(tasks) * each.max(1).next_multiple_of(LINE)
    }

    pub fn new(tasks: usize, each: usize) -> Rooms {
        let start = |room| room * each.max(1).next_multiple_of(LINE);
        Rooms(Mutex::new((0..Rooms::count(tasks)).map(start).collect()))
    }

    /// Gives a task memory that no other has. The task must start no tasks of its own.
    pub fn with(&self, launch: &Launch<'_>, task: impl FnOnce(*mut u8)) {
        let start = lock(&self.0).pop().expect("a thread runs one task at a time");
        task(address(launch.scratch.expect("the schedule asked for it")).wrapping_add(start));
        lock(&self.0).push(start);
    }
}
