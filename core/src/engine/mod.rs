//! The untyped engine behind `Array` and `Expr`: graphs, and how they become launches.

mod agenda;
pub mod assign;
mod beside;
mod budget;
mod command;
mod compute;
mod eval;
mod explain;
pub mod external;
mod graph;
mod indexer;
mod job;
mod lost_writes;
mod pending;
mod plan;
pub mod rearrange;
mod recipe;
pub mod reduce;
mod reindex;
pub mod scan;
pub mod sort;
mod split;
mod stages;
mod submit;
mod trace;
mod views;
mod walk;

pub use budget::excess_words;
pub use eval::{eval, eval_all, for_reading, run_once, source_of};
pub use explain::explain;
pub use graph::{Graph, Kind, Node, View, common};
pub use indexer::Indexer;
pub use reindex::Stretch;
pub use split::{copy, store};
pub use views::Frame;
