//! A float as a mantissa and an exponent, by operations on its bits.

use crate::dtype::{Precision, Prim};
use crate::ir::Val;

/// The bits of a float type's fraction, and the bias of its exponent.
pub fn format(ty: Prim) -> (f64, f64) {
    match ty.precision() {
        Precision::Single => (23.0, 127.0),
        Precision::Double => (52.0, 1023.0),
    }
}

/// 2 to the power of an `i32` that lies in the normal range of `ty`.
pub(super) fn power_of_two(exponent: Val<'_>, ty: Prim) -> Val<'_> {
    let (fraction, bias) = format(ty);
    ((exponent + bias).cast(ty.signed()) << fraction).bitcast(ty)
}

/// A mantissa in [0.5, 1) and an `i32` exponent. Zero, infinity and NaN keep their value, and 0.
pub fn frexp(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let (ty, (fraction, bias)) = (x.ty(), format(x.ty()));
    let subnormal = x.abs().lt(2f64.powf(1.0 - bias));
    let bits = subnormal.select(x * 2f64.powf(fraction), x).bitcast(ty.unsigned());
    let mask = bits.with_bits(((2.0 * bias + 1.0) as u64) << fraction as u32);
    let stored = ((bits & mask) >> fraction).cast(Prim::I32) - (bias - 1.0);
    let exponent = subnormal.select(stored - fraction, stored);
    let mantissa = ((bits & !mask) | x.constant(0.5).bitcast(ty.unsigned())).bitcast(ty);
    let ordinary = x.is_finite() & x.ne(0.0);
    (ordinary.select(mantissa, x), ordinary.select(exponent, 0.0))
}

/// `x` times 2 to the power of an `i32`, rounded once.
pub fn ldexp<'b>(x: Val<'b>, n: Val<'b>) -> Val<'b> {
    let ((mantissa, exponent), bias) = (frexp(x), format(x.ty()).1);
    from_mantissa(mantissa, exponent + n.max(-4.0 * bias).min(4.0 * bias))
}

/// A mantissa as [`frexp`] gives it, times 2 to the power of any signed integer, rounded once.
pub(super) fn from_mantissa<'b>(mantissa: Val<'b>, exponent: Val<'b>) -> Val<'b> {
    let (ty, (fraction, bias)) = (mantissa.ty(), format(mantissa.ty()));
    let total = exponent.max(-bias - fraction - 3.0).min(bias + 2.0).cast(Prim::I32);
    // The first product is exact, so only the second can round.
    let half = total >> 1.0;
    mantissa * power_of_two(half, ty) * power_of_two(total - half, ty)
}
