//! Writing to the elements that an array of indices names.

use clarray_core::engine::Graph;
use clarray_core::engine::assign::Target;
use clarray_core::error::Result;

use super::scatter::scatter;
use crate::axes::IntoAxis;
use crate::element::Element;
use crate::expr::{ArrayLike, Lookup, Operand};
use crate::number::Integer;
use crate::promote::FitsIn;

on_writable!(
    impl<T: Element> Writable<T> {
        /// Writes `values`, broadcast to the shape of `indices`, to the elements that
        /// [`take`](crate::Array::take) would read.
        ///
        /// If an index appears twice, either value may stay. One that is out of bounds touches
        /// no memory, and makes reads of this array an error, until
        /// [`take_error`](crate::Array::take_error) takes that.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::<i32>::zeros(&device, 4)?;
        /// x.put(Array::from_slice(&device, &[3, 1])?, Array::from_slice(&device, &[30, 10])?)?;
        /// assert_eq!(x.to_vec()?, [0, 10, 0, 30]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "scatter", alias = "multi_put")]
        #[track_caller]
        pub fn put(
            &mut self,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let lookup = Lookup::flat("put", &self.graph, indices.into_graph())?;
            put(self.target(), "put", lookup, values.into_operand())
        }

        /// [`put`](Self::put) to the elements that [`take_at`](crate::Array::take_at) would read.
        #[track_caller]
        pub fn put_at<I: ArrayLike<Elem: Integer>, const N: usize>(
            &mut self,
            indices: [I; N],
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let lookup = Lookup::at("put_at", &self.graph, &indices.map(I::into_graph))?;
            put(self.target(), "put_at", lookup, values.into_operand())
        }

        /// [`put`](Self::put) to the elements that [`take_axis`](crate::Array::take_axis) would
        /// read.
        #[track_caller]
        pub fn put_axis(
            &mut self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let lookup = Lookup::axis("put_axis", &self.graph, axis.axis(), indices.into_graph())?;
            put(self.target(), "put_axis", lookup, values.into_operand())
        }

        /// [`put`](Self::put) to the elements that
        /// [`take_along_axis`](crate::Array::take_along_axis) would read.
        #[track_caller]
        pub fn put_along_axis(
            &mut self,
            axis: impl IntoAxis,
            indices: impl ArrayLike<Elem: Integer>,
            values: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            const NAME: &str = "put_along_axis";
            let lookup = Lookup::along(NAME, &self.graph, axis.axis(), indices.into_graph())?;
            put(self.target(), NAME, lookup, values.into_operand())
        }
    }
);

#[track_caller]
fn put(target: Target<'_>, operation: &'static str, lookup: Lookup, values: Graph) -> Result<()> {
    target.check_source(operation, &lookup.shape, &values)?;
    let values = values.cast(target.current().dtype);
    scatter(target, |array| lookup.positions(array), values)
}
