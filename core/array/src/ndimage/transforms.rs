//! Resampling at given coordinates, and at those of shifts, zooms and rotations.

use clarray_core::engine::{self, Graph};
use clarray_core::error::{Result, invalid};
use clarray_core::math::host;
use clarray_core::shape::{Dims, checked_size};

use super::affine::{Row, transform};
use super::arguments::{Coordinates, Matrix, Numbers, PerAxis, Places, Rows, chosen};
use super::image::Image;
use super::sample::{Coordinate, sample};
use crate::array::Pad;
use crate::axes::{IntoAxes, IntoShape};
use crate::expr::ArrayLike;
use crate::number::Primitive;
use crate::tensor::Tensor;
use crate::types::Array;

/// The image's values at coordinates between its elements. The result has the shape of each coordinate, after any
/// axes that [`Along`](super::Along) leaves alone.
///
/// Order 0 takes the nearest element, 1 is linear, and 3 is the cubic spline through the elements. The last two need
/// floats or complex numbers. A coordinate that is NaN gives the constant of `Pad::Constant`, and otherwise NaN, or 0
/// for integers. So does one beyond 2^62 where the pad repeats the image.
///
/// ```
/// # use clarray::{ndimage, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_slice(&device, &[0.0f32, 1.0, 10.0, 11.0])?.reshape([2, 2])?;
/// let rows = Array::from_slice(&device, &[0.5f32, 9.0])?;
/// let columns = Array::from_slice(&device, &[0.25f32, 0.0])?;
/// let found = ndimage::map_coordinates(&a, [&rows, &columns], 1, Pad::Constant(-1.0))?;
/// assert_eq!(found.to_vec()?, [5.25, -1.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "remap", alias = "grid_sample")]
#[track_caller]
pub fn map_coordinates<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    coordinates: impl Coordinates,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    mapped(Image::new("map_coordinates", a, pad)?, coordinates.given(), order).map(Array::new)
}

#[track_caller]
fn mapped(image: Image, (axes, places): (Option<Dims>, Places), order: usize) -> Result<Graph> {
    let (operation, axes) = (image.operation, chosen(image.operation, axes, image.shape())?);
    let places = match places {
        Places::Apart(places) if places.len() == axes.len() && !axes.is_empty() => places,
        Places::Apart(places) => {
            return Err(invalid(
                operation,
                format!("{} coordinates do not fit the axes {axes:?}", places.len()),
            ));
        }
        Places::Stacked(all) if all.shape().first() == Some(&axes.len()) && !axes.is_empty() => {
            let (back, all) = (all.shape().len(), Tensor(all));
            (0..axes.len()).map(|at| all.narrow(back, at..at + 1).without_axis(back).0).collect()
        }
        Places::Stacked(all) => {
            all.check()?;
            let reason = format!(
                "coordinates of shape {:?} do not start with one for each of the axes {axes:?}",
                all.shape()
            );
            return Err(invalid(operation, reason));
        }
    };
    image.graph.check_beside(operation, &places[0])?;
    let kept = Vec::from_iter((0..image.shape().len()).filter(|axis| !axes.contains(axis)));
    let mut shape = Dims::from_iter(kept.iter().map(|&axis| image.shape()[axis]));
    shape.extend(engine::common(operation, &places)?.1);
    sample(image, order, &axes, &shape, &|k| {
        let along = |axis| match axes.iter().position(|&it| it == axis) {
            Some(at) => Coordinate::Float(k.operand(places[at].clone())[0]),
            None => Coordinate::Index(k.coordinate(kept.partition_point(|&it| it < axis)).single()),
        };
        (0..kept.len() + axes.len()).map(along).collect()
    })
}

/// At each index, the image's value at `matrix` times that index plus `offset`. See [`map_coordinates`].
#[doc(alias = "warp_affine")]
#[track_caller]
pub fn affine_transform<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    matrix: impl Matrix,
    offset: impl PerAxis<f64>,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    affine(Image::new("affine_transform", a, pad)?, matrix.given(), offset.given().1, None, order)
        .map(Array::new)
}

/// As [`affine_transform`], for a result that has the lengths of `shape` along the axes of the matrix.
#[track_caller]
pub fn affine_transform_with<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    matrix: impl Matrix,
    offset: impl PerAxis<f64>,
    shape: impl IntoShape,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let image = Image::new("affine_transform", a, pad)?;
    affine(image, matrix.given(), offset.given().1, Some(shape.dims()), order).map(Array::new)
}

