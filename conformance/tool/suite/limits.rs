//! Input just within a documented limit works, and input past it is refused with the limit.
//!
//! The limits of kernel text are in `text::mistakes`, and those of memory in `memory`.

use clarray::Result;
use clarray::kernel::ElementwiseKernel;
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, max_elements};

use crate::suite::api::{assert_fails, values, vector};

fn listed(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(item)).join(separator)
}

#[apply(check)]
fn a_closure_that_is_written_out_too_far_is_refused_with_the_remedy() {
    let unrolled = vector(&[1i32]).map(|x| (0..1 << 18).fold(x, |sum, _| sum * x));
    assert_fails(unrolled.eval(), &["262144 operations", "for_range"]);
}

#[apply(check)]
fn a_text_has_up_to_32_parameters() {
    let parse =
        |count| ElementwiseKernel::parse(&listed(count, ", ", |k| format!("int *x{k}")), "");
    assert!(parse(32).is_ok());
    assert_fails(parse(33), &["at most 32 parameters"]);
}

#[apply(check)]
fn a_loop_kernel_is_refused_past_each_of_its_limits() -> Result<()> {
    const LINE: &str = "{ [i]: 0<=i<n }";
    let sum = |count, term: fn(usize) -> String| format!("out[i] = {}", listed(count, " + ", term));
    LoopKernel::parse(LINE, &sum(62, |k| format!("s{k}")))?;
    assert_fails(LoopKernel::parse(LINE, &sum(63, |k| format!("s{k}"))), &["at most 64 loops"]);
    LoopKernel::parse(LINE, &sum(1000, |_| "a[i]".into()))?;
    assert_fails(LoopKernel::parse(LINE, &sum(1024, |_| "a[i]".into())), &["at most 1024 reads"]);
    let bounds = listed(200, " and ", |k| format!("-{k}<=i<n+{k}"));
    assert_fails(LoopKernel::parse(&format!("{{ [i]: {bounds} }}"), "out[i] = 1"), &["256 bounds"]);

    let kernel = LoopKernel::parse(LINE, "out[i] = 1")?.target(&device())?;
    assert_fails(kernel.bind("n", (1u64 << 48) + 1).run(), &["up to 2^48"]);
    if device().info().max_work_group_size > 0 {
        let tagged = |size, tags| kernel.split_iname("i", size)?.tag_inames(tags)?.source();
        assert_fails(tagged(1025, "i_outer:g.0, i_inner:ilp"), &["over 1024 iterations"]);
        assert_fails(tagged(1 << 20, "i_inner:unr"), &["too large"]);
    }
    Ok(())
}

#[apply(check)]
fn axes_have_no_limit_while_they_can_be_merged() -> Result<()> {
    let shape = [vec![1; 500], vec![2, 3], vec![1; 500]].concat();
    let x = vector(&[1i32, 2, 3, 4, 5, 6]).reshape(&shape[..])?;
    assert_eq!(values((&x + 1).sum_axis(500)?), [7, 9, 11]);
    Ok(())
}

#[apply(check)]
fn a_closure_with_more_tables_than_a_kernel_has_arguments_is_refused() {
    let tables = Vec::from_iter((0..200i32).map(|value| vector(&[value])));
    let sum = vector(&[0i32])
        .map(|at| tables.iter().fold(at, |sum, table| sum + at.tracer().table(table).at(at)));
    assert_fails(sum.eval(), &[device().name(), "kernel arguments"]);
}

/// llvmpipe counts the iterations of all a work-item's loops, and an integer power has 64 of its own.
#[apply(check)]
fn a_long_scan_of_a_function_with_a_loop_inside_reaches_the_end_of_each_row() -> Result<()> {
    let (rows, len) = (17, max_elements());
    let minus_ones = vector(&[u64::MAX]).broadcast_to([rows, len])?;
    let ends = minus_ones.pow(u64::MAX).wrapping_cumsum(1)?.slice(s![.., -1])?;
    assert_eq!(values(ends), vec![(len as u64).wrapping_neg(); rows]);
    Ok(())
}
