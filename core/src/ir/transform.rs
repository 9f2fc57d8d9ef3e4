//! Fourier transforms along one axis, with scalar code before, between and after them.

use std::ops::{Add, Div};

use super::function::Function;

/// The most transforms in one kernel.
pub const MOST_TRANSFORMS: usize = 4;

/// What a line holds, for a transform of `n` points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Line {
    /// `n` complex numbers.
    Complex,
    /// `2n` reals. Each two neighbours are the parts of a point.
    Real,
    /// The first `n + 1` elements of the spectrum of those.
    Spectrum,
    /// `n` reals, where that is odd.
    OddReal,
    /// The first `n / 2 + 1` elements of the spectrum of those.
    OddSpectrum,
}

impl Line {
    /// The number of points that its elements fill.
    pub fn places<T: Add<usize, Output = T> + Div<usize, Output = T>>(self, points: T) -> T {
        match self {
            Line::Complex | Line::Real | Line::OddReal => points,
            Line::Spectrum => points + 1,
            Line::OddSpectrum => points / 2 + 1,
        }
    }

    /// The elements of each of those.
    pub fn width(self) -> usize {
        if self == Line::Real { 2 } else { 1 }
    }

    /// The number of its elements.
    pub fn len(self, points: usize) -> usize {
        self.places(points) * self.width()
    }

    /// What a transform makes of it. That of a spectrum is the inverse, and none is scaled.
    pub fn transformed(self) -> Line {
        match self {
            Line::Complex => Line::Complex,
            Line::Real => Line::Spectrum,
            Line::Spectrum => Line::Real,
            Line::OddReal => Line::OddSpectrum,
            Line::OddSpectrum => Line::OddReal,
        }
    }

    /// The floats of an element.
    pub fn fields(self) -> usize {
        if matches!(self, Line::Real | Line::OddReal) { 1 } else { 2 }
    }

    /// Whether it is half of the spectrum of some reals.
    pub fn is_spectrum(self) -> bool {
        self.transformed().fields() == 1
    }

    /// Whether its transform is [halved](crate::fourier).
    pub fn is_halved(self) -> bool {
        matches!(self, Line::OddReal | Line::OddSpectrum)
    }
}

/// Transforms of one length, one after another, along the last axis but one. [`crate::fourier`] has
/// their arithmetic.
///
/// A line passes a boundary before each transform and after the last. There a function runs for each of
/// its first elements, and any others become zero. It takes the inputs at that index, and then the element
/// unless the boundary is the first. The last one's function is the body. No input is the output's memory.
#[derive(Clone, Debug)]
pub struct Transforms {
    /// What the line holds at the first boundary.
    pub first: Line,
    /// The functions of the boundaries before the last.
    pub inputs: Vec<Function>,
    /// For each boundary, the `u64` uniform that counts its elements. That is not 0.
    pub counts: Vec<usize>,
    /// The `u64` uniform that is the [`Radices`](crate::fourier::Radices), of which there is at least one.
    pub radices: usize,
    /// The `u64` uniform, if any, by which the elements of the last boundary are rolled. It is below their count.
    pub shift: Option<usize>,
    /// The table of their twiddles.
    pub table: usize,
}

impl Transforms {
    /// What the line holds at a boundary.
    pub fn line(&self, boundary: usize) -> Line {
        if boundary.is_multiple_of(2) { self.first } else { self.first.transformed() }
    }
}