#[track_caller]
fn affine(
    image: Image,
    (axes, Rows(matrix)): (Option<Dims>, Rows),
    offsets: Numbers<f64>,
    lens: Option<Dims>,
    order: usize,
) -> Result<Graph> {
    let (operation, axes) = (image.operation, chosen(image.operation, axes, image.shape())?);
    if matrix.len() != axes.len() || matrix.iter().any(|row| row.len() != axes.len()) {
        return Err(invalid(
            operation,
            format!(
                "the matrix {matrix:?} does not fit the axes {axes:?}; choose axes with `Along`"
            ),
        ));
    }
    let mut shape = Dims::from_slice(image.shape());
    if let Some(lens) = lens {
        axes.iter()
            .zip(Numbers::Each(lens.to_vec()).spread(operation, &axes)?)
            .for_each(|(&axis, len)| shape[axis] = len);
        checked_size(&shape, 1)?;
    }
    let rows = axes.iter().zip(matrix).zip(offsets.spread(operation, &axes)?);
    let rows = rows.map(|((&axis, row), offset)| Row {
        axis,
        factors: axes.iter().copied().zip(row).collect(),
        offset,
    });
    transform(image, order, &shape, rows.collect())
}

/// Moves the image towards higher indices, by any part of an element. See [`map_coordinates`].
#[track_caller]
pub fn shift<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    by: impl PerAxis<f64>,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    stretched(Image::new("shift", a, pad)?, by.given(), order, |len, by| Ok((len, 1.0, -by)))
        .map(Array::new)
}

/// Multiplies each length by a factor and rounds it. The first and the last element stay the first and the last.
/// See [`map_coordinates`].
#[doc(alias = "resize", alias = "rescale")]
#[track_caller]
pub fn zoom<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    factor: impl PerAxis<f64>,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    stretched(Image::new("zoom", a, pad)?, factor.given(), order, |len, factor| {
        if !(factor > 0.0 && factor.is_finite()) {
            return Err(invalid(
                "zoom",
                format!("the factor is {factor}, and must be finite and above 0"),
            ));
        }
        let zoomed = (len as f64 * factor).round_ties_even() as usize;
        Ok((zoomed, if zoomed > 1 { (len - 1) as f64 / (zoomed - 1) as f64 } else { 1.0 }, 0.0))
    })
    .map(Array::new)
}

/// From a length and a number, the result's length, and the factor and the offset of the coordinate.
type Stretch = fn(usize, f64) -> Result<(usize, f64, f64)>;

#[track_caller]
fn stretched(
    image: Image,
    (axes, numbers): (Option<Dims>, Numbers<f64>),
    order: usize,
    stretch: Stretch,
) -> Result<Graph> {
    let axes = chosen(image.operation, axes, image.shape())?;
    let (mut shape, mut rows) = (Dims::from_slice(image.shape()), Vec::new());
    for (&axis, number) in axes.iter().zip(numbers.spread(image.operation, &axes)?) {
        let (len, factor, offset) = stretch(shape[axis], number)?;
        shape[axis] = len;
        rows.push(Row { axis, factors: vec![(axis, factor)], offset });
    }
    checked_size(&shape, 1)?;
    transform(image, order, &shape, rows)
}

/// Turns the image about its centre in the plane of the first two axes, anticlockwise if row 0 is at the top. The
/// result is large enough for all of it. See [`map_coordinates`].
#[track_caller]
pub fn rotate<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    degrees: f64,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    rotate_with(a, [0, 1], degrees, true, order, pad)
}

/// As [`rotate`], in the plane of two `axes`. Unless it may `reshape`, the result has the image's shape.
#[track_caller]
pub fn rotate_with<T: Primitive>(
    a: impl ArrayLike<Elem = T>,
    axes: impl IntoAxes,
    degrees: f64,
    reshape: bool,
    order: usize,
    pad: Pad<T>,
) -> Result<Array<T>> {
    rotated(Image::new("rotate", a, pad)?, axes.axes(), degrees, reshape, order).map(Array::new)
}

#[track_caller]
fn rotated(image: Image, axes: Dims, degrees: f64, reshape: bool, order: usize) -> Result<Graph> {
    let axes = match chosen("rotate", Some(axes), image.shape())?[..] {
        _ if !degrees.is_finite() => {
            return Err(invalid("rotate", format!("the angle is {degrees}")));
        }
        [a, b] => [a.min(b), a.max(b)],
        ref axes => return Err(invalid("rotate", format!("a plane has two axes, not {axes:?}"))),
    };
    let (sin, cos) = host::sin_cos_pi(degrees % 360.0 / 180.0);
    let (matrix, lens) = ([[cos, sin], [-sin, cos]], axes.map(|axis| image.shape()[axis] as f64));
    let bounds = matrix.map(|[a, b]| (a.abs() * lens[0] + b.abs() * lens[1] + 0.5).floor());
    let turned = if reshape { bounds } else { lens };
    let [centre, middle] = [lens, turned].map(|lens| lens.map(|len| (len - 1.0) / 2.0));
    let offsets =
        [0, 1].map(|row| centre[row] - (matrix[row][0] * middle[0] + matrix[row][1] * middle[1]));
    let matrix = (Some(axes[..].into()), Rows(matrix.map(Vec::from).into()));
    affine(
        image,
        matrix,
        Numbers::Each(offsets.into()),
        Some(turned.iter().map(|&len| len as usize).collect()),
        order,
    )
}
