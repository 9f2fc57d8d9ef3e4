//! What the binary cache asks of a driver for which a binary is dear.

use clarray::opencl::{Program, cache};
use clarray::prelude::*;
use clarray_conformance::subject::isolated;
use clarray_faulty_driver::state;

use crate::support::with_faults;

/// Builds a user's program and a generated one of several kernels, and says if both were loaded.
fn several_kernels_are_loaded(device: &Device) -> clarray::Result<bool> {
    let (device, kernel) =
        (isolated(device), |at| format!("kernel void k{at}(global int *x) {{}}"));
    Program::from_source(&device, String::from_iter((0..3).map(kernel)))?;
    assert_eq!(Array::from_slice(&device, &[1, 2])?.max()?.item()?, 2);
    Ok(device.stats().compiles == 0)
}

#[test]
fn pocl_is_asked_for_the_binary_of_one_kernel_and_never_of_several() {
    with_faults("", |device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(&folder);
        several_kernels_are_loaded(device)?;
        assert_eq!((state().ledger.binaries, cache::size()), (0, 0));
        let one = || Program::from_source(device, "kernel void k(global int *x) {}");
        assert_eq!([one()?.is_cached(), one()?.is_cached()], [false, true]);
        Ok(())
    });
}

#[test]
fn another_driver_keeps_programs_of_several_kernels() {
    with_faults("unknown_platform", |device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(&folder);
        assert!(!several_kernels_are_loaded(device)? && several_kernels_are_loaded(device)?);
        Ok(())
    });
}
