//! The operators and methods that expressions and arrays share.

mod complex;
mod eval;
mod float;
mod indexing;
mod lazy;
mod logic;
pub(crate) mod math;
mod number;
mod operand;
pub(crate) mod operators;
mod reductions;
mod special;
mod statistics;

pub use eval::{EvalAll, eval_all};
pub(crate) use indexing::Lookup;
pub(crate) use operand::private::AsGraph;
pub use operand::{ArrayLike, Operand, Pair};
pub use statistics::IntoDdof;
