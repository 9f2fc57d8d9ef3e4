//! The elementwise kernel.

use std::ops::Range;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;
use clarray_core::ir::KernelIr;

use crate::blocks::{Blocks, is_in_place};
use crate::bypass::Bypass;
use crate::compile::Routine;
use crate::machine::Machine;
use crate::memory::LINE;
use crate::registers::{LANES, RegisterFile};
use crate::streams::{Port, Walker, ports};
use crate::tasks::{TASK_COST, run_tasks, share_of};

/// A load or a store that misses the cache, in cheap operations.
const MISS: usize = 32;

pub struct Map {
    body: Routine,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

impl Map {
    pub fn new(kernel: &KernelIr) -> Map {
        let (inputs, outputs) = (ports(kernel, false), ports(kernel, true));
        Map { body: Routine::new(kernel, &kernel.body), inputs, outputs }
    }

    /// The streams that take a cache line for each element, as a column of a matrix does.
    #[inline]
    fn scattered(&self, geometry: &Geometry) -> usize {
        let is_scattered = |port: &&Port| {
            let step = geometry.stride(port.stream, geometry.fast()) * port.scale;
            step.unsigned_abs() * port.ty.size() >= LINE
                && !(port.is_position || port.field > 0 || geometry.is_across(port.stream))
        };
        self.inputs.iter().chain(&self.outputs).filter(is_scattered).count()
    }

    unsafe fn run(&self, launch: &Launch<'_>, blocks: &Blocks, range: Range<usize>) {
        let input_streams = self.outputs.first().map_or(launch.streams.len(), |port| port.stream);
        // A loop's result may not overlap its operands, so in place it goes by way of a register.
        let in_place = is_in_place(launch, input_streams);
        let bytes = self.outputs.iter().map(|port| port.ty.size()).sum::<usize>();
        let bypass =
            Bypass::for_outputs(bytes * blocks.count * blocks.lanes()).filter(|_| !in_place);
        let direct = !in_place && bypass.is_none();
        // Along one axis, a walker finds a block with no division.
        let (rank, in_rows) = (launch.geometry.rank(), blocks.are_in_rows());
        let mut walker = Walker::new(launch, if in_rows { rank - 1 } else { 0 }..rank);
        let mut file = RegisterFile::new(self.body.registers, blocks.lanes());
        // SAFETY: the launch is valid, and no other task has these blocks.
        unsafe {
            let mut machine = Machine::new(&self.body, launch, &mut file, blocks.lanes());
            for number in range {
                let block = if in_rows {
                    let (row, block) = blocks.in_row(number);
                    walker.seek(0..rank - 1, row);
                    block
                } else {
                    blocks.get(number)
                };
                walker.load_all(&mut machine, &self.inputs, block);
                for (result, port) in self.outputs.iter().enumerate() {
                    machine.aim_result(result, walker.in_place(port, block).filter(|_| direct));
                }
                machine.run(block.len());
                if in_place && self.outputs.len() > 1 {
                    machine.secure_results(block.len());
                }
                walker.store_all(&self.outputs, block, &machine, bypass.as_ref());
            }
        }
    }
}

impl Kernel for Map {
    fn name(&self) -> &str {
        "map"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let geometry = launch.geometry;
        let is_long = geometry.size(geometry.kept()) > LANES;
        let scattered = if is_long { self.scattered(geometry) } else { 0 };
        let blocks = if (0..geometry.streams()).any(|stream| geometry.is_across(stream)) {
            Blocks::tiles(geometry, self.body.lanes())
        } else {
            let most = if scattered > 0 { LANES } else { usize::MAX };
            Blocks::runs(geometry, geometry.kept(), self.body.lanes().min(most))
        };
        if blocks.count == 1 {
            // SAFETY: passed on to the caller.
            unsafe { self.run(launch, &blocks, 0..1) };
            return Ok(Progress::Done);
        }
        let least = match (self.body.has_loop, self.body.walks_tables) {
            _ if scattered > 0 => 1,
            (true, _) => 1,
            (_, true) => 16,
            _ => 4,
        };
        let share = (TASK_COST / (blocks.lanes() * (self.body.cost + MISS * scattered))).max(least);
        run_tasks(blocks.count.div_ceil(share), &|task| {
            // SAFETY: passed on to the caller. Each task has blocks of its own.
            unsafe { self.run(launch, &blocks, share_of(task, share, blocks.count)) }
        });
        Ok(Progress::Done)
    }
}
