//! The elementwise kernel.

use std::ops::Range;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::few::Few;
use clarray_core::geometry::Geometry;
use clarray_core::ir::KernelIr;

use crate::blocks::{Block, Blocks, Movement, is_in_place, pieces, tiny_plane};
use crate::bypass::Bypass;
use crate::compile::{Action, Output, Routine};
use crate::machine::{Machine, Spread, Write, file_for};
use crate::memory::{LINE, address};
use crate::registers::LANES;
use crate::streams::{Port, Walker, ports};
use crate::tasks::{TASK_COST, run_tasks, share_of};

/// A load or a store that misses the cache, in cheap operations.
const MISS: usize = 32;

/// The lanes that a load gathers in the time that it takes to dispatch a step.
const DISPATCH: usize = 16;

/// The most bytes of a listed row that is sooner copied than given a block of its own.
const LONGEST_COPIED: usize = 512;

pub struct Map {
    body: Routine,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    /// Whether each stream can be used where it lies, if its elements are side by side.
    is_plain: bool,
}

impl Map {
    pub fn new(kernel: &KernelIr) -> Map {
        let (inputs, outputs) = (ports(kernel, false), ports(kernel, true));
        let body = Routine::new(kernel, &kernel.body);
        let is_plain = inputs.iter().chain(&outputs).all(Port::is_whole_element);
        Map { body, inputs, outputs, is_plain }
    }

    /// The first stream that is written.
    fn first_output(&self, launch: &Launch<'_>) -> usize {
        self.outputs.first().map_or(launch.streams.len(), |port| port.stream)
    }

    /// Whether a launch is one block with nothing to gather, as most small ones are.
    fn is_one_plain_block(&self, launch: &Launch<'_>) -> bool {
        let geometry = launch.geometry;
        self.is_plain
            && matches!(*geometry.dims(), [len] if len <= self.body.lanes)
            && (0..geometry.streams()).all(|stream| geometry.stride(stream, 0) == 1)
            && !is_in_place(launch, self.first_output(launch))
    }

    unsafe fn run_plain_block(&self, launch: &Launch<'_>) {
        let start = |port: &Port| {
            let bytes = launch.geometry.offset(port.stream) * port.ty.size() as isize;
            address(launch.streams[port.stream].expect("it is no position")).wrapping_offset(bytes)
        };
        let (len, places) =
            (launch.geometry.dims()[0], Few::<_, 4>::from_iter(self.outputs.iter().map(start)));
        let mut file = file_for(&[&self.body], 0, len);
        // SAFETY: the launch is valid, and no output is an input.
        unsafe {
            let mut machine = Machine::new(&self.body, launch, &mut file, len);
            machine.call(self.inputs.iter().map(start), &places, len);
        }
    }

    /// The streams that take a cache line for each element, as a column of a matrix does.
    #[inline]
    fn scattered(&self, geometry: &Geometry) -> usize {
        let is_scattered = |port: &&Port| {
            let step = geometry.stride(port.stream, geometry.fast()) * port.scale;
            let repeats =
                geometry.rank() > 1 && Movement::of(geometry, port.stream, geometry.kept()).repeats;
            step.unsigned_abs() * port.ty.size() >= LINE
                && !(repeats
                    || port.is_position
                    || port.field > 0
                    || geometry.is_across(port.stream))
        };
        self.inputs.iter().chain(&self.outputs).filter(is_scattered).count()
    }

    /// Whether chains can take several rows at once, and find each input where it lies.
    fn suits_bands(&self, geometry: &Geometry) -> bool {
        let &[.., height, width] = geometry.dims() else { return false };
        let is_found = |(arg, port): (usize, &Port)| {
            let movement =
                Movement::of(geometry, port.stream, geometry.rank() - 2..geometry.rank());
            let can_spread = self.body.args[arg].is_none_or(|slot| self.body.can_spread[slot]);
            let is_wide = width * port.ty.size() >= Spread::SHORTEST_ROW;
            port.is_listed() && width * port.ty.size() <= LONGEST_COPIED
                || port.maps.is_empty()
                    && (movement.is_even
                        || movement.repeats
                        || can_spread && is_wide && matches!(movement.stride * port.scale, 0 | 1))
        };
        height > 1
            && (LANES / 32..=self.body.lanes / 2).contains(&width)
            && self.inputs.iter().enumerate().all(is_found)
    }

    /// The number and the length of the rows, if each is worth blocks of its own, in which loads from positions are runs.
    fn even_rows(&self, geometry: &Geometry) -> Option<[usize; 2]> {
        let (&width, outer) = geometry.dims().split_last()?;
        let Routine { steps, walks_tables, .. } = &self.body;
        (*walks_tables && self.inputs.iter().any(|port| port.is_position)).then_some(())?;
        let loads = steps.iter().filter(|step| matches!(step.action, Action::Load(_))).count();
        (width * loads >= DISPATCH * steps.len()).then(|| [outer.iter().product(), width])
    }

