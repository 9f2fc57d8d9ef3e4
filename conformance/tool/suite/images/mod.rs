//! Filters and resampling.

mod bad_input;
mod filters;
mod model;
mod resampling;
