//! Filters that are sums.

use std::ops::Range;

use clarray_core::dtype::Literal;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, invalid};
use clarray_core::few;
use clarray_core::ir::Rule;
use clarray_core::math::host;
use clarray_core::shape::{Dims, check_axis};

use super::arguments::{Numbers, PerAxis, Typed, Weights, chosen};
use super::image::Image;
use super::schedules::filter;
use super::window::{Combine, MOST_TAPS, Mask, Pass, lines, upload};
use crate::array::Pad;
use crate::axes::{IntoAxes, IntoAxis};
use crate::expr::ArrayLike;
use crate::number::{Inexact, Number};
use crate::types::Array;

/// The highest derivative of a Gaussian.
const MOST_DERIVATIVES: usize = 64;

#[derive(Clone, Copy)]
enum Sum {
    Correlation,
    Convolution,
}

#[track_caller]
fn weighted<T>(
    image: Image,
    sum: Sum,
    (axes, Typed(weights, _)): (Option<Dims>, Typed<T>),
    skips_zeros: bool,
) -> Result<Graph> {
    let axes = chosen(image.operation, axes, image.shape())?;
    let pass =
        Pass::weighted(&image, &axes, &weights, skips_zeros && weights.dtype.part().is_float())?;
    filter(image, vec![if let Sum::Convolution = sum { pass.flipped() } else { pass }])
}

/// Part of the full convolution of some real weights and an array of their rank: along each axis, what lies in a range
/// that starts within the weights and is no shorter than the array.
pub(crate) fn direct_convolution(
    operation: &'static str,
    [array, weights]: [&Graph; 2],
    ranges: &[Range<usize>],
) -> Result<Graph> {
    let fill = few![Literal::of(array.dtype.part(), 0.0)];
    let image = Image { operation, graph: array.clone(), rule: Rule::Constant, fill };
    let mut pass =
        Pass::weighted(&image, &Dims::from_iter(0..ranges.len()), weights, false)?.flipped();
    for (axis, range) in ranges.iter().enumerate() {
        pass.before[axis] = pass.sides[axis] - 1 - range.start;
        pass.growth[axis] = range.len() - array.shape()[axis];
    }
    filter(image, vec![pass])
}

/// At each index, the sum of the weights times the elements under them, with weight `len / 2` of each axis there.
///
/// A weight of zero hides a NaN or an infinity. Integers wrap.
///
/// ```
/// # use clarray::{ndimage, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, 2.0, 4.0])?;
/// let weights = Array::from_slice(&device, &[1.0f32, 0.0, 10.0])?;
/// assert_eq!(ndimage::correlate(&x, &weights, Pad::Edge)?.to_vec()?, [21.0, 41.0, 42.0]);
/// assert_eq!(ndimage::convolve(&x, &weights, Pad::Edge)?.to_vec()?, [12.0, 14.0, 24.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn correlate<T: Number>(
    a: impl ArrayLike<Elem = T>,
    weights: impl Weights<T::Real>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    weighted(Image::new("correlate", a, pad)?, Sum::Correlation, weights.given(), true)
        .map(Array::new)
}

/// As [`correlate`], with the weights mirrored. For large weights, [`fft::convolve`](crate::fft::convolve) is faster.
#[track_caller]
pub fn convolve<T: Number>(
    a: impl ArrayLike<Elem = T>,
    weights: impl Weights<T::Real>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    weighted(Image::new("convolve", a, pad)?, Sum::Convolution, weights.given(), true)
        .map(Array::new)
}

/// [`correlate`] along one axis. As in SciPy, a weight of zero hides nothing here.
#[track_caller]
pub fn correlate1d<T: Number>(
    a: impl ArrayLike<Elem = T>,
    axis: impl IntoAxis,
    weights: impl Weights<T::Real>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let weights = (Some([axis.axis()][..].into()), weights.given().1);
    weighted(Image::new("correlate1d", a, pad)?, Sum::Correlation, weights, false).map(Array::new)
}

/// [`convolve`] along one axis, in the way of [`correlate1d`].
#[track_caller]
pub fn convolve1d<T: Number>(
    a: impl ArrayLike<Elem = T>,
    axis: impl IntoAxis,
    weights: impl Weights<T::Real>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let weights = (Some([axis.axis()][..].into()), weights.given().1);
    weighted(Image::new("convolve1d", a, pad)?, Sum::Convolution, weights, false).map(Array::new)
}

/// Smooths with a Gaussian that ends at four times `sigma`. A sigma of 0 leaves its axis alone.
#[doc(alias = "gaussian_filter1d", alias = "blur")]
#[track_caller]
pub fn gaussian_filter<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    sigma: impl PerAxis<f64>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    gaussian_filter_with(a, sigma, 0, 4.0, pad)
}

/// Convolves with derivative number `order` of a Gaussian that ends at `truncate` times `sigma`.
///
/// A list of orders is for the axes of `sigma`.
#[track_caller]
pub fn gaussian_filter_with<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    sigma: impl PerAxis<f64>,
    order: impl PerAxis<usize>,
    truncate: f64,
    pad: Pad<T>,
) -> Result<Array<T>> {
    gaussian(Image::new("gaussian_filter", a, pad)?, sigma.given(), order.given(), truncate)
        .map(Array::new)
}

