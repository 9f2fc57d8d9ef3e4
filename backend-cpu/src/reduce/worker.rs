//! What a task of a reduction works with: its machines, and lanes of accumulators.

use std::ops::Range;

use clarray_core::backend::Launch;
use clarray_core::few::Few;

use super::routines::{Leaves, Reduce};
use crate::blocks::Block;
use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::memory::address;
use crate::ops::{self, Across, Call, Factors, Fold, ROWS};
use crate::registers::{RegisterFile, Registers};
use crate::streams::Walker;
use crate::transpose::{Tile, transpose};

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
    spare: [Lanes; 4],
    /// Room for short rows as columns, and for the nodes above each few of them.
    across: [Lanes; 2],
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

    /// [`Self::fold`] of some of the last items, of which there is at least one, into a lane of `to`. The worker must
    /// be [direct](Self::direct).
    pub unsafe fn fold_items(&mut self, all: &Lanes, lanes: Range<usize>, to: &Lanes, lane: usize) {
        let (Reduce { direct, fieldwise, fields, .. }, n) = (self.reduce, lanes.len());
        let first =
            |start: *mut u8, field: usize| start.wrapping_add(lanes.start * fields[field].size());
        let place = |field: usize| to[field].wrapping_add(lane * fields[field].size());
        // SAFETY: see `new`.
        unsafe {
            let run = |fold: Fold, field: usize, second: *mut u8| {
                let args = [first(all[field], field), second, second].map(<*mut u8>::cast_const);
                fold(&Call { result: place(field), args, n })
            };
            match (direct, fieldwise) {
                (None, None) => self.fold(&self.skip(all, lanes.start), n, &self.skip(to, lane)),
                (None, Some(folds)) => folds
                    .iter()
                    .enumerate()
                    .for_each(|(field, &fold)| run(fold, field, self.neutral[field])),
                (Some(direct), _) => {
                    for &(field, ref leaves) in &direct.folds {
                        match *leaves {
                            Leaves::Plain(fold) => run(fold, field, self.neutral[field]),
                            Leaves::Products(fold, second) => {
                                run(fold, field, first(self.body.result(second), field))
                            }
                            Leaves::Truths => {
                                let truths =
                                    std::slice::from_raw_parts(all[field].add(lanes.start), n);
                                place(field).cast::<u64>().write(ops::count_truths(truths))
                            }
                            Leaves::Statistic(statistic) => {
                                let to = [0, 1, 2, 3]
                                    .map(|at| place(field + at.min(statistic.fields() - 1)));
                                ops::statistic(
                                    statistic,
                                    fields[field],
                                    first(all[field], field),
                                    n,
                                    &to,
                                )
                            }
                        }
                    }
                }
            }
        }
    }

    /// The same for all of them, as `count` rows of `len`, into a lane for each.
    pub unsafe fn fold_item_rows(&mut self, all: &Lanes, [count, len]: [usize; 2], to: &Lanes) {
        let Reduce { adds_floats, direct, fields, .. } = self.reduce;
        if count >= 16 && self.reduce.turns(len) {
            // SAFETY: see `new`.
            return unsafe { self.fold_turned(all, [count, len], to) };
        }
        let has_sums = direct.as_ref().is_none_or(|it| it.folds.len() == fields.len());
        let abreast = if *adds_floats && has_sums { ops::rows_abreast(count) } else { 0 };
        // SAFETY: see `new`.
        unsafe {
            for (field, &ty) in fields.iter().enumerate().filter(|_| abreast > 0) {
                let factors = match direct.as_ref().map(|direct| &direct.folds[field].1) {
                    Some(&Leaves::Products(_, second)) => Some(self.body.result(second)),
                    _ => None,
                };
                for first in (0..abreast).step_by(ROWS) {
                    let rows = |lanes: *mut u8| {
                        std::array::from_fn(|row| {
                            lanes.add((first + row).min(count - 1) * len * ty.size()).cast_const()
                        })
                    };
                    let (size, to) =
                        ([ROWS.min(count - first), len], to[field].add(first * ty.size()));
                    ops::sum_rows(ty, &rows(all[field]), factors.map(rows).as_ref(), size, to);
                }
            }
            for row in abreast..count {
                self.fold_items(all, row * len..(row + 1) * len, to, row);
            }
        }
    }

    /// The same by way of their transpose, in which a lane stands for each row.
    unsafe fn fold_turned(&mut self, all: &Lanes, [count, len]: [usize; 2], to: &Lanes) {
        let (reduce, turned) = (self.reduce, self.across[0].clone());
        let is_leaf = |field: &usize| {
            reduce.direct.as_ref().is_none_or(|it| it.folds.iter().any(|fold| fold.0 == *field))
        };
        // SAFETY: see `new`.
        unsafe {
            for field in (0..all.len()).filter(is_leaf) {
                let tile =
                    Tile { corner: all[field], step: len as isize, rows: len, columns: count };
                let transpose = if reduce.fields[field].size() == 4 {
                    transpose::<f32>
                } else {
                    transpose::<f64>
                };
                transpose(tile, [turned[field]; 2], 1);
            }
            self.fold_item_columns(&turned, [len, count], to)
        }
    }

    /// Folds the last items, as `rows` of `width` lanes, into one such row. A direct worker's reduction must
    /// [go across](Reduce::goes_across).
    pub unsafe fn fold_item_columns(&mut self, all: &Lanes, [rows, width]: [usize; 2], to: &Lanes) {
        let Reduce { direct, fields, .. } = self.reduce;
        // SAFETY: see `new`. Adding the neutral zero changes only a sum of negative zeros, as finishing does.
        unsafe {
            let Some(direct) =
                direct.as_ref().filter(|it| std::ptr::eq(&it.body, self.body.routine))
            else {
                return self.fold_rows(all, rows, width, to);
            };
            let groups = rows.div_ceil(ROWS);
            let nodes = if groups == 1 { to } else { &self.across[1] }.clone();
            for group in 0..groups {
                let (to, count) = (self.skip(&nodes, group * width), ROWS.min(rows - group * ROWS));
                for &(field, ref leaves) in &direct.folds {
                    let row = |row: usize| match row < count {
                        true => all[field].add((group * ROWS + row) * width * fields[field].size()),
                        false => self.neutral[field],
                    };
                    let (rows, ty) =
                        (std::array::from_fn(|at| row(at).cast_const()), fields[field]);
                    match *leaves {
                        Leaves::Statistic(statistic) => {
                            Across { rows, count, to: &to[field..] }.fold(statistic, ty, width)
                        }
                        _ => ops::add_products(ty, rows, Factors::None, to[field], width),
                    }
                }
            }
            if groups > 1 {
                self.fold_rows(&nodes, groups, width, to);
            }
        }
    }

    /// Combines `n` lanes by the tree, into the first lane of `to`, which may be one of them.
    pub unsafe fn fold(&mut self, lanes: &Lanes, n: usize, to: &Lanes) {
        // SAFETY: see `new`.
        unsafe {
            if let Some(folds) = &self.reduce.fieldwise {
                for (field, fold) in folds.iter().enumerate() {
                    let args =
                        [lanes[field], self.neutral[field], to[field]].map(<*mut u8>::cast_const);
                    fold(&Call { result: to[field], args, n });
                }
                return;
            }
            self.fold_rows(&if n == 0 { self.neutral.clone() } else { lanes.clone() }, n, 1, to);
        }
    }

    /// The same for `rows` of `width` lanes each, into one such row.
    pub unsafe fn fold_rows(&mut self, lanes: &Lanes, mut rows: usize, width: usize, to: &Lanes) {
        let (mut from, [evens, odds, mut other, mut nodes]) = (lanes.clone(), self.spare.clone());
        // SAFETY: see `new`. Each step goes to a spare set that is none of its operands.
        unsafe {
            while rows > 1 {
                let pairs = rows / 2 * width;
                if self.reduce.adds_floats && rows.is_multiple_of(ops::ROWS) {
                    rows /= ops::ROWS;
                    for (field, &ty) in self.reduce.fields.iter().enumerate() {
                        ops::add_rows(ty, from[field], nodes[field], rows, width);
                    }
                } else {
                    if self.reduce.is_exact {
                        self.combine(&from, &self.skip(&from, pairs), &nodes, pairs);
                    } else {
                        self.unzip(&from, [&evens, &odds], rows & !1, width);
                        self.combine(&evens, &odds, &nodes, pairs);
                    }
                    self.copy(
                        &self.skip(&from, 2 * pairs),
                        &self.skip(&nodes, pairs),
                        rows % 2 * width,
                    );
                    rows = rows.div_ceil(2);
                }
                from = nodes.clone();
                std::mem::swap(&mut nodes, &mut other);
            }
            self.copy(&from, to, width);
        }
    }

    /// Deals `rows` of `width` lanes each to two sets in turn.
    pub unsafe fn unzip(&self, all: &Lanes, halves: [&Lanes; 2], rows: usize, width: usize) {
        for (field, &ty) in self.reduce.fields.iter().enumerate() {
            let (halves, bytes) = (halves.map(|half| half[field]), width * ty.size());
            // SAFETY: see `new`.
            unsafe {
                if width == 1 {
                    ops::unzip(ty, all[field], halves, rows);
                    continue;
                }
                for row in 0..rows {
                    let to = halves[row % 2].add(row / 2 * bytes);
                    to.copy_from_nonoverlapping(all[field].add(row * bytes), bytes);
                }
            }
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
