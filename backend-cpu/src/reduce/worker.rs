//! What a task of a reduction works with: its machines, and lanes of accumulators.

use clarray_core::backend::Launch;
use clarray_core::few::Few;

use super::routines::Reduce;
use crate::blocks::Block;
use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::memory::address;
use crate::registers::{RegisterFile, Registers};
use crate::streams::Walker;

/// The bytes that scratch memory has for each field of an accumulator.
pub const SCRATCH_FIELD: usize = 8;

/// Lanes of accumulators, as the start of each field's lanes.
pub type Lanes = Few<*mut u8, 4>;

pub struct Worker<'a> {
    pub reduce: &'a Reduce,
    pub launch: &'a Launch<'a>,
    pub body: Machine<'a>,
    combine: Machine<'a>,
    pub finish: Machine<'a>,
    /// The neutral accumulator in every lane. It is never written.
    pub neutral: Lanes,
    /// Room for the steps of a fold, and for the last combination before finishing.
    pub(super) spare: [Lanes; 4],
    /// Room for short rows as columns, and for the nodes above each few of them.
    pub(super) across: [Lanes; 2],
    /// Room for each of the body's results, if it can compute a block in pieces and so gather less.
    joined: Option<Registers>,
    file: RegisterFile,
}

impl<'a> Worker<'a> {
    /// A worker for up to `lanes` lanes, which can hand out `sets` of accumulators.
    ///
    /// # Safety
    /// The launch must be valid for the reduction. Every method relies on that too, and on
    /// being given at most `lanes` lanes, with operands filled and no result overlapping one.
    pub unsafe fn new(
        reduce: &'a Reduce,
        launch: &'a Launch<'a>,
        lanes: usize,
        sets: usize,
    ) -> Worker<'a> {
        // SAFETY: passed on to the caller.
        unsafe { Worker::with_body(reduce, &reduce.body, launch, lanes, sets) }
    }

    /// The same with the [direct](super::routines::Direct) body, whose items only the methods that name them can fold.
    pub unsafe fn direct(
        reduce: &'a Reduce,
        launch: &'a Launch<'a>,
        lanes: usize,
        sets: usize,
    ) -> Worker<'a> {
        let body = reduce.direct.as_ref().map_or(&reduce.body, |direct| &direct.body);
        // SAFETY: passed on to the caller.
        unsafe { Worker::with_body(reduce, body, launch, lanes, sets) }
    }

    unsafe fn with_body(
        reduce: &'a Reduce,
        body: &'a Routine,
        launch: &'a Launch<'a>,
        lanes: usize,
        sets: usize,
    ) -> Worker<'a> {
        let routines = [&reduce.neutral, body, &reduce.combine, &reduce.finish];
        let fields = reduce.fields.len();
        let mut file = file_for(&routines, (6 + sets) * fields + body.results.len(), lanes);
        let joined = Some(file.take(body.results.len())).filter(|_| body.computes_every_result());
        let mut take = |()| take_lanes(&mut file, fields);
        let (spare, across) = ([(); 4].map(&mut take), [(); 2].map(take));
        // SAFETY: passed on to the caller. The worker keeps the file.
        unsafe {
            let [mut neutral, body, combine, finish] =
                routines.map(|r| Machine::new(r, launch, &mut file, lanes));
            neutral.run(lanes);
            let neutral = (0..fields).map(|field| neutral.result(field)).collect();
            Worker { reduce, launch, body, combine, finish, neutral, spare, across, joined, file }
        }
    }

    /// One of the sets of accumulators that were asked for.
    pub fn new_lanes(&mut self) -> Lanes {
        take_lanes(&mut self.file, self.neutral.len())
    }

    /// The accumulators from `lane` on.
    #[inline]
    pub fn skip(&self, lanes: &Lanes, lane: usize) -> Lanes {
        let fields = &self.reduce.fields;
        Few::from_fn(fields.len(), |field| lanes[field].wrapping_add(lane * fields[field].size()))
    }

    /// The accumulators in scratch memory, of which there are `count`, from `first` on.
    pub fn scratch(&self, count: usize, first: usize) -> Lanes {
        let start = address(self.launch.scratch.expect("the schedule asked for scratch memory"));
        let field = |field: usize| start.wrapping_add(field * count * SCRATCH_FIELD);
        self.skip(&(0..self.neutral.len()).map(field).collect(), first)
    }

    /// The accumulator of each element of a block.
    pub unsafe fn items(&mut self, walker: &Walker<'_>, block: Block) -> Lanes {
        // SAFETY: see `new`.
        unsafe {
            let Some((joined, pieces)) = self.joined.zip(walker.by_rows(block)) else {
                walker.load_all(&mut self.body, &self.reduce.inputs, block);
                return self.loaded_items(block.len());
            };
            // The first piece comes last, so the results are left at its start.
            for piece in pieces.into_iter().rev().filter(|piece| piece.len() > 0) {
                for (number, result) in self.body.routine.results.iter().enumerate() {
                    let bytes = (piece.start - block.start) * result.size;
                    self.body.aim_result(number, Some(joined.get(number).add(bytes)));
                }
                walker.load_all(&mut self.body, &self.reduce.inputs, piece);
                self.body.run(piece.len());
            }
            self.last_items()
        }
    }

    /// Whether the accumulators of a block are its elements in memory, and so outlast the next block.
    pub fn leaves_in_place(&self, walker: &Walker<'_>, block: Block) -> bool {
        let Reduce { body, inputs, .. } = self.reduce;
        body.steps.is_empty() && inputs.iter().all(|port| walker.in_place(port, block).is_some())
    }

    /// The accumulators of `n` elements that the body has been given.
    pub unsafe fn loaded_items(&mut self, n: usize) -> Lanes {
        // SAFETY: see `new`.
        unsafe { self.body.run(n) };
        self.last_items()
    }

    fn last_items(&self) -> Lanes {
        let mut items = Lanes::new();
        (0..self.neutral.len()).for_each(|field| items.push(self.body.result(field)));
        items
    }

    pub unsafe fn combine(&mut self, a: &Lanes, b: &Lanes, to: &Lanes, n: usize) {
        // SAFETY: see `new`.
        unsafe {
            match self.reduce.pick {
                Some((pick, factor)) => pick([a, b, to].map(|set| [set[0], set[1]]), factor, n),
                None => self.combine.call(a.iter().chain(b).copied(), to, n),
            }
        }
    }

    pub unsafe fn copy(&self, from: &Lanes, to: &Lanes, n: usize) {
        for ((&from, &to), field) in from.iter().zip(to).zip(&self.reduce.fields) {
            // SAFETY: see `new`.
            unsafe { to.copy_from(from, n * field.size()) };
        }
    }

    /// Runs `finish` for `n` roots, which become its last arguments by way of `last`.
    pub unsafe fn finish_in(&mut self, roots: &Lanes, last: &Lanes, n: usize) {
        let first = self.reduce.finish.args.len() - last.len();
        last.iter()
            .enumerate()
            .for_each(|(field, &lanes)| self.finish.set_arg(first + field, lanes));
        // SAFETY: see `new`.
        unsafe {
            self.combine(&self.neutral.clone(), roots, last, n);
            self.finish.run(n);
        }
    }

    /// Turns the last accumulators of a block of the kept axes into elements of the output.
    pub unsafe fn finish(&mut self, lanes: &Lanes, block: Block) {
        let walker = Walker::new(self.launch, self.launch.geometry.kept());
        let mut last = self.spare[0].clone();
        if let ([], [port], [only]) =
            (&self.reduce.finish.steps[..], &self.reduce.outputs[..], &mut last[..])
        {
            *only = walker
                .in_place(port, block)
                .filter(|_| port.ty == self.reduce.fields[0])
                .unwrap_or(*only);
        }
        // SAFETY: see `new`. No other task has this block of the output.
        unsafe {
            self.finish_in(lanes, &last, block.len());
            for (result, port) in self.reduce.outputs.iter().enumerate() {
                walker.store(port, block, self.finish.result(result), None);
            }
        }
    }
}

fn take_lanes(file: &mut RegisterFile, fields: usize) -> Lanes {
    let registers = file.take(fields);
    (0..fields).map(|field| registers.get(field)).collect()
}
