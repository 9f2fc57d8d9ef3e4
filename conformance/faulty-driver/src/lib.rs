//! An OpenCL library that forwards to the system's loader, and misbehaves on request.
//!
//! Name it in `OPENCL_DYLIB_PATH`. It takes its first [`Faults`] from `CLARRAY_FAULTS`, and a test
//! in the same process changes them, and reads the [`Ledger`], through [`state`].

#[macro_use]
mod export;

mod commands;
mod faults;
mod inexact;
mod ledger;
mod objects;
mod queries;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, MutexGuard};

use dlopen2::raw::Library;
pub use faults::{Faults, TINY};
pub use ledger::Ledger;

/// What the driver has been asked to do, and what it has seen.
pub struct State {
    /// How it misbehaves.
    pub faults: Faults,
    /// Its counts.
    pub ledger: Ledger,
}

static STATE: LazyLock<Mutex<State>> = LazyLock::new(|| {
    let faults = Faults::parse(&std::env::var("CLARRAY_FAULTS").unwrap_or_default());
    Mutex::new(State { faults, ledger: Ledger::default() })
});

#[unsafe(no_mangle)]
fn faulty_state() -> &'static Mutex<State> {
    &STATE
}

fn own_state() -> MutexGuard<'static, State> {
    STATE.lock().expect("a panic in the driver aborts")
}

/// The library, which cargo puts beside a test that depends on this crate.
pub fn path() -> PathBuf {
    let test = std::env::current_exe().expect("the test has a path");
    test.with_file_name(format!("{DLL_PREFIX}clarray_faulty_driver{DLL_SUFFIX}"))
}

/// The state of the library at [`path`]. No OpenCL call returns while this is held.
pub fn state() -> MutexGuard<'static, State> {
    static LIBRARY: LazyLock<Library> =
        LazyLock::new(|| Library::open(path()).expect("cargo has built the driver"));
    // SAFETY: one run of the compiler made the library and this code, so they agree on the type.
    let get = unsafe { LIBRARY.symbol::<fn() -> &'static Mutex<State>>("faulty_state") };
    get.expect("it is exported")().lock().expect("no test panics while it holds the state")
}
