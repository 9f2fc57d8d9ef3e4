//! A process ends well, whatever is still queued or being built.

use std::hash::{BuildHasher, RandomState};

use clarray::Result;
use clarray::kernel::ElementwiseKernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, max_elements};

/// Queues a kernel that no driver has in its own cache, and so has yet to finish compiling.
fn leave_work() -> Result<()> {
    let body = format!("x[i] = sin(x[i]) * {}", RandomState::new().hash_one(()) as u32);
    let (mut x, before) =
        (Array::from_slice(&device(), &vec![1.0f32; max_elements()])?, device().stats());
    let kernel = ElementwiseKernel::parse("float *x", &body)?;
    (0..3).try_for_each(|_| kernel.run(&mut x))?;
    assert!(device().stats().launches >= before.launches + 3);
    Ok(())
}

#[apply(check_alone)]
fn the_main_thread_can_return_with_work_in_flight() -> Result<()> {
    leave_work()
}

#[apply(check_alone)]
fn another_thread_can_call_exit_with_work_in_flight() {
    let exit = || std::process::exit(leave_work().is_err().into());
    std::thread::spawn(exit).join().unwrap()
}

#[apply(check_alone)]
fn the_main_thread_can_return_while_another_builds_and_launches() {
    let (ready, first) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        loop {
            let _ = ready.send(leave_work());
        }
    });
    device();
    first.recv().unwrap().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(30));
}

#[apply(check_alone)]
fn the_main_thread_can_return_while_another_transfers() -> Result<()> {
    leave_work()?;
    let (ready, first) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        loop {
            let _ = ready.send(Array::from_slice(&device(), &[7u8]).and_then(|x| x.to_vec()));
        }
    });
    assert_eq!(first.recv().unwrap()?, [7]);
    Ok(())
}

#[apply(check_alone)]
fn a_thread_that_has_used_no_device_can_call_exit_as_a_signal_handler_would() -> Result<()> {
    (0..4).try_for_each(|_| leave_work().and_then(|()| device().synchronize()))?;
    leave_work()?;
    std::thread::spawn(|| std::process::exit(0)).join().unwrap()
}
