//! Holds back small maps that keep coming, so that a run of them can be one launch.
//!
//! A launch costs a GPU as much as dozens of small steps inside one work-group. A build costs it tens
//! of thousands of launches, so a run gets a program only once it has often come round. Steps are
//! held only until the next command of any other kind, and so the queue's order is kept.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::backlog::Backlog;
use super::prices::Prices;
use super::step::Arguments;
use crate::backend::{Backend, Buffer, DeviceInfo, Program};
use crate::dtype::DType;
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

/// The launches that one of the first runs would have saved before it is built.
const HOT_RUN: usize = 512;

/// The most steps that are held, and that one program has.
const MOST_HELD: usize = 64;
const MOST_STEPS: usize = 16;

/// The most runs that have a program. Beyond that all are forgotten.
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

/// What a launch runs that is not queued by the call that asks for it.
pub(crate) enum Code<'a> {
    /// It waits for others to share a launch with.
    Small(&'a Arc<SmallMap>),
    /// It is queued as soon as its turn comes.
    Whole(&'a Arc<dyn Program>),
}

/// A step that is held.
struct Step {
    small: Arc<SmallMap>,
    arguments: Box<Arguments>,
}

/// What a merged program depends on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Run {
    /// The numbers of the steps' maps.
    maps: Few<u64, MOST_STEPS>,
    /// For each of their buffers, its table. Steps share those, since a driver takes time over each.
    pub tables: Few<u8, 64>,
}

/// A run that is worth a program, with its maps.
pub(super) type Wanted = (Run, Vec<Arc<SmallMap>>);

/// The buffers of a merged launch, with the type of their elements.
type Tables<'a> = Few<(&'a Arc<dyn Buffer>, DType), 16>;

impl Run {
    fn of(steps: &[Step]) -> (Run, Tables<'_>) {
        let (mut run, mut tables) = (Run::default(), Tables::new());
        for step in steps {
            run.maps.push(step.small.number);
            for &(stream, dtype) in &step.small.map.buffers {
                let buffer = step.arguments.streams[stream].as_ref().expect("it is no position");
                let known = tables.iter().position(|it| Arc::ptr_eq(it.0, buffer) && it.1 == dtype);
                // Each takes two of the kernel's words, so a byte can count them.
                run.tables.push(known.unwrap_or(tables.len()) as u8);
                tables.extend(known.is_none().then_some((buffer, dtype)));
            }
        }
        (run, tables)
    }
}

/// What one merged program may have.
#[derive(Clone, Copy)]
struct Room {
    words: usize,
    elements: usize,
}

impl Room {
    fn of(backend: &dyn Backend) -> Room {
        let words = words(backend.info()).saturating_sub(SPARE_WORDS);
        Room { words, elements: backend.lone_group().map_or(0, |group| group.elements) }
    }
}

/// The numbers and pointers that one kernel may take, each of which may need eight bytes.
pub(super) fn words(info: &DeviceInfo) -> usize {
    (info.max_parameter_bytes / 8).min(MAX_WORDS)
}

/// Its steps come after those of the backlog. Only the program's own threads see them.
pub(super) struct Batch {
    held: Vec<Step>,
    #[allow(clippy::vec_box, reason = "each is large, and passes through several lists")]
    spare: Vec<Box<Arguments>>,
    room: Room,
    prices: Prices<Run>,
    /// A run has no program while that is being built, or if the device has refused it.
    programs: FxHashMap<Run, Option<Arc<dyn Program>>>,
    /// The runs that have become hot, for the caller to build outside the lock.
    pub wanted: Vec<Wanted>,
}

impl Batch {
    pub fn new(backend: &dyn Backend) -> Batch {
        let (held, spare, programs, wanted) = Default::default();
        let (room, prices) = (Room::of(backend), Prices::starting_at(HOT_RUN));
        Batch { held, spare, room, prices, programs, wanted }
    }

