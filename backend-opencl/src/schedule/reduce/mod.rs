//! The schedule of a reduction.
//!
//! A sub-group shares a slot: one output, or a packet of outputs if memory runs along a kept axis.
//! It goes through the reduced axes one tile at a time, and each tile is a node of the tree. If the
//! steps were cut into parts, those are nodes too, and `merge` joins them.

mod blocks;
mod fold;
mod lines;
mod pairs;
mod plan;
mod rounds;
mod walk;

pub use blocks::InBlocks;
pub use plan::{OverPairs, Reduce};
