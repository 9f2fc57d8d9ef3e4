//! Taking complex numbers apart, and making them from parts.

use clarray_core::lower::{Func, formulas};

use super::Operand;
use crate::element::Element;
use crate::number::{Float, Inexact, Number};
use crate::types::Expr;

on_both!(
    impl<T: Number> Both<T> {
        /// The real part.
        #[doc(alias = "real")]
        pub fn re(&self) -> Expr<T::Real> {
            Expr::formula(&formulas::RE, &self.graph)
        }

        /// The imaginary part, which is 0 for a real type.
        #[doc(alias = "imag")]
        pub fn im(&self) -> Expr<T::Real> {
            Expr::formula(&formulas::IM, &self.graph)
        }

        /// The square of the modulus, which needs no square root.
        pub fn norm_sqr(&self) -> Expr<T::Real> {
            Expr::formula(&formulas::NORM_SQR, &self.graph)
        }

        /// The complex conjugate.
        #[doc(alias = "conjugate")]
        pub fn conj(&self) -> Expr<T> {
            Expr::formula(&formulas::CONJ, &self.graph)
        }
    }
);

on_both!(
    impl<T: Inexact> Both<T> {
        /// The angle from the positive real axis, in radians from -π to π.
        #[doc(alias = "angle")]
        pub fn arg(&self) -> Expr<T::Real> {
            Expr::formula(&formulas::ARG, &self.graph)
        }
    }
);

on_both!(
    impl<T: Float> Both<T> {
        /// The complex numbers with these real parts and the imaginary parts `im`.
        ///
        /// Unlike `re + im * I`, it keeps infinities and the signs of zeros.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let re = Array::from_slice(&device, &[3.0f32])?;
        /// assert_eq!(re.with_im(4.0).eval()?.item()?, Complex::new(3.0, 4.0));
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "complex", alias = "from_parts")]
        #[track_caller]
        pub fn with_im<R>(&self, im: R) -> Expr<<R::Output as Float>::Complex>
        where
            R: Operand<T, Output: Float>,
        {
            let parts = [self.graph.clone(), im.into_operand()];
            Expr::apply(
                Func::Formula(&formulas::FROM_PARTS),
                parts.map(|p| p.cast(R::Output::DTYPE)),
            )
        }
    }
);
