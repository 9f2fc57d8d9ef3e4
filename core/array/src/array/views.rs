//! Other ways to look at an array or an expression. Each takes O(1) and copies nothing, unless it
//! says so.

use clarray_core::device::{check_dtype, host_buffer};
use clarray_core::engine::{self, Frame, Graph};
use clarray_core::error::{Result, invalid, invalid_here};
use clarray_core::layout::Layout;
use clarray_core::shape::{check_axis, checked_size};
use ndarray::SliceInfoElem;

use crate::axes::{IntoAxes, IntoAxis, IntoNewShape, IntoShape};
use crate::element::Element;
use crate::number::{Number, Primitive};
use crate::types::{Array, Expr};

/// A view that has nothing to check. An expression that holds an error stays as it is.
fn viewed(graph: &Graph, view: fn(&Layout) -> Layout) -> Graph {
    graph.frame().map_or_else(|_| graph.clone(), |frame| frame.view(view(frame.layout())))
}

impl<T: Element> Array<T> {
    const IS_ARRAY: bool = true;
}

impl<T: Element> Expr<T> {
    const IS_ARRAY: bool = false;
}

on_both!(
    impl<T: Element> Both<T> {
        /// The elements that `s![..]` picks. Axes after the last entry are taken whole.
        ///
        /// The result is a value, so a write to it does not reach this array. For that, use
        /// [`slice_mut`](Array::slice_mut) or [`assign_at`](Array::assign_at).
        ///
        /// Slices mean what they do in `ndarray`. A negative index counts from the end, and a
        /// negative step walks the range backwards, so `s![1..4;-1]` is elements 3, 2 and 1. An
        /// index or a range out of bounds is an error.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 12, 1)?.reshape([3, 4])?;
        /// assert_eq!(a.slice(s![-1, ..;2])?.to_vec()?, [8, 10]);
        /// assert_eq!(a.slice(s![..;-1, 0])?.to_vec()?, [8, 4, 0]);
        /// assert_eq!(a.slice(s![1])?.to_vec()?, [4, 5, 6, 7]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "index_axis")]
        #[track_caller]
        pub fn slice(&self, slice: impl AsRef<[SliceInfoElem]>) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().slice(slice.as_ref())?)))
        }

        /// [`slice`](Self::slice) as an expression, so that a stencil needs no `?` for each of its points.
        ///
        /// A bad slice gives an error when the expression runs, with the file and line of this call.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let u = Array::from_slice(&device, &[1, 4, 9, 16])?;
        /// let second = u.at(s![2..]) - u.at(s![1..-1]) * 2 + u.at(s![..-2]);
        /// assert_eq!(second.to_vec()?, [2, 2]);
        /// assert_eq!(second.at(s![0]).item()?, 2);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn at(&self, slice: impl AsRef<[SliceInfoElem]>) -> Expr<T> {
            Expr::or_failed(self.slice(slice).map(|view| view.graph))
        }

        /// The array with its axes in reverse order.
        #[doc(alias = "transpose")]
        pub fn t(&self) -> Self {
            Self::new(viewed(&self.graph, Layout::transposed))
        }

        /// The same elements in C order under another shape. An array is copied only if no strides
        /// can describe the result. One length of a tuple may be `..`, which takes what the others leave.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
        /// assert_eq!(a.t().reshape([2, 3])?.to_vec()?, [0, 3, 1, 4, 2, 5]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn reshape(&self, shape: impl IntoNewShape) -> Result<Self> {
            let frame = self.graph.frame()?;
            let shape = frame.layout().check_reshape(shape.lengths())?;
            frame.reshape(&shape, Self::IS_ARRAY).map(Self::new)
        }

        /// [`reshape`](Self::reshape) to one axis.
        #[doc(alias = "ravel")]
        pub fn flatten(&self) -> Result<Self> {
            self.reshape(self.graph.layout.len())
        }

        /// The array in C order, which is a copy unless it is so already.
        #[doc(alias = "ascontiguousarray")]
        pub fn to_contiguous(&self) -> Result<Array<T>> {
            self.eval()
        }

        /// The values in C order, in memory of their own. So it never keeps a larger array alive.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 6, 1)?;
        /// assert_eq!(a.at(s![4..]).to_owned()?.to_vec()?, [4, 5]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "copy")]
        pub fn to_owned(&self) -> Result<Array<T>> {
            engine::copy(self.graph.checked_device()?, self.graph.shape(), &self.graph)
                .map(Array::new)
        }

        /// The array whose axis `i` is this one's axis `axes[i]`.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::<u8>::zeros(&device, [2, 3, 4])?;
        /// assert_eq!(a.permuted_axes([2, 0, 1])?.shape(), [4, 2, 3]);
        /// assert_eq!(a.swapped_axes(0, 1)?.shape(), [3, 2, 4]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "permute", alias = "permute_dims")]
        #[track_caller]
        pub fn permuted_axes(&self, axes: impl IntoAxes) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().permuted_axes(&axes.axes())?)))
        }

        /// The array with two axes exchanged.
        #[doc(alias = "swap_axes", alias = "swapaxes")]
        #[track_caller]
        pub fn swapped_axes(&self, a: impl IntoAxis, b: impl IntoAxis) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().swapped_axes(a.axis(), b.axis())?)))
        }

        /// The array with one axis moved to another place, and the others in their order.
        #[doc(alias = "moveaxis")]
        #[track_caller]
        pub fn moved_axis(&self, from: impl IntoAxis, to: impl IntoAxis) -> Result<Self> {
            let (frame, shape) = (self.graph.frame()?, self.graph.shape());
            let (from, to) = (
                check_axis("moved_axis", from.axis(), shape)?,
                check_axis("moved_axis", to.axis(), shape)?,
            );
            let mut axes = Vec::from_iter((0..shape.len()).filter(|&axis| axis != from));
            axes.insert(to, from);
            Ok(Self::new(frame.view(frame.layout().select_axes(axes.into_iter()))))
        }

        /// The array with a new axis of length 1 before `axis`, or last if `axis` is `ndim()`.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[1, 2])?;
        /// assert_eq!((x.insert_axis(1)? * &x).to_vec()?, [1, 2, 2, 4]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "expand_dims", alias = "unsqueeze")]
        #[track_caller]
        pub fn insert_axis(&self, axis: impl IntoAxis) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().insert_axis(axis.axis())?)))
        }

        /// The array without `axis`, which must have length 1.
        #[track_caller]
        pub fn remove_axis(&self, axis: impl IntoAxis) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().remove_axis(axis.axis())?)))
        }

        /// The array without its axes of length 1.
        pub fn squeeze(&self) -> Self {
            Self::new(viewed(&self.graph, Layout::squeezed))
        }

        /// The array reversed along one axis or several.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
        /// assert_eq!(a.flip(1)?.to_vec()?, [2, 1, 0, 5, 4, 3]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "invert_axis")]
        #[track_caller]
        pub fn flip(&self, axes: impl IntoAxes) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().flip(&axes.axes())?)))
        }

        /// The array stretched to `shape` by NumPy's rule. Operators do this by themselves.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let row = Array::from_slice(&device, &[1, 2])?;
        /// assert_eq!(row.broadcast_to([2, 2])?.to_vec()?, [1, 2, 1, 2]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "broadcast")]
        #[track_caller]
        pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().broadcast_to(&shape.dims())?)))
        }

        /// Diagonal `k` of the last two axes, which it replaces. A positive `k` lies above the main
        /// one.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 9, 1)?.reshape([3, 3])?;
        /// assert_eq!(a.diagonal(0)?.to_vec()?, [0, 4, 8]);
        /// assert_eq!(a.diagonal(-1)?.to_vec()?, [3, 7]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "diag")]
        #[track_caller]
        pub fn diagonal(&self, k: isize) -> Result<Self> {
            let frame = self.graph.frame()?;
            Ok(Self::new(frame.view(frame.layout().diagonal(k)?)))
        }

        /// The parts of the array before and from `index` along `axis`.
        #[track_caller]
        pub fn split_at(&self, axis: impl IntoAxis, index: usize) -> Result<(Self, Self)> {
            let (frame, shape) = (self.graph.frame()?, self.graph.shape());
            let axis = check_axis("split_at", axis.axis(), shape)?;
            let len = shape[axis];
            if index > len {
                let reason = format!("{index} is out of bounds for axis {axis} of length {len}");
                return Err(invalid_here("split_at", reason));
            }
            let part = |range| Self::new(frame.view(frame.layout().narrow(axis, range)));
            Ok((part(0..index), part(index..len)))
        }

        /// The array cut along `axis` into `parts` of equal length, which must divide it.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
        /// assert_eq!(a.split(1, 3)?[2].to_vec()?, [2, 5]);
        /// assert_eq!(a.split_at(1, 1)?.1.shape(), [2, 2]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[track_caller]
        pub fn split(&self, axis: impl IntoAxis, parts: usize) -> Result<Vec<Self>> {
            let (frame, shape) = (self.graph.frame()?, self.graph.shape());
            let axis = check_axis("split", axis.axis(), shape)?;
            let len = shape[axis];
            if len.checked_rem(parts) != Some(0) {
                let reason = format!("axis {axis} of length {len} has no {parts} equal parts");
                return Err(invalid_here("split", reason));
            }
            let (each, mut views) = (len / parts, host_buffer(parts)?);
            let part = |i: usize| {
                Self::new(frame.view(frame.layout().narrow(axis, i * each..(i + 1) * each)))
            };
            views.extend((0..parts).map(part));
            Ok(views)
        }

        /// The slice at each index of `axis`, without that axis. It undoes [`stack`](crate::stack).
        #[track_caller]
        pub fn unstack(&self, axis: impl IntoAxis) -> Result<Vec<Self>> {
            let (frame, shape) = (self.graph.frame()?, self.graph.shape());
            let axis = check_axis("unstack", axis.axis(), shape)?;
            let (mut views, others) =
                (host_buffer(shape[axis])?, || (0..shape.len()).filter(|&other| other != axis));
            let slice = |at| {
                Self::new(frame.view(frame.layout().narrow(axis, at..at + 1).select_axes(others())))
            };
            views.extend((0..shape[axis]).map(slice));
            Ok(views)
        }
    }
);

