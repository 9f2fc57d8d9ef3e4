//! Complex numbers in terms of real operations, with the branch cuts, signed zeros and
//! infinities of C99 Annex G.
//!
//! Nothing here leaves the precision of its operands. Every case is computed and one is selected,
//! so a formula may give anything outside the range that it is selected for.

mod arithmetic;
mod exponential;
mod hankel;
mod inverse;
mod logarithm;
mod number;
mod power;
mod range;

use number::Z;

use super::Fields;
use crate::few;
use crate::ir::{BinaryOp, UnaryOp, Val};

pub(super) fn unary<'b>(op: UnaryOp, z: &Fields<'b>) -> Fields<'b> {
    use UnaryOp::*;
    let z = Z::widened(z);
    let result = match op {
        Abs => return few![z.re.hypot(z.im)],
        Neg | Round | RoundTiesEven => z.map(|part| part.unary(op)),
        Sqrt => power::sqrt(z),
        Exp => exponential::exp(z),
        ExpM1 => exponential::exp_m1(z),
        Ln | Log2 | Log10 => logarithm::log(op, z),
        Ln1p => logarithm::ln_1p(z),
        Sinh => exponential::sinh(z),
        Cosh => exponential::cosh(z),
        Tanh => exponential::tanh(z),
        Sin => exponential::sinh(z.swapped()).swapped(),
        Cos => exponential::cosh(Z::new(-z.im, z.re)),
        Tan => exponential::tanh(z.swapped()).swapped(),
        Asin => inverse::asin(z),
        Acos => inverse::acos(z),
        Atan => inverse::atanh(z.swapped()).swapped(),
        Asinh => inverse::asin(z.swapped()).swapped(),
        Acosh => inverse::acosh(z),
        Atanh => inverse::atanh(z),
        _ => unreachable!("{} takes no complex number", op.name()),
    };
    result.fields()
}

/// One operand may be real, except in a comparison.
pub(super) fn binary<'b>(op: BinaryOp, left: &Fields<'b>, right: &Fields<'b>) -> Fields<'b> {
    use BinaryOp::*;
    match (op, &left[..], &right[..]) {
        (Add | Sub, &[a, b], &[c, d]) => few![a.binary(op, c), b.binary(op, d)],
        (Add | Sub, &[a, b], &[c]) => few![a.binary(op, c), b],
        (Add, &[a], &[c, d]) => few![a + c, d],
        (Sub, &[a], &[c, d]) => few![a - c, -d],
        (Mul | Div, &[a, b], &[c]) => few![a.binary(op, c), b.binary(op, c)],
        (Mul, _, &[c, d]) => arithmetic::multiply(left, Z::new(c, d)).fields(),
        (Div, _, &[c, d]) => arithmetic::divide(left, Z::new(c, d)).fields(),
        (Pow, ..) => power::pow(Z::widened(left), right).fields(),
        (Equal, &[a, b], &[c, d]) => few![a.eq(c) & b.eq(d)],
        (NotEqual, &[a, b], &[c, d]) => few![a.ne(c) | b.ne(d)],
        _ => unreachable!("{} takes no complex number", op.name()),
    }
}

pub(super) fn sign<'b>(z: &Fields<'b>) -> Fields<'b> {
    arithmetic::sign(Z::widened(z)).fields()
}

pub(super) fn hankel<'b>(is_first: Val<'b>, z: &Fields<'b>) -> Fields<'b> {
    hankel::hankel(is_first, Z::widened(z)).fields()
}
