//! A product whose outputs are few for their terms, such as that of a matrix in C order and a vector.
//!
//! A chain cannot be vectorised, so several run side by side and hide one another's delay.

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;

use super::inner::{CHAINS, add_chains, with_term};
use super::routines::{Product, TASK_COST};
use crate::blocks::Block;
use crate::registers::MOST_LANES;
use crate::runner::Runner;
use crate::tasks::share_of;

#[derive(Clone, Copy)]
pub struct Plan {
    /// The outputs of one task.
    share: usize,
    pub tasks: usize,
}

impl Plan {
    pub fn new(geometry: &Geometry) -> Plan {
        let share =
            (TASK_COST / 8).div_ceil(geometry.size(geometry.reduced())).next_multiple_of(CHAINS);
        Plan { share, tasks: geometry.size(geometry.kept()).div_ceil(share) }
    }

    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize) {
        let (kept, axis) = (launch.geometry.kept(), launch.geometry.rank() - 1);
        let (own, terms) = (
            share_of(task, self.share, launch.geometry.size(kept.clone())),
            launch.geometry.dims()[axis],
        );
        // SAFETY: passed on to the caller.
        let runner = |routine, lanes| unsafe {
            Runner::new(&product.ports, routine, launch, axis..axis + 1, lanes)
        };
        let pair =
            |_| product.factors.each_ref().map(|factor| runner(factor, terms.min(MOST_LANES)));
        let (mut runners, mut body) =
            (Vec::from_iter((0..CHAINS).map(pair)), runner(&product.body, 1));
        for first in own.clone().step_by(CHAINS) {
            for (output, pair) in (first..).zip(&mut runners) {
                pair.iter_mut()
                    .for_each(|it| it.walker.seek(kept.clone(), output.min(own.end - 1)));
            }
            // SAFETY: as above. A run stays where it is until its runner is used again.
            with_term!(product.ty, T => unsafe {
                let mut sums = [T::default(); CHAINS];
                for start in (0..terms).step_by(MOST_LANES) {
                    let block = Block::run(start, MOST_LANES.min(terms - start));
                    runners.iter_mut().flatten().for_each(|runner| runner.run(block));
                    let runs = |chain: usize| runners[chain].each_ref().map(|it| it.machine.result(0).cast_const().cast());
                    add_chains(&mut sums, &std::array::from_fn(runs), block.len());
                }
                for (output, sum) in (first..own.end).zip(&mut sums) {
                    body.walker.seek(kept.clone(), output);
                    body.finish(Block::run(0, 1), std::ptr::from_mut(sum).cast(), 0);
                }
            })
        }
    }
}
