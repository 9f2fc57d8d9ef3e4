//! Internals of `clarray`: the OpenCL backend. Depend on that crate, since this one may change in
//! any release.
//!
//! The OpenCL library is loaded at run time, and arrays need nothing newer than OpenCL 1.2.

#[allow(missing_docs, reason = "most are the OpenCL call of the same name")]
mod api;
pub mod binary_cache;
#[macro_use]
mod codegen;
mod cost;
mod device;
mod discover;
mod exit;
mod fallback;
mod groups;
mod handle;
mod library;
pub mod preview;
mod program;
mod quirks;
#[allow(missing_docs, reason = "most are the OpenCL call of the same name")]
pub mod raw;
mod scan;
mod schedule;
mod sort;
mod transfer;
mod tuning;

pub use device::OpenCl;
pub use discover::discover;
pub use tuning::Tuning;
