//! Unsigned values for a schedule's own arithmetic.

use std::ops;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, GroupOp, Op, Val};

/// A `u32` or a `u64` that counts or locates something. It wraps, so a negative stride is its two's
/// complement. A `u32` beside a `u64` is widened, as in C, and constants are folded.
///
/// A schedule never divides by 0 or shifts by the type's bits or more, so nothing tests for that.
#[derive(Clone, Copy)]
pub struct Index<'b>(pub Val<'b>);

/// An [`Index`], or a `usize` that stands for a constant.
pub trait IntoIndex<'b>: Copy {
    /// The value. A constant takes the type of `other`.
    fn like(self, other: Index<'b>) -> Index<'b>;
}

impl<'b> IntoIndex<'b> for Index<'b> {
    fn like(self, _: Index<'b>) -> Index<'b> {
        self
    }
}

impl<'b> IntoIndex<'b> for usize {
    fn like(self, other: Index<'b>) -> Index<'b> {
        Index(other.0.with_bits(self as u64))
    }
}

/// The reciprocal of a number from 2 to 2^31: its leading 32 bits, rounded up, and above those the zeros before them.
/// A product with it gives the exact quotient of anything below 2^31.
pub fn reciprocal(divisor: usize) -> u64 {
    let zeros = u64::from((divisor - 1).ilog2());
    zeros << 32 | (1u64 << (32 + zeros)).div_ceil(divisor as u64)
}

impl<'b> Index<'b> {
    pub fn named(self, name: &str) -> Self {
        Index(self.0.named(name))
    }

    /// Its value, if that is known before the kernel runs.
    pub fn constant(self) -> Option<u64> {
        self.0.as_literal().map(Literal::bits)
    }

    #[inline(never)]
    pub fn cast(self, to: Prim) -> Self {
        let literal = |bits| self.0.builder().literal(Literal::from_bits(to, bits));
        Index(self.constant().map_or_else(|| self.0.cast(to), literal))
    }

    /// The same value in 64 bits, for a position that 32 may not hold.
    pub fn wide(self) -> Self {
        self.cast(Prim::U64)
    }

    /// Both, in one type.
    fn with(self, other: Self) -> [Self; 2] {
        if self.0.ty() == other.0.ty() { [self, other] } else { [self.wide(), other.wide()] }
    }

    #[inline(never)]
    fn binary(self, op: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let [a, b] = self.with(other);
        let constant = |bits: u64| Index(a.0.with_bits(bits));
        match (op, a.constant(), b.constant()) {
            (Add, Some(a), Some(b)) => constant(a.wrapping_add(b)),
            (Sub, Some(a), Some(b)) => constant(a.wrapping_sub(b)),
            (Mul, Some(a), Some(b)) => constant(a.wrapping_mul(b)),
            (Div, Some(a), Some(b)) => constant(a / b),
            (Rem, Some(a), Some(b)) => constant(a % b),
            (Min, Some(a), Some(b)) => constant(a.min(b)),
            (Add | Sub | Shl | Shr | Or | Xor, _, Some(0)) | (Mul | Div, _, Some(1)) => a,
            (Add, Some(0), _) | (Mul, Some(1), _) => b,
            (Mul | Div | Rem | And | Shl | Shr, Some(0), _) | (Mul, _, Some(0)) => constant(0),
            (Rem, _, Some(1)) => constant(0),
            (Div | Rem | Shl | Shr, ..) => {
                let unchecked = Op::Group(GroupOp::Unchecked(op));
                Index(a.0.builder().emit(unchecked, &[a.0, b.0], a.0.ty()))
            }
            _ => Index(a.0.binary(op, b.0)),
        }
    }

    pub fn min(self, other: impl IntoIndex<'b>) -> Self {
        self.binary(BinaryOp::Min, other.like(self))
    }

    pub fn max(self, other: impl IntoIndex<'b>) -> Self {
        self.binary(BinaryOp::Max, other.like(self))
    }

    pub fn div_ceil(self, divisor: impl IntoIndex<'b>) -> Self {
        (self + (divisor.like(self) - 1)) / divisor
    }

    /// The quotient and the remainder, with these names.
    pub fn div_rem(self, divisor: impl IntoIndex<'b>, names: [&str; 2]) -> (Self, Self) {
        let quotient = (self / divisor).named(names[0]);
        (quotient, (self - quotient * divisor).named(names[1]))
    }

    /// The quotient of a `u32`, given the divisor's [`reciprocal`].
    pub fn div_by(self, reciprocal: Self) -> Self {
        let [digits, zeros] = [reciprocal, reciprocal >> 32].map(|half| half.cast(Prim::U32));
        ((self.wide() * digits) >> 32).cast(Prim::U32) >> zeros
    }

    #[inline(never)]
    fn compare(
        self,
        other: Self,
        fold: fn(&u64, &u64) -> bool,
        emit: fn(Val<'b>, Val<'b>) -> Val<'b>,
    ) -> Val<'b> {
        let [a, b] = self.with(other);
        match (a.constant(), b.constant()) {
            (Some(a), Some(b)) => {
                self.0.builder().literal(Literal::from_bits(Prim::Bool, fold(&a, &b).into()))
            }
            _ => emit(a.0, b.0),
        }
    }

    /// This where a condition holds, and `otherwise` elsewhere.
    pub fn only_if(self, condition: Val<'b>, otherwise: impl IntoIndex<'b>) -> Self {
        let [a, b] = self.with(otherwise.like(self));
        match condition.as_literal() {
            Some(known) => [b, a][known.bits() as usize],
            None => Index(condition.select(a.0, b.0)),
        }
    }
}

macro_rules! comparisons {
    ($($method:ident),*) => {
        impl<'b> Index<'b> {$(
            pub fn $method(self, other: impl IntoIndex<'b>) -> Val<'b> {
                self.compare(other.like(self), u64::$method, Val::$method)
            }
        )*}
    };
}

comparisons!(lt, le, gt, ge, eq, ne);

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'b, R: IntoIndex<'b>> ops::$trait<R> for Index<'b> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.binary(BinaryOp::$op, other.like(self))
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
}

impl ops::Not for Index<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Index(!self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn a_reciprocal_divides_exactly_on_both_sides_of_the_last_multiple() {
        let powers = (2..=30).flat_map(|power| (1 << power) - 1..=(1 << power) + 1);
        for divisor in (2..5000u64).chain(powers) {
            let (both, top) = (reciprocal(divisor as usize), (1 << 31) - 1);
            for number in [0, divisor - 1, divisor, top / divisor * divisor - 1, top] {
                let quotient = (number * u64::from(both as u32)) >> 32 >> (both >> 32);
                assert_eq!(quotient, number / divisor, "{number} / {divisor}");
            }
        }
    }
}
