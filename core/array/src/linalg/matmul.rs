//! The matrix product, by NumPy's rules.

use clarray_core::dtype::DType;
use clarray_core::engine::Graph;
use clarray_core::engine::product::{Factor, product};
use clarray_core::error::{Result, shape_mismatch};
use clarray_core::shape::broadcast;

use super::checks::matrices;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Number;
use crate::operands::pair;
use crate::promote::Promote;
use crate::types::Array;

#[track_caller]
fn matmul(dtype: DType, a: &Graph, b: &Graph) -> Result<Graph> {
    let operands = pair("matmul", dtype, a, b)?;
    let shapes = operands.each_ref().map(|it| it.shape());
    let stacks = shapes.map(|shape| &shape[..shape.len().saturating_sub(2)]);
    let terms = [shapes[0].len().saturating_sub(1), stacks[1].len()];
    let fits = shapes[0].get(terms[0]).is_some_and(|len| Some(len) == shapes[1].get(terms[1]));
    let Some(mut shape) = broadcast(stacks[0], stacks[1]).filter(|_| fits) else {
        return Err(shape_mismatch("matmul", shapes[0], shapes[1]));
    };
    let mut axes = stacks.map(|own| {
        Vec::from_iter((0..shape.len()).map(|axis| (axis + own.len()).checked_sub(shape.len())))
    });
    // A vector has no axis of rows or of columns, and gives the result none.
    for side in (0..2).filter(|&side| shapes[side].len() > 1) {
        let own = stacks[side].len() + side;
        shape.push(shapes[side][own]);
        axes[side].push(Some(own));
        axes[1 - side].push(None);
    }
    let factor = |side: usize| Factor {
        graph: operands[side].0.clone(),
        terms: terms[side],
        axes: axes[side].clone(),
    };
    product([factor(0), factor(1)], &shape)
}

on_both!(
    impl<T: Number> Both<T> {
        /// The matrix product of the last two axes. The axes before those broadcast.
        ///
        /// An operand with one axis is a row on the left or a column on the right, and that axis is not
        /// in the result. Integers wrap in their common type. An expression that follows, such as
        /// `a.matmul(&b)? * alpha + &c`, runs in the product's own kernel.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
        /// assert_eq!(a.matmul(a.t())?.to_vec()?, [5, 14, 14, 50]);
        /// assert_eq!(a.matmul(a.at(s![0]))?.to_vec()?, [5, 14]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "gemm", alias = "gemv", alias = "bmm")]
        #[track_caller]
        pub fn matmul<R: ArrayLike>(&self, rhs: R) -> Result<Array<<T as Promote<R::Elem>>::Output>>
        where
            T: Promote<R::Elem, Output: Number>,
        {
            matmul(<T as Promote<R::Elem>>::Output::DTYPE, &self.graph, rhs.graph()).map(Array::new)
        }
    }
);

on_both!(
    impl<T: Element> Both<T> {
        /// The view with the last two axes exchanged, which transposes each matrix of a stack.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// assert_eq!(Array::<f32>::zeros(&device, [9, 2, 3])?.matrix_transpose()?.shape(), [9, 3, 2]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "mT")]
        #[track_caller]
        pub fn matrix_transpose(&self) -> Result<Self> {
            let last = matrices("matrix_transpose", &self.graph)?.axis(1);
            self.swapped_axes(last - 1, last)
        }
    }
);
