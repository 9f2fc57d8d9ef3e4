//! Stable sorts along an axis, and the largest or smallest few elements.

use clarray_core::engine::sort::{Gives, sort};
use clarray_core::engine::{self, Graph};
use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::shape::{broadcasts_to, check_axis};

use super::select::first_in_order;
use crate::axes::IntoAxis;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Ordered;
use crate::types::{Array, Expr};

mod private {
    /// An axis and a direction, either of which may be left to the operation.
    #[derive(Clone, Copy, Default)]
    pub struct Order {
        pub axis: Option<usize>,
        pub descending: Option<bool>,
    }

    pub trait AsOrder {
        fn order(self) -> Order;
    }
}
use private::{AsOrder, Order};

/// The axis of a sort: `1` or `Axis(1)`, or either of them in [`Ascending`] or [`Descending`].
pub trait IntoOrder: AsOrder {}
impl<O: AsOrder> IntoOrder for O {}

/// Puts the smallest element along an axis first, as a sort does unless told otherwise.
///
/// It makes [`top_k_axis`](Array::top_k_axis) take the smallest elements.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[5, 9, 1])?;
/// assert_eq!(x.top_k_axis(Ascending(0), 2)?.0.to_vec()?, [1, 5]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Ascending<A>(pub A);

/// Puts the largest element along an axis first. Equal elements still keep their order, and NaN
/// still comes last.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, f32::NAN, 3.0, 1.0])?;
/// assert_eq!(x.argsort_axis(Descending(0))?.to_vec()?, [2, 0, 3, 1]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "reverse")]
#[derive(Clone, Copy, Debug)]
pub struct Descending<A>(pub A);

impl<A: IntoAxis> AsOrder for A {
    fn order(self) -> Order {
        Order { axis: Some(self.axis()), descending: None }
    }
}

impl<A: IntoAxis> AsOrder for Ascending<A> {
    fn order(self) -> Order {
        Order { descending: Some(false), ..self.0.order() }
    }
}

impl<A: IntoAxis> AsOrder for Descending<A> {
    fn order(self) -> Order {
        Order { descending: Some(true), ..self.0.order() }
    }
}

impl Order {
    /// The axis of `x` that is meant. Only an array of no axes has none.
    #[track_caller]
    fn axis_of(self, operation: &'static str, x: &Graph) -> Result<Option<usize>> {
        x.check()?;
        match self.axis {
            Some(axis) => check_axis(operation, axis, x.shape()).map(Some),
            None => Ok(x.shape().len().checked_sub(1)),
        }
    }

    /// The result of the sort, which is not in C order unless the axis is the last.
    #[track_caller]
    fn sort(self, operation: &'static str, x: &Graph, gives: Gives) -> Result<Graph> {
        sort(x, self.axis_of(operation, x)?.as_slice(), self.descending == Some(true), gives)
    }

    #[track_caller]
    fn run<T: Element>(self, operation: &'static str, x: &Graph, gives: Gives) -> Result<Array<T>> {
        engine::eval(&self.sort(operation, x, gives)?).map(Array::new)
    }

    #[track_caller]
    fn by_key<T: Element>(
        self,
        operation: &'static str,
        x: &Graph,
        keys: &Graph,
    ) -> Result<Array<T>> {
        let (axis, values) = (self.axis_of(operation, x)?, Expr::<T>::new(x.clone()));
        x.check_beside(operation, keys)?;
        let positions =
            |order: Order| order.sort(operation, keys, Gives::Positions).map(Array::<u64>::new);
        let (shape, key_shape) = (x.shape(), keys.shape());
        match axis {
            None if key_shape.is_empty() => values.eval(),
            Some(axis) if key_shape == [shape[axis]] => {
                values.take_axis(axis, positions(Order { axis: None, ..self })?)
            }
            Some(axis)
                if key_shape.len() == shape.len()
                    && key_shape[axis] == shape[axis]
                    && broadcasts_to(key_shape, shape) =>
            {
                values.take_along_axis(axis, positions(self)?)
            }
            _ => Err(shape_mismatch(operation, shape, key_shape)),
        }
    }

    #[track_caller]
    fn top<T: Element>(
        self,
        operation: &'static str,
        x: &Graph,
        k: usize,
    ) -> Result<(Array<T>, Array<u64>)> {
        let (axis, shape) = (self.axis_of(operation, x)?, x.shape());
        let Some(axis) = axis else {
            return Err(invalid(operation, "an array of shape [] has no axis to take from".into()));
        };
        if k > shape[axis] {
            let reason = format!("k is {k}, and axis {axis} of shape {shape:?} is shorter");
            return Err(invalid(operation, reason));
        }
        // It is read more than once.
        let (x, last) = (x.in_memory()?, shape.len() - 1);
        let rows = x.view(x.layout.swapped_axes(axis, last)?);
        let first = first_in_order(&rows, k, self.descending != Some(false))?;
        let positions = first.swapped_axes(axis, last)?.to_owned()?;
        Ok((Array::<T>::new(x).take_along_axis(axis, &positions)?.eval()?, positions))
    }
}

