//! Filters and resampling.

use clarray::Result;
use clarray::ndimage::{self, Along};
use clarray::prelude::*;

use super::{near, vector};

const EDGE: Pad<f64> = Pad::Edge;

#[test]
fn filters() -> Result<()> {
    let (x, w) = (&vector(&[0.0, 6.0, 3.0]), &vector(&[1.0, 0.0, 0.0]));
    near(ndimage::correlate(x, w, EDGE)? + ndimage::correlate1d(x, 0, w, EDGE)?, &[0.0, 0.0, 12.0]);
    near(
        ndimage::convolve(x, Along(0, w), EDGE)? + ndimage::convolve1d(x, 0, w, EDGE)?,
        &[12.0, 6.0, 6.0],
    );
    near(ndimage::gaussian_filter(x, 1.0, Pad::Wrap)?.sum()?, &[9.0]);
    near(ndimage::gaussian_filter_with(x, [1.0], 1, 3.0, Pad::Wrap)?.sum()?, &[0.0]);
    near(ndimage::uniform_filter(x, 3, EDGE)?, &[2.0, 3.0, 4.0]);
    near(ndimage::sobel(x, 0, EDGE)? + ndimage::sobel_with(x, 0, [0], EDGE)?, &[12.0, 6.0, -6.0]);
    near(ndimage::laplace(x, EDGE)? + ndimage::laplace_with(x, 0, EDGE)?, &[12.0, -18.0, 6.0]);

    near(ndimage::median_filter(x, vector(&[true; 3]), EDGE)?, &[0.0, 3.0, 3.0]);
    for least in [
        ndimage::rank_filter(x, 0, 3, EDGE),
        ndimage::minimum_filter(x, [3], EDGE),
        ndimage::erosion(x, 3, EDGE),
    ] {
        near(least?, &[0.0, 0.0, 3.0]);
    }
    for most in [
        ndimage::percentile_filter(x, 100.0, 3, EDGE),
        ndimage::maximum_filter(x, 3, EDGE),
        ndimage::dilation(x, 3, EDGE),
        ndimage::closing(x, 3, EDGE),
    ] {
        near(most?, &[6.0; 3]);
    }
    near(ndimage::opening(x, 3, EDGE)?, &[0.0, 3.0, 3.0]);
    Ok(())
}

#[test]
fn resampling() -> Result<()> {
    let (x, at) = (&vector(&[0.0, 6.0]), &vector(&[0.5, 1.5]));
    for moved in [
        ndimage::map_coordinates(x, [at], 1, EDGE)?,
        ndimage::affine_transform(x, [[1.0]], 0.5, 1, EDGE)?,
        ndimage::affine_transform_with(x, [[1.0]], 0.5, 2, 1, EDGE)?,
        ndimage::shift(x, -0.5, 1, EDGE)?,
        ndimage::interp(at, vector(&[0.0, 1.0]), x)?,
    ] {
        near(moved, &[3.0, 6.0]);
    }
    near(ndimage::zoom(x, 1.5, 1, EDGE)?, &[0.0, 3.0, 6.0]);
    near(ndimage::rotate(x.reshape([1, 2])?, 90.0, 3, EDGE)?, &[6.0, 0.0]);
    near(ndimage::rotate_with(x.reshape([1, 2])?, [0, 1], 180.0, false, 0, EDGE)?, &[6.0, 0.0]);
    near(ndimage::gradient(x, 0, 2.0)?, &[3.0, 3.0]);
    Ok(())
}
