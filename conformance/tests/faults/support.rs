//! Runs each test in a process of its own, which loads the faulty driver.

use std::any::Any;
use std::ffi::OsStr;
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;
use std::{env, thread};

use clarray::{Device, Result};
use clarray_conformance::journal::not_run;
use clarray_core::device::{backend, open};
use clarray_faulty_driver::state;
use clarray_opencl::{OpenCl, Tuning};

pub const POCL: &str = "opencl:portable";

/// Set in a process that a test has started, to what that test wants of it.
const ROLE: &str = "CLARRAY_TEST_CHILD";

pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// A program that sees PoCL through the faulty driver, unless there is no PoCL.
pub fn faulty(program: impl AsRef<OsStr>, faults: &str) -> Option<Command> {
    let Ok(pocl) = clarray::device(POCL) else {
        not_run("the tests on a faulty driver, since PoCL is not installed".into());
        return None;
    };
    let mut command = Command::new(program);
    command.env("OPENCL_DYLIB_PATH", clarray_faulty_driver::path()).env("CLARRAY_FAULTS", faults);
    // The device is chosen by its index, since a fault may change its name and its platform's.
    command.env("CLARRAY_DEVICE", pocl.id()).env("CLARRAY_CACHE_DIR", "off");
    command.env_remove("CLARRAY_TEST_TUNING").env("RUST_BACKTRACE", "0");
    Some(command)
}

pub fn text_of(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

/// Runs the current test again in a role, and gives what it printed.
pub fn again(faults: &str, role: &str) -> Option<String> {
    again_with(faults, role, |_| ())
}

/// The same, with changes to its command.
pub fn again_with(faults: &str, role: &str, change: impl FnOnce(&mut Command)) -> Option<String> {
    let mut command = faulty(env::current_exe().unwrap(), faults)?;
    change(&mut command);
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(ROLE, role);
    let output = command.output().unwrap();
    let text = text_of(&output);
    assert!(output.status.success() && text.contains(" 1 passed"), "{}\n{text}", output.status);
    Some(text)
}

/// Runs a test on the faulty driver, which starts with these faults.
pub fn with_faults(faults: &str, test: impl FnOnce(&Device) -> Result<()>) {
    if role().is_none() {
        return again(faults, "").into_iter().for_each(|text| print!("{text}"));
    }
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(900));
        eprintln!("the test hangs");
        std::process::abort();
    });
    test(&clarray::default_device().unwrap()).unwrap();
    let misuses = state().ledger.misuses.clone();
    assert!(misuses.is_empty(), "{misuses:?}");
}

pub fn with_gpu_schedules(device: &Device) -> Device {
    let opencl = (&**backend(device) as &dyn Any).downcast_ref::<OpenCl>().unwrap();
    open(Arc::new(opencl.retuned(Tuning::MINIATURE_GPU)))
}

/// Leaves the device with no handles but those of live arrays.
pub fn empty(device: &Device) {
    // This wait may report an earlier command's failure, which does not matter here.
    let _ = device.synchronize();
    device.trim();
    device.trim_programs();
    device.synchronize().unwrap();
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    phrases
        .iter()
        .for_each(|phrase| assert!(text.contains(phrase), "{phrase:?} is not in: {text}"));
}
