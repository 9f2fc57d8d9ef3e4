//! Loop kernels.

mod bad_input;
mod branches;
mod calls;
mod notation;
pub mod numbers;
mod sizes;
pub mod transformed;

use clarray::loops::LoopKernel;

#[track_caller]
fn parse(domain: &str, instructions: &str) -> LoopKernel {
    LoopKernel::parse(domain, instructions).unwrap()
}

fn doubling() -> LoopKernel {
    parse("{ [i]: 0<=i<n }", "out[i] = 2*a[i]")
}

fn product() -> LoopKernel {
    parse("{ [i,j,k]: 0<=i<n and 0<=j<m and 0<=k<l }", "out[i,j] = sum(k, a[i,k] * b[k,j])")
}
