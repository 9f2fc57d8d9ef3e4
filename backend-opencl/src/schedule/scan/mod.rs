//! The schedule of a scan.
//!
//! A sub-group walks along a row one tile at a time. If there are too few rows to fill the device
//! they are cut into parts. Those learn what precedes them from a first pass, or on a device where
//! it pays, from each other.

mod chain;
mod parts;
mod plan;
mod tile;

pub use plan::Scan;
