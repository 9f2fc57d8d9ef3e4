//! A part of an array, borrowed for writing.

use std::fmt;
use std::ops::Deref;

use clarray_core::engine::Graph;
use clarray_core::engine::assign::{Target, Window};
use clarray_core::error::{Result, invalid};
use clarray_core::layout::Layout;
use ndarray::SliceInfoElem;

use super::Array;
use crate::axes::{IntoAxes, IntoAxis, IntoNewShape};
use crate::element::Element;

/// A part of an array that can be written, from [`Array::slice_mut`].
///
/// It is written as an array is, and reads as one through `Deref`. Its views, such as
/// [`flip`](Self::flip) and [`reshape`](Self::reshape), take its place and write to the same array.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let mut a = Array::<i32>::zeros(&device, 5)?;
/// let mut even = a.slice_mut(s![..;2])?;
/// even.copy_from_slice(&[1, 2, 3])?;
/// even *= 10;
/// assert_eq!(a.to_vec()?, [10, 0, 20, 0, 30]);
/// # Ok::<(), clarray::Error>(())
/// ```
pub struct ArrayViewMut<'a, T> {
    array: &'a mut Graph,
    /// The views that this one was cut from, which must follow the array if it is copied.
    outer: Vec<Window<'a>>,
    view: Array<T>,
    /// Where the part will lie if the array has to be copied before a write.
    in_copy: Layout,
}

impl<T: Element> Array<T> {
    /// The elements that [`slice`](Self::slice) picks, borrowed for writing.
    #[track_caller]
    pub fn slice_mut(&mut self, slice: impl AsRef<[SliceInfoElem]>) -> Result<ArrayViewMut<'_, T>> {
        let (whole, part) = (&self.graph.layout, self.graph.layout.slice(slice.as_ref())?);
        let in_copy = match whole.is_all_of(self.shape()) {
            true => part.clone(),
            false => Layout::contiguous(self.shape()).slice(slice.as_ref())?,
        };
        let view = Array::new(self.graph.window(part));
        Ok(ArrayViewMut { array: &mut self.graph, outer: Vec::new(), view, in_copy })
    }

    #[track_caller]
    pub(crate) fn target(&mut self) -> Target<'_> {
        Target::new(&mut self.graph, Vec::new())
    }
}

