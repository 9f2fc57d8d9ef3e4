//! Loops whose bounds depend on data.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::device;

use super::{group, parse};
use crate::suite::api::{assert_fails, values, vector};

fn row_sums() -> LoopKernel {
    parse("{ [i]: 0<=i<n } { [j]: starts[i] <= j < starts[i+1] }", "out[i] = sum(j, v[j])")
}

fn run(kernel: &LoopKernel, device: &Device, starts: &[i64]) -> clarray::Result<Vec<i64>> {
    let [starts, v] = [starts, &[1, 2, 3]].map(|data| Array::from_slice(device, data));
    kernel.bind("starts", starts?).bind("v", v?).run()?.get::<i64>("out")?.to_vec()
}

/// Runs one such kernel on `device`.
pub fn sample(device: &Device) -> Verdict {
    Ok(run(&row_sums(), device, &[0, 1]).map(drop)?)
}

#[apply(check)]
fn bounds_come_from_arrays_or_from_temporaries() -> clarray::Result<()> {
    let through_temporaries = parse(
        "{ [i]: 0<=i<n } { [j]: first <= j < first + count }",
        "<> first = starts[i]; <> count = starts[i+1] - first; out[i] = 0
         for j
             out[i] = out[i] + v[j]
         end",
    );
    let grouped =
        row_sums().split_iname("i", group().min(2))?.tag_inames("i_outer:g.0, i_inner:l.0")?;
    for kernel in [row_sums(), through_temporaries, grouped] {
        assert_eq!(run(&kernel, &device(), &[0, 1, 3])?, [1, 5]);
        assert_eq!(run(&kernel, &device(), &[2, 2, 0, 3])?, [0, 0, 6]);
    }
    Ok(())
}

#[apply(check)]
fn wrong_bounds_are_an_error_that_comes_quickly() {
    let run = |starts| run(&row_sums(), &device(), starts);
    assert_fails(run(&[0, 4]), &["index 3 is out of bounds for length 3"]);
    assert_fails(run(&[-1, 1]), &["index -1 is out of bounds"]);
    assert_fails(run(&[0, 1 << 31]), &["out of bounds for length 3"]);
    assert_fails(run(&[i64::MIN, i64::MAX]), &["the data gives a loop", "the limit is 4294967296"]);
    let floats = row_sums().bind("starts", vector(&[0.0f32, 1.0])).bind("v", vector(&[1])).run();
    assert_fails(floats, &["domain, line 1", "a bound is an integer, and this is f32"]);
}

#[apply(check)]
fn a_ragged_loop_may_write_and_may_bound_another() -> clarray::Result<()> {
    let kernel =
        parse("{ [i,j,k]: 0<=i<n and 0<=j<lens[i] and 0<=k<=j }", "out[i,j] = sum(k, 1 + k)");
    let mut out = Array::<i64>::zeros(&device(), [2, 3])?;
    kernel.bind("lens", vector(&[3u8, 1])).bind("out", &mut out).run()?;
    assert_eq!(values(out), [1, 3, 6, 1, 0, 0]);
    assert_fails(kernel.split_iname("j", 2), &["`j` depend on data"]);
    assert_fails(kernel.tag_inames("j:g.0"), &["`j` depend on data"]);
    assert_fails(kernel.split_iname("i", 2)?.tag_inames("i_inner:ilp"), &["no `ilp`"]);
    assert_fails(LoopKernel::parse("{ [j]: 0<=j<a[j] }", "out[j] = 1"), &["depend on `j` itself"]);
    Ok(())
}
