//! What `f32` and `f64` have in common, so that an algorithm is written once for both.

use std::num::Wrapping;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

pub(super) trait Float:
    Copy
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// Wraps, because a lane that holds NaN computes garbage, and an overflow check is a branch.
    type Bits: Copy
        + PartialOrd
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    const FRACTION_BITS: usize;
    const BIAS: u64;
    const MIN_POSITIVE: Self;
    const IS_SINGLE: bool = Self::FRACTION_BITS == 23;
    /// From here up, every float is an integer.
    const INTEGRAL: f64 = (1u64 << Self::FRACTION_BITS) as f64;
    /// Adding this rounds a small number to an integer, which lands in the low bits of the sum.
    /// SSE2 has no instruction that rounds, and AVX2 none that converts a 64-bit integer.
    const ROUNDER: f64 = 1.5 * Self::INTEGRAL;

    fn of(value: f64) -> Self;
    fn widen(self) -> f64;
    fn int(value: u64) -> Self::Bits;
    fn bits(self) -> Self::Bits;
    fn with_bits(bits: Self::Bits) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;

    /// The constant meant for this type.
    #[inline(always)]
    fn pick(single: f32, double: f64) -> Self {
        Self::of(select(Self::IS_SINGLE, single.into(), double))
    }

    /// Unlike `min`, this keeps a NaN, and is one instruction.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        select(self > limit, limit, self)
    }

    /// Unlike `max`, this keeps a NaN, and is one instruction.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        select(self < limit, limit, self)
    }

    /// In `[low, high)`, both being positive. Their bits are in the same order as they are, so this
    /// takes one comparison.
    #[inline(always)]
    fn within(self, low: Self, high: Self) -> bool {
        self.bits() - low.bits() < high.bits() - low.bits()
    }

    /// True for the infinities too.
    #[inline(always)]
    fn is_integer(self) -> bool {
        let (size, integral) = (self.abs(), Self::of(Self::INTEGRAL));
        (size >= integral) | ((size + integral) - integral == size)
    }

    /// Negated if the sign bit of `other` is set.
    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        Self::with_bits(self.bits() ^ (other.bits() & Self::of(-0.0).bits()))
    }
}

/// Both values are computed before the choice, which leaves the vectoriser no branch.
#[inline(always)]
pub(super) fn select<T: Copy>(condition: bool, yes: T, no: T) -> T {
    if condition { yes } else { no }
}

macro_rules! impl_float {
    ($float:ident, $bits:ident) => {
        impl Float for $float {
            type Bits = Wrapping<$bits>;

            const FRACTION_BITS: usize = $float::MANTISSA_DIGITS as usize - 1;
            const BIAS: u64 = $float::MAX_EXP as u64 - 1;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn int(value: u64) -> Self::Bits {
                Wrapping(value as $bits)
            }

            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Wrapping(self.to_bits())
            }

            #[inline(always)]
            fn with_bits(bits: Self::Bits) -> Self {
                $float::from_bits(bits.0)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $float::copysign(self, sign)
            }
        }
    };
}

impl_float!(f32, u32);
impl_float!(f64, u64);
