//! The `quickstart` example.

use crate::process::{assert_digits, ends_with, example, succeeds};

#[test]
fn it_prints_the_device_the_right_result_and_a_throughput() {
    let printed = succeeds(&mut example("quickstart"));
    assert_eq!(printed.labels(), ["device", "result", "throughput"]);
    assert!(printed.field("device").contains(clarray::default_device().unwrap().name()));

    let n: u32 = printed.field("result").rsplit(' ').nth(1).unwrap().parse().unwrap();
    let points = (0..n).map(|i| f64::from(i) / f64::from(n - 1));
    let sum: f64 = points.map(|x| ((-x * x).exp() * 0.5f64.sin()).powi(2)).sum();
    assert_digits(printed.number("result"), sum / f64::from(n), 5);
    assert!(printed.number("throughput") > 0.0, "{printed:?}");
}

#[test]
fn the_source_of_kernels_is_printed_only_on_request() {
    let is_opencl = clarray::default_device().unwrap().id().starts_with("opencl");
    let log = ends_with(0, example("quickstart").env("CLARRAY_LOG", "kernels")).stderr;
    assert!(log.contains("// clarray built ") && log.contains("exp"), "{log}");
    assert_eq!(log.contains("get_group_id"), is_opencl, "{log}");
    assert!(!succeeds(&mut example("quickstart")).stderr.contains("clarray built"));
}
