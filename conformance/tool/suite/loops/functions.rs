//! Kernels that call other kernels.

use clarray::loops::LoopKernel;

use super::{out_of, parse};
use crate::suite::api::{assert_fails, counting, values};

fn running() -> LoopKernel {
    parse("{ [k]: 0<=k<n }", "<> total = 0 \n total = total + x[k] * by \n y[k] = total")
}

fn calling(domain: &str, instructions: &str) -> clarray::Result<LoopKernel> {
    let scale = parse("{ [k]: 0<=k<3 }", "x[k] = x[k] * by");
    let pair = LoopKernel::parse_with(&[("scale", &scale)], "{:}", "x = scale(2, x); last = x[2]")?;
    let running = running();
    LoopKernel::parse_with(
        &[("y = running(n, x, by)", &running), ("scale", &scale), ("pair", &pair)],
        domain,
        instructions,
    )
}

#[apply(check)]
fn an_argument_is_a_slice_or_a_part_that_loops_sweep() -> clarray::Result<()> {
    let text = "out[i, 2:-1:-1] = running(3, a[i, 1::2], i + 1)
        [j]: columns[j - 5, i] = running(3, [j]: a[i, j % 6], 1)";
    let kernel = calling("{ [i,j]: 0<=i<m and 5<=j<8 }", text)?;
    for kernel in [kernel.clone(), kernel.tag_inames("i:g.0")?] {
        let outputs = kernel.bind("a", counting(&[2, 6])).run()?;
        assert_eq!(values(outputs.get::<i64>("out")?), [9, 4, 1, 54, 32, 14]);
        assert_eq!(values(outputs.get::<i32>("columns")?), [5, 11, 5, 17, 6, 24]);
    }
    Ok(())
}

#[apply(check)]
fn a_number_is_passed_by_value_and_calls_nest() -> clarray::Result<()> {
    let text = "out[i] = a[i] {dup=i}; out[:] = scale(out[0], out[:]); <> t, out = pair(out); out[3] = t + 1";
    assert_eq!(out_of(&calling("{ [i]: 0<=i<3 }", text)?, &[2, 3, 4]), [8, 12, 16, 17]);
    let fixed = running().fix_parameter("n", 2)?;
    assert_eq!(
        out_of(&LoopKernel::parse_with(&[("f", &fixed)], "{:}", "out = f(10, a)")?, &[1, 2]),
        [10, 30]
    );
    Ok(())
}

#[apply(check)]
fn a_call_that_does_not_fit_says_how_to_make_it() {
    let fails = |text, phrases: &[&str]| assert_fails(calling("{ [i]: 0<=i<2 }", text), phrases);
    fails("out[:] = running(a[:])", &["is called as `y = running(n, x, by)`"]);
    fails("out[:] = running(a[:], 3, 1)", &["`n` is a number"]);
    fails("out[:] = running(3, a[:, :], 1)", &["has 2 axes", "as `x` with 1"]);
    fails("out[0:2] = running(3, a[:], 1)", &["reaches 1 beyond this"]);
    fails("[i]: out[i] = running(3, a[:], 1)", &["reaches 1 beyond this"]);
    fails("out[::-1] = running(3, a[:], 1)", &["needs its start"]);
    fails("out[:] = scale(2, a[:])", &["updates `x` in place"]);
    fails("out[i] = 1 + running(3, a, 1)", &["an instruction of its own"]);
    fails("out[:] = other(a[:])", &["no kernel `other`", "`LoopKernel::parse_with`"]);
    let named = |signature| LoopKernel::parse_with(&[(signature, &running())], "{:}", "out = 1");
    assert_fails(named("y = f(n, x)"), &["input `by` is missing"]);
    assert_fails(named("z = f(n, x, by)"), &["does not write `z`"]);
}
