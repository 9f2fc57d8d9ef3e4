//! A driver that runs out of memory, a long loop, and a build that takes for ever.

use std::thread;

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_faulty_driver::state;

use crate::support::{assert_mentions, with_faults};

const KIB: usize = 1 << 10;

fn the_pool_makes_room_and_then_the_error_has_the_figures(device: &Device) -> Result<()> {
    let ones = |kib: usize| Array::<u8>::ones(device, kib * KIB);
    let kept = ones(256)?;
    drop(ones(512)?);
    assert_eq!(device.stats().bytes_pooled, 512 * KIB as u64);
    // This size fits only if it is not rounded up to one of the pool's sizes.
    let large = ones(741)?;
    assert_eq!(device.stats().bytes_pooled, 0);

    let error = (&kept + 1).eval().unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }));
    let figures = format!("{} bytes wanted and {} in use", 256 * KIB, 997 * KIB);
    assert_mentions(error, &[&figures, &device.info().memory.unwrap().to_string(), device.name()]);
    assert_eq!(large.to_vec()?, vec![1; 741 * KIB]);
    drop(large);
    assert_eq!((&kept + 1).eval()?.to_vec()?, vec![2; 256 * KIB]);
    Ok(())
}

#[test]
fn a_refused_buffer_is_tried_again_with_an_empty_pool() {
    with_faults("memory=1024000", the_pool_makes_room_and_then_the_error_has_the_figures);
}

#[test]
fn so_is_one_that_a_driver_refuses_only_when_it_is_used() {
    let faults = "memory=1024000, allocates_late";
    with_faults(faults, the_pool_makes_room_and_then_the_error_has_the_figures);
}

#[test]
fn an_update_that_finds_no_memory_fails_at_once_and_alone() {
    with_faults("memory=1024000", |device| {
        let [mut a, mut b] = [(); 2].map(|()| Array::<f32>::ones(device, 100 * KIB).unwrap());
        (0..2).for_each(|_| b += 1.0);
        let long = (0..1000).fold(&a + 1.0, |sum, _| sum * 0.5 + 1.0);
        assert!(matches!(a.assign(long), Err(Error::OutOfMemory { .. })));
        assert_eq!((a.max()?.item()?, b.max()?.item()?), (1.0, 3.0));
        Ok(())
    });
}

#[test]
fn a_loop_that_never_reads_holds_a_bounded_number_of_handles() {
    with_faults("", |device| {
        let (mut x, mut most) = (Array::from_slice(device, &[0])?, [0; 2]);
        for step in 0..20_000 {
            x = (&x + Array::from_slice(device, &[1])?).eval()?;
            if step % 64 == 0 {
                let ledger = &state().ledger;
                most[step / 10_000] = most[step / 10_000].max(ledger.retains - ledger.releases);
            }
        }
        assert!(most[1] < 4200, "{most:?}");
        assert_eq!(x.item()?, 20_000);
        Ok(())
    });
}

#[test]
fn one_threads_build_holds_up_no_launch_of_anothers() {
    with_faults("", |device| {
        let x = Array::from_slice(device, &[1, 2])?;
        let known = || (&x + 1).eval()?.to_vec();
        known()?;
        state().faults.holds_builds = true;
        thread::scope(|scope| {
            let builders = [(); 2].map(|()| scope.spawn(|| (&x * &x).eval()?.to_vec()));
            while state().ledger.held_builds == 0 {
                thread::yield_now();
            }
            let meanwhile = Vec::from_iter((0..100).map(|_| known().ok()));
            let held = state().ledger.held_builds;
            state().faults.holds_builds = false;
            assert_eq!((meanwhile, held), (vec![Some(vec![2, 3]); 100], 1));
            builders.into_iter().for_each(|one| assert_eq!(one.join().unwrap().unwrap(), [1, 4]));
        });
        Ok(())
    });
}
