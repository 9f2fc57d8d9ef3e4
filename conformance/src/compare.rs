//! The comparisons that users' own tests call.

use std::fmt;

use clarray::{Array, ArrayLike, Device, Element, Error, eval_all};
use clarray_core::dtype::literals;
use clarray_core::dtype::{DType, Literal};

use crate::journal::not_run;
use crate::subject::reference;
use crate::tolerance::{Bound, ulps_between};
use crate::value::Value;

/// How far a float may be from the one wanted.
///
/// It holds for each part of a complex number and each float in a struct. Integers must be equal,
/// and a NaN matches any NaN and nothing else.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance(Bound);

impl Tolerance {
    /// The same bits, so that even the sign of a zero counts.
    pub const EXACT: Tolerance = Tolerance(Bound::EXACT);

    /// Up to this many steps from one float to the next.
    pub const fn ulps(ulps: u32) -> Tolerance {
        Tolerance(Bound { ulps, absolute: 0.0 })
    }

    /// Also allows this difference, as results that cancel to near zero need. The sign of a zero
    /// then no longer counts.
    pub const fn or_absolute(self, difference: f64) -> Tolerance {
        Tolerance(Bound { absolute: difference, ..self.0 })
    }
}

/// How two arrays differ, or why they could not be compared.
#[derive(Clone)]
pub struct Mismatch(String);

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Mismatch {}

impl From<Error> for Mismatch {
    fn from(error: Error) -> Mismatch {
        Mismatch(error.to_string())
    }
}

/// Compares two arrays or expressions, which may be on different devices.
///
/// ```
/// # use clarray::prelude::*;
/// use clarray_conformance::{Tolerance, compare};
///
/// let x = Array::from_slice(&clarray::default_device()?, &[1.0f32, 2.0])?;
/// compare(&x * (1.0 + f32::EPSILON), &x, Tolerance::ulps(1))?;
/// let mismatch = compare(&x + 0.5, &x, Tolerance::ulps(1)).unwrap_err();
/// assert!(mismatch.to_string().starts_with("2 of 2 elements differ; the worst is at [0]"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compare<A: ArrayLike>(
    got: A,
    want: impl ArrayLike<Elem = A::Elem>,
    tolerance: Tolerance,
) -> Result<(), Mismatch> {
    let (got, want) = (evaluated(got)?, evaluated(want)?);
    if got.shape() != want.shape() {
        return Err(Mismatch(format!("the shape is {:?}, not {:?}", got.shape(), want.shape())));
    }
    let pairs = got.to_vec()?.into_iter().zip(want.to_vec()?).enumerate();
    let faults = pairs.filter_map(|(at, (got, want))| Some((at, fault(got, want, tolerance)?)));
    let mut count = 0;
    let worst = faults.inspect(|_| count += 1).min_by(|a, b| b.1.0.total_cmp(&a.1.0));
    let Some((mut at, (ulps, value, wanted))) = worst else { return Ok(()) };
    let mut index = got.shape().to_vec();
    for len in index.iter_mut().rev() {
        (*len, at) = (at % *len, at / *len);
    }
    let error = if value.prim().is_float() { format!(", by {ulps} ULP") } else { String::new() };
    Err(Mismatch(format!(
        "{count} of {} elements differ; the worst is at {index:?}, with {value} for {wanted}{error}",
        got.len()
    )))
}

fn evaluated<A: ArrayLike>(array: A) -> clarray::Result<Array<A::Elem>> {
    Ok(eval_all((array,))?.0)
}

/// The field that is furthest outside the tolerance, with its error.
fn fault<T: Element>(got: T, want: T, tolerance: Tolerance) -> Option<(f64, Literal, Literal)> {
    let value = |field: Literal| match field.prim().is_float() {
        true => Value::Float(field.to_f64()),
        false => Value::Int(field.to_integer()),
    };
    let fields = literals(got).into_iter().zip(literals(want)).filter_map(|(got, want)| {
        let (dtype, a, b) = (DType::Prim(got.prim()), value(got), value(want));
        (!tolerance.0.admits(dtype, a, b)).then(|| (ulps_between(dtype, a, b), got, want))
    });
    fields.max_by(|a, b| a.0.total_cmp(&b.0))
}

/// Runs `work` on the CPU backend and on each OpenCL device, and gives the devices whose result
/// was compared with the CPU backend's.
///
/// A device that lacks something which the work needs, such as `f64`, is left out and named on
/// standard error. Without any OpenCL device, this only shows that the work succeeds.
///
/// # Panics
/// If the work fails on any device, or a result is not within the tolerance. The message covers
/// every such device.
///
/// ```
/// # use clarray::prelude::*;
/// use clarray_conformance::{Tolerance, assert_devices_agree};
///
/// let compared = assert_devices_agree(Tolerance::EXACT, |device| {
///     Array::arange(device, 0, 1000, 1)?.cumsum(0)
/// });
/// assert!(compared.len() < clarray::devices().len());
/// ```
#[track_caller]
pub fn assert_devices_agree<A: ArrayLike>(
    tolerance: Tolerance,
    mut work: impl FnMut(&Device) -> clarray::Result<A>,
) -> Vec<Device> {
    let cpu = reference();
    let mut result_on = |device: &Device| evaluated(work(device)?)?.to_device(&cpu);
    let want = match result_on(&cpu) {
        Ok(want) => want,
        Err(error) => panic!("on {cpu}: {error}"),
    };
    let (mut compared, mut faults) = (Vec::new(), Vec::new());
    for device in clarray::devices().into_iter().filter(|device| *device != cpu) {
        match result_on(&device) {
            Err(error @ Error::Unsupported { .. }) => {
                not_run(format!("a comparison, since {error}"))
            }
            got => match got.map_err(Mismatch::from).and_then(|got| compare(got, &want, tolerance))
            {
                Ok(()) => compared.push(device),
                Err(mismatch) => faults.push(format!("on {device}: {mismatch}")),
            },
        }
    }
    assert!(faults.is_empty(), "not the CPU backend's result\n{}", faults.join("\n"));
    compared
}
