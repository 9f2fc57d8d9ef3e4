//! The benchmarks of clarray: each workload is defined once, then checked and timed beside its peers.
//!
//! To add a workload, give it an entry in its group under `workloads/`, and one in each peer that
//! can express it. Peers get their inputs and the right answer from that one definition.

pub mod answers;
pub mod chart;
mod data;
mod expected;
mod filter;
mod inputs;
mod job;
mod report;
mod rivals;
mod run;
mod size;
pub mod startup;
pub mod table;
mod timing;
mod workload;
mod workloads;

pub use filter::select;
pub use inputs::Inputs;
pub use job::Job;
pub use report::{Record, Report};
pub use run::{Options, choose_devices, run_device};
pub use size::Size;
pub use timing::time_batch;
pub use workload::{Case, Group, Workload};
