//! The reduction kernel: how a launch is divided.
//!
//! The lanes of a block run either along the reduced axes ([`rows`]), along the kept ones
//! ([`columns`]), or along an outer reduced one ([`lines`]). A long reduction is cut into parts, whose accumulators meet in scratch memory.

mod columns;
mod lines;
mod native;
mod routines;
mod rows;
pub mod stack;
pub mod worker;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;

use lines::Lines;
pub use routines::{Reduce, TASK, fieldwise};

impl Reduce {
    /// Whether the lanes run along the reduced axes. They follow memory, unless that would make
    /// blocks too short to pay for folding or dispatching them.
    fn along_rows(&self, geometry: &Geometry) -> bool {
        let (kept, reduced) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        if geometry.reduced().contains(&geometry.fast()) {
            let has_loop =
                self.fieldwise.is_some() || self.direct.is_some() || self.search.is_some();
            reduced >= kept.min(if has_loop { 48 } else { 512 })
        } else {
            kept < reduced.min(32)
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
