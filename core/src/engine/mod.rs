//! The untyped engine behind `Array` and `Expr`: graphs, and how they become launches.

pub mod assign;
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

pub use graph::{Graph, Kind, Node, common};
pub use indexer::Indexer;
pub use job::{copy, eval, eval_all, run_once, source_of, store};
pub use split::excess_words;
pub use view::View;
