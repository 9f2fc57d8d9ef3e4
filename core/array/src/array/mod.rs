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

pub use join::{concatenate, meshgrid, stack};
pub use pad::Pad;
