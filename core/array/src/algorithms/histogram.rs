//! Counting and summing into bins.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::assign::Target;
use clarray_core::engine::{Graph, Node, common};
use clarray_core::error::{Result, shape_mismatch};
use clarray_core::lower::{Func, formulas};
use clarray_core::shape::{broadcasts_to, checked_size};

use super::Bins;
use super::scatter_add::scatter_add;
use crate::axes::IntoAxis;
use crate::expr::{ArrayLike, Lookup, Operand};
use crate::number::{Integer, Number, Primitive, Real};
use crate::promote::FitsIn;
use crate::types::{Array, Expr};

/// The sum of the weights in each of `count` bins. A position past the last is left out.
#[track_caller]
fn sum_into_bins<S: Number>(
    operation: &'static str,
    positions: Graph,
    count: usize,
    weights: Graph,
) -> Result<Array<S>> {
    let device = positions.checked_device()?;
    positions.check_beside(operation, &weights)?;
    if !broadcasts_to(weights.shape(), positions.shape()) {
        return Err(shape_mismatch(operation, positions.shape(), weights.shape()));
    }
    let mut sums = Array::<S>::zeros(device, count)?;
    scatter_add(sums.target(), |_| Ok(positions.clone()), weights.cast(S::DTYPE))?;
    Ok(sums)
}

#[track_caller]
fn sum_into_cells<T: Real, S: Number>(
    operation: &'static str,
    [x, y]: [Expr<T>; 2],
    bins: [&Bins<T>; 2],
    weights: Graph,
) -> Result<Array<S>> {
    common(operation, &[x.graph.clone(), y.graph.clone()])?;
    let (shape, row, column) = (bins.map(Bins::count), bins[0].locate(x)?, bins[1].locate(y)?);
    let (count, width) = (checked_size(&shape, 1)?, shape[1] as u64);
    // A row that is out of range leads past the last cell by itself.
    let cells =
        column.less(width).select(row * width + &column, count as u64).minimum(count as u64);
    sum_into_bins(operation, cells.graph, count, weights)?.reshape(shape)
}

#[track_caller]
fn add_at(
    operation: &'static str,
    target: Target<'_>,
    lookup: Lookup,
    values: Graph,
) -> Result<()> {
    target.check_source(operation, &lookup.shape, &values)?;
    let values = values.cast(target.current().dtype);
    scatter_add(target, |array| lookup.positions(array), values)
}

fn one() -> Graph {
    Node::literal(Literal::of(Prim::U64, 1.0))
}

/// Indices as positions, which report one that is not below `bins`.
fn checked(indices: &Graph, bins: usize) -> Graph {
    let args = [indices.clone(), Node::scalar(bins as u64)];
    Expr::<u64>::apply(Func::Formula(&formulas::BIN), args).graph
}

on_both!(
    impl<T: Integer> Both<T> {
        /// How often each integer from 0 to `bins - 1` occurs.
        ///
        /// One that is negative or too large makes the next read of the result an error.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[2, 0, 2, 2])?;
        /// assert_eq!(x.bincount(4)?.to_vec()?, [1, 0, 3, 0]);
        /// assert!(x.bincount(2)?.to_vec().is_err());
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn bincount(&self, bins: usize) -> Result<Array<u64>> {
            sum_into_bins("bincount", checked(&self.graph, bins), bins, one())
        }

        /// As [`bincount`](Self::bincount), with each element counting for its weight.
        ///
        /// The weights broadcast to this shape, and are summed in the type that
        /// [`sum`](Self::sum) uses. Floats are summed as by
        /// [`scatter_add`](Array::scatter_add).
        #[track_caller]
        pub fn bincount_weighted<W: ArrayLike<Elem: Primitive>>(
            &self,
            bins: usize,
            weights: W,
        ) -> Result<Array<<W::Elem as Primitive>::Sum>> {
            sum_into_bins(
                "bincount_weighted",
                checked(&self.graph, bins),
                bins,
                weights.into_graph(),
            )
        }
    }
);

