//! Exact scalings that keep intermediate values from overflowing and underflowing.

use super::number::Z;
use crate::ir::Val;
use crate::lower::floats::format;

/// The gap between 1 and the next float of `x`'s type.
pub(super) fn epsilon(x: Val<'_>) -> f64 {
    x.ty().precision().epsilon()
}

/// The smallest normal float of `x`'s type.
pub(super) fn smallest_normal(x: Val<'_>) -> f64 {
    2f64.powf(1.0 - format(x.ty()).1)
}

/// Whether a part is so large that 1 is lost beside it.
pub(super) fn dwarfs_one(z: Z<'_>) -> Val<'_> {
    let limit = 2.0 / epsilon(z.re);
    z.re.abs().gt(limit) | z.im.abs().gt(limit)
}

/// Where a number lies in relation to two bounds.
#[derive(Clone, Copy)]
pub(super) struct Extremes<'b> {
    size: Val<'b>,
    bounds: (f64, f64),
}

impl<'b> Extremes<'b> {
    fn of(z: Z<'b>, low: f64, high: f64) -> Self {
        Extremes { size: z.re.abs() + z.im.abs(), bounds: (low, high) }
    }

    /// One of three constants, for a tiny, an ordinary and a huge number.
    pub fn pick(self, tiny: f64, ordinary: f64, huge: f64) -> Val<'b> {
        let (size, (low, high)) = (self.size, self.bounds);
        size.lt(low).select(tiny, size.gt(high).select(huge, size.constant(ordinary)))
    }
}

/// A power of two after which the parts can be added without overflow, and the larger is far
/// from subnormal. It is mild enough to leave the smaller part intact.
pub(super) fn headroom(z: Z<'_>) -> Val<'_> {
    let (epsilon, smallest) = (epsilon(z.re), smallest_normal(z.re));
    Extremes::of(z, smallest / epsilon, 1.0 / smallest).pick(epsilon.powi(-2), 1.0, 0.25)
}

/// A number scaled so that its parts can be squared.
pub(super) struct Squarable<'b> {
    /// The scaled number.
    pub z: Z<'b>,
    /// The square of its modulus.
    pub norm: Val<'b>,
    /// Which way it was scaled.
    pub extremes: Extremes<'b>,
    /// The even power of two that a tiny number was multiplied by, and a huge one divided by.
    pub factor: f64,
}

impl<'b> Squarable<'b> {
    pub fn new(z: Z<'b>) -> Self {
        let bound = 2f64.powf((0.4 * format(z.re.ty()).1).floor());
        let (extremes, factor) = (Extremes::of(z, 1.0 / bound, bound), bound * bound);
        let z = z.map(|part| part * extremes.pick(factor, 1.0, 1.0 / factor));
        Squarable { z, norm: z.re * z.re + z.im * z.im, extremes, factor }
    }
}
