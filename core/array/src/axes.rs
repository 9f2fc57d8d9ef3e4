//! The ways to write a shape or a set of axes.

use clarray_core::shape::Dims;
use ndarray::Axis;
use smallvec::smallvec;

mod private {
    use clarray_core::shape::{Dims, Over};

    pub trait Shape {
        fn dims(self) -> Dims;
    }

    pub trait OneAxis {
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
use private::{Axes, OneAxis, Shape};

/// A shape: `n`, `[rows, columns]`, `(rows, columns)` or a slice, all of `usize`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    note = "a shape is `n`, `[rows, columns]` or a slice, all of `usize`, so it has no -1"
)]
pub trait IntoShape: Shape {}
#[diagnostic::do_not_recommend]
impl<S: Shape> IntoShape for S {}

/// One axis: `1` or `Axis(1)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis",
    note = "an axis is `1` or `Axis(1)` and is never negative; the last is `a.ndim() - 1`"
)]
pub trait IntoAxis: OneAxis {}
#[diagnostic::do_not_recommend]
impl<A: OneAxis> IntoAxis for A {}

/// The axes of a reduction: `1`, `Axis(1)`, `[0, 2]`, `(0, 2)` or a slice, or any of them in [`KeepDims`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis or a list of them",
    note = "an axis is `1` or `Axis(1)` and is never negative; the last is `a.ndim() - 1`"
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
                self.dims()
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
        smallvec![self]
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
                self.dims()
            }
        }
    )*};
}

tuples!((usize, usize) => 2, (usize, usize, usize) => 3, (usize, usize, usize, usize) => 4);

impl OneAxis for usize {
    fn axis(self) -> usize {
        self
    }
}

impl OneAxis for Axis {
    fn axis(self) -> usize {
        self.0
    }
}

impl<A: OneAxis> Axes for A {
    fn axes(self) -> Dims {
        smallvec![self.axis()]
    }
}

impl<A: Axes> Axes for KeepDims<A> {
    const KEEP: bool = true;

    fn axes(self) -> Dims {
        self.0.axes()
    }
}
