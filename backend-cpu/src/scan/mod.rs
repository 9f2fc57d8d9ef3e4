//! The scan kernel.
//!
//! The lanes of a block run either along a row, which is then scanned block by block, or across
//! rows, which then all take one step at a time. If that gives too few tasks, the rows are cut
//! into parts, and a first pass finds the total of each.

mod block;
mod division;
mod task;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;

use crate::blocks::divide;
use crate::tasks::{run_tasks, share_of};

pub use division::Scan;
use task::{Pass, Task};

impl Kernel for Scan {
    fn name(&self) -> &str {
        "scan"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let division = &self.divide(launch.geometry);
        let run = |pass: Pass, parts: usize| {
            run_tasks(division.slots.div_ceil(division.share) * parts, &|task| {
                let (group, part) = divide(task, parts);
                let slots = share_of(group, division.share, division.slots);
                // SAFETY: passed on to the caller. Each task has elements and totals of its own,
                // and the totals are complete before the last pass reads them.
                unsafe { Task::new(self, launch, division).run(pass, slots, part) }
            });
        };
        if division.parts > 1 {
            run(Pass::Totals, division.parts - 1);
            // SAFETY: passed on to the caller. The totals have been written.
            unsafe { Task::new(self, launch, division).scan_totals() };
        }
        run(Pass::Results, division.parts);
        Ok(Progress::Done)
    }
}
