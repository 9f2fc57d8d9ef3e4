//! Workarounds for particular drivers, each with the version and the symptom that was seen.

mod compiler;
mod division;
pub mod estimates;
mod iterations;
mod nesting;
mod parameters;
mod runtime;
mod target;
pub mod warp;

pub use compiler::{members, passed_as};
pub use division::correctly_rounded;
pub use iterations::rounds_within;
pub use parameters::{parameters, size_of_number};
pub use target::{Driver, Target};
