//! Holds back small maps that keep coming, so that a run of them can be one launch.
//!
//! A launch costs a GPU as much as dozens of small steps inside one work-group. A build costs it tens
//! of thousands of launches, so a run gets a program only once it has often come round. Steps are
//! held only until the next command of any other kind, and so the queue's order is kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::step::{self, Arguments};
use crate::backend::{Backend, DeviceInfo, Launch, Program};
use crate::error::{Error, Result};
use crate::few::Few;
use crate::geometry::Geometry;
use crate::lower::Mergeable;

/// The most arguments of a kernel. A device may allow thousands, but NVIDIA's compiler takes minutes
/// over that many streams.
pub(crate) const MAX_WORDS: usize = 320;
/// The arguments that a backend may add to a merged kernel.
const SPARE_WORDS: usize = 4;

/// The launches of a map before any is held back.
const HOT_MAP: usize = 64;

/// The launches that a run would have saved before it is built. That doubles with every
/// [`BUILDS_AT_ONE_PRICE`] programs, until it is more than a build costs.
const HOT_RUN: usize = 512;
const BUILDS_AT_ONE_PRICE: usize = 8;
const DOUBLINGS: usize = 7;

/// The most steps that are held, and that one program has.
const MOST_HELD: usize = 64;
const MOST_STEPS: usize = 16;

/// The most runs that are counted, and that have a program. Beyond that all are forgotten.
const MOST_RUNS: usize = 1024;
const MOST_PROGRAMS: usize = 64;

/// A compiled map that can be merged.
pub(crate) struct SmallMap {
    /// No other program of the device has this number.
    pub number: u64,
    pub program: Arc<dyn Program>,
    pub map: Mergeable,
    pub launches: AtomicUsize,
}

impl SmallMap {
    /// Counts a small launch, and says whether to hold it back.
    pub fn is_hot(&self) -> bool {
        self.launches.load(Relaxed) >= HOT_MAP || self.launches.fetch_add(1, Relaxed) >= HOT_MAP
    }
}

/// A launch that is not queued by the call that asks for it.
pub(crate) struct Step {
    pub code: Code,
    pub arguments: Arguments,
}

pub(crate) enum Code {
    /// It waits for others to share a launch with.
    Small(Arc<SmallMap>),
    /// It is queued as soon as its turn comes.
    Whole(Arc<dyn Program>),
}

impl Step {
    /// The map of a step that is held.
    fn small(&self) -> &Arc<SmallMap> {
        let Code::Small(small) = &self.code else { unreachable!("no other is held") };
        small
    }
}

/// A step is large, and passes through several lists.
pub(super) type Steps = Vec<Box<Step>>;

/// The numbers of the maps of some steps.
pub(super) type Run = Few<u64, MOST_STEPS>;

pub(super) type Maps = Vec<Arc<SmallMap>>;

/// What one merged program may have.
#[derive(Clone, Copy)]
pub(super) struct Room {
    words: usize,
    elements: usize,
}

impl Room {
    pub fn of(backend: &dyn Backend) -> Room {
        let words = words(backend.info()).saturating_sub(SPARE_WORDS);
        Room { words, elements: backend.lone_group().map_or(0, |group| group.elements) }
    }
}

/// The numbers and pointers that one kernel may take, each of which may need eight bytes.
pub(super) fn words(info: &DeviceInfo) -> usize {
    (info.max_parameter_bytes / 8).min(MAX_WORDS)
}

#[derive(Default)]
pub(super) struct Batch {
    held: Steps,
    /// Those that have been queued, for the caller to drop.
    pub spent: Steps,
    /// For each run, the launches that a program would have saved.
    counted: FxHashMap<Run, usize>,
    /// A run has no program while that is being built, or if the device has refused it.
    programs: FxHashMap<Run, Option<Arc<dyn Program>>>,
    builds: usize,
    /// The steps of each run that has become hot, for the caller to build outside the lock.
    pub wanted: Vec<Maps>,
    /// Why a step could not be queued. The next wait reports it, as it would a late failure.
    pub failure: Option<Error>,
}

impl Batch {
    /// Takes a step, and gives the number of launches that this has led to.
    ///
    /// # Safety
    /// The step must be a valid launch, as [`Kernel::launch`](crate::backend::Kernel::launch) has it.
    pub unsafe fn take(&mut self, step: Box<Step>, room: Room) -> u64 {
        let Code::Whole(program) = &step.code else { return self.hold(step, room) };
        let launches = self.launch_all(room) + self.run(&**program, &step.arguments);
        self.spent.push(step);
        launches
    }

