//! The planner: decides what a kernel computes for itself, and what is stored first.
//!
//! It runs nothing and takes no memory. What it chooses to store becomes a pending array.

mod components;
mod inline;
mod planner;
mod products;
mod rows;
mod tasks;
mod transforms;

pub(super) use planner::{Planner, Reason, Task};
pub(super) use tasks::Reader;
pub use transforms::MOST_COST;
