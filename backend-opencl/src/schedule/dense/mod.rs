//! The schedule of a factorisation's step: a work-group for each matrix, or a work-item.

mod matrices;
mod panel;
mod plan;
mod workers;

pub use plan::Dense;
