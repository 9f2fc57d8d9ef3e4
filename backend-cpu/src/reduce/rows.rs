//! Reductions whose lanes run along the reduced axes: each block folds to one accumulator.

use std::ops::Range;

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;

use super::native::Native;
use super::routines::Search;
use super::worker::{Lanes, Worker};
use super::{Reduce, TASK};
use crate::blocks::{Block, Blocks, divide};
use crate::ops::{self, Call, ROWS};
use crate::registers::{LANES, LONGEST_FOLD, MOST_LANES};
use crate::streams::Walker;
use crate::tasks::{run_tasks, share_of};

/// The most blocks in one part of a row.
const PART: usize = 32;

/// The tasks of a thread that are enough to even out its share.
const TASKS: usize = 32;

/// The blocks in one part of a row, which are a power of two. Interleaved rows stay in one task, so their
/// parts are short enough to share the cache.
fn part_len(reduce: &Reduce, geometry: &Geometry) -> usize {
    let rows = if geometry.is_interleaved() { geometry.size(geometry.kept()).max(1) } else { 1 };
    let blocks = match reduce.task_len(geometry) {
        TASK => PART,
        len => len.div_ceil(reduce.lanes()).min(PART),
    };
    (2 * blocks).div_ceil(rows).min(blocks).next_power_of_two()
}

/// The parts that each row is cut into.
pub fn parts(reduce: &Reduce, geometry: &Geometry) -> usize {
    reduce.blocks(geometry, reduce.lanes()).count.div_ceil(part_len(reduce, geometry)).max(1)
}

