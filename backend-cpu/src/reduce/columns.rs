//! Reductions whose lanes run along the kept axes: each lane accumulates one output.

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;
use smallvec::SmallVec;

use super::worker::{Lanes, Worker};
use super::{Reduce, TASK};
use crate::blocks::{Blocks, divide};
use crate::streams::{Port, Walker};
use crate::tasks::{run_tasks, share_of};

/// How many accumulators are combined in a row before the result moves up a level of the tree.
const FAN_IN: usize = 16;

/// Cutting the reduced axes aims at this many tasks, which bounds the scratch memory.
const TASKS: usize = 128;

/// The parts that the reduced axes are cut into.
pub fn parts(reduce: &Reduce, geometry: &Geometry) -> usize {
    let blocks = Blocks::runs(geometry, geometry.kept(), reduce.lanes());
    let elements = blocks.lanes() * geometry.size(geometry.reduced());
    (elements / TASK).min(TASKS / blocks.count).max(1)
}

/// How many steps along the reduced axis can share a block. That takes short rows which follow
/// one another in every input, and saves dispatching each row by itself.
fn stackable_rows(reduce: &Reduce, geometry: &Geometry, lanes: usize) -> usize {
    let (inner, reduced) = (geometry.kept().end - 1, geometry.reduced());
    let follows = |port: &Port| {
        port.is_whole_element()
            && geometry.stride(port.stream, inner) == 1
            && geometry.stride(port.stream, reduced.start) == lanes as isize
    };
    let stacks =
        reduced.len() == 1 && geometry.dims()[inner] == lanes && reduce.inputs.iter().all(follows);
    if stacks { (reduce.lanes() / lanes).min(geometry.dims()[reduced.start] / 4).max(1) } else { 1 }
}

/// # Safety
/// The launch must be valid for the reduction.
pub unsafe fn run(reduce: &Reduce, launch: &Launch<'_>) {
    let geometry = launch.geometry;
    let (outputs, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
    let (blocks, parts) =
        (Blocks::runs(geometry, geometry.kept(), reduce.lanes()), parts(reduce, geometry));
    let part_len = len.div_ceil(parts);
    let share = (TASK / (blocks.lanes() * part_len.max(1))).max(1);
    let groups = blocks.count.div_ceil(share);
    let stack = stackable_rows(reduce, geometry, blocks.lanes());

    run_tasks(groups * parts, &|task| {
        let (part, group) = divide(task, groups);
        let mut walker = Walker::new(launch, geometry.kept());
        // SAFETY: passed on to the caller. Each task has accumulators and outputs of its own.
        unsafe {
            let mut tree = Tree::new(reduce, launch, stack * blocks.lanes(), part_len);
            for block in share_of(group, share, blocks.count).map(|block| blocks.get(block)) {
                let mut rows = share_of(part, part_len, len);
                if stack > 1 && rows.len() >= 4 * stack {
                    while rows.len() >= stack {
                        walker.seek(geometry.reduced(), rows.start);
                        walker.load_all(&mut tree.worker.body, &reduce.inputs, block);
                        let items = tree.worker.loaded_items(stack * block.len());
                        tree.push(&items, stack * block.len());
                        rows.start += stack;
                    }
                    tree.unstack(stack, block.len());
                }
                for index in rows {
                    walker.seek(geometry.reduced(), index);
                    let items = tree.worker.items(&walker, block);
                    tree.push(&items, block.len());
                }
                let (total, worker) = (tree.take(block.len()), &mut tree.worker);
                if parts == 1 {
                    worker.finish(&total, block);
                } else {
                    let to = worker.scratch(parts * outputs, part * outputs + block.start);
                    worker.copy(&total, &to, block.len());
                }
            }
        }
    });
    if parts == 1 {
        return;
    }
    // SAFETY: as above, and every part has been written.
    unsafe {
        let mut tree = Tree::new(reduce, launch, blocks.lanes(), parts);
        for block in (0..blocks.count).map(|block| blocks.get(block)) {
            for part in 0..parts {
                tree.push(
                    &tree.worker.scratch(parts * outputs, part * outputs + block.start),
                    block.len(),
                );
            }
            let total = tree.take(block.len());
            tree.worker.finish(&total, block);
        }
    }
}

/// Combines a sequence of lanes as a tree, holding one accumulator for each level.
struct Tree<'a> {
    worker: Worker<'a>,
    /// Each level's accumulators, and how many have been combined into them.
    levels: SmallVec<[(Lanes, usize); 4]>,
    spare: Lanes,
    stacked: Lanes,
}

impl<'a> Tree<'a> {
    /// A tree for sequences of up to `len`. It is as unsafe to use as its [`Worker`].
    unsafe fn new(
        reduce: &'a Reduce,
        launch: &'a Launch<'a>,
        lanes: usize,
        len: usize,
    ) -> Tree<'a> {
        let depth = len.max(1).ilog(FAN_IN) as usize + 1;
        // SAFETY: passed on to the caller.
        let mut worker = unsafe { Worker::new(reduce, launch, lanes, depth + 2) };
        let levels = (0..depth).map(|_| (worker.new_lanes(), 0)).collect();
        Tree { spare: worker.new_lanes(), stacked: worker.new_lanes(), levels, worker }
    }

    unsafe fn add(&mut self, level: usize, lanes: &Lanes, n: usize) {
        let (total, count) = &mut self.levels[level];
        // SAFETY: passed on to the caller. The spare lanes are no operand.
        unsafe {
            match count {
                0 => self.worker.copy(lanes, &self.spare, n),
                _ => self.worker.combine(total, lanes, &self.spare, n),
            }
        }
        std::mem::swap(total, &mut self.spare);
        *count += 1;
    }

    /// Moves a level's accumulators into the next level.
    unsafe fn carry(&mut self, level: usize, n: usize) {
        self.levels[level].1 = 0;
        // SAFETY: passed on to the caller.
        unsafe { self.add(level + 1, &self.levels[level].0.clone(), n) }
    }

    unsafe fn push(&mut self, lanes: &Lanes, n: usize) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.add(0, lanes, n);
            let mut level = 0;
            while self.levels[level].1 == FAN_IN {
                self.carry(level, n);
                level += 1;
            }
        }
    }

    /// Turns what was pushed, as `rows` of `n` lanes side by side, into that many pushes of `n`.
    unsafe fn unstack(&mut self, rows: usize, n: usize) {
        // SAFETY: passed on to the caller. The copy is out of the way of the levels.
        unsafe {
            let total = self.take(rows * n);
            self.worker.copy(&total, &self.stacked, rows * n);
            for row in 0..rows {
                self.push(&self.worker.skip(&self.stacked, row * n), n);
            }
        }
    }

    /// The combination of all that was pushed, which is valid until the next push.
    unsafe fn take(&mut self, n: usize) -> Lanes {
        let top = self.levels.len() - 1;
        for level in 0..top {
            if self.levels[level].1 > 0 {
                // SAFETY: passed on to the caller.
                unsafe { self.carry(level, n) };
            }
        }
        match std::mem::take(&mut self.levels[top].1) {
            0 => self.worker.neutral.clone(),
            _ => self.levels[top].0.clone(),
        }
    }
}