on_both!(
    impl<T: Real> Both<T> {
        /// How many elements lie in each of the [`Bins`]. NaN, and anything else that lies in
        /// none of them, is left out.
        pub fn histogram(&self, bins: &Bins<T>) -> Result<Array<u64>> {
            sum_into_bins("histogram", bins.locate(self.into())?.graph, bins.count(), one())
        }

        /// As [`histogram`](Self::histogram), with weights that are treated as in
        /// [`bincount_weighted`](Array::bincount_weighted).
        ///
        /// ```
        /// # use clarray::{Bins, prelude::*};
        /// # let device = clarray::default_device()?;
        /// let ages = Array::from_slice(&device, &[4u8, 30, 17, 18])?;
        /// let fares = Array::from_slice(&device, &[1.0f32, 4.0, 2.0, 4.0])?;
        /// let income = ages.histogram_weighted(&Bins::from_edges(&[0, 18, 120])?, &fares)?;
        /// assert_eq!(income.to_vec()?, [3.0, 8.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn histogram_weighted<W: ArrayLike<Elem: Primitive>>(
            &self,
            bins: &Bins<T>,
            weights: W,
        ) -> Result<Array<<W::Elem as Primitive>::Sum>> {
            let positions = bins.locate(self.into())?.graph;
            sum_into_bins("histogram_weighted", positions, bins.count(), weights.into_graph())
        }

        /// The number of pairs of this array and `y` in each cell, with a row for each of the first bins.
        #[doc(alias = "histogram2d")]
        #[track_caller]
        pub fn histogram_2d(
            &self,
            y: impl ArrayLike<Elem = T>,
            bins: [&Bins<T>; 2],
        ) -> Result<Array<u64>> {
            sum_into_cells("histogram_2d", [self.into(), y.into_expr()], bins, one())
        }

        /// As [`histogram_2d`](Self::histogram_2d), with the sum of the weights in each cell.
        #[track_caller]
        pub fn histogram_2d_weighted<W: ArrayLike<Elem: Primitive>>(
            &self,
            y: impl ArrayLike<Elem = T>,
            bins: [&Bins<T>; 2],
            weights: W,
        ) -> Result<Array<<W::Elem as Primitive>::Sum>> {
            sum_into_cells(
                "histogram_2d_weighted",
                [self.into(), y.into_expr()],
                bins,
                weights.into_graph(),
            )
        }
    }
);

on_writable!(
    impl<T: Number> Writable<T> {
        /// Adds `values` to the elements that [`put`](Self::put) would write. Where an index
        /// appears several times, every value is added.
        ///
        /// A sum of floats is at least as accurate as [`sum`](Array::sum), and has the same bits
        /// on every device and for any order of the values.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::from_slice(&device, &[100, 200])?;
        /// x.scatter_add(Array::from_slice(&device, &[1, 0, 1])?, 5)?;
        /// assert_eq!(x.to_vec()?, [105, 210]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "add_at")]
        #[track_caller]
        pub fn scatter_add(
            &mut self,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let lookup = Lookup::flat("scatter_add", &self.graph, indices.into_graph())?;
            add_at("scatter_add", self.target(), lookup, values.into_operand())
        }

        /// [`scatter_add`](Self::scatter_add) to the elements that [`put_axis`](Self::put_axis)
        /// would write.
        #[doc(alias = "index_add")]
        #[track_caller]
        pub fn scatter_add_axis(
            &mut self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            const NAME: &str = "scatter_add_axis";
            let lookup = Lookup::axis(NAME, &self.graph, axis.axis(), indices.into_graph())?;
            add_at(NAME, self.target(), lookup, values.into_operand())
        }

        /// [`scatter_add`](Self::scatter_add) to the elements that
        /// [`put_along_axis`](Self::put_along_axis) would write.
        #[track_caller]
        pub fn scatter_add_along_axis(
            &mut self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            const NAME: &str = "scatter_add_along_axis";
            let lookup = Lookup::along(NAME, &self.graph, axis.axis(), indices.into_graph())?;
            add_at(NAME, self.target(), lookup, values.into_operand())
        }
    }
);
