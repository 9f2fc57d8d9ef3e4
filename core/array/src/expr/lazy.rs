//! Expressions that are computed from their index, and so take no memory.

use clarray_core::device::Device;
use clarray_core::dtype::literals;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::invalid;
use clarray_core::layout::Layout;
use clarray_core::shape::{check_axis, checked_size};

use crate::axes::{IntoAxis, IntoShape};
use crate::element::Element;
use crate::number::{Float, Primitive, Real};
use crate::types::Expr;

impl<T: Element> Expr<T> {
    /// `value` at every index of `shape`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// assert_eq!((Expr::full(&device, [2, 2], 5) - Expr::<i32>::eye(&device, 2)).to_vec()?, [4, 5, 5, 4]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn full(device: &Device, shape: impl IntoShape, value: T) -> Expr<T> {
        Expr::or_failed(Node::constant(device, shape.dims(), value))
    }
}

impl Expr<u64> {
    /// At every index of `shape`, that index's coordinate along `axis`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let (row, column) = (Expr::indices(&device, [2, 3], 0), Expr::indices(&device, [2, 3], 1));
    /// assert_eq!((row * 10 + column).eval()?.to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "iota")]
    #[track_caller]
    pub fn indices(device: &Device, shape: impl IntoShape, axis: impl IntoAxis) -> Expr<u64> {
        let (shape, axis) = (shape.dims(), axis.axis());
        let checked = checked_size(&shape, 1).and(check_axis("indices", axis, &shape));
        Expr::or_failed(checked.map(|axis| Node::coordinate(device, &shape, axis)))
    }
}

impl<T: Primitive> Expr<T> {
    /// The identity matrix of `n` rows.
    #[doc(alias = "identity")]
    pub fn eye(device: &Device, n: usize) -> Expr<T> {
        let on_diagonal = Expr::indices(device, [n, n], 0).equal(Expr::indices(device, [n, n], 1));
        Expr::new(on_diagonal.graph.cast(T::DTYPE))
    }

    /// A matrix of zeros with ones on diagonal `k`. A positive `k` lies above the main one.
    pub fn eye_with(device: &Device, shape: [usize; 2], k: isize) -> Expr<T> {
        let on_diagonal = diagonals("eye", &Expr::full(device, shape, false).graph, Expr::equal, k);
        Expr::new(on_diagonal.graph.cast(T::DTYPE))
    }
}

impl<T: Real> Expr<T> {
    /// `start + i * step` for each i from 0 that is less than `(stop - start) / step`.
    ///
    /// With floats that quotient is rounded, so as in NumPy the last value can reach `stop`.
    /// A `step` of 0, or a bound that is not finite, is an error.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let squares = Expr::arange(&device, 1i64, 1001, 1).square();
    /// assert_eq!(squares.sum()?.item()?, 333_833_500); // no array of 1000 is made
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "range")]
    pub fn arange(device: &Device, start: T, stop: T, step: T) -> Expr<T> {
        if ![start, stop, step].into_iter().all(is_finite) || step == T::of(0.0) {
            let reason = format!("cannot step from {start} to {stop} by {step}");
            return Expr::or_failed(Err(invalid("arange", reason)));
        }
        let ramp = |start, stop, step| {
            Expr::indices(device, arange_len(start, stop, step), 0).cast::<T>() * step + start
        };
        // The span of two finite ends can overflow, but not that of their halves.
        let two = T::of(2.0);
        match T::DTYPE.part().is_float() && !is_finite(stop - start) {
            true => ramp(start / two, stop / two, step / two) * two,
            false => ramp(start, stop, step),
        }
    }
}

fn is_finite<T: Real>(value: T) -> bool {
    literals(value)[0].to_f64().is_finite()
}

