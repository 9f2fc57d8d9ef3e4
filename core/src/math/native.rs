//! The arithmetic of the host's own floats.

use super::real::{Arithmetic, inlined};
use crate::dtype::Precision;
use crate::ir::{BinaryOp, UnaryOp};

macro_rules! native {
    ($($float:ident $word:ident $precision:ident),*) => {$(
        impl Arithmetic for $float {
            type Mask = bool;
            type Word = $word;

            inlined! {
                fn precision(self) -> Precision { Precision::$precision }
                fn constant(self, value: f64) -> Self { value as $float }
                fn to_word(self) -> $word { self.to_bits() }
                fn with_word(self, word: $word) -> Self { $float::from_bits(word) }
                fn word(_: $word, value: u64) -> $word { value as $word }
                fn word_less(a: $word, b: $word) -> bool { a < b }
                fn lookup(table: &[u64], index: $word) -> $word { table[index as usize] as $word }
                fn select(mask: bool, yes: Self, no: Self) -> Self { if mask { yes } else { no } }

                fn branch(self, mask: bool, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
                    Self::select(mask, yes(), no())
                }

                fn mul_add(self, factor: Self, term: Self, _: bool) -> Self {
                    $float::mul_add(self, factor, term)
                }

                fn unary(self, op: UnaryOp) -> Self {
                    match op {
                        UnaryOp::Neg => -self,
                        UnaryOp::Abs => self.abs(),
                        UnaryOp::Sqrt => self.sqrt(),
                        _ => unreachable!(),
                    }
                }

                fn binary(self, op: BinaryOp, other: Self) -> Self {
                    match op {
                        BinaryOp::Add => self + other,
                        BinaryOp::Sub => self - other,
                        BinaryOp::Mul => self * other,
                        BinaryOp::Div => self / other,
                        _ => unreachable!(),
                    }
                }

                fn compare(self, op: BinaryOp, other: Self) -> bool {
                    if matches!(op, BinaryOp::Less) { self < other } else { self == other }
                }

                fn word_binary(op: BinaryOp, a: $word, b: $word) -> $word {
                    match op {
                        BinaryOp::Add => a.wrapping_add(b),
                        BinaryOp::Sub => a.wrapping_sub(b),
                        BinaryOp::Mul => a.wrapping_mul(b),
                        BinaryOp::And => a & b,
                        BinaryOp::Or => a | b,
                        BinaryOp::Xor => a ^ b,
                        BinaryOp::Shl => a.wrapping_shl(b as u32),
                        BinaryOp::Shr => a.wrapping_shr(b as u32),
                        _ => unreachable!(),
                    }
                }
            }
        }
    )*};
}

native!(f32 u32 Single, f64 u64 Double);
