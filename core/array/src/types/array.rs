//! An array, and what it says of itself.

use std::marker::PhantomData;

use clarray_core::device::Device;
use clarray_core::engine::{Frame, Graph};

use crate::element::Element;

/// An n-dimensional array on a [`Device`].
///
/// An array is a value. Clones and views cost O(1) and share memory, and a write copies that
/// memory first if anything else can still see it. So no write ever shows through another array.
///
/// Operators and math functions give a lazy [`Expr`](crate::Expr). Work is queued on the
/// device, and only reading an array waits for it. A failure on the device passes to everything
/// computed from its result, and the next read reports it.
///
/// The result of a reduction, or of a call such as `roll`, is pending at first: its kernel is not
/// queued until something needs the values, and may be merged with the one that does.
///
/// ```
/// use clarray::prelude::*;
///
/// let device = clarray::default_device()?;
/// let mut a = Array::arange(&device, 0, 6, 1)?.reshape([2, 3])?;
/// let before = a.slice(s![1, ..])?;
/// a += 10;
/// assert_eq!(a.t().to_vec()?, [10, 13, 11, 14, 12, 15]);
/// assert_eq!(before.to_vec()?, [3, 4, 5]);
/// # Ok::<(), clarray::Error>(())
/// ```
pub struct Array<T> {
    /// A single view, or the error that has replaced it.
    pub(crate) graph: Graph,
    element: PhantomData<fn() -> T>,
}

impl<T: Element> Array<T> {
    pub(crate) fn new(graph: Graph) -> Array<T> {
        debug_assert_eq!(graph.dtype, T::DTYPE);
        Array { graph, element: PhantomData }
    }

    pub(crate) fn frame(&self) -> Frame<'_> {
        self.graph.frame().expect("an array has a device")
    }

    /// The device that holds the array.
    pub fn device(&self) -> &Device {
        self.graph.device.as_ref().expect("an array has a device")
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.graph.shape()
    }

    /// The distance in elements between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.graph.shown().strides
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.graph.layout.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements follow one another in memory, in C order.
    #[doc(alias = "is_standard_layout", alias = "c_contiguous")]
    pub fn is_contiguous(&self) -> bool {
        self.graph.shown().is_contiguous()
    }
}

impl<T> Clone for Array<T> {
    fn clone(&self) -> Self {
        Array { graph: self.graph.clone(), element: PhantomData }
    }
}
