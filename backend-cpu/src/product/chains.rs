//! A product whose outputs are few for their terms, such as that of a matrix in C order and a vector.
//!
//! A chain cannot be vectorised, so several run side by side: in the lanes of a vector if they share a factor.

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::geometry::Geometry;
use clarray_core::unrolled;

use super::inner::{Term, with_term};
use super::routines::{Product, TASK_COST};
use crate::blocks::Block;
use crate::registers::MOST_LANES;
use crate::runner::Runner;
use crate::simd::{vectorised, with_fma};
use crate::tasks::share_of;
use crate::vectors::{Part, Vector, WIDEST};

/// The chains that run side by side.
const CHAINS: usize = WIDEST;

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
                    add_chains(product.ty, &mut sums, &std::array::from_fn(runs), block.len());
                }
                for (output, sum) in (first..own.end).zip(&mut sums) {
                    body.walker.seek(kept.clone(), output);
                    body.finish(Block::run(0, 1), std::ptr::from_mut(sum).cast(), 0);
                }
            })
        }
    }
}

/// Adds `terms` to each chain's sum, from its own runs of left and right factors, which have type `ty`.
unsafe fn add_chains<T: Term>(
    ty: Prim,
    sums: &mut [T; CHAINS],
    runs: &[[*const T; 2]; CHAINS],
    terms: usize,
) {
    let side = (0..2).find(|&side| runs.iter().all(|pair| pair[side] == runs[0][side]));
    // SAFETY: passed on to the caller.
    unsafe {
        let done = side.map_or(0, |side| {
            let (sums, shared, own) =
                (sums.as_mut_ptr(), runs[0][side], runs.map(|pair| pair[1 - side]));
            match ty {
                Prim::F32 => {
                    add_squares::<f32>(sums.cast(), shared.cast(), own.map(|it| it.cast()), terms)
                }
                Prim::F64 => {
                    add_squares::<f64>(sums.cast(), shared.cast(), own.map(|it| it.cast()), terms)
                }
                _ => 0,
            }
        });
        vectorised!(sums => {
            let mut own = *sums;
            for k in done..terms {
                for (sum, [left, right]) in own.iter_mut().zip(runs) {
                    *sum = left.add(k).read().add_to(right.add(k).read(), *sum);
                }
            }
            *sums = own;
        })
    }
}

/// The same for chains that share a run, by squares of their own factors, as far as those are whole.
unsafe fn add_squares<T: Part>(
    sums: *mut T,
    shared: *const T,
    own: [*const T; CHAINS],
    terms: usize,
) -> usize {
    #[inline(always)]
    unsafe fn add<V: Vector>(
        sums: *mut [V::Part; CHAINS],
        shared: *const V::Part,
        own: [*const V::Part; CHAINS],
        terms: usize,
    ) {
        // SAFETY: passed on to the caller.
        unsafe {
            let mut all = *sums;
            for first in (0..terms / V::WIDTH).map(|number| number * V::WIDTH) {
                unrolled!(AT in [0 1 2 3 4 5 6 7] < CHAINS / V::WIDTH => {
                    let row = |row: usize| own[AT * V::WIDTH + row % V::WIDTH].add(first).cast::<V>();
                    let mut square = [row(0).read_unaligned(); WIDEST];
                    unrolled!(ROW in [1 2 3 4 5 6 7] < V::WIDTH => square[ROW] = row(ROW).read_unaligned());
                    let (square, place) = (V::transposed(square), all.as_mut_ptr().cast::<V>().add(AT));
                    let mut sum = place.read_unaligned();
                    unrolled!(K in [0 1 2 3 4 5 6 7] < V::WIDTH => sum = square[K].mad(V::splat(*shared.add(first + K)), sum));
                    place.write_unaligned(sum);
                });
            }
            *sums = all;
        }
    }
    let whole = terms - terms % WIDEST;
    // SAFETY: passed on to the caller.
    unsafe {
        with_fma(
            #[inline(always)]
            || add::<T::Fused>(sums.cast(), shared, own, whole),
            #[inline(always)]
            || add::<T::Plain>(sums.cast(), shared, own, whole),
        )
    };
    whole
}
