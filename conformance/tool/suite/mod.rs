//! The conformance suite. It runs on the device that `CLARRAY_DEVICE` names.

mod accuracy;
mod api;
mod closures;
mod devices;
mod elementwise;
mod exit;
mod histograms;
mod huge;
mod late_failures;
mod launches;
mod limits;
mod loops;
mod memory;
mod products;
mod random;
mod reductions;
mod scans;
mod schedules;
mod sorting;
mod text;
mod threads;
