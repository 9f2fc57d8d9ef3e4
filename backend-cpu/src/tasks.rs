//! Runs numbered tasks on rayon's threads.
//!
//! A task is a `dyn Fn`, so that rayon's generic code is compiled once and not for every caller.

use std::ops::Range;
use std::sync::Mutex;

use clarray_core::device::lock;
use rayon::prelude::*;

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
    (0..tasks).into_par_iter().for_each(task);
}

/// Runs a long task for each item, which is given the item and its number.
pub fn for_each_mut<'a, T: ?Sized + Send + 'a>(
    items: impl IntoIterator<Item = &'a mut T>,
    task: impl Fn(usize, &mut T) + Sync,
) {
    let items = Vec::from_iter(items.into_iter().map(Mutex::new));
    run_long_tasks(items.len(), &|number| task(number, &mut lock(&items[number])));
}
