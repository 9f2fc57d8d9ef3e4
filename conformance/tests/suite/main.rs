//! The conformance suite. It runs on the device that `CLARRAY_DEVICE` names.

mod accuracy;
mod api;
mod launches;
mod elementwise;
mod reductions;
mod schedules;
