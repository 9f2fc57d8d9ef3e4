//! Reading an array at indices that another array holds.

use clarray_core::engine::rearrange::pending;
use clarray_core::engine::{self, Graph, Indexer, Node};
use clarray_core::error::{Result, invalid_here, shape_mismatch};
use clarray_core::ir::BinaryOp;
use clarray_core::layout::Layout;
use clarray_core::lower::{Func, formulas};
use clarray_core::shape::{Dims, broadcast, check_axis, checked_size};

use super::ArrayLike;
use crate::axes::IntoAxis;
use crate::element::Element;
use crate::number::Integer;
use crate::types::{Array, Expr};

/// Which element of an array each index of a result stands for.
pub(crate) struct Lookup {
    /// The shape of the result.
    pub shape: Dims,
    /// The indices for each of some neighbouring axes, which broadcast to that shape.
    indices: Vec<Graph>,
    /// The first of those axes, or `None` for all elements in C order.
    axis: Option<usize>,
}

impl Lookup {
    /// Into all elements in C order. The result has the shape of the indices.
    #[track_caller]
    pub fn flat(operation: &'static str, array: &Node, indices: Graph) -> Result<Lookup> {
        array.check_beside(operation, &indices)?;
        Ok(Lookup { shape: indices.shape().into(), indices: vec![indices], axis: None })
    }

    /// The same indices in every row along `axis`, whose place their axes take.
    #[track_caller]
    pub fn axis(
        operation: &'static str,
        array: &Node,
        axis: usize,
        indices: Graph,
    ) -> Result<Lookup> {
        array.check_beside(operation, &indices)?;
        let axis = check_axis(operation, axis, array.shape())?;
        let (before, after) = (&array.shape()[..axis], &array.shape()[axis + 1..]);
        let shape: Dims = [before, indices.shape(), after].concat().into();
        checked_size(&shape, 1)?;
        Ok(Lookup {
            shape,
            indices: vec![with_last_axes(&indices, after.len())?],
            axis: Some(axis),
        })
    }

    /// Indices of their own for each row along `axis`. The other axes broadcast.
    #[track_caller]
    pub fn along(
        operation: &'static str,
        array: &Node,
        axis: usize,
        indices: Graph,
    ) -> Result<Lookup> {
        array.check_beside(operation, &indices)?;
        let (mut rows, axis) =
            (Dims::from_slice(array.shape()), check_axis(operation, axis, array.shape())?);
        rows[axis] = 1;
        match broadcast(&rows, indices.shape()) {
            Some(shape) if indices.shape().len() == rows.len() => {
                checked_size(&shape, 1)?;
                Ok(Lookup { shape, indices: vec![indices], axis: Some(axis) })
            }
            _ => Err(shape_mismatch(operation, array.shape(), indices.shape())),
        }
    }

    /// An array of indices for each of the first axes. They broadcast together, and take the place of those axes.
    #[track_caller]
    pub fn at(operation: &'static str, array: &Node, indices: &[Graph]) -> Result<Lookup> {
        array.check()?;
        let shape = array.shape();
        if !(1..=shape.len()).contains(&indices.len()) {
            return Err(invalid_here(
                operation,
                format!("{} arrays of indices do not fit shape {shape:?}", indices.len()),
            ));
        }
        array.check_beside(operation, &indices[0])?;
        let rest = &shape[indices.len()..];
        let result: Dims = [&engine::common(operation, indices)?.1, rest].concat().into();
        checked_size(&result, 1)?;
        let indices = indices.iter().map(|index| with_last_axes(index, rest.len()));
        Ok(Lookup { shape: result, indices: indices.collect::<Result<_>>()?, axis: Some(0) })
    }

    /// For each index of the result, a position in the buffer of `array`, which is a view.
    pub fn positions(&self, array: &Node) -> Result<Graph> {
        let (device, layout) = (array.checked_device()?, &array.layout);
        let Some(axis) = self.axis else {
            return Ok(match layout.reshape(&[layout.len()]) {
                Some(flat) => self.checked(Node::scalar(layout.offset as u64), flat.axes()),
                None => self.unravelled(layout),
            });
        };
        let start = match self.indices.len() == layout.shape.len() {
            true => Node::scalar(layout.offset as u64),
            false => Node::ramp(device, self.starts(layout, axis)),
        };
        Ok(self.checked(start, layout.axes().skip(axis)))
    }

    /// Where each row starts: the array's layout, with the indices' axes in place of their own.
    fn starts(&self, layout: &Layout, axis: usize) -> Layout {
        let own = axis..axis + self.indices.len();
        let rows = layout.select_axes((0..layout.shape.len()).filter(|axis| !own.contains(axis)));
        (rows.shape.len()..self.shape.len()).fold(rows, |rows, _| rows.with_axis(axis, 1))
    }

