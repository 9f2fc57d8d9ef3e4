//! Reductions whose lanes run along the kept axes: each lane accumulates one output.

use std::ops::RangeInclusive;

use clarray_core::backend::Launch;
use clarray_core::few::Few;
use clarray_core::geometry::Geometry;

use super::Reduce;
use super::native::Native;
use super::stack::Stack;
use super::worker::Worker;
use crate::blocks::{Blocks, divide};
use crate::ops::ROWS;
use crate::registers::LANES;
use crate::streams::{Port, Walker};
use crate::tasks::{run_tasks, share_of};

/// Cutting the reduced axes aims at this many tasks, which bounds the scratch memory.
const TASKS: usize = 128;

/// With few steps, as in pooling, finishing each run of such a length takes longer than gathering several.
const SHORT_RUNS: RangeInclusive<usize> = LANES / 16..=LANES / 4;

/// The blocks of the kept axes. If memory runs along a reduced one, the steps come back to the same
/// cache lines, so those must be few.
fn blocks(reduce: &Reduce, geometry: &Geometry) -> Blocks {
    let most = if geometry.is_interleaved() { usize::MAX } else { LANES };
    // With many inputs, the registers of a long block would not fit the cache.
    let most = if reduce.inputs.len() > 16 { LANES / 2 } else { most };
    let (lanes, kept) = (reduce.lanes().min(most), geometry.kept());
    let inner = geometry.dims()[kept.end - 1];
    if geometry.size(geometry.reduced()) < ROWS && SHORT_RUNS.contains(&inner) && 2 * inner <= lanes
    {
        return Blocks::flat(geometry.size(kept), lanes.min(LANES) / inner * inner);
    }
    // A run that has many steps fills blocks by itself.
    let is_deep = inner >= ROWS && inner * geometry.size(geometry.reduced()) >= 8 * LANES;
    if is_deep
        && reduce.fieldwise.is_some()
        && can_stack(reduce, geometry)
        && is_one_piece(reduce, geometry)
    {
        return Blocks::in_rows([geometry.size(kept) / inner, inner], lanes);
    }
    Blocks::runs(geometry, kept, lanes)
}

/// The steps of one part of the reduced axes, which are a power of two.
fn part_len(reduce: &Reduce, geometry: &Geometry) -> usize {
    let (blocks, len) = (blocks(reduce, geometry), geometry.size(geometry.reduced()));
    let wanted =
        (blocks.lanes() * len / reduce.task_len(geometry)).min(TASKS / blocks.count).max(1);
    len.div_ceil(wanted).next_power_of_two()
}

/// The parts that the reduced axes are cut into.
pub fn parts(reduce: &Reduce, geometry: &Geometry) -> usize {
    geometry.size(geometry.reduced()).div_ceil(part_len(reduce, geometry)).max(1)
}

/// Whether several steps can share a block of a whole run of the last kept axis.
pub fn can_stack(reduce: &Reduce, geometry: &Geometry) -> bool {
    geometry.reduced().len() == 1
        && reduce.inputs.iter().all(|port| !port.is_position && port.maps.is_empty())
}

/// Whether, in each input of such a block, the runs follow one another.
fn is_one_piece(reduce: &Reduce, geometry: &Geometry) -> bool {
    let inner = geometry.kept().end - 1;
    let follows =
        |port: &Port| geometry.stride(port.stream, inner + 1) == geometry.dims()[inner] as isize;
    reduce.inputs.iter().all(follows)
}

/// How many steps share a block, which saves dispatching each short row by itself.
fn stackable_rows(reduce: &Reduce, geometry: &Geometry, lanes: usize) -> usize {
    let stacks = geometry.dims()[geometry.kept().end - 1] == lanes && can_stack(reduce, geometry);
    // Longer rows gain less than it costs to fold them.
    let folds_quickly = reduce.is_exact || reduce.adds_floats || reduce.goes_across();
    let longest = if folds_quickly { LANES / 2 } else { 128 };
    if stacks && lanes <= longest { 1 << (reduce.lanes() / lanes).ilog2() } else { 1 }
}

