//! What the conformance tool, and the helpers for users' tests, make of a bad driver.

use std::panic::catch_unwind;

use clarray::prelude::*;
use clarray_conformance::cases::message_of;
use clarray_conformance::{Tolerance, assert_devices_agree, compare};
use clarray_faulty_driver::state;

use crate::support::{assert_mentions, faulty, text_of, with_faults};

const GENERATED: &str = "random::a_value_depends_on_the_seed";
const FIXED: &str = "random::a_zero_key";

#[track_caller]
fn assert_reports(faults: &str, arguments: &[&str], code: i32, phrases: &[&str]) {
    let Some(mut tool) = faulty(env!("CARGO_BIN_EXE_clarray-conformance"), faults) else { return };
    let output = tool.args(arguments).output().unwrap();
    let words = Vec::from_iter(text_of(&output).split_whitespace().map(String::from)).join(" ");
    assert_mentions(&words, phrases);
    assert_eq!(output.status.code(), Some(code), "{words}");
}

#[test]
fn a_good_driver_gets_a_report_by_feature_with_its_worst_error() {
    let sweep = "several_arguments_keep_their_bounds::in_f32";
    let phrases = [
        "Portable",
        "seed is 7",
        "accuracy 1 0 0",
        " ULP, ",
        "random 1 0 0",
        "bit-identical 2 passed",
    ];
    assert_reports("", &["--seed", "7", sweep, FIXED], 0, &phrases);
}

#[test]
fn with_minutes_the_generated_checks_are_repeated_on_new_seeds() {
    let mut tool = std::process::Command::new(env!("CARGO_BIN_EXE_clarray-conformance"));
    let output = tool.args(["--device", "cpu", "--minutes", "0.1", GENERATED, FIXED]).output();
    let text = text_of(&output.unwrap());
    let figures = text.lines().last().unwrap().split(' ').filter_map(|word| word.parse().ok());
    let [passed, 0, seeds] = Vec::<usize>::from_iter(figures)[..] else { panic!("{text}") };
    assert!(seeds > 1 && passed == seeds + 1, "{text}");
}

#[test]
fn a_crash_is_a_finding_with_a_shrunk_case_and_the_other_checks_go_on() {
    let phrases = [
        "FAILED random::a_value",
        "--seed 1 random::",
        "crashed",
        "SIGABRT",
        "in the case (0, 0, ",
        "random 1 1 0",
    ];
    assert_reports("aborts_over=2048", &["--seed", "1", GENERATED, FIXED], 1, &phrases);
}

#[test]
fn a_hang_is_a_finding() {
    let arguments = ["--timeout", "0.03", GENERATED, FIXED];
    assert_reports(
        "holds_builds",
        &arguments,
        1,
        &["stopped after 1.8s", "in the case", "random 0 2"],
    );
}

#[test]
fn a_wrong_result_is_reported_with_its_error() {
    let sweep = "several_arguments_keep_their_bounds::in_f32";
    assert_reports(
        "flips_bit=10",
        &[sweep],
        1,
        &["is wrong", " ULP, ", "accuracy 0 1 0", "not bit-identical: the first to differ is "],
    );
}

#[test]
fn a_result_that_is_accurate_but_differs_in_its_last_bit_is_a_finding() {
    let phrases = ["not bit-identical: the first to differ is the program coupled_maps in f32"];
    assert_reports("flips_bit=0", &["coupled_maps::has_its_hash_in_f32"], 1, &phrases);
}

#[test]
fn the_sweep_of_every_f32_gives_each_worst_error_and_counts_the_differences() {
    let arguments = ["every-f32", "--step", "100003", "exp", "erf"];
    assert_reports("", &arguments, 0, &["different on opencl", "exp 0.", " 0 erf "]);
    assert_reports("flips_bit=0", &arguments, 1, &[" 1 erf "]);
    assert_reports("", &["every-f32", "pow"], 2, &["no function of one argument is called pow"]);
}

#[test]
fn bad_arguments_and_an_unfit_device_are_errors_and_no_findings() {
    assert_reports("", &["--device", "opencl:abacus"], 2, &["no device matches", "abacus"]);
    assert_reports("", &["sortin", "sortz"], 2, &["\"sortz\"", "the features are accuracy, api"]);
    assert_reports("", &["--minutes", "0"], 2, &["--minutes", "more than 0"]);
    assert_reports("no_compiler", &[], 2, &["has no compiler"]);
}

#[test]
fn one_call_checks_a_users_closure_on_every_device() {
    with_faults("flips_bit=3", |device| {
        let ones =
            |device: &Device| Ok(Array::from_slice(device, &[0.5f32; 6])?.reshape([2, 3])? * 2.0);
        assert!(assert_devices_agree(Tolerance::ulps(8), ones).contains(device));
        let panic = catch_unwind(|| assert_devices_agree(Tolerance::ulps(7), ones)).unwrap_err();
        assert_mentions(message_of(&*panic), &[device.name(), "1 of 6", "at [0, 0]", "by 8 ULP"]);
        state().faults.flips_bit = None;

        state().faults.fail_call = Some(1);
        let fails = |device: &Device| Array::from_slice(device, &[1]);
        let panic = catch_unwind(|| assert_devices_agree(Tolerance::EXACT, fails)).unwrap_err();
        assert_mentions(message_of(&*panic), &[device.name(), "clEnqueueWriteBuffer failed"]);
        Ok(())
    });
}

#[test]
fn a_comparison_knows_shapes_nan_zeros_integers_and_complex_parts() -> clarray::Result<()> {
    let cpu = &clarray::device("cpu")?;
    let x = Array::from_slice(cpu, &[f64::NAN, 0.0, 1.0])?;
    compare(&x, &x, Tolerance::EXACT).unwrap();
    let zero = x.slice(s![1])?;
    assert!(compare(-&zero, &zero, Tolerance::ulps(9)).is_err());
    compare(&zero - 1e-9, &zero, Tolerance::EXACT.or_absolute(1e-9)).unwrap();
    let loose = Tolerance::ulps(1000).or_absolute(5.0);
    assert_mentions(compare(x.flip(0)?, &x, loose).unwrap_err(), &["2 of 3", "inf ULP"]);
    assert_mentions(compare(&zero, &x, loose).unwrap_err(), &["shape is [], not [3]"]);
    let whole = Array::from_slice(cpu, &[u64::MAX])?;
    assert_mentions(compare(&whole - 1, &whole, loose).unwrap_err(), &["18446744073709551614"]);
    let z = Array::from_slice(cpu, &[Complex32::new(1.0, 9.0)])?;
    assert_mentions(compare(z.conj(), &z, loose).unwrap_err(), &["with -9"]);
    Ok(())
}
