//! A scan as it is compiled, and how a launch of it is divided into tasks.

use clarray_core::geometry::Geometry;
use clarray_core::ir::{BinaryOp, KernelIr, Reducer};

use crate::blocks::Blocks;
use crate::ops::{self, Prefix};
use crate::reduce::worker::SCRATCH_FIELD;
use crate::reduce::{Reduce, TASK, fieldwise};
use crate::registers::LANES;

/// With this many tasks, more are not worth a second pass.
const ENOUGH_TASKS: usize = 32;
/// The most tasks that parts are cut for.
const MAX_TASKS: usize = 512;

pub struct Scan {
    pub routines: Reduce,
    /// A loop for each field, if `combine` treats them separately.
    pub prefixes: Option<Vec<Prefix>>,
}

/// The tasks of a launch.
pub struct Division {
    pub along_rows: bool,
    /// Of one row, or else of the kept axes.
    pub blocks: Blocks,
    /// The rows or else the blocks, and how many of them a task takes.
    pub slots: usize,
    pub share: usize,
    /// The blocks or else the elements of a row, and how they are cut. A part is a power of two.
    pub steps: usize,
    pub part_len: usize,
    pub parts: usize,
}

impl Scan {
    pub fn new(kernel: &KernelIr, reducer: &Reducer) -> Scan {
        // A loop for an exact operation takes one earlier node, which a field beside it may not allow.
        let prefixes = fieldwise(&reducer.combine, |op, ty| {
            ops::prefix(op, ty)
                .filter(|_| reducer.is_exact || (ty.is_float() && op == BinaryOp::Add))
        });
        Scan { routines: Reduce::new(kernel, &kernel.body, reducer), prefixes }
    }

    pub fn divide(&self, geometry: &Geometry) -> Division {
        let (rows, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        // The lanes follow memory, unless that would make blocks too short to pay for themselves.
        let is_interleaved = geometry.is_interleaved();
        let along_rows = match is_interleaved {
            true if self.routines.is_exact => rows < len.min(32),
            true => rows < len.min(if self.prefixes.is_some() { 64 } else { 128 }),
            false => len >= rows.min(if self.prefixes.is_some() { 64 } else { 256 }),
        };
        let lanes = self.routines.lanes().min(self.routines.finish.lanes);
        let (blocks, slots, steps);
        if along_rows {
            blocks = self.routines.blocks(geometry, lanes.min(2 * LANES));
            (slots, steps) = (rows, blocks.count);
        } else {
            // Rows that are far apart each hold on to a cache line, for the next step to use.
            let lanes = if is_interleaved { lanes } else { lanes.min(LANES / 4) };
            // Each step reads every node that waits, so those should stay in the nearest cache.
            let lanes = if self.routines.is_exact { lanes } else { lanes.min(LANES / 2) };
            blocks = Blocks::runs(geometry, geometry.kept(), lanes);
            (slots, steps) = (blocks.count, len);
        }
        // Rows that are interleaved in memory stay in one task, where they share the cache.
        let share = match along_rows && is_interleaved {
            true => slots,
            false => (TASK / (rows * len / slots)).clamp(1, slots),
        };
        let (groups, tasks) = (slots.div_ceil(share), (rows * len / TASK).min(MAX_TASKS));
        let wanted = if groups < ENOUGH_TASKS && tasks >= 8 * groups { tasks / groups } else { 1 };
        let part_len = steps.div_ceil(wanted).next_power_of_two();
        let parts = steps.div_ceil(part_len);
        Division { along_rows, blocks, slots, share, steps, part_len, parts }
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        let totals = (self.divide(geometry).parts - 1) * geometry.size(geometry.kept());
        totals * self.routines.fields.len() * SCRATCH_FIELD
    }
}
