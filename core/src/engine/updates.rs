//! Holds back the updates of large arrays that come round in a loop, so that they share one pass over memory.
//!
//! An array is pending while it has such updates. They are then made in its old memory, which nothing else can see.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::mem::take;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxBuildHasher;

use super::graph::{Args, Graph, Kind, Node};
use super::job::Job;
use super::recipe::{Method, Recipe, Updates};
use super::trace::Trace;
use super::walk::{nodes, rewrite};
use crate::device::{DeviceKind, Status, Storage, lock};
use crate::error::Result;
use crate::lower::{Form, Func};

/// The fewest bytes for which a pass takes much longer than it does to hold it back.
const LARGE: usize = 256 << 10;

const MOST_STEPS: usize = 64;
const MOST_ARRAYS: usize = 8;

/// A pass counts as one more launch for every so many bytes, and as at most so many. On the host,
/// where programs are quickly made, it always does.
const BYTES_OF_A_LAUNCH: usize = 4 << 20;
const MOST_LAUNCHES: usize = 64;

/// The updates that one thread has held back, of parts that have one shape. None of them reads
/// another array of the run.
#[derive(Default)]
struct Run {
    /// Each pending array, and the part of its old memory that is written.
    arrays: Vec<(Weak<Storage>, Graph)>,
    /// The number of an array, and the new values of its part.
    steps: Vec<(usize, Graph)>,
}

thread_local! {
    static LATEST: RefCell<Weak<Mutex<Run>>> = const { RefCell::new(Weak::new()) };
}

fn latest() -> Option<Arc<Mutex<Run>>> {
    LATEST.try_with(|run| run.borrow().upgrade()).ok().flatten()
}

#[inline]
pub(super) fn is_large(part: &Node) -> bool {
    part.memory().is_some_and(|storage| storage.bytes >= LARGE)
        && part.layout.len() * part.dtype.size() >= LARGE
}

/// Makes the updates that this thread has held back.
#[inline]
pub(super) fn finish() {
    latest().inspect(|run| run.finish());
}

/// The same, and those of some memory if another thread has held them back.
#[inline]
pub(super) fn finish_with(storage: &Storage) {
    finish();
    Recipe::updates_of(storage).inspect(|run| run.finish());
}

/// Holds back the write of a planned graph to a part of an array, if it is an update in a loop.
/// The caller has the sole use of the array, whose memory is from then on what this gives.
pub(super) fn hold(part: &Graph, source: &Graph) -> Option<Arc<Storage>> {
    let (memory, shared) = (part.memory()?, latest().unwrap_or_default());
    let mut run = lock(&shared);
    let is_like = |first: &Graph| first.device == part.device && first.shape() == part.shape();
    let known = run.arrays.iter().position(|array| array.0.as_ptr() == Arc::as_ptr(memory));
    let old = match known {
        Some(at) => run.arrays[at].1.clone(),
        None if memory.is_pending() || run.arrays.len() == MOST_ARRAYS => return None,
        None => part.view(part.layout.clone()),
    };
    (run.arrays.first().is_none_or(|first| is_like(&first.1))
        && (&old.layout, old.dtype) == (&part.layout, part.dtype)
        && comes_round(part, old.memory()?, source))
    .then_some(())?;
    let at = known.unwrap_or(run.arrays.len());
    run.steps.push((at, replaced(source, part, &old)));
    let pending = known.map(|_| memory.clone()).unwrap_or_else(|| {
        let (device, len) = (&memory.device, memory.bytes / part.dtype.size());
        let recipe = Recipe::new(device, part.dtype, &[len], Method::Updates(shared.clone()));
        let pending = recipe.into_memory(device);
        run.arrays.push((Arc::downgrade(&pending), old));
        let _ = LATEST.try_with(|latest| latest.replace(Arc::downgrade(&shared)));
        pending
    });
    if run.steps.len() == MOST_STEPS {
        run.finish();
    }
    Some(pending)
}

