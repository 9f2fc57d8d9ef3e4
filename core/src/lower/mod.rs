//! Turns the structure of an expression into IR. Complex numbers become pairs of reals here.

mod apply;
mod complex;
mod fields;
pub mod fixed_point;
pub mod floats;
mod folds;
mod steps;
#[macro_use]
pub mod formulas;
pub mod distributions;
mod fragment;
pub mod fuel;
mod kernel;
mod key;
mod keys;
mod merge;
mod plan;
mod products;
pub mod random;
mod reducers;
mod rows;
mod scans;
pub mod special;
pub mod transforms;

pub use apply::apply;
pub use fields::{Fields, Formula};
pub use folds::Fold;
pub use fragment::{Fragment, MAX_INSTRUCTIONS};
pub(crate) use kernel::lower;
pub(crate) use key::Key;
pub use keys::Keys;
pub(crate) use merge::{Mergeable, merge};
pub(crate) use plan::{Form, Plan, Source, Step};
pub use plan::{Func, Scan};
