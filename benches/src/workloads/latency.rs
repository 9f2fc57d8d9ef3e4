//! The `latency` group: arrays so small that only the cost of a call shows.

use clarray::prelude::*;

use crate::data::x;
use crate::expected::{EXACT, Expected};
use crate::workload::{Case, Group, Workload};

/// The length of the operand on every device.
pub const TINY: usize = 1024;

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Latency, name, define);
    vec![
        entry("tiny_add", |_| {
            let expected = Expected::each(&[TINY], EXACT, |i| x(i) + x(i));
            Case::new([&[TINY]], expected, |[s]: &[Array<f32>; 1]| (s + s).eval())
        }),
        entry("tiny_sum_get", |_| {
            let expected = Expected::sums(&[TINY], 0, x);
            Case::new([&[TINY]], expected, |[s]: &[Array<f32>; 1]| s.sum()?.item())
        }),
    ]
}
