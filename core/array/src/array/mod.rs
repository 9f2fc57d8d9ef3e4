//! Making, viewing, rearranging, writing and reading arrays.

mod create;
mod format;
mod join;
mod late_errors;
mod pad;
mod read;
mod rearrange;
mod views;
mod write;

pub use join::{broadcast_arrays, concatenate, meshgrid, meshgrid_xy, stack};
pub use pad::Pad;