    /// The elements as whole rows, if that is quicker.
    fn rows(&self, array: &Node) -> Option<Graph> {
        let ([indices], axis) = (&self.indices[..], self.axis?) else { return None };
        let starts = self.starts(&array.layout, axis).broadcast(&self.shape);
        engine::listed(array, starts, indices, array.layout.axes().nth(axis)?)
    }

    /// The positions from `start` on, where each array of indices has the next length and stride.
    fn checked(&self, start: Graph, axes: impl Iterator<Item = (usize, isize)>) -> Graph {
        let mut args = vec![start];
        for (indices, (len, stride)) in self.indices.iter().zip(axes) {
            args.extend([indices.clone(), Node::scalar(len as u64), Indexer::stride(stride)]);
        }
        Node::apply("take", Func::Formula(&formulas::POSITION), u64::DTYPE, args)
    }

    /// Flat positions in a view that no single stride can walk.
    fn unravelled(&self, layout: &Layout) -> Graph {
        let flat =
            Expr::<u64>::new(self.checked(Node::scalar(0u64), [(layout.len(), 1)].into_iter()));
        let mut position = Node::scalar(layout.offset as u64);
        let mut rest = flat.clone();
        for (&len, &stride) in layout.shape.iter().zip(&layout.strides).rev() {
            let step = &rest % len as u64 * stride as u64;
            position = Expr::<u64>::binary(BinaryOp::Add, position, step.graph).graph;
            rest = rest / len as u64;
        }
        flat.equal(u64::MAX).select(u64::MAX, Expr::<u64>::new(position)).graph
    }

    /// The pending array of the elements.
    pub fn take(self, array: &Graph) -> Result<Graph> {
        let array = array.in_memory()?;
        if let Some(rows) = self.rows(&array) {
            return pending(&rows, &self.shape);
        }
        let operands = [array.table(false)?, self.positions(&array)?];
        pending(&Node::apply("take", Func::Gather, array.dtype, operands), &self.shape)
    }
}

/// The same elements with so many more axes of length 1.
fn with_last_axes(indices: &Graph, count: usize) -> Result<Graph> {
    match count {
        0 => Ok(indices.clone()),
        _ => indices.frame()?.reshape(&[indices.shape(), &vec![1; count]].concat(), false),
    }
}

on_both!(
    impl<T: Element> Both<T> {
        /// The elements at `indices`, which count all elements in C order.
        ///
        /// The result has the shape of `indices`. A negative index counts from the end. One
        /// that is out of bounds touches no memory, and makes the next read of the result, or
        /// of anything computed from it, an error.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[10, 20, 30])?;
        /// let indices = Array::from_slice(&device, &[2, 0, -1])?;
        /// assert_eq!(x.take(&indices)?.to_vec()?, [30, 10, 30]);
        /// assert!(x.take(&indices + 1)?.to_vec().is_err());
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "gather")]
        #[track_caller]
        pub fn take(&self, indices: impl ArrayLike<Elem: Integer>) -> Result<Array<T>> {
            self.graph.check()?;
            Lookup::flat("take", &self.graph, indices.into_graph())?
                .take(&self.graph)
                .map(Array::new)
        }

        /// NumPy's `a[i, j]`: the elements at an array of indices for each of the first axes.
        ///
        /// Those broadcast together, and are treated as in [`take`](Self::take).
        #[track_caller]
        pub fn take_at<I: ArrayLike<Elem: Integer>, const N: usize>(
            &self,
            indices: [I; N],
        ) -> Result<Array<T>> {
            Lookup::at("take_at", &self.graph, &indices.map(I::into_graph))?
                .take(&self.graph)
                .map(Array::new)
        }

        /// The slices at `indices` along `axis`, whose place the axes of `indices` take.
        ///
        /// Indices are treated as in [`take`](Self::take).
        #[track_caller]
        pub fn take_axis(
            &self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
        ) -> Result<Array<T>> {
            self.graph.check()?;
            Lookup::axis("take_axis", &self.graph, axis.axis(), indices.into_graph())?
                .take(&self.graph)
                .map(Array::new)
        }

        /// From each row along `axis`, the elements at that row's own `indices`.
        ///
        /// `indices` has as many axes as the array, and broadcasts with it on the others.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::from_slice(&device, &[1, 9, 8, 2])?.reshape([2, 2])?;
        /// let largest = a.take_along_axis(1, a.argmax_axis(KeepDims(1))?)?;
        /// assert_eq!(largest.to_vec()?, [9, 8]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn take_along_axis(
            &self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
        ) -> Result<Array<T>> {
            self.graph.check()?;
            Lookup::along("take_along_axis", &self.graph, axis.axis(), indices.into_graph())?
                .take(&self.graph)
                .map(Array::new)
        }
    }
);
