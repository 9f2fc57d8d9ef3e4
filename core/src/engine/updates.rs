//! Holds back elementwise updates of large arrays that follow one another, so that they share one pass over memory.
//!
//! An array is pending while it has such updates. They are then made in its old memory, which nothing else can see.
//! That comes before the thread allocates or writes anything else, so little memory is kept and none is copied for their sake.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::mem::take;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxBuildHasher;

use super::graph::{Args, Graph, Kind, Node};
use super::job::Job;
use super::recipe::{Method, Recipe, Updates, address};
use super::submit::Output;
use super::trace::Trace;
use super::walk::{nodes, rewrite};
use crate::device::{Device, DeviceKind, Passes, Status, Storage, lock};
use crate::error::Result;
use crate::lower::{Form, Func};

/// The fewest bytes for which a pass takes much longer than it does to hold it back.
const LARGE: usize = 256 << 10;

/// A run ends with a whole period of its loop after so many steps, or after so many cheap operations, which hide a pass.
const MANY_STEPS: usize = 32;
const MUCH_COST: usize = 256;
const MOST_ARRAYS: usize = 8;

/// The most large inputs that a run keeps alive. Another thread may be making new ones meanwhile.
const MOST_INPUTS: usize = 2;

/// A pass counts as one more launch for every so many bytes, and as at most so many. On the host,
/// where programs are quickly made, it always does.
const BYTES_OF_A_LAUNCH: usize = 4 << 20;
const MOST_LAUNCHES: usize = 64;

/// The updates that one thread has held back. They read the arrays of the run only where those are written.
#[derive(Default)]
struct Run {
    /// Each pending array, and the part of its old memory that is written. The parts have one shape.
    arrays: Vec<(Weak<Storage>, Graph)>,
    /// The new values of each step, and the number of its array.
    steps: Vec<Graph>,
    targets: Vec<usize>,
    cost: usize,
    /// The address of all the large memory that they use.
    large: Vec<usize>,
}

thread_local! {
    /// Present if the thread's last operation wrote a large array in place, or filled a new one.
    static LATEST: Cell<Option<Weak<Mutex<Run>>>> = const { Cell::new(None) };
}

#[inline]
fn exchange_latest(run: Option<Weak<Mutex<Run>>>) -> Option<Weak<Mutex<Run>>> {
    LATEST.try_with(|latest| latest.replace(run)).ok()?
}

fn latest() -> Option<Arc<Mutex<Run>>> {
    let run = exchange_latest(None)?.upgrade().unwrap_or_default();
    exchange_latest(Some(Arc::downgrade(&run)));
    Some(run)
}

#[inline]
pub(super) fn is_large(part: &Node) -> bool {
    part.memory().is_some_and(|storage| storage.bytes >= LARGE)
        && part.layout.len() * part.dtype.size() >= LARGE
}

/// Lets the updates that follow wait. One that comes after any other operation starts at once.
pub(super) fn expect_more() {
    exchange_latest(Some(Weak::new()));
}

/// Whether the next update may wait, if the caller can use its array in spite of the steps that are held.
pub(super) fn may_wait(can_use: &dyn Fn(&[Graph]) -> bool) -> bool {
    latest().is_some_and(|run| can_use(&[]) || can_use(&lock(&run).steps))
}

/// The addresses of the arrays that this thread's updates have left pending.
pub(super) fn waiting() -> Vec<usize> {
    let all = |run: &Run| Vec::from_iter(run.arrays.iter().map(|array| array.0.as_ptr().addr()));
    latest().map(|run| all(&lock(&run))).unwrap_or_default()
}

impl Device {
    /// Makes the updates that this thread has held back, on whichever device.
    #[inline]
    pub(super) fn finish_updates() {
        exchange_latest(None).and_then(|run| run.upgrade()).inspect(|run| lock(run).finish());
    }
}

impl Updates for Mutex<Run> {
    fn finish(&self) {
        // Otherwise an allocation under this lock would take that of the thread's own run.
        Device::finish_updates();
        lock(self).finish()
    }
}