#[track_caller]
fn gaussian(
    image: Image,
    (axes, sigmas): (Option<Dims>, Numbers<f64>),
    (derived, orders): (Option<Dims>, Numbers<usize>),
    truncate: f64,
) -> Result<Graph> {
    let (operation, mut passes) = (image.operation, Vec::new());
    let axes = chosen(operation, axes, image.shape())?;
    let derived = chosen(operation, derived.or(Some(axes.clone())), image.shape())?;
    let orders = orders.spread(operation, &derived)?;
    if let Some(axis) = derived.iter().find(|axis| !axes.contains(axis)) {
        return Err(invalid(operation, format!("axis {axis} has an order and no sigma")));
    }
    for (&axis, sigma) in axes.iter().zip(sigmas.spread(operation, &axes)?) {
        let order = derived.iter().position(|&it| it == axis).map_or(0, |at| orders[at]);
        for (name, value) in [("sigma", sigma), ("truncate", truncate)] {
            if !(0.0..f64::INFINITY).contains(&value) {
                return Err(invalid(
                    operation,
                    format!("{name} is {value}, and must be finite and not negative"),
                ));
            }
        }
        let radius = (truncate * sigma + 0.5) as usize;
        if radius >= MOST_TAPS / 2 {
            return Err(invalid(
                operation,
                format!("sigma {sigma:?} needs over {MOST_TAPS} weights, which is the limit"),
            ));
        } else if order > MOST_DERIVATIVES {
            return Err(invalid(
                operation,
                format!("order {order} passes the limit of {MOST_DERIVATIVES}"),
            ));
        } else if sigma > 1e-15 {
            passes.push(Pass::line(&image, axis, &bell(sigma, order, radius))?);
        }
    }
    filter(image, passes)
}

/// A derivative of the Gaussian whose samples sum to one, from `radius` down to its negative.
fn bell(sigma: f64, order: usize, radius: usize) -> Vec<f64> {
    let places = || (0..=2 * radius).map(|at| (radius as f64 - at as f64) / sigma);
    let heights = Vec::from_iter(places().map(|x| host::exp(-0.5 * x * x)));
    let total: f64 = heights.iter().sum();
    // The recurrence of the Hermite polynomials.
    let next = |x: f64, (before, now): (f64, f64), n: usize| {
        (now, -(x * now + n as f64 * before / sigma) / sigma)
    };
    let derivative = |(x, height): (f64, f64)| {
        (0..order).fold((0.0, height / total), |pair, n| next(x, pair, n)).1
    };
    places().zip(heights).map(derivative).collect()
}

/// The mean of a box.
#[doc(alias = "uniform_filter1d", alias = "box_filter")]
#[track_caller]
pub fn uniform_filter<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    size: impl PerAxis<usize>,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let (image, (axes, sizes)) = (Image::new("uniform_filter", a, pad)?, size.given());
    let passes = lines(&image, axes, sizes, &Combine::Mean)?;
    filter(image, passes).map(Array::new)
}

/// The difference of the two neighbours along `axis`, smoothed by 1, 2, 1 along each other axis.
#[track_caller]
pub fn sobel<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    axis: impl IntoAxis,
    pad: Pad<T>,
) -> Result<Array<T>> {
    edges(Image::new("sobel", a, pad)?, axis.axis(), None).map(Array::new)
}

/// As [`sobel`], but smoothed along `axes` alone.
#[track_caller]
pub fn sobel_with<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    axis: impl IntoAxis,
    axes: impl IntoAxes,
    pad: Pad<T>,
) -> Result<Array<T>> {
    edges(Image::new("sobel", a, pad)?, axis.axis(), Some(axes.axes())).map(Array::new)
}

#[track_caller]
fn edges(image: Image, axis: usize, axes: Option<Dims>) -> Result<Graph> {
    let axis = check_axis(image.operation, axis, image.shape())?;
    let mut passes = vec![Pass::line(&image, axis, &[-1.0, 0.0, 1.0])?];
    for other in
        chosen(image.operation, axes, image.shape())?.into_iter().filter(|&other| other != axis)
    {
        passes.push(Pass::line(&image, other, &[1.0, 2.0, 1.0])?);
    }
    filter(image, passes)
}

/// The sum of the second differences along every axis.
#[track_caller]
pub fn laplace<T: Inexact>(a: impl ArrayLike<Elem = T>, pad: Pad<T>) -> Result<Array<T>> {
    cross(Image::new("laplace", a, pad)?, None).map(Array::new)
}

/// As [`laplace`], along `axes` alone.
#[track_caller]
pub fn laplace_with<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    axes: impl IntoAxes,
    pad: Pad<T>,
) -> Result<Array<T>> {
    cross(Image::new("laplace", a, pad)?, Some(axes.axes())).map(Array::new)
}

#[track_caller]
fn cross(image: Image, axes: Option<Dims>) -> Result<Graph> {
    let axes = chosen(image.operation, axes, image.shape())?;
    let mut pass = Pass::new(&image, &axes, &vec![3; axes.len()], Combine::Mean)?;
    let (mut weights, centre) = (vec![0.0; pass.volume()], pass.volume() / 2);
    for step in (0..axes.len()).map(|back| 3usize.pow(back as u32)) {
        (weights[centre - step], weights[centre + step]) = (1.0, 1.0);
        weights[centre] -= 2.0;
    }
    let flags = Vec::from_iter(weights.iter().map(|&weight| weight != 0.0));
    let array = Node::upload(image.device(), &pass.sides, &flags)?;
    pass.mask = Some(Mask(flags, array));
    pass.combine =
        Combine::Weighted { weights: upload(&image, &pass.sides, &weights)?, skips_zeros: false };
    filter(image, vec![pass])
}
