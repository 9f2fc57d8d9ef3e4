//! Making arrays, from host data or from a rule.

use clarray_core::device::Device;
use clarray_core::engine::Node;
use clarray_core::error::{Result, invalid};
use clarray_core::layout::Layout;
use clarray_core::shape::checked_size;
use ndarray::{ArrayRef, Dimension};

use crate::axes::IntoShape;
use crate::element::Element;
use crate::number::{Float, Primitive, Real};
use crate::types::{Array, Expr};

impl<T: Element> Array<T> {
    /// A 1-d array that holds a copy of `data`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// let x = Array::from_slice(&clarray::default_device()?, &[1.0f32, 2.0])?;
    /// assert_eq!(x.shape(), [2]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "asarray")]
    pub fn from_slice(device: &Device, data: &[T]) -> Result<Array<T>> {
        Node::upload(device, &[data.len()], data).map(Array::new)
    }

    /// A copy of `data`, which fills `shape` in C order.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::from_shape_slice(&device, [2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(a.slice(s![1])?.to_vec()?, [4, 5, 6]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "from_shape_vec")]
    pub fn from_shape_slice(
        device: &Device,
        shape: impl IntoShape,
        data: &[T],
    ) -> Result<Array<T>> {
        let shape = shape.dims();
        if checked_size(&shape, 1)? != data.len() {
            let reason = format!("{} elements do not fill shape {shape:?}", data.len());
            return Err(invalid("from_shape_slice", reason));
        }
        Node::upload(device, &shape, data).map(Array::new)
    }

    /// A copy of an `ndarray` array or view, in any layout.
    ///
    /// Memory without gaps is sent as it lies and keeps its order, such as Fortran's.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let host = clarray::ndarray::array![[1, 2, 3], [4, 5, 6]];
    /// let a = Array::from_ndarray(&device, &host.t())?;
    /// assert_eq!(a.to_ndarray()?, host.t().into_dyn());
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(device: &Device, array: &ArrayRef<T, D>) -> Result<Array<T>> {
        let Some(memory) = array.as_slice_memory_order().filter(|_| !array.is_empty()) else {
            // The room is claimed first, since a broadcast view can stand for any size.
            let copy = Node::allocate(device, T::DTYPE, array.shape())?;
            let mut elements = clarray_core::device::host_buffer(array.len())?;
            array.iter().for_each(|&element| elements.push(element));
            // SAFETY: nobody else has seen the storage.
            unsafe { copy.storage()?.write(0, &elements) }?;
            return Ok(Array::new(copy));
        };
        let (shape, strides) = (array.shape().into(), array.strides().into());
        let mut layout = Layout { shape, strides, offset: 0 };
        layout.offset = -layout.extent().start;
        Ok(Array::new(Array::from_slice(device, memory)?.graph.view(layout.anchored())))
    }

    /// An array with `value` everywhere. [`Expr::full`] is the form that takes no memory.
    pub fn full(device: &Device, shape: impl IntoShape, value: T) -> Result<Array<T>> {
        Expr::full(device, shape, value).eval()
    }
}

impl<T: Primitive> Array<T> {
    /// An array of zeros, or of `false`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::<f32>::zeros(&device, [2, 3])?;
    /// assert_eq!((a.shape(), a.to_vec()?), (&[2, 3][..], vec![0.0; 6]));
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn zeros(device: &Device, shape: impl IntoShape) -> Result<Array<T>> {
        Array::full(device, shape, T::default())
    }

    /// An array of ones, or of `true`.
    pub fn ones(device: &Device, shape: impl IntoShape) -> Result<Array<T>> {
        Array::full(device, shape, T::UNIT)
    }

    /// The identity matrix of `n` rows. [`Expr::eye`] is the form that takes no memory.
    #[doc(alias = "identity")]
    pub fn eye(device: &Device, n: usize) -> Result<Array<T>> {
        Expr::eye(device, n).eval()
    }
}

on_both!(
    impl<T: Element> Both<T> {
        /// An array of this shape, on this device, with `value` everywhere.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[1, 2])?;
        /// assert_eq!(x.full_like(7)?.to_vec()?, [7, 7]);
        /// assert_eq!(x.zeros_like()?.to_vec()?, [0, 0]);
        /// assert_eq!(x.cast::<f32>().ones_like()?.to_vec()?, [1.0, 1.0]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        pub fn full_like(&self, value: T) -> Result<Array<T>> {
            Array::full(self.graph.checked_device()?, self.graph.shape(), value)
        }
    }
);

on_both!(
    impl<T: Primitive> Both<T> {
        /// [`full_like`](Self::full_like) with zero, or `false`.
        pub fn zeros_like(&self) -> Result<Array<T>> {
            self.full_like(T::default())
        }

        /// [`full_like`](Self::full_like) with one, or `true`.
        pub fn ones_like(&self) -> Result<Array<T>> {
            self.full_like(T::UNIT)
        }
    }
);

impl<T: Real> Array<T> {
    /// [`Expr::arange`], evaluated.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// assert_eq!(Array::arange(&device, 10, 0, -3)?.to_vec()?, [10, 7, 4, 1]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "range")]
    pub fn arange(device: &Device, start: T, stop: T, step: T) -> Result<Array<T>> {
        Expr::arange(device, start, stop, step).eval()
    }
}

impl<T: Float> Array<T> {
    /// [`Expr::linspace`], evaluated.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// assert_eq!(Array::linspace(&device, 0.0f32, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn linspace(device: &Device, start: T, end: T, n: usize) -> Result<Array<T>> {
        Expr::linspace(device, start, end, n).eval()
    }
}
