//! Internals of `clarray`: the OpenCL backend. Depend on that crate, since this one may change in
//! any release.
//!
//! The OpenCL library is loaded at run time, and arrays need nothing newer than OpenCL 1.2.

#[allow(missing_docs, reason = "most are the OpenCL call of the same name")]
pub mod driver;
pub mod preview;
mod print;
mod quirks;
#[allow(missing_docs, reason = "most are the OpenCL call of the same name")]
pub mod runtime;
mod schedule;

pub use quirks::Driver;
pub use runtime::{OpenCl, discover};
pub use schedule::Tuning;
