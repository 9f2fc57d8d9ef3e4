//! What is refused, and what the error names.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::differential::for_all;
use clarray_conformance::subject::{device, isolated, reference, runner};
use proptest::prelude::*;

use super::{doubling, parse, product};
use crate::suite::api::{assert_fails, counting, values, vector};

const LINE: &str = "{ [i,j]: 0<=i,j<n }";

#[apply(check)]
fn bad_text_is_pointed_at() {
    let fails = |domain, instructions, phrases: &[&str]| {
        assert_fails(LoopKernel::parse(domain, instructions), phrases)
    };
    fails(LINE, "b[i] = 1\nout[i] = 2 * * a[i]", &["line 2", "column 14", "\n             ^"]);
    fails("{ [i]: 0<=i<n", "out[i] = 1", &["domain", "expected `}`"]);
    fails("{ [i,j]: 0<=i<n and 0<=j<i*n }", "out[i,j] = 1", &["not affine at `*`", "^"]);
    fails("{ [i]: 0<=i<2.5 }", "out[i] = 1", &["not affine at `2.5`"]);
    fails("{ [i]: 0<=i }", "out[i] = 1", &["`i` has no upper bound"]);
    fails("{ [i]: i<0 or i>4 }", "out[i] = 1", &["cannot have `or`"]);
    fails("{ [i,i]: 0<=i<4 }", "out[i] = 1", &["`i` is declared twice"]);
    fails(LINE, "out[i] = sum(q, a[q])", &["no loop `q`"]);
    fails(LINE, "out[i] = sum(i, a[i])", &["`i` is in use"]);
    fails(LINE, "out[i] = sum(j, a[j]) + a[j]", &["`j` is reduced over"]);
    fails(LINE, "out[i] = a[i] + a[i,j]", &["`a` has 2 subscripts here, and 1 before"]);
    fails(LINE, "out[i] = 0 < i < 3", &["do not chain"]);
    fails(LINE, "j = 3", &["`j` is a loop or a scalar"]);
    fails(LINE, "<> t = t + 1", &["`t` is read before it has a value"]);
    let ragged = "{ [i,j]: 0<=i<len[0] and 0<=j<2 }";
    fails(ragged, "<> t = a[i]; b[j] = 0; out[i] = t", &["that `t` is declared in has ended"]);
    fails(LINE, "<real> t = a[i]", &["unknown type `real`"]);
    fails(LINE, "for i\nout[i] = 1", &["has no `end`"]);
    fails(LINE, "out[i] = 1 {dep=later}", &["no instruction has the id `later`"]);
    fails(LINE, "a[i] + 1", &["is an assignment"]);
    fails(LINE, " # nothing", &["needs an instruction"]);
    fails(LINE, "out[i] = sine(a[i])", &["unknown function `sine`"]);
    assert_fails(LoopKernel::parse(LINE, &format!("out[i] = {}1", "-(".repeat(300))), &["nested"]);
}

#[apply(check)]
fn a_transformation_names_the_loop_or_the_array_that_it_cannot_take() {
    let split = product().split_iname("k", 4).unwrap();
    assert_fails(split.split_iname("k", 2), &["no loop `k`", "`i`, `j`, `k_outer`, `k_inner`"]);
    assert_fails(split.split_iname("i", 0), &["`i` cannot be split into tiles of 0"]);
    assert_fails(split.tag_inames("i:g.7"), &["`i` cannot be tagged `g.7`"]);
    assert_fails(split.tag_inames("i:g.0, j:g.0"), &["have the same tag"]);
    assert_fails(split.tag_inames("i:l.0"), &["`i` has no fixed length"]);
    assert_fails(split.tag_inames("k_outer:unr"), &["`k_outer` has no fixed length"]);
    assert_fails(split.prioritize_loops("k_outer, j"), &["`k_outer` cannot move outside `j`"]);
    assert_fails(
        split.prioritize_loops("k_inner, k_outer"),
        &["could change the answer", "`sum()`"],
    );
    assert_fails(split.fix_parameter("p", 1), &["no size `p`", "`n`, `m`, `l`"]);
    assert_fails(split.add_prefetch("c", ""), &["no array `c`"]);
    assert_fails(split.add_prefetch("out", ""), &["`out` is written"]);
    let grouped = split.tag_inames("i:g.0").unwrap();
    assert_fails(grouped.add_prefetch("a", "k"), &["a tile of `a` cannot cover `k_outer`"]);
}

#[apply(check)]
fn a_parallel_tag_is_refused_unless_the_iterations_are_proved_independent() {
    let tagged =
        |instructions: &str, tag: &str| parse("{ [i,j]: 1<=i,j<9 }", instructions).tag_inames(tag);
    for tag in ["i:g.0", "i:l.0", "i:ilp"] {
        let refused =
            |instructions, phrases: &[&str]| assert_fails(tagged(instructions, tag), phrases);
        refused("a[i] = a[i-1] + 1", &["`i` may carry a dependence through `a`"]);
        refused("a[i] = a[i+1]", &["`i`", "dependence", "`a`"]);
        refused("out[j] = a[i,j]", &["two iterations of `i` may write one element of `out`"]);
        refused("out[i+j] = 1", &["two iterations of `i` may write one element"]);
        refused("out[at[i]] = 1", &["two iterations of `i` may write one element"]);
        refused("out[j] = sum(i, a[i])", &["`i` carries a dependence", "sum"]);
        refused("<> t = 0; t = t + a[i]; out[i] = t", &["`i`", "dependence through `t`"]);
        for independent in
            ["a[2*i] = a[2*i+1]", "a[i] = a[i+8]", "a[i,j] = a[i,j-1]", "a[9*i+j] = b[at[i]]"]
        {
            tagged(independent, tag).unwrap();
        }
    }
    assert_fails(
        tagged("r[i] = 0; out[i,j] = r[i]", "i:g.0, j:l.0"),
        &["`r` is written outside `j`"],
    );
}

