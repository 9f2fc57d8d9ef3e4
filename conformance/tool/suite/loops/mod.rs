//! Loop kernels.

mod bad_input;
mod barriers;
mod blocks;
mod branches;
mod calls;
mod domains;
mod functions;
mod notation;
pub mod numbers;
pub mod ragged;
mod reductions;
mod sizes;
pub mod transformed;

use clarray::loops::LoopKernel;

use clarray_conformance::subject::device;

use crate::suite::api::{values, vector};

/// A work-group that the device allows. The CPU backend has none, and takes any.
fn group() -> usize {
    match device().info().max_work_group_size {
        0 => 8,
        limit => limit.min(8),
    }
}

#[track_caller]
fn parse(domain: &str, instructions: &str) -> LoopKernel {
    LoopKernel::parse(domain, instructions).unwrap()
}

/// The output `out` of a kernel whose only input is `a`.
#[track_caller]
fn out_of(kernel: &LoopKernel, a: &[i64]) -> Vec<i64> {
    let kernel = kernel.with_type::<i64>("out").unwrap();
    values(kernel.bind("a", vector(a)).run().unwrap().get::<i64>("out").unwrap())
}

fn doubling() -> LoopKernel {
    parse("{ [i]: 0<=i<n }", "out[i] = 2*a[i]")
}

fn product() -> LoopKernel {
    parse("{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l }", "out[i,j] = sum(k, a[i,k] * b[k,j])")
}
