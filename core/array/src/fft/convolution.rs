//! Convolution by transforms, or by sums where those are quicker.

use std::ops::Range;

use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid_here, shape_mismatch};
use clarray_core::shape::Dims;

use super::axes::{Call, Family};
use super::frequencies::least_product;
use super::options::Options;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::ndimage::direct_convolution;
use crate::number::Inexact;
use crate::operands::{Common, pair};
use crate::promote::Promote;
use crate::tensor::Tensor;
use crate::types::Array;

/// The most elements of the shorter operand for which sums are quicker.
const MOST_SUMMED: usize = 64;

/// The part of a convolution that is given, as in SciPy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// Wherever the operands overlap at all.
    Full,
    /// The middle of that, in the shape of the first operand.
    Same,
    /// Where one operand lies wholly inside the other.
    Valid,
}

#[track_caller]
fn convolution(name: &'static str, [a, b]: [Tensor; 2], mode: Mode) -> Result<Graph> {
    let rank = a.shape().len();
    // Along any other axis one operand has a single element, and broadcasts.
    let axes = Dims::from_iter(
        (0..rank.min(b.shape().len())).filter(|&axis| a.shape()[axis].min(b.shape()[axis]) > 1),
    );
    let holds =
        |x: &Tensor, y: &Tensor| axes.iter().all(|&axis| x.shape()[axis] >= y.shape()[axis]);
    if rank != b.shape().len() || mode == Mode::Valid && !holds(&a, &b) && !holds(&b, &a) {
        return Err(shape_mismatch(name, a.shape(), b.shape()));
    } else if a.0.layout.is_empty() || b.0.layout.is_empty() {
        return Err(invalid_here(
            name,
            format!("one of shapes {:?} and {:?} has no points", a.shape(), b.shape()),
        ));
    }
    let full = |axis: usize| a.shape()[axis] + b.shape()[axis] - 1;
    let mut ranges = Vec::from_iter((0..rank).map(|axis| {
        let len = match mode {
            Mode::Same => a.shape()[axis],
            Mode::Valid if axes.contains(&axis) => a.shape()[axis].abs_diff(b.shape()[axis]) + 1,
            _ => full(axis),
        };
        (full(axis) - len) / 2..(full(axis) - len) / 2 + len
    }));
    let [long, short] = if a.0.layout.len() >= b.0.layout.len() { [&a, &b] } else { [&b, &a] };
    let mut result = if axes.is_empty() {
        &a * &b
    } else if short.0.layout.len() <= MOST_SUMMED && !a.0.dtype.is_complex() {
        let computed = Vec::from_iter(ranges.iter_mut().enumerate().map(|(axis, range)| {
            let start = range.start.min(short.shape()[axis] - 1);
            *range = range.start - start..range.end - start;
            start..start + range.end.max(long.shape()[axis])
        }));
        let sums = direct_convolution(name, [&long.0, &short.0], &computed)?;
        if sums.shape().iter().copied().eq(ranges.iter().map(Range::len)) {
            return Ok(sums);
        }
        Tensor(sums)
    } else {
        by_transforms(name, [&a, &b], &axes)?
    };
    for (axis, range) in ranges.into_iter().enumerate() {
        result = result.narrow(rank - axis, range);
    }
    Ok(result.copy()?.0)
}

/// The full convolution along some axes, which may be longer than that.
#[track_caller]
fn by_transforms(name: &'static str, [a, b]: [&Tensor; 2], axes: &[usize]) -> Result<Tensor> {
    let half = |axis: usize| (a.shape()[axis] + b.shape()[axis]) / 2;
    let lengths = Dims::from_iter(
        axes.iter().map(|&axis| least_product(half(axis), &[3, 5]).saturating_mul(2)),
    );
    let [there, back] = match a.0.dtype.is_complex() {
        true => [Family::Complex; 2],
        false => [Family::FromReals, Family::ToReals(lengths[axes.len() - 1])],
    };
    let forward = Call { name, family: there, is_inverse: false };
    let options = Options::new().lengths(&lengths[..]);
    let spectrum = |it: &Tensor| forward.run(&it.0, axes, &options, it.complex_type()).map(Tensor);
    let product = spectrum(a)?.turned(&spectrum(b)?);
    let inverse = Call { name, family: back, is_inverse: true };
    inverse.run(&product.0, axes, &Options::new(), a.0.dtype).map(Tensor)
}

/// The convolution of two arrays that have as many axes, along all of them.
///
/// It is computed by transforms, so its errors are relative to the largest values, and a NaN reaches every result. But if both are
/// real and one has at most 64 elements, each result is a plain sum.
///
/// ```
/// # use clarray::{fft::{self, Mode}, prelude::*};
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
/// let w = Array::from_slice(&device, &[1.0f32, -1.0])?;
/// assert_eq!(fft::convolve(&x, &w, Mode::Full)?.round().to_vec()?, [1.0, 1.0, 1.0, -3.0]);
/// assert_eq!(fft::correlate(&x, &w, Mode::Valid)?.round().to_vec()?, [-1.0, -1.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "fftconvolve")]
#[track_caller]
pub fn convolve<A, B>(a: A, b: B, mode: Mode) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    convolution("convolve", pair("convolve", Common::<A, B>::DTYPE, a.graph(), b.graph())?, mode)
        .map(Array::new)
}

/// [`convolve`] with `b` reversed and conjugated.
#[track_caller]
pub fn correlate<A, B>(a: A, b: B, mode: Mode) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    let [a, b] = pair("correlate", Common::<A, B>::DTYPE, a.graph(), b.graph())?;
    let reversed = (1..=b.shape().len()).fold(b, |it, back| it.flip(back));
    convolution("correlate", [a, reversed.conj()], mode).map(Array::new)
}
