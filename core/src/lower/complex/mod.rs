//! Complex arithmetic, in terms of real operations.

use smallvec::smallvec;

use super::Fields;
use crate::ir::{BinaryOp, UnaryOp};

pub(super) fn unary<'b>(op: UnaryOp, z: &Fields<'b>) -> Fields<'b> {
    match op {
        UnaryOp::Abs => smallvec![z[0].hypot(z[1])],
        UnaryOp::Neg | UnaryOp::Round | UnaryOp::RoundTiesEven => {
            z.iter().map(|part| part.unary(op)).collect()
        }
        _ => unreachable!("{} takes no complex number", op.name()),
    }
}

/// One operand may be real, except in a comparison.
pub(super) fn binary<'b>(op: BinaryOp, a: &Fields<'b>, b: &Fields<'b>) -> Fields<'b> {
    use BinaryOp::*;
    match (op, &a[..], &b[..]) {
        (Add | Sub, &[a, b], &[c, d]) => smallvec![a.binary(op, c), b.binary(op, d)],
        (Add | Sub, &[a, b], &[c]) => smallvec![a.binary(op, c), b],
        (Add, &[a], &[c, d]) => smallvec![a + c, d],
        (Sub, &[a], &[c, d]) => smallvec![a - c, -d],
        (Mul | Div, &[a, b], &[c]) => smallvec![a.binary(op, c), b.binary(op, c)],
        (Mul, &[a], &[c, d]) => smallvec![a * c, a * d],
        (Mul, &[a, b], &[c, d]) => smallvec![a * c - b * d, a * d + b * c],
        (Equal, &[a, b], &[c, d]) => smallvec![a.eq(c) & b.eq(d)],
        (NotEqual, &[a, b], &[c, d]) => smallvec![a.ne(c) | b.ne(d)],
        _ => unreachable!("{} takes no complex number", op.name()),
    }
}

pub(super) fn sign<'b>(z: &Fields<'b>) -> Fields<'b> {
    let size = z[0].hypot(z[1]);
    z.iter().map(|&part| size.eq(0.0).select(0.0, part / size)).collect()
}
