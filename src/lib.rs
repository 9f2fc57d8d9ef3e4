//! N-dimensional arrays that run on any OpenCL device, or on a built-in CPU backend where there is
//! none, with the same bits on all of them.
//!
//! ```
//! use clarray::prelude::*;
//!
//! let device = clarray::default_device()?;
//! let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! let centred = &x - x.mean()?; // an expression, which has not run yet
//! assert_eq!(centred.square().sum()?.item()?, 2.0); // it fuses into the sum
//! # Ok::<(), clarray::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Choose a device | [`default_device`], [`device`], [`Device`] |
//! | Make, view, write, reduce, scan, sort and read arrays | [`Array`] |
//! | Compute in fused kernels | [`Expr`], [`eval_all`] |
//! | Write generic code | [`Float`], [`Number`], [`ArrayLike`] |
//! | Multiply matrices, solve and factor them | [`Array::matmul`], [`linalg`] |
//! | Take Fourier, cosine and sine transforms | [`Array::fft`], [`fft`] |
//! | Filter, shift, zoom and rotate images | [`ndimage`] |
//! | Multiply sparse matrices, and solve with them | [`sparse`] |
//! | Draw random numbers | [`random`] |
//! | Write kernels as closures, or as text in PyOpenCL's form | [`kernel`] |
//! | Write and tile loop nests in Loopy's form | [`loops`] |
//!
//! | Feature | Default | Adds |
//! | --- | --- | --- |
//! | `cpu` | yes | The CPU backend |
//! | `opencl` | yes | OpenCL devices, and the module `opencl` for your own OpenCL C |
//! | `mpi` | no | The module `mpi`, for several devices and machines |
//! | `npy` | no | The module `npy`, for NumPy's files |
//!
//! The manual, with guides for users of NumPy and PyOpenCL, is the folder `docs/` of the source.

pub mod kernel;
#[cfg(feature = "mpi")]
pub mod mpi;
#[cfg(feature = "npy")]
pub mod npy;
#[cfg(feature = "opencl")]
pub mod opencl;
mod select;

pub use clarray_array::{
    Absorbs, Array, ArrayLike, ArrayLikeMut, ArrayViewMut, Ascending, Bins, Bits, CastTo,
    Descending, Element, EvalAll, Exclusive, Expr, FitsIn, Float, Inexact, Integer, IntoAxes,
    IntoAxis, IntoDdof, IntoNewShape, IntoOrder, IntoQuantiles, IntoRepeats, IntoScanAxis,
    IntoShape, KeepDims, Number, Operand, Ordered, Pad, Pair, Primitive, Promote, Real, Scalar,
    Segmented, Side, Unique, WithInitial, broadcast_arrays, concatenate, eval_all, lexsort,
    meshgrid, meshgrid_xy, stack,
};
pub use clarray_core::device::{Device, DeviceInfo, DeviceKind, KernelProfile, Profile, Stats};
pub use clarray_core::error::{Error, Result};
pub use clarray_core::layout::Ellipsis;
/// ```
/// use clarray::prelude::*;
///
/// #[derive(Clone, Copy, Debug, PartialEq, Element)]
/// #[repr(C)]
/// struct Point {
///     x: f32,
///     y: f32,
/// }
///
/// let device = clarray::default_device()?;
/// let points = Array::from_slice(&device, &[Point { x: 1.0, y: 2.0 }])?;
/// let turned = points.map(|p| PointVal { x: -p.y, y: p.x }.into());
/// assert_eq!(turned.eval()?.item()?, Point { x: -2.0, y: 1.0 });
/// # Ok::<(), clarray::Error>(())
/// ```
///
pub use clarray_derive::Element;
pub use select::{default_device, describe_devices, device, devices};
pub use {ndarray, num_complex};

pub use clarray_array::{fft, linalg, ndimage, sparse};

/// Loop kernels: a loop nest is written once, and then transformed to suit a device.
pub mod loops {
    pub use clarray_text::loops::{Call, LoopKernel, Outputs};
}

/// Random numbers, as lazy expressions that fuse with the rest.
pub mod random {
    pub use clarray_array::{Parameter, Philox};
}

/// What the code of `#[derive(Element)]` names. It is no part of the interface.
#[doc(hidden)]
pub mod __derive {
    pub use clarray_array::closure::derive::*;
    pub use clarray_core::dtype::{DType, Described, Member, Record};
}

/// The names that most programs need: `use clarray::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use ndarray::{Axis, NewAxis, s};
    #[doc(no_inline)]
    pub use num_complex::{Complex, Complex32, Complex64};

    #[doc(no_inline)]
    pub use crate::random::Philox;
    #[doc(no_inline)]
    pub use crate::{
        Array, ArrayLike, Ascending, Descending, Device, Element, Ellipsis, Exclusive, Expr, Float,
        Inexact, Integer, KeepDims, Number, Pad, Real, Segmented, Side, WithInitial, eval_all,
    };
}

#[cfg(doctest)]
mod manual;
