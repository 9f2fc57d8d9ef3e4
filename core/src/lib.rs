//! Internals of `clarray`. Depend on that crate: this one may change in any release.
//!
//! The [`engine`] traces an untyped graph, [lowers](lower) it to the [`ir`] and hands that to a
//! [`backend`]. Each module names only those that are declared before it.

pub mod order;

#[allow(missing_docs, reason = "it is public only for the other crates")]
pub mod few;

pub mod options;

pub mod error;

#[allow(missing_docs, reason = "it is public only for the front ends")]
pub mod shape;

#[allow(missing_docs, reason = "it is public only for the front ends")]
pub mod layout;

pub mod geometry;

pub mod dtype;

pub mod ir;

pub mod math;

pub mod dense;

pub mod fourier;

#[allow(missing_docs, reason = "it is public only for the front ends")]
pub mod lower;

pub mod backend;

pub mod device;

#[allow(missing_docs, reason = "it is public only for the front ends")]
pub mod engine;
