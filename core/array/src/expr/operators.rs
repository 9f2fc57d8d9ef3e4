//! Rust's operators on arrays and expressions, with a scalar on either side.

use std::ops::*;

use clarray_core::engine::Node;
use clarray_core::ir::{BinaryOp, UnaryOp};
use num_complex::{Complex32, Complex64};

use super::{AsGraph, Operand};
use crate::element::Element;
use crate::number::{Bits, Inexact, Integer, Number, Real};
use crate::promote::{Absorbs, FitsIn, Promote};
use crate::types::{Array, ArrayViewMut, Expr};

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

impl<T: Element> Expr<T> {
    /// What a compound assignment gives.
    #[track_caller]
    pub(crate) fn updated(self, op: BinaryOp, rhs: impl Operand<T>) -> Expr<T> {
        Expr::binary(op, self.graph, rhs.into_operand())
    }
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
                let value = Expr::<T>::new(self.graph.clone()).updated(BinaryOp::$op, rhs);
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

/// Calls `$each!` for each binary operator: with its traits and their methods, its operation, the
/// bound on its result, and each type of scalar that can stand on its left, with the result's
/// type and the bound on the element type `T` of the right.
macro_rules! for_each_operator {
    ($each:ident) => {
        for_each_operator!(@arithmetic $each: Add add, AddAssign add_assign);
        for_each_operator!(@arithmetic $each: Sub sub, SubAssign sub_assign);
        for_each_operator!(@arithmetic $each: Mul mul, MulAssign mul_assign);
        for_each_operator!(@arithmetic $each: Div div, DivAssign div_assign);
        // Of the real types, only `f32` absorbs `Complex32`, and only `f64` absorbs `Complex64`.
        for_each_operator!(
            @one $each Real: (Rem rem, RemAssign rem_assign, Rem, Real),
            f32 => T, [Real + Absorbs<Complex32>],
            f64 => T, [Real + Absorbs<Complex64>]
        );
        for_each_operator!(@one $each Integer: (Shl shl, ShlAssign shl_assign, Shl, Integer));
        for_each_operator!(@one $each Integer: (Shr shr, ShrAssign shr_assign, Shr, Integer));
        for_each_operator!(@bitwise $each: BitAnd bitand, BitAndAssign bitand_assign, And);
        for_each_operator!(@bitwise $each: BitOr bitor, BitOrAssign bitor_assign, Or);
        for_each_operator!(@bitwise $each: BitXor bitxor, BitXorAssign bitxor_assign, Xor);
    };
    (@arithmetic $each:ident: $trait:ident $($names:tt)*) => {
        for_each_operator!(
            @one $each Number: ($trait $($names)*, $trait, Number),
            f32 => T, [Inexact + Absorbs<f32>],
            f64 => T, [Inexact + Absorbs<f64>],
            Complex32 => Complex32, [Inexact + Absorbs<Complex32>],
            Complex64 => Complex64, [Inexact + Absorbs<Complex64>]
        );
    };
    (@bitwise $each:ident: $($names:tt)*) => {
        for_each_operator!(@one $each Integer: ($($names)*, Bits), bool => T, [Bits + Promote<bool>]);
    };
    (@one $each:ident $whole:ident: ($($head:tt)*) $($scalars:tt)*) => {
        $each!(
            $($head)*,
            i8 => T, [$whole<Whole = i8>], i16 => T, [$whole<Whole = i16>],
            i32 => T, [$whole<Whole = i32>], i64 => T, [$whole<Whole = i64>],
            u8 => T, [$whole<Whole = u8>], u16 => T, [$whole<Whole = u16>],
            u32 => T, [$whole<Whole = u32>], u64 => T, [$whole<Whole = u64>]
            $($scalars)*
        );
    };
}
pub(crate) use for_each_operator;

macro_rules! operator {
    ($trait:ident $method:ident, $assign:ident $assign_method:ident, $op:ident, $bound:ident,
     $($scalar:ty => $output:ty, [$($also:tt)*]),*) => {
        for_each_form!(binary, T, $trait, $method, $op, $bound);
        compound!(Array<T>, $assign, $assign_method, $op, $bound);
        compound!(ArrayViewMut<'_, T>, $assign, $assign_method, $op, $bound);
        $(for_each_form!(on_left, T, $trait, $method, $op, $scalar, $output, [$($also)*]);)*
    };
}

for_each_operator!(operator);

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