    fn run(&mut self, program: &dyn Program, arguments: &Arguments) -> u64 {
        // SAFETY: each step was a valid launch when it was taken, and they are queued in that order.
        unsafe { arguments.run(program) }.unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            0
        })
    }

    fn hold(&mut self, step: Box<Step>, room: Room) -> u64 {
        let mut launches = 0;
        if self.held.len() == MOST_HELD {
            // Whole periods of a loop go, so that the next run starts at the same place in it.
            let number = |at: usize| self.held[at].small().number;
            let repeats =
                |&period: &usize| (period..MOST_HELD).all(|at| number(at) == number(at - period));
            let period = (1..=MOST_HELD / 2).find(repeats).unwrap_or(MOST_HELD);
            let words: usize = self.held[..period].iter().map(|step| step.small().map.words).sum();
            let each = period * (MOST_STEPS / period).min(room.words / words).max(1);
            (0..MOST_HELD / each).for_each(|_| launches += self.launch_first(each, room));
        }
        self.held.push(step);
        launches
    }

    /// Queues all that is held, and gives the number of launches.
    pub fn launch_all(&mut self, room: Room) -> u64 {
        self.launch_first(self.held.len(), room)
    }

    fn launch_first(&mut self, count: usize, room: Room) -> u64 {
        let (mut held, mut launches) = (std::mem::take(&mut self.held), 0);
        let mut left = &held[..count];
        while !left.is_empty() {
            let (mut words, mut elements) = (0, 0);
            let mut fits = |step: &Step| {
                words += step.small().map.words;
                let geometry = &step.arguments.geometry;
                elements += geometry.size(geometry.kept());
                words <= room.words && elements <= room.elements
            };
            let len = left.iter().take(MOST_STEPS).take_while(|step| fits(step)).count().max(1);
            launches += self.launch(left.split_off(..len).expect("so many are left"));
        }
        self.spent.extend(held.drain(..count));
        self.held = held;
        launches
    }

    fn launch(&mut self, steps: &[Box<Step>]) -> u64 {
        let run = Run::from_iter(steps.iter().map(|step| step.small().number));
        match self.programs.get_mut(&run) {
            Some(slot @ Some(_)) => match slot.as_ref().map(|it| launch_merged(&**it, steps)) {
                Some(Ok(launches)) => return launches,
                // Nothing has been queued, so the steps can still run one by one.
                _ => *slot = None,
            },
            None if steps.len() > 1 => self.count(run, steps),
            _ => {}
        }
        steps.iter().map(|step| self.run(&*step.small().program, &step.arguments)).sum()
    }

    fn count(&mut self, run: Run, steps: &[Box<Step>]) {
        if self.counted.len() == MOST_RUNS {
            self.counted.clear();
        }
        let saved = self.counted.entry(run.clone()).or_default();
        *saved += steps.len() - 1;
        let price = HOT_RUN << (self.builds / BUILDS_AT_ONE_PRICE).min(DOUBLINGS);
        if *saved >= price {
            self.counted.remove(&run);
            self.keep(run, None);
            self.builds += 1;
            self.wanted.push(steps.iter().map(|step| step.small().clone()).collect());
        }
    }

    pub fn keep(&mut self, run: Run, program: Option<Arc<dyn Program>>) {
        if self.programs.len() > MOST_PROGRAMS {
            self.forget_programs();
        }
        self.programs.insert(run, program);
    }

    pub fn programs(&self) -> usize {
        self.programs.values().flatten().count()
    }

    pub fn forget_programs(&mut self) {
        self.programs.clear();
    }
}

/// The geometry of a merged kernel.
pub(super) fn one_group() -> Geometry {
    let mut geometry = Geometry::default();
    geometry.set_map(&[1], &[], 0);
    geometry
}

fn launch_merged(program: &dyn Program, steps: &[Box<Step>]) -> Result<u64> {
    let (mut uniforms, mut tables) = (Vec::with_capacity(256), Vec::with_capacity(64));
    for step in steps {
        let (small, Arguments { geometry, streams, uniforms: own, .. }) =
            (step.small(), &step.arguments);
        small.map.pass(geometry, &mut uniforms);
        uniforms.extend_from_slice(own);
        for &(stream, size) in &small.map.buffers {
            let buffer = streams[stream].as_deref().expect("it is no position");
            tables.push((buffer, buffer.size() / size));
        }
    }
    let (geometry, uniforms, tables) = (&one_group(), &uniforms, &tables);
    let launch = Launch { geometry, streams: &[], uniforms, tables, faults: None, scratch: None };
    // SAFETY: each step was a valid launch when it was held, and no other command has come since.
    unsafe { step::run(program, &launch) }
}
