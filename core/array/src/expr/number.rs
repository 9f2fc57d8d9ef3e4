//! Functions that integers share with floats: signs, rounding, powers and floored division.

use clarray_core::engine::Graph;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::{Func, formulas};

use super::Operand;
use crate::number::{Number, Real};
use crate::types::Expr;

/// A rounding function, which leaves integers as they are.
fn rounded<T: Number>(op: UnaryOp, x: &Graph) -> Expr<T> {
    if T::DTYPE.part().is_float() { Expr::unary(op, x) } else { Expr::new(x.clone()) }
}

on_both!(
    impl<T: Number> Both<T> {
        /// The absolute value, or a complex number's modulus. The lowest integer wraps to itself.
        #[doc(alias = "fabs")]
        pub fn abs(&self) -> Expr<T::Real> {
            Expr::unary(UnaryOp::Abs, &self.graph)
        }

        /// -1, 0 or 1, and NaN for NaN. Of a complex number, `z / |z|`, and 0 for 0.
        #[doc(alias = "signum")]
        pub fn sign(&self) -> Expr<T> {
            Expr::formula(&formulas::SIGN, &self.graph)
        }

        /// The values unchanged, as the unary `+` that Rust lacks.
        pub fn positive(&self) -> Expr<T> {
            Expr::from(self)
        }

        /// Each element times itself.
        #[doc(alias = "pow2")]
        pub fn square(&self) -> Expr<T> {
            self * self
        }

        /// Each element to the power `rhs`.
        ///
        /// Integer powers are exact and wrap. A negative one is truncated as division is, so it
        /// is 0 unless the base is 1 or -1.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let n = Array::from_slice(&device, &[3i64, -2])?;
        /// assert_eq!(n.pow(39).eval()?.to_vec()?, [3i64.pow(39), (-2i64).pow(39)]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "powf", alias = "power")]
        #[track_caller]
        pub fn pow<R: Operand<T, Output: Number>>(&self, rhs: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Pow, self.graph.clone(), rhs.into_operand())
        }

        /// Each element to a whole power, by repeated multiplication as Rust's `powi` does it.
        ///
        /// The bits are the same on every device, but the error grows with `n`: for a large
        /// exponent use [`pow`](Self::pow).
        pub fn powi(&self, n: i32) -> Expr<T> {
            super::float::powi(&self.graph, n)
        }

        /// The nearest whole number, with halves rounded away from zero as in Rust and C.
        pub fn round(&self) -> Expr<T> {
            rounded(UnaryOp::Round, &self.graph)
        }

        /// The nearest whole number, with halves rounded to even as in NumPy's `round`.
        #[doc(alias = "rint")]
        pub fn round_ties_even(&self) -> Expr<T> {
            rounded(UnaryOp::RoundTiesEven, &self.graph)
        }

        /// Where an element, or a part of one, is NaN.
        #[doc(alias = "isnan")]
        pub fn is_nan(&self) -> Expr<bool> {
            Expr::formula(&formulas::IS_NAN, &self.graph)
        }

        /// Where an element, or a part of one, is infinite.
        #[doc(alias = "isinf")]
        pub fn is_infinite(&self) -> Expr<bool> {
            Expr::formula(&formulas::IS_INFINITE, &self.graph)
        }

        /// Where no part of an element is infinite or NaN.
        #[doc(alias = "isfinite")]
        pub fn is_finite(&self) -> Expr<bool> {
            Expr::formula(&formulas::IS_FINITE, &self.graph)
        }
    }
);

on_both!(
    impl<T: Real> Both<T> {
        /// The largest whole number that is not greater.
        pub fn floor(&self) -> Expr<T> {
            rounded(UnaryOp::Floor, &self.graph)
        }

        /// The smallest whole number that is not less.
        pub fn ceil(&self) -> Expr<T> {
            rounded(UnaryOp::Ceil, &self.graph)
        }

        /// The whole part.
        pub fn trunc(&self) -> Expr<T> {
            rounded(UnaryOp::Trunc, &self.graph)
        }

        /// The quotient rounded down, as Python's `//`. An integer divided by 0 gives 0.
        #[doc(alias = "div_floor")]
        #[track_caller]
        pub fn floor_divide<R: Operand<T, Output: Real>>(&self, rhs: R) -> Expr<R::Output> {
            let args = [self.graph.clone(), rhs.into_operand()];
            Expr::promoted(Func::Formula(&formulas::FLOOR_DIVIDE), args)
        }

        /// The remainder with the divisor's sign, as Python's `%`.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let n = Array::from_slice(&device, &[-7, 7])?;
        /// assert_eq!(n.remainder(3).eval()?.to_vec()?, [2, 1]);
        /// assert_eq!((&n % 3).eval()?.to_vec()?, [-1, 1]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "mod")]
        #[track_caller]
        pub fn remainder<R: Operand<T, Output: Real>>(&self, rhs: R) -> Expr<R::Output> {
            let args = [self.graph.clone(), rhs.into_operand()];
            Expr::promoted(Func::Formula(&formulas::REMAINDER), args)
        }

        /// The remainder with the dividend's sign, as the operator `%`.
        #[track_caller]
        pub fn fmod<R: Operand<T, Output: Real>>(&self, rhs: R) -> Expr<R::Output> {
            self % rhs
        }
    }
);
