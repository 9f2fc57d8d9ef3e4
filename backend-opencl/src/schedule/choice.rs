//! The schedule of each pattern, and the module that it writes.

use clarray_core::error::Result;
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Module, Pattern, Verified};

use super::dense::Dense;
use super::draft::{Bindings, Draft};
use super::fourier::{InRegisters, InScratch};
use super::grid::Schedule;
use super::groups::Groups;
use super::map::Map;
use super::product::Product;
use super::reduce::{InBlocks, OverPairs, Reduce};
use super::rows::Rows;
use super::scan::Scan;
use super::scatter_add::ScatterAdd;
use super::sort::Sort;
use super::tuning::Tuning;
use crate::quirks::Target;

/// The schedule for every geometry of a class.
pub fn choose(
    kernel: &KernelIr,
    class: &LayoutClass,
    tuning: Tuning,
    target: Target,
) -> Box<dyn Schedule> {
    match &kernel.pattern {
        Pattern::Map => Box::new(Map::new(kernel, class, tuning)),
        Pattern::Groups(group) => Box::new(Groups::new(group, tuning)),
        &Pattern::Sort(sorter) => Box::new(Sort::new(kernel, sorter, class, tuning, target)),
        Pattern::Reduce(_) if !class.in_every_row.is_empty() && !tuning.serial => {
            match class.kept {
                1 => Box::new(OverPairs::new(kernel, class, tuning, target)),
                // A block's work-item goes through all the steps, which may be too many for the driver.
                _ if tuning.iteration_limit.is_some() => {
                    Box::new(Reduce::new(kernel, class, tuning, target))
                }
                _ => Box::new(InBlocks::new(kernel, class, tuning)),
            }
        }
        Pattern::Reduce(_) => Box::new(Reduce::new(kernel, class, tuning, target)),
        &Pattern::ScatterAdd(op) => Box::new(ScatterAdd::new(kernel, op, class, tuning)),
        Pattern::Rows(_) => Box::new(Rows::new(kernel, class, tuning, target)),
        Pattern::Product(it) => Box::new(Product::new(kernel, it, class, tuning, target)),
        &Pattern::Dense(dense) => Box::new(Dense::new(kernel, dense, class, tuning)),
        Pattern::Sparse => unreachable!("only the host is given one"),
        Pattern::Transforms(all) => match InRegisters::new(kernel, all, class, tuning, target) {
            Some(schedule) => Box::new(schedule),
            None => Box::new(InScratch::new(kernel, all, class, tuning)),
        },
        Pattern::Scan(_) => Box::new(Scan::new(kernel, class, tuning)),
    }
}

/// What a schedule makes of a kernel, and for each entry point where its arguments come from.
pub fn module_of(
    schedule: &dyn Schedule,
    kernel: &KernelIr,
    target: Target,
) -> Result<(Verified<Module>, Vec<Bindings>)> {
    let draft = Draft::new(kernel, schedule.tuning(), target);
    schedule.write(&draft);
    draft.finish()
}
