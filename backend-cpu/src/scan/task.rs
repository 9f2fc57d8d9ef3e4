//! One task of a scan: one part of some rows.

use std::ops::Range;

use clarray_core::backend::Launch;

use super::block::BlockScan;
use super::division::{Division, Scan};
use super::running::Running;
use crate::blocks::Block;
use crate::bypass::Bypass;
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
    running: Running,
    block: BlockScan<'a>,
    bypass: Option<Bypass>,
    /// The number of rows in the launch.
    rows: usize,
}

impl<'a> Task<'a> {
    /// # Safety
    /// The launch must be valid for the scan, and the division must be its own.
    pub unsafe fn new(scan: &'a Scan, launch: &'a Launch<'a>, division: &'a Division) -> Task<'a> {
        let (geometry, lanes) = (launch.geometry, division.blocks.lanes() + BlockScan::SLACK);
        let sets = Running::SETS + BlockScan::SETS;
        // SAFETY: passed on to the caller.
        let mut worker = unsafe { Worker::new(&scan.routines, launch, lanes, sets) };
        let axes = if division.along_rows { geometry.reduced() } else { geometry.kept() };
        let bytes: usize = scan.routines.outputs.iter().map(|port| port.ty.size()).sum();
        // Short blocks would leave most cache lines partly written.
        let streamed = if bytes * lanes < 1024 { 0 } else { geometry.size(0..geometry.rank()) };
        Task {
            division,
            walker: Walker::new(launch, axes),
            running: Running::new(&mut worker),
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
            let carry = match pass == Pass::Results && part > 0 {
                true => self.totals(part - 1, rows.start),
                false => self.worker.neutral.clone(),
            };
            // SAFETY: see the type.
            unsafe {
                if along_rows {
                    self.along(pass, slot, steps.clone(), &carry);
                } else {
                    self.across(pass, rows, steps.clone(), &carry);
                }
                if pass == Pass::Totals {
                    let totals = self.totals(part, rows.start);
                    self.worker.copy(&self.running.after, &totals, rows.len());
                }
            }
        }
    }

    /// Scans some blocks of one row.
    unsafe fn along(&mut self, pass: Pass, row: usize, blocks: Range<usize>, carry: &Lanes) {
        self.walker.seek(self.worker.launch.geometry.kept(), row);
        // A short row has nothing to carry from block to block.
        let carries = pass == Pass::Totals || blocks.len() > 1;
        // SAFETY: see the type.
        unsafe {
            if carries {
                self.running.start(&self.worker, carry, 1);
            }
            for block in blocks.map(|block| self.division.blocks.get(block)) {
                let items = self.worker.items(&self.walker, block);
                if pass == Pass::Totals {
                    self.block.fold(&mut self.worker, &items, block.len());
                } else {
                    let carry = if carries { &self.running.after } else { carry };
                    self.block.scan(&mut self.worker, carry, &items, block.len());
                    let (before, after) =
                        (&self.block.sums, &self.worker.skip(&self.block.sums, 1));
                    finish(&mut self.worker, &self.walker, [before, after], block, &self.bypass);
                }
                if carries {
                    self.running.add(&mut self.worker, &self.block.total);
                }
            }
        }
    }

    /// Takes some steps along a block of rows.
    unsafe fn across(&mut self, pass: Pass, rows: Block, steps: Range<usize>, carry: &Lanes) {
        // SAFETY: see the type.
        unsafe {
            self.running.start(&self.worker, carry, rows.len());
            for step in steps {
                self.walker.seek(self.worker.launch.geometry.reduced(), step);
                let items = self.worker.items(&self.walker, rows);
                self.running.add(&mut self.worker, &items);
                if pass == Pass::Results {
                    let sums = [&self.running.before, &self.running.after];
                    finish(&mut self.worker, &self.walker, sums, rows, &self.bypass);
                }
            }
        }
    }

    /// Makes the total of each part include the parts before it.
    pub unsafe fn scan_totals(mut self) {
        let lanes = self.division.blocks.lanes();
        for rows in (0..self.rows.div_ceil(lanes)).map(|block| share_of(block, lanes, self.rows)) {
            // SAFETY: see the type.
            unsafe {
                self.running.start(&self.worker, &self.worker.neutral, rows.len());
                for part in 0..self.division.parts - 1 {
                    let totals = self.totals(part, rows.start);
                    self.running.add(&mut self.worker, &totals);
                    self.worker.copy(&self.running.after, &totals, rows.len());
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
        for (arg, &port) in (2 * before.len()..).zip(&routines.inputs) {
            walker.load(machine, arg, port, block);
        }
        machine.run(block.len());
        for (result, &port) in routines.outputs.iter().enumerate() {
            walker.store(port, block, machine.result(result), bypass.as_ref());
        }
    }
}