/// The order along the last axis by several keys of one shape. As in NumPy the last key comes first, and the others
/// break its ties.
#[track_caller]
pub fn lexsort<A: ArrayLike<Elem: Ordered>>(
    keys: impl IntoIterator<Item = A>,
) -> Result<Array<u64>> {
    let mut keys = keys.into_iter().map(A::into_expr);
    let mut order =
        keys.next().ok_or_else(|| invalid("lexsort", "no keys were given".into()))?.argsort()?;
    for key in keys {
        if key.shape()? != order.shape() {
            return Err(shape_mismatch("lexsort", order.shape(), key.shape()?));
        }
        order = order.sorted_by_key(key.take_along_axis(-1, &order)?)?;
    }
    Ok(order)
}

on_both!(
    impl<T: Element> Both<T> {
        /// A copy in which each row along the last axis is in ascending order.
        ///
        /// The sort is stable: equal elements keep their order, and -0.0 equals 0.0. Every NaN
        /// comes last, with its bits unchanged.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::from_slice(&device, &[3, 1, 2, 0, 5, 4])?.reshape([2, 3])?;
        /// assert_eq!(a.sorted()?.to_vec()?, [1, 2, 3, 0, 4, 5]);
        /// assert_eq!(a.sorted_axis(0)?.to_vec()?, [0, 1, 2, 3, 5, 4]);
        /// assert_eq!(a.sorted_axis(Descending(1))?.to_vec()?, [3, 2, 1, 5, 4, 0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "sort", alias = "RadixSort", alias = "BitonicSort")]
        pub fn sorted(&self) -> Result<Array<T>>
        where
            T: Ordered,
        {
            Order::default().run("sorted", &self.graph, Gives::Elements)
        }

        /// [`sorted`](Self::sorted) along any axis, in either direction. See [`IntoOrder`].
        #[track_caller]
        pub fn sorted_axis(&self, order: impl IntoOrder) -> Result<Array<T>>
        where
            T: Ordered,
        {
            order.order().run("sorted_axis", &self.graph, Gives::Elements)
        }

        /// For each element of [`sorted`](Self::sorted), the index along the last axis that it
        /// came from.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[30, 10, 20, 10])?;
        /// assert_eq!(x.argsort()?.to_vec()?, [1, 3, 2, 0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn argsort(&self) -> Result<Array<u64>>
        where
            T: Ordered,
        {
            Order::default().run("argsort", &self.graph, Gives::Positions)
        }

        /// [`argsort`](Self::argsort) along any axis, in either direction. See [`IntoOrder`].
        #[track_caller]
        pub fn argsort_axis(&self, order: impl IntoOrder) -> Result<Array<u64>>
        where
            T: Ordered,
        {
            order.order().run("argsort_axis", &self.graph, Gives::Positions)
        }

        /// A copy in which each row along the last axis is in the order that sorts its `keys`.
        ///
        /// The elements can be of any type. `keys` has the array's shape, or length 1 on axes
        /// whose rows share their keys, or just one axis, of keys for all rows.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[-3, 2, -1, 1])?;
        /// assert_eq!(x.sorted_by_key(x.abs())?.to_vec()?, [-1, 1, 2, -3]);
        ///
        /// // The rows of a table, by its second column.
        /// let table = Array::from_slice(&device, &[1, 20, 2, 30, 3, 10])?.reshape([3, 2])?;
        /// let ranked = table.sorted_by_key_axis(Descending(0), table.slice(s![.., 1])?)?;
        /// assert_eq!(ranked.to_vec()?, [2, 30, 1, 20, 3, 10]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "sort_by_key", alias = "sort_key_val", alias = "KeyValueSorter")]
        #[track_caller]
        pub fn sorted_by_key(&self, keys: impl ArrayLike<Elem: Ordered>) -> Result<Array<T>> {
            Order::default().by_key("sorted_by_key", &self.graph, keys.graph())
        }

        /// [`sorted_by_key`](Self::sorted_by_key) along any axis, in either direction. See
        /// [`IntoOrder`].
        #[track_caller]
        pub fn sorted_by_key_axis(
            &self,
            order: impl IntoOrder,
            keys: impl ArrayLike<Elem: Ordered>,
        ) -> Result<Array<T>> {
            order.order().by_key("sorted_by_key_axis", &self.graph, keys.graph())
        }

        /// The `k` largest elements of each row along the last axis, largest first, and their
        /// indices along that axis.
        ///
        /// They are the start of a [`Descending`] sort, so of equal elements the first is taken,
        /// and NaN is taken last. It is an error if the axis is shorter than `k`.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[5, 9, 1, 9, 7])?;
        /// let (largest, indices) = x.top_k(3)?;
        /// assert_eq!((largest.to_vec()?, indices.to_vec()?), (vec![9, 9, 7], vec![1, 3, 4]));
        /// assert_eq!(x.top_k_axis(Ascending(0), 2)?.0.to_vec()?, [1, 5]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "topk", alias = "nlargest", alias = "argpartition")]
        pub fn top_k(&self, k: usize) -> Result<(Array<T>, Array<u64>)>
        where
            T: Ordered,
        {
            Order::default().top("top_k", &self.graph, k)
        }

        /// [`top_k`](Self::top_k) along any axis. With [`Ascending`] it takes the smallest.
        #[track_caller]
        pub fn top_k_axis(&self, order: impl IntoOrder, k: usize) -> Result<(Array<T>, Array<u64>)>
        where
            T: Ordered,
        {
            order.order().top("top_k_axis", &self.graph, k)
        }
    }
);
