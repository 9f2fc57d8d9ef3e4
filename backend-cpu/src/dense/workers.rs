//! What a step is written in, for one thread.

use std::marker::PhantomData;
use std::ops::Range;

use clarray_core::dense::{self, Matrix as _, Number};
use clarray_core::math::{Arithmetic, Real};
use num_traits::{AsPrimitive, Float};

/// A matrix whose elements are `PARTS` floats. It may be used only while its launch is valid.
#[derive(Clone, Copy)]
pub struct Matrix<T, const PARTS: usize> {
    pub start: *mut [T; PARTS],
    pub strides: [isize; 2],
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
pub struct Thread<T, const PARTS: usize, const IS_FUSED: bool>(pub PhantomData<T>);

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
