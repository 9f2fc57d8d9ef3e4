//! The device under test, and what the tests have in common.

use std::ffi::OsString;
use std::fmt::Debug;
use std::io::Write;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{LazyLock, PoisonError, RwLock};
use std::time::Duration;
use std::{env, thread};

use clarray::opencl::{Context, Kernel, Program, cache};
use clarray::prelude::*;
use clarray::{DeviceKind, Error, Result};

/// From before the first call into OpenCL, whose loader may cut its list of drivers short.
static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| env::vars_os().collect());

/// Tests that run beside others hold this to read, and one that runs alone holds it to write.
static ACCESS: RwLock<()> = RwLock::new(());

/// Set in a process that a test has started.
const CHILD: &str = "CLARRAY_TEST_CHILD";

/// Runs a test on the OpenCL device, with the cache off, beside other tests.
pub fn on_device(test: impl FnOnce(&Device) -> Result<()>) {
    let _access = ACCESS.read().unwrap_or_else(PoisonError::into_inner);
    run(test);
}

/// Runs a test that counts, holds up the device's queue, or sets up the cache.
pub fn alone(test: impl FnOnce(&Device) -> Result<()>) {
    let _access = ACCESS.write().unwrap_or_else(PoisonError::into_inner);
    run(test);
}

fn run(test: impl FnOnce(&Device) -> Result<()>) {
    LazyLock::force(&ENVIRONMENT);
    if !is_child() {
        cache::disable();
    }
    let device = clarray::default_device().unwrap();
    if device.info().kind == DeviceKind::Host {
        let error = fails(Context::of(&device), &["not an OpenCL device", "CLARRAY_DEVICE=opencl"]);
        return assert!(matches!(error, Error::Unsupported { .. }));
    }
    // A fault in the order of commands shows as a wait that never ends.
    let (_running, ended) = channel::<()>();
    let name = thread::current().name().map(String::from);
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(240)) == Err(RecvTimeoutError::Timeout) {
            let _ = writeln!(std::io::stderr(), "the test {name:?} hangs");
            std::process::abort();
        }
    });
    test(&device).unwrap();
}

pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// A command whose environment is the one that this process began with.
pub fn command(program: impl Into<OsString>) -> Command {
    let mut command = Command::new(program.into());
    command.envs(ENVIRONMENT.iter().cloned());
    command
}

/// The command that runs one test of this program in a process of its own.
pub fn child(test: &str) -> Command {
    let mut command = command(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(CHILD, "1").env("CLARRAY_CACHE_DIR", "off");
    command.env_remove("CLARRAY_CACHE_MIB").env_remove("CLARRAY_LOG");
    command
}

/// Runs a [`child`], which must pass, and gives what it printed.
#[track_caller]
pub fn passes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{stdout}\n{stderr}");
    // `cargo xtask test` looks for a simulator's reports on this process's standard error.
    std::io::stderr().write_all(&output.stderr).unwrap();
    stdout.into()
}

/// Whether a tool is installed. If not, it says on the real standard error what was not run.
pub fn has_tool(tool: &str, test: &str) -> bool {
    let is_there = command(tool).arg("--version").output().is_ok();
    if !is_there {
        let _ = writeln!(std::io::stderr(), "not run: {test}, since {tool} is not installed");
    }
    is_there
}

/// The error of a call that must fail with each of these phrases.
#[track_caller]
pub fn fails<T: Debug>(outcome: Result<T>, phrases: &[&str]) -> Error {
    let error = outcome.unwrap_err();
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    }
    error
}

/// The same hardware as another device, whose counters and pool are empty.
pub fn twin(device: &Device) -> Device {
    clarray_conformance::subject::isolated(device)
}

pub const ADD: &str = "kernel void add(global int *to, global const int *from, int more) {
    to[get_global_id(0)] = from[get_global_id(0)] + more;
}";

/// The kernel of [`ADD`], which is built once.
pub fn add(device: &Device) -> &'static Kernel {
    static KERNEL: std::sync::OnceLock<Kernel> = std::sync::OnceLock::new();
    KERNEL.get_or_init(|| Program::from_source(device, ADD).unwrap().kernel("add").unwrap())
}

/// The source of a kernel `get` that stores one value.
pub fn getter(value: &str) -> String {
    format!("kernel void get(global int *out) {{ *out = {value}; }}")
}

/// What the kernel of a [`getter`] stores.
pub fn get(program: &Program) -> Result<i32> {
    let mut out = Array::from_slice(program.device(), &[-1])?;
    // SAFETY: it writes one element.
    unsafe { program.kernel("get")?.launch(1, (&mut out,)) }?;
    out.item()
}

/// The numbers from 0, made without a kernel.
pub fn counting(device: &Device, len: usize) -> Array<i32> {
    Array::from_slice(device, &Vec::from_iter(0..len as i32)).unwrap()
}

/// A launch whose kernel stays within its arguments, or that is refused before it runs.
macro_rules! launch {
    ($kernel:expr, $launch:expr, $arguments:expr) => {{
        let (kernel, launch, arguments) = (&$kernel, $launch, $arguments);
        // SAFETY: each test gives its kernel arrays that hold all that its work-items touch.
        unsafe { kernel.launch(launch, arguments) }
    }};
}
pub(crate) use launch;
