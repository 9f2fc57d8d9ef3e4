//! Polynomials, Bessel functions and the inverse of the error function.

use clarray_core::engine::{Graph, Node};
use clarray_core::error::invalid;
use clarray_core::ir::BinaryOp;
use clarray_core::lower::special::{self, MOST_ORDER};
use clarray_core::lower::{Formula, Func, formulas};

use crate::number::{Float, Inexact, Number};
use crate::types::Expr;

fn bessel<T: Float>(formula: &'static Formula, x: &Graph, order: i32) -> Expr<T> {
    if order.unsigned_abs() > MOST_ORDER {
        return Expr::or_failed(Err(invalid(
            formula.name,
            format!("order {order} passes the limit of {MOST_ORDER}"),
        )));
    }
    Expr::apply(Func::Formula(formula), [Node::scalar(order), x.clone()])
}

on_both!(
    impl<T: Number> Both<T> {
        /// The polynomial with these coefficients, of which the highest power's comes first, by Horner's rule.
        pub fn polyval(&self, coefficients: &[T]) -> Expr<T> {
            let constant =
                |value: T| {
                    Expr::or_failed(self.graph.checked_device().and_then(|device| {
                        Node::constant(device, self.graph.shape().into(), value)
                    }))
                };
            let step = |sum: Expr<T>, &next: &T| {
                let product = Expr::<T>::binary(BinaryOp::Mul, sum.graph, self.graph.clone());
                Expr::binary(BinaryOp::Add, product.graph, Node::scalar(next))
            };
            coefficients.split_first().map_or_else(
                || constant(T::of(0.0)),
                |(&first, rest)| rest.iter().fold(constant(first), step),
            )
        }
    }
);

on_both!(
    impl<T: Float> Both<T> {
        /// The Bessel function of the first kind, of an order from -10,000 to 10,000.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let first_zero = Array::from_slice(&device, &[2.404_825_6f32])?;
        /// assert!(first_zero.bessel_j(0).abs().item()? < 1e-6);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "jv", alias = "jn", alias = "j0", alias = "j1", alias = "bessel_jn")]
        pub fn bessel_j(&self, order: i32) -> Expr<T> {
            bessel(&special::BESSEL_J, &self.graph, order)
        }

        /// The Bessel function of the second kind, which is NaN below 0.
        #[doc(alias = "yv", alias = "yn", alias = "y0", alias = "y1", alias = "bessel_yn")]
        pub fn bessel_y(&self, order: i32) -> Expr<T> {
            bessel(&special::BESSEL_Y, &self.graph, order)
        }

        /// The Hankel function of the first kind, J + iY.
        #[doc(alias = "hankel1")]
        pub fn hankel(&self, order: i32) -> Expr<T::Complex> {
            Expr::apply(
                Func::Formula(&formulas::FROM_PARTS),
                [self.bessel_j(order).graph, self.bessel_y(order).graph],
            )
        }

        /// The number whose [`erf`](Self::erf) this is.
        #[doc(alias = "erfinv")]
        pub fn erf_inv(&self) -> Expr<T> {
            Expr::formula(&special::ERF_INV, &self.graph)
        }
    }
);

on_both!(
    impl<T: Inexact> Both<T> {
        /// The Hankel functions of the first kind of orders 0 and 1, also of complex numbers. Their cut lies along the
        /// negative real axis, and at 0 they are NaN.
        pub fn hankel_01(&self) -> [Expr<<T::Real as Float>::Complex>; 2]
        where
            T::Real: Float,
        {
            [false, true].map(|is_first| {
                Expr::apply(
                    Func::Formula(&special::HANKEL),
                    [Node::scalar(is_first), self.graph.clone()],
                )
            })
        }
    }
);
