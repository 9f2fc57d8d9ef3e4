//! The schedule of reductions along rows whose results those rows then use.
//!
//! A sub-group takes a row, a tile at a time. If the row is one tile, it stays in registers through
//! all the stages. Otherwise each stage reads it again, from the cache.

mod join;
mod passing;
mod plan;
mod walk;

pub use plan::Rows;
