//! Carries out plans: computes pending arrays, and then what reads them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::graph::{Args, Graph, Node};
use super::job::Job;
use super::plan::{Planner, Reader, Task};
use super::recipe::{Method, Recipe};
use super::submit::Output;
use crate::device::{Device, Storage};
use crate::error::Result;
use crate::few::Few;
use crate::lower::Form;
use crate::shape::checked_size;

impl Planner<'_> {
    /// Computes the arrays that come first. Each is freed as soon as those that read it are done.
    pub(super) fn prepare(&mut self) -> Result<()> {
        self.inlined.drain(..).for_each(|recipe| _ = recipe.uses.fetch_add(1, Relaxed));
        while let Some((storage, _)) = self.first.front() {
            compute_before(storage, &self.blocked)?;
            self.first.pop_front();
        }
        Ok(())
    }
}

impl Task {
    /// Calls `visit` with the job whose outputs are in these arrays.
    pub(super) fn with_job<R>(&self, arrays: &[&Storage], visit: impl FnOnce(Job<'_>) -> R) -> R {
        let outputs =
            Few::<Output<'_>, 4>::from_iter(arrays.iter().copied().cycle().zip(&self.places));
        let roots = Few::<&Graph, 4>::from_iter(&self.roots);
        let Task { shape, form, axes, .. } = self;
        visit(Job {
            device: &arrays[0].device,
            shape,
            roots: &roots,
            outputs: &outputs,
            form: *form,
            axes,
        })
    }
}

/// Gives a pending array its memory and its values. If that fails, it stays pending.
pub(super) fn compute(storage: &Arc<Storage>) -> Result<()> {
    compute_before(storage, &[])
}

/// The same for one that others wait for, which have these addresses.
fn compute_before(storage: &Arc<Storage>, blocked: &[usize]) -> Result<()> {
    let Some(recipe) = Recipe::of(storage) else { return Ok(()) };
    if let Method::Updates(run) = &recipe.method {
        run.finish();
        return Ok(());
    }
    Device::finish_updates();
    let mut planner = Planner::new(&storage.device);
    planner.blocked.extend_from_slice(blocked);
    let work = planner.array(storage, &recipe);
    planner.prepare()?;
    let mut fresh = Few::<Storage, 3>::new();
    for (_, recipe) in &work.arrays {
        fresh.push(Storage::new(
            &storage.device,
            checked_size(&recipe.shape, recipe.dtype.size())?,
        )?);
    }
    let arrays = Few::<&Storage, 4>::from_iter(&fresh);
    work.tasks.iter().try_for_each(|task| task.with_job(&arrays, |job| job.run_planned()))?;
    work.arrays.iter().zip(&fresh).for_each(|(array, fresh)| array.0.fill(fresh));
    Ok(())
}

/// Computes a pending reduction that nothing else can see straight into part of an array, of which the
/// caller has the sole use, and says whether it could.
pub(super) fn reduce_into(part: &Node, source: &Graph) -> Result<bool> {
    let Some(storage) = source.memory() else { return Ok(false) };
    let is_it = |recipe: &Arc<Recipe>| {
        Arc::strong_count(source) + Arc::strong_count(storage) == 2
            && (source.dtype, part.layout.len()) == (recipe.dtype, recipe.len())
            && source.layout.is_all_of(&recipe.shape)
            && recipe.reduction().is_some()
    };
    let Some(recipe) = Recipe::of(storage).filter(is_it) else { return Ok(false) };
    let mut planner = Planner::new(&storage.device);
    let mut work = planner.array(storage, &recipe);
    // One that shares its pass is left to that.
    let [task] = &mut work.tasks[..] else { return Ok(false) };
    let [place] = &mut task.places[..] else { return Ok(false) };
    let Some(own) = part.layout.reshape(&place.shape) else { return Ok(false) };
    *place = own;
    planner.prepare()?;
    task.with_job(&[part.storage()?], |job| job.run_planned()).map(|()| true)
}

/// Graphs of the same values that hold nothing pending, for a kernel over `shape`.
pub(super) fn planned(
    device: &Device,
    roots: &[&Graph],
    shape: &[usize],
    reader: Reader,
) -> Result<Args> {
    roots.iter().try_for_each(|root| root.check())?;
    let mut planner = Planner::new(device);
    let roots = planner.roots(roots, shape, reader);
    planner.prepare()?;
    Ok(roots)
}

/// The same for what is written to a part of an array. It may still read the pending arrays at some addresses.
pub(super) fn planned_write(part: &Node, source: &Graph, waiting: Vec<usize>) -> Result<Graph> {
    let done = FxHashSet::from_iter(waiting);
    let mut planner = Planner::new(part.device.as_ref().expect("an array has a device"));
    planner.done = Some(&done);
    let mut roots = planner.roots(&[source], part.shape(), Reader::Map);
    planner.prepare().map(|()| roots.remove(0))
}

impl Job<'_> {
    /// Runs the job, after whatever it needs first.
    #[inline]
    pub fn run(self) -> Result<()> {
        if self.roots.iter().any(|root| root.is_lazy()) && !self.is_empty() {
            self.plan_and_run()
        } else {
            self.run_planned()
        }
    }

    fn plan_and_run(self) -> Result<()> {
        if let ([root], &[(array, place)], Form::Map) = (self.roots, self.outputs, self.form) {
            root.check()?;
            let mut planner = Planner::new(self.device);
            let task = planner.map(root, place.clone());
            planner.prepare()?;
            return task.with_job(&[array], |job| job.run_planned());
        }
        let roots = planned(
            self.device,
            self.roots,
            self.shape,
            Reader::of(self.form, self.outputs.len()),
        )?;
        Job { roots: &Vec::from_iter(&roots), ..self }.run_planned()
    }
}

impl Node {
    /// The memory of an array, which is computed if it is pending, or the error that it holds instead.
    #[inline]
    pub fn storage(&self) -> Result<&Arc<Storage>> {
        let storage = self.checked_memory()?;
        if storage.is_pending() {
            compute(storage)?;
        }
        Ok(storage)
    }
}
