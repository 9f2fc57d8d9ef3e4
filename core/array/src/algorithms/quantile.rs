//! Medians and quantiles, read from the sorted rows.

use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::sort::{Gives, sort};
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::{Result, invalid};
use clarray_core::layout::Layout;
use clarray_core::lower::{Fold, Func};
use clarray_core::order::sort_numbers;
use clarray_core::shape::{Dims, Over, checked_size};

use crate::axes::IntoAxes;
use crate::element::Element;
use crate::number::Float;
use crate::types::{Array, Expr};

mod private {
    pub trait Fractions {
        /// Whether they add an axis to the result.
        const IS_LIST: bool = true;
        fn fractions(&self) -> &[f64];
    }
}
use private::Fractions;

/// The quantiles to find, each from 0 to 1: one `f64`, or an array, slice or vector of them.
pub trait IntoQuantiles: Fractions {}
impl<Q: Fractions> IntoQuantiles for Q {}

impl Fractions for f64 {
    const IS_LIST: bool = false;

    fn fractions(&self) -> &[f64] {
        std::slice::from_ref(self)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Fractions for $type {
            fn fractions(&self) -> &[f64] {
                &self[..]
            }
        }
    )*};
}

lists!([const N: usize] [f64; N], [const N: usize] &[f64; N], [] &[f64], [] Vec<f64>, [] &Vec<f64>);

/// The value at a fraction `t` of the way from `a` to `b`.
type Between<T> = fn(a: &Expr<T>, b: &Expr<T>, t: &Expr<T>) -> Expr<T>;

/// NumPy's form, which is exact at both ends and never decreases with `t`.
fn interpolate<T: Float>(a: &Expr<T>, b: &Expr<T>, t: &Expr<T>) -> Expr<T> {
    let gap = b - a;
    t.less(T::of(0.5)).select(a + &gap * t, b + &gap * (t - T::one()))
}

fn average<T: Float>(a: &Expr<T>, b: &Expr<T>, _: &Expr<T>) -> Expr<T> {
    (a + b) * T::of(0.5)
}

#[derive(PartialEq)]
enum Nans {
    Spread,
    Skipped,
}

/// The whole part of `q * last` and the rest. What a float cannot hold of `last` is multiplied apart.
fn rank<T: Float>(q: Expr<T>, last: Expr<i64>) -> (Expr<u64>, Expr<T>) {
    let rounded = last.cast::<T>();
    let (large, small) = (&q * &rounded, q * (&last - rounded.cast::<i64>()).cast::<T>());
    let rest = &large - large.floor() + small;
    let whole = large.cast::<i64>() + rest.floor().cast::<i64>();
    (whole.minimum(&last).cast::<u64>(), whole.less(&last).select(&rest - rest.floor(), T::zero()))
}