/// A length that is too large saturates, and is refused later.
fn arange_len<T: Real>(start: T, stop: T, step: T) -> usize {
    let literal = |value: T| literals(value)[0];
    if T::DTYPE.part().is_float() {
        let len = literal((stop - start) / step).to_f64().ceil() as usize;
        // The quotient can underflow to 0 although `start` is short of `stop`.
        let has_start = if step > T::of(0.0) { start < stop } else { start > stop };
        return len.max(has_start.into());
    }
    let [start, stop, step] = [start, stop, step].map(|value| literal(value).to_integer());
    let len = (stop - start + step - step.signum()) / step;
    usize::try_from(len.max(0)).unwrap_or(usize::MAX)
}

impl<T: Float> Expr<T> {
    /// `n` evenly spaced values, of which the first is `start` and the last is exactly `end`.
    /// None lies beyond those.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// assert_eq!(Expr::linspace(&device, 0.0f32, 2.0, 5).sum()?.item()?, 5.0);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn linspace(device: &Device, start: T, end: T, n: usize) -> Expr<T> {
        let steps = n.max(2) - 1;
        let index = Expr::indices(device, n, 0);
        let ramp = |start: T, end: T| {
            let [from, to] = [start, end].map(|value| literals(value)[0].to_f64());
            let step = T::of((to - from) / steps as f64);
            let values = index.cast::<T>() * step + start;
            // The rounding of a step can add up to more than one of millions of them.
            let before_last = T::of((steps - 1) as f64) * step + start;
            match start < end {
                true if before_last > end => values.minimum(end),
                false if before_last < end => values.maximum(end),
                _ => values,
            }
        };
        let scaled = |by: f64| ramp(start * T::of(by), end * T::of(by)) * T::of(1.0 / by);
        let span = end - start;
        let values = if span.is_infinite() {
            // The span of two finite ends can overflow, but not that of their halves.
            scaled(0.5)
        } else if start != end && (span / T::of(steps as f64)).abs() < T::min_positive_value() {
            // A subnormal step has few digits, or none.
            scaled(2f64.powi(120))
        } else {
            ramp(start, end)
        };
        index.equal(steps as u64).select(end, values)
    }

    /// `n` evenly spaced values from `start`, of which the next would be `end`.
    #[doc(alias = "endpoint")]
    pub fn linspace_exclusive(device: &Device, start: T, end: T, n: usize) -> Expr<T> {
        Expr::linspace(device, start, end, n.saturating_add(1)).at(ndarray::s![..-1])
    }
}

on_both!(
    impl<T: Primitive> Both<T> {
        /// The lower triangle of the last two axes, with zeros above diagonal `k`.
        ///
        /// Diagonal 0 is the main one, and a positive `k` lies above it.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::from_slice(&device, &[1, 2, 3, 4])?.reshape([2, 2])?;
        /// assert_eq!(a.tril(0).eval()?.to_vec()?, [1, 0, 3, 4]);
        /// assert_eq!(a.triu(1).eval()?.to_vec()?, [0, 2, 0, 0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn tril(&self, k: isize) -> Expr<T> {
            diagonals("tril", &self.graph, Expr::less_equal, k).select(self, T::default())
        }

        /// The upper triangle of the last two axes, with zeros below diagonal `k`.
        pub fn triu(&self, k: isize) -> Expr<T> {
            diagonals("triu", &self.graph, Expr::greater_equal, k).select(self, T::default())
        }
    }
);

/// Whether the diagonal of each index of the last two axes stands in some relation to diagonal `k`.
fn diagonals(operation: &'static str, x: &Graph, relation: Relation, k: isize) -> Expr<bool> {
    let truths = x.checked_device().and_then(|device| {
        let &[.., rows, columns] = x.shape() else {
            return Err(invalid(operation, format!("shape {:?} has fewer than 2 axes", x.shape())));
        };
        // A ramp is never negative, so the diagonals are counted from 1 in the bottom row.
        let (shape, strides) = ([rows, columns][..].into(), [-1, 1][..].into());
        let ramp = Node::ramp(device, Layout { shape, strides, offset: rows as isize });
        Ok(relation(&Expr::new(ramp), rows.saturating_add_signed(k) as u64).graph)
    });
    Expr::or_failed(truths)
}

type Relation = fn(&Expr<u64>, u64) -> Expr<bool>;
