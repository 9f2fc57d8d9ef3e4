//! Sums, products, extremes and tests of every element, whole or along axes.

use clarray_core::engine::Graph;
use clarray_core::engine::reduce::Reduction;
use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::lower::Fold;
use clarray_core::shape::Over;

use super::{ArrayLike, Operand};
use crate::axes::IntoAxes;
use crate::element::Element;
use crate::number::{Inexact, Number, Ordered, Primitive};
use crate::promote::Promote;
use crate::types::{Array, Expr};

/// Defines a reduction of everything, and its twin along axes, from the graph that they fold.
macro_rules! reductions {
    ($bound:ident; $($(#[$doc:meta])* $whole:ident, $along:ident -> $output:ty,
     $fold:ident of |$x:ident| $input:expr;)*) => {
        // The compiler shows a trait's advice only for a bound on the method itself.
        on_both!(impl<T: $crate::element::Element> Both<T> {$(
            $(#[$doc])*
            pub fn $whole(&self) -> Result<Array<$output>>
            where
                T: $bound,
            {
                let $x = self;
                let reduction = Reduction::new(stringify!($whole), Fold::$fold);
                reduction.run(&$input.graph, Over::ALL).map(Array::new)
            }

            #[doc = concat!("[`", stringify!($whole), "`](Self::", stringify!($whole), ")")]
            /// along one axis or several. See [`IntoAxes`].
            #[track_caller]
            pub fn $along(&self, axes: impl IntoAxes) -> Result<Array<$output>>
            where
                T: $bound,
            {
                let $x = self;
                let reduction = Reduction::new(stringify!($along), Fold::$fold);
                reduction.run(&$input.graph, axes.over()).map(Array::new)
            }
        )*});
    };
}
pub(super) use reductions;

/// The elements in the type that they are summed in.
fn widened<T: Primitive>(x: &Graph) -> Expr<T::Sum> {
    Expr::new(x.clone().cast(T::Sum::DTYPE))
}

reductions! {
    Primitive;
    /// The sum of all elements, as an array of no axes that stays on the device.
    ///
    /// Integers are summed in 64 bits, and `bool` counts. Floats are summed as a tree, so the
    /// error grows with the logarithm of their number, and the same input gives the same bits
    /// on every device. An expression is computed as it is summed, and never stored.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::from_slice(&device, &[100i8, 100, 100, 1])?.reshape([2, 2])?;
    /// assert_eq!(a.sum()?.item()?, 301);
    /// assert_eq!(a.sum_axis(0)?.to_vec()?, [200, 101]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    sum, sum_axis -> T::Sum, Sum of |x| widened::<T>(&x.graph);
    /// The product of all elements. Integers are multiplied in 64 bits, and wrap. A product of
    /// floats overflows or underflows only if its true value does.
    #[doc(alias = "prod")]
    product, product_axis -> T::Sum, Product of |x| widened::<T>(&x.graph);
    /// The number of elements that are not zero or `false`.
    count_nonzero, count_nonzero_axis -> u64, Sum of |x| x.not_equal(T::default()).cast::<u64>();
    /// Whether no element is zero or `false`.
    all, all_axis -> bool, All of |x| x.not_equal(T::default());
    /// Whether some element is not zero or `false`.
    any, any_axis -> bool, Any of |x| x.not_equal(T::default());
}

reductions! {
    Ordered;
    /// The smallest element, or NaN if there is one. It is an error if there are no elements.
    min, min_axis -> T, Min of |x| x;
    /// The largest element, or NaN if there is one. It is an error if there are no elements.
    max, max_axis -> T, Max of |x| x;
    /// The position in C order of the first NaN, or else of the first smallest element.
    argmin, argmin_axis -> u64, ArgMin of |x| x;
    /// The position in C order of the first NaN, or else of the first largest element.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::from_slice(&device, &[1, 7, 7, 2])?.reshape([2, 2])?;
    /// assert_eq!(a.argmax()?.item()?, 1);
    /// assert_eq!(a.argmax_axis(1)?.to_vec()?, [1, 0]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    argmax, argmax_axis -> u64, ArgMax of |x| x;
}

/// The type of a dot product of `T` and `U`.
type Dot<T, U> = <<T as Promote<U>>::Output as Primitive>::Sum;

#[track_caller]
fn dot<S: Number>(operation: &'static str, a: &Graph, b: &Graph) -> Result<Array<S>> {
    a.check()?;
    a.check_beside(operation, b)?;
    if a.shape().len() != 1 || b.shape().len() != 1 {
        let reason = format!(
            "shapes {:?} and {:?} are not both 1-d; for matrices use `matmul`",
            a.shape(),
            b.shape()
        );
        return Err(invalid(operation, reason));
    }
    if a.shape() != b.shape() {
        return Err(shape_mismatch(operation, a.shape(), b.shape()));
    }
    let products = Expr::<S>::binary(clarray_core::ir::BinaryOp::Mul, a.clone(), b.clone());
    Reduction::new(operation, Fold::Sum).run(&products.graph, Over::ALL).map(Array::new)
}

on_both!(
    impl<T: Number> Both<T> {
        /// The sum of products of two 1-d arrays of equal length, with no conjugate.
        ///
        /// Integers are multiplied and summed in 64 bits.
        #[track_caller]
        pub fn dot<R: ArrayLike>(&self, rhs: R) -> Result<Array<Dot<T, R::Elem>>>
        where
            T: Promote<R::Elem, Output: Number>,
        {
            dot("dot", &self.graph, rhs.graph())
        }

        /// [`dot`](Self::dot) of this array's conjugate with `rhs`.
        #[track_caller]
        pub fn vdot<R: ArrayLike>(&self, rhs: R) -> Result<Array<Dot<T, R::Elem>>>
        where
            T: Promote<R::Elem, Output: Number>,
        {
            dot("vdot", &self.conj().graph, rhs.graph())
        }
    }
);

on_both!(
    impl<T: Inexact> Both<T> {
        /// Where `|self - rhs| <= atol + rtol * |rhs|`. An infinity is close only to itself, and
        /// NaN to nothing.
        #[doc(alias = "isclose")]
        #[track_caller]
        pub fn is_close<R>(&self, rhs: R, rtol: f64, atol: f64) -> Expr<bool>
        where
            R: Operand<T, Output: Inexact>,
        {
            let a = Expr::<R::Output>::new(self.graph.clone().cast(R::Output::DTYPE));
            let b = Expr::<R::Output>::new(rhs.into_operand().cast(R::Output::DTYPE));
            let [rtol, atol] = [rtol, atol].map(<R::Output as Number>::Real::of);
            let near = (&a - &b).abs().less_equal(b.abs() * rtol + atol);
            (near & b.is_finite()) | a.equal(b)
        }

        /// Whether [`is_close`](Self::is_close) holds everywhere.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::linspace(&device, 0.0f32, 3.0, 100)?;
        /// let one = x.sin().square() + x.cos().square();
        /// assert!(one.all_close(1.0, 1e-5, 0.0)?.item()?);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "allclose")]
        #[track_caller]
        pub fn all_close<R>(&self, rhs: R, rtol: f64, atol: f64) -> Result<Array<bool>>
        where
            R: Operand<T, Output: Inexact>,
        {
            self.is_close(rhs, rtol, atol).all()
        }
    }
);
