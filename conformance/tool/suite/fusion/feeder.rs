//! Launches that a thread of their own makes.

use std::cell::OnceCell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clarray::prelude::*;
use clarray::{DeviceKind, Result, ndimage};
use clarray_conformance::subject::{device, reference};
use clarray_core::engine::external::Region;

use super::{bits, noise};
use crate::suite::watched::{Call, watched};

fn fed(on_launch: impl Fn() -> Result<()> + Send + Sync + 'static) -> Device {
    let watch = move |call: Call<'_>| if let Call::Launch = call { on_launch() } else { Ok(()) };
    watched(&device(), device().info().clone(), watch)
}

/// Steps with scratch memory, with tables and with neither, whose buffers go round through the pool.
fn evolve(mut a: Array<f32>, steps: usize) -> Result<Array<f32>> {
    let weights = noise(a.device(), &[2, 2], 1);
    for step in 0..steps {
        a = (ndimage::correlate(&a, &weights, Pad::Wrap)? - a.mean()?).eval()?;
        a = (&a / a.abs().max()?).eval()?;
        a.assign_at(s![.., 0], a.at(s![.., -1]))?;
        if step % 17 == 16 {
            a.slice_mut(s![1, ..2])?.copy_from_slice(&[0.5, step as f32])?;
        }
    }
    Ok(a)
}

#[apply(check)]
fn threads_that_hand_over_launches_of_every_kind_keep_their_bits() -> Result<()> {
    let shape = if device().info().kind == DeviceKind::Simulator { [3, 5] } else { [70, 90] };
    let run = |device: &Device| {
        let start = &evolve(noise(device, &shape, 0), 20)?;
        thread::scope(|scope| {
            let threads =
                [30, 40, 50].map(|steps| scope.spawn(move || evolve(start.clone(), steps)));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap().map(bits))
                .collect::<Result<Vec<_>>>()
        })
    };
    assert_eq!(run(&fed(|| Ok(())))?, run(&reference())?);
    Ok(())
}

/// Steps that are too large to share a launch.
fn count_to(device: &Device, count: usize) -> Result<Array<f32>> {
    (0..count).try_fold(Array::from_slice(device, &[0.0; 4100])?, |x, _| (x + 1.0).eval())
}

#[apply(check)]
fn every_launch_is_made_though_nobody_waits() -> Result<()> {
    let (launched, launches) = mpsc::channel();
    let device = fed(move || Ok(_ = launched.send(thread::current().id())));
    let x = count_to(&device, 40)?;
    let by =
        Vec::from_iter((0..40).map(|_| launches.recv_timeout(Duration::from_secs(120)).unwrap()));
    let is_fed = by.iter().any(|&thread| thread != thread::current().id());
    assert_eq!(is_fed, device.info().kind != DeviceKind::Host);
    assert_eq!(x.to_vec()?, [40.0; 4100]);
    Ok(())
}

fn refusing_one_launch() -> Device {
    let count = AtomicUsize::new(0);
    fed(move || match count.fetch_add(1, SeqCst) {
        25 => Err(clarray_core::error::driver("mock".into(), "launch", -5, "CL_OUT_OF_RESOURCES")),
        _ => Ok(()),
    })
}

#[apply(check)]
fn a_launch_that_is_refused_after_its_call_spoils_what_follows() -> Result<()> {
    let device = refusing_one_launch();
    let earlier = count_to(&device, 2)?;
    device.synchronize()?;
    let error = count_to(&device, 30).and_then(|x| x.to_vec()).unwrap_err();
    assert!(error.to_string().contains("launch failed"), "{error}");
    assert_eq!((earlier + count_to(&device, 20)?).to_vec()?, [22.0; 4100]);
    Ok(())
}

#[apply(check)]
fn memory_that_a_refused_launch_was_to_write_is_not_lent_as_good() {
    fn lent(x: impl ArrayLike) -> Result<()> {
        // This queues every step, and is no wait.
        x.graph().checked_device()?.stats();
        Region::of(x.graph(), false)?.check()
    }
    let error = count_to(&refusing_one_launch(), 30).and_then(lent).unwrap_err();
    assert!(error.to_string().contains("launch failed"), "{error}");
}

#[apply(check_alone)]
fn a_destructor_at_exit_can_read_what_the_feeder_was_left_with() -> Result<()> {
    struct ReadAtExit(Array<f32>);
    impl Drop for ReadAtExit {
        fn drop(&mut self) {
            assert_eq!(self.0.to_vec().unwrap(), [60.0; 4100]);
        }
    }
    thread_local!(static LAST: OnceCell<ReadAtExit> = const { OnceCell::new() });
    LAST.with(|last| {
        let slow = fed(|| {
            thread::sleep(Duration::from_millis(2));
            Ok(())
        });
        count_to(&slow, 60).map(|x| _ = last.set(ReadAtExit(x)))
    })
}
