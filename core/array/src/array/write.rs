//! Writing to an array, or to a borrowed part of one.

use clarray_core::engine::assign::Target;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::Result;
use clarray_core::lower::Func;
use ndarray::SliceInfoElem;

use crate::algorithms::scatter::scatter;
use crate::axes::IntoAxis;
use crate::element::{Element, Integer};
use crate::expr::{ArrayLike, Lookup, Operand};
use crate::promote::FitsIn;

on_writable!(
    impl<T: Element> Writable<T> {
        /// Sets every element from an array, an expression or a scalar, broadcast to this shape.
        ///
        /// It runs in place unless something other than `source` can still see the memory. If
        /// `source` reads what is being written, it sees the old values, as in NumPy. After an
        /// error the array is as it was.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::from_slice(&device, &[1, 2, 3])?;
        /// x.assign(&x * 10 + x.flip(0)?)?;
        /// assert_eq!(x.to_vec()?, [13, 22, 31]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "fill", alias = "set", alias = "copyto")]
        #[track_caller]
        pub fn assign(&mut self, source: impl Operand<T, Output: FitsIn<T>>) -> Result<()> {
            self.target().assign("assign", source.into_operand().cast(T::DTYPE))
        }

        /// [`assign`](Self::assign) to the elements that `s![..]` picks.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::from_slice(&device, &[1, 2, 3, 4, 5])?;
        /// x.assign_at(s![1..], x.slice(s![1..])? + x.slice(s![..-1])?)?;
        /// assert_eq!(x.to_vec()?, [1, 3, 5, 7, 9]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn assign_at(
            &mut self,
            slice: impl AsRef<[SliceInfoElem]>,
            source: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let source = source.into_operand().cast(T::DTYPE);
            self.slice_mut(slice)?.target().assign("assign_at", source)
        }

        /// [`assign`](Self::assign) only where `mask` is true. The mask and the source both
        /// broadcast to this shape.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::from_slice(&device, &[1.0f32, f32::NAN])?;
        /// x.assign_where(x.is_nan(), 0.0)?;
        /// assert_eq!(x.to_vec()?, [1.0, 0.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "putmask")]
        #[track_caller]
        pub fn assign_where(
            &mut self,
            mask: impl Operand<bool, Output = bool>,
            source: impl Operand<T, Output: FitsIn<T>>,
        ) -> Result<()> {
            let args =
                [mask.into_operand(), source.into_operand().cast(T::DTYPE), self.graph.clone()];
            self.target()
                .assign("assign_where", Node::apply("assign_where", Func::Select, T::DTYPE, args))
        }

        /// Sets the elements in C order from `data`, which must have exactly their number.
        #[track_caller]
        pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
            self.target().copy_from_slice(data)
        }

        /// Writes `values`, broadcast to the shape of `indices`, to the elements that
        /// [`take`](crate::array::Array::take) would read.
        ///
        /// If an index appears twice, either value may stay. One that is out of bounds touches
        /// no memory, and makes reads of this array an error, until
        /// [`take_error`](crate::array::Array::take_error) takes that.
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

        /// [`put`](Self::put) to the elements that [`take_axis`](crate::array::Array::take_axis) would read.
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

        /// [`put`](Self::put) to the elements that [`take_along_axis`](crate::array::Array::take_along_axis)
        /// would read.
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
