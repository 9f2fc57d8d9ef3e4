//! The types that users hold. Most of their methods are in the modules that build on this one.

mod array;
mod expr;
mod tracer;
mod view_mut;

pub use array::Array;
pub use expr::Expr;
pub(crate) use tracer::{Parts, Site};
pub use tracer::{Tracer, Val};
pub use view_mut::{ArrayLikeMut, ArrayViewMut};
