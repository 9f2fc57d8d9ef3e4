//! Runs the built examples as a user would, on the device that `CLARRAY_DEVICE` names.

mod bad_input;
mod cavity;
mod files;
mod linalg;
mod loops;
mod opencl;
mod process;
mod quickstart;
mod selection;
mod stats;
mod workloads;
