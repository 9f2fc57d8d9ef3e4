//! A command that fails after it was queued, which only a later wait hears of.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use clarray::DeviceKind;
use clarray::prelude::*;
use clarray_conformance::subject::device;

use super::watched::{Call, watched};

/// The device under test as one with a queue, and a switch that fails its next read, wait or build.
fn unreliable() -> (Device, Arc<AtomicBool>) {
    let (mut info, switch) = (device().info().clone(), Arc::new(AtomicBool::new(false)));
    info.kind = DeviceKind::Gpu;
    let fail_next = switch.clone();
    let device = watched(&device(), info, move |call| {
        let call = match call {
            Call::Build(_) => "build",
            Call::Launch => return Ok(()),
            Call::Read => "read",
            Call::Wait => "wait",
        };
        match fail_next.swap(false, SeqCst) {
            true => {
                Err(clarray_core::error::driver("mock".into(), call, -5, "CL_OUT_OF_RESOURCES"))
            }
            false => Ok(()),
        }
    });
    (device, switch)
}

#[apply(check)]
fn a_failed_wait_spoils_what_was_in_flight_and_whatever_follows_from_it() {
    let (device, fail_next) = unreliable();
    let input = Array::from_slice(&device, &[1, 2]).unwrap();
    device.synchronize().unwrap();
    let mut lost = (&input + 1).eval().unwrap();
    fail_next.store(true, SeqCst);
    assert!(device.synchronize().is_err());

    for array in [&lost, &(&lost + 1).eval().unwrap()] {
        assert!(array.to_vec().unwrap_err().to_string().contains("wait failed with CL_OUT_OF"));
    }
    assert_eq!(input.to_vec().unwrap(), [1, 2]);
    lost.assign(&input + 5).unwrap();
    assert_eq!(lost.to_vec().unwrap(), [6, 7]);
}

#[apply(check)]
fn a_driver_error_inside_a_compound_assignment_is_reported_by_the_next_read() {
    let (device, fail_next) = unreliable();
    let mut x = Array::from_slice(&device, &[1, 2]).unwrap();
    let before = x.clone();
    fail_next.store(true, SeqCst);
    x += 1;
    assert!(x.to_vec().unwrap_err().to_string().contains("build failed"));
    assert_eq!((before + 1).eval().unwrap().to_vec().unwrap(), [2, 3], "the build is tried again");
}
