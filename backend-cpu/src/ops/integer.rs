//! The loops for integers and `bool`. Everything wraps, and nothing panics.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, UnaryOp};

use super::{Loop, division};

pub fn unary(op: UnaryOp, ty: Prim) -> Loop {
    match op {
        UnaryOp::Neg => with_type!(ty, T in words => lanes!(|a: T| a.wrapping_neg())),
        UnaryOp::Not if ty == Prim::Bool => lanes!(|a: u8| a ^ 1),
        UnaryOp::Not => with_type!(ty, T in words => lanes!(|a: T| !a)),
        UnaryOp::Abs if ty.is_signed() => {
            with_type!(ty, T in [I8 i8, I16 i16, I32 i32, I64 i64] => lanes!(|a: T| a.wrapping_abs()))
        }
        UnaryOp::Abs => copy(ty),
        _ => unreachable!("verified IR has no {} of {ty}", op.name()),
    }
}

pub fn binary(op: BinaryOp, ty: Prim) -> Loop {
    use BinaryOp::*;
    match op {
        Add => with_type!(ty, T in words => lanes!(|a, b: T| a.wrapping_add(b))),
        Sub => with_type!(ty, T in words => lanes!(|a, b: T| a.wrapping_sub(b))),
        Mul => with_type!(ty, T in words => lanes!(|a, b: T| a.wrapping_mul(b))),
        And => with_type!(ty, T in words => lanes!(|a, b: T| a & b)),
        Or => with_type!(ty, T in words => lanes!(|a, b: T| a | b)),
        Xor => with_type!(ty, T in words => lanes!(|a, b: T| a ^ b)),
        Equal => with_type!(ty, T in words => lanes!(|a, b: T| u8::from(a == b))),
        NotEqual => with_type!(ty, T in words => lanes!(|a, b: T| u8::from(a != b))),
        // As a word, a negative count is oversized too.
        Shl => {
            with_type!(ty, T in words => lanes!(|a, b: T| if b < T::BITS as T { a << b } else { 0 }))
        }
        Shr => with_type!(ty, T in integers => lanes!(|a, b: T| {
            if (0..T::BITS as T).contains(&b) { a >> b } else { a >> (T::BITS - 1) >> 1 }
        })),
        Min => with_type!(ty, T in integers => lanes!(|a, b: T| a.min(b))),
        Max => with_type!(ty, T in integers => lanes!(|a, b: T| a.max(b))),
        Div => division::quotient(ty),
        Rem => division::remainder(ty),
        Pow => {
            with_type!(ty, T in integers => lanes!(each2, |a: T, b: T| power(a.into(), b.into()) as T))
        }
        _ => unreachable!("verified IR has no {} of {ty}", op.name()),
    }
}

/// The low 64 bits of a power, which is truncated if the exponent is negative.
fn power(base: i128, exponent: i128) -> u64 {
    if exponent < 0 && base.abs() != 1 {
        return 0;
    }
    let (mut power, mut square, mut left) = (1u64, base as u64, exponent.unsigned_abs() as u64);
    while left > 0 {
        if left % 2 == 1 {
            power = power.wrapping_mul(square);
        }
        (square, left) = (square.wrapping_mul(square), left / 2);
    }
    power
}

pub fn copy(ty: Prim) -> Loop {
    with_type!(ty, T in words => lanes!(|a: T| a))
}
