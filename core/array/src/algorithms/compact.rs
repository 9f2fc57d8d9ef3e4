//! The elements that a mask chooses, and their positions.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::{Result, shape_mismatch, too_large};
use clarray_core::layout::Layout;
use clarray_core::lower::Scan;
use clarray_core::shape::{Dims, check_axis};

use crate::axes::IntoAxis;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Primitive;
use crate::types::{Array, Expr};

/// A mask, and the number of elements that it chooses.
struct Choice {
    mask: Graph,
    count: usize,
}

impl Choice {
    /// Checks that a mask has `shape` and can be used beside `array`, and waits for its count.
    #[track_caller]
    fn new(operation: &'static str, array: &Node, shape: &[usize], mask: Graph) -> Result<Choice> {
        array.check()?;
        array.check_beside(operation, &mask)?;
        if mask.shape() != shape {
            return Err(shape_mismatch(operation, shape, mask.shape()));
        }
        let count = Expr::<bool>::new(mask.clone()).sum()?.item()?;
        Ok(Choice { mask, count: count as usize })
    }

    /// The position of each element in C order.
    fn index(&self) -> Result<Expr<u64>> {
        let layout = Layout::contiguous(self.mask.shape());
        Ok(Expr::new(Node::ramp(self.mask.checked_device()?, layout)))
    }

    /// An array of `len` elements, laid out as [`Scan::Compact`] does it.
    fn place(&self, values: &Graph, others: &Graph, len: usize) -> Result<Graph> {
        let result = Node::allocate(self.mask.checked_device()?, values.dtype, &[len])?;
        let roots = [&self.mask, values, others, &result.table(true)?];
        let axes: Dims = (0..self.mask.shape().len()).collect();
        let counter = if u32::try_from(self.count).is_ok() { Prim::U32 } else { Prim::U64 };
        engine::scan::run(Scan::Compact(counter), &roots, &axes, &result)?;
        Ok(result)
    }

    fn chosen(&self, values: &Graph) -> Result<Graph> {
        // No count is large enough to bring this position into a table.
        let nowhere = Node::literal(Literal::highest(Prim::U64));
        self.place(values, &nowhere, self.count)
    }

    fn positions(&self) -> Result<Array<u64>> {
        self.chosen(&self.index()?.graph).map(Array::new)
    }

    /// The chosen elements and the others, as two views of one array.
    fn split(&self, values: &Graph) -> Result<[Graph; 2]> {
        let (len, others) = (self.mask.layout.len(), self.index()? + self.count as u64);
        let both = self.place(values, &others.graph, len)?;
        Ok([0..self.count, self.count..len].map(|part| both.view(both.layout.narrow(0, part))))
    }
}

/// A length that the device has counted.
pub(crate) fn counted(len: u64) -> Result<usize> {
    usize::try_from(len).map_err(|_| too_large(&[usize::MAX]))
}

on_both!(
    impl<T: Element> Both<T> {
        /// The elements where `mask`, which has the same shape, is true: a 1-d array in C order.
        ///
        /// It waits for the device, to learn the length of the result. An expression on either
        /// side is never stored.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[-1, 2, 0, 3])?;
        /// assert_eq!(x.compress(x.greater(0))?.to_vec()?, [2, 3]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "filter", alias = "extract", alias = "masked_select")]
        #[doc(alias = "copy_if", alias = "remove_if")]
        #[track_caller]
        pub fn compress(&self, mask: impl ArrayLike<Elem = bool>) -> Result<Array<T>> {
            let choice =
                Choice::new("compress", &self.graph, self.graph.shape(), mask.into_graph());
            choice?.chosen(&self.graph).map(Array::new)
        }

        /// The slices along `axis` where `mask`, which is 1-d and as long as that axis, is true.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let points = Array::from_slice(&device, &[1, 2, -3, 4, 5, 6])?.reshape([3, 2])?;
        /// let inside = points.greater(0).all_axis(1)?;
        /// assert_eq!(points.compress_axis(0, &inside)?.to_vec()?, [1, 2, 5, 6]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn compress_axis(
            &self,
            axis: impl IntoAxis,
            mask: impl ArrayLike<Elem = bool>,
        ) -> Result<Array<T>> {
            self.graph.check()?;
            let shape = self.graph.shape();
            let axis = check_axis("compress_axis", axis.axis(), shape)?;
            let choice =
                Choice::new("compress_axis", &self.graph, &[shape[axis]], mask.into_graph());
            self.take_axis(axis, choice?.positions()?)
        }

        /// As [`compress`](Self::compress), and also the elements where `mask` is false.
        ///
        /// It is the `partition` of Rust's iterators, and not NumPy's: both parts keep their
        /// order. They are views of one array.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[5, 2, 7, 4, 1])?;
        /// let (even, odd) = x.partition((&x % 2).equal(0))?;
        /// assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![2, 4], vec![5, 7, 1]));
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "stable_partition")]
        #[track_caller]
        pub fn partition(&self, mask: impl ArrayLike<Elem = bool>) -> Result<(Array<T>, Array<T>)> {
            let choice =
                Choice::new("partition", &self.graph, self.graph.shape(), mask.into_graph());
            Ok(choice?.split(&self.graph)?.map(Array::new).into())
        }
    }
);

on_both!(
    impl<T: Primitive> Both<T> {
        /// The positions in C order of the elements that are not zero or `false`, as
        /// [`take`](Self::take) wants them. It waits for the device, to learn their number.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::from_slice(&device, &[0, 7, 0, 0, 0, 9])?.reshape([2, 3])?;
        /// assert_eq!(a.nonzero()?.to_vec()?, [1, 5]);
        /// assert_eq!(a.argwhere()?.to_vec()?, [0, 1, 1, 2]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "flatnonzero")]
        pub fn nonzero(&self) -> Result<Array<u64>> {
            let mask = self.not_equal(T::default()).graph;
            Choice::new("nonzero", &self.graph, self.graph.shape(), mask)?.positions()
        }

        /// As [`nonzero`](Self::nonzero), with a row of coordinates for each element.
        pub fn argwhere(&self) -> Result<Array<u64>> {
            coordinates(&self.nonzero()?, self.graph.shape())
        }
    }
);

/// A row of coordinates in `shape` for each of some positions in C order.
fn coordinates(positions: &Array<u64>, shape: &[usize]) -> Result<Array<u64>> {
    let strides = Layout::contiguous(shape).strides.into_iter().map(|stride| stride as u64);
    let [strides, lens] = [strides.collect::<Vec<_>>(), shape.iter().map(|&n| n as u64).collect()]
        .map(|row| Array::from_slice(positions.device(), &row));
    (positions.reshape([positions.len(), 1])? / strides? % lens?).eval()
}
