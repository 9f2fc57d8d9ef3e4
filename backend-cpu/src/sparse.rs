//! A sparse matrix times a vector, as a native loop.

use std::ops::Range;
use std::slice;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dtype::DType;
use clarray_core::error::Result;
use clarray_core::ir::{KernelIr, SPARSE_PIECE};
use num_traits::Float;

use crate::memory::address;
use crate::ops::with_type;
use crate::simd::with_fma;
use crate::streams::Walker;
use crate::tasks::for_each_mut;

const PIECE: usize = SPARSE_PIECE as usize;
/// The entries and rows that make one task.
const TASK: usize = 1 << 16;

pub struct Sparse {
    dtype: DType,
}

/// The operands, whose numbers are `PARTS` floats.
struct Terms<'a, T, const PARTS: usize> {
    pointers: &'a [u32],
    columns: &'a [u32],
    values: &'a [[T; PARTS]],
    x: &'a [[T; PARTS]],
}

impl<T: Float + Send + Sync, const PARTS: usize> Terms<'_, T, PARTS> {
    #[inline(always)]
    fn chain(&self, entries: Range<usize>) -> [T; PARTS] {
        let (mut sum, im) = ([T::zero(); PARTS], PARTS - 1);
        for (&column, value) in self.columns[entries.clone()].iter().zip(&self.values[entries]) {
            let x = self.x[column as usize];
            (0..PARTS).for_each(|part| sum[part] = value[0].mul_add(x[part], sum[part]));
            if PARTS > 1 {
                sum[0] = (-value[im]).mul_add(x[im], sum[0]);
                sum[im] = value[im].mul_add(x[0], sum[im]);
            }
        }
        sum
    }

    /// The sums of the runs of entries that start at `starts`, which also has the end of the last.
    fn sums(&self, starts: &[u32], sums: &mut [[T; PARTS]]) {
        #[inline(always)]
        fn each<T: Float + Send + Sync, const PARTS: usize>(
            terms: &Terms<'_, T, PARTS>,
            starts: &[u32],
            sums: &mut [[T; PARTS]],
        ) {
            for (ends, sum) in starts.windows(2).zip(sums) {
                let entries = ends[0] as usize..ends[1] as usize;
                *sum =
                    if entries.len() <= PIECE { terms.chain(entries) } else { terms.long(entries) };
            }
        }
        let sums = std::cell::Cell::new(sums);
        with_fma(
            #[inline(always)]
            || each(self, starts, sums.take()),
            || each(self, starts, sums.take()),
        );
    }

    /// The sum of more than one piece.
    #[inline(never)]
    fn long(&self, entries: Range<usize>) -> [T; PARTS] {
        let share = PIECE.pow((entries.len() - 1).ilog(PIECE));
        let starts: [u32; PIECE + 1] =
            std::array::from_fn(|at| entries.end.min(entries.start + at * share) as u32);
        let parts = &mut [[T::zero(); PARTS]; PIECE][..entries.len().div_ceil(share)];
        if entries.len() > 2 * TASK {
            for_each_mut(parts.chunks_mut(1), |at, part| self.sums(&starts[at..], part));
        } else {
            self.sums(&starts, parts);
        }
        parts
            .iter()
            .fold([T::zero(); PARTS], |sum, part| std::array::from_fn(|at| sum[at] + part[at]))
    }

    /// Halves the rows by their work, until that is one task's.
    fn product(&self, first: usize, result: &mut [[T; PARTS]]) {
        let starts = &self.pointers[first..=first + result.len()];
        let (start, end) = (starts[0], starts[result.len()]);
        if result.len() == 1 || result.len() + (end - start) as usize <= TASK {
            return self.sums(starts, result);
        }
        let half = match ((end - start) as usize) < result.len() {
            true => result.len() / 2,
            false => {
                starts.partition_point(|&at| at < start.midpoint(end)).clamp(1, result.len() - 1)
            }
        };
        let (low, high) = result.split_at_mut(half);
        rayon::join(|| self.product(first, low), || self.product(first + half, high));
    }
}

impl Sparse {
    pub fn new(kernel: &KernelIr) -> Sparse {
        Sparse { dtype: kernel.streams[2].dtype() }
    }
}

/// Where a stream's list starts.
fn list<T>(launch: &Launch<'_>, stream: usize) -> *mut T {
    let first = Walker::new(launch, launch.geometry.kept()).position(stream, 0);
    address(launch.streams[stream].expect("a list has memory")).cast::<T>().wrapping_offset(first)
}

unsafe fn run<T: Float + Send + Sync, const PARTS: usize>(launch: &Launch<'_>) {
    let [rows, width] = [0, 1].map(|at| launch.uniforms[at].bits() as usize);
    // SAFETY: each stream starts a list of this length, and nothing else uses the result.
    unsafe {
        let pointers = slice::from_raw_parts(list::<u32>(launch, 0), rows + 1);
        let terms = Terms::<T, PARTS> {
            pointers,
            columns: slice::from_raw_parts(list(launch, 1), pointers[rows] as usize),
            values: slice::from_raw_parts(list(launch, 2), pointers[rows] as usize),
            x: slice::from_raw_parts(list(launch, 3), width),
        };
        terms.product(0, slice::from_raw_parts_mut(list(launch, 4), rows));
    }
}

impl Kernel for Sparse {
    fn name(&self) -> &str {
        "rows"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        // SAFETY: passed on to the caller.
        with_type!(self.dtype.part(), T in floats => unsafe {
            if self.dtype.is_complex() { run::<T, 2>(launch) } else { run::<T, 1>(launch) }
        });
        Ok(Progress::Done)
    }
}
