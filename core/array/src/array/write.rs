//! Writing to an array, or to a borrowed part of one.

use clarray_core::engine::Node;
use clarray_core::error::Result;
use clarray_core::lower::Func;
use ndarray::SliceInfoElem;

use crate::element::Element;
use crate::expr::Operand;
use crate::promote::FitsIn;
use crate::types::Expr;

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

        /// [`assign_at`](Self::assign_at) of what `update` makes of the elements that are there.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let mut x = Array::from_slice(&device, &[1, 2, 3])?;
        /// x.update_at(s![1..], |old| old * 10)?;
        /// assert_eq!(x.to_vec()?, [1, 20, 30]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn update_at<S: Operand<T, Output: FitsIn<T>>>(
            &mut self,
            slice: impl AsRef<[SliceInfoElem]>,
            update: impl FnOnce(Expr<T>) -> S,
        ) -> Result<()> {
            let mut part = self.slice_mut(slice)?;
            let source = update(Expr::new(part.graph.clone())).into_operand().cast(T::DTYPE);
            part.target().assign("update_at", source)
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
    }
);
