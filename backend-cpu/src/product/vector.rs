//! A matrix of reals that lies in memory, times a vector on either side. It is read where it is.

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;
use clarray_core::unrolled;

use super::inner::Matrix;
use super::lanes::Plan;
use super::routines::Product;
use crate::blocks::Block;
use crate::memory::LINE;
use crate::ops::with_type;
use crate::runner::Runner;
use crate::simd::{prefetch, vectorised};
use crate::streams::{Port, Walker};
use crate::vectors::{Part, Vector, WIDEST, with_vectors};

/// The terms that are added to a run of sums at once.
const TOGETHER: usize = 4;

/// The most sums that grow side by side, each of which waits for its last term.
const CHAINS: usize = 16;

impl Product {
    /// The port of such a matrix and its steps, if that is what one side is.
    pub(super) fn matrix(&self, geometry: &Geometry, side: usize) -> Option<(&Port, [isize; 2])> {
        let is_real = self.ty.is_float() && self.fields == 1;
        let is_vector = geometry.dims()[geometry.product_axes()[1 - side]] == 1;
        self.in_memory(geometry, side)
            .filter(|(_, steps)| is_real && is_vector && steps.contains(&1))
    }
}

/// # Safety
/// As for [`Plan::run`]. The plan's lanes must run along the side that is [a matrix](Product::matrix).
pub unsafe fn run(
    plan: &Plan,
    product: &Product,
    side: usize,
    launch: &Launch<'_>,
    task: usize,
    room: *mut u8,
) {
    let (port, steps) = product.matrix(launch.geometry, side).expect("it is one");
    let axes = launch.geometry.product_axes();
    let (own, terms) = (axes[side]..axes[side] + 1, launch.geometry.dims()[axes[2]]);
    // SAFETY: passed on to the caller. The room has the sums, and one piece of a product is all of its terms.
    with_type!(product.ty, T in floats => unsafe {
        let mut vector = Runner::new(&product.ports, &product.factors[1 - side], launch, axes[2]..axes[2] + 1, terms);
        let mut body = Runner::new(&product.ports, &product.body, launch, own.clone(), plan.lanes);
        let mut walker = Walker::new(launch, own);
        for (number, block) in plan.blocks(launch.geometry, task) {
            for walker in [&mut vector.walker, &mut body.walker, &mut walker] {
                plan.seek(walker, number, [0; 3]);
            }
            vector.run(Block::run(0, terms));
            let factors = std::slice::from_raw_parts(vector.machine.result(0).cast::<T>(), terms);
            let matrix = Matrix { first: walker.address(port, walker.position(port.stream, block.start)).cast(), steps };
            if steps[1] == 1 {
                with_vectors!(Matrix::add_chains[T](matrix, factors, room.cast(), block.len()));
            } else {
                room.cast::<T>().write_bytes(0, block.len());
                matrix.add_runs(factors, std::slice::from_raw_parts_mut(room.cast(), block.len()));
            }
            body.finish(block, room, 0);
        }
    })
}

/// Its rows are outputs and its columns terms, and one of its steps is 1.
impl<T: Part> Matrix<T> {
    /// For outputs that lie side by side.
    unsafe fn add_runs(self, factors: &[T], sums: &mut [T]) {
        let (groups, rest) = factors.as_chunks::<TOGETHER>();
        // SAFETY: passed on to the caller.
        vectorised!(sums => unsafe {
            for (number, &group) in groups.iter().enumerate() {
                let runs: [_; TOGETHER] = std::array::from_fn(|more| self.at(0, number * TOGETHER + more));
                fetch_ahead(runs[0], self.steps[1], TOGETHER);
                for (at, sum) in sums.iter_mut().enumerate() {
                    unrolled!(K in [0 1 2 3] < TOGETHER => *sum = runs[K].add(at).read().mul_add(group[K], *sum));
                }
            }
            for (term, &factor) in (groups.len() * TOGETHER..).zip(rest) {
                let run = self.at(0, term);
                sums.iter_mut().enumerate().for_each(|(at, sum)| *sum = run.add(at).read().mul_add(factor, *sum));
            }
        })
    }

    /// For terms that do. Squares of them are turned, so that each lane of a vector has one chain.
    #[inline(always)]
    unsafe fn add_chains<V: Vector<Part = T>>(self, factors: &[T], sums: *mut T, count: usize) {
        let (line, chains) = (LINE / size_of::<T>(), WIDEST.max(2 * V::WIDTH));
        let whole = factors.len() / V::WIDTH * V::WIDTH;
        // Rows may share a set of the cache. So each is read a whole line at a time, and those after the
        // first few lag behind.
        let lag = if chains > WIDEST && whole >= 64 * line { 8 * line } else { 0 };
        for first in (0..count.div_ceil(chains)).map(|number| number * chains) {
            let rows: [_; CHAINS] =
                std::array::from_fn(|more| self.at((first + more).min(count - 1), 0));
            let mut own = [T::zero(); CHAINS];
            fetch_ahead(rows[0], self.steps[0], chains);
            // SAFETY: passed on to the caller.
            unsafe {
                for lead in (0..(whole + lag).div_ceil(line)).map(|number| number * line) {
                    for at in 0..chains / V::WIDTH {
                        let start = lead.wrapping_sub(at * lag);
                        let place = own.as_mut_ptr().cast::<V>().add(at);
                        let mut sum = place.read_unaligned();
                        let terms = (0..line / V::WIDTH).map(|number| start + number * V::WIDTH);
                        for term in terms.take_while(|&term| term < whole) {
                            let row = |row: usize| {
                                rows.get_unchecked(at * V::WIDTH + row).add(term).cast::<V>()
                            };
                            let mut square = [row(0).read_unaligned(); WIDEST];
                            unrolled!(ROW in [1 2 3 4 5 6 7] < V::WIDTH => square[ROW] = row(ROW).read_unaligned());
                            let square = V::transposed(square);
                            unrolled!(K in [0 1 2 3 4 5 6 7] < V::WIDTH => {
                                sum = square[K].mad(V::splat(*factors.get_unchecked(term + K)), sum)
                            });
                        }
                        place.write_unaligned(sum);
                    }
                }
                for (row, mut sum) in (first..count.min(first + chains)).zip(own) {
                    for (term, &factor) in factors.iter().enumerate().skip(whole) {
                        sum = self.at(row, term).read().mul_add(factor, sum);
                    }
                    sums.add(row).write(sum);
                }
            }
        }
    }
}

/// Fetches what comes a little after some rows, if they are so short that a processor takes them for
/// one run of memory which is read out of order.
#[inline(always)]
fn fetch_ahead<T>(first: *const T, step: isize, rows: usize) {
    let bytes = step.unsigned_abs() * size_of::<T>();
    if bytes <= 1024 {
        prefetch(first.cast::<u8>().wrapping_add(8192), rows * bytes);
    }
}
