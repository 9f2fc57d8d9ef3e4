//! The typed intermediate representation that core hands to a backend.
//!
//! A [`KernelIr`] is scalar code inside a pattern. The backend walks the index space in whatever
//! order suits it, loads each input stream, runs the body, and stores or reduces the results.
//! Every value is primitive: an element with several fields is several values.
//!
//! A backend with work-groups writes that walk in the same language, as a [`Module`].

mod builder;
mod dense;
mod function;
mod group;
mod hoist;
mod index_map;
mod kernel;
mod memory;
mod module;
mod numbers;
mod ops;
pub mod philox;
mod print;
mod prune;
mod table;
mod transform;
mod val;
mod verify;

pub use builder::{Builder, Label, Val, Var};
pub use dense::{Dense, DenseStep, Secular, Sharing};
pub use function::{Fault, Function, Inst, Op, Scope, Unroll, Value};
pub use group::{GroupOp, Intrinsic, WorkGroup};
pub use index_map::{IndexMap, Piece, Rule};
pub use kernel::{
    KernelIr, Part, Pattern, Product, Reducer, Rows, SPARSE_PIECE, Shortcut, Sorter, Stage,
    Statistic, Stream,
};
pub use memory::{Array, ArrayField, Space};
pub use module::{Module, Resource};
pub use ops::{BinaryOp, Domain, UnaryOp};
pub use table::{Table, TableField};
pub use transform::{Line, MOST_TRANSFORMS, Transforms};
pub use val::IntoVal;
pub use verify::{Verified, verify, verify_module};
