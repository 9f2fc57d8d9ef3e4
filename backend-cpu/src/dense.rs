//! The steps of factorisations, as native loops. One thread runs the step of one matrix.

use std::marker::PhantomData;
use std::ops::Range;

use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dense::{self, Matrix as _, Number};
use clarray_core::dtype::DType;
use clarray_core::error::Result;
use clarray_core::ir::{DenseStep, KernelIr, Secular};
use clarray_core::math::{Arithmetic, Real};
use num_traits::{AsPrimitive, Float};

use crate::memory::address;
use crate::ops::with_type;
use crate::simd::{vectorised, with_fma};
use crate::streams::Walker;
use crate::tasks::{run_tasks, share_of};

/// The multiply-adds that make one task.
const TASK_COST: usize = 1 << 15;

/// The columns that are divided by one triangle at once.
const ABREAST: usize = 16;

pub struct Dense {
    step: DenseStep,
    dtype: DType,
}

/// A matrix whose elements are `PARTS` floats. It may be used only while its launch is valid.
#[derive(Clone, Copy)]
struct Matrix<T, const PARTS: usize> {
    start: *mut [T; PARTS],
    strides: [isize; 2],
}

impl<T: Arithmetic, const PARTS: usize> Matrix<T, PARTS> {
    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *mut [T; PARTS] {
        // SAFETY: a step's indices are in bounds.
        unsafe {
            self.start.offset(row as isize * self.strides[0] + column as isize * self.strides[1])
        }
    }
}

impl<T: Arithmetic, const PARTS: usize> dense::Matrix<usize, T> for Matrix<T, PARTS> {
    #[inline(always)]
    fn get(self, row: usize, column: usize) -> Number<T> {
        // SAFETY: a step reads only what has been written, and no other thread writes this matrix.
        let parts = unsafe { self.at(row, column).read() };
        Number { re: Real(parts[0]), im: (PARTS > 1).then_some(Real(parts[PARTS - 1])) }
    }

    #[inline(always)]
    fn set(self, row: usize, column: usize, value: Number<T>) {
        let mut parts = [value.im.unwrap_or(value.re).0; PARTS];
        parts[0] = value.re.0;
        // SAFETY: no other thread uses this matrix.
        unsafe { self.at(row, column).write(parts) }
    }

    #[inline(always)]
    fn t(self) -> Self {
        Matrix { strides: [self.strides[1], self.strides[0]], ..self }
    }
}

/// The one worker. Each instruction set has a type of its own, so that each closure of a step has one
/// caller, is inlined there, and gets that set's instructions.
#[derive(Clone, Copy)]
struct Thread<T, const PARTS: usize, const IS_FUSED: bool>(PhantomData<T>);

impl<T, const PARTS: usize, const IS_FUSED: bool> dense::Workers for Thread<T, PARTS, IS_FUSED>
where
    T: Arithmetic<Mask = bool> + Float + AsPrimitive<usize>,
    usize: AsPrimitive<T>,
{
    type Index = usize;
    type Float = T;
    type Matrix = Matrix<T, PARTS>;
    const IS_COMPLEX: bool = PARTS > 1;

    fn index(self, value: usize) -> usize {
        value
    }

    fn min(self, a: usize, b: usize) -> usize {
        a.min(b)
    }

    fn to_float(self, index: usize) -> Real<T> {
        Real(index.as_())
    }

    fn to_index(self, float: Real<T>) -> usize {
        float.0.as_()
    }

    fn wait(self) {}

    #[inline(always)]
    fn repeat(self, range: Range<usize>, body: impl Fn(usize)) {
        for at in range {
            body(at);
        }
    }

    #[inline(always)]
    fn repeat_while(self, most: usize, test: impl Fn() -> bool, body: impl Fn()) {
        let mut count = 0;
        while count < most && test() {
            body();
            count += 1;
        }
    }

    #[inline(always)]
    fn fold(
        self,
        range: Range<usize>,
        mut sum: Number<T>,
        body: impl Fn(usize, Number<T>) -> Number<T>,
    ) -> Number<T> {
        for at in range {
            sum = body(at, sum);
        }
        sum
    }

    #[inline(always)]
    fn share(self, range: Range<usize>, body: impl Fn(usize)) {
        self.repeat(range, body);
    }

    #[inline(always)]
    fn exchange(self, column: Self::Matrix, count: usize, partner: impl Fn(usize) -> usize) {
        self.repeat(0..count, |row| column.swap([row, partner(row)], 0));
    }

    #[inline(always)]
    fn share_both<P: Copy>(
        self,
        outer: Range<usize>,
        prepare: impl Fn(usize) -> (Range<usize>, P),
        body: impl Fn(P, usize, usize),
    ) {
        for at in outer {
            let (inner, common) = prepare(at);
            for own in inner {
                body(common, at, own);
            }
        }
    }

    #[inline(always)]
    fn eliminate(
        self,
        a: Self::Matrix,
        rows: Range<usize>,
        column: usize,
        factor: impl Fn(usize) -> Number<T>,
        take: impl Fn(Number<T>, Number<T>, Number<T>) -> Number<T>,
    ) {
        for k in 0..column {
            let factor = factor(k);
            for row in rows.clone() {
                a.set(row, column, take(a.get(row, column), a.get(row, k), factor));
            }
        }
    }

    #[inline(always)]
    fn largest(self, range: Range<usize>, size: impl Fn(usize) -> Real<T>) -> usize {
        let mut best = (T::zero(), range.start);
        for at in range {
            best = Some((size(at).0, at)).filter(|own| best.0 < own.0).unwrap_or(best);
        }
        best.1
    }
}

/// [`DenseStep::Substitute`] for several columns, each of which is a lane of some vectors.
fn substitute<T: Arithmetic + Float, const PARTS: usize>(
    [triangle, b]: [Matrix<T, PARTS>; 2],
    [rows, count]: [usize; 2],
    [is_unit, is_conjugate]: [bool; 2],
) {
    let get = |lanes: &[[T; ABREAST]; PARTS], lane: usize| Number {
        re: Real(lanes[0][lane]),
        im: (PARTS > 1).then_some(Real(lanes[PARTS - 1][lane])),
    };
    let set = |lanes: &mut [[T; ABREAST]; PARTS], lane: usize, value: Number<T>| {
        (lanes[PARTS - 1][lane], lanes[0][lane]) = (value.im.unwrap_or(value.re).0, value.re.0);
    };
    let known = &mut [[[T::zero(); ABREAST]; PARTS]; dense::BLOCK][..rows];
    for (row, lanes) in known.iter_mut().enumerate() {
        (0..count).for_each(|lane| set(lanes, lane, b.get(row, lane)));
    }
    let all = &mut *known;
    vectorised!(all => for row in 0..all.len() {
        let mut own = all[row];
        for (k, earlier) in all[..row].iter().enumerate() {
            let factor = triangle.get(row, k).conj_if(is_conjugate);
            for lane in 0..ABREAST {
                let rest = get(&own, lane).less_product(factor, get(earlier, lane));
                set(&mut own, lane, rest);
            }
        }
        if !is_unit {
            let divisor = triangle.get(row, row).conj_if(is_conjugate);
            for lane in 0..ABREAST {
                let quotient = get(&own, lane).divided_by(divisor);
                set(&mut own, lane, quotient);
            }
        }
        all[row] = own;
    });
    for (row, lanes) in known.iter().enumerate() {
        (0..count).for_each(|lane| b.set(row, lane, get(lanes, lane)));
    }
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