/// # Safety
/// The launch must be valid for the reduction.
pub unsafe fn run(reduce: &Reduce, launch: &Launch<'_>) {
    let geometry = launch.geometry;
    let (rows, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
    let (blocks, parts) = (reduce.blocks(geometry, reduce.lanes()), parts(reduce, geometry));
    let share = if geometry.is_interleaved() {
        rows
    } else if parts > 1 || rows == 1 {
        1
    } else {
        // A task takes about a microsecond to start.
        let few = rows / (TASKS * rayon::current_num_threads()) / ROWS * ROWS;
        (reduce.task_len(geometry) / len.max(1)).max(few).clamp(1, LANES).min(rows)
    };
    // Short rows share a block.
    let band_lanes = if reduce.turns(len) { MOST_LANES } else { reduce.lanes() };
    let band = match band_lanes.checked_div(len) {
        Some(band) if len <= LANES / 2 && reduce.search.is_none() => {
            if band > ROWS { band / ROWS * ROWS } else { band }.min(share)
        }
        _ => 0,
    };
    let lanes = blocks.lanes().max(blocks.count.min(PART)).max(share).max(band * len);

    run_tasks(rows.div_ceil(share) * parts, &|task| {
        let (group, part) = divide(task, parts);
        let group = share_of(group, share, rows);
        let mut walker = Walker::new(launch, geometry.reduced());
        // SAFETY: passed on to the caller. Each task has accumulators and outputs of its own.
        unsafe {
            let mut worker = Worker::direct(reduce, launch, lanes, 2);
            let (folded, last) = (worker.new_lanes(), worker.new_lanes());
            let mut left = group.clone();
            while left.len() > 1 && parts == 1 {
                let to = worker.skip(&last, left.start - group.start);
                if band > 1 {
                    let count = band.min(left.len());
                    let whole = Walker::new(launch, 0..geometry.rank());
                    let items = worker.items(&whole, Block::run(left.start * len, count * len));
                    worker.fold_item_rows(&items, [count, len], &to);
                    left.start += count;
                } else {
                    let Some(count) = sum_abreast(reduce, &mut walker, left.clone(), to[0]) else {
                        break;
                    };
                    left.start += count;
                }
            }
            for row in left {
                let to = match parts {
                    1 => worker.skip(&last, row - group.start),
                    _ => worker.scratch(rows * parts, row * parts + part),
                };
                walker.seek(geometry.kept(), row);
                fold_part(
                    &mut worker,
                    &walker,
                    &blocks,
                    share_of(part, part_len(reduce, geometry), blocks.count),
                    &folded,
                    &to,
                );
            }
            if parts == 1 {
                worker.finish(&last, Block::run(group.start, group.len()));
            }
        }
    });
    if parts > 1 {
        // SAFETY: as above, and every part has been written.
        unsafe { merge(reduce, launch, rows, parts) }
    }
}

/// Sums the first few of some rows, if a native loop can do that from the inputs' own memory, and counts them.
unsafe fn sum_abreast(
    reduce: &Reduce,
    walker: &mut Walker<'_>,
    rows: Range<usize>,
    to: *mut u8,
) -> Option<usize> {
    let &[(_, Native::Sum(terms, factors))] = reduce.native.as_deref()? else { return None };
    let geometry = walker.launch.geometry;
    let count = ops::rows_abreast(rows.len().min(ROWS));
    let len = geometry.size(geometry.reduced());
    (len > 0 && count > 0).then_some(())?;
    let mut starts = [[std::ptr::null(); ROWS]; 2];
    for row in 0..ROWS {
        walker.seek(geometry.kept(), rows.start + row.min(count - 1));
        for (starts, input) in starts.iter_mut().zip([terms, factors.unwrap_or(terms)]) {
            starts[row] = walker.in_place(&reduce.inputs[input], Block::run(0, len))?.cast_const();
        }
    }
    // SAFETY: the caller vouches that the launch has these rows, and that `to` has room for their sums.
    unsafe {
        ops::sum_rows(reduce.fields[0], &starts[0], factors.map(|_| &starts[1]), [count, len], to)
    };
    Some(count)
}

/// Folds some blocks of a row into `to`, by way of a lane of `folded` for each.
unsafe fn fold_part(
    worker: &mut Worker<'_>,
    walker: &Walker<'_>,
    blocks: &Blocks,
    part: Range<usize>,
    folded: &Lanes,
    to: &Lanes,
) {
    let reduce = worker.reduce;
    let search = reduce.search.as_ref();
    let search = search.filter(|search| walker.counts_up(reduce.inputs[search.position].stream));
    // SAFETY: passed on to the caller.
    unsafe {
        if let Some(search) = search {
            return search_part(worker, walker, search, part.map(|block| blocks.get(block)), to);
        }
        // Blocks that need no register are folded several at a time.
        let span = |first: usize, count: usize| {
            let [first, last] = [first, part.end.min(first + count) - 1].map(|at| blocks.get(at));
            Block::run(first.start, last.start + last.len() - first.start)
        };
        let is_in_place = |port| walker.in_place(port, span(part.start, part.len())).is_some();
        let together = match part.len() > 1
            && reduce.folds_in_place()
            && reduce.inputs.iter().all(is_in_place)
        {
            true => LONGEST_FOLD / reduce.lanes(),
            false => 1,
        };
        let count = part.len().div_ceil(together);
        for lane in 0..count {
            let block = span(part.start + lane * together, together);
            let items = worker.items(walker, block);
            if count == 1 {
                return worker.fold_items(&items, 0..block.len(), to, 0);
            }
            worker.fold_items(&items, 0..block.len(), folded, lane);
        }
        worker.fold(folded, count, to);
    }
}

/// As [`fold_part`] for an extreme value and its position, which counts up along the row.
unsafe fn search_part(
    worker: &mut Worker<'_>,
    walker: &Walker<'_>,
    search: &Search,
    blocks: impl Iterator<Item = Block>,
    to: &Lanes,
) {
    let inputs = &worker.reduce.inputs;
    // SAFETY: passed on to the caller. The position is not loaded, and no step reads it.
    unsafe {
        worker.copy(&worker.neutral, to, 1);
        for (i, block) in blocks.enumerate() {
            for (arg, port) in inputs.iter().enumerate().filter(|(arg, _)| *arg != search.position)
            {
                walker.load(&mut worker.body, arg, port, block);
            }
            worker.body.run(block.len());
            let values = worker.body.result(0).cast_const();
            let with = |other: *mut u8| Call {
                result: to[0],
                args: [values, other, values],
                n: block.len(),
            };
            if i == 0 || (search.beats)(&with(to[0])) {
                (search.extreme)(&with(worker.neutral[0]));
                let index = block.start + (search.locate)(&with(to[0]));
                let position = walker.position(inputs[search.position].stream, index);
                to[1].cast::<u64>().write(position as u64);
            }
        }
    }
}

/// Folds the parts of each row, and finishes.
pub unsafe fn merge(reduce: &Reduce, launch: &Launch<'_>, rows: usize, parts: usize) {
    // SAFETY: passed on to the caller. A fold's result replaces a part that has been used.
    unsafe {
        let mut worker = Worker::new(reduce, launch, parts.min(LANES), 0);
        for row in 0..rows {
            let (lanes, mut left) = (worker.scratch(rows * parts, row * parts), parts);
            while left > 1 {
                for piece in 0..left.div_ceil(LANES) {
                    let from = share_of(piece, LANES, left);
                    worker.fold(
                        &worker.skip(&lanes, from.start),
                        from.len(),
                        &worker.skip(&lanes, piece),
                    );
                }
                left = left.div_ceil(LANES);
            }
            worker.finish(&lanes, Block::run(row, 1));
        }
    }
}