#[track_caller]
fn quantiles<T: Float, Q: Fractions>(
    (operation, nans): (&'static str, Nans),
    x: &Graph,
    over: Over,
    q: Q,
    between: Between<T>,
) -> Result<Array<T>> {
    let (device, shape, q) = (x.checked_device()?, x.shape(), q.fractions());
    let mut axes = over.checked(operation, shape)?;
    if let Some(q) = q.iter().find(|q| !(0.0..=1.0).contains(*q)) {
        return Err(invalid(operation, format!("quantile {q} is not between 0 and 1")));
    }
    sort_numbers(&mut axes, &Ord::cmp);
    let len: usize = axes.iter().map(|&axis| shape[axis]).product();
    let length =
        |axis| if axes.contains(&axis) { over.keep.then_some(1) } else { Some(shape[axis]) };
    let rows: Dims = (0..shape.len()).filter_map(length).collect();
    let list = Q::IS_LIST.then_some(q.len());
    let result_shape: Dims = list.into_iter().chain(rows.iter().copied()).collect();
    if checked_size(&result_shape, 1)? == 0 || len == 0 {
        return Array::full(device, &result_shape[..], T::nan());
    }

    let column: Dims = list.into_iter().chain(rows.iter().map(|_| 1)).collect();
    let (below, t) = if nans == Nans::Skipped {
        let is_number = (!Expr::<T>::new(x.clone()).is_nan()).cast::<i64>();
        let count =
            Array::<i64>::new(Reduction::new(operation, Fold::Sum).run(&is_number.graph, over)?);
        let q = Node::upload(device, &column, &Vec::from_iter(q.iter().map(|&q| T::of(q))))?;
        rank(Expr::<T>::new(q), (count - 1).maximum(0))
    } else {
        let ranks = q.iter().map(|q| q * (len - 1) as f64);
        let (below, t): (Vec<u64>, Vec<T>) =
            ranks.map(|rank| (rank as u64, T::of(rank.fract()))).unzip();
        (
            Expr::new(Node::upload(device, &column, &below)?),
            Expr::new(Node::upload(device, &column, &t)?),
        )
    };

    let table = sort(x, &axes, false, Gives::Elements)?.table(false)?;
    let starts = Expr::<u64>::new(Node::ramp(device, Layout::contiguous(&rows))) * len as u64;
    let at = |position: Expr<u64>| Expr::<T>::apply(Func::Gather, [table.clone(), position.graph]);
    let a = at(&starts + &below);
    let b = at(&starts + &below + t.greater(T::zero()).cast::<u64>());
    // Beside an infinity, or where a sum or a difference overflows, only a weighted sum is right.
    let plain = between(&a, &b, &t);
    let value = plain.is_finite().select(&plain, &b * &t - &a * (&t - T::one()));
    let mut value = a.equal(&b).select(&a, value);
    if nans == Nans::Spread {
        let last = at(&starts + (len - 1) as u64);
        value = last.is_nan().select(&last, value);
    }
    engine::copy(device, &result_shape, &value.graph).map(Array::new)
}

on_both!(
    impl<T: Element> Both<T> {
        /// The middle element in sorted order, or the mean of the two middle ones.
        ///
        /// It is NaN if any element is, or if there are none. Integers need a `cast` first.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::from_slice(&device, &[9.0f32, 1.0, 2.0, 4.0, 8.0, 3.0])?.reshape([2, 3])?;
        /// assert_eq!(a.median()?.item()?, 3.5);
        /// assert_eq!(a.median_axis(1)?.to_vec()?, [2.0, 4.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn median(&self) -> Result<Array<T>>
        where
            T: Float,
        {
            quantiles(("median", Nans::Spread), &self.graph, Over::ALL, 0.5, average)
        }

        /// [`median`](Self::median) along one axis or several. See [`IntoAxes`].
        #[track_caller]
        pub fn median_axis(&self, axes: impl IntoAxes) -> Result<Array<T>>
        where
            T: Float,
        {
            quantiles(("median_axis", Nans::Spread), &self.graph, axes.over(), 0.5, average)
        }

        /// The value at index `q * (n - 1)` of the `n` elements in sorted order, interpolated
        /// linearly between its neighbours.
        ///
        /// A list of quantiles shares one sort, and gives the result a first axis. The value is
        /// NaN if any element is, or if there are none. A `q` outside 0 to 1 is an error.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[40.0f32, 10.0, 20.0])?;
        /// assert_eq!(x.quantile(0.25)?.item()?, 15.0);
        /// assert_eq!(x.quantile([0.0, 0.75, 1.0])?.to_vec()?, [10.0, 30.0, 40.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "percentile")]
        pub fn quantile(&self, q: impl IntoQuantiles) -> Result<Array<T>>
        where
            T: Float,
        {
            quantiles(("quantile", Nans::Spread), &self.graph, Over::ALL, q, interpolate)
        }

        /// [`quantile`](Self::quantile) along one axis or several. See [`IntoAxes`].
        #[track_caller]
        pub fn quantile_axis(&self, axes: impl IntoAxes, q: impl IntoQuantiles) -> Result<Array<T>>
        where
            T: Float,
        {
            quantiles(("quantile_axis", Nans::Spread), &self.graph, axes.over(), q, interpolate)
        }
    }
);

on_both!(
    impl<T: Float> Both<T> {
        /// [`median`](Self::median) of the elements that are not NaN.
        #[doc(alias = "nanmedian")]
        pub fn nan_median(&self) -> Result<Array<T>> {
            quantiles(("nan_median", Nans::Skipped), &self.graph, Over::ALL, 0.5, average)
        }

        /// [`nan_median`](Self::nan_median) along one axis or several.
        #[track_caller]
        pub fn nan_median_axis(&self, axes: impl IntoAxes) -> Result<Array<T>> {
            quantiles(("nan_median_axis", Nans::Skipped), &self.graph, axes.over(), 0.5, average)
        }

        /// [`quantile`](Self::quantile) of the elements that are not NaN. `q` is first rounded to their type.
        #[doc(alias = "nanquantile", alias = "nanpercentile")]
        pub fn nan_quantile(&self, q: impl IntoQuantiles) -> Result<Array<T>> {
            quantiles(("nan_quantile", Nans::Skipped), &self.graph, Over::ALL, q, interpolate)
        }

        /// [`nan_quantile`](Self::nan_quantile) along one axis or several.
        #[track_caller]
        pub fn nan_quantile_axis(
            &self,
            axes: impl IntoAxes,
            q: impl IntoQuantiles,
        ) -> Result<Array<T>> {
            quantiles(
                ("nan_quantile_axis", Nans::Skipped),
                &self.graph,
                axes.over(),
                q,
                interpolate,
            )
        }
    }
);
