//! What a vector can do.

use std::ops::{BitAnd, BitOr, Div};

use clarray_core::fourier::Lanes;
use num_traits::Float;

use crate::extremes::Extremes;

/// The most floats in a vector.
pub const WIDEST: usize = 8;

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
}

/// Some neighbouring floats.
pub trait Vector:
    Lanes + Div<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    type Part: Part;
    const WIDTH: usize;

    /// # Safety
    /// The processor must have the type's instructions. Every method of a value relies on that.
    unsafe fn splat(value: Self::Part) -> Self;

    fn sqrt(self) -> Self;
    fn trunc(self) -> Self;
    fn floor(self) -> Self;

    #[inline(always)]
    fn abs(self) -> Self {
        -(self | self.constant(-0.0))
    }

    /// As [`Extremes::lesser`].
    fn lesser(self, other: Self) -> Self;

    /// A mask, whose lanes have all of their bits set or none.
    fn compare(self, comparison: Comparison, other: Self) -> Self;

    /// The first choice in the lanes where this mask is set, and the second in the others.
    fn select(self, choices: [Self; 2]) -> Self;

    /// A mask from a byte for each lane, which is 0 or 1.
    ///
    /// # Safety
    /// As for [`Self::splat`], and the bytes must be valid.
    unsafe fn load_truths(bytes: *const u8) -> Self;

    /// The opposite, which needs as much.
    unsafe fn store_truths(self, bytes: *mut u8);

    fn reversed(self) -> Self;

    /// The lanes of two in turn.
    fn zipped(pair: [Self; 2]) -> [Self; 2];

    /// The opposite.
    fn unzipped(pair: [Self; 2]) -> [Self; 2];

    /// Stores it, around the caches if the processor can.
    ///
    /// # Safety
    /// The place must be valid and aligned, and there must be a [`Bypass`](crate::bypass::Bypass).
    unsafe fn stream(self, place: *mut Self);

    /// The first choice in the lanes where this is finite, and the second in the others.
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "it is NaN in a lane that is not finite")]
    fn if_finite(self, choices: [Self; 2]) -> Self {
        let zero = self - self;
        zero.compare(Comparison::Equal, zero).select(choices)
    }

    /// The sum of each of the first `WIDTH` rows, by the tree of neighbouring pairs.
    fn sums(rows: [Self; WIDEST]) -> Self;

    /// Transposes the square that the first `WIDTH` rows are.
    fn transposed(rows: [Self; WIDEST]) -> [Self; WIDEST];
}

/// A float, with the vectors for a processor that has `fma` by choice, and for any other.
pub trait Part: Float + Extremes + Default + 'static {
    type Fused: Vector<Part = Self>;
    type Plain: Vector<Part = Self>;

    fn of(value: f64) -> Self;

    fn bits(self) -> u64;

    /// The float that has the low ones of some bits.
    fn with_bits(bits: u64) -> Self;
}
