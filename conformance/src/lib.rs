//! Checks clarray on one device, against its CPU backend and against a plain `ndarray` model.
//!
//! The suites are this crate's tests. Nothing that it exports is a stable interface.

pub mod catalog;
pub mod differential;
pub mod model;
pub mod reductions;
pub mod strategy;
pub mod subject;
pub mod tolerance;
pub mod value;