    /// Where a chain can write a block of a result in some way, if it can.
    #[inline]
    fn spread(
        &self,
        walker: &Walker<'_>,
        block: Block,
        result: usize,
        write: Write,
    ) -> Option<(*mut u8, Spread)> {
        let (Output { can_spread, is_last, size, .. }, port) =
            (self.body.results[result], &self.outputs[result]);
        let (start, spread) = can_spread.then(|| walker.spread(port, block))??;
        let can_write = match write {
            Write::Plain => true,
            Write::InPlace => is_last && self.outputs.len() == 1 && block.len() >= LANES / 4,
            Write::Streamed => {
                // Another operand may have the chain go row by row.
                let lanes = block.columns | block.columns.min(walker.inner_len());
                let down = spread.rows.map_or(0, |rows| rows.1 as usize);
                (start.addr() | (lanes * size) | down).is_multiple_of(LINE)
            }
        };
        (can_write && !spread.is_single).then_some((start, Spread { write: Some(write), ..spread }))
    }

    /// Whether each row has the same elements of some input, and they must be gathered.
    fn gathers_one_row(&self, geometry: &Geometry) -> bool {
        let is_it = |port: &Port| {
            let movement = Movement::of(geometry, port.stream, geometry.kept());
            movement.repeats && !matches!(movement.stride * port.scale, 0 | 1)
        };
        geometry.rank() > 1 && self.inputs.iter().any(is_it)
    }

    /// The blocks of a launch, and how many of them make a task.
    fn divide(&self, geometry: &Geometry) -> (Blocks, usize) {
        let (lanes, is_long) = (self.body.lanes, geometry.size(geometry.kept()) > LANES);
        let scattered = if is_long { self.scattered(geometry) } else { 0 };
        let is_across = (0..geometry.streams()).any(|stream| geometry.is_across(stream));
        let blocks = if is_across && tiny_plane(geometry, geometry.kept()).is_none() {
            Blocks::tiles(geometry, lanes)
        } else if scattered > 0 {
            Blocks::runs(geometry, geometry.kept(), lanes.min(LANES))
        } else if let Some(rows) = self.even_rows(geometry) {
            Blocks::in_rows(rows, lanes)
        } else if self.suits_bands(geometry) {
            Blocks::bands(geometry, lanes)
        } else {
            Blocks::runs(geometry, geometry.kept(), lanes)
        };
        if blocks.count == 1 {
            return (blocks, 1);
        }
        let gathers_one_row = self.gathers_one_row(geometry);
        let least = match (self.body.has_loop, self.body.walks_tables) {
            (false, _) if gathers_one_row => 32,
            _ if scattered > 0 => 1,
            (true, _) => 1,
            (_, true) => 16,
            _ => 4,
        };
        let share = TASK_COST / (blocks.lanes() * (self.body.cost + MISS * scattered));
        (if gathers_one_row { blocks.by_columns() } else { blocks }, share.max(least))
    }

    unsafe fn run(&self, launch: &Launch<'_>, blocks: &Blocks, range: Range<usize>) {
        // A loop's result may not overlap its operands, so in place only a last chain writes directly.
        let in_place = is_in_place(launch, self.first_output(launch));
        let bytes = self.outputs.iter().map(|port| port.ty.size()).sum::<usize>();
        let bypass =
            Bypass::for_outputs(bytes * blocks.count * blocks.lanes()).filter(|_| !in_place);
        let write = match bypass {
            Some(_) => Write::Streamed,
            None if in_place => Write::InPlace,
            None => Write::Plain,
        };
        let direct = write == Write::Plain;
        // Along one axis, a walker finds a block with no division.
        let (rank, in_rows) = (launch.geometry.rank(), blocks.are_in_rows());
        let mut walker = Walker::new(launch, if in_rows { rank - 1 } else { 0 }..rank);
        let mut file = file_for(&[&self.body], 0, blocks.lanes());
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
                    match walker.in_place(port, block).filter(|_| direct) {
                        None if let Some((start, spread)) =
                            self.spread(&walker, block, result, write) =>
                        {
                            machine.spread_result(result, start, spread)
                        }
                        place => machine.aim_result(result, place),
                    }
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
        if self.is_one_plain_block(launch) {
            // SAFETY: passed on to the caller.
            unsafe { self.run_plain_block(launch) };
            return Ok(Progress::Done);
        }
        let (blocks, share) = self.divide(launch.geometry);
        run_tasks(pieces(blocks.count, share), &|task| {
            // SAFETY: passed on to the caller. Each task has blocks of its own.
            unsafe { self.run(launch, &blocks, share_of(task, share, blocks.count)) }
        });
        Ok(Progress::Done)
    }
}
