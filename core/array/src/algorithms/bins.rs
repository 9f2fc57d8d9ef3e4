//! The bins of a histogram, and how a kernel finds the one for a value.

use std::ops::RangeInclusive;

use clarray_core::device::host_buffer;
use clarray_core::dtype::literals;
use clarray_core::error::{Result, invalid};

use crate::closure::{self, Table};
use crate::number::{Float, Real};
use crate::types::{Array, Expr, Val};

/// The bins of a histogram, as their edges.
///
/// A bin holds the values from its lower edge up to, and not including, its upper one. The last
/// bin includes both.
///
/// ```
/// # use clarray::{Bins, prelude::*};
/// # let device = clarray::default_device()?;
/// let bins = Bins::even(4, 0.0..=2.0f32)?;
/// assert_eq!(bins.edges(), [0.0, 0.5, 1.0, 1.5, 2.0]);
/// let x = Array::from_slice(&device, &[0.5, 0.7, 2.0, 2.1, f32::NAN])?;
/// assert_eq!(x.histogram(&bins)?.to_vec()?, [0, 2, 0, 1]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Bins<T> {
    edges: Vec<T>,
    /// The bins in one unit, if that finds each value's bin to within one.
    density: Option<T>,
}

fn to_f64<T: Real>(value: T) -> f64 {
    literals(value)[0].to_f64()
}

impl<T: Float> Bins<T> {
    /// `count` bins of one width over a range, which must be finite and not empty.
    pub fn even(count: usize, range: RangeInclusive<T>) -> Result<Bins<T>> {
        let (low, high) = range.into_inner();
        let refuse = |reason: String| Err(invalid("Bins::even", reason));
        if !low.is_finite() || !high.is_finite() {
            return refuse(format!("the range {low}..={high} is not finite"));
        } else if low >= high {
            return refuse(format!("the range {low}..={high} is empty"));
        } else if count == 0 {
            return refuse("a histogram needs at least one bin".into());
        }
        // In halves, because the width itself can overflow.
        let (start, step) =
            (to_f64(low) / 2.0, (to_f64(high) / 2.0 - to_f64(low) / 2.0) / count as f64);
        let mut edges = host_buffer(count.saturating_add(1))?;
        let inner = (1..count).map(|edge| T::of(2.0 * (start + edge as f64 * step)));
        edges.extend([low].into_iter().chain(inner).chain([high]));
        if !edges.is_sorted_by(|a, b| a < b) {
            return refuse(format!(
                "{} cannot tell {count} bins apart in {low}..={high}",
                T::DTYPE
            ));
        }
        Ok(Bins::new(edges))
    }
}

impl<T: Real> Bins<T> {
    /// The bins between neighbouring edges, of which there are two or more, in ascending order.
    pub fn from_edges(edges: &[T]) -> Result<Bins<T>> {
        let refuse = |reason: String| Err(invalid("Bins::from_edges", reason));
        if edges.len() < 2 {
            return refuse(format!("a histogram needs at least 2 edges, not {}", edges.len()));
        }
        match edges.windows(2).position(|pair| !pair.is_sorted()) {
            None => Ok(Bins::new(edges.to_vec())),
            Some(at) => refuse(format!(
                "the edges are out of order: edge {at} is {}, and the next is {}",
                edges[at],
                edges[at + 1]
            )),
        }
    }

    fn new(edges: Vec<T>) -> Bins<T> {
        let (low, count) = (edges[0], edges.len() - 1);
        let density = T::of(count as f64 / (to_f64(edges[count]) - to_f64(low)));
        // The guess never falls as the value grows, so it is enough to try it on the edges.
        let is_near = |(number, &edge): (usize, &T)| {
            let guess = to_f64((edge - low) * density).floor();
            guess == number as f64 || guess + 1.0 == number as f64
        };
        let is_even = T::DTYPE.part().is_float()
            && count < i32::MAX as usize
            && edges.iter().enumerate().all(is_near);
        Bins { edges, density: is_even.then_some(density) }
    }

    /// The edges, of which there is one more than there are bins.
    pub fn edges(&self) -> &[T] {
        &self.edges
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// The bin of each value, or for one outside them all, their count.
    pub(super) fn locate(&self, values: Expr<T>) -> Result<Expr<u64>> {
        let edges = Array::from_slice(values.device()?, &self.edges)?;
        let (count, low, high) = (self.count() as u64, self.edges[0], self.edges[self.count()]);
        Ok(closure::map(values, |k, x| {
            let bin = match self.density {
                Some(density) => guess(x, (x - low) * density, k.table(&edges), count),
                None => search(x, k.table(&edges), count),
            };
            (x.greater_equal(low) & x.less_equal(high)).select(bin, count)
        }))
    }
}

/// Corrects a bin that is wrong by one at most.
fn guess<'k, T: Real>(
    x: Val<'k, T>,
    near: Val<'k, T>,
    edges: Table<'k, T>,
    count: u64,
) -> Val<'k, u64> {
    let (k, last) = (x.tracer(), x.tracer().value(count as i32 - 1));
    let bin = near.cast::<i32>().clamp(k.constant(0), last);
    let is_above = x.greater_equal(edges.at(bin + k.constant(1)));
    (bin + is_above.cast::<i32>() - x.less(edges.at(bin)).cast::<i32>()).minimum(last).cast()
}

/// The last bin whose lower edge is not above `x`, by bisection.
fn search<'k, T: Real>(x: Val<'k, T>, edges: Table<'k, T>, count: u64) -> Val<'k, u64> {
    let k = x.tracer();
    let (first, left) = (k.var(0u64), k.var(count));
    k.while_loop(
        || left.get().greater(k.constant(1u64)),
        || {
            let half = left.get() >> k.constant(1u64);
            let middle = first.get() + half;
            first.set(edges.at(middle).less_equal(x).select(middle, first.get()));
            left.set(left.get() - half);
        },
    );
    first.get()
}
