//! Reading an array at indices that another array holds.

use clarray_core::engine::rearrange::pending;
use clarray_core::engine::{self, Graph, Node};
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
    /// The indices, which broadcast to that shape.
    indices: Graph,
    /// The axis that they count along, or `None` for all elements in C order.
    axis: Option<usize>,
}

impl Lookup {
    /// Into all elements in C order. The result has the shape of the indices.
    #[track_caller]
    pub fn flat(operation: &'static str, array: &Node, indices: Graph) -> Result<Lookup> {
        array.check_beside(operation, &indices)?;
        Ok(Lookup { shape: indices.shape().into(), indices, axis: None })
    }

    /// The same indices in every row along `axis`, whose place their axes take.
    #[track_caller]
    pub fn axis(
        operation: &'static str,
        array: &Node,
        axis: usize,
        mut indices: Graph,
    ) -> Result<Lookup> {
        array.check_beside(operation, &indices)?;
        let axis = check_axis(operation, axis, array.shape())?;
        let (before, after) = (&array.shape()[..axis], &array.shape()[axis + 1..]);
        let shape: Dims = [before, indices.shape(), after].concat().into();
        checked_size(&shape, 1)?;
        if !after.is_empty() {
            let (frame, ones) = (indices.frame()?, vec![1; after.len()]);
            indices = frame.reshape(&[indices.shape(), &ones].concat(), false)?;
        }
        Ok(Lookup { shape, indices, axis: Some(axis) })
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
                Ok(Lookup { shape, indices, axis: Some(axis) })
            }
            _ => Err(shape_mismatch(operation, array.shape(), indices.shape())),
        }
    }

    /// An array of indices for each of the first axes. They broadcast together, and take the place of those axes.
    #[track_caller]
    pub fn at(operation: &'static str, array: &Node, indices: &[Graph]) -> Result<Lookup> {
        let (device, shape) = (array.checked_device()?, array.shape());
        if !(1..=shape.len()).contains(&indices.len()) {
            return Err(invalid_here(
                operation,
                format!("{} arrays of indices do not fit shape {shape:?}", indices.len()),
            ));
        }
        array.check_beside(operation, &indices[0])?;
        let (rest, strides) = (&shape[indices.len()..], Layout::contiguous(shape).strides);
        let result: Dims = [&engine::common(operation, indices)?.1, rest].concat().into();
        checked_size(&result, 1)?;
        let mut flat = Expr::<u64>::new(Node::ramp(device, Layout::contiguous(rest)));
        let mut is_bad = Expr::full(device, [], false);
        for ((index, &len), stride) in indices.iter().zip(shape).zip(strides) {
            let index =
                index.frame()?.reshape(&[index.shape(), &vec![1; rest.len()]].concat(), false)?;
            let step = Lookup { shape: Dims::new(), indices: index, axis: None }.checked(
                len,
                Node::scalar(0u64),
                stride,
            );
            let step = Expr::<u64>::new(step);
            (flat, is_bad) = (flat + &step, is_bad | step.equal(u64::MAX));
        }
        Ok(Lookup { shape: result, indices: is_bad.select(u64::MAX, flat).graph, axis: None })
    }

    /// For each index of the result, a position in the buffer of `array`, which is a view.
    pub fn positions(&self, array: &Node) -> Result<Graph> {
        let (device, layout) = (array.checked_device()?, &array.layout);
        let Some(axis) = self.axis else {
            let start = Layout { offset: layout.offset, ..Layout::contiguous(&[]) };
            return Ok(match layout.reshape(&[layout.len()]) {
                Some(flat) => {
                    self.checked(layout.len(), Node::ramp(device, start), flat.strides[0])
                }
                None => self.unravelled(layout),
            });
        };
        // Where each row starts: the array's layout, with the indices' axes in place of `axis`.
        let added = self.shape.len() + 1 - layout.shape.len();
        let mut rows = layout.clone();
        let (len, stride) = (rows.shape.remove(axis), rows.strides.remove(axis));
        let rows = (0..added).fold(rows, |rows, _| rows.with_axis(axis, 1));
        Ok(self.checked(len, Node::ramp(device, rows), stride))
    }

    fn checked(&self, len: usize, base: Graph, stride: isize) -> Graph {
        let (len, stride) = (Node::scalar(len as u64), Node::scalar(stride as u64));
        let args = [self.indices.clone(), len, base, stride];
        Expr::<u64>::apply(Func::Formula(&formulas::POSITION), args).graph
    }

    /// Flat positions in a view that no single stride can walk.
    fn unravelled(&self, layout: &Layout) -> Graph {
        let flat = Expr::<u64>::new(self.checked(layout.len(), Node::scalar(0u64), 1));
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
        let operands = [array.table(false)?, self.positions(&array)?];
        pending(&Node::apply("take", Func::Gather, array.dtype, operands), &self.shape)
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
