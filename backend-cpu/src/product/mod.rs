//! The kernel of a matrix product, and the choice among its three ways.
//!
//! Matrices that are long both ways are [`packed`] for an inner kernel that keeps a block of sums in
//! registers. Thin and small ones take a term at a time for many [`lanes`]. A few long rows, whose
//! terms lie side by side, are interleaved [`chains`].

mod chains;
mod inner;
mod lanes;
mod packed;
mod routines;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;
pub use routines::Product;

use crate::tasks::{Rooms, run_long_tasks};

/// The longest side that counts as thin, and as small.
const THIN: usize = 4;
const SMALL: usize = 16;
/// The fewest terms that pay for the start of a chain.
const LONG: usize = 64;

enum Way {
    Packed(packed::Plan),
    Lanes(lanes::Plan),
    Chains(chains::Plan),
}

impl Product {
    /// The way, its tasks, and the bytes that each needs.
    fn way(&self, geometry: &Geometry) -> (Way, usize, usize) {
        let (axes, dims) = (geometry.product_axes(), geometry.dims());
        let [rows, columns, terms] = axes.map(|axis| dims[axis]);
        let long = usize::from(columns > rows);
        let stack = (0..axes[0]).max_by_key(|&axis| dims[axis]).expect("there is one");
        let is_thin = rows.min(columns) <= THIN;
        let has_chains = terms >= LONG && is_thin && geometry.is_along_terms(long);
        let along = match rows.max(columns) {
            _ if has_chains => None,
            ..=SMALL if dims[stack] > rows.max(columns) && terms < LONG => Some(stack),
            _ => is_thin.then_some(axes[long]),
        };
        if let Some(axis) = along {
            let plan = lanes::Plan::new(self, geometry, axis);
            (Way::Lanes(plan), plan.tasks, plan.bytes)
        } else if has_chains && rows.min(columns) <= 2 && self.fields == 1 {
            let plan = chains::Plan::new(geometry);
            (Way::Chains(plan), plan.tasks, 0)
        } else {
            let plan = packed::Plan::new(self, geometry);
            (Way::Packed(plan), plan.tasks, plan.bytes)
        }
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        let (_, tasks, bytes) = self.way(geometry);
        Rooms::bytes(tasks, bytes)
    }
}

impl Kernel for Product {
    fn name(&self) -> &str {
        "product"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (way, tasks, bytes) = self.way(launch.geometry);
        let rooms = Rooms::new(tasks, bytes);
        run_long_tasks(tasks, &|task| {
            // SAFETY: passed on to the caller. Each task has outputs of its own.
            rooms.with(launch, |room| unsafe {
                match &way {
                    Way::Packed(plan) => plan.run(self, launch, task, room),
                    Way::Lanes(plan) => plan.run(self, launch, task, room),
                    Way::Chains(plan) => plan.run(self, launch, task),
                }
            })
        });
        Ok(Progress::Done)
    }
}
