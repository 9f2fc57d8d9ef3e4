//! Rust's operators on traced values, with a scalar on either side.

use std::ops::*;

use num_complex::{Complex32, Complex64};

use super::Operand;
use crate::element::Element;
use crate::expr::operators::for_each_operator;
use crate::number::{Bits, Inexact, Integer, Number, Real};
use crate::promote::{Absorbs, FitsIn, Promote};
use crate::types::Val;

macro_rules! operator {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, $op:ident, $bound:ident,
     $($scalar:ty => $output:ty, [$($also:tt)*]),*) => {
        impl<'k, T: Element, R: Operand<'k, T, Output: $bound>> $trait<R> for Val<'k, T> {
            type Output = Val<'k, R::Output>;

            fn $method(self, rhs: R) -> Self::Output {
                self.through(|x, lift| x.$method(rhs.lift(lift)))
            }
        }

        /// Gives the Rust variable a new value. To change one in a branch or a loop of the
        /// kernel takes a [`Var`](super::Var).
        impl<'k, T: $bound, R: Operand<'k, T, Output: FitsIn<T>>> $assign<R> for Val<'k, T> {
            fn $assign_method(&mut self, rhs: R) {
                *self = self.through(|x, lift| x.updated(clarray_core::ir::BinaryOp::$op, rhs.lift(lift)));
            }
        }

        $(impl<'k, T: $($also)*> $trait<Val<'k, T>> for $scalar {
            type Output = Val<'k, $output>;

            fn $method(self, rhs: Val<'k, T>) -> Self::Output {
                rhs.through(|x, _| <$scalar as $trait<crate::types::Expr<T>>>::$method(self, x))
            }
        })*
    };
}

for_each_operator!(operator);

impl<T: Number> Neg for Val<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        self.through(|x, _| -x)
    }
}

impl<T: Bits> Not for Val<'_, T> {
    type Output = Self;

    fn not(self) -> Self {
        self.through(|x, _| !x)
    }
}
