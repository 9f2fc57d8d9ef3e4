//! Reductions whose order runs across memory, as that of a transposed array does.
//!
//! A line is the elements that share their coordinates up to the fast axis. The lanes are
//! neighbouring lines, which all take one step at a time. Each folds the parts that start in it,
//! and follows the last into the next line.

use std::mem::swap;

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;

use super::worker::{Lanes, Worker};
use super::{Reduce, rows};
use crate::blocks::{Block, Blocks, divide};
use crate::ops::{self, Call};
use crate::registers::LANES;
use crate::streams::Walker;
use crate::tasks::{run_tasks, share_of};

/// The most elements in a part, and the parts of a line that one task takes.
const LONGEST_PART: usize = 256;
const STRETCH: usize = 16;

/// Each step starts on another page, where a processor does not fetch ahead by itself.
const AHEAD: usize = 2;

/// The lines of one output, their length, and the elements of a part, which are a power of two.
#[derive(Clone, Copy)]
pub struct Lines {
    count: usize,
    len: usize,
    part_len: usize,
}

impl Lines {
    /// The lines of a geometry, if it has enough and they are long enough.
    pub fn of(geometry: &Geometry) -> Option<Lines> {
        let (fast, reduced) = (geometry.fast(), geometry.reduced());
        if !(reduced.start..reduced.end - 1).contains(&fast) {
            return None;
        }
        let (count, len) =
            (geometry.size(reduced.start..fast + 1), geometry.size(fast + 1..reduced.end));
        let part_len = 1 << (len / 4).min(LONGEST_PART).checked_ilog2()?;
        (part_len >= 16 && geometry.dims()[fast] >= 32 && count > 0).then_some(Lines {
            count,
            len,
            part_len,
        })
    }

    pub fn parts(self) -> usize {
        (self.count * self.len).div_ceil(self.part_len)
    }
}

/// # Safety
/// The launch must be valid for the reduction, and the lines must be its own.
pub unsafe fn run(reduce: &Reduce, launch: &Launch<'_>, lines: Lines) {
    let (geometry, Lines { count, len, part_len }) = (launch.geometry, lines);
    let (outputs, parts, whole) =
        (geometry.size(geometry.kept()), lines.parts(), count * len / part_len);
    let (across, along) =
        (geometry.kept().end..geometry.fast() + 1, geometry.fast() + 1..geometry.rank());
    let blocks = Blocks::runs(geometry, across.clone(), reduce.lanes().min(LANES / 2));
    let stretches = len.div_ceil(STRETCH * part_len);
    run_tasks(outputs * stretches * blocks.count, &|task| {
        let (above, block) = divide(task, blocks.count);
        let ((output, stretch), block) = (divide(above, stretches), blocks.get(block));
        let columns = share_of(stretch, STRETCH * part_len, len);
        let mut walker = Walker::new(launch, across.clone());
        // SAFETY: passed on to the caller. Each part starts in one stretch of one line.
        unsafe {
            let mut pairs = Pairs::new(reduce, launch, lines, block);
            // Each round completes a part in each lane, which starts at or before its first step.
            let lag = if len.is_multiple_of(part_len) { 0 } else { part_len - 1 };
            for first in (columns.start..columns.end + lag).step_by(part_len) {
                for step in first..first + part_len {
                    let (later, column) = divide(step, len);
                    let start = block.start + later;
                    walker.seek(geometry.kept(), output);
                    walker.advance(along.clone(), column);
                    if column + AHEAD < len {
                        walker.prefetch(&reduce.inputs, block, geometry.rank() - 1, AHEAD);
                    }
                    pairs.add(
                        &walker,
                        Block::run(start, block.len().min(count - start)),
                        step - first,
                    );
                }
                for lane in 0..block.len() {
                    let origin = (block.start + lane) * len;
                    let part = (origin + first) / part_len;
                    if part < whole && columns.contains(&(part * part_len).wrapping_sub(origin)) {
                        let to = pairs.worker.scratch(outputs * parts, output * parts + part);
                        pairs.worker.copy(&pairs.worker.skip(&pairs.node, lane), &to, 1);
                    }
                }
            }
            if whole < parts && stretch == 0 && block.start == 0 {
                let (worker, mut walker) =
                    (&mut pairs.worker, Walker::new(launch, geometry.reduced()));
                let rest = Block::run(whole * part_len, count * len % part_len);
                walker.seek(geometry.kept(), output);
                let items = worker.items(&walker, rest);
                worker.fold(
                    &items,
                    rest.len(),
                    &worker.scratch(outputs * parts, output * parts + whole),
                );
            }
        }
    });
    // SAFETY: as above, and every part has been written.
    unsafe { rows::merge(reduce, launch, outputs, parts) }
}

/// Folds lanes that each start anywhere in the tree. Every method relies on what [`Worker::new`]
/// asks for.
struct Pairs<'a> {
    worker: Worker<'a>,
    levels: Vec<Level>,
    /// The newest node, and room for the two children of the next.
    node: Lanes,
    children: [Lanes; 2],
    n: usize,
}

struct Level {
    /// The two nodes before the newest.
    earlier: [Lanes; 2],
    /// Whether each lane starts in a right child, and so pairs those two. It is empty if none does.
    is_shifted: Vec<u8>,
}

impl<'a> Pairs<'a> {
    unsafe fn new(
        reduce: &'a Reduce,
        launch: &'a Launch<'a>,
        lines: Lines,
        block: Block,
    ) -> Pairs<'a> {
        let (height, n) = (lines.part_len.ilog2() as usize, block.len());
        // SAFETY: passed on to the caller.
        let mut worker =
            unsafe { Worker::new(reduce, launch, n.max(lines.part_len), 2 * height + 3) };
        let mut take = || {
            let lanes = worker.new_lanes();
            // SAFETY: the worker has that many lanes.
            unsafe { worker.copy(&worker.neutral, &lanes, n) };
            lanes
        };
        let level = |level: usize| {
            let shifts =
                (block.start..block.start + n).map(|line| ((line * lines.len) >> level & 1) as u8);
            let is_shifted = shifts.filter(|_| !lines.len.is_multiple_of(2 << level)).collect();
            Level { earlier: [take(), take()], is_shifted }
        };
        let levels = (0..height).map(level).collect();
        Pairs { levels, node: take(), children: [take(), take()], worker, n }
    }

    /// Takes a step of a round. Past the last line, the block lacks a lane, which nothing needs.
    unsafe fn add(&mut self, walker: &Walker<'_>, block: Block, step: usize) {
        let Pairs { worker, levels, node, children, n } = self;
        // SAFETY: see the type. No result overlaps an operand.
        unsafe {
            if block.len() > 0 {
                let items = worker.items(walker, block);
                worker.copy(&items, node, block.len());
            }
            for (height, Level { earlier: [before, even], is_shifted }) in
                levels.iter_mut().enumerate()
            {
                if step >> height & 1 == 0 {
                    return swap(even, node);
                }
                let mut pair = [&*even, &*node];
                if !is_shifted.is_empty() {
                    for (child, [shifted, plain]) in children.iter().zip([[&*before, &*even], pair])
                    {
                        for (field, &ty) in worker.reduce.fields.iter().enumerate() {
                            let args = [is_shifted.as_ptr(), shifted[field], plain[field]];
                            ops::select(ty)(&Call { result: child[field], args, n: *n });
                        }
                    }
                    pair = children.each_ref();
                }
                worker.combine(pair[0], pair[1], before, *n);
                swap(before, node);
            }
        }
    }
}
