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
            reduced >= kept.min(self.shortest_row()) || self.turns(reduced)
        } else {
            kept < reduced.min(self.fewest_columns(geometry))
        }
    }

    /// The length from which a row pays for a fold of its own.
    fn shortest_row(&self) -> usize {
        match self {
            _ if self.adds_floats && !self.goes_across() => ROWS,
            Reduce { search: Some(_), .. } => 96,
            Reduce { direct: Some(_), .. } => 32,
            Reduce { fieldwise: Some(_), .. } => 48,
            _ => 512,
        }
    }

    /// The number from which columns are sooner taken side by side than gathered one by one.
    fn fewest_columns(&self, geometry: &Geometry) -> usize {
        let stacks = geometry.kept().len() == 1 && columns::can_stack(self, geometry);
        match stacks && self.fieldwise.is_some() && !self.goes_across() {
            true if self.is_exact && self.direct.is_none() => 2,
            true => 32 / self.fields[0].size(),
            false if self.search.is_some() => 64,
            false => 32,
        }
    }

    /// Whether rows of such a length are sooner transposed than folded one by one.
    pub fn turns(&self, len: usize) -> bool {
        let is_plain = self.is_exact && self.direct.is_none() && self.fieldwise.is_some();
        let shortest = if self.goes_across() { 3 } else { 16 };
        (is_plain || self.goes_across())
            && self.fields.iter().all(|ty| ty.size() >= 4)
            && (shortest..=512 / self.fields[0].size()).contains(&len)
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
