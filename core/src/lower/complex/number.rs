//! A complex number as two values of the IR.

use crate::few;
use crate::ir::Val;
use crate::lower::Fields;

/// A complex value.
#[derive(Clone, Copy)]
pub(super) struct Z<'b> {
    pub re: Val<'b>,
    pub im: Val<'b>,
}

impl<'b> Z<'b> {
    pub fn new(re: Val<'b>, im: Val<'b>) -> Self {
        Z { re, im }
    }

    /// A real number gets an imaginary part of `+0`.
    pub fn widened(parts: &[Val<'b>]) -> Self {
        Z::new(parts[0], parts.get(1).copied().unwrap_or(parts[0].constant(0.0)))
    }

    pub fn select(mask: Val<'b>, a: Self, b: Self) -> Self {
        Z::new(mask.select(a.re, b.re), mask.select(a.im, b.im))
    }

    pub fn map(self, function: impl Fn(Val<'b>) -> Val<'b>) -> Self {
        Z::new(function(self.re), function(self.im))
    }

    /// `i` times the conjugate. On both sides of an odd function, it turns the circular one
    /// into the hyperbolic one and back.
    pub fn swapped(self) -> Self {
        Z::new(self.im, self.re)
    }

    /// Whether a part is infinite, even if the other is NaN.
    pub fn is_infinite(self) -> Val<'b> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    pub fn fields(self) -> Fields<'b> {
        few![self.re, self.im]
    }
}
