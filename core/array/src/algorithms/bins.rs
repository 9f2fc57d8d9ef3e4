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
    guess: Option<Guess<T>>,
}

/// Finds each value's bin to within one, as the whole part of a product.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Guess<T> {
    /// The bins in one unit.
    density: T,
    /// No edge gives a product whose fraction lies between these. A value that does is in its guessed bin.
    sure: [T; 2],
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
        let narrow = |[after, before]: [f64; 2], (number, &edge): (usize, &T)| {
            let near = to_f64((edge - low) * density);
            match number as f64 - near.floor() {
                0.0 => Some([after.max(near.fract()), before]),
                1.0 => Some([after, before.min(near.fract())]),
                _ => None,
            }
        };
        let may_be_even = T::DTYPE.part().is_float() && count < i32::MAX as usize;
        let sure = may_be_even.then(|| edges.iter().enumerate().try_fold([0.0, 1.0], narrow));
        Bins { edges, guess: sure.flatten().map(|sure| Guess { density, sure: sure.map(T::of) }) }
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
            let is_inside = x.greater_equal(low) & x.less_equal(high);
            let Some(Guess { density, sure: [after, before] }) = self.guess else {
                return is_inside.select(search(x, k.table(&edges), count), count);
            };
            let (near, last) = ((x - low) * density, k.value(count as i32 - 1));
            let guess = near.cast::<i32>().minimum(last);
            let (bin, fraction) = (k.var(guess), near - guess.cast::<T>());
            k.if_then(
                is_inside & (fraction.less_equal(after) | fraction.greater_equal(before)),
                || {
                    bin.set(corrected(x, guess, k.table(&edges)).minimum(last));
                },
            );
            is_inside.select(bin.get(), k.value(count as i32)).cast::<u32>().cast()
        }))
    }
}

/// Corrects a bin that is wrong by one at most.
fn corrected<'k, T: Real>(x: Val<'k, T>, bin: Val<'k, i32>, edges: Table<'k, T>) -> Val<'k, i32> {
    let is_above = x.greater_equal(edges.at(bin + x.tracer().constant(1)));
    bin + is_above.cast::<i32>() - x.less(edges.at(bin)).cast::<i32>()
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
