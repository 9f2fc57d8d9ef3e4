//! Fails each driver call of each kind of operation in turn, and then each command late.

use clarray::Result;
use clarray::opencl::cache;
use clarray::prelude::*;
use clarray_conformance::subject::{isolated, reference};
use clarray_faulty_driver::{Faults, state};

use crate::support::{again, assert_mentions, empty, role, with_faults, with_gpu_schedules};
use crate::workload::{LEN, MAPPED, PORTABLE, RAW, Step, arrays};

/// The calls that can be the first to hear of a command's failure.
const WAITS: [&str; 6] = [
    "clFinish",
    "clWaitForEvents",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clEnqueueMapBuffer",
    "a queued command",
];

fn result(step: Step, x: &Array<i32>, y: &mut Array<i32>) -> Result<Vec<i32>> {
    step.1(x, y).and_then(|()| y.to_vec())
}

pub fn answer(step: Step) -> Vec<i32> {
    let (x, mut y) = arrays(&reference()).unwrap();
    let is_raw = RAW.iter().any(|raw| raw.0 == step.0);
    if is_raw { x.to_vec() } else { result(step, &x, &mut y) }.unwrap()
}

/// Runs a step with one fault, and says whether it got as far as that.
fn survives(hardware: &Device, step: Step, want: &[i32], faults: Faults) -> bool {
    let (device, handles) = (&isolated(hardware), state().ledger.live());
    let (x, mut y) = arrays(device).unwrap();
    let input = x.to_vec().unwrap();
    let case = format!("{}, with {:?} and late {:?}", step.0, faults.fail_call, faults.fail_late);
    let is_late = faults.fail_late.is_some();
    state().faults = faults;
    let outcome = result(step, &x, &mut y);
    state().faults = Faults::default();
    let failed = state().ledger.failed.take();

    match (&outcome, failed) {
        (Ok(got), _) => assert!(got == want, "{case}: wrong data after {failed:?}"),
        (Err(error), _) => {
            let calls = if is_late { &WAITS } else { failed.as_slice() };
            let names = |call| error.to_string().contains(&format!("{call} failed with CL_"));
            assert!(
                failed.is_some() && calls.iter().any(names),
                "{case}: {error}, after {failed:?}"
            );
        }
    }
    for _ in 0..2 {
        let is_sound = y.to_vec().ok().is_none_or(|got| got == want || got == [-1; LEN]);
        assert!(is_sound, "{case}: the output is neither old, new nor an error after {failed:?}");
    }
    assert!(x.to_vec().is_ok_and(|x| x == input), "{case}: the input is lost after {failed:?}");
    if outcome.is_err() {
        y.copy_from_slice(&[-1; LEN]).unwrap();
        assert!(result(step, &x, &mut y).unwrap() == want, "{case}: a second try is wrong");
    }
    drop((x, y));
    empty(device);
    let left = state().ledger.live();
    assert_eq!((left, device.stats().bytes_in_use), (handles, 0), "{case}: after {failed:?}");
    failed.is_some()
}

/// `prepare` is called before each run.
fn sweep(device: &Device, steps: &[Step], prepare: impl Fn()) {
    // The context and its queue are never released, so they are made before handles are counted.
    clarray::opencl::Context::of(device).unwrap();
    let mut late_failures = 0;
    for &step in steps {
        let want = answer(step);
        let run = |faults| {
            prepare();
            survives(device, step, &want, faults)
        };
        assert!(!run(Faults::default()));
        let at_once = |&call: &usize| run(Faults { fail_call: Some(call), ..Faults::default() });
        let late = |&command: &usize| run(Faults { fail_late: Some(command), ..Faults::default() });
        let (calls, commands) = ((1..).take_while(at_once).count(), (1..).take_while(late).count());
        println!("{}: {calls} calls and {commands} commands", step.0);
        assert!(calls > commands);
        late_failures += commands;
    }
    assert!(late_failures >= steps.len());
}

/// The builds are loads from the binary cache, which take a hundredth of the time.
fn sweep_cached(device: &Device, steps: &[Step]) {
    let folder = tempfile::tempdir().unwrap();
    cache::set_dir(&folder);
    sweep(device, steps, || ());
}

#[test]
fn array_operations_survive_each_fault_with_a_gpus_schedules() {
    // The platform's name is hidden, because clarray does not cache programs of many kernels on
    // PoCL.
    with_faults("unknown_platform", |device| {
        sweep_cached(&with_gpu_schedules(device), PORTABLE);
        Ok(())
    });
}

#[test]
fn raw_commands_and_a_cpus_transfers_survive_each_fault() {
    with_faults("", |device| {
        sweep_cached(device, &[&[PORTABLE[0], MAPPED], RAW].concat());
        Ok(())
    });
}

#[test]
fn a_build_that_fills_the_cache_survives_each_fault() {
    with_faults("", |device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(&folder);
        sweep(device, &[PORTABLE[1], RAW[0]], || cache::clear().unwrap());
        Ok(())
    });
}

#[test]
fn finding_and_opening_the_device_survive_each_fault() {
    if role().is_none() {
        let reaches = |call: &usize| {
            again(&format!("fail_call={call}"), "")
                .is_some_and(|text| text.contains("failed: Some"))
        };
        let calls = (1..).take_while(reaches).count();
        return assert!(calls > 30 || clarray::device(crate::support::POCL).is_err(), "{calls}");
    }
    let outcome = clarray::device("opencl").and_then(|device| arrays(&device)?.1.to_vec());
    let failed = state().ledger.failed;
    println!("failed: {failed:?}");
    match outcome {
        Ok(got) => assert_eq!(got, [-1; LEN]),
        Err(error) => assert_mentions(error, &[failed.unwrap()]),
    }
}

#[test]
fn a_late_failure_spoils_its_output_and_spares_all_that_came_before() {
    with_faults("", |device| {
        let first = Array::arange(device, 0, 3, 1)?;
        let uploaded = Array::from_slice(device, &[4, 5, 6])?;
        let product = &first * &uploaded;
        drop(product.eval()?);
        state().faults.fail_late = Some(1);
        let lost = product.eval()?;
        let derived = (&lost + 1).eval()?;
        for array in [&derived, &lost, &lost, &(&lost + 1).eval()?] {
            assert_mentions(array.to_vec().unwrap_err(), &["clEnqueueReadBuffer", device.name()]);
        }
        assert_eq!((first.to_vec()?, uploaded.to_vec()?), (vec![0, 1, 2], vec![4, 5, 6]));
        assert_eq!(product.eval()?.to_vec()?, [0, 5, 12]);
        Ok(())
    });
}
