//! What NumPy and SciPy take as keywords.

use clarray_core::shape::Dims;

use crate::axes::IntoShape;

/// Which direction is divided by the length `n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Both by `√n`, which keeps the sum of squares.
    Ortho,
    /// The forward one.
    Forward,
}

impl Norm {
    pub(super) fn factor(self, n: usize, is_inverse: bool) -> f64 {
        match (self, is_inverse) {
            (Norm::Ortho, _) => (n as f64).recip().sqrt(),
            (Norm::Backward, true) | (Norm::Forward, false) => (n as f64).recip(),
            _ => 1.0,
        }
    }
}

/// The options of a transform. A [`Norm`] stands for those that set nothing else.
///
/// ```
/// # use clarray::{fft::{Norm, Options}, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[2.0f32])?;
/// let flat = x.fft_with(0, Options::new().lengths(4).norm(Norm::Ortho))?;
/// assert_eq!(flat.to_vec()?, [Complex32::ONE; 4]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(super) norm: Norm,
    pub(super) lengths: Option<Dims>,
}

impl Options {
    /// The defaults.
    pub fn new() -> Options {
        Options::default()
    }

    /// With another normalisation.
    #[must_use]
    pub fn norm(self, norm: Norm) -> Options {
        Options { norm, ..self }
    }

    /// With the input cut, or padded with zeros at its end, to a length for each axis of the transform.
    #[doc(alias = "n", alias = "s")]
    #[must_use]
    pub fn lengths(self, lengths: impl IntoShape) -> Options {
        Options { lengths: Some(lengths.dims()), ..self }
    }
}

impl From<Norm> for Options {
    fn from(norm: Norm) -> Options {
        Options::new().norm(norm)
    }
}
