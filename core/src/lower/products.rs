//! Products of many floats, as a mantissa and an exponent.
//!
//! A tree multiplies elements that are far apart, so its partial products can overflow or underflow
//! where the true ones do not. Scaling by powers of two is exact, so the rounding stays the same.

use super::complex;
use super::fields::Values;
use super::floats::{format, frexp, from_mantissa, ldexp, power_of_two};
use crate::dtype::{Literal, Prim};
use crate::few;
use crate::ir::{BinaryOp, Val};

/// The exponent that the larger part of a complex mantissa is given. It is as high as a product of
/// two allows, which leaves the most room for the smaller part.
fn complex_exponent(ty: Prim) -> f64 {
    (format(ty).1 - 1.0) / 2.0 - 1.0
}

/// By which power of two a complex number must be scaled to become a mantissa. Zero, infinity and
/// NaN stay as they are.
fn complex_shift<'b>(parts: &[Val<'b>]) -> Val<'b> {
    let size = parts[0].abs().max(parts[1].abs());
    let shift = complex_exponent(size.ty()) - frexp(size).1;
    (size.is_finite() & size.ne(0.0)).select(shift, 0.0)
}

/// The sum of two exponents. A reduction's are `i64`. A scan multiplies only runs of neighbours, so
/// its exponents grow large only after its true product has left every range, and `i32` that
/// saturate will do.
fn add_exponents<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    const LIMIT: f64 = (1 << 29) as f64;
    if a.ty() == Prim::I64 { a + b } else { (a + b).max(-LIMIT).min(LIMIT) }
}

/// One element, with an exponent of type `ty`.
pub(super) fn item<'b>(parts: &[Val<'b>], ty: Prim) -> Values<'b> {
    if let &[real] = parts {
        let (mantissa, exponent) = frexp(real);
        return vec![mantissa, exponent.cast(ty)];
    }
    let shift = complex_shift(parts);
    parts.iter().map(|&part| ldexp(part, shift)).chain([(-shift).cast(ty)]).collect()
}

/// One, as [`item`] gives it.
pub(super) fn neutral(types: &[Prim]) -> Vec<Literal> {
    let (ty, is_real) = (types[0], types.len() == 2);
    let shift = if is_real { -1.0 } else { complex_exponent(ty) - 1.0 };
    let parts = [2f64.powf(shift), 0.0].map(|part| Literal::of(ty, part));
    [&parts[..types.len() - 1], &[Literal::of(types[types.len() - 1], -shift)]].concat()
}

pub(super) fn combine<'b>(a: &[Val<'b>], b: &[Val<'b>]) -> Values<'b> {
    if let (&[a, a_exponent], &[b, b_exponent]) = (a, b) {
        let product = a * b;
        let is_low = product.abs().lt(0.5);
        let exponent = add_exponents(a_exponent, b_exponent) - is_low.cast(a_exponent.ty());
        return vec![is_low.select(product + product, product), exponent];
    }
    let product = complex::binary(BinaryOp::Mul, &few![a[0], a[1]], &few![b[0], b[1]]);
    let shift = complex_shift(&product);
    let parts = product.iter().map(|&part| part * power_of_two(shift, part.ty()));
    parts.chain([add_exponents(a[2], b[2]) - shift.cast(a[2].ty())]).collect()
}

pub(super) fn finish<'b>(last: &[Val<'b>]) -> Values<'b> {
    if let &[mantissa, exponent] = last {
        return vec![from_mantissa(mantissa, exponent)];
    }
    let (parts, exponent) = last.split_at(last.len() - 1);
    let exponent = exponent[0].max(f64::from(i32::MIN)).min(f64::from(i32::MAX)).cast(Prim::I32);
    parts.iter().map(|&part| ldexp(part, exponent)).collect()
}