impl<T: Element> ArrayViewMut<'_, T> {
    /// A part of this part.
    #[track_caller]
    pub fn slice_mut(&mut self, slice: impl AsRef<[SliceInfoElem]>) -> Result<ArrayViewMut<'_, T>> {
        let view = Array::new(self.graph.window(self.graph.layout.slice(slice.as_ref())?));
        let in_copy = self.in_copy.slice(slice.as_ref())?;
        let (array, outer) = self.windows();
        Ok(ArrayViewMut { array, outer, view, in_copy })
    }

    /// The whole array, and each part of it down to this one.
    fn windows(&mut self) -> (&mut Graph, Vec<Window<'_>>) {
        let own = Window { view: &mut self.view.graph, in_copy: &self.in_copy };
        (self.array, self.outer.iter_mut().map(Window::reborrow).chain([own]).collect())
    }

    #[track_caller]
    pub(crate) fn target(&mut self) -> Target<'_> {
        let (array, windows) = self.windows();
        Target::new(array, windows)
    }

    fn viewed(self, view: impl Fn(&Layout) -> Result<Layout>) -> Result<Self> {
        let part = Array::new(self.graph.window(view(&self.graph.layout)?));
        Ok(ArrayViewMut { view: part, in_copy: view(&self.in_copy)?.anchored(), ..self })
    }

    /// [`Array::reshape`], for writing.
    ///
    /// It is an error if strides cannot describe the result, as for the rows of a part that has
    /// only some columns: a copy would lose what is written.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let mut a = Array::<i32>::zeros(&device, 5)?;
    /// let row = Array::from_slice(&device, &[1, 2])?;
    /// a.slice_mut(s![1..])?.reshape([2, 2])?.flip(1)?.assign(row)?;
    /// assert_eq!(a.to_vec()?, [0, 2, 1, 2, 1]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[track_caller]
    pub fn reshape(mut self, shape: impl IntoNewShape) -> Result<Self> {
        let shape = self.in_copy.check_reshape(shape.lengths())?;
        if self.in_copy.reshape(&shape).is_none() {
            let reason = format!(
                "no strides give this part from `slice_mut` the shape {shape:?}, and a copy would \
                 lose writes; reshape the source of the write to {:?} instead",
                self.view.shape()
            );
            return Err(invalid("reshape", reason));
        }
        if self.graph.layout.reshape(&shape).is_none() {
            let (array, windows) = self.windows();
            Target::unwatched(array, windows).detach()?;
        }
        self.viewed(|part| Ok(part.reshape(&shape).expect("strides can say so")))
    }

    /// [`reshape`](Self::reshape) to one axis.
    pub fn flatten(self) -> Result<Self> {
        let len = self.view.len();
        self.reshape(len)
    }

    /// [`Array::t`], for writing.
    pub fn t(self) -> Self {
        self.viewed(|part| Ok(part.transposed())).expect("it has nothing to check")
    }

    /// [`Array::squeeze`], for writing.
    pub fn squeeze(self) -> Self {
        self.viewed(|part| Ok(part.squeezed())).expect("it has nothing to check")
    }

    // Each of these first tries its view outside a closure, where an error can name the caller.

    /// [`Array::permuted_axes`], for writing.
    #[track_caller]
    pub fn permuted_axes(self, axes: impl IntoAxes) -> Result<Self> {
        let axes = axes.axes();
        self.view.graph.layout.permuted_axes(&axes[..])?;
        self.viewed(|part| part.permuted_axes(&axes[..]))
    }

    /// [`Array::swapped_axes`], for writing.
    #[track_caller]
    pub fn swapped_axes(self, a: impl IntoAxis, b: impl IntoAxis) -> Result<Self> {
        let (a, b) = (a.axis(), b.axis());
        self.view.graph.layout.swapped_axes(a, b)?;
        self.viewed(|part| part.swapped_axes(a, b))
    }

    /// [`Array::insert_axis`], for writing.
    #[track_caller]
    pub fn insert_axis(self, axis: impl IntoAxis) -> Result<Self> {
        let axis = axis.axis();
        self.view.graph.layout.insert_axis(axis)?;
        self.viewed(|part| part.insert_axis(axis))
    }

    /// [`Array::remove_axis`], for writing.
    #[track_caller]
    pub fn remove_axis(self, axis: impl IntoAxis) -> Result<Self> {
        let axis = axis.axis();
        self.view.graph.layout.remove_axis(axis)?;
        self.viewed(|part| part.remove_axis(axis))
    }

    /// [`Array::flip`], for writing.
    #[track_caller]
    pub fn flip(self, axes: impl IntoAxes) -> Result<Self> {
        let axes = axes.axes();
        self.view.graph.layout.flip(&axes[..])?;
        self.viewed(|part| part.flip(&axes[..]))
    }

    /// [`Array::diagonal`], for writing.
    pub fn diagonal(self, k: isize) -> Result<Self> {
        self.viewed(|part| part.diagonal(k))
    }
}

pub(crate) mod private {
    use clarray_core::engine::assign::Target;

    pub trait AsTarget {
        #[track_caller]
        fn as_target(&mut self) -> Target<'_>;
    }
}

/// An array that a kernel may write: `&mut Array`, or an [`ArrayViewMut`], owned or borrowed.
pub trait ArrayLikeMut: private::AsTarget {
    /// The type of its elements.
    type Elem: Element;
}

macro_rules! writable {
    ($($form:ty),*) => {$(
        impl<T: Element> private::AsTarget for $form {
            fn as_target(&mut self) -> Target<'_> {
                self.target()
            }
        }

        impl<T: Element> ArrayLikeMut for $form {
            type Elem = T;
        }
    )*};
}

writable!(&mut Array<T>, ArrayViewMut<'_, T>, &mut ArrayViewMut<'_, T>);

impl<T> Deref for ArrayViewMut<'_, T> {
    type Target = Array<T>;

    fn deref(&self) -> &Array<T> {
        &self.view
    }
}

impl<T: Element + fmt::Debug> fmt::Debug for ArrayViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}
