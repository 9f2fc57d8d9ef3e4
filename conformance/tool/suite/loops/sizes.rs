//! The sizes that shapes settle, and those that must be bound.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::differential::for_all;
use clarray_conformance::subject::{device, reference, runner};

use super::parse;
use crate::suite::api::{assert_fails, counting, values, vector};

#[apply(check)]
fn the_interior_of_an_array_does_not_tell_its_size() {
    let kernel = parse("{ [i,j]: 1<=i<n-1 and 1<=j<m-1 }", "u[i,j] = 1");
    let mut u = Array::<i32>::zeros(&device(), [4, 4]).unwrap();
    assert_fails(kernel.bind("u", &mut u).run(), &["size `n`", "axis 0 of `u`", "bind it"]);
    assert_fails(kernel.bind("u", &mut u).bind("n", 4).run(), &["size `m`", "bind it"]);
    assert_eq!(values(&u), [0; 16]);
    kernel.bind("u", &mut u).bind("n", 4).bind("m", 4).run().unwrap();
    assert_eq!(values(u), [0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0]);
}

/// The size `n` that a kernel infers from the lengths of `a` and of any `b`.
fn inferred(domain: &str, value: &str, lens: &[usize]) -> clarray::Result<i64> {
    let kernel = LoopKernel::parse(domain, &format!("out[i] = {value} \n size[0] = n"))?;
    let arrays = lens.iter().map(|&len| Array::<i32>::zeros(&reference(), len).unwrap());
    let named = ["a", "b"].into_iter().zip(arrays);
    named.fold(kernel.call(), |call, (name, a)| call.bind(name, a)).run()?.get("size")?.item()
}

#[apply(check)]
fn subscripts_that_reach_both_ends_or_end_at_the_size_settle_it() {
    for (domain, value, lens, n) in [
        ("{[i]: 0<=i<n}", "a[i+1] - a[i]", &[5][..], 4),
        ("{[i]: 0<=i<n-1}", "a[i+1] - a[i] + b[i]", &[5, 4], 5),
        ("{[i]: 0<=i<n-1}", "a[i+1] - a[i] + b[i]", &[5, 5], 5),
        ("{[i]: 1<=i<n}", "a[i] + b[i]", &[5, 5], 5),
        ("{[i]: 1<=i<n}", "a[i] + b[i-1] + b[i+1]", &[6, 6], 5),
        ("{[i]: 1<=i<=n}", "a[i] + b[i-1] + b[i+1]", &[6, 6], 4),
        ("{[i]: 0<=i<n}", "a[2*i] + b[3*i+1]", &[8, 12], 4),
        ("{[i,k]: 0<=i<n and 0<=k<m}", "sum(k, a[i+k] * b[k])", &[7, 3], 5),
        ("{[i]: 0<=i<n}", "a[i+1] if i < n-1 else 0", &[5], 5),
    ] {
        assert_eq!(inferred(domain, value, lens).unwrap(), n, "{domain} {value}");
    }
}

#[apply(check)]
fn any_other_size_is_refused_and_so_are_lengths_that_disagree() {
    for (domain, value, lens) in [
        ("{[i]: 0<=i<n-1}", "a[i]", &[5][..]),
        ("{[i]: 1<=i<=n}", "a[i]", &[5]),
        ("{[i,k]: m<=i<n-m and 0<=k<m}", "a[i] + sum(k, b[k])", &[9, 2]),
        ("{[i]: 0<=i<n}", "a[i+1] if i != n-1 else 0", &[5]),
    ] {
        assert_fails(inferred(domain, value, lens), &["size `n`", "bind it"]);
    }
    for lens in [[5, 6], [6, 5]] {
        assert_fails(inferred("{[i]: 1<=i<n}", "a[i] + b[i]", &lens), &["disagree about `n`"]);
    }
}

#[apply(check)]
fn a_size_is_that_of_the_array_or_is_refused_wherever_a_loop_stays_inside() {
    let cases = (0i64..3, 0i64..3, [-2i64..3, -2i64..3], 6usize..9);
    for_all(runner(200, 200), cases, |_, &(first, gap, offsets, len)| {
        let [a, b] = offsets.map(|offset| offset.clamp(-first, gap));
        let domain = format!("{{[i]: {first}<=i<n-{gap}}}");
        match inferred(&domain, &format!("a[i+{a}] + a[i+{b}]"), &[len]) {
            Ok(n) => assert_eq!(n, len as i64),
            Err(error) => assert!(a.max(b) < gap && error.to_string().contains("bind it")),
        }
        Ok(())
    });
}

#[apply(check)]
fn a_temporary_array_takes_any_subscript() {
    let run = |instructions| {
        let call = parse("{ [i,j]: 0<=i,j<n }", instructions).bind("x", vector(&[1, 2, 3, 4]));
        call.run()?.get::<i32>("y")?.to_vec()
    };
    assert_eq!(run("<> t[j] = x[j] \n y[i] = t[(i+1) % 4]").unwrap(), [2, 3, 4, 1]);
    assert_eq!(run("<> t[(j+1) % n] = x[j] \n y[i] = t[i // 2]").unwrap(), [4, 4, 1, 1]);
    assert_eq!(run("<> t[4 - x[j]] = x[j] \n y[i] = t[i]").unwrap(), [4, 3, 2, 1]);
    assert_eq!(run("y[(i+2) % n] = x[i]").unwrap(), [3, 4, 1, 2]);
    assert_fails(run("<> t[j] = x[j] \n y[i] = t[x[i]]"), &["index 4 is out of bounds"]);
    assert_fails(run("<> t[x[j]] = 1 \n y[i] = t[x[i]]"), &["axis 0 of `t`", "first set each"]);
}

#[apply(check)]
fn a_kernel_of_hundreds_of_instructions_is_proved_parallel() {
    let rows: Vec<String> = (0..500).map(|c| format!("out[500*i + {c}] = a[i] + {c}")).collect();
    let kernel = parse("{ [i]: 0<=i<n }", &rows.join("\n"));
    let a = counting(&[2]).to_device(&reference()).unwrap();
    let out = kernel.tag_inames("i:g.0").unwrap().bind("a", a).run().unwrap().get::<i32>("out");
    assert_eq!(values(out.unwrap()), (0..500).chain(1..501).collect::<Vec<_>>());
    let clash = parse("{ [i]: 0<=i<n }", &(rows[..9].join("\n") + "\nout[500*i + 503] = 0"));
    assert_fails(clash.tag_inames("i:g.0"), &["two iterations of `i` may write one element"]);
}
