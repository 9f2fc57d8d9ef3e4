//! Reductions in branches, which run only where the branch is taken.

use clarray_conformance::subject::device;

use super::parse;
use crate::suite::api::{assert_fails, counting, values, vector};

#[apply(check)]
fn a_reduction_reads_nothing_in_a_branch_that_the_data_rules_out() {
    let kernel = parse(
        "{ [e,k]: 0<=e<n and 0<=k<m }",
        "y[e] = sum(k, w[pick[e],k]) if pick[e] >= 0 else 0
         z[e] = pick[e] < 0 or max(k, w[pick[e],k]) > 2 and min(k, w[pick[e]-1,k]) == 1",
    );
    let run = |pick| kernel.bind("w", counting(&[2, 2]) + 1).bind("pick", vector(pick)).run();
    let outputs = run(&[1, -1, 0]).unwrap();
    assert_eq!(values(outputs.get::<i64>("y").unwrap()), [7, 0, 3]);
    assert_eq!(values(outputs.get::<bool>("z").unwrap()), [true, true, false]);
    let outside = run(&[2]).unwrap().get::<i64>("y").unwrap();
    assert_fails(outside.to_vec(), &["index 2 is out of bounds for length 2"]);
}

#[apply(check)]
fn a_reduction_in_a_branch_needs_its_subscripts_in_bounds_only_there() {
    let run = |instruction| {
        let kernel = parse("{ [i,j,k]: 0<=i<n and 0<=j,k<2 }", instruction);
        values(kernel.bind("x", vector(&[1, 2, 3, 4])).run().unwrap().get::<i64>("y").unwrap())
    };
    assert_eq!(run("y[i] = 0 if i < 1 else sum(k, x[i+k-1])"), [0, 3, 5, 7]);
    let nested = "y[i] = x[i] + (sum(j, sum(k, x[i+j+k]) if i+j < n-1 else 100) if i > 0 else 0)";
    assert_eq!(run(nested), [1, 14, 110, 204]);
}

#[apply(check)]
fn the_loops_of_a_reduction_do_not_run_in_a_branch_that_is_not_taken() {
    let kernel = parse("{ [i,k]: 0<=i<2 and 0<=k<m }", "y[i] = sum(k, k ^ 5) if i > m else -1");
    let outputs = kernel.target(&device()).unwrap().bind("m", 1u64 << 48).run().unwrap();
    assert_eq!(values(outputs.get::<i64>("y").unwrap()), [-1, -1]);
}

#[apply(check)]
fn a_kernel_with_barriers_reports_a_subscript_that_is_out_of_bounds() -> clarray::Result<()> {
    let kernel = parse("{ [i,k]: 0<=i<n and 0<=k<2 }", "y[i] = sum(k, w[k] * w[at[i] + k])");
    let kernel = kernel.tag_inames("i:g.0")?.add_prefetch("w", "k")?;
    let run =
        |at| kernel.bind("w", vector(&[1, 2, 3])).bind("at", vector(at)).run()?.get::<i64>("y");
    assert_eq!(run(&[1, 0])?.to_vec()?, [8, 5]);
    assert_fails(run(&[-1, 0])?.to_vec(), &["index -1 is out of bounds for length 3"]);
    Ok(())
}