/// Whether each element comes from itself, and from memory that the last write to `old` has read as it is now.
/// Then to hold that memory costs nothing, and there is likely to be another such update.
fn comes_round(part: &Node, old: &Storage, source: &Graph) -> bool {
    let is_sound = |storage: &Storage| storage.pooled && !storage.may_be_bad();
    let (mut reads_itself, mut reads_others) = (false, false);
    let allows = |node: &Graph| match (&node.kind, node.memory()) {
        (Kind::Apply(func, _), _) => {
            !(func.can_fault() || node.has_own_indices() || matches!(func, Func::Fold(_)))
        }
        (kind, Some(_)) if node.has_memory_of(part) => {
            reads_itself = true;
            matches!(kind, Kind::View(_))
                && (&node.layout, node.dtype) == (&part.layout, part.dtype)
        }
        (_, Some(input)) => {
            reads_others = true;
            is_sound(input) && input.was_read_unchanged_since(old.last_write())
        }
        _ => true,
    };
    is_sound(old)
        && !old.device.state.profiler.is_on()
        && nodes([source], |_| true).all(allows)
        && reads_itself
        && reads_others
}

/// A graph with `value` in place of each view of a part's memory. It shares its other nodes with the original.
fn replaced(graph: &Graph, part: &Node, value: &Graph) -> Graph {
    let mut change = |node: &Graph, args: Args| {
        Some(match args.iter().zip(node.args()).all(|(new, old)| Arc::ptr_eq(new, old)) {
            true if node.has_memory_of(part) => value.clone(),
            true => node.clone(),
            false => node.with_args(args),
        })
    };
    rewrite(&[graph], |_| true, &mut change).expect("nothing gives up").remove(0)
}

impl Updates for Mutex<Run> {
    fn finish(&self) {
        lock(self).finish()
    }
}

impl Run {
    /// Makes the updates. They cannot be tried twice, so a failure is a late error of their arrays.
    fn finish(&mut self) {
        let outcome = self.launch(&self.steps);
        for (array, part) in take(self).arrays {
            let old = part.memory().expect("a part has some");
            if let Err(error) = &outcome {
                old.set_status(&Status::failed(error.clone()));
            }
            array.upgrade().inspect(|array| array.fill(old));
        }
    }

    /// Runs some steps as one kernel, in halves if they do not fit, or one by one until their program is paid for and built.
    fn launch(&self, steps: &[(usize, Graph)]) -> Result<()> {
        let mut values = vec![None; self.arrays.len()];
        for (at, step) in steps {
            let next = |earlier| replaced(step, &self.arrays[*at].1, &earlier);
            values[*at] = Some(values[*at].take().map_or_else(|| step.clone(), next));
        }
        let (mut roots, mut outputs) = (Vec::new(), Vec::new());
        for (value, (_, part)) in values.iter().zip(&self.arrays) {
            roots.extend(value);
            outputs.extend(value.as_ref().and(part.memory()).map(|old| (&**old, &part.layout)));
        }
        let Some(&(old, place)) = outputs.first() else { return Ok(()) };
        let (device, shape) = (&old.device, &place.shape);
        let job =
            Job { device, shape, roots: &roots, outputs: &outputs, form: Form::Map, axes: &[] };
        let each = match device.info().kind {
            DeviceKind::Host => MOST_LAUNCHES,
            _ => MOST_LAUNCHES.min(1 + place.len() * roots[0].dtype.size() / BYTES_OF_A_LAUNCH),
        };
        let pay = |trace: &Trace<'_>, _: &_| {
            let run = FxBuildHasher.hash_one(&trace.key);
            lock(&device.state.updates).pay(run, (steps.len() - 1) * each)
        };
        let together = match (steps.len() > 1).then(|| job.traced(&mut Trace::new(), pay)) {
            None => return job.run_planned(),
            Some(Some(true)) if job.with_program(|_, _, _| Ok(())).is_ok() => {
                return job.run_planned();
            }
            Some(Some(_)) => 1,
            Some(None) => {
                steps.len().div_ceil(2).next_multiple_of(roots.len()).min(steps.len() - 1)
            }
        };
        steps.chunks(together).try_for_each(|steps| self.launch(steps))
    }
}
