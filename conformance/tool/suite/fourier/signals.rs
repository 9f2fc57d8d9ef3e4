//! Signals on the host, and how close a transform must be to its definition.

use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::model::fourier::sums;
use clarray_conformance::subject::device;
use ndarray::ArrayD;

use crate::suite::linalg::host::noise;
pub use crate::suite::linalg::host::{Field, everywhere, read};

pub type Signal = ArrayD<Complex64>;

pub trait Part: Float<Complex: Field> + Field {}
impl Part for f32 {}
impl Part for f64 {}

/// The bound on the relative error of any length in `f32`, as a norm. For `f64` it is the same in its own epsilon.
pub const BOUND: f64 = 6e-7;

pub fn is_simulator() -> bool {
    device().info().kind == DeviceKind::Simulator
}

/// Whole numbers that an `f32` holds.
pub fn signal(shape: &[usize], seed: usize) -> Signal {
    let whole = |part: f64| (part * 2f64.powi(23)).round();
    let all = noise::<Complex64>([1, shape.iter().product()], seed);
    all.mapv(|z| Complex64::new(whole(z.re), whole(z.im))).into_shape_with_order(shape).unwrap()
}

pub fn real(signal: &Signal) -> Signal {
    signal.mapv(|z| z.re.into())
}

pub fn upload<T: Field>(device: &Device, signal: &Signal) -> Result<Array<T>> {
    Array::from_ndarray(device, &signal.mapv(T::narrow))
}

/// The root of the mean of the squares.
pub fn size<'a>(values: impl IntoIterator<Item = &'a Complex64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), z| (sum + z.norm_sqr(), count + 1.0));
    (sum / count).sqrt()
}

/// Checks a difference against a bound for `f32`, relative to values of some size.
#[track_caller]
pub fn assert_within<T: Field>(what: &str, [got, want]: [&[Complex64]; 2], scale: f64, bound: f64) {
    assert_eq!(got.len(), want.len(), "{what}");
    let error = size(&Vec::from_iter(got.iter().zip(want).map(|(got, want)| got - want))) / scale;
    let bound = bound * T::EPSILON / f32::EPSILON as f64 * 2.0;
    assert!(error <= bound, "{what} of {} has the error {error:e}, over {bound:e}", T::DTYPE);
}

#[track_caller]
pub fn assert_close<T: Field>(what: &str, got: &Signal, want: &Signal, bound: f64) {
    assert_eq!(got.shape(), want.shape(), "{what}");
    let [got, want] = [got, want].map(|it| Vec::from_iter(it.iter().copied()));
    assert_within::<T>(what, [&got, &want], size(&want), bound);
}

/// Checks the first and the last line of `got` against the unscaled transform of length `n`, whose exponent has
/// this sign. Of a long line it takes some elements.
#[track_caller]
pub fn assert_transform<T: Field>(
    what: &str,
    [x, got]: [&Signal; 2],
    (axis, n, sign): (usize, usize, isize),
    bound: f64,
) {
    let lines = |all: &Signal| {
        let all = Vec::from_iter(all.lanes(Axis(axis)));
        [0, all.len() - 1].map(|at| all[at].to_vec())
    };
    let ([first, last], count) = (lines(x), if x.len() > x.shape()[axis] { 2 } else { 1 });
    for (x, got) in [last, first].into_iter().zip(lines(got).into_iter().rev()).take(count) {
        let ks = (0..got.len()).rev().step_by(if n <= 512 { 1 } else { (got.len() / 24) | 1 });
        let want = sums(&x, n, ks.clone(), |j, k| j * if sign < 0 { k } else { n - k });
        assert_within::<T>(
            what,
            [&Vec::from_iter(ks.map(|k| got[k])), &want],
            size(&x) * (x.len() as f64).sqrt(),
            bound,
        );
    }
}