/// # Safety
/// The launch must be valid for the reduction.
pub unsafe fn run(reduce: &Reduce, launch: &Launch<'_>) {
    let geometry = launch.geometry;
    let (outputs, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
    let (blocks, parts) = (blocks(reduce, geometry), parts(reduce, geometry));
    let part_len = part_len(reduce, geometry);
    let share = (reduce.task_len(geometry) / (blocks.lanes() * part_len.min(len).max(1))).max(1);
    let groups = blocks.count.div_ceil(share);
    let together = stackable_rows(reduce, geometry, blocks.lanes()).min(part_len);
    // Only sums fold quickly once they are stacked, and only short runs are worth a copy for that.
    let prefers_stacks = together > 1
        && reduce.adds_floats
        && (blocks.lanes() < LANES / 16 || is_one_piece(reduce, geometry));
    let native = reduce.native.as_ref().filter(|all| {
        !prefers_stacks
            && all.iter().all(|(_, each)| each.runs_along_kept(&reduce.inputs, geometry))
    });
    let fewest =
        if let Some([(_, Native::Statistic(..))]) = native.map(Vec::as_slice) { 1 } else { ROWS };
    let new_worker =
        if together > 1 && reduce.goes_across() { Worker::direct } else { Worker::new };

    let moves = |&arg: &usize| {
        let Port { stream, maps, .. } = &reduce.inputs[arg];
        !maps.is_empty() || geometry.reduced().any(|axis| geometry.stride(*stream, axis) != 0)
    };
    let moving = Few::<usize, 8>::from_iter((0..reduce.inputs.len()).filter(moves));

    run_tasks(groups * parts, &|task| {
        let (part, group) = divide(task, groups);
        let mut walker = Walker::new(launch, geometry.kept());
        // SAFETY: passed on to the caller. Each task has accumulators and outputs of its own.
        unsafe {
            let lanes = together * blocks.lanes();
            let mut worker = new_worker(reduce, launch, lanes, Stack::sets(part_len) + 1);
            let (mut stack, node) = (Stack::new(&mut worker, part_len), worker.new_lanes());
            for block in share_of(group, share, blocks.count).map(|block| blocks.get(block)) {
                let (mut rows, n) = (share_of(part, part_len, len), block.len());
                stack.clear();
                walker.rewind();
                while let Some(all) = native.filter(|_| rows.len() >= fewest) {
                    let steps = rows.start..rows.end.min(rows.start + ROWS);
                    for &(field, each) in all {
                        each.fold(
                            &reduce.inputs,
                            &walker,
                            (block, steps.clone()),
                            (&node[field..], &reduce.fields[field..]),
                        );
                    }
                    stack.push(&mut worker, &node, n);
                    rows.start = steps.end;
                }
                stack.restart();
                while together > 1 && !rows.is_empty() {
                    let count = together.min(rows.len());
                    walker.seek(geometry.reduced(), rows.start);
                    walker.load_steps(&mut worker.body, &reduce.inputs, block, count);
                    let items = worker.loaded_items(count * n);
                    worker.fold_item_columns(&items, [count, n], &node);
                    stack.push(&mut worker, &node, n);
                    rows.start += count;
                }
                // What does not move along the reduced axes is loaded once.
                let is_fixed = |arg: &usize| !rows.is_empty() && !moving.contains(arg);
                let fixed = (0..reduce.inputs.len()).filter(is_fixed);
                walker.load_some(&mut worker.body, &reduce.inputs, fixed, block);
                let load = |worker: &mut Worker<'_>, walker: &Walker<'_>| {
                    walker.load_some(
                        &mut worker.body,
                        &reduce.inputs,
                        moving.iter().copied(),
                        block,
                    )
                };
                for first in rows.clone().step_by(2) {
                    walker.seek(geometry.reduced(), first);
                    load(&mut worker, &walker);
                    let mut items = worker.loaded_items(n);
                    if first + 1 == rows.end {
                        stack.push(&mut worker, &items, n);
                    } else {
                        if !worker.leaves_in_place(&walker, block) {
                            worker.copy(&items, &node, n);
                            items = node.clone();
                        }
                        walker.seek(geometry.reduced(), first + 1);
                        load(&mut worker, &walker);
                        let next = worker.loaded_items(n);
                        stack.push_pair(&mut worker, [&items, &next], n);
                    }
                }
                if parts > 1 {
                    let to = worker.scratch(parts * outputs, part * outputs + block.start);
                    stack.roots(&mut worker, &to, n);
                } else if let [root] = stack.nodes() {
                    worker.finish(root, block);
                } else {
                    stack.roots(&mut worker, &node, n);
                    worker.finish(&node, block);
                }
            }
        }
    });
    if parts == 1 {
        return;
    }
    // SAFETY: as above, and every part has been written.
    unsafe {
        let mut worker = Worker::new(reduce, launch, blocks.lanes(), Stack::sets(parts) + 1);
        let (mut stack, roots) = (Stack::new(&mut worker, parts), worker.new_lanes());
        for block in (0..blocks.count).map(|block| blocks.get(block)) {
            stack.clear();
            for part in 0..parts {
                let nodes = worker.scratch(parts * outputs, part * outputs + block.start);
                stack.push(&mut worker, &nodes, block.len());
            }
            stack.roots(&mut worker, &roots, block.len());
            worker.finish(&roots, block);
        }
    }
}
