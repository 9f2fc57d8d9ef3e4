//! The reduction kernel: how a launch is divided.
//!
//! The lanes of a block run either along the reduced axes ([`rows`]), along the kept ones
//! ([`columns`]), or along an outer reduced one ([`lines`]). A long reduction is cut into parts, whose accumulators meet in scratch memory.

mod columns;
mod folding;
mod lines;
mod native;
mod routines;
mod rows;
pub mod stack;
pub mod worker;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;

use crate::ops::ROWS;
use lines::Lines;
pub use routines::{Reduce, TASK, fieldwise};

impl Reduce {
    /// Whether the lanes run along the reduced axes. They follow memory, unless that would make
    /// blocks too short to pay for folding or dispatching them.
    fn along_rows(&self, geometry: &Geometry) -> bool {
        let (kept, reduced) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        if geometry.reduced().contains(&geometry.fast()) {
            reduced >= kept.min(self.shortest_row())
        } else {
            kept < reduced.min(self.fewest_columns(geometry))
        }
    }

    /// The length from which the lanes run along a row. Index maps are slow to follow along a short one.
    fn shortest_row(&self) -> usize {
        let has_no_maps = || self.inputs.iter().all(|port| port.maps.is_empty());
        match self.turned_rows() {
            Some(lengths) if has_no_maps() => *lengths.start(),
            _ if self.adds_floats && has_no_maps() => ROWS,
            _ if self.search.is_some() => 96,
            _ if self.direct.is_some() || self.fieldwise.is_some() => 48,
            _ => 512,
        }
    }

    /// The number from which columns are sooner taken side by side than gathered one by one.
    fn fewest_columns(&self, geometry: &Geometry) -> usize {
        let (stacks, size) = (
            geometry.kept().len() == 1 && columns::can_stack(self, geometry),
            self.fields[0].size(),
        );
        match stacks && self.fieldwise.is_some() && !self.goes_across() {
            true if self.is_exact && self.direct.is_none() => (8 / size).max(2),
            true if self.is_exact || self.adds_floats => 32 / size,
            _ if self.search.is_some() => 64,
            _ => 32,
        }
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        let parts = if let Some(lines) = Lines::of(geometry) {
            lines.parts()
        } else if self.along_rows(geometry) {
            rows::parts(self, geometry)
        } else {
            columns::parts(self, geometry)
        };
        let accumulators = if parts > 1 { parts * geometry.size(geometry.kept()) } else { 0 };
        accumulators * self.fields.len() * worker::SCRATCH_FIELD
    }
}

impl Kernel for Reduce {
    fn name(&self) -> &str {
        "reduce"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        // SAFETY: passed on to the caller.
        unsafe {
            match Lines::of(launch.geometry) {
                Some(lines) => lines::run(self, launch, lines),
                None if self.along_rows(launch.geometry) => rows::run(self, launch),
                None => columns::run(self, launch),
            }
        }
        Ok(Progress::Done)
    }
}
