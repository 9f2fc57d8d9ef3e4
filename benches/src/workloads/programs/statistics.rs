//! Programs that make a few passes over large arrays.

use clarray::Bins;
use clarray::prelude::*;
use ndarray::Array1;

use super::plain::{answer, operand};
use crate::workload::Case;

const RINGS: usize = 1000;

/// The mean of some values in each ring of their radii.
pub fn azimuthal(n: usize) -> Case {
    let plain = move || {
        let (radii, values) = (operand(0, n), operand(1, n));
        let (low, high) = (radii.fold(2.0, |a, &b| b.min(a)), radii.fold(0.0, |a, &b| b.max(a)));
        let [mut sums, mut counts] = [(); 2].map(|()| Array1::<f64>::zeros(RINGS));
        for (radius, value) in radii.iter().zip(&values) {
            let ring = (((radius - low) / (high - low) * RINGS as f64) as usize).min(RINGS - 1);
            (sums[ring], counts[ring]) = (sums[ring] + value, counts[ring] + 1.0);
        }
        sums / counts
    };
    Case::new([&[n]; 2], answer(&[RINGS], plain), |[radii, values]: &[Array<f64>; 2]| {
        let (low, high) = (radii.min()?, radii.max()?);
        let rings = Bins::even(RINGS, low.item()?..=high.item()?)?;
        (radii.histogram_weighted(&rings, values)? / radii.histogram(&rings)?.cast::<f64>()).eval()
    })
}

/// The distances on a sphere between pairs of points.
pub fn arc_distance(n: usize) -> Case {
    let plain = move || {
        let [a, b, c, d] = [0, 1, 2, 3].map(|number| operand(number, n));
        let chord =
            ((&c - &a) / 2.0).sin().pow2() + a.cos() * c.cos() * ((d - b) / 2.0).sin().pow2();
        chord.mapv(|chord| 2.0 * chord.sqrt().atan2((1.0 - chord).sqrt()))
    };
    Case::new([&[n]; 4], answer(&[n], plain), |[a, b, c, d]: &[Array<f64>; 4]| {
        let chord =
            ((c - a) * 0.5).sin().square() + a.cos() * c.cos() * ((d - b) * 0.5).sin().square();
        (chord.sqrt().atan2((1.0 - &chord).sqrt()) * 2.0).eval()
    })
}

pub fn layer_norm(shape: [usize; 2]) -> Case {
    let plain = move || {
        let a = operand(0, shape);
        let centred = &a - &(a.sum_axis(Axis(1)) / shape[1] as f64).insert_axis(Axis(1));
        let variance = (centred.pow2().sum_axis(Axis(1)) / shape[1] as f64).insert_axis(Axis(1));
        centred / (variance + 1e-5).sqrt() * operand(1, shape[1]) + operand(2, shape[1])
    };
    Case::new(
        [&shape, &shape[1..], &shape[1..]],
        answer(&shape, plain),
        |[a, gain, bias]: &[Array<f64>; 3]| {
            let centred = a - a.mean_axis(KeepDims(1))?;
            let variance = centred.square().mean_axis(KeepDims(1))?;
            (centred / (variance + 1e-5).sqrt() * gain + bias).eval()
        },
    )
}

/// The leading right singular vector of a matrix, by products that are written as sums.
pub fn power_method(n: usize, steps: usize) -> Case {
    let plain = move || {
        let a = operand(0, [n, n]);
        (0..steps).fold(operand(1, n), |v, _| {
            let w = (&a * &a.dot(&v).insert_axis(Axis(1))).sum_axis(Axis(0));
            &w / w.dot(&w).sqrt()
        })
    };
    Case::program([&[n, n], &[n]], steps, answer(&[n], plain), |[a, start], steps| {
        (0..steps).try_fold(start.clone(), |v, _| {
            let w = (a * (a * v).sum_axis(KeepDims(1))?).sum_axis(0)?;
            (&w / w.square().sum()?.sqrt()).eval()
        })
    })
}
