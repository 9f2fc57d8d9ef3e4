//! When an array is left pending, and when it is computed although nobody has asked for it.

use std::sync::Arc;

use super::agenda::{self, Waiting};
use super::compute::compute;
use super::graph::Graph;
use super::recipe::{Method, Recipe, address};
use crate::device::{Device, Profile, Stats, Storage, check_dtype, move_on};
use crate::dtype::DType;
use crate::error::Result;
use crate::shape::checked_size;

/// The most arrays that a thread leaves pending, and the longest chain of them.
const MOST_PENDING: usize = 64;
const MOST_DEPTH: usize = 8;

/// The bytes that earlier reductions may keep alive, besides what the latest pending array reads.
const MOST_KEPT: usize = 1 << 20;

/// The evaluations after which a small result is stored, though kernels have computed it for themselves.
const MOST_AGE: usize = 4;

/// The array that a method gives, which is pending unless there is a reason to compute it now.
pub(super) fn defer(
    device: &Device,
    dtype: DType,
    shape: &[usize],
    method: Method,
) -> Result<Graph> {
    check_dtype(device, dtype)?;
    let bytes = checked_size(shape, dtype.size())?;
    let recipe = Recipe::new(device, dtype, shape, method);
    let is_urgent = recipe.survey.is_urgent
        || recipe.survey.depth >= MOST_DEPTH
        || bytes == 0
        || bytes as u64 > device.info().max_allocation && !recipe.expands();
    if !is_urgent && !agenda::is_empty() {
        make_room(&recipe);
    }
    let array = recipe.into_array(device);
    let storage = array.checked_memory()?;
    move_on();
    if is_urgent {
        compute(storage)?
    } else {
        agenda::add(storage)
    }
    Ok(array)
}

/// An error is that array's own, and its next use meets it again.
fn try_to_compute(array: &Arc<Storage>) {
    if compute(array).is_err() {
        agenda::forget(array);
    }
}

fn make_room(next: &Recipe) {
    let (waiting, mut kept) = (agenda::waiting(0), 0);
    for (newer, Waiting { storage, recipe, .. }) in waiting.into_reversed().enumerate() {
        let others = recipe.survey.inputs.iter().filter(|input| !next.survey.reads(input.0));
        let bytes: usize = others.map(|input| input.1).sum();
        let holds = bytes > 0 && recipe.shrinks && !recipe.is_used();
        kept += if holds { bytes } else { 0 };
        if newer + 1 >= MOST_PENDING || holds && kept > MOST_KEPT && !shares_an_input(&recipe, next)
        {
            try_to_compute(&storage);
        }
    }
}

fn shares_an_input(a: &Recipe, b: &Recipe) -> bool {
    let largest = a.survey.inputs.iter().max_by_key(|input| input.1);
    largest.is_some_and(|input| b.survey.reads(input.0))
}

/// Computes what keeps more memory alive than it would take. This follows each evaluation and write.
#[inline]
pub(super) fn tidy() {
    if !agenda::is_empty() {
        // The later ones may compute the earlier for themselves, or be all that holds them.
        for Waiting { storage, recipe, age } in agenda::waiting(1).into_reversed() {
            if Arc::strong_count(&storage) > 1
                && recipe.shrinks
                && (!recipe.is_used() || age > MOST_AGE)
            {
                try_to_compute(&storage);
            }
        }
    }
    while let Some(orphan) = Storage::next_orphan() {
        orphan.upgrade().inspect(|large| move_small_views(large));
    }
}

fn move_small_views(large: &Storage) {
    if large.small_views.count() > 0 && large.has_only_a_little_viewed() {
        large.small_views.take().iter().for_each(try_to_compute);
    }
}

/// Frees memory that is to be written of its small views, and of pending arrays that read it.
pub(super) fn release(written: &Storage) {
    move_small_views(written);
    for Waiting { storage, recipe, .. } in agenda::waiting(0).into_reversed() {
        let is_alive = Arc::strong_count(&storage) > 1;
        // Otherwise it is cheaper to copy what is written.
        if is_alive && recipe.survey.reads(address(written)) && recipe.bytes() / 2 <= written.bytes
        {
            try_to_compute(&storage);
        }
    }
}

impl Device {
    /// Computes the pending arrays of this thread that no kernel has used.
    fn compute_pending(&self) -> Result<()> {
        Device::finish_updates();
        let mut outcome = Ok(());
        for Waiting { storage, recipe, .. } in agenda::waiting(0).into_reversed() {
            if storage.device == *self && Arc::strong_count(&storage) > 1 && !recipe.is_used() {
                outcome = outcome.and(compute(&storage).inspect_err(|_| agenda::forget(&storage)));
            }
        }
        outcome
    }

    /// Waits until all the work given so far is done, that of this thread's pending arrays too.
    ///
    /// Reading an array waits by itself, so this is mostly for timing.
    #[doc(alias = "finish")]
    pub fn synchronize(&self) -> Result<()> {
        let pending = self.compute_pending();
        self.wait().and(pending)
    }

    /// Counts of what the device has done, and of the memory it holds.
    pub fn stats(&self) -> Stats {
        Device::finish_updates();
        self.counts()
    }

    /// Turns profiling on or off.
    ///
    /// While it is on, the host waits for the device before and after each kernel and times it
    /// by its own clock. A time therefore includes some microseconds for the launch, and small steps
    /// do not share one.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::<f32>::ones(&device, 1000)?;
    /// device.set_profiling(true);
    /// (&x * 2.0).eval()?;
    /// let profile = device.take_profile();
    /// assert_eq!((profile.kernels[0].launches, profile.kernels[0].bytes), (1, 8000));
    /// println!("{profile}");
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn set_profiling(&self, on: bool) {
        // An array that cannot be computed says so when it is used.
        let _ = self.compute_pending();
        self.state.profiler.set(on);
    }

    /// Returns what profiling has recorded, and forgets it. Pending arrays are computed first.
    pub fn take_profile(&self) -> Profile {
        let _ = self.compute_pending();
        self.state.profiler.take()
    }
}
