//! The untyped engine behind `Array` and `Expr`: graphs, and how they become launches.

pub(crate) mod assign;
mod graph;
mod job;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod sort;
mod split;
mod stages;
mod submit;
mod trace;
mod view;

pub(crate) use graph::{Graph, Kind, Node, common};
pub(crate) use job::{copy, eval, eval_all, run_once, source_of, store};
pub(crate) use split::excess_words;
pub(crate) use view::View;
