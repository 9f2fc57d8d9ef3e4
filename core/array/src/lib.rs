//! Internals of `clarray`. Depend on that crate: this one may change in any release.
//!
//! [`Array`] and [`Expr`] settle the element types when a program is compiled, and build the
//! untyped graphs that the engine of `clarray-core` runs.

#[macro_use]
mod macros;

// The docs list methods in the order of their modules.
mod types;

mod array;

mod expr;

pub mod closure;

mod algorithms;

pub mod linalg;

pub mod fft;

pub mod ndimage;

pub mod sparse;

mod access;
pub mod argument;
mod axes;
mod element;
pub mod external;
mod number;
mod operands;
mod promote;
mod routine;
mod tensor;

pub use algorithms::{
    Ascending, Bins, Descending, Exclusive, IntoOrder, IntoQuantiles, IntoRepeats, IntoScanAxis,
    List, Parameter, Philox, Segmented, Side, Unique, WithInitial, flat_map, lexsort,
};
pub use argument::{Argument, Arguments};
pub use array::{Pad, broadcast_arrays, concatenate, meshgrid, meshgrid_xy, stack};
pub use axes::{IntoAxes, IntoAxis, IntoNewShape, IntoShape, KeepDims};
pub use element::Element;
pub use expr::{ArrayLike, EvalAll, IntoDdof, Operand, Pair, eval_all};
pub use number::{Bits, CastTo, Float, Inexact, Integer, Number, Ordered, Primitive, Real};
pub use promote::{Absorbs, FitsIn, Promote, Scalar};
pub use types::{Array, ArrayLikeMut, ArrayViewMut, Expr, Tracer, Val};

mod sealed {
    /// Keeps a public trait from being implemented outside this crate.
    pub trait Sealed {}
}
