//! The kernel that adds integers into bins, or finds the greatest in each.
//!
//! The input is cut into a part for each thread. All but the first have bins of their own, which are combined
//! at the end, so nothing is atomic.

use std::ops::Range;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::device::host_buffer;
use clarray_core::dtype::Prim;
use clarray_core::error::Result;
use clarray_core::few::Few;
use clarray_core::ir::{BinaryOp, KernelIr};

use crate::blocks::Blocks;
use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::memory::address;
use crate::ops::with_type;
use crate::simd::prefetch;
use crate::streams::{Port, Walker, ports};
use crate::tasks::{for_each_mut, share_of};

/// The fewest elements in a part.
const PART: usize = 1 << 16;

/// The most sums that all parts together keep.
const MAX_SUMS: usize = 1 << 24;

/// Where the bins have more bytes than this, each is fetched so many elements before its turn.
const CACHED: usize = 1 << 20;
const AHEAD: usize = 24;

/// The lanes that are added while as many of the next block's are fetched, so that memory is never idle.
const RUN: usize = 64;

pub struct ScatterAdd {
    body: Routine,
    inputs: Vec<Port>,
    op: BinaryOp,
    ty: Prim,
    /// The elements of one bin.
    width: usize,
}

/// An element of a bin. Combining it with 0 changes nothing.
trait Word: Copy + Default + Send + Sync {}
impl<T: Copy + Default + Send + Sync> Word for T {}

impl ScatterAdd {
    pub fn new(kernel: &KernelIr, op: BinaryOp) -> ScatterAdd {
        let (body, inputs) = (Routine::new(kernel, &kernel.body), ports(kernel, false));
        let (ty, width) = (kernel.tables[0].dtype.part(), kernel.body.results.len() - 1);
        ScatterAdd { body, inputs, op, ty, width }
    }

    /// Combines the values of some blocks with `bins`, which has the table's layout.
    unsafe fn add<T: Word>(
        &self,
        launch: &Launch<'_>,
        (blocks, range): (&Blocks, Range<usize>),
        bins: &mut [T],
        combine: impl Fn(T, T) -> T,
    ) {
        let walker = Walker::new(launch, launch.geometry.kept());
        let mut file = file_for(&[&self.body], 0, blocks.lanes());
        // SAFETY: the launch is valid, and the results are a position and fields of type `T`.
        unsafe {
            let mut machine = Machine::new(&self.body, launch, &mut file, blocks.lanes());
            for block in range.map(|block| blocks.get(block)) {
                walker.load_all(&mut machine, &self.inputs, block);
                machine.run(block.len());
                let positions =
                    std::slice::from_raw_parts(machine.result(0).cast::<u64>(), block.len());
                let values = Few::<_, 3>::from_fn(self.width, |field| {
                    machine.result(1 + field).cast::<T>().cast_const()
                });
                let dense = |port: &Port| Some((walker.in_place(port, block)?, port.ty.size()));
                let inputs = Few::<_, 4>::from_iter(self.inputs.iter().filter_map(dense));
                for lanes in
                    (0..block.len().div_ceil(RUN)).map(|run| share_of(run, RUN, block.len()))
                {
                    for &(start, size) in &inputs {
                        prefetch(
                            start.wrapping_add((block.len() + lanes.start) * size),
                            RUN * size,
                        );
                    }
                    // The digits of a float share a cache line.
                    match values[..] {
                        [a, b, c] if size_of::<T>() == 8 => {
                            add_lanes(bins, [3, 0], positions, lanes, [a, b, c], &combine)
                        }
                        [a, b] if size_of::<T>() == 8 => {
                            add_lanes(bins, [2, 0], positions, lanes, [a, b], &combine)
                        }
                        _ => {
                            for (field, &values) in values.iter().enumerate() {
                                add_lanes(
                                    bins,
                                    [self.width, field],
                                    positions,
                                    lanes.clone(),
                                    [values],
                                    &combine,
                                )
                            }
                        }
                    }
                }
            }
        }
    }

    unsafe fn run<T: Word>(
        &self,
        launch: &Launch<'_>,
        combine: impl Fn(T, T) -> T + Copy + Sync,
    ) -> Result<()> {
        let geometry = launch.geometry;
        let blocks = &Blocks::runs(geometry, geometry.kept(), self.body.lanes);
        let (size, (table, sums)) = (geometry.size(geometry.kept()), launch.tables[0]);
        // SAFETY: the launch has the sole use of the table, which the body does not read.
        let table = unsafe { std::slice::from_raw_parts_mut(address(table).cast::<T>(), sums) };
        let parts = (size / PART.max(sums)).min(1 + MAX_SUMS / sums.max(1));
        if parts <= 1 {
            // SAFETY: passed on to the caller.
            unsafe { self.add(launch, (blocks, 0..blocks.count), table, combine) };
            return Ok(());
        }
        let parts = parts.min(rayon::current_num_threads());
        let share = blocks.count.div_ceil(parts);
        let mut all = vec![(Some(&mut *table), Vec::new())];
        for _ in 1..parts {
            all.push((None, host_buffer(sums)?));
        }
        for_each_mut(&mut all, |part, (table, own)| {
            own.resize(if table.is_some() { 0 } else { sums }, T::default());
            let (bins, range) =
                (table.as_deref_mut().unwrap_or(own), share_of(part, share, blocks.count));
            // SAFETY: passed on to the caller.
            unsafe { self.add(launch, (blocks, range), bins, combine) }
        });
        let (others, share) =
            (Vec::from_iter(all.into_iter().skip(1).map(|part| part.1)), PART / parts);
        for_each_mut(table.chunks_mut(share), |task, bins| {
            for part in &others {
                let sums = bins.iter_mut().zip(&part[task * share..]);
                sums.for_each(|(bin, &sum)| *bin = combine(*bin, sum));
            }
        });
        Ok(())
    }
}

/// Combines some lanes of `N` fields with those from `first` on, in bins of `width`.
///
/// # Safety
/// Each field must have a value for each position.
#[inline(always)]
unsafe fn add_lanes<T: Word, const N: usize>(
    bins: &mut [T],
    [width, first]: [usize; 2],
    positions: &[u64],
    lanes: Range<usize>,
    fields: [*const T; N],
    combine: &impl Fn(T, T) -> T,
) {
    let (len, is_large) = ((bins.len() / width) as u64, size_of_val(bins) > CACHED);
    for (lane, &at) in lanes.clone().zip(&positions[lanes]) {
        if let Some(&later) = positions.get(lane + AHEAD).filter(|_| is_large) {
            prefetch(bins.as_ptr().wrapping_add((later as usize).wrapping_mul(width)).cast(), 1);
        }
        for (field, values) in fields.iter().enumerate().filter(|_| at < len) {
            // SAFETY: the bin exists, and the rest is passed on to the caller.
            unsafe {
                let bin = bins.get_unchecked_mut(at as usize * width + first + field);
                *bin = combine(*bin, values.add(lane).read());
            }
        }
    }
}

impl Kernel for ScatterAdd {
    fn name(&self) -> &str {
        "scatter_add"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        // SAFETY: passed on to the caller. Sums wrap, so their sign makes no difference.
        unsafe {
            match self.op {
                BinaryOp::Max => self.run(launch, u32::max),
                _ => with_type!(self.ty, T in words => self.run(launch, T::wrapping_add)),
            }
        }?;
        Ok(Progress::Done)
    }
}
