//! Time loops over a grid.

use clarray::prelude::*;
use ndarray::{Array2, IxDyn, Slice, SliceInfoElem};

use super::plain::{answer, operand};
use crate::workload::Case;

/// Along one axis of the interior, its points moved by `shift`, where that is -1, 0 or 1.
fn moved(shift: isize) -> Slice {
    Slice::new(1 + shift, (shift < 1).then_some(shift - 1), 1)
}

/// Replaces each interior point by the mean of it and its neighbours, in any number of dimensions.
pub fn jacobi(shape: &[usize], steps: usize) -> Case {
    let dims = IxDyn(shape);
    let plain = move || {
        let mut a = operand(0, dims);
        for _ in 0..steps {
            let part = |axis, shift| {
                a.slice_each_axis(|own| moved(if own.axis.0 == axis { shift } else { 0 }))
            };
            let sum = (0..a.ndim())
                .fold(part(0, 0).to_owned(), |sum, axis| sum + part(axis, -1) + part(axis, 1));
            let mean = sum / (2 * a.ndim() + 1) as f64;
            a.slice_each_axis_mut(|_| moved(0)).assign(&mean);
        }
        a
    };
    Case::program([shape], steps, answer(shape, plain), |[start], steps| {
        let (mut a, rank) = (start.to_owned()?, start.ndim());
        let part = |axis, shift| {
            Vec::from_iter(
                (0..rank)
                    .map(|own| SliceInfoElem::from(moved(if own == axis { shift } else { 0 }))),
            )
        };
        for _ in 0..steps {
            let sum = (0..rank).fold(a.at(part(0, 0)), |sum, axis| {
                sum + a.at(part(axis, -1)) + a.at(part(axis, 1))
            });
            a.assign_at(part(0, 0), sum * (1.0 / (2 * rank + 1) as f64))?;
        }
        Ok(a)
    })
}

/// Maxwell's equations in two dimensions, on a staggered grid.
pub fn fdtd(side: usize, steps: usize) -> Case {
    let plain = move || {
        let [mut ex, mut ey, mut hz] = [0, 1, 2].map(|number| operand(number, [side; 2]));
        for _ in 0..steps {
            ey.row_mut(0).fill(1.0);
            ey.slice_mut(s![1.., ..])
                .scaled_add(-0.5, &(&hz.slice(s![1.., ..]) - &hz.slice(s![..-1, ..])));
            ex.slice_mut(s![.., 1..])
                .scaled_add(-0.5, &(&hz.slice(s![.., 1..]) - &hz.slice(s![.., ..-1])));
            let curl = &ex.slice(s![..-1, 1..]) - &ex.slice(s![..-1, ..-1])
                + ey.slice(s![1.., ..-1])
                - ey.slice(s![..-1, ..-1]);
            hz.slice_mut(s![..-1, ..-1]).scaled_add(-0.7, &curl);
        }
        hz
    };
    Case::program([&[side; 2]; 3], steps, answer(&[side; 2], plain), |fields, steps| {
        let (mut ex, mut ey, mut hz) =
            (fields[0].to_owned()?, fields[1].to_owned()?, fields[2].to_owned()?);
        for _ in 0..steps {
            ey.assign_at(s![0, ..], 1.0)?;
            ey.update_at(s![1.., ..], |old| {
                old - (hz.at(s![1.., ..]) - hz.at(s![..-1, ..])) * 0.5
            })?;
            ex.update_at(s![.., 1..], |old| {
                old - (hz.at(s![.., 1..]) - hz.at(s![.., ..-1])) * 0.5
            })?;
            let curl = ex.at(s![..-1, 1..]) - ex.at(s![..-1, ..-1]) + ey.at(s![1.., ..-1])
                - ey.at(s![..-1, ..-1]);
            hz.update_at(s![..-1, ..-1], |old| old - curl * 0.7)?;
        }
        Ok(hz)
    })
}

/// Two chemicals that react and diffuse on a periodic grid.
pub fn gray_scott(side: usize, steps: usize) -> Case {
    let plain = move || {
        let laplacian = |a: &Array2<f64>| {
            Array2::from_shape_fn([side; 2], |(i, j)| {
                let near = |by: usize| a[[(i + by) % side, j]] + a[[i, (j + by) % side]];
                near(1) + near(side - 1) - 4.0 * a[[i, j]]
            })
        };
        let (mut u, mut v) = (operand(0, [side; 2]) * 0.5, operand(1, [side; 2]) * 0.25);
        for _ in 0..steps {
            let reacted = &u * &v * &v;
            u = laplacian(&u) * 0.16 + &u - &reacted + (1.0 - &u) * 0.06;
            v = laplacian(&v) * 0.08 + &v + reacted - &v * 0.122;
        }
        v
    };
    Case::program([&[side; 2]; 2], steps, answer(&[side; 2], plain), |[a, b], steps| {
        let laplacian = |a: &Array<f64>| {
            clarray::Result::Ok(
                a.roll(0, 1)? + a.roll(0, -1)? + a.roll(1, 1)? + a.roll(1, -1)? - a * 4.0,
            )
        };
        let (mut u, mut v) = eval_all((a * 0.5, b * 0.25))?;
        for _ in 0..steps {
            let reacted = &u * &v * &v;
            let next_u = laplacian(&u)? * 0.16 + &u - &reacted + (1.0 - &u) * 0.06;
            (u, v) = eval_all((next_u, laplacian(&v)? * 0.08 + &v + reacted - &v * 0.122))?;
        }
        Ok(v)
    })
}
