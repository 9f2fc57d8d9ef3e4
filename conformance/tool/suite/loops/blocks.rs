//! `if` and `with` blocks, rules, and the options of instructions.

use clarray::loops::LoopKernel;
use clarray_conformance::subject::device;

use super::{out_of, parse};
use crate::suite::api::{assert_fails, values};

const LINE: &str = "{ [i,j]: 0<=i<n and 0<=j<3 }";

#[apply(check)]
fn one_branch_of_a_block_runs_and_its_test_is_made_once() {
    let kernel = parse(
        LINE,
        "<> t = a[i]
         if t < 0
             t = -t
             out[i] = t
         elif a[a[i]] == -9
             for j
                 out[i] = out[i] + j {if=j != 1}
             end
         else
             if i > 3
                 out[i] = sum(j, a[i - j])
             end
         end",
    );
    let a = [-70, 3, 1, -9, 1, 6, -1];
    assert_eq!(out_of(&kernel, &a), [70, 2, 0, 9, -7, -2, 1]);
}

#[apply(check)]
fn a_loop_in_a_branch_that_is_not_taken_does_not_run() -> clarray::Result<()> {
    let kernel = parse(
        "{ [i,k]: 0<=i<2 and 0<=k<m }",
        "out[i] = 1 \n if i > m \n out[i] = out[i] * 3 + k \n end",
    );
    assert_eq!(
        values(kernel.target(&device())?.bind("m", 1u64 << 48).run()?.get::<i64>("out")?),
        [1, 1]
    );
    Ok(())
}

#[apply(check)]
fn a_rule_stands_for_its_expression_wherever_it_is_defined() -> clarray::Result<()> {
    let text = "out[i] = rise$first(next) * scale + window(i)
        next := i + 1
        rise(i) := a[i] - a$left[i - 1]
        window(k) := sum(j, a[k + j])
        scale := 100";
    let kernel = parse(LINE, text);
    assert_eq!(out_of(&kernel, &[1, 2, 4, 8]), [107, 214]);
    // Two uses of one text are different reads, of which only one has a tile.
    let tiled = parse(LINE, "at(k) := a[k] \n out[i] = sum(j, at(i + j)) + 10 * at(n + 1 - i)");
    assert_eq!(
        out_of(&tiled.tag_inames("i:g.0")?.add_prefetch("a", "j")?, &[1, 2, 4, 8]),
        [87, 54]
    );
    Ok(())
}

#[apply(check)]
fn an_instruction_waits_for_a_later_one_that_it_depends_on() {
    let text = "out[i] = out[i] * 10 + t {id=last, dep=fill*, priority=5}
        out[i] = out[i] + 1000
        with {id_prefix=fill, nosync=last@any}
            out[i] = a[i] {tags=x:y}
        end
        ... nop {dep=*last}
        <> t = 7 {inames=i}";
    assert_eq!(out_of(&parse(LINE, text), &[1, 2]), [1017, 1027]);
    let atomic = parse(LINE, "out[i % 2] = out[i % 2] + a[i] {atomic}");
    assert_eq!(out_of(&atomic, &[1, 2, 4]), [5, 2]);
}

#[apply(check)]
fn a_temporary_is_kept_for_each_iteration_of_a_loop_that_ends() {
    let kernel = parse(
        "{ [i,j]: -1<=i<n-1 and 0<=j<n }",
        "<> t = a[i+1]; <> all[j] = j; out[i+1] = t + all[n-2-i]",
    );
    assert_eq!(out_of(&kernel, &[10, 20, 30]), [12, 21, 30]);
    assert_eq!(
        out_of(&parse(LINE, "<> b[i] = a[i] {dup=i} \n out[i] = b[n-1-i]"), &[1, 2, 3]),
        [3, 2, 1]
    );
}

#[apply(check)]
fn blocks_rules_and_options_that_make_no_sense_are_pointed_at() {
    let fails = |text: &str, phrases: &[&str]| assert_fails(LoopKernel::parse(LINE, text), phrases);
    fails("if i > 0\nout[i] = 1", &["line 1", "this `if` has no `end`"]);
    fails("for i\nelse\nend", &["line 2", "follows no `if`"]);
    fails("f(x) := f(x)\nout[i] = f(i)", &["does a rule use itself?"]);
    fails("f(x) := x\nout[i] = f(i, j)", &["line 2", "`f` takes 1 argument"]);
    fails("f := 1\nf := 2", &["line 2", "defined twice"]);
    fails("out[i] = 1 {id=a, dep=b}\nout[i] = 2 {id=b, dep=a}", &["wait for each other"]);
    fails("out[i] = 1 {unroll}", &["column 13", "no option `unroll`"]);
    fails("... barrier", &["`gbarrier`, `lbarrier` or `nop`"]);
    fails("out[i].x = 1", &["no structs or vectors"]);
    fails(&format!("f(x) := x*x\nout[i] = {}i{}", "f(".repeat(60), ")".repeat(60)), &["too large"]);
    fails(&"if i\n".repeat(300), &["nested more than 256"]);
    fails(&"... nop\n".repeat(5000), &["at most 4096 lines"]);
}
