//! Every workload, one file a group, each written as a user would write it.

pub mod bandwidth;
mod cliffs;
mod counting;
mod everyday;
mod filters;
pub mod kernels;
pub mod latency;
pub mod limits;
mod linalg;
mod math;
pub mod products;
mod programs;
mod scans;
mod sorts;
mod transfer;
mod transforms;

use crate::workload::Workload;

/// All workloads in the order that they run and are shown.
pub fn all() -> Vec<Workload> {
    [
        vec![transfer::baseline()],
        bandwidth::workloads(),
        latency::workloads(),
        transfer::workloads(),
        cliffs::workloads(),
        scans::workloads(),
        sorts::workloads(),
        counting::workloads(),
        everyday::workloads(),
        programs::workloads(),
        linalg::workloads(),
        transforms::workloads(),
        filters::workloads(),
        math::workloads(),
        kernels::workloads(),
        limits::workloads(),
    ]
    .concat()
}
