//! The ways to write a domain, against the points that plain tests pick.

use clarray::loops::LoopKernel;
use clarray_conformance::subject::device;

use super::parse;
use crate::suite::api::{assert_fails, values};

#[apply(check)]
fn each_spelling_has_the_points_that_isl_gives_it() -> clarray::Result<()> {
    const N: i64 = 13;
    type Holds = fn(i64) -> bool;
    let cases: [(&str, Holds); 9] = [
        ("0 <= 2i < n & true", |i| 2 * i < N),
        ("0 <= i < n/4", |i| 4 * (i + 1) <= N),
        ("n/4 <= i <= n // 2", |i| N <= 4 * i && i <= N / 2),
        ("floor(n/4) <= i < ceil((n + 1)/3)", |i| (3..5).contains(&i)),
        ("max(2, n - 12) <= i <= min(3 (n - 11), 9)", |i| (2..=6).contains(&i)),
        ("0 <= i < n and i mod 3 = 1", |i| i < N && i % 3 == 1),
        ("0 <= i < n and (exists k: i = 4k - 1)", |i| i < N && i % 4 == 3),
        ("(0 <= i) and i < n and (i < 2 or i > 9 and not i = 11)", |i| [0, 1, 10, 12].contains(&i)),
        ("0 <= i < n and i != 5", |i| i < N && i != 5),
    ];
    // One kernel has them all, each with a loop and a bit of its own.
    let own = |text: &str, at: usize| {
        let words = text.split_inclusive(|c: char| !c.is_alphabetic());
        words
            .map(|word| {
                if word.trim_end_matches(|c: char| !c.is_alphabetic()) == "i" {
                    word.replace('i', &format!("i{at}"))
                } else {
                    word.into()
                }
            })
            .collect::<String>()
    };
    let domains: String = cases
        .iter()
        .enumerate()
        .map(|(at, case)| own(&format!("[n] -> {{ S[i]: {} }}", case.0), at))
        .collect();
    let sums: String =
        (0..cases.len()).map(|at| format!("out[k, {at}] = sum(i{at}, 1L << i{at})\n")).collect();
    let kernel =
        parse(&(domains + "{ [k]: k = 0 } { : } { : n > 0 }"), &format!("for k \n {sums} end"));
    let found = values(kernel.target(&device())?.bind("n", N).run()?.get::<i64>("out")?);
    let want = cases.map(|(_, holds)| (0..20).filter(|&i| holds(i)).map(|i| 1 << i).sum::<i64>());
    assert_eq!(found, want);
    Ok(())
}

#[apply(check)]
fn an_empty_domain_runs_each_instruction_once() -> clarray::Result<()> {
    let outputs =
        parse("{:}", "out[()] = if(True, x, 0) + 1").target(&device())?.bind("x", 2).run()?;
    assert_eq!(outputs.get::<i32>("out")?.item()?, 3);
    let fails =
        |domain, phrases: &[&str]| assert_fails(LoopKernel::parse(domain, "out[i] = 1"), phrases);
    fails("{ [i]: 0<=i<n and exists k: 0<=k<i }", &["one name and one equation"]);
    fails("{ [i]: 0<=i<n/m }", &["not affine at `/`"]);
    Ok(())
}
