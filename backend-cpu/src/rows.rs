//! The kernel of reductions along rows whose results those rows then use.
//!
//! A task takes a band of rows through all the stages while it is in the cache. A band is cut into
//! pieces. For short rows a piece is one element of each row. Otherwise it is the whole band, or a
//! block of one long row.

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dtype::Prim;
use clarray_core::error::Result;
use clarray_core::few::Few;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{self, KernelIr};

use crate::blocks::{Block, is_in_place};
use crate::bypass::Bypass;
use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::memory::LINE;
use crate::ops::{fill, with_type};
use crate::reduce::stack::Stack;
use crate::reduce::worker::{Lanes, Worker};
use crate::reduce::{Reduce, TASK};
use crate::registers::{LANES, RegisterFile};
use crate::streams::{Port, Walker, ports};
use crate::tasks::{Rooms, run_tasks, share_of};

/// Rows shorter than this do not pay for a fold of their own.
const SHORT: usize = 24;

pub struct Rows {
    stages: Vec<Reduce>,
    /// The arguments that the stages add to the inputs.
    handed: Vec<Handed>,
    body: Routine,
    per_row: Routine,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

/// A result of a stage's `finish`, or else one that its `element` keeps.
#[derive(Clone, Copy)]
struct Handed {
    stage: usize,
    ty: Prim,
    result: usize,
    is_kept: bool,
}

/// How the rows of a launch are cut up.
#[derive(Clone, Copy)]
struct Bands {
    len: usize,
    /// The rows of a band, its pieces, and the most lanes of one.
    rows: usize,
    pieces: usize,
    lanes: usize,
    is_across: bool,
}

impl Bands {
    fn of(geometry: &Geometry) -> Bands {
        let (count, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let is_across = len < SHORT.min(count);
        let rows = if is_across { LANES / len.div_ceil(4) } else { LANES / len }.clamp(1, count);
        let (pieces, lanes) =
            if is_across { (len, rows) } else { (len.div_ceil(LANES), (rows * len).min(LANES)) };
        Bands { len, rows, pieces, lanes, is_across }
    }
}

impl Rows {
    pub fn new(kernel: &KernelIr, rows: &ir::Rows) -> Rows {
        let (mut stages, mut handed) = (Vec::new(), Vec::new());
        for (stage, ir) in rows.stages.iter().enumerate() {
            let results =
                ir.reducer.finish.result_types().into_iter().zip(0..).map(|pair| (pair, false));
            let kept = ir
                .kept()
                .into_iter()
                .zip(ir.reducer.neutral.results.len()..)
                .map(|pair| (pair, true));
            handed.extend(results.chain(kept).map(|((ty, result), is_kept)| Handed {
                stage,
                ty,
                result,
                is_kept,
            }));
            stages.push(Reduce::new(kernel, &ir.element, &ir.reducer));
        }
        let [body, per_row] =
            [&kernel.body, &rows.per_row].map(|function| Routine::new(kernel, function));
        Rows {
            stages,
            handed,
            body,
            per_row,
            inputs: ports(kernel, false),
            outputs: ports(kernel, true),
        }
    }

    /// The rows of one task, the number of tasks, and the bytes that each hands from stage to stage.
    fn division(&self, geometry: &Geometry, bands: Bands) -> [usize; 3] {
        let share = (2 * TASK / (bands.rows * bands.len)).max(1) * bands.rows;
        let room = self.handed.iter().map(|handed| Task::room(bands, handed)).sum();
        [share, geometry.size(geometry.kept()).div_ceil(share), room]
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        let [_, tasks, room] = self.division(geometry, Bands::of(geometry));
        Rooms::bytes(tasks, room)
    }
}

/// What one task works with. Every method relies on what [`Worker::new`] asks for.
struct Task<'a> {
    rows: &'a Rows,
    bands: Bands,
    /// Each with room for the roots of a band, and for two steps on the way there.
    workers: Vec<(Worker<'a>, Stack, [Lanes; 2])>,
    body: Machine<'a>,
    per_row: Machine<'a>,
    /// For each value that is handed on, its lanes for the first piece. Those of a kept value follow
    /// for the other pieces.
    handed: Vec<*mut u8>,
    walker: Walker<'a>,
    _file: RegisterFile,
}

impl<'a> Task<'a> {
    /// The bytes for a value that is handed on.
    fn room(bands: Bands, handed: &Handed) -> usize {
        (bands.lanes * handed.ty.size() * if handed.is_kept { bands.pieces } else { 1 })
            .next_multiple_of(LINE)
    }

