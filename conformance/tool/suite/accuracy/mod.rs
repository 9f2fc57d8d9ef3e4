//! How close the math functions come to the true values, and that their special values are exact.

mod arguments;
mod complex;
mod exact;
pub mod exhaustive;
mod measure;
mod operators;
mod real;
mod reference;
mod wide;

pub use measure::Precision;
