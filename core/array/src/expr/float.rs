//! Functions of two floats, and those that take a float apart or put one together.

use clarray_core::engine::{Graph, Node};
use clarray_core::ir::BinaryOp;
use clarray_core::lower::{Func, formulas};

use super::Operand;
use crate::number::{Float, Inexact, Number};
use crate::promote::FitsIn;
use crate::types::Expr;

/// With so many real floats, an exponent up to this is worth a kernel that has no loop for it.
const LARGE: usize = 1 << 20;
const SMALL_EXPONENT: u32 = 16;

pub(super) fn powi<T: Number>(x: &Graph, n: i32) -> Expr<T> {
    let is_float = T::DTYPE.part().is_float();
    let has_own_kernel =
        x.layout.len() >= LARGE && (1..=SMALL_EXPONENT).contains(&n.unsigned_abs());
    if is_float && !T::DTYPE.is_complex() && !has_own_kernel {
        return Expr::apply(Func::Powi, [x.clone(), Node::scalar(n)]);
    }
    // The exponent may not fit a short integer, so these are multiplied out in the graph.
    let (mut square, mut left) = (Expr::<T>::new(x.clone()), n.unsigned_abs());
    let mut power: Option<Expr<T>> = None;
    while left > 0 {
        if left % 2 == 1 {
            power = Some(power.map_or_else(|| square.clone(), |power| power * &square));
        }
        (square, left) = (square.square(), left / 2);
    }
    match power {
        None => Expr::or_failed(
            x.checked_device()
                .and_then(|device| Node::constant(device, x.shape().into(), T::of(1.0))),
        ),
        Some(power) if n > 0 => power,
        Some(power) if is_float => power.reciprocal(),
        // A power that has wrapped could pass for 1, so the base is inverted first.
        Some(_) => Expr::<T>::new(x.clone()).reciprocal().powi(2 + n % 2),
    }
}

impl<T: Number> Expr<T> {
    fn reciprocal(self) -> Expr<T> {
        Expr::binary(BinaryOp::Div, Node::real_scalar(T::DTYPE, 1.0), self.graph)
    }
}

on_both!(
    impl<T: Inexact> Both<T> {
        /// One divided by each element.
        #[doc(alias = "reciprocal")]
        pub fn recip(&self) -> Expr<T> {
            Expr::from(self).reciprocal()
        }
    }
);

on_both!(
    impl<T: Float> Both<T> {
        /// The angle of the point (`x`, `self`), in radians from -π to π.
        #[doc(alias = "arctan2")]
        #[track_caller]
        pub fn atan2<R: Operand<T, Output: Float>>(&self, x: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Atan2, self.graph.clone(), x.into_operand())
        }

        /// [`atan2`](Self::atan2) divided by π.
        #[doc(alias = "atan2pi")]
        #[track_caller]
        pub fn atan2_pi<R: Operand<T, Output: Float>>(&self, x: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Atan2Pi, self.graph.clone(), x.into_operand())
        }

        /// `sqrt(self² + rhs²)`, with no overflow or underflow on the way.
        #[track_caller]
        pub fn hypot<R: Operand<T, Output: Float>>(&self, rhs: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Hypot, self.graph.clone(), rhs.into_operand())
        }

        /// `ln(exp(self) + exp(rhs))`, with no overflow or underflow on the way.
        #[track_caller]
        pub fn logaddexp<R: Operand<T, Output: Float>>(&self, rhs: R) -> Expr<R::Output> {
            let args = [self.graph.clone(), rhs.into_operand()];
            Expr::promoted(Func::Formula(&formulas::LOGADDEXP), args)
        }

        /// Each element with the sign bit of `sign`.
        #[track_caller]
        pub fn copysign<R: Operand<T, Output: Float>>(&self, sign: R) -> Expr<R::Output> {
            let args = [self.graph.clone(), sign.into_operand()];
            Expr::promoted(Func::Formula(&formulas::COPYSIGN), args)
        }

        /// The neighbouring float in the direction of `toward`.
        #[track_caller]
        pub fn nextafter(&self, toward: impl Operand<T, Output: FitsIn<T>>) -> Expr<T> {
            let args = [self.graph.clone(), toward.into_operand()];
            Expr::promoted(Func::Formula(&formulas::NEXTAFTER), args)
        }

        /// `self * a + b`, rounded once. Nothing else is ever fused in this way.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[0.1f32])?;
        /// assert_eq!(x.mul_add(10.0, -1.0).eval()?.item()?, 0.1f32.mul_add(10.0, -1.0));
        /// assert_eq!((&x * 10.0 - 1.0).eval()?.item()?, 0.0);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "fma")]
        #[track_caller]
        pub fn mul_add(
            &self,
            a: impl Operand<T, Output: FitsIn<T>>,
            b: impl Operand<T, Output: FitsIn<T>>,
        ) -> Expr<T> {
            Expr::promoted(Func::MulAdd, [self.graph.clone(), a.into_operand(), b.into_operand()])
        }

        /// Where the sign bit is set, as it is in `-0.0`.
        #[doc(alias = "signbit")]
        pub fn is_sign_negative(&self) -> Expr<bool> {
            Expr::formula(&formulas::IS_SIGN_NEGATIVE, &self.graph)
        }

        /// The fractional and the whole part, both with the element's sign.
        #[doc(alias = "fract")]
        pub fn modf(&self) -> (Expr<T>, Expr<T>) {
            (Expr::formula(&formulas::FRACT, &self.graph), self.trunc())
        }

        /// A mantissa whose magnitude is in [0.5, 1), and the power of two that scales it back.
        /// Zero, infinity and NaN are their own mantissa, with an exponent of 0.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let (mantissa, exponent) = Array::from_slice(&device, &[48.0f32])?.frexp();
        /// assert_eq!((mantissa.eval()?.item()?, exponent.eval()?.item()?), (0.75, 6));
        /// assert_eq!(mantissa.ldexp(exponent).eval()?.item()?, 48.0);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn frexp(&self) -> (Expr<T>, Expr<i32>) {
            let x = &self.graph;
            (Expr::formula(&formulas::MANTISSA, x), Expr::formula(&formulas::EXPONENT, x))
        }

        /// Each element times 2 to the power `exponent`.
        #[doc(alias = "scalbn")]
        #[track_caller]
        pub fn ldexp(&self, exponent: impl Operand<i32, Output = i32>) -> Expr<T> {
            let exponent = exponent.into_operand().cast(<i32 as crate::element::Element>::DTYPE);
            Expr::apply(Func::Formula(&formulas::LDEXP), [self.graph.clone(), exponent])
        }

        /// `floor(log2(|x|))`, exactly.
        pub fn logb(&self) -> Expr<T> {
            Expr::formula(&formulas::LOGB, &self.graph)
        }

        /// [`logb`](Self::logb) as an integer: `i32::MIN` for 0, `i32::MAX` for infinity and NaN.
        pub fn ilogb(&self) -> Expr<i32> {
            Expr::formula(&formulas::ILOGB, &self.graph)
        }
    }
);

macro_rules! nan {
    ($($code:ty => $float:ty),*) => {$(
        on_both!(impl Both<$code> {
            /// Quiet NaNs that carry the low bits of each element as their payload.
            pub fn nan(&self) -> Expr<$float> {
                Expr::formula(&formulas::NAN, &self.graph)
            }
        });
    )*};
}

nan!(u32 => f32, u64 => f64);
