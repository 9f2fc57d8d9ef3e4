//! Filters and resampling in any number of dimensions, with SciPy's values and the same bits on every device.
//!
//! A [`Pad`](crate::Pad) says what lies beyond the edges. A size, a sigma or the like is one for all axes, a list
//! with one for each, or either in [`Along`], which leaves the other axes alone.
//!
//! ```
//! use clarray::ndimage::{self, Along};
//! use clarray::prelude::*;
//!
//! let device = clarray::default_device()?;
//! let mut frames = Array::<u16>::full(&device, [2, 5, 5], 7)?;
//! frames.assign_at(s![0, 2, 2], 60_000)?; // a hot pixel
//! let clean = ndimage::median_filter(frames.cast::<f32>() - 7.0, Along([1, 2], 3), Pad::Edge)?;
//! assert_eq!(clean.norm_max()?.item()?, 0.0);
//! # Ok::<(), clarray::Error>(())
//! ```

mod affine;
mod arguments;
mod calculus;
mod combine;
mod image;
mod linear;
mod long_lines;
mod long_ranks;
mod network;
mod ranks;
mod rows;
mod sample;
mod schedules;
mod transforms;
mod window;

pub use arguments::{Along, Coordinates, Matrix, PerAxis, Weights, Window};
pub use calculus::{gradient, interp};
pub(crate) use linear::direct_convolution;
pub use linear::{
    convolve, convolve1d, correlate, correlate1d, gaussian_filter, gaussian_filter_with, laplace,
    laplace_with, sobel, sobel_with, uniform_filter,
};
pub use ranks::{
    closing, dilation, erosion, maximum_filter, median_filter, minimum_filter, opening,
    percentile_filter, rank_filter,
};
pub use transforms::{
    affine_transform, affine_transform_with, map_coordinates, rotate, rotate_with, shift, zoom,
};
