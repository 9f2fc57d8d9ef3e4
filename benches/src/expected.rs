//! The right answer to a workload, computed in `f64` without the library, and the check against it.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use serde::Serialize;

/// The relative error allowed in an `f32` result.
pub const SINGLE: f64 = 1e-5;
/// The relative error allowed in an `f64` result.
pub const DOUBLE: f64 = 1e-13;
/// No error allowed.
pub const EXACT: f64 = 0.0;

/// Some rivals add millions of `f32` terms in sequence, and lose this much. They stay in the race.
const SEQUENTIAL_SUM: f64 = 2e-2;
const PROBES: usize = 1021;

/// Whose result is checked.
#[derive(Clone, Copy)]
pub enum Author {
    /// clarray, which is held to its documented accuracy.
    Library,
    /// A peer or a yardstick.
    Rival,
}

/// A result's shape and its value at each flat index in row-major order.
pub struct Expected {
    shape: Vec<usize>,
    at: Box<dyn Fn(usize) -> f64 + Sync>,
    tolerance: f64,
    rival_tolerance: f64,
    /// The least magnitude that a tolerance is relative to.
    scale: f64,
    /// Whether a rival has numbers of its own.
    is_drawn: bool,
}

/// A sample of the right answer, small enough to send to another process.
#[derive(Serialize)]
pub struct Probes {
    shape: Vec<usize>,
    indices: Vec<usize>,
    values: Vec<f64>,
    tolerance: f64,
    scale: f64,
}

impl Expected {
    /// A result whose elements are each within `tolerance`, relatively, of `at`.
    pub fn each(
        shape: &[usize],
        tolerance: f64,
        at: impl Fn(usize) -> f64 + Sync + 'static,
    ) -> Self {
        Self {
            shape: shape.to_vec(),
            at: Box::new(at),
            tolerance,
            rival_tolerance: tolerance,
            scale: 0.0,
            is_drawn: false,
        }
    }

    /// A result that is computed whole, when it is first looked at.
    pub fn whole(
        shape: &[usize],
        tolerance: f64,
        all: impl FnOnce() -> Vec<f64> + Send + 'static,
    ) -> Self {
        let all = LazyLock::new(all);
        Self::each(shape, tolerance, move |index| all[index])
    }

    /// The same for differences of terms of this size, which may come out near zero.
    pub fn of_scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// The same for random numbers. A rival's need only lie within `reach` of 0.5.
    pub fn drawn(self, reach: f64) -> Self {
        Self { is_drawn: true, rival_tolerance: 2.0 * reach, ..self }
    }

    /// The `f32` sums along `axis` of an array of `shape` whose elements are `term`.
    pub fn sums(
        shape: &[usize],
        axis: usize,
        term: impl Fn(usize) -> f64 + Sync + 'static,
    ) -> Self {
        let mut kept = shape.to_vec();
        let len = kept.remove(axis);
        let stride: usize = kept[axis..].iter().product();
        let sum = move |index: usize| {
            let first = index / stride * len * stride + index % stride;
            let term = |k: usize| term(first + k * stride);
            // Short sums are many, and the caller already spreads them over the threads.
            if len < 1 << 16 {
                (0..len).map(term).sum()
            } else {
                (0..len).into_par_iter().map(term).sum()
            }
        };
        Self::each(&kept, SINGLE, sum).with_sequential_rivals()
    }

    /// The same for long sums of `f32`, which a rival may add in sequence.
    pub fn with_sequential_rivals(self) -> Self {
        Self { rival_tolerance: SEQUENTIAL_SUM, ..self }
    }

    /// The shape of the result.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements in the result.
    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// Checks the shape and every element of a result.
    pub fn check<T: Number>(&self, author: Author, shape: &[usize], values: &[T]) -> Result<()> {
        ensure!(
            shape == self.shape && values.len() == self.elements(),
            "the result has shape {shape:?} and {} elements, expected shape {:?}",
            values.len(),
            self.shape
        );
        let tolerance = match author {
            Author::Library => self.tolerance,
            Author::Rival => self.rival_tolerance,
        };
        let wrong = values.par_iter().enumerate().find_map_first(|(i, value)| {
            let (found, wanted) = (value.to_f64(), (self.at)(i));
            let close = (found - wanted).abs() <= tolerance * wanted.abs().max(self.scale);
            (!close).then_some((i, found, wanted))
        });
        if let Some((index, found, wanted)) = wrong {
            bail!("element {index} of the result is {found}, expected {wanted}");
        }
        Ok(())
    }

    /// Evenly spread elements, the first and the last among them.
    pub fn probes(&self) -> Probes {
        let last = self.elements() - 1;
        let mut indices: Vec<_> = (0..=PROBES).map(|k| k * last / PROBES).collect();
        indices.dedup();
        Probes {
            shape: self.shape.clone(),
            values: indices
                .par_iter()
                .map(|&i| if self.is_drawn { 0.5 } else { (self.at)(i) })
                .collect(),
            indices,
            tolerance: self.rival_tolerance,
            scale: self.scale,
        }
    }
}

/// An element type of results.
pub trait Number: Copy + Sync + 'static {
    /// The value, exact for everything that a workload returns.
    fn to_f64(self) -> f64;
}

/// Workloads are arranged so that a complex result is real and positive.
impl<T: Number> Number for clarray::prelude::Complex<T> {
    fn to_f64(self) -> f64 {
        self.re.to_f64() + self.im.to_f64().abs()
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(f32, f64, i32, u8, u32, u64);

#[cfg(test)]
mod tests {
    use super::*;

    fn complaint(shape: &[usize], values: &[f32]) -> String {
        let expected = Expected::each(&[3], SINGLE, |i| i as f64);
        let error = expected.check(Author::Library, shape, values).unwrap_err();
        error.to_string()
    }

    #[test]
    fn the_first_wrong_element_is_named() {
        assert!(complaint(&[3], &[0.0, 1.5, 7.0]).contains("element 1 of the result is 1.5"));
    }

    #[test]
    fn nan_is_wrong() {
        assert!(complaint(&[3], &[0.0, 1.0, f32::NAN]).contains("element 2"));
    }

    #[test]
    fn right_values_in_the_wrong_shape_are_wrong() {
        assert!(complaint(&[1, 3], &[0.0, 1.0, 2.0]).contains("shape [1, 3]"));
    }

    #[test]
    fn sums_follow_the_middle_axis() {
        let probes = Expected::sums(&[2, 3, 2], 1, |i| i as f64).probes();
        assert_eq!(probes.shape, [2, 2]);
        assert_eq!(probes.values, [6.0, 9.0, 24.0, 27.0]);
    }

    #[test]
    fn only_a_rival_may_sum_loosely() {
        let expected = Expected::sums(&[1000], 0, |_| 1.0);
        assert!(expected.check(Author::Rival, &[], &[999.0f32]).is_ok());
        assert!(expected.check(Author::Library, &[], &[999.0f32]).is_err());
    }
}
