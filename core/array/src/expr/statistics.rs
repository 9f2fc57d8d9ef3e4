//! Means, variances, norms, and the reductions that skip NaN.

use clarray_core::engine::Graph;
use clarray_core::engine::reduce::Reduction;
use clarray_core::error::Result;
use clarray_core::lower::Fold;
use clarray_core::shape::Over;

use super::reductions::reductions;
use crate::axes::{IntoAxes, KeepDims};
use crate::element::Element;
use crate::number::{Float, Inexact, Real};
use crate::types::{Array, Expr};

mod private {
    pub trait Correction {
        fn value(self) -> f64;
    }
}

/// What a variance takes from the count before it divides: 0 for a population and 1 for a
/// sample, written as an integer or a float.
pub trait IntoDdof: private::Correction {}

macro_rules! ddof {
    ($($type:ty),*) => {$(
        impl IntoDdof for $type {}
        impl private::Correction for $type {
            fn value(self) -> f64 {
                self as f64
            }
        }
    )*};
}

ddof!(i32, u32, u64, usize, f32, f64);

reductions! {
    Inexact;
    /// The mean of all elements, or NaN if there are none. Integers need a `cast` first.
    mean, mean_axis -> T, Mean of |x| x;
    /// The sum of the elements that are not NaN.
    #[doc(alias = "nansum")]
    nan_sum, nan_sum_axis -> T, Sum of |x| x.is_nan().select(T::of(0.0), x);
    /// The product of the elements that are not NaN.
    #[doc(alias = "nanprod")]
    nan_product, nan_product_axis -> T, Product of |x| x.is_nan().select(T::of(1.0), x);
    /// The mean of the elements that are not NaN, or NaN if there are none.
    #[doc(alias = "nanmean")]
    nan_mean, nan_mean_axis -> T, NanMean of |x| x;
    /// The sum of the magnitudes.
    norm_l1, norm_l1_axis -> T::Real, Sum of |x| x.abs();
    /// The root of the sum of the squared magnitudes, with no overflow or underflow on the way.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[3e30f32, -4e30])?;
    /// assert!((x.norm_l2()?.item()? / 5e30 - 1.0).abs() < 1e-6);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "norm", alias = "vector_norm")]
    norm_l2, norm_l2_axis -> T::Real, Norm of |x| x;
    /// The largest magnitude, or 0 if there are no elements.
    norm_max, norm_max_axis -> T::Real, Peak of |x| x.abs();
}

reductions! {
    Float;
    /// The smallest element that is not NaN, or NaN if all are.
    #[doc(alias = "nanmin")]
    nan_min, nan_min_axis -> T, NanMin of |x| x;
    /// The largest element that is not NaN, or NaN if all are.
    #[doc(alias = "nanmax")]
    nan_max, nan_max_axis -> T, NanMax of |x| x;
    /// As [`argmin`](Self::argmin), where NaN counts as infinity.
    #[doc(alias = "nanargmin")]
    nan_argmin, nan_argmin_axis -> u64, ArgMin of |x| x.is_nan().select(T::infinity(), x);
    /// As [`argmax`](Self::argmax), where NaN counts as minus infinity.
    #[doc(alias = "nanargmax")]
    nan_argmax, nan_argmax_axis -> u64, ArgMax of |x| x.is_nan().select(T::neg_infinity(), x);
}

#[track_caller]
fn spread<T: Real>(
    operation: &'static str,
    fold: Fold,
    x: &Graph,
    over: Over,
    ddof: impl IntoDdof,
) -> Result<Array<T>> {
    Reduction { operation, fold, ddof: ddof.value() }.run(x, over).map(Array::new)
}

on_both!(
    impl<T: Element> Both<T> {
        /// The sum of squared distances from the mean, divided by the count less `ddof`.
        ///
        /// It takes one pass, and keeps its digits when the mean is large and the spread small.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[1e7f32, 1e7 + 2.0])?;
        /// assert_eq!((x.var(0)?.item()?, x.var(1)?.item()?), (1.0, 2.0));
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn var(&self, ddof: impl IntoDdof) -> Result<Array<T::Real>>
        where
            T: Inexact,
        {
            spread("var", Fold::Var, &self.graph, Over::ALL, ddof)
        }

        /// [`var`](Self::var) along one axis or several. See [`IntoAxes`].
        #[track_caller]
        pub fn var_axis(&self, axes: impl IntoAxes, ddof: impl IntoDdof) -> Result<Array<T::Real>>
        where
            T: Inexact,
        {
            spread("var_axis", Fold::Var, &self.graph, axes.over(), ddof)
        }

        /// The square root of [`var`](Self::var).
        pub fn std(&self, ddof: impl IntoDdof) -> Result<Array<T::Real>>
        where
            T: Inexact,
        {
            spread("std", Fold::Std, &self.graph, Over::ALL, ddof)
        }

        /// [`std`](Self::std) along one axis or several. See [`IntoAxes`].
        #[track_caller]
        pub fn std_axis(&self, axes: impl IntoAxes, ddof: impl IntoDdof) -> Result<Array<T::Real>>
        where
            T: Inexact,
        {
            spread("std_axis", Fold::Std, &self.graph, axes.over(), ddof)
        }
    }
);

#[track_caller]
fn spread_of_numbers<T: Float>(x: Expr<T>, over: Over, ddof: f64) -> Result<Expr<T>> {
    let axes = over.checked("nan_var", x.shape()?)?;
    let sum = |terms: Graph| {
        Reduction::new("nan_var", Fold::Sum)
            .run(&terms, Over { axes: Some(axes.clone()), keep: over.keep })
    };
    let deviations = x.is_nan().select(T::of(0.0), &x - x.nan_mean_axis(KeepDims(&axes[..]))?);
    let count = Array::<u64>::new(sum((!x.is_nan()).cast::<u64>().graph)?).cast::<T>();
    let [squares, total] =
        [sum(deviations.square().graph)?, sum(deviations.graph)?].map(Array::<T>::new);
    // That takes out the rounding error of the mean.
    let squares = squares
        .is_finite()
        .select((&squares - &total / &count * &total).maximum(T::zero()), &squares);
    let divisor = count - T::of(ddof);
    Ok(divisor.greater(0).select(squares / &divisor, T::of(f64::NAN)))
}

on_both!(
    impl<T: Float> Both<T> {
        /// [`var`](Self::var) of the elements that are not NaN. It is NaN unless they are more than `ddof`.
        #[doc(alias = "nanvar")]
        pub fn nan_var(&self, ddof: impl IntoDdof) -> Result<Array<T>> {
            spread_of_numbers(self.into(), Over::ALL, ddof.value())?.eval()
        }

        /// [`nan_var`](Self::nan_var) along one axis or several.
        #[track_caller]
        pub fn nan_var_axis(&self, axes: impl IntoAxes, ddof: impl IntoDdof) -> Result<Array<T>> {
            spread_of_numbers(self.into(), axes.over(), ddof.value())?.eval()
        }

        /// The root of [`nan_var`](Self::nan_var).
        #[doc(alias = "nanstd")]
        pub fn nan_std(&self, ddof: impl IntoDdof) -> Result<Array<T>> {
            spread_of_numbers(self.into(), Over::ALL, ddof.value())?.sqrt().eval()
        }

        /// [`nan_std`](Self::nan_std) along one axis or several.
        #[track_caller]
        pub fn nan_std_axis(&self, axes: impl IntoAxes, ddof: impl IntoDdof) -> Result<Array<T>> {
            spread_of_numbers(self.into(), axes.over(), ddof.value())?.sqrt().eval()
        }
    }
);
