//! Checks clarray on one device, against its CPU backend and against a plain `ndarray` model.
//!
//! The suites are this crate's tests. Nothing that it exports is a stable interface.

pub mod subject;
