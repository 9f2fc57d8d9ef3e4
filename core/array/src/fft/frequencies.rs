//! The frequencies of a transform, and the lengths that suit one.

use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, invalid_here};
use clarray_core::ir::BinaryOp;
use clarray_core::shape::checked_size;

use crate::element::Element;
use crate::number::Float;
use crate::tensor::Tensor;
use crate::types::Expr;

/// The first `count` frequencies of `n` points, of which those from `first_negative` on are negative.
#[track_caller]
fn frequencies(
    name: &'static str,
    (device, dtype): (&Device, DType),
    [n, count, first_negative]: [usize; 3],
    spacing: f64,
) -> Result<Graph> {
    if n == 0 || spacing == 0.0 || !spacing.is_finite() {
        return Err(invalid_here(
            name,
            format!("{n} points that are {spacing} apart have no frequencies"),
        ));
    }
    checked_size(&[n], 1)?;
    let k = Tensor(Node::coordinate(device, &[count], 0)).cast(i64::DTYPE);
    let [period, first_negative] = [n, first_negative].map(|it| Tensor(Node::scalar(it as i64)));
    let k = (&k - &period).unless(&k.compare(BinaryOp::Less, &first_negative), &k).cast(dtype);
    Ok((&k * &k.real((n as f64 * spacing).recip())).0)
}

/// The frequency of each element of the [`fft`](crate::Array::fft) of `n` points that are `spacing` apart, in
/// cycles for each unit of that.
///
/// ```
/// # use clarray::{fft, prelude::*};
/// # let device = clarray::default_device()?;
/// assert_eq!(fft::fftfreq(&device, 4, 0.25f32).to_vec()?, [0.0, 1.0, -2.0, -1.0]);
/// assert_eq!(fft::rfftfreq(&device, 4, 0.25f32).to_vec()?, [0.0, 1.0, 2.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn fftfreq<T: Float>(device: &Device, n: usize, spacing: T) -> Expr<T> {
    Expr::or_failed(frequencies(
        "fftfreq",
        (device, T::DTYPE),
        [n, n, n.div_ceil(2)],
        spacing.into(),
    ))
}

/// The same for [`rfft`](crate::Array::rfft).
#[track_caller]
pub fn rfftfreq<T: Float>(device: &Device, n: usize, spacing: T) -> Expr<T> {
    Expr::or_failed(frequencies("rfftfreq", (device, T::DTYPE), [n, n / 2 + 1, n], spacing.into()))
}

/// The least product of some primes that is at least `n`, or `usize::MAX`.
pub(super) fn least_product(n: usize, primes: &[usize]) -> usize {
    let Some((&prime, others)) = primes.split_last() else {
        return n.checked_next_power_of_two().unwrap_or(usize::MAX);
    };
    let powers = std::iter::successors(Some(1), |&power: &usize| {
        power.checked_mul(prime).filter(|_| power < n)
    });
    powers
        .map(|power| least_product(n.div_ceil(power), others).saturating_mul(power))
        .min()
        .unwrap_or(n)
}

/// The least length from `n` on that has no prime factor above 11, as in SciPy. Lengths with a factor above 13
/// take a few times as long as their neighbours.
///
/// ```
/// assert_eq!([0, 13, 1009].map(clarray::fft::next_fast_len), [0, 14, 1024]);
/// ```
pub fn next_fast_len(n: usize) -> usize {
    if n == 0 { 0 } else { least_product(n, &[3, 5, 7, 11]) }
}
