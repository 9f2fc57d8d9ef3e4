//! Internals of `clarray`. Depend on that crate: this one may change in any release.
//!
//! [`Array`] and [`Expr`] settle the element types when a program is compiled, and build the
//! untyped graphs that the engine of `clarray-core` runs.

#[macro_use]
mod macros;

mod algorithms;
pub mod argument;
mod array;
mod axes;
pub mod closure;
mod element;
mod expr;
pub mod external;
mod promote;

pub use algorithms::{
    Ascending, Bins, Descending, Exclusive, IntoOrder, IntoQuantiles, IntoRepeats, IntoScanAxis,
    Philox, Segmented, Side,
};
pub use argument::{Argument, Arguments};
pub use array::{Array, ArrayLikeMut, ArrayViewMut, Pad, concatenate, meshgrid, stack};
pub use axes::{IntoAxes, IntoAxis, IntoShape, KeepDims};
pub use element::{Bits, Element, Float, Inexact, Integer, Number, Ordered, Primitive, Real};
pub use expr::{ArrayLike, EvalAll, Expr, IntoDdof, Operand, Pair, eval_all};
pub use promote::{Absorbs, CastTo, FitsIn, Promote, Scalar};

mod sealed {
    /// Keeps a public trait from being implemented outside this crate.
    pub trait Sealed {}
}
