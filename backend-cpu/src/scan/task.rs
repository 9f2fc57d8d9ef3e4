//! One task of a scan: one part of some rows.

use std::ops::Range;

use clarray_core::backend::Launch;

use super::block::BlockScan;
use super::division::{Division, Scan};
use crate::blocks::Block;
use crate::bypass::Bypass;
use crate::reduce::stack::Stack;
use crate::reduce::worker::{Lanes, Worker};
use crate::streams::Walker;
use crate::tasks::share_of;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// Folds each part but the last into scratch memory.
    Totals,
    /// Finishes each element.
    Results,
}

/// Every method relies on what [`Task::new`] asks for.
pub struct Task<'a> {
    division: &'a Division,
    worker: Worker<'a>,
    walker: Walker<'a>,
    stack: Stack,
    /// The accumulators before and after the last step.
    sums: [Lanes; 2],
    block: BlockScan<'a>,
    bypass: Option<Bypass>,
    /// The number of rows in the launch.
    rows: usize,
}

impl<'a> Task<'a> {
    /// # Safety
    /// The launch must be valid for the scan, and the division must be its own.
    pub unsafe fn new(scan: &'a Scan, launch: &'a Launch<'a>, division: &'a Division) -> Task<'a> {
        let (geometry, lanes) =
            (launch.geometry, division.blocks.lanes().next_power_of_two() + BlockScan::SLACK);
        let sets = Stack::sets(division.steps) + 2 + BlockScan::SETS;
        // SAFETY: passed on to the caller.
        let mut worker = unsafe { Worker::new(&scan.routines, launch, lanes, sets) };
        let axes = if division.along_rows { geometry.reduced() } else { geometry.kept() };
        let bytes: usize = scan.routines.outputs.iter().map(|port| port.ty.size()).sum();
        // Short blocks would leave most cache lines partly written.
        let streamed = if bytes * lanes < 1024 { 0 } else { geometry.size(0..geometry.rank()) };
        Task {
            division,
            walker: Walker::new(launch, axes),
            stack: Stack::new(&mut worker, division.steps),
            sums: [(); 2].map(|()| worker.new_lanes()),
            block: BlockScan::new(&mut worker, scan.prefixes.as_deref()),
            worker,
            bypass: Bypass::for_outputs(bytes * streamed),
            rows: geometry.size(geometry.kept()),
        }
    }

    /// The totals of one part, from a row on.
    fn totals(&self, part: usize, row: usize) -> Lanes {
        self.worker.scratch((self.division.parts - 1) * self.rows, part * self.rows + row)
    }

    pub unsafe fn run(mut self, pass: Pass, slots: Range<usize>, part: usize) {
        let Division { along_rows, ref blocks, part_len, steps, .. } = *self.division;
        let steps = share_of(part, part_len, steps);
        for slot in slots {
            let rows = if along_rows { Block::run(slot, 1) } else { blocks.get(slot) };
            // SAFETY: see the type.
            unsafe {
                self.start(if pass == Pass::Results { part } else { 0 }, rows);
                if along_rows {
                    self.along(pass, slot, steps.clone());
                } else {
                    self.across(pass, rows, steps.clone());
                }
                if pass == Pass::Totals {
                    let totals = self.totals(part, rows.start);
                    self.stack.roots(&mut self.worker, &totals, rows.len());
                }
            }
        }
    }

    /// Starts some rows with the nodes of their first `parts`, one for each bit of that number.
    unsafe fn start(&mut self, parts: usize, rows: Block) {
        self.stack.clear();
        let (is_exact, mut left) = (self.worker.reduce.is_exact, parts);
        while left > 0 {
            left = if is_exact { 0 } else { left - (1 << left.ilog2()) };
            let node = self.totals(parts - left - 1, rows.start);
            // SAFETY: see the type.
            unsafe { self.stack.push(&mut self.worker, &node, rows.len()) };
            self.stack.restart();
        }
        // SAFETY: see the type.
        unsafe { self.stack.roots(&mut self.worker, &self.sums[1], rows.len()) };
    }

    /// Scans some blocks of one row.
    unsafe fn along(&mut self, pass: Pass, row: usize, blocks: Range<usize>) {
        self.walker.seek(self.worker.launch.geometry.kept(), row);
        let (worker, sums) = (&mut self.worker, &self.block.sums);
        // SAFETY: see the type.
        unsafe {
            for (number, block) in blocks.clone().map(|at| (at, self.division.blocks.get(at))) {
                let (items, n) = (worker.items(&self.walker, block), block.len());
                if pass == Pass::Totals {
                    self.block.fold(worker, &items, n);
                } else {
                    self.block.scan(worker, self.stack.nodes(), &items, n);
                    worker.copy(&self.sums[1], sums, 1);
                    let after = worker.skip(sums, 1);
                    finish(worker, &self.walker, [sums, &after], block, &self.bypass);
                    if number + 1 == blocks.end {
                        break;
                    }
                    worker.copy(&worker.skip(sums, n), &self.sums[1], 1);
                }
                self.stack.push(worker, &self.block.total, 1);
            }
        }
    }

    /// Takes some steps along a block of rows.
    unsafe fn across(&mut self, pass: Pass, rows: Block, steps: Range<usize>) {
        for step in steps {
            self.walker.seek(self.worker.launch.geometry.reduced(), step);
            // SAFETY: see the type.
            unsafe {
                let items = self.worker.items(&self.walker, rows);
                self.stack.push(&mut self.worker, &items, rows.len());
                if pass == Pass::Results {
                    self.sums.swap(0, 1);
                    self.stack.roots(&mut self.worker, &self.sums[1], rows.len());
                    finish(
                        &mut self.worker,
                        &self.walker,
                        self.sums.each_ref(),
                        rows,
                        &self.bypass,
                    );
                }
            }
        }
    }

    /// Replaces the total of each part by the largest node that ends with it.
    pub unsafe fn scan_totals(mut self) {
        let lanes = self.division.blocks.lanes();
        for rows in (0..self.rows.div_ceil(lanes)).map(|block| share_of(block, lanes, self.rows)) {
            self.stack.clear();
            for part in 0..self.division.parts - 1 {
                let totals = self.totals(part, rows.start);
                // SAFETY: see the type.
                unsafe {
                    self.stack.push(&mut self.worker, &totals, rows.len());
                    let node = self.stack.nodes().last().expect("one was pushed");
                    self.worker.copy(node, &totals, rows.len());
                }
            }
        }
    }
}

/// Calls the last function on a block, with the accumulators before and after each element.
unsafe fn finish(
    worker: &mut Worker<'_>,
    walker: &Walker<'_>,
    [before, after]: [&Lanes; 2],
    block: Block,
    bypass: &Option<Bypass>,
) {
    let (routines, machine) = (worker.reduce, &mut worker.finish);
    before.iter().chain(after).enumerate().for_each(|(arg, &lanes)| machine.set_arg(arg, lanes));
    // SAFETY: passed on to the caller. No other task has this block of the outputs.
    unsafe {
        for (arg, port) in (2 * before.len()..).zip(&routines.inputs) {
            walker.load(machine, arg, port, block);
        }
        machine.run(block.len());
        for (result, port) in routines.outputs.iter().enumerate() {
            walker.store(port, block, machine.result(result), bypass.as_ref());
        }
    }
}
