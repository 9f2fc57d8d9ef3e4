//! Other ways to look at an array's memory. Each takes O(1) and copies nothing, unless it says so.

use clarray_core::device::check_dtype;
use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::layout::Layout;
use clarray_core::shape::{broadcasts_to, check_axes, check_axis, checked_size};
use ndarray::SliceInfoElem;

use crate::axes::{IntoAxes, IntoAxis, IntoShape};
use crate::element::Element;
use crate::number::{Number, Primitive};
use crate::types::Array;

impl<T: Element> Array<T> {
    /// The elements that `s![..]` picks. Axes after the last entry are taken whole.
    ///
    /// The result is a value, so a write to it does not reach this array. For that, use
    /// [`slice_mut`](Self::slice_mut) or [`assign_at`](Self::assign_at).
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
    pub fn slice(&self, slice: impl AsRef<[SliceInfoElem]>) -> Result<Array<T>> {
        Ok(self.with_layout(self.layout().slice(slice.as_ref())?))
    }

    /// The array with its axes in reverse order.
    #[doc(alias = "transpose")]
    pub fn t(&self) -> Array<T> {
        self.with_layout(self.layout().select_axes((0..self.ndim()).rev()))
    }

    /// The same elements in C order under another shape. It copies only if no strides can
    /// describe the result.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
    /// assert_eq!(a.t().reshape([2, 3])?.to_vec()?, [0, 3, 1, 4, 2, 5]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn reshape(&self, shape: impl IntoShape) -> Result<Array<T>> {
        let shape = shape.dims();
        self.check_reshape(&shape)?;
        match self.layout().reshape(&shape) {
            Some(layout) => Ok(self.with_layout(layout)),
            None => {
                let copy = self.eval()?.graph;
                Ok(Array::new(self.graph.users_view(&copy, T::DTYPE, Layout::contiguous(&shape))))
            }
        }
    }

    pub(crate) fn check_reshape(&self, shape: &[usize]) -> Result<()> {
        let (from, own, len) = (self.shape(), self.len(), checked_size(shape, 1)?);
        if len != own {
            let reason = format!("shape {from:?} has {own} elements, and {shape:?} has {len}");
            return Err(invalid("reshape", reason));
        }
        Ok(())
    }

    /// [`reshape`](Self::reshape) to one axis.
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Result<Array<T>> {
        self.reshape(self.len())
    }

    /// The array in C order, which is a copy unless it is so already.
    #[doc(alias = "ascontiguousarray")]
    pub fn to_contiguous(&self) -> Result<Array<T>> {
        self.eval()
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
    pub fn permuted_axes(&self, axes: impl IntoShape) -> Result<Array<T>> {
        let axes = axes.dims();
        check_axes("permuted_axes", &axes, self.shape())?;
        if axes.len() != self.ndim() {
            let reason = format!("{axes:?} does not name each axis of shape {:?}", self.shape());
            return Err(invalid("permuted_axes", reason));
        }
        Ok(self.with_layout(self.layout().select_axes(axes.into_iter())))
    }

    /// The array with two axes exchanged.
    #[doc(alias = "swap_axes", alias = "swapaxes")]
    pub fn swapped_axes(&self, a: impl IntoAxis, b: impl IntoAxis) -> Result<Array<T>> {
        let a = check_axis("swapped_axes", a.axis(), self.shape())?;
        let b = check_axis("swapped_axes", b.axis(), self.shape())?;
        let mut layout = self.layout().clone();
        layout.shape.swap(a, b);
        layout.strides.swap(a, b);
        Ok(self.with_layout(layout))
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
    pub fn insert_axis(&self, axis: impl IntoAxis) -> Result<Array<T>> {
        let axis = axis.axis();
        if axis != self.ndim() {
            check_axis("insert_axis", axis, self.shape())?;
        }
        Ok(self.with_layout(self.layout().with_axis(axis, 1)))
    }

    /// The array without `axis`, which must have length 1.
    pub fn remove_axis(&self, axis: impl IntoAxis) -> Result<Array<T>> {
        let axis = check_axis("remove_axis", axis.axis(), self.shape())?;
        if self.shape()[axis] != 1 {
            let reason = format!("axis {axis} of shape {:?} is not of length 1", self.shape());
            return Err(invalid("remove_axis", reason));
        }
        let others = (0..self.ndim()).filter(|&other| other != axis);
        Ok(self.with_layout(self.layout().select_axes(others)))
    }

    /// The array without its axes of length 1.
    pub fn squeeze(&self) -> Array<T> {
        let longer = (0..self.ndim()).filter(|&axis| self.shape()[axis] != 1);
        self.with_layout(self.layout().select_axes(longer))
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
    pub fn flip(&self, axes: impl IntoAxes) -> Result<Array<T>> {
        let axes = axes.axes();
        check_axes("flip", &axes, self.shape())?;
        let mut layout = self.layout().clone();
        for axis in axes {
            layout.offset += layout.shape[axis].saturating_sub(1) as isize * layout.strides[axis];
            layout.strides[axis] *= -1;
        }
        Ok(self.with_layout(layout))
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
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<Array<T>> {
        let shape = shape.dims();
        if !broadcasts_to(self.shape(), &shape) {
            return Err(shape_mismatch("broadcast_to", self.shape(), &shape));
        }
        checked_size(&shape, 1)?;
        Ok(self.with_layout(self.layout().broadcast(&shape)))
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
    pub fn diagonal(&self, k: isize) -> Result<Array<T>> {
        let Some(row) = self.ndim().checked_sub(2) else {
            return Err(invalid(
                "diagonal",
                format!("shape {:?} has fewer than 2 axes", self.shape()),
            ));
        };
        let shifted = row + usize::from(k > 0);
        let len = self.shape()[shifted];
        let square = self.layout().narrow(shifted, k.unsigned_abs().min(len)..len);
        let mut layout = square.select_axes(0..=row);
        layout.shape[row] = square.shape[row].min(square.shape[row + 1]);
        layout.strides[row] += square.strides[row + 1];
        Ok(self.with_layout(layout))
    }

    /// The parts of the array before and from `index` along `axis`.
    pub fn split_at(&self, axis: impl IntoAxis, index: usize) -> Result<(Array<T>, Array<T>)> {
        let axis = check_axis("split_at", axis.axis(), self.shape())?;
        let len = self.shape()[axis];
        if index > len {
            let reason = format!("{index} is out of bounds for axis {axis} of length {len}");
            return Err(invalid("split_at", reason));
        }
        let part = |range| self.with_layout(self.layout().narrow(axis, range));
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
    #[doc(alias = "unstack")]
    pub fn split(&self, axis: impl IntoAxis, parts: usize) -> Result<Vec<Array<T>>> {
        let axis = check_axis("split", axis.axis(), self.shape())?;
        let len = self.shape()[axis];
        if len.checked_rem(parts) != Some(0) {
            let reason = format!("axis {axis} of length {len} has no {parts} equal parts");
            return Err(invalid("split", reason));
        }
        let (each, mut views) = (len / parts, clarray_core::device::host_buffer(parts)?);
        let part =
            |i: usize| self.with_layout(self.layout().narrow(axis, i * each..(i + 1) * each));
        views.extend((0..parts).map(part));
        Ok(views)
    }
}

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
        let as_view = |array: &Array<T>| {
            let layout = array.layout().resize_elements(from, to)?;
            Some(Array::new(self.graph.users_view(&array.graph, U::DTYPE, layout)))
        };
        checked_size(self.shape(), from)?;
        if from != to && self.shape().last().is_none_or(|len| len * from % to != 0) {
            let (shape, old, new) = (self.shape(), T::DTYPE, U::DTYPE);
            let reason = format!("the last axis of {old} {shape:?} is no whole number of {new}");
            return Err(invalid("reinterpret", reason));
        }
        if let Some(view) = as_view(self) {
            return Ok(view);
        }
        let copy =
            Array::new(clarray_core::engine::copy(self.device(), self.shape(), &self.graph)?);
        Ok(as_view(&copy).expect("a new array has no gaps and no offset"))
    }
}
