//! Kernels as Rust closures. A closure runs once, on stand-ins that record what is done to them.

mod control;
pub mod derive;
mod fields;
mod functions;
mod groups;
mod operators;
mod run;
mod table;
mod val;

pub use control::{Values, Var};
pub use derive::Struct;
pub use groups::{Inputs, Outputs, Targets};
pub use run::{for_each, map};
pub(crate) use run::{gather, monoid};
pub use table::{Index, Table, TableMut};
pub use val::{IntoVal, Operand};