#[apply(check)]
fn a_target_checks_work_groups_and_tiles_at_once() {
    let (device, info) = (device(), device().info().clone());
    let group = |size| {
        doubling().split_iname("i", size).unwrap().tag_inames("i_outer:g.0, i_inner:l.0").unwrap()
    };
    let tile = |size| product().split_iname("k", size).unwrap().tag_inames("i:g.0").unwrap();
    let (wide, long) = (group(info.max_work_group_size + 1), tile(info.local_memory / 4 + 1));
    let long = long.target(&device).unwrap();
    if device == reference() {
        assert!(wide.target(&device).is_ok() && long.add_prefetch("a", "k_inner").is_ok());
        return;
    }
    let limit = format!("its limit is {}", info.max_work_group_size);
    assert_fails(wide.target(&device), &["work-group", "`i_inner`", &limit]);
    assert_fails(wide.bind("a", vector(&[1])).run(), &["work-group", "`i_inner`", &limit]);
    assert_fails(long.add_prefetch("a", "k_inner"), &["local memory", "the tiles of `a`"]);
    long.with_type::<u8>("a").unwrap().add_prefetch("a", "k_inner").unwrap();
    group(info.max_work_group_size).target(&device).unwrap();
}

#[apply(check)]
fn arguments_that_do_not_fit_are_named_before_anything_runs() {
    let (kernel, a, mut out) = (product(), counting(&[2, 3]), counting(&[2, 2]));
    let disagree = kernel.bind("a", &a).bind("b", counting(&[4, 2])).bind("out", &mut out).run();
    assert_fails(disagree, &["disagree about `l`", "`a`", "`b`", "length 3, and has 4"]);
    let with_b = || kernel.bind("b", counting(&[3, 2]));
    assert_fails(with_b().run(), &["`a` is not bound"]);
    assert_fails(
        with_b().bind("a", &a).bind("c", 1).run(),
        &["`c` is no argument", "`a`, `b`, `n`"],
    );
    assert_fails(with_b().bind("a", &a).bind("a", &a).run(), &["`a` is bound twice"]);
    assert_fails(with_b().bind("a", 1).run(), &["`a` is an array"]);
    assert_fails(with_b().bind("a", counting(&[6])).run(), &["`a` has 2 subscripts", "[6]"]);
    assert_fails(with_b().bind("a", &a).bind("n", 1.5).run(), &["`n` is a size", "1.5"]);
    let range = &["subscript of `a` is out of range", "0 to 3 on axis 1", "length 3"];
    assert_fails(kernel.bind("a", &a).bind("b", counting(&[4, 2])).bind("l", 4).run(), range);
    let elsewhere = Array::<i32>::zeros(&isolated(&device()), [2, 3]).unwrap();
    assert_fails(with_b().bind("a", elsewhere).run(), &["is on", "`to_device`"]);
    assert_fails(
        kernel.with_type::<f32>("a").unwrap().bind("a", &a).run(),
        &["`a` is declared f32"],
    );
    let behind = parse(LINE, "out[i] = a[i] - a[i-1]").bind("a", counting(&[3])).run();
    assert_fails(behind, &["subscript of `a` is out of range", "-1 to 1"]);
    assert_eq!(values(out), [0, 1, 2, 3]);
}

#[apply(check)]
fn damaged_text_is_a_kernel_or_an_error_and_never_a_panic() {
    const DOMAIN: &str = "[n] -> { [i,j,k]: 0 <= j <= i < n and 0 <= k < 2 * j + 1 } \
        { [ p , q ] : 0 <= p < at [ q ] and 0 <= q < n / 2 and ( q mod 2 = 1 or q < 3 ) }";
    const CODE: &str = "for i \n <float32> t = max ( k , a [ i ] ** 2 // 3 ) { id = x } \n end \n \
        out [ i , j ] += sum ( k , a [ k % n ] if k < 3 and not j else - 1.5 ) * a [ i ] \n \
        r ( v ) := v * 2j \n if q > 1 \n u , w [ q ] = argmax ( p , a [ p ] , r ( p ) ) { dep = x } \n \
        ... gbarrier \n else \n y [ q , : ] = f ( [ k ] : a [ k ] , 1 ) \n end";
    LoopKernel::parse_with(&[("f", &doubling())], DOMAIN, CODE).unwrap();
    let pieces: Vec<&str> =
        DOMAIN.split(' ').chain(CODE.split(' ')).chain(["", "é", "281474976710656", "'"]).collect();
    let edits = || {
        prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(pieces.clone())),
            0..3,
        )
    };
    let damaged = |text: &'static str, edits: &[(prop::sample::Index, &str)]| {
        let mut words: Vec<&str> = text.split(' ').collect();
        edits.iter().for_each(|(at, piece)| *at.get_mut(&mut words) = piece);
        words.join(" ")
    };
    for_all(
        runner(3000, 100),
        (edits(), edits(), any::<bool>()),
        |_, (first, second, is_whole)| {
            let domain = if *is_whole { DOMAIN.into() } else { damaged(DOMAIN, first) };
            let source =
                LoopKernel::parse_with(&[("f", &doubling())], &domain, &damaged(CODE, second))
                    .and_then(|kernel| kernel.split_iname("i", 3)?.target(&reference())?.source());
            assert!(!matches!(source, Err(clarray::Error::Internal { .. })), "{source:?}");
            Ok(())
        },
    );
}
