//! How a worker folds lanes: along rows, down columns, or by the tree of any accumulators.

use std::ops::Range;

use super::routines::{Leaves, Reduce};
use super::worker::{Lanes, Worker};
use crate::ops::{self, Across, Call, Factors, Fold, ROWS};
use crate::transpose::{Tile, transpose};

/// The fewest rows that are worth transposing.
const FEWEST_TURNED: usize = 16;

impl Worker<'_> {
    /// [`Self::fold`] of some of the last items, of which there is at least one, into a lane of `to`. The worker must
    /// be [direct](Self::direct).
    pub unsafe fn fold_items(&mut self, all: &Lanes, lanes: Range<usize>, to: &Lanes, lane: usize) {
        let (Reduce { direct, fieldwise, fields, .. }, n) = (self.reduce, lanes.len());
        let first =
            |start: *mut u8, field: usize| start.wrapping_add(lanes.start * fields[field].size());
        let place = |field: usize| to[field].wrapping_add(lane * fields[field].size());
        // SAFETY: see `Worker::new`.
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
        if count >= FEWEST_TURNED && self.reduce.turns(len) {
            // SAFETY: see `Worker::new`.
            return unsafe { self.fold_turned(all, [count, len], to) };
        }
        let has_sums = direct.as_ref().is_none_or(|it| it.folds.len() == fields.len());
        let abreast = if *adds_floats && has_sums { ops::rows_abreast(count) } else { 0 };
        // SAFETY: see `Worker::new`.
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
        // SAFETY: see `Worker::new`.
        unsafe {
            for field in (0..all.len()).filter(is_leaf) {
                let tile =
                    Tile { corner: all[field], step: len as isize, rows: len, columns: count };
                transpose(reduce.fields[field].size(), tile, [turned[field]; 2], 1);
            }
            self.fold_item_columns(&turned, [len, count], to)
        }
    }

    /// Folds the last items, as `rows` of `width` lanes, into one such row. A direct worker's reduction must
    /// [go across](Reduce::goes_across).
    pub unsafe fn fold_item_columns(&mut self, all: &Lanes, [rows, width]: [usize; 2], to: &Lanes) {
        let Reduce { direct, fields, .. } = self.reduce;
        // SAFETY: see `Worker::new`. Adding the neutral zero changes only a sum of negative zeros, as finishing does.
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
        // SAFETY: see `Worker::new`.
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
        // SAFETY: see `Worker::new`. Each step goes to a spare set that is none of its operands.
        unsafe {
            while rows > 1 {
                let pairs = rows / 2 * width;
                if self.reduce.adds_floats && rows.is_multiple_of(ops::ROWS) {
                    rows /= ops::ROWS;
                    for (field, &ty) in self.reduce.fields.iter().enumerate() {
                        ops::add_rows(ty, from[field], nodes[field], rows, width);
                    }
                } else {
                    if self.reduce.commutes {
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
            // SAFETY: see `Worker::new`.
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
}
