//! The steps of factorisations, as native loops. One thread runs the step of one matrix.

mod substitute;
mod workers;

use std::marker::PhantomData;
use std::ops::Range;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dense;
use clarray_core::dtype::DType;
use clarray_core::error::Result;
use clarray_core::ir::{DenseStep, KernelIr, Secular};
use clarray_core::math::Arithmetic;
use num_traits::{AsPrimitive, Float};

use self::substitute::{ABREAST, substitute};
use self::workers::{Matrix, Thread};
use crate::memory::address;
use crate::ops::with_type;
use crate::simd::with_fma;
use crate::streams::Walker;
use crate::tasks::{run_tasks, share_of};

/// The multiply-adds that make one task.
const TASK_COST: usize = 1 << 15;

pub struct Dense {
    step: DenseStep,
    dtype: DType,
}

impl Dense {
    pub fn new(kernel: &KernelIr, step: DenseStep) -> Dense {
        Dense { step, dtype: kernel.streams[0].dtype() }
    }

    /// Runs the step on some matrices of the stack, which no other thread has.
    unsafe fn run<T, const PARTS: usize>(
        &self,
        launch: &Launch<'_>,
        sizes: [usize; 3],
        part: Range<usize>,
    ) where
        T: Arithmetic<Mask = bool> + Float + AsPrimitive<usize>,
        usize: AsPrimitive<T>,
    {
        let walker = Walker::new(launch, launch.geometry.kept());
        let streams = [0, 1, 2, 3].map(|stream: usize| stream.min(launch.streams.len() - 1));
        let firsts = streams.map(|stream| Matrix::<T, PARTS> {
            start: address(launch.streams[stream].expect("a matrix has memory")).cast(),
            strides: [2, 3].map(|at| launch.uniforms[at + 2 * stream].bits() as isize),
        });
        let (len, mut number) = (walker.inner_len(), part.start);
        while number < part.end {
            let mut matrices = firsts;
            for (stream, matrix) in matrices.iter_mut().enumerate().take(launch.streams.len()) {
                matrix.start = matrix.start.wrapping_offset(walker.position(stream, number));
            }
            if let DenseStep::Substitute { is_unit, is_conjugate } = self.step
                && let count @ 3.. = (len - number % len).min(part.end - number).min(ABREAST)
                && walker.stride(0) == 0
            {
                let columns =
                    Matrix { strides: [matrices[1].strides[0], walker.stride(1)], ..matrices[1] };
                substitute([matrices[0], columns], [sizes[0], count], [is_unit, is_conjugate]);
                number += count;
                continue;
            }
            number += 1;
            with_fma(
                #[inline(always)]
                || {
                    dense::run(Thread::<T, PARTS, true>(PhantomData), self.step, sizes, |at| {
                        matrices[at]
                    })
                },
                || {
                    dense::run(Thread::<T, PARTS, false>(PhantomData), self.step, sizes, |at| {
                        matrices[at]
                    })
                },
            );
        }
    }
}

impl Kernel for Dense {
    fn name(&self) -> &str {
        "matrices"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let sizes @ [rows, columns, count] =
            [0, 1, launch.uniforms.len() - 1].map(|at| launch.uniforms[at].bits() as usize);
        let cost = match self.step {
            DenseStep::Exchange => 16 * count,
            DenseStep::Substitute { .. } | DenseStep::Solve => rows * rows,
            DenseStep::Secular(Secular::Root(_)) => 64 * count,
            DenseStep::Secular(_) => 8 * count,
            DenseStep::Tridiagonal => rows * columns,
            _ => rows * columns * columns * count.max(1),
        };
        let (matrices, share) =
            (launch.geometry.size(launch.geometry.kept()), TASK_COST.div_ceil(cost + 32));
        let is_abreast = matches!(self.step, DenseStep::Substitute { .. });
        let share = if is_abreast { (4 * share).next_multiple_of(ABREAST) } else { share };
        run_tasks(matrices.div_ceil(share), &|task| {
            let part = share_of(task, share, matrices);
            // SAFETY: passed on to the caller. Each task has matrices of its own.
            with_type!(self.dtype.part(), T in floats => unsafe {
                match self.dtype.is_complex() {
                    true => self.run::<T, 2>(launch, sizes, part),
                    false => self.run::<T, 1>(launch, sizes, part),
                }
            })
        });
        Ok(Progress::Done)
    }
}
