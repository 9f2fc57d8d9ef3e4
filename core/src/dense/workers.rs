//! What a step of a factorisation is written in.

use std::ops::{Add, Div, Mul, Range, Rem, Sub};

use super::number::Number;
use crate::math::{Arithmetic, Real};

/// The most columns that a step takes. Larger matrices are factored in blocks of so many.
pub const BLOCK: usize = 32;

/// A matrix in memory. Every index must be in bounds.
pub trait Matrix<I: Copy, A>: Copy {
    /// An element.
    fn get(self, row: I, column: I) -> Number<A>;
    /// Writes an element. The number is complex if the matrix is.
    fn set(self, row: I, column: I, value: Number<A>);
    /// The transpose, in the same memory.
    fn t(self) -> Self;

    /// Exchanges two elements of a column.
    #[inline(always)]
    fn swap(self, [first, second]: [I; 2], column: I) {
        let (upper, lower) = (self.get(first, column), self.get(second, column));
        self.set(second, column, upper);
        self.set(first, column, lower);
    }
}

/// One or more workers, who all run a step's code for one matrix.
///
/// They write only inside the calls that share out work. Between two waits, no two iterations of such calls
/// may touch an element that one of them writes, and nor may the code around them.
pub trait Workers: Copy {
    /// A count or a position, which is not negative.
    type Index: Copy
        + Add<Output = Self::Index>
        + Sub<Output = Self::Index>
        + Mul<Output = Self::Index>
        + Div<Output = Self::Index>
        + Rem<Output = Self::Index>;
    /// A float.
    type Float: Arithmetic;
    /// An operand.
    type Matrix: Matrix<Self::Index, Self::Float>;

    /// Whether the matrices are known to be complex.
    const IS_COMPLEX: bool = false;

    /// A constant.
    fn index(self, value: usize) -> Self::Index;
    /// The lesser of two.
    fn min(self, a: Self::Index, b: Self::Index) -> Self::Index;
    /// An index as a float.
    fn to_float(self, index: Self::Index) -> Real<Self::Float>;
    /// The index that [`Self::to_float`] was given.
    fn to_index(self, float: Real<Self::Float>) -> Self::Index;

    /// Waits for the other workers.
    fn wait(self);

    /// A loop that every worker runs.
    fn repeat(self, range: Range<Self::Index>, body: impl Fn(Self::Index));

    /// Runs `body` while a test holds, and at most so many times. It is for a worker that is alone.
    fn repeat_while(
        self,
        most: Self::Index,
        test: impl Fn() -> <Self::Float as Arithmetic>::Mask,
        body: impl Fn(),
    );

    /// A loop that every worker runs, with a number that each iteration hands to the next.
    fn fold(
        self,
        range: Range<Self::Index>,
        first: Number<Self::Float>,
        body: impl Fn(Self::Index, Number<Self::Float>) -> Number<Self::Float>,
    ) -> Number<Self::Float>;

    /// Shares out the iterations of a loop.
    fn share(self, range: Range<Self::Index>, body: impl Fn(Self::Index));

    /// Exchanges each of the first rows of a column with its partner, in order. They are at most a
    /// [`BLOCK`], and no partner is an earlier row.
    fn exchange(
        self,
        column: Self::Matrix,
        count: Self::Index,
        partner: impl Fn(Self::Index) -> Self::Index,
    );

    /// Shares out those of two nested loops. `prepare` gives an inner one's range, and what its
    /// iterations have in common.
    fn share_both<P: Copy>(
        self,
        outer: Range<Self::Index>,
        prepare: impl Fn(Self::Index) -> (Range<Self::Index>, P),
        body: impl Fn(P, Self::Index, Self::Index),
    );

    /// Shares out some rows of a column. Each element takes in those to its left, from the first on:
    /// `take` is given what it has become, the one to its left, and the factor of that one's column.
    fn eliminate(
        self,
        matrix: Self::Matrix,
        rows: Range<Self::Index>,
        column: Self::Index,
        factor: impl Fn(Self::Index) -> Number<Self::Float>,
        take: impl Fn(
            Number<Self::Float>,
            Number<Self::Float>,
            Number<Self::Float>,
        ) -> Number<Self::Float>,
    );

    /// Shares out the search for the first largest of some sizes, of which there is at least one. A NaN
    /// counts as 0. It ends with a wait.
    fn largest(
        self,
        range: Range<Self::Index>,
        size: impl Fn(Self::Index) -> Real<Self::Float>,
    ) -> Self::Index;
}
