//! Comparisons, and what is done with their results.

use clarray_core::engine::Graph;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Func;

use super::{Operand, Pair};
use crate::element::Element;
use crate::number::{Ordered, Primitive};
use crate::promote::FitsIn;
use crate::types::Expr;

/// Compares two operands as values of `U`.
#[track_caller]
fn compare<U: Element>(operation: &'static str, op: BinaryOp, a: Graph, b: Graph) -> Expr<bool> {
    let args = [a.cast(U::DTYPE), b.cast(U::DTYPE)];
    Expr::new(clarray_core::engine::Node::apply(operation, Func::Binary(op), bool::DTYPE, args))
}

on_both!(
    impl<T: Primitive> Both<T> {
        /// Where the two are equal. NaN equals nothing, and the two zeros equal each other.
        #[track_caller]
        pub fn equal<R: Operand<T>>(&self, rhs: R) -> Expr<bool> {
            compare::<R::Output>("equal", BinaryOp::Equal, self.graph.clone(), rhs.into_operand())
        }

        /// Where the two are not equal.
        #[track_caller]
        pub fn not_equal<R: Operand<T>>(&self, rhs: R) -> Expr<bool> {
            let (a, b) = (self.graph.clone(), rhs.into_operand());
            compare::<R::Output>("not_equal", BinaryOp::NotEqual, a, b)
        }
    }
);

on_both!(
    impl<T: Ordered> Both<T> {
        /// Where this is less than `rhs`. Integers of different types compare by value.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let signed = Array::from_slice(&device, &[-1i32, 1])?;
        /// let unsigned = Array::from_slice(&device, &[1u32, 1])?;
        /// assert_eq!(signed.less(&unsigned).eval()?.to_vec()?, [true, false]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn less<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<bool> {
            compare::<R::Output>("less", BinaryOp::Less, self.graph.clone(), rhs.into_operand())
        }

        /// Where this is less than or equal to `rhs`.
        #[track_caller]
        pub fn less_equal<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<bool> {
            let (a, b) = (self.graph.clone(), rhs.into_operand());
            compare::<R::Output>("less_equal", BinaryOp::LessEqual, a, b)
        }

        /// Where this is greater than `rhs`.
        #[track_caller]
        pub fn greater<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<bool> {
            compare::<R::Output>("greater", BinaryOp::Less, rhs.into_operand(), self.graph.clone())
        }

        /// Where this is greater than or equal to `rhs`.
        #[track_caller]
        pub fn greater_equal<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<bool> {
            let (a, b) = (self.graph.clone(), rhs.into_operand());
            compare::<R::Output>("greater_equal", BinaryOp::LessEqual, b, a)
        }

        /// The smaller of the two, or NaN if either is NaN. `-0.0` is smaller than `0.0`.
        #[track_caller]
        pub fn minimum<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Min, self.graph.clone(), rhs.into_operand())
        }

        /// The larger of the two, or NaN if either is NaN. `0.0` is larger than `-0.0`.
        #[track_caller]
        pub fn maximum<R: Operand<T, Output: Ordered>>(&self, rhs: R) -> Expr<R::Output> {
            Expr::binary(BinaryOp::Max, self.graph.clone(), rhs.into_operand())
        }

        /// `self.maximum(min).minimum(max)`.
        #[doc(alias = "clip")]
        #[track_caller]
        pub fn clamp(
            &self,
            min: impl Operand<T, Output: FitsIn<T>>,
            max: impl Operand<T, Output: FitsIn<T>>,
        ) -> Expr<T> {
            let raised = Expr::<T>::binary(BinaryOp::Max, self.graph.clone(), min.into_operand());
            Expr::binary(BinaryOp::Min, raised.graph, max.into_operand())
        }
    }
);

on_both!(
    impl Both<bool> {
        /// `a` where this is true, and `b` elsewhere. Both are computed.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[-4.0f32, 4.0])?;
        /// let root = x.less(0.0).select(0.0, x.sqrt());
        /// assert_eq!(root.eval()?.to_vec()?, [0.0, 2.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "where", alias = "if_positive")]
        #[track_caller]
        pub fn select<A: Pair<B>, B>(&self, a: A, b: B) -> Expr<A::Output> {
            let [a, b] = a.into_pair(b).map(|branch| branch.cast(A::Output::DTYPE));
            Expr::apply(Func::Select, [self.graph.clone(), a, b])
        }

        /// The operator `&`.
        #[track_caller]
        pub fn logical_and(&self, rhs: impl Operand<bool, Output = bool>) -> Expr<bool> {
            self & rhs
        }

        /// The operator `|`.
        #[track_caller]
        pub fn logical_or(&self, rhs: impl Operand<bool, Output = bool>) -> Expr<bool> {
            self | rhs
        }

        /// The operator `^`.
        #[track_caller]
        pub fn logical_xor(&self, rhs: impl Operand<bool, Output = bool>) -> Expr<bool> {
            self ^ rhs
        }

        /// The operator `!`.
        pub fn logical_not(&self) -> Expr<bool> {
            Expr::unary(UnaryOp::Not, &self.graph)
        }
    }
);