    unsafe fn new(
        rows: &'a Rows,
        launch: &'a Launch<'a>,
        bands: Bands,
        mut next: *mut u8,
    ) -> Task<'a> {
        let (geometry, Bands { lanes, pieces, is_across, .. }) = (launch.geometry, bands);
        let mut file = file_for(&[&rows.body, &rows.per_row], 0, lanes);
        let place = |handed| {
            let after = next.wrapping_add(Task::room(bands, handed));
            std::mem::replace(&mut next, after)
        };
        let handed = rows.handed.iter().map(place).collect();
        // SAFETY: passed on to the caller. The task keeps the file.
        unsafe {
            let worker = |stage| {
                let new = if is_across { Worker::new } else { Worker::direct };
                let mut worker = new(stage, launch, lanes, Stack::sets(pieces) + 2);
                let (stack, sets) =
                    (Stack::new(&mut worker, pieces), [worker.new_lanes(), worker.new_lanes()]);
                (worker, stack, sets)
            };
            let [body, per_row] = [&rows.body, &rows.per_row]
                .map(|routine| Machine::new(routine, launch, &mut file, lanes));
            let walker =
                Walker::new(launch, if is_across { geometry.kept() } else { 0..geometry.rank() });
            let workers = rows.stages.iter().map(worker).collect();
            Task { rows, bands, workers, body, per_row, handed, walker, _file: file }
        }
    }

    /// Moves the walker to a piece of a band, and gives its block.
    fn seek(&mut self, band: Block, piece: usize) -> Block {
        let Bands { len, is_across, .. } = self.bands;
        if is_across {
            self.walker.seek(self.walker.launch.geometry.reduced(), piece);
            return band;
        }
        let lanes = share_of(piece, LANES, band.len() * len);
        Block::run(band.start * len + lanes.start, lanes.len())
    }

    /// The lanes of a value that is handed on, for a piece.
    fn lanes(&self, number: usize, piece: usize) -> *mut u8 {
        let Handed { ty, is_kept, .. } = self.rows.handed[number];
        self.handed[number]
            .wrapping_add(usize::from(is_kept) * piece * self.bands.lanes * ty.size())
    }

    /// Gives a piece to the function of an element: that of a stage, or after those the body.
    unsafe fn load(&mut self, stage: usize, piece: usize, block: Block) {
        let inputs = &self.rows.inputs;
        let handed = self.rows.handed.iter().take_while(|handed| handed.stage < stage).count();
        let lanes: Lanes = Few::from_fn(handed, |number| self.lanes(number, piece));
        let machine =
            self.workers.get_mut(stage).map_or(&mut self.body, |worker| &mut worker.0.body);
        lanes
            .into_iter()
            .enumerate()
            .for_each(|(number, lanes)| machine.set_arg(inputs.len() + number, lanes));
        // SAFETY: see the type.
        unsafe { self.walker.load_all(machine, inputs, block) };
    }

    /// The lanes of the results of the first so many stages, one for each row.
    fn results(&self, stages: usize) -> Lanes {
        let results =
            self.rows.handed.iter().filter(|handed| !handed.is_kept && handed.stage < stages);
        results.map(|handed| self.workers[handed.stage].0.finish.result(handed.result)).collect()
    }

