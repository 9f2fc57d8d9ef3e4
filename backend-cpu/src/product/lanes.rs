//! A thin or small product, whose lanes run along its one long axis: rows, columns or the stack.

use std::slice;

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;

use super::inner::{add_lanes, with_term};
use super::routines::{Product, TASK_COST};
use crate::blocks::{Block, divide};
use crate::memory::LINE;
use crate::registers::MOST_LANES;
use crate::runner::Runner;
use crate::streams::Walker;
use crate::tasks::share_of;

/// The bytes of sums that stay near the processor.
const CACHED: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Plan {
    axis: usize,
    pub lanes: usize,
    /// The rows and the columns that each lane has.
    sides: [usize; 2],
    /// The blocks of lanes in all, and those of one task.
    blocks: usize,
    share: usize,
    pub tasks: usize,
    pub bytes: usize,
}

impl Plan {
    pub fn new(product: &Product, geometry: &Geometry, axis: usize) -> Plan {
        let ([rows, columns, terms], len) = (geometry.product_axes(), geometry.dims()[axis]);
        let sides = [rows, columns].map(|own| if own == axis { 1 } else { geometry.dims()[own] });
        let (sums, size) = (sides[0] * sides[1], product.fields * product.ty.size());
        // Long runs suit memory, as long as each thread has one.
        let runs = geometry.size(geometry.kept()) / (sums * len);
        let parts = rayon::current_num_threads()
            .div_ceil(runs)
            .max(len.div_ceil((CACHED / (sums * size)).clamp(LINE, MOST_LANES)));
        let lanes = len.div_ceil(parts).next_multiple_of(LINE).min(len);
        let blocks = runs * len.div_ceil(lanes);
        let share = (TASK_COST / 8).div_ceil(lanes * sums * geometry.dims()[terms]);
        Plan {
            axis,
            lanes,
            sides,
            blocks,
            share,
            tasks: blocks.div_ceil(share),
            bytes: (sums + sides[1]) * lanes * size,
        }
    }

    /// A task's blocks, each with the number of its lanes.
    pub fn blocks(&self, geometry: &Geometry, task: usize) -> impl Iterator<Item = (usize, Block)> {
        let (len, lanes) = (geometry.dims()[self.axis], self.lanes);
        share_of(task, self.share, self.blocks).map(move |block| {
            let (number, part) = divide(block, len.div_ceil(lanes));
            (number, Block::run(part * lanes, lanes.min(len - part * lanes)))
        })
    }

    /// Moves a walker to a row, a column and a term of the lanes that have this number.
    pub fn seek(&self, walker: &mut Walker<'_>, number: usize, cell: [usize; 3]) {
        let geometry = walker.launch.geometry;
        let axes = geometry.product_axes();
        if self.axis < axes[0] {
            let (outer, inner) = divide(number, geometry.size(self.axis + 1..axes[0]));
            walker.seek(0..self.axis, outer);
            walker.advance(self.axis + 1..axes[0], inner);
        } else {
            walker.seek(0..axes[0], number);
        }
        axes.into_iter().zip(cell).for_each(|(axis, steps)| walker.step(axis, steps as isize));
    }

    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize, room: *mut u8) {
        let (Plan { axis, lanes, sides: [rows, columns], .. }, fields) = (*self, product.fields);
        let [down, across, along] = launch.geometry.product_axes();
        // SAFETY: passed on to the caller. The room has the sums, and after them a term's right factors.
        with_term!(product.ty, T => unsafe {
            let [mut left, mut right, mut body] = [&product.factors[0], &product.factors[1], &product.body]
                .map(|routine| Runner::new(&product.ports, routine, launch, axis..axis + 1, lanes));
            let cell = |number: usize, field: usize| room.cast::<T>().add((number * fields + field) * lanes);
            let kept = rows * columns;
            for (number, block) in self.blocks(launch.geometry, task) {
                // The factor that does not change along the lanes is computed for one.
                let runs = [across, down].map(|still| if axis == still { Block::run(0, 1) } else { block });
                cell(0, 0).write_bytes(0, kept * fields * lanes);
                [&mut left, &mut right].into_iter().for_each(|it| self.seek(&mut it.walker, number, [0; 3]));
                for _ in 0..launch.geometry.dims()[along] {
                    for column in 0..columns {
                        right.run(runs[1]);
                        for field in (0..fields).filter(|_| columns > 1) {
                            cell(kept + column, field).copy_from(right.machine.result(field).cast(), runs[1].len());
                        }
                        right.walker.step(across, 1);
                    }
                    for row in 0..rows {
                        left.run(runs[0]);
                        for (column, part) in (0..columns).flat_map(|it| product.parts.iter().map(move |part| (it, part))) {
                            let [a, b] = part.factors;
                            let b = if columns > 1 { cell(kept + column, b) } else { right.machine.result(b).cast() };
                            let factors = [(left.machine.result(a).cast(), runs[0]), (b, runs[1])].map(|(it, run)| slice::from_raw_parts(it, run.len()));
                            let sums = slice::from_raw_parts_mut(cell(row * columns + column, part.sum), block.len());
                            add_lanes(sums, factors, part.is_negative);
                        }
                        left.walker.step(down, 1);
                    }
                    for (runner, axis, count) in [(&mut left, down, rows), (&mut right, across, columns)] {
                        runner.walker.step(axis, -(count as isize));
                        runner.walker.step(along, 1);
                    }
                }
                for sum in 0..kept {
                    self.seek(&mut body.walker, number, [sum / columns, sum % columns, 0]);
                    body.finish(block, cell(sum, 0).cast(), lanes * size_of::<T>());
                }
            }
        })
    }
}
