//! What the binary cache asks of a driver for which a binary is dear.

use clarray::opencl::{Program, cache};
use clarray::prelude::*;
use clarray_conformance::subject::isolated;
use clarray_faulty_driver::state;

use crate::support::with_faults;

/// Builds a user's program of so many kernels, and says whether it was loaded.
fn is_loaded(device: &Device, kernels: usize) -> clarray::Result<bool> {
    let kernel = |at| format!("kernel void k{at}(global int *x) {{}}");
    Ok(Program::from_source(device, String::from_iter((0..kernels).map(kernel)))?.is_cached())
}

#[test]
fn pocl_is_asked_for_the_binary_of_a_few_kernels_and_never_of_many() {
    with_faults("", |device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(&folder);
        assert!(!is_loaded(device, 4)? && !is_loaded(device, 16)?);
        assert_eq!((state().ledger.binaries, cache::size()), (0, 0));
        assert!(!is_loaded(device, 3)? && is_loaded(device, 3)?);
        for compiles in [1, 0] {
            let device = isolated(device);
            assert_eq!(Array::from_slice(&device, &[1, 2])?.max()?.item()?, 2);
            assert_eq!(device.stats().compiles, compiles);
        }
        Ok(())
    });
}

#[test]
fn another_driver_keeps_programs_of_many_kernels() {
    with_faults("unknown_platform", |device| {
        let folder = tempfile::tempdir().unwrap();
        cache::set_dir(&folder);
        assert!(!is_loaded(device, 4)? && is_loaded(device, 4)?);
        Ok(())
    });
}
