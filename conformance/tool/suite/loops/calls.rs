//! What a call infers, and where its results go.

use std::collections::HashSet;

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated};

use super::{doubling, group, parse, product};
use crate::suite::api::{assert_fails, counting, values, vector};

fn doubling_in_groups() -> LoopKernel {
    doubling().split_iname("i", group()).unwrap().tag_inames("i_outer:g.0, i_inner:l.0").unwrap()
}

#[apply(check)]
fn types_and_sizes_come_from_the_arguments_and_new_sizes_build_nothing() {
    let device = isolated(&device());
    let kernel = doubling_in_groups();
    let doubled = |len: usize| {
        let a = Array::from_slice(&device, &vec![1.5f32; len]).unwrap();
        values(kernel.bind("a", &a).run().unwrap().get::<f32>("out").unwrap())
    };
    assert_eq!(doubled(9), [3.0; 9]);
    let stats = device.stats();
    assert_eq!(stats.launches, 1, "an output that is written whole is not cleared");
    assert_eq!((doubled(0), doubled(1), doubled(300)), (vec![], vec![3.0], vec![3.0; 300]));
    assert_eq!(device.stats().compiles, stats.compiles);
    let outputs = kernel.bind("a", vector(&[200u8])).run().unwrap();
    assert_eq!(values(outputs.get::<i32>("out").unwrap()), [400]);
}

#[apply(check)]
fn an_output_is_zero_where_nothing_writes_it() {
    let kernel = parse("{ [i,j]: 0<=j<=i<n }", "out[i, 2*j] = a[i] + shift");
    // This leaves a buffer that is not zero in the pool, for the output to reuse.
    drop(Array::full(&device(), 15, 7).unwrap());
    let out = kernel
        .bind("a", vector(&[1, 2, 3]))
        .bind("shift", 10)
        .run()
        .unwrap()
        .get::<i32>("out")
        .unwrap();
    assert_eq!(out.shape(), [3, 5]);
    assert_eq!(values(out), [11, 0, 0, 0, 0, 12, 0, 12, 0, 0, 13, 0, 13, 0, 13]);
}

#[apply(check)]
fn any_view_or_expression_is_read_and_any_view_is_written() {
    let (a, mut out) = (counting(&[3, 4]), Array::<i16>::zeros(&device(), [2, 5]).unwrap());
    let before = out.clone();
    let call =
        product().bind("a", a.t().slice(s![1..;-2, ..]).unwrap()).bind("b", counting(&[3, 2]) + 1);
    call.bind("out", out.slice_mut(s![..;-1, 1..;3]).unwrap()).run().unwrap();
    assert_eq!(values(out), [0, 61, 0, 0, 76, 0, 79, 0, 0, 100]);
    assert_eq!(values(before), [0; 10]);
}

#[apply(check)]
fn an_output_that_is_not_borrowed_for_writing_starts_from_a_copy() {
    let kernel = parse("{ [i]: 1<=i<n-1 }", "u[i] += (a[i-1] + a[i+1]) * weight");
    let u = vector(&[1.0f32, 2.0, 4.0, 8.0]);
    let outputs = kernel.bind("u", &u).bind("a", &u).bind("weight", 0.5).run().unwrap();
    assert_eq!(values(outputs.get::<f32>("u").unwrap()), [1.0, 4.5, 9.0, 8.0]);
    assert_eq!(values(u), [1.0, 2.0, 4.0, 8.0]);
}

#[apply(check)]
fn a_kernel_of_no_input_takes_its_device_from_its_target_and_a_type_from_a_declaration() {
    let kernel = parse("{ [i]: 0<=i<n }", "out[i] = i * n");
    assert_fails(kernel.bind("n", 3).run(), &["no array tells the device", "`target`"]);
    let kernel = kernel.target(&device()).unwrap().with_type::<u8>("out").unwrap();
    assert_fails(kernel.call().run(), &["no shape tells the size `n`"]);
    let outputs = kernel.fix_parameter("n", 3).unwrap().call().run().unwrap();
    assert_eq!(values(outputs.get::<u8>("out").unwrap()), [0, 3, 6]);
    assert_fails(outputs.get::<f32>("out"), &["`out` has type u8, not f32"]);
    assert_fails(outputs.get::<u8>("in"), &["no output `in`", "`out`"]);
}

#[apply(check)]
fn a_subscript_that_depends_on_data_is_checked_as_the_kernel_runs() {
    let kernel = parse("{ [i]: 0<=i<n }", "out[at[i]] += a[at[i], 1] if at[i] != -5 else 0");
    let run = |at: &[i32]| {
        let call = kernel.bind("at", vector(at)).bind("a", counting(&[3, 2]));
        call.bind("out", counting(&[4])).run().unwrap().get::<i32>("out").unwrap().to_vec()
    };
    assert_eq!(run(&[2, 0, 2]).unwrap(), [1, 1, 12, 3]);
    assert_fails(run(&[2, 3]), &["index 3 is out of bounds for length 3"]);
    assert_fails(run(&[0, -5]), &["index -5 is out of bounds for length 4"]);
    let unbound = kernel.bind("at", vector(&[0])).bind("a", counting(&[3, 2])).run();
    assert_fails(unbound, &["axis 0 of `out`", "bind an array"]);
}

#[apply(check)]
fn independent_loops_run_in_parallel_unless_they_are_tagged_sequential() {
    let device = isolated(&device());
    let launches = |kernel: clarray::loops::LoopKernel| {
        let mut u = Array::<i32>::ones(&device, [4, 3]).unwrap();
        let before = device.stats().launches;
        kernel.bind("u", &mut u).run().unwrap();
        let launches = device.stats().launches - before;
        assert_eq!(values(u)[9..], [8; 3]);
        launches
    };
    let steps = parse("{ [t,i]: 0<=t<m and 0<=i<n }", "u[t+1,i] = u[t,i] + u[t,n-1-i]");
    assert_eq!(launches(steps.clone()), 3, "the host runs `t`, so that `i` is parallel");
    let in_order = if device.info().max_work_group_size == 0 { 3 } else { 1 };
    assert_eq!(launches(steps.tag_inames("i:seq").unwrap()), in_order);
}

#[apply(check)]
fn kernels_hash_by_their_text_their_transformations_and_their_target() {
    let tiled = doubling_in_groups;
    let targeted = || tiled().target(&device()).unwrap();
    #[expect(clippy::mutable_key_type, reason = "a kernel's cache is no part of its hash")]
    let all = HashSet::from([doubling(), doubling(), tiled(), tiled(), targeted(), targeted()]);
    assert_eq!(all.len(), 3);
    assert_eq!(targeted().device(), Some(&device()));
    assert!(
        format!("{:?}", tiled()).contains(&format!(".split_iname(\"i\", {}).tag_inames(", group()))
    );
}

#[apply(check)]
fn the_printed_source_is_what_a_call_runs() {
    let device = isolated(&device());
    let kernel = doubling_in_groups();
    assert_fails(kernel.source(), &["call `target` first"]);
    let source = kernel.target(&device).unwrap().source().unwrap();
    assert_eq!(
        source.contains(&format!("#define GROUP {}", group())),
        device.id() != "cpu",
        "{source}"
    );
    device.set_profiling(true);
    kernel.bind("a", Array::from_slice(&device, &[1.0f32; 20]).unwrap()).run().unwrap();
    assert_eq!(device.take_profile().kernels[0].source, source);
}
