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

impl<'b> Index<'b> {
    pub fn named(self, name: impl Into<String>) -> Self {
        Index(self.0.named(name))
    }

    fn constant(self) -> Option<u64> {
        self.0.as_literal().map(Literal::bits)
    }

    pub fn cast(self, to: Prim) -> Self {
        let literal = |bits| self.0.builder().literal(Literal::from_bits(to, bits));
        Index(self.constant().map_or_else(|| self.0.cast(to), literal))
    }

    /// The same value in 64 bits, for a position that 32 may not hold.
    pub fn wide(self) -> Self {
        self.cast(Prim::U64)
    }

    /// Both, in one type.
    pub fn with(self, other: impl IntoIndex<'b>) -> [Self; 2] {
        let both = [self, other.like(self)];
        if both[0].0.ty() == both[1].0.ty() { both } else { both.map(Index::wide) }
    }

    fn binary(self, op: BinaryOp, other: impl IntoIndex<'b>) -> Self {
        use BinaryOp::*;
        let [a, b] = self.with(other);
        let constant = |bits: u64| Index(a.0.with_bits(bits));
        match (op, a.constant(), b.constant()) {
            (Add, Some(a), Some(b)) => constant(a.wrapping_add(b)),
            (Sub, Some(a), Some(b)) => constant(a.wrapping_sub(b)),
            (Mul, Some(a), Some(b)) => constant(a.wrapping_mul(b)),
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
        self.binary(BinaryOp::Min, other)
    }

    pub fn max(self, other: impl IntoIndex<'b>) -> Self {
        self.binary(BinaryOp::Max, other)
    }

    pub fn div_ceil(self, divisor: impl IntoIndex<'b>) -> Self {
        (self + (divisor.like(self) - 1)) / divisor
    }

    /// The quotient and the remainder, with these names.
    pub fn div_rem(self, divisor: impl IntoIndex<'b>, names: [&str; 2]) -> (Self, Self) {
        let quotient = (self / divisor).named(names[0]);
        (quotient, (self - quotient * divisor).named(names[1]))
    }

    /// This where a condition holds, and `otherwise` elsewhere.
    pub fn only_if(self, condition: Val<'b>, otherwise: impl IntoIndex<'b>) -> Self {
        let [a, b] = self.with(otherwise);
        Index(condition.select(a.0, b.0))
    }
}

macro_rules! comparisons {
    ($($method:ident),*) => {
        impl<'b> Index<'b> {$(
            pub fn $method(self, other: impl IntoIndex<'b>) -> Val<'b> {
                let [a, b] = self.with(other);
                let known = a.constant().zip(b.constant()).map(|(a, b)| a.$method(&b));
                let literal = |is: bool| Literal::from_bits(Prim::Bool, is.into());
                known.map_or_else(|| a.0.$method(b.0), |is| a.0.builder().literal(literal(is)))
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
                self.binary(BinaryOp::$op, other)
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
