//! The distinct elements of an array, found as the runs of its sorted elements.

use std::fmt;

use clarray_core::engine::sort::{Gives, key, sort};
use clarray_core::engine::{Graph, Node, eval};
use clarray_core::error::Result;
use clarray_core::ir::BinaryOp;
use clarray_core::layout::Layout;
use clarray_core::lower::{Func, Keys};
use clarray_core::shape::Dims;

use super::search::{Side, search};
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Ordered;
use crate::types::{Array, Expr};

/// All elements in sorted order, along one axis.
fn all_sorted<T: Element>(x: &Graph) -> Result<Array<T>> {
    let (axes, flat) = (Dims::from_iter(0..x.shape().len()), Layout::contiguous(&[x.layout.len()]));
    Ok(Array::new(sort(x, &axes, false, Gives::Elements)?.view(flat)))
}

/// A mask of those sorted elements that differ from the one before.
fn are_first<T: Element>(sorted: &Array<T>) -> Result<Expr<bool>> {
    // Keys are equal where the sort found a tie, which `==` is not for NaN.
    let keys = Keys::new(T::DTYPE.part(), false);
    let words = sorted.graph.view_as(keys.word(), sorted.graph.layout.clone());
    let index = Expr::indices(sorted.device(), words.shape(), 0);
    let previous =
        Node::apply("unique", Func::Gather, keys.word(), [words.table(false)?, (&index - 1).graph]);
    let differs = Expr::<bool>::apply(
        Func::Binary(BinaryOp::NotEqual),
        [key(keys, words), key(keys, previous)],
    );
    Ok(differs | index.equal(0))
}

/// Where each run of equal elements starts, and its length.
fn runs<T: Element>(sorted: &Array<T>) -> Result<[Array<u64>; 2]> {
    let starts = are_first(sorted)?.nonzero()?;
    let next = Expr::indices(starts.device(), starts.len(), 0) + 1;
    let end = Expr::<u64>::apply(Func::Gather, [starts.graph.table(false)?, next.graph.clone()]);
    let end = next.equal(starts.len() as u64).select(sorted.len() as u64, end);
    let counts = (end - &starts).eval()?;
    Ok([starts, counts])
}

/// What [`unique_all`](Array::unique_all) finds.
#[derive(Clone)]
#[non_exhaustive]
pub struct Unique<T> {
    /// The distinct elements, in ascending order.
    pub values: Array<T>,
    /// Where each first occurs, counted in C order.
    pub indices: Array<u64>,
    /// For each element, its place among the values.
    pub inverse: Array<u64>,
    /// The number of times that each occurs.
    pub counts: Array<u64>,
}

impl<T: Ordered> fmt::Debug for Unique<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unique")
            .field("values", &self.values)
            .field("counts", &self.counts)
            .finish_non_exhaustive()
    }
}

on_both!(
    impl<T: Element> Both<T> {
        /// The distinct elements, as a 1-d array in ascending order.
        ///
        /// Both zeros count as one element, and so does every NaN. The first in C order stands
        /// for the others. It waits for the device, to learn the length of the result.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[30, 10, 30, 20, 30])?;
        /// let distinct = x.unique()?;
        /// assert_eq!(distinct.to_vec()?, [10, 20, 30]);
        /// assert_eq!(x.unique_counts()?.1.to_vec()?, [1, 1, 3]);
        /// assert_eq!(x.unique_inverse()?.1.to_vec()?, [2, 0, 2, 1, 2]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "unique_values", alias = "dedup")]
        pub fn unique(&self) -> Result<Array<T>>
        where
            T: Ordered,
        {
            let sorted = all_sorted::<T>(&self.graph)?;
            sorted.compress(are_first(&sorted)?)
        }

        /// As [`unique`](Self::unique), with the number of times that each element occurs.
        #[doc(alias = "value_counts")]
        pub fn unique_counts(&self) -> Result<(Array<T>, Array<u64>)>
        where
            T: Ordered,
        {
            let sorted = all_sorted::<T>(&self.graph)?;
            let [starts, counts] = runs(&sorted)?;
            Ok((sorted.take(&starts)?, counts))
        }

        /// As [`unique`](Self::unique), with the place of each element among those, in this array's shape.
        pub fn unique_inverse(&self) -> Result<(Array<T>, Array<u64>)>
        where
            T: Ordered,
        {
            let values = self.unique()?;
            let inverse = search(&values.graph, self.graph.clone(), Side::Left)?;
            Ok((values, Array::new(inverse)))
        }

        /// As [`unique`](Self::unique), with the first index, the inverse and the counts.
        pub fn unique_all(&self) -> Result<Unique<T>>
        where
            T: Ordered,
        {
            let flat = Array::<T>::new(eval(&self.graph)?).flatten()?;
            let order = flat.argsort()?;
            let sorted = flat.take(&order)?.eval()?;
            let [starts, counts] = runs(&sorted)?;
            let (values, indices) = (sorted.take(&starts)?.eval()?, order.take(&starts)?);
            let inverse = Array::new(search(
                &values.graph,
                flat.reshape(self.graph.shape())?.graph,
                Side::Left,
            )?);
            Ok(Unique { values, indices, inverse, counts })
        }

        /// Whether each element equals one of `set`, which it sorts. NaN equals nothing.
        #[doc(alias = "in1d")]
        #[track_caller]
        pub fn isin(&self, set: impl ArrayLike<Elem = T>) -> Result<Array<bool>>
        where
            T: Ordered,
        {
            self.graph.check_beside("isin", set.graph())?;
            let sorted = set.into_expr().flatten()?.sorted()?;
            let Some(last) = sorted.len().checked_sub(1) else {
                return Array::full(self.graph.checked_device()?, self.graph.shape(), false);
            };
            let places = Array::<u64>::new(search(&sorted.graph, self.graph.clone(), Side::Left)?);
            let found = sorted.take(places.minimum(last as u64))?;
            Expr::apply(Func::Binary(BinaryOp::Equal), [found.graph, self.graph.clone()]).eval()
        }
    }
);
