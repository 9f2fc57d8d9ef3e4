//! Rust's operators on arrays and expressions, with a scalar on either side.

use std::ops::*;

use num_complex::{Complex32, Complex64};

use super::{AsGraph, Expr, Operand};
use crate::array::{Array, ArrayViewMut};
use crate::element::{Bits, Element, Inexact, Integer, Number, Real};
use crate::engine::Node;
use crate::ir::{BinaryOp, UnaryOp};
use crate::promote::{Absorbs, FitsIn, Promote};

macro_rules! binary {
    ($form:ty, $trait:ident, $method:ident, $op:ident, $bound:ident) => {
        impl<T: Element, R: Operand<T, Output: $bound>> $trait<R> for $form {
            type Output = Expr<R::Output>;

            #[track_caller]
            fn $method(self, rhs: R) -> Self::Output {
                Expr::binary(BinaryOp::$op, self.into_graph(), rhs.into_operand())
            }
        }
    };
}

macro_rules! compound {
    ($type:ty, $trait:ident, $method:ident, $op:ident, $bound:ident) => {
        /// Updates in place, unless another array or expression shares the memory.
        ///
        /// # Panics
        /// If shapes or devices do not match, or `rhs` was built from a bad axis, size or other
        /// argument. The array is then as it was. A failure of the device is reported by the next
        /// read.
        impl<T: $bound, R: Operand<T, Output: FitsIn<T>>> $trait<R> for $type {
            #[track_caller]
            fn $method(&mut self, rhs: R) {
                let value =
                    Expr::<T>::binary(BinaryOp::$op, self.graph.clone(), rhs.into_operand());
                self.target().update(stringify!($method), value.graph);
            }
        }
    };
}

/// One impl for each scalar type, bound so that a literal has exactly one to choose.
macro_rules! on_left {
    ($form:ty, $trait:ident, $method:ident, $op:ident, $scalar:ty, $output:ty, [$($bound:tt)*]) => {
        impl<T: $($bound)*> $trait<$form> for $scalar {
            type Output = Expr<$output>;

            #[track_caller]
            fn $method(self, rhs: $form) -> Self::Output {
                Expr::binary(BinaryOp::$op, Node::scalar(self), rhs.into_graph())
            }
        }
    };
}

macro_rules! operator {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, $op:ident, $bound:ident,
     $whole:ident $(, $scalar:ty => $output:ty, [$($also:tt)*])*) => {
        for_each_form!(binary, T, $trait, $method, $op, $bound);
        compound!(Array<T>, $assign, $assign_method, $op, $bound);
        compound!(ArrayViewMut<'_, T>, $assign, $assign_method, $op, $bound);
        operator!(@whole $trait $method $op $whole: i8 i16 i32 i64 u8 u16 u32 u64);
        $(for_each_form!(on_left, T, $trait, $method, $op, $scalar, $output, [$($also)*]);)*
    };
    (@whole $trait:ident $method:ident $op:ident $bound:ident: $($scalar:ty)*) => {$(
        for_each_form!(on_left, T, $trait, $method, $op, $scalar, T, [$bound<Whole = $scalar>]);
    )*};
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        operator!(
            $trait $method, $assign $assign_method, $trait, Number, Number,
            f32 => T, [Inexact + Absorbs<f32>],
            f64 => T, [Inexact + Absorbs<f64>],
            Complex32 => Complex32, [Inexact + Absorbs<Complex32>],
            Complex64 => Complex64, [Inexact + Absorbs<Complex64>]
        );
    )*};
}

arithmetic! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}

// Of the real types, only `f32` absorbs `Complex32`, and only `f64` absorbs `Complex64`.
operator!(
    Rem rem, RemAssign rem_assign, Rem, Real, Real,
    f32 => T, [Real + Absorbs<Complex32>],
    f64 => T, [Real + Absorbs<Complex64>]
);
operator!(Shl shl, ShlAssign shl_assign, Shl, Integer, Integer);
operator!(Shr shr, ShrAssign shr_assign, Shr, Integer, Integer);

macro_rules! bitwise {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident, $op:ident;)*) => {$(
        operator!(
            $trait $method, $assign $assign_method, $op, Bits, Integer,
            bool => T, [Bits + Promote<bool>]
        );
    )*};
}

bitwise! {
    BitAnd bitand, BitAndAssign bitand_assign, And;
    BitOr bitor, BitOrAssign bitor_assign, Or;
    BitXor bitxor, BitXorAssign bitxor_assign, Xor;
}

macro_rules! unary {
    ($form:ty, $trait:ident, $method:ident, $bound:ident) => {
        impl<T: $bound> $trait for $form {
            type Output = Expr<T>;

            fn $method(self) -> Expr<T> {
                Expr::unary(UnaryOp::$trait, self.graph())
            }
        }
    };
}

for_each_form!(unary, T, Neg, neg, Number);
for_each_form!(unary, T, Not, not, Bits);

macro_rules! left_operand {
    ($($trait:ident)*) => {
        /// Lets generic code put a scalar on the left of an array, which no blanket impl can.
        pub trait LeftOperand: Sized $(
            + $trait<Array<Self>, Output = Expr<Self>>
            + $trait<Expr<Self>, Output = Expr<Self>>
            + for<'a> $trait<&'a Array<Self>, Output = Expr<Self>>
            + for<'a> $trait<&'a Expr<Self>, Output = Expr<Self>>
        )* {}
    };
}

left_operand!(Add Sub Mul Div);

macro_rules! left_operands {
    ($($type:ty),*) => { $(impl LeftOperand for $type {})* };
}

left_operands!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64, Complex32, Complex64);
