//! What the plain versions of the programs share.

use ndarray::{Array, Dimension, IntoDimension};

use crate::data::Sample;
use crate::expected::Expected;

/// Peers round differently, through thousands of steps.
const TOLERANCE: f64 = 1e-8;

pub fn operand<D: IntoDimension>(number: usize, shape: D) -> Array<f64, D::Dim> {
    let shape = shape.into_dimension();
    let values = Vec::from_iter((0..shape.size()).map(|index| f64::at(number, index)));
    Array::from_shape_vec(shape, values).expect("they fill the shape")
}

/// The answer of a plain version, whose terms are near 1.
pub fn answer<D: Dimension>(
    shape: &[usize],
    plain: impl FnOnce() -> Array<f64, D> + Send + 'static,
) -> Expected {
    Expected::whole(shape, TOLERANCE, move || plain().iter().copied().collect()).of_scale(1.0)
}
