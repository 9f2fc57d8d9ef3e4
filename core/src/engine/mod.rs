//! The untyped engine behind `Array` and `Expr`: graphs, and how they become launches.

pub mod assign;
mod budget;
mod command;
mod eval;
pub mod external;
mod graph;
mod indexer;
mod job;
pub mod reduce;
pub mod scan;
pub mod sort;
mod split;
mod stages;
mod submit;
mod trace;
mod view;

pub use budget::excess_words;
pub use eval::{eval, eval_all, run_once, source_of};
pub use graph::{Graph, Kind, Node, View, common};
pub use indexer::Indexer;
pub use split::{copy, store};
