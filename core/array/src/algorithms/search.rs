//! Binary search in a sorted array.

use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::{Result, invalid};
use clarray_core::ir::{Builder, Function, Op, TableField};
use clarray_core::lower::{Fragment, Func, Keys};

use crate::element::Element;
use crate::expr::Operand;
use crate::number::Ordered;
use crate::types::Array;

/// The end of a run of equal elements that [`searchsorted`](Array::searchsorted) finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Side {
    /// Before the first, which is the number of elements that are less.
    Left,
    /// After the last, which is the number of elements that are less or equal.
    Right,
}

/// A function of a table's offset, length and stride, and a value. Every value takes the same steps, so no lane or
/// work-item waits for another.
fn bisection([element, value]: [Prim; 2], side: Side, is_dense: bool) -> Function {
    let (builder, keys) = (Builder::default(), Keys::new(value, false));
    let [offset, len, stride] = [Prim::U64; 3].map(|ty| builder.arg(ty));
    let wanted = keys.of(builder.arg(value));
    // The result is one of so many from the least on.
    let (least, count) = (builder.variable(len.constant(0.0)), builder.variable(len + 1.0));
    let search = builder.open_loop();
    search.exit_if(count.get().eq(1.0));
    let (half, known) = (count.get() >> 1.0, least.get());
    let at =
        if is_dense { offset - 1.0 + half + known } else { offset + (half - 1.0 + known) * stride };
    let load = Op::Load(TableField { table: 0, field: 0 });
    let found = keys.of(builder.emit(load, &[at], element).cast(value));
    let is_before = if side == Side::Right { found.le(wanted) } else { found.lt(wanted) };
    least.set(known + is_before.select(half, 0.0));
    count.set(count.get() - half);
    builder.end();
    builder.finish(&[least.get()])
}

#[track_caller]
pub(super) fn search(sorted: &Graph, values: Graph, side: Side) -> Result<Graph> {
    const OPERATION: &str = "searchsorted";
    sorted.check()?;
    sorted.check_beside(OPERATION, &values)?;
    let &[len] = sorted.shape() else {
        let reason = format!("the sorted array needs one axis, and has shape {:?}", sorted.shape());
        return Err(invalid(OPERATION, reason));
    };
    let sorted = sorted.in_memory()?;
    let (types, is_dense) =
        ([&sorted, &values].map(|it| it.dtype.part()), sorted.layout.is_contiguous());
    let variant = [types[0] as u8, types[1] as u8, side as u8, is_dense.into()];
    let fragment = Fragment::built_in(OPERATION, variant, &|| bisection(types, side, is_dense));
    let operands = [
        sorted.table(false)?,
        Node::scalar(sorted.layout.offset as u64),
        Node::scalar(len as u64),
        Node::scalar(sorted.layout.strides[0] as u64),
        values,
    ];
    let call = Node::apply(OPERATION, Func::Call(fragment), DType::INDEX, operands);
    engine::eval(&call.fields(0, DType::INDEX))
}

on_both!(
    impl<T: Element> Both<T> {
        /// For each of `values`, the index at which inserting it would keep this array in order.
        ///
        /// The array has one axis, and is in the order that [`sorted`](Self::sorted) gives. If it
        /// is not in order, each result is some index from 0 to its length.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let edges = Array::from_slice(&device, &[10, 20, 20, 30])?;
        /// let x = Array::from_slice(&device, &[5, 20, 99])?;
        /// assert_eq!(edges.searchsorted(&x, Side::Left)?.to_vec()?, [0, 1, 4]);
        /// assert_eq!(edges.searchsorted(20, Side::Right)?.item()?, 3);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "digitize", alias = "bucketize", alias = "partition_point")]
        #[track_caller]
        pub fn searchsorted<V>(&self, values: V, side: Side) -> Result<Array<u64>>
        where
            V: Operand<T, Output: Ordered>,
        {
            search(&self.graph, values.into_operand().cast(V::Output::DTYPE), side).map(Array::new)
        }
    }
);
