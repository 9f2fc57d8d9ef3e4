//! The ways to write a shape or a set of axes.

use std::ops::RangeFull;

use clarray_core::few;
use clarray_core::shape::Dims;
use ndarray::Axis;

mod private {
    use clarray_core::shape::{Dims, Over};

    pub trait Shape: Axes {
        fn dims(self) -> Dims;
    }

    pub trait NewShape {
        /// The lengths, and the axis whose length is left open and stands as 1.
        fn lengths(self) -> (Dims, Option<usize>);
    }

    pub trait OneAxis {
        /// The axis before it is checked. A negative one has wrapped.
        fn axis(self) -> usize;
    }

    pub trait Axes: Sized {
        const KEEP: bool = false;
        fn axes(self) -> Dims;

        fn over(self) -> Over {
            Over { axes: Some(self.axes()), keep: Self::KEEP }
        }
    }
}
use private::{Axes, NewShape, OneAxis, Shape};

/// A shape: `n`, `[rows, columns]`, `(rows, columns)` or a slice, all of `usize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "a shape is `n`, `[rows, columns]` or a slice, all of `usize`"
)]
pub trait IntoShape: Shape {}
#[diagnostic::do_not_recommend]
impl<S: Shape> IntoShape for S {}

/// The shape of a `reshape`: an [`IntoShape`], or a tuple in which one length is `..`, as in `(.., 2)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "a shape is all of `usize` and has no -1; to leave a length open, write a tuple such as `(.., 2)`"
)]
pub trait IntoNewShape: NewShape {}
#[diagnostic::do_not_recommend]
impl<S: NewShape> IntoNewShape for S {}

/// One axis: `1` or `Axis(1)`, or from the end `-1`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis",
    note = "an axis is `1`, `-1` or `Axis(1)`"
)]
pub trait IntoAxis: OneAxis {}
#[diagnostic::do_not_recommend]
impl<A: OneAxis> IntoAxis for A {}

/// The axes of a reduction: `1`, `Axis(1)`, `[0, -1]`, `(0, 2)` or a slice, or any of them in [`KeepDims`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis or a list of them",
    note = "an axis is `1`, `-1` or `Axis(1)`"
)]
pub trait IntoAxes: Axes {}
#[diagnostic::do_not_recommend]
impl<A: Axes> IntoAxes for A {}

/// Makes a reduction leave the reduced axes in place with length 1, so that its result
/// broadcasts against its input.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let a = Array::from_slice(&device, &[1.0f32, 3.0, 10.0, 20.0])?.reshape([2, 2])?;
/// let centred = &a - a.mean_axis(KeepDims(1))?;
/// assert_eq!(centred.eval()?.to_vec()?, [-1.0, 1.0, -5.0, 5.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "keepdims")]
#[derive(Clone, Copy, Debug)]
pub struct KeepDims<A>(pub A);

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        impl<$($generics)*> Shape for $type {
            fn dims(self) -> Dims {
                Dims::from_slice(&self[..])
            }
        }

        impl<$($generics)*> Axes for $type {
            fn axes(self) -> Dims {
                self.iter().map(|&axis| axis.axis()).collect()
            }
        }
    )*};
}

lists!(
    [const N: usize] [usize; N], [const N: usize] &[usize; N],
    [] &[usize], [] Vec<usize>, [] &Vec<usize>
);

impl Shape for usize {
    fn dims(self) -> Dims {
        few![self]
    }
}

macro_rules! tuples {
    ($($type:ty => $len:literal),*) => {$(
        impl Shape for $type {
            fn dims(self) -> Dims {
                <[usize; $len]>::from(self).dims()
            }
        }

        impl Axes for $type {
            fn axes(self) -> Dims {
                <[usize; $len]>::from(self).axes()
            }
        }
    )*};
}

tuples!((usize, usize) => 2, (usize, usize, usize) => 3, (usize, usize, usize, usize) => 4);

impl<S: Shape> NewShape for S {
    fn lengths(self) -> (Dims, Option<usize>) {
        (self.dims(), None)
    }
}

macro_rules! open_shapes {
    ($([$($before:tt)*] $open:tt [$($after:tt)*],)*) => {$(
        impl NewShape for ($(open_shapes!(@usize $before),)* RangeFull, $(open_shapes!(@usize $after),)*) {
            fn lengths(self) -> (Dims, Option<usize>) {
                (few![$(self.$before,)* 1, $(self.$after,)*], Some($open))
            }
        }
    )*};
    (@usize $axis:tt) => { usize };
}

open_shapes! {
    [] 0 [1], [0] 1 [],
    [] 0 [1 2], [0] 1 [2], [0 1] 2 [],
    [] 0 [1 2 3], [0] 1 [2 3], [0 1] 2 [3], [0 1 2] 3 [],
    [] 0 [1 2 3 4], [0] 1 [2 3 4], [0 1] 2 [3 4], [0 1 2] 3 [4], [0 1 2 3] 4 [],
}

impl OneAxis for usize {
    /// A huge one must not pass for a negative one.
    fn axis(self) -> usize {
        self.min(isize::MAX as usize)
    }
}

impl OneAxis for Axis {
    fn axis(self) -> usize {
        self.0.axis()
    }
}

// An empty list is left to `usize`, so that `[]` needs no type.
macro_rules! signed {
    (@lists $($list:ty),*) => {$(
        impl Axes for $list {
            fn axes(self) -> Dims {
                self.iter().map(|&axis| axis.axis()).collect()
            }
        }
    )*};
    (@tuples $($tuple:ty => $len:literal),*; $type:ty) => {$(
        impl Axes for $tuple {
            fn axes(self) -> Dims {
                <[$type; $len]>::from(self).axes()
            }
        }
    )*};
    ($($type:ty),*) => {$(
        impl OneAxis for $type {
            fn axis(self) -> usize {
                self as usize
            }
        }

        signed!(@lists [$type; 1], [$type; 2], [$type; 3], [$type; 4], [$type; 5], [$type; 6], &[$type]);
        signed!(@tuples ($type, $type) => 2, ($type, $type, $type) => 3; $type);
    )*};
}

signed!(i32, isize);

impl<A: OneAxis> Axes for A {
    fn axes(self) -> Dims {
        few![self.axis()]
    }
}

impl<A: Axes> Axes for KeepDims<A> {
    const KEEP: bool = true;

    fn axes(self) -> Dims {
        self.0.axes()
    }
}
