//! Literals that a `float` cannot hold, and products of a `float` with them.
//!
//! Such a literal is a `double`. In `x * 1e40 / 1e38` the factors are gathered before they are
//! applied, so the expression needs no `double` and runs on every device.

use clarray_core::dtype::{Precision, Prim};
use clarray_core::ir::Val;
use clarray_core::lower::floats::{frexp, ldexp};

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
    pub base: Val<'a>,
    pub factor: f64,
}

impl<'a> Scaled<'a> {
    /// Its value in a float type.
    pub fn to(self, prim: Prim) -> Val<'a> {
        let fits = match prim.precision() {
            Precision::Single => fits_f32(self.factor),
            Precision::Double => true,
        };
        if fits {
            return self.base.cast(prim) * self.factor;
        }
        let power = (self.factor.abs().to_bits() >> 52) as i32 - 1023;
        let (mantissa, exponent) = frexp(self.base);
        ldexp(mantissa * (self.factor / 2f64.powi(power)), exponent + f64::from(power))
    }
}
