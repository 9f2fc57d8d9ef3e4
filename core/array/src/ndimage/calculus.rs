//! Interpolation in a table, and derivatives by differences.

use clarray_core::dtype::Prim;
use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid};
use clarray_core::few;
use clarray_core::shape::check_axis;

use crate::axes::IntoAxis;
use crate::expr::ArrayLike;
use crate::number::{Float, Inexact};
use crate::routine::{self, Memory, word};
use crate::tensor::Tensor;
use crate::types::Array;

/// At each `x`, the straight line between the two nearest of the points (`xp`, `fp`), or the value of the end that it
/// lies beyond. `xp` must ascend.
///
/// ```
/// # use clarray::{ndimage, prelude::*};
/// # let device = clarray::default_device()?;
/// let [x, xp, fp] = [[-1.0f32, 1.5, 3.0], [0.0, 1.0, 3.0], [5.0, 10.0, 30.0]].map(|it| Array::from_slice(&device, &it));
/// assert_eq!(ndimage::interp(x?, xp?, fp?)?.to_vec()?, [5.0, 15.0, 30.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn interp<T: Float>(
    x: impl ArrayLike<Elem = T>,
    xp: impl ArrayLike<Elem = T>,
    fp: impl ArrayLike<Elem = T>,
) -> Result<Array<T>> {
    interpolated(x.graph(), xp.graph(), fp.graph()).map(Array::new)
}

#[track_caller]
fn interpolated(x: &Graph, xp: &Graph, fp: &Graph) -> Result<Graph> {
    let device = x.checked_device()?;
    x.check_beside("interp", xp)?;
    x.check_beside("interp", fp)?;
    let (&[len], true) = (xp.shape(), xp.shape() == fp.shape() && xp.shape() != [0]) else {
        let reason = format!(
            "the points need one axis of one length, and have shapes {:?} and {:?}",
            xp.shape(),
            fp.shape()
        );
        return Err(invalid("interp", reason));
    };
    routine::fill("interp", device, x.dtype, x.shape(), &|k| {
        let (x, [xp, fp]) = (k.operand(x.clone())[0], [xp, fp].map(|table| Memory::read(k, table)));
        let (last, rounds) =
            (word(k, Prim::U64, len - 1), word(k, Prim::U64, len.ilog2() as usize + 1));
        // The last point that is not after `x`, or else the first, is found bit by bit.
        let found = k.0.builder.variable(last.constant(0.0));
        rounds.times(|round| {
            let trial = (found.get() + (last.constant(1.0) << (rounds - 1.0 - round))).min(last);
            found.set(xp.at(&[trial])[0].le(x).select(trial, found.get()));
        });
        let ends = [found.get(), (found.get() + 1.0).min(last)];
        let [[x0, x1], [y0, y1]] = [xp, fp].map(|table| ends.map(|at| table.at(&[at])[0]));
        let slope = (y1 - y0) / (x1 - x0);
        // Beside an infinite value, one end may give NaN and the other not.
        let lines = [slope * (x - x0) + y0, slope * (x - x1) + y1];
        let between = lines[0].is_nan().select(y0.eq(y1).select(y0, lines[1]), lines[0]);
        few![x.is_nan().select(x, (x.le(x0) | ends[0].eq(last)).select(y0, between))]
    })
}

/// The derivative along an axis of samples that lie `spacing` apart: central differences, and one-sided ones at the
/// two ends.
///
/// ```
/// # use clarray::{ndimage, prelude::*};
/// # let device = clarray::default_device()?;
/// let y = Array::from_slice(&device, &[1.0f32, 2.0, 4.0, 7.0])?;
/// assert_eq!(ndimage::gradient(&y, 0, 0.5)?.to_vec()?, [2.0, 3.0, 5.0, 6.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn gradient<T: Inexact>(
    a: impl ArrayLike<Elem = T>,
    axis: impl IntoAxis,
    spacing: f64,
) -> Result<Array<T>> {
    differences(&Tensor(a.into_graph()), axis.axis(), spacing)?.into_array()
}

#[track_caller]
fn differences(a: &Tensor, axis: usize, spacing: f64) -> Result<Tensor> {
    a.0.check()?;
    let back = a.shape().len() - check_axis("gradient", axis, a.shape())?;
    let len = a.len(back);
    if len < 2 || spacing == 0.0 || !spacing.is_finite() {
        return Err(invalid(
            "gradient",
            format!("{len} samples that lie {spacing} apart have no derivative"),
        ));
    }
    let slopes = |first: usize, count: usize, apart: usize| {
        let [from, to] = [first, first + apart].map(|start| a.narrow(back, start..start + count));
        &(&to - &from) / &a.real(apart as f64 * spacing)
    };
    Tensor::join(back, &[&slopes(0, 1, 1), &slopes(0, len - 2, 2), &slopes(len - 2, 1, 1)])
}
