//! A sparse matrix times a vector or a dense matrix, as a native loop.

use std::ops::Range;
use std::slice;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dtype::DType;
use clarray_core::error::Result;
use clarray_core::few::Few;
use clarray_core::ir::{KernelIr, SPARSE_PIECE};
use num_traits::Float;

use crate::memory::address;
use crate::ops::with_type;
use crate::simd::with_fma;
use crate::streams::Walker;
use crate::tasks::for_each_mut;

const PIECE: usize = SPARSE_PIECE as usize;
/// The terms and sums that make one task.
const TASK: usize = 1 << 16;

pub struct Sparse {
    dtype: DType,
}

/// The operands, whose numbers are `PARTS` floats.
struct Terms<'a, T, const PARTS: usize> {
    pointers: &'a [u32],
    columns: &'a [u32],
    values: &'a [[T; PARTS]],
    /// It has so many columns, in C order, and so has each list of sums.
    x: &'a [[T; PARTS]],
    width: usize,
}

#[inline(always)]
fn add_term<T: Float, const PARTS: usize>(sum: &mut [T; PARTS], value: [T; PARTS], x: [T; PARTS]) {
    let im = PARTS - 1;
    (0..PARTS).for_each(|part| sum[part] = value[0].mul_add(x[part], sum[part]));
    if PARTS > 1 {
        sum[0] = (-value[im]).mul_add(x[im], sum[0]);
        sum[im] = value[im].mul_add(x[0], sum[im]);
    }
}

impl<T: Float + Send + Sync, const PARTS: usize> Terms<'_, T, PARTS> {
    /// The sums of one piece for `N` columns, which stay in registers. The first is column `left` of `width`.
    #[inline(always)]
    fn chains<const N: usize>(
        &self,
        entries: Range<usize>,
        [left, width]: [usize; 2],
    ) -> [[T; PARTS]; N] {
        let mut sums = [[T::zero(); PARTS]; N];
        for (&column, &value) in self.columns[entries.clone()].iter().zip(&self.values[entries]) {
            let run = &self.x[column as usize * width + left..][..N];
            (0..N).for_each(|at| add_term(&mut sums[at], value, run[at]));
        }
        sums
    }

    /// The same for all columns, of which there are at least `N`. The last run may overlap the one before it.
    #[inline(always)]
    fn in_runs<const N: usize>(&self, entries: Range<usize>, sums: &mut [[T; PARTS]]) {
        for left in (0..self.width.div_ceil(N)).map(|run| (run * N).min(self.width - N)) {
            sums[left..][..N]
                .copy_from_slice(&self.chains::<N>(entries.clone(), [left, self.width]));
        }
    }

    /// The sums of the runs of entries that start at `starts`, which also has the end of the last.
    fn sums(&self, starts: &[u32], sums: &mut [[T; PARTS]]) {
        #[inline(always)]
        fn each<T: Float + Send + Sync, const PARTS: usize>(
            terms: &Terms<'_, T, PARTS>,
            starts: &[u32],
            sums: &mut [[T; PARTS]],
        ) {
            for (ends, sums) in starts.windows(2).zip(sums.chunks_exact_mut(terms.width)) {
                let entries = ends[0] as usize..ends[1] as usize;
                match sums {
                    _ if entries.len() > PIECE => terms.long(entries, sums),
                    [sum] => [*sum] = terms.chains(entries, [0, 1]),
                    _ if sums.len() < 4 => terms.in_runs::<2>(entries, sums),
                    _ if sums.len() < 16 => terms.in_runs::<4>(entries, sums),
                    _ => terms.in_runs::<16>(entries, sums),
                }
            }
        }
        let sums = std::cell::Cell::new(sums);
        with_fma(
            #[inline(always)]
            || each(self, starts, sums.take()),
            || each(self, starts, sums.take()),
        );
    }

    /// The sums of more than one piece.
    #[inline(never)]
    fn long(&self, entries: Range<usize>, sums: &mut [[T; PARTS]]) {
        let share = PIECE.pow((entries.len() - 1).ilog(PIECE));
        let starts: [u32; PIECE + 1] =
            std::array::from_fn(|at| entries.end.min(entries.start + at * share) as u32);
        let mut parts = Few::<_, PIECE>::new();
        parts.resize(entries.len().div_ceil(share) * self.width, [T::zero(); PARTS]);
        if entries.len() * self.width > 2 * TASK {
            for_each_mut(parts.chunks_mut(self.width), |at, part| self.sums(&starts[at..], part));
        } else {
            self.sums(&starts, &mut parts);
        }
        sums.fill([T::zero(); PARTS]);
        for part in parts.chunks_exact(self.width) {
            let pairs = sums.as_flattened_mut().iter_mut().zip(part.as_flattened());
            pairs.for_each(|(sum, &part)| *sum = *sum + part);
        }
    }

    /// Halves the rows by their work, until that is one task's.
    fn product(&self, first: usize, result: &mut [[T; PARTS]]) {
        let rows = result.len() / self.width;
        let starts = &self.pointers[first..=first + rows];
        let (start, end) = (starts[0], starts[rows]);
        if rows == 1 || (rows + (end - start) as usize) * self.width.div_ceil(4) <= TASK {
            return self.sums(starts, result);
        }
        let half = match ((end - start) as usize) < rows {
            true => rows / 2,
            false => starts.partition_point(|&at| at < start.midpoint(end)).clamp(1, rows - 1),
        };
        let (low, high) = result.split_at_mut(half * self.width);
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
    let [rows, len, width] = [0, 1, 2].map(|at| launch.uniforms[at].bits() as usize);
    // SAFETY: each stream starts a list of this length, and nothing else uses the result.
    unsafe {
        let pointers = slice::from_raw_parts(list::<u32>(launch, 0), rows + 1);
        let terms = Terms::<T, PARTS> {
            pointers,
            columns: slice::from_raw_parts(list(launch, 1), pointers[rows] as usize),
            values: slice::from_raw_parts(list(launch, 2), pointers[rows] as usize),
            x: slice::from_raw_parts(list(launch, 3), len),
            width,
        };
        terms.product(0, slice::from_raw_parts_mut(list(launch, 4), rows * width));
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
