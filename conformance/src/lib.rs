//! Checks your own code on every device that [`clarray`] finds, against its CPU backend.
//!
//! ```
//! use clarray::prelude::*;
//! use clarray_conformance::{Tolerance, assert_devices_agree};
//!
//! assert_devices_agree(Tolerance::ulps(8), |device| {
//!     let x = Array::linspace(device, 0.0f32, 4.0, 100)?;
//!     Ok((-&x * &x).exp())
//! });
//! ```
//!
//! The package also has the program `clarray-conformance`, which checks clarray itself on your
//! hardware.

mod compare;

pub use compare::{Mismatch, Tolerance, assert_devices_agree, compare};

// What the program and clarray's own tests are made of. None of it is part of the interface.
#[doc(hidden)]
pub mod cases;
#[doc(hidden)]
pub mod catalog;
#[doc(hidden)]
pub mod differential;
#[doc(hidden)]
pub mod identical;
#[doc(hidden)]
pub mod journal;
#[doc(hidden)]
pub mod model;
#[doc(hidden)]
pub mod reductions;
#[doc(hidden)]
pub mod strategy;
#[doc(hidden)]
pub mod subject;
#[doc(hidden)]
pub mod tolerance;
#[doc(hidden)]
pub mod value;
