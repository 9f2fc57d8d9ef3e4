//! Filters and splines as their definitions read, in `f64` on the host.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::device;
use ndarray::{ArrayD, Dimension, IxDyn};
use proptest::prelude::*;

use crate::suite::linalg::host::{Field, everywhere, noise, read};

pub type Picture = ArrayD<f64>;

pub const PADS: [Pad<f32>; 5] =
    [Pad::Constant(0.75), Pad::Edge, Pad::Wrap, Pad::Reflect, Pad::Symmetric];

pub fn pads() -> impl Strategy<Value = Pad<f32>> {
    proptest::sample::select(&PADS[..])
}

/// Numbers between -1 and 1 that an `f32` holds.
pub fn picture(shape: &[usize], seed: usize) -> Picture {
    noise::<f32>([1, shape.iter().product()], seed)
        .mapv(|z| z.re)
        .into_shape_with_order(shape)
        .unwrap()
}

pub fn upload<T: Number>(device: &Device, picture: &Picture) -> Result<Array<T>> {
    Array::from_ndarray(device, &picture.mapv(T::of))
}

/// Checks the device against the model, and its bits against the CPU backend's.
pub fn assert_like<T: Field>(
    name: &str,
    want: &Picture,
    bound: f64,
    call: impl Fn(&Device) -> Result<Array<T>>,
) -> Verdict {
    let [got] = everywhere::<T, 1>(name, |device| Ok([read(&call(device)?)?]))?;
    assert_eq!(got.shape(), want.shape(), "{name}");
    for ((index, want), got) in want.indexed_iter().zip(&got) {
        let is_same = got.re == *want || got.re.is_nan() && want.is_nan();
        assert!(
            is_same || (got - want).norm() <= bound,
            "{name} on {} is {got} at {index:?}, not {want}",
            device()
        );
    }
    Ok(())
}

/// The element at an index that may lie beyond the edges.
pub fn padded(a: &Picture, index: &[i64], pad: Pad<f32>) -> f64 {
    let mut inside = Vec::new();
    for (&(mut at), &len) in index.iter().zip(a.shape()) {
        let len = len as i64;
        while !(0..len).contains(&at) {
            at = match pad {
                Pad::Constant(value) => return value.into(),
                Pad::Wrap => at.rem_euclid(len),
                Pad::Reflect if len > 1 => {
                    if at < 0 {
                        -at
                    } else {
                        2 * len - 2 - at
                    }
                }
                Pad::Symmetric => {
                    if at < 0 {
                        -1 - at
                    } else {
                        2 * len - 1 - at
                    }
                }
                _ => at.clamp(0, len - 1),
            };
        }
        inside.push(at as usize);
    }
    a[&inside[..]]
}

/// What `combine` makes of each window in C order. A mirrored one is walked backwards.
pub fn windows(
    a: &Picture,
    (sides, is_mirrored): (&[usize], bool),
    pad: Pad<f32>,
    combine: impl Fn(Vec<f64>) -> f64,
) -> Picture {
    Picture::from_shape_fn(a.shape(), |centre| {
        let element = |tap: IxDyn| {
            let offset = |axis: usize| {
                (tap[axis] as i64 - sides[axis] as i64 / 2) * if is_mirrored { -1 } else { 1 }
            };
            padded(
                a,
                &Vec::from_iter((0..a.ndim()).map(|axis| centre[axis] as i64 + offset(axis))),
                pad,
            )
        };
        combine(ndarray::indices(sides).into_iter().map(element).collect())
    })
}

pub fn weighted(a: &Picture, weights: &Picture, is_mirrored: bool, pad: Pad<f32>) -> Picture {
    windows(a, (weights.shape(), is_mirrored), pad, |all| {
        all.iter().zip(weights).filter(|pair| *pair.1 != 0.0).map(|(x, weight)| x * weight).sum()
    })
}

pub fn along(a: &Picture, axis: usize, weights: &[f64], pad: Pad<f32>) -> Picture {
    let sides =
        Vec::from_iter((0..a.ndim()).map(|other| if other == axis { weights.len() } else { 1 }));
    weighted(a, &Picture::from_shape_vec(sides, weights.to_vec()).unwrap(), false, pad)
}

/// The element of some rank under a footprint. NaN is the largest.
pub fn ranked(
    a: &Picture,
    (footprint, is_mirrored): (&ArrayD<bool>, bool),
    rank: usize,
    pad: Pad<f32>,
) -> Picture {
    windows(a, (footprint.shape(), is_mirrored), pad, |all| {
        let mut all = Vec::from_iter(
            all.into_iter().zip(footprint).filter(|pair| *pair.1).map(|pair| pair.0),
        );
        all.sort_by(|a, b| a.is_nan().cmp(&b.is_nan()).then(a.total_cmp(b)));
        all[rank]
    })
}

/// The spline of order 1 or 3 through the padded image, within 20 elements of it.
pub fn spline(a: &Picture, order: usize, pad: Pad<f32>) -> impl Fn(&[f64]) -> f64 + use<> {
    const MARGIN: usize = 48;
    let shape = Vec::from_iter(a.shape().iter().map(|len| len + 2 * MARGIN));
    let mut all = Picture::from_shape_fn(shape, |at| {
        padded(a, &Vec::from_iter(at.slice().iter().map(|&at| at as i64 - MARGIN as i64)), pad)
    });
    for axis in (0..a.ndim()).filter(|_| order == 3) {
        // Gauss-Seidel sweeps solve for the coefficients whose means with the weights 1, 4, 1 are the elements.
        for mut line in all.lanes_mut(Axis(axis)) {
            let want = line.to_vec();
            for at in (0..30).flat_map(|_| 1..want.len() - 1) {
                line[at] = (6.0 * want[at] - line[at - 1] - line[at + 1]) / 4.0;
            }
        }
    }
    let basis = move |x: f64| match order {
        1 => (1.0 - x.abs()).max(0.0),
        _ => ((2.0 - x.abs()).max(0.0).powi(3) - 4.0 * (1.0 - x.abs()).max(0.0).powi(3)) / 6.0,
    };
    move |place| {
        let term = |tap: IxDyn| {
            let knots = place.iter().zip(tap.slice()).map(|(x, &tap)| x.floor() + tap as f64 - 1.0);
            let index = Vec::from_iter(knots.clone().map(|knot| (knot + MARGIN as f64) as usize));
            knots.zip(place).map(|(knot, x)| basis(x - knot)).product::<f64>() * all[&index[..]]
        };
        ndarray::indices(vec![4; place.len()]).into_iter().map(term).sum()
    }
}