/// Holds back the write of a planned graph to a part of an array, if it is an update that fits the run. The
/// caller [may wait](may_wait), and the array's memory is from then on what this gives.
pub(super) fn hold(part: &Graph, source: &Graph) -> Option<Arc<Storage>> {
    let (memory, shared) = (part.memory()?, latest()?);
    let mut run = lock(&shared);
    let known = run.number_of(memory);
    (run.can_take(part, source, known) && run.can_run(part, source)).then_some(())?;
    let step = replaced(source, &|memory| Some(&run.arrays[run.number_of(memory)?].1));
    // Whatever the device refuses is an error of the call itself.
    is_built(map(&[&step], &[(memory, &part.layout)])).then_some(())?;
    let target = known.unwrap_or(run.arrays.len());
    run.add(step, target);
    let pending = known.map(|_| memory.clone()).unwrap_or_else(|| {
        let (device, len) = (&memory.device, memory.bytes / part.dtype.size());
        let recipe = Recipe::new(device, part.dtype, &[len], Method::Updates(shared.clone()));
        let pending = recipe.into_memory(device);
        run.arrays.push((Arc::downgrade(&pending), part.view(part.layout.clone())));
        pending
    });
    if run.is_full() {
        drop(run);
        shared.finish();
        expect_more();
    }
    Some(pending)
}

