//! Barriers, which end the loops that may be parallel and leave those that cannot be.

use clarray::loops::LoopKernel;

use super::{out_of, parse};
use crate::suite::api::assert_fails;

const STEPS: &str = "{ [t,i]: 0<=t<2 and 0<=i<n }";

#[apply(check)]
fn all_that_comes_before_a_barrier_is_done_first() -> clarray::Result<()> {
    let shift = "<> held = out[i] \n ... gbarrier \n out[(i + 1) % n] = held";
    let run = |text: String| {
        out_of(&parse(STEPS, &format!("out[i] = a[i] \n ... gbarrier \n {text}")), &[1, 2, 3, 4])
    };
    assert_eq!(run(format!("for i \n {shift} \n end")), [4, 1, 2, 3]);
    assert_eq!(run(format!("for t \n for i \n {shift} \n end \n end")), [3, 4, 1, 2]);
    assert_eq!(run(format!("for i, t \n {shift} \n end")), [3, 4, 1, 2]);
    let reverse = parse(STEPS, "<> b[i] = a[i] \n ... gbarrier \n out[i] = b[n-1-i]");
    assert_eq!(out_of(&reverse.tag_inames("i:g.0")?, &[1, 2, 3]), [3, 2, 1]);
    Ok(())
}

#[apply(check)]
fn a_temporary_of_a_work_group_is_used_again_by_the_next() {
    let text = "<> tile[i] = a[2*g + i] \n ... lbarrier \n out[2*g + i] = tile[1 - i]";
    assert_eq!(out_of(&parse("{ [g,i]: 0<=g<n and 0<=i<2 }", text), &[1, 2, 3, 4]), [2, 1, 4, 3]);
}

#[apply(check)]
fn a_barrier_that_could_mean_two_things_is_refused() {
    let text = "for t \n v[t,i] = u[t,i] \n ... gbarrier \n u[t+1,i] = v[t,i] \n end";
    assert_fails(
        LoopKernel::parse(STEPS, text),
        &["line 3", "whether `t` is parallel", "leave the barrier out"],
    );
}
