//! Literals that a `float` cannot hold, and products of a `float` with them.
//!
//! Such a literal is a `double`. In `x * 1e40 / 1e38` the factors are gathered before they are
//! applied, so the expression needs no `double` and runs on every device.

use clarray_core::dtype::Prim;
use clarray_core::ir::Val;
use clarray_core::lower::formulas::{frexp, ldexp};

use super::values::Object;
use crate::syntax::ast::Operator;
use crate::types::Type;

/// Whether a number keeps its meaning as an `f32`: it neither overflows, nor lies so deep among
/// the subnormals that it loses more than four bits.
pub(crate) fn fits_f32(value: f64) -> bool {
    let narrowed = f64::from(value as f32);
    let is_in_range = narrowed.is_finite() && value.abs() >= f64::from(f32::MIN_POSITIVE) / 16.0;
    is_in_range || narrowed == value || value.is_nan()
}

/// An `f32` times a constant, which is a normal `f64`.
#[derive(Clone, Copy)]
pub(super) struct Scaled<'a> {
    base: Val<'a>,
    factor: f64,
}

impl<'a> Scaled<'a> {
    /// The product or quotient, if it brings in a constant that `float` cannot hold, or goes on
    /// from one that did.
    pub fn combine(operator: Operator, a: &Object<'a>, b: &Object<'a>) -> Option<Object<'a>> {
        let (value, constant) = match (operator, a.note.number(), b.note.number()) {
            (Operator::Mul | Operator::Div, None, Some(constant)) => (a, constant),
            (Operator::Mul, Some(constant), None) => (b, constant),
            _ => return None,
        };
        let starts = value.ty == Type::Prim(Prim::F32) && !fits_f32(constant);
        let Scaled { base, factor } =
            value.scaled.or(starts.then(|| Scaled { base: value.fields[0], factor: 1.0 }))?;
        let factor = if operator == Operator::Mul { factor * constant } else { factor / constant };
        factor.is_normal().then(|| Scaled { base, factor }.into())
    }

    pub fn negated(self) -> Object<'a> {
        Scaled { factor: -self.factor, ..self }.into()
    }

    /// Its value in a float type.
    pub fn to(self, prim: Prim) -> Val<'a> {
        if prim == Prim::F64 || fits_f32(self.factor) {
            return self.base.cast(prim) * self.factor;
        }
        let power = (self.factor.abs().to_bits() >> 52) as i32 - 1023;
        let (mantissa, exponent) = frexp(self.base);
        ldexp(mantissa * (self.factor / 2f64.powi(power)), exponent + f64::from(power))
    }
}

impl<'a> From<Scaled<'a>> for Object<'a> {
    fn from(scaled: Scaled<'a>) -> Object<'a> {
        let prim = if fits_f32(scaled.factor) { Prim::F32 } else { Prim::F64 };
        Object { scaled: Some(scaled), ..scaled.to(prim).into() }
    }
}
