//! The types that a loop kernel computes in, and the accuracy of its sums.

use clarray::DeviceKind;
use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, effort, max_elements, runner};
use proptest::prelude::*;

use super::parse;
use crate::suite::api::{assert_fails, values, vector};
use crate::suite::samples;

const LINE: &str = "{ [i]: 0<=i<n }";

/// Checks the `f64` output of a kernel, or on a device without that type, the error.
#[track_caller]
fn assert_doubles(outputs: clarray::Result<clarray::loops::Outputs>, want: &[f64]) {
    if device().supports::<f64>() {
        assert_eq!(values(outputs.unwrap().get::<f64>("out").unwrap()), want);
    } else {
        assert_fails(outputs, &["does not support f64", "`with_type::<f32>`", "`(float) a[i]`"]);
    }
}

#[apply(check)]
fn floats_are_f64_unless_something_makes_them_f32() {
    let a = vector(&[1_700_000_000_123i64, -500]);
    let thousandths = parse(LINE, "out[i] = a[i] / 1000");
    assert_doubles(thousandths.bind("a", &a).run(), &[1_700_000_000.123, -0.5]);
    let scaled = parse(LINE, "out[i] = a[i] * by");
    assert_doubles(scaled.bind("a", vector(&[3])).bind("by", 0.1).run(), &[3.0 * 0.1]);

    let declared = thousandths.with_type::<f32>("out").unwrap();
    let cast = parse(LINE, "out[i] = (float) a[i] / 1000");
    for call in [declared.call(), cast.call(), scaled.bind("by", 0.001f32)] {
        let out = call.bind("a", vector(&[-500])).run().unwrap().get::<f32>("out").unwrap();
        assert_eq!(values(out), [-0.5]);
    }
}

#[apply(check)]
fn a_number_that_f32_cannot_hold_keeps_its_meaning() {
    let a = vector(&[2.0f32]);
    let outputs = parse(LINE, "out[i] = a[i] * 1e40 / 1e38").bind("a", &a).run().unwrap();
    assert_eq!(values(outputs.get::<f32>("out").unwrap()), [200.0]);
    let scaled = parse(LINE, "out[i] = a[i] * by");
    assert_doubles(scaled.bind("a", &a).bind("by", 1e-60).run(), &[2e-60]);
}

#[apply(check)]
fn a_negative_power_of_an_integer_is_a_fraction_or_an_error() {
    let a = vector(&[4, 2]);
    assert_doubles(parse(LINE, "out[i] = a[i] ** -1 + 2**-2").bind("a", &a).run(), &[0.5, 0.75]);
    let run =
        |instruction| parse(LINE, instruction).bind("a", &a).run()?.get::<i64>("out")?.to_vec();
    assert_fails(run("out[i] = a[i] ** (i - 1)"), &["power -1", "make the base a float"]);
    let guarded = "out[i] = (a[i] ** (i - 1) if i > 0 else 2**40) * (-1) ** -i";
    assert_eq!(run(guarded).unwrap(), [1 << 40, -1]);
}

/// Bases with their exponents, of which a few are negative.
fn powers() -> impl Strategy<Value = Vec<(i64, i64)>> {
    prop::collection::vec((-9..10i64, prop_oneof![30 => 0..20i64, 1 => -3..0i64]), 2..30)
}

fn check_powers(device: &Device, powers: &[(i64, i64)]) -> Verdict {
    let (bases, exponents): (Vec<i64>, Vec<i64>) = powers.iter().copied().unzip();
    let [a, b] = [&bases, &exponents].map(|data| Array::from_slice(device, data));
    let outputs = parse(LINE, "out[i] = a[i] ** b[i]").bind("a", a?).bind("b", b?).run();
    let got = outputs.and_then(|outputs| outputs.get::<i64>("out")?.to_vec());
    // Only 1 and -1 have a negative power that is an integer.
    let power = |&(base, exponent): &(i64, i64)| {
        (exponent >= 0 || base.abs() == 1).then(|| base.pow(exponent.unsigned_abs() as u32))
    };
    match powers.iter().map(power).collect::<Option<Vec<_>>>() {
        Some(want) => assert_eq!(got?, want),
        None => assert_fails(got, &["to the power -", "make the base a float"]),
    }
    Ok(())
}

/// Checks a few powers on `device`.
pub fn sample(device: &Device) -> Verdict {
    samples(powers()).take(2).try_for_each(|powers| check_powers(device, &powers))
}

#[apply(check)]
fn powers_of_integers_are_exact_unless_one_is_a_fraction() {
    for_all(runner(20, 20), powers(), |device, powers| check_powers(device, powers));
}

#[apply(check)]
fn a_long_sum_of_floats_keeps_its_digits() {
    let device = device();
    // On llvmpipe a longer loop is an error, since that driver limits the number of iterations.
    let most = match device.info().kind {
        DeviceKind::Simulator => 10 * max_elements(),
        _ if device.name().contains("llvmpipe") => 60_000,
        _ if effort() >= 10.0 => 1 << 25,
        _ => 1_000_000,
    };
    let kernel = parse(
        "{ [j,k]: 0<=j<2 and 0<=k<n }",
        "once[0] = sum(k, a[k]) \n twice[0] = sum((j,k), a[k]) if both else 0",
    );
    // The first term is so large that each other would be lost beside it.
    for (first, rest) in [(0.1f32, 0.1f32), (16_777_216.0, 1.0), (f32::INFINITY, 1.0)] {
        for (name, times) in [("once", 1), ("twice", 2)] {
            let len = most / (2 * times - 1);
            let a = Expr::indices(&device, len, 0).equal(0).select(first, rest);
            let outputs = kernel.bind("a", a).bind("both", times == 2).run().unwrap();
            let got = f64::from(outputs.get::<f32>(name).unwrap().item().unwrap());
            let want = (f64::from(first) + f64::from(rest) * (len - 1) as f64) * times as f64;
            // The bound of one block of 1024 terms.
            let bound = 1024.0 * f64::from(f32::EPSILON) / 2.0;
            assert!(got == want || (got / want - 1.0).abs() < bound, "{name}: {got}, not {want}");
        }
    }
}
