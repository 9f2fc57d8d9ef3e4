//! The schedule of a stable sort: a radix sort from the lowest digit up.
//!
//! Rows that fit a work-group's tile are sorted in one launch. For longer ones each pass counts
//! digits, sums the counts and scatters tiles, in three launches, so no group waits for another.

mod design;
mod long_rows;
mod plan;
mod ranks;
mod short_rows;
mod tile;

pub use plan::Sort;