impl<T: Primitive> Array<T> {
    /// The same bytes as elements of `U`, in the host's byte order.
    ///
    /// If the sizes differ, the last axis grows or shrinks to match, and the array is copied
    /// first if that axis has gaps or is not aligned for `U`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1.0f32, 2.0])?;
    /// assert_eq!(x.reinterpret::<u32>()?.to_vec()?, [0x3f80_0000, 0x4000_0000]);
    /// assert_eq!(x.reinterpret::<Complex32>()?.to_vec()?, [Complex::new(1.0, 2.0)]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "view", alias = "bitcast")]
    pub fn reinterpret<U: Number>(&self) -> Result<Array<U>> {
        check_dtype(self.device(), U::DTYPE)?;
        let (from, to) = (T::DTYPE.size(), U::DTYPE.size());
        let as_view = |frame: Frame<'_>| {
            Some(Array::new(frame.view_as(U::DTYPE, frame.layout().resize_elements(from, to)?)))
        };
        checked_size(self.shape(), from)?;
        if from != to && self.shape().last().is_none_or(|len| len * from % to != 0) {
            let (shape, old, new) = (self.shape(), T::DTYPE, U::DTYPE);
            let reason = format!("the last axis of {old} {shape:?} is no whole number of {new}");
            return Err(invalid("reinterpret", reason));
        }
        if let Some(view) = as_view(self.frame()) {
            return Ok(view);
        }
        Ok(as_view(self.frame().copied()?).expect("a new array has no gaps and no offset"))
    }
}

impl<T: Primitive> Expr<T> {
    /// [`Array::reinterpret`] of the values, which are stored when the result is used.
    #[doc(alias = "view", alias = "bitcast")]
    pub fn reinterpret<U: Number>(&self) -> Result<Expr<U>> {
        self.pending()?.reinterpret().map(Expr::from)
    }
}
