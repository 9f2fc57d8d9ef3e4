//! The kernel of a matrix product, and the choice among its ways.
//!
//! Matrices that are long both ways are [`packed`] for an inner kernel that keeps a block of sums in
//! registers. Thin and small ones take a term at a time for many [`lanes`]. A few long rows, whose
//! terms lie side by side, are interleaved [`chains`]. A [`vector`] and a matrix in memory have loops of their own,
//! and most other small or thin products of factors in memory take them [`direct`].

mod chains;
mod direct;
mod inner;
mod lanes;
mod packed;
mod routines;
mod vector;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;
pub use routines::Product;

use crate::tasks::{Rooms, run_long_tasks};

/// The longest side that counts as thin, as small, and as a few lanes.
const THIN: usize = 4;
const SMALL: usize = 16;
const FEW: usize = 128;
/// The fewest terms that pay for the start of a chain.
const LONG: usize = 64;
/// The longest side that is not worth packing in a stack.
const MEDIUM: usize = 32;
/// The cycles that it takes to start on a matrix times a vector, several times over.
const START: usize = 600;

enum Way {
    Packed(packed::Plan),
    Direct(direct::Plan),
    Lanes(lanes::Plan),
    Chains(chains::Plan),
    /// With the side that is the matrix.
    Vector(lanes::Plan, usize),
}

impl Product {
    /// The way, its tasks, and the bytes that each needs.
    fn way(&self, geometry: &Geometry) -> (Way, usize, usize) {
        let (axes, dims) = (geometry.product_axes(), geometry.dims());
        let [rows, columns, terms] = axes.map(|axis| dims[axis]);
        let long = usize::from(columns > rows);
        let stack = (0..axes[0]).max_by_key(|&axis| dims[axis]).expect("there is one");
        let is_thin = rows.min(columns) <= if terms <= SMALL { 2 * THIN } else { THIN };
        let has_chains = terms >= LONG && is_thin && geometry.is_along_terms(long);
        let along = match rows.max(columns) {
            _ if has_chains => None,
            ..=SMALL if dims[stack] > rows.max(columns) && terms < LONG => Some(stack),
            // A term's few lanes would not pay for its dispatch.
            ..=FEW if terms >= LONG => None,
            _ => is_thin.then_some(axes[long]),
        };
        // The chains of a stack hide one another's delay, where one matrix has too few.
        let has_few = |steps: [isize; 2]| steps[1] == 1 && rows * columns < THIN && dims[stack] > 1;
        let is_tall = long == 0 && rows > SMALL && self.in_memory(geometry, 0).is_some();
        let is_vector =
            along != Some(stack) && self.matrix(geometry, long).is_some_and(|it| !has_few(it.1));
        let in_chains = has_chains && rows.min(columns) <= 2 && self.fields == 1 && !is_tall;

        let (outputs, least, is_stack) = (rows * columns, rows.min(columns), dims[stack] > 1);
        let is_worth_a_plan = match along {
            _ if is_vector => is_stack,
            Some(_) => {
                outputs * terms * self.fields >= LONG
                    && (least * terms >= 2 * THIN || rows.max(columns) < 8 * FEW)
            }
            None if in_chains => outputs > THIN,
            // Packing leaves such rows where they are, and takes more of them at a time.
            None if is_tall && has_chains && !is_stack && least > 1 => false,
            None if is_stack => least <= if terms <= FEW { MEDIUM } else { SMALL } || terms <= THIN,
            None => least <= 2 * THIN || terms <= THIN,
        };
        let direct = is_worth_a_plan.then(|| direct::Plan::new(self, geometry)).flatten();
        if let Some(plan) = direct.filter(|plan| !is_vector || plan.cost < START) {
            (Way::Direct(plan), plan.tasks, plan.bytes)
        } else if is_vector {
            let plan = lanes::Plan::new(self, geometry, axes[long]);
            (Way::Vector(plan, long), plan.tasks, plan.bytes)
        } else if let Some(axis) = along {
            let plan = lanes::Plan::new(self, geometry, axis);
            (Way::Lanes(plan), plan.tasks, plan.bytes)
        } else if in_chains {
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
                    Way::Direct(plan) => plan.run(self, launch, task, room),
                    Way::Lanes(plan) => plan.run(self, launch, task, room),
                    Way::Chains(plan) => plan.run(self, launch, task),
                    Way::Vector(plan, side) => vector::run(plan, self, *side, launch, task, room),
                }
            })
        });
        Ok(Progress::Done)
    }
}
