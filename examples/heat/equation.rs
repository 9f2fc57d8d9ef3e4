//! The heat equation on a grid with cold edges, and a start for which the answer is known.

use std::f64::consts::PI;

use clarray::ndarray::Array2;
use clarray::prelude::*;

pub const ROWS: usize = 150;
pub const COLUMNS: usize = 131;
pub const STEPS: usize = 98;

/// Sets each interior point to the mean of itself and its four neighbours.
pub fn relax<T: Float>(u: &mut Array<T>) -> clarray::Result<()> {
    let sum = u.slice(s![1..-1, 1..-1])?
        + u.slice(s![..-2, 1..-1])?
        + u.slice(s![2.., 1..-1])?
        + u.slice(s![1..-1, ..-2])?
        + u.slice(s![1..-1, 2..])?;
    u.assign_at(s![1..-1, 1..-1], T::of(0.2) * sum)
}

/// Some rows of a standing wave, which each step only scales. It is made on the host in `f64`,
/// so that each value is rounded only once.
pub fn wave<T: Float>(device: &Device, first: usize, rows: usize) -> clarray::Result<Array<T>> {
    let height = |(i, j): (usize, usize)| {
        let (y, x) = ((first + i) as f64 / (ROWS - 1) as f64, j as f64 / (COLUMNS - 1) as f64);
        T::of((3.0 * PI * y).sin() * (2.0 * PI * x).sin())
    };
    Array::from_ndarray(device, &Array2::from_shape_fn((rows, COLUMNS), height))
}

/// The multiple of `start` that `u` is nearest to.
pub fn factor<T: Float>(u: &Array<T>, start: &Array<T>) -> clarray::Result<T> {
    ((u * start).sum()? / start.square().sum()?).item()
}