fn map<'a>(roots: &'a [&'a Graph], outputs: &'a [Output<'a>]) -> Job<'a> {
    let (device, shape) = (&outputs[0].0.device, &outputs[0].1.shape);
    Job { device, shape, roots, outputs, form: Form::Map, axes: &[] }
}

/// Builds a job's program, and says whether it has one.
fn is_built(job: Job<'_>) -> bool {
    matches!(job.with_program(|_, _, _| Ok(())), Ok(true))
}

/// Whether two parts can be walked together, each through its memory in order.
fn are_alike(a: &Node, b: &Node) -> bool {
    let rises = |part: &Node, axis: usize| {
        part.layout.strides[axis - 1].abs() < part.layout.strides[axis].abs()
    };
    (&a.device, a.shape()) == (&b.device, b.shape())
        && (1..a.shape().len()).all(|axis| rises(a, axis) == rises(b, axis))
}

fn is_at(node: &Node, part: &Node) -> bool {
    matches!(node.kind, Kind::View(_)) && (&node.layout, node.dtype) == (&part.layout, part.dtype)
}

fn is_sound(storage: &Storage) -> bool {
    storage.pooled && !storage.is_pending() && !storage.may_be_bad()
}

/// A graph with other values in place of the views of some memory. It shares its other nodes with the original.
fn replaced<'v>(graph: &Graph, value_of: &dyn Fn(&Arc<Storage>) -> Option<&'v Graph>) -> Graph {
    let mut change = |node: &Graph, args: Args| {
        Some(match args.iter().zip(node.args()).all(|(new, old)| Arc::ptr_eq(new, old)) {
            true => node.memory().and_then(value_of).unwrap_or(node).clone(),
            false => node.with_args(args),
        })
    };
    rewrite(&[graph], |_| true, &mut change).expect("nothing gives up").remove(0)
}

impl Run {
    fn number_of(&self, pending: &Arc<Storage>) -> Option<usize> {
        self.arrays.iter().position(|array| array.0.as_ptr() == Arc::as_ptr(pending))
    }

    /// Whether a part can be written, which is of the array with this number or of one more.
    fn can_take(&self, part: &Node, source: &Graph, known: Option<usize>) -> bool {
        let Some(memory) = part.memory() else { return false };
        // The CPU backend cuts only a map with one output at its seams.
        let must_be_alone = memory.device.info().kind == DeviceKind::Host
            && self.steps.iter().chain([source]).any(|step| step.awaits.has(Passes::SEAM));
        let most = if must_be_alone { 1 } else { MOST_ARRAYS };
        let is_elsewhere = |node: &Graph| node.has_memory_of(part) && !is_at(node, part);
        match known {
            Some(number) => self.arrays.len() <= most && is_at(part, &self.arrays[number].1),
            None => {
                self.arrays.len() < most
                    && is_sound(memory)
                    && !memory.device.state.profiler.is_on()
                    && self.arrays.first().is_none_or(|first| are_alike(&first.1, part))
                    && !nodes(&self.steps, |_| true).any(is_elsewhere)
            }
        }
    }

    /// Whether a graph is an elementwise update of a part, and cannot fail.
    fn can_run(&self, part: &Node, source: &Graph) -> bool {
        let mut reads_itself = false;
        let allows = |node: &Graph| match (node.func(), node.memory()) {
            (Some(func), _) => {
                !(func.can_fault()
                    || node.has_own_indices()
                    || matches!(func, Func::Fold(_) | Func::Call(_)))
            }
            (_, Some(_)) if node.has_memory_of(part) => {
                reads_itself = true;
                is_at(node, part)
            }
            (_, Some(input)) => match self.number_of(input) {
                Some(number) => is_at(node, &self.arrays[number].1),
                None => is_sound(input),
            },
            _ => true,
        };
        nodes([source], |_| true).all(allows) && reads_itself
    }

    fn add(&mut self, step: Graph, target: usize) {
        for node in nodes([&step], |_| true) {
            self.cost += node.own_cost as usize;
            let large = node.memory().filter(|memory| memory.bytes >= LARGE).map(|it| address(it));
            self.large.extend(large.filter(|it| !self.large.contains(it)));
        }
        self.steps.push(step);
        self.targets.push(target);
    }

    /// After how many steps they seem to repeat, or 1 if they do not.
    fn period(&self) -> usize {
        let kind = |at: usize| (self.targets[at], self.steps[at].cost, self.steps[at].func());
        let repeats =
            |&period: &usize| (period..self.steps.len()).all(|at| kind(at) == kind(at - period));
        (1..=MANY_STEPS / 2).find(repeats).unwrap_or(1)
    }

    fn is_full(&self) -> bool {
        let len = self.steps.len();
        let is_dear = self.cost >= MUCH_COST && len >= 2 * self.period();
        self.large.len() > self.arrays.len() + MOST_INPUTS
            || (len >= MANY_STEPS || is_dear) && len.is_multiple_of(self.period())
    }

    /// Makes the updates. They cannot be tried twice, so a failure is a late error of their arrays.
    fn finish(&mut self) {
        let outcome = self.launch(0..self.steps.len());
        for (array, part) in take(self).arrays {
            let old = part.memory().expect("a part has some");
            if let Err(error) = &outcome {
                old.set_status(&Status::failed(error.clone()));
            }
            array.upgrade().inspect(|array| array.fill(old));
        }
    }

    /// What some steps make of each array that they write.
    fn values_after(&self, steps: Range<usize>) -> Vec<Option<Graph>> {
        let mut values = vec![None; self.arrays.len()];
        for (step, &target) in self.steps[steps.clone()].iter().zip(&self.targets[steps]) {
            let value_of = |memory: &Arc<Storage>| {
                let is_it = |part: &Node| part.memory().is_some_and(|old| Arc::ptr_eq(old, memory));
                values[self.arrays.iter().position(|array| is_it(&array.1))?].as_ref()
            };
            values[target] = Some(replaced(step, &value_of));
        }
        values
    }

    /// Runs some steps as one kernel, in halves if they do not fit, or one by one until their program is paid for and built.
    fn launch(&self, steps: Range<usize>) -> Result<()> {
        let (values, len) = (self.values_after(steps.clone()), steps.len());
        let (mut roots, mut outputs) = (Vec::new(), Vec::new());
        for (value, (_, part)) in values.iter().zip(&self.arrays) {
            roots.extend(value);
            outputs.extend(value.as_ref().and(part.memory()).map(|old| (&**old, &part.layout)));
        }
        let Some(&(Storage { device, .. }, place)) = outputs.first() else { return Ok(()) };
        let job = map(&roots, &outputs);
        let each = match device.info().kind {
            DeviceKind::Host => MOST_LAUNCHES,
            _ => MOST_LAUNCHES.min(1 + place.len() * roots[0].dtype.size() / BYTES_OF_A_LAUNCH),
        };
        let pay = |trace: &Trace<'_>, _: &_| {
            lock(&device.state.updates).pay(FxBuildHasher.hash_one(&trace.key), (len - 1) * each)
        };
        let together = match (len > 1).then(|| job.traced(&mut Trace::new(), pay)) {
            None => return job.run_planned(),
            Some(Some(true)) if is_built(job) => return job.run_planned(),
            Some(Some(_)) => 1,
            Some(None) if self.period() < len => len.div_ceil(2).next_multiple_of(self.period()),
            Some(None) => len.div_ceil(2),
        };
        let launch = |first: usize| self.launch(first..steps.end.min(first + together));
        steps.clone().step_by(together).try_for_each(launch)
    }
}