    unsafe fn run_stage(&mut self, stage: usize, band: Block) {
        let (Bands { len, pieces, is_across, lanes, .. }, rows) = (self.bands, band.len());
        let handed = self.rows.handed.iter().enumerate().filter(|handed| handed.1.stage == stage);
        self.workers[stage].1.clear();
        // SAFETY: see the type. Each value that is handed on has memory of its own.
        unsafe {
            for piece in 0..pieces {
                let block = self.seek(band, piece);
                self.load(stage, piece, block);
                let kept = handed.clone().filter(|handed| handed.1.is_kept);
                let places =
                    Lanes::from_iter(kept.clone().map(|(number, _)| self.lanes(number, piece)));
                let (worker, stack, [nodes, _]) = &mut self.workers[stage];
                kept.clone().zip(&places).for_each(|((_, kept), &place)| {
                    worker.body.aim_result(kept.result, Some(place))
                });
                let items = worker.loaded_items(block.len());
                for ((_, kept), &place) in kept
                    .zip(&places)
                    .filter(|((_, kept), place)| worker.body.result(kept.result) != **place)
                {
                    place.copy_from_nonoverlapping(
                        worker.body.result(kept.result),
                        block.len() * kept.ty.size(),
                    );
                }
                if !is_across {
                    worker.fold_item_rows(&items, [rows, block.len().min(len)], nodes);
                }
                stack.push(worker, if is_across { &items } else { nodes }, rows);
            }
            let earlier = self.results(stage);
            let (worker, stack, [roots, last]) = &mut self.workers[stage];
            earlier
                .into_iter()
                .enumerate()
                .for_each(|(arg, lanes)| worker.finish.set_arg(arg, lanes));
            stack.roots(worker, roots, rows);
            worker.finish_in(roots, last, rows);
            for (number, &Handed { ty, result, .. }) in handed.filter(|handed| !handed.1.is_kept) {
                let (from, each) =
                    (worker.finish.result(result), if is_across { 1 } else { len.min(lanes) });
                with_type!(ty, T in words => {
                    let to = std::slice::from_raw_parts_mut(self.handed[number].cast::<T>(), rows * each);
                    match std::slice::from_raw_parts(from.cast::<T>(), rows) {
                        values if is_across => to.copy_from_slice(values),
                        values => to.chunks_exact_mut(each).zip(values).for_each(|(row, &value)| fill(row, value)),
                    }
                });
            }
        }
    }

    unsafe fn run(&mut self, band: Block, bypass: Option<&Bypass>) {
        let (rows, stages) = (self.rows, self.workers.len());
        let (stored, once) = rows.outputs.split_at(rows.body.results.len());
        // SAFETY: see the type. No other task has these rows of the outputs.
        unsafe {
            (0..stages).for_each(|stage| self.run_stage(stage, band));
            for piece in (0..self.bands.pieces).filter(|_| !stored.is_empty()) {
                let block = self.seek(band, piece);
                self.load(stages, piece, block);
                self.body.run(block.len());
                self.body.secure_results(block.len());
                for (result, port) in stored.iter().enumerate() {
                    self.walker.store(port, block, self.body.result(result), bypass);
                }
            }
            if !once.is_empty() {
                let walker = Walker::new(self.walker.launch, self.walker.launch.geometry.kept());
                walker.load_all(&mut self.per_row, &rows.inputs, band);
                for (number, lanes) in self.results(stages).into_iter().enumerate() {
                    self.per_row.set_arg(rows.inputs.len() + number, lanes);
                }
                self.per_row.run(band.len());
                once.iter().enumerate().for_each(|(result, port)| {
                    walker.store(port, band, self.per_row.result(result), None)
                });
            }
        }
    }
}

impl Kernel for Rows {
    fn name(&self) -> &str {
        "rows"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (geometry, bands) = (launch.geometry, Bands::of(launch.geometry));
        let [share, tasks, room] = self.division(geometry, bands);
        let (rows, rooms) = (geometry.size(geometry.kept()), Rooms::new(tasks, room));
        let stored =
            self.body.results.iter().map(|output| output.size).sum::<usize>() * rows * bands.len;
        let in_place = is_in_place(launch, self.outputs[0].stream);
        run_tasks(tasks, &|task| {
            let (own, bypass) =
                (share_of(task, share, rows), Bypass::for_outputs(stored).filter(|_| !in_place));
            // SAFETY: passed on to the caller. Each task has rows of its own.
            rooms.with(launch, |memory| unsafe {
                let mut task = Task::new(self, launch, bands, memory);
                for first in own.clone().step_by(bands.rows) {
                    task.run(Block::run(first, bands.rows.min(own.end - first)), bypass.as_ref());
                }
            })
        });
        Ok(Progress::Done)
    }
}
