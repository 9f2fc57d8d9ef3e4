//! The `limits` group: a fused expression and a fused reduction, for their memory and their scaling.

use anyhow::Result;

use super::bandwidth::{axpy, dist2};
use crate::inputs::Inputs;
use crate::timing::time_batch;
use crate::workload::{Case, Group, Workload};

/// Ends the name of the workload that is another at ten times the size.
pub const TENFOLD: &str = "_x10";

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Limits, name, define);
    vec![
        entry("fused_map", |size| axpy(size.limit)),
        entry("fused_reduce", |size| dist2(size.limit)),
        entry("fused_map_x10", |size| axpy(10 * size.limit)),
        entry("fused_reduce_x10", |size| dist2(10 * size.limit)),
    ]
}

/// The most bytes that one call has in use beyond its operands and its result.
pub fn scratch_bytes(case: &Case, inputs: &mut Inputs) -> Result<u64> {
    let mut job = case.job(inputs)?;
    let device = inputs.device();
    device.synchronize()?;
    device.reset_peak();
    let before = device.stats().bytes_in_use;
    time_batch(&mut *job, 1)?;
    let after = device.stats();
    // The job still holds the result. The pool rounds that up by an eighth at most, so anything
    // more that is still in use is scratch too.
    let held = after.bytes_in_use.saturating_sub(before);
    let result = held.min(case.result_bytes + case.result_bytes / 8);
    Ok(after.peak_bytes_in_use.saturating_sub(before + result))
}