    /// Takes a step, and says whether that has added any to the backlog.
    ///
    /// # Safety
    /// `fill` must make the arguments of a valid launch, as [`Kernel::launch`](crate::backend::Kernel::launch) has it.
    pub unsafe fn take(
        &mut self,
        code: Code<'_>,
        fill: &dyn Fn(&mut Arguments),
        backlog: &Backlog,
    ) -> bool {
        match code {
            Code::Small(small) => {
                let is_full = self.held.len() == MOST_HELD;
                if is_full {
                    self.release_periods(backlog);
                }
                let mut arguments = self.spare.pop().unwrap_or_else(|| backlog.new_arguments());
                fill(&mut arguments);
                self.held.push(Step { small: small.clone(), arguments });
                is_full
            }
            Code::Whole(program) => {
                self.release_all(backlog);
                let mut arguments = backlog.new_arguments();
                fill(&mut arguments);
                // SAFETY: passed on to the caller.
                unsafe { backlog.add(program.clone(), arguments) };
                true
            }
        }
    }

    /// Whole periods of a loop go, so that the next run starts at the same place in it.
    fn release_periods(&mut self, backlog: &Backlog) {
        let number = |at: usize| self.held[at].small.number;
        let repeats =
            |&period: &usize| (period..MOST_HELD).all(|at| number(at) == number(at - period));
        let period = (1..=MOST_HELD / 2).find(repeats).unwrap_or(MOST_HELD);
        let words: usize = self.held[..period].iter().map(|step| step.small.map.words).sum();
        let each = period * (MOST_STEPS / period).min(self.room.words / words).max(1);
        (0..MOST_HELD / each).for_each(|_| self.release_first(each, backlog));
    }

    /// Passes all that is held to the backlog.
    pub fn release_all(&mut self, backlog: &Backlog) {
        self.release_first(self.held.len(), backlog)
    }

    fn release_first(&mut self, mut count: usize, backlog: &Backlog) {
        while count > 0 {
            let (mut words, mut elements) = (0, 0);
            let fits = |step: &&Step| {
                let geometry = &step.arguments.geometry;
                words += step.small.map.words;
                elements += geometry.size(geometry.kept());
                words <= self.room.words && elements <= self.room.elements
            };
            let len = self.held[..count.min(MOST_STEPS)].iter().take_while(fits).count().max(1);
            let is_merged = len > 1 && self.release_merged(len, backlog);
            for Step { small, arguments } in self.held.drain(..len) {
                if is_merged {
                    self.spare.push(arguments.cleared());
                } else {
                    // SAFETY: it was a valid launch when it was taken, and no other command has come since.
                    unsafe { backlog.add(small.program.clone(), arguments) };
                }
            }
            count -= len;
        }
    }

    /// Makes one launch of the first steps, if they have a program.
    fn release_merged(&mut self, len: usize, backlog: &Backlog) -> bool {
        let steps = &self.held[..len];
        let (run, tables) = Run::of(steps);
        let Some(slot) = self.programs.get_mut(&run) else {
            drop(tables);
            self.count(run, len);
            return false;
        };
        let Some(program) = slot else { return false };
        let mut arguments = backlog.new_arguments();
        arguments.geometry.copy_from(&ONE_GROUP);
        for Step { small, arguments: own } in steps {
            small.map.pass(&own.geometry, &mut arguments.uniforms);
            arguments.uniforms.extend_from_slice(&own.uniforms);
        }
        for &(buffer, dtype) in &tables {
            arguments.tables.push((buffer.clone(), buffer.size() / dtype.size()));
        }
        // SAFETY: each step was a valid launch when it was taken, and no other command has come since.
        unsafe {
            if backlog.feeder.is_some() && program.schedule(&ONE_GROUP).has_run() {
                backlog.add(program.clone(), arguments);
            } else if backlog.run(&**program, &arguments).is_err() {
                // Nothing has been queued, so the steps can still run one by one.
                *slot = None;
            }
        }
        slot.is_some()
    }

    fn count(&mut self, run: Run, len: usize) {
        if self.prices.pay(run.clone(), len - 1) {
            self.keep(run.clone(), None);
            self.wanted
                .push((run, self.held[..len].iter().map(|step| step.small.clone()).collect()));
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
        self.prices.forget();
    }
}

/// The geometry of a merged kernel.
pub(super) static ONE_GROUP: LazyLock<Geometry> = LazyLock::new(|| {
    let mut geometry = Geometry::default();
    geometry.set_map(&[1], &[], 0);
    geometry
});
