//! Events and further queues. A user event holds commands back, so a missing wait shows every time.

use clarray::Result;
use clarray::opencl::{Event, EventStatus, Launch, Mapped, Queue, UserEvent};
use clarray::prelude::*;

use crate::support::{add, alone, counting, fails, launch, on_device, twin};

/// A further queue that runs nothing until the event is completed.
fn gated(device: &Device) -> Result<(Queue, UserEvent)> {
    let (queue, gate) = (Queue::new(device)?, UserEvent::new(device)?);
    queue.wait_for([&*gate])?;
    Ok((queue, gate))
}

#[track_caller]
fn assert_held(event: &Event) {
    assert!(event.status().unwrap() < EventStatus::Running);
}

#[test]
fn an_event_completes_and_has_times_on_a_further_queue() {
    on_device(|device| {
        let (queue, mut to, from) = (Queue::new(device)?, counting(device, 4), counting(device, 5));
        let arguments = (&mut to, from.slice(s![1..])?, 0);
        let event = launch!(add(device), Launch::new(4).on(&queue), arguments)?;
        let times = event.times()?;
        assert!(
            [times.queued, times.submitted, times.started, times.ended].is_sorted(),
            "{times:?}"
        );
        assert_eq!(times.elapsed(), times.ended - times.started);
        assert_eq!(event.status()?, EventStatus::Complete);

        let event = launch!(add(device), 4, (&mut to, &from, 0))?;
        fails(event.times(), &["Queue::new"]);
        // Polling must be enough to make the command run, with no call that waits.
        while event.status()? != EventStatus::Complete {
            std::thread::yield_now();
        }
        fails(Queue::of(&twin(device))?.wait_for([&event]), &["the event is on"]);
        Ok(())
    });
}

#[test]
fn finishing_waits_for_commands_that_were_already_flushed() {
    alone(|device| {
        let mut large = counting(device, 1 << 22);
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            for round in 0..5 {
                let written = queue.write(&mut large, vec![round; 1 << 22])?;
                queue.finish()?;
                assert_eq!(written.status()?, EventStatus::Complete);
            }
        }
        Ok(())
    });
}

#[test]
fn transfers_wait_while_another_thread_flushes_their_queue() {
    alone(|device| {
        let (mut a, marker) = (counting(device, 2), Queue::of(device)?.marker()?);
        let transfer = || -> Result<()> {
            for round in 0..10_000 {
                a.copy_from_slice(&[round; 2])?;
                assert_eq!(a.to_vec()?, [round; 2]);
                a.copy_from_slice(&[-round; 2])?;
                assert_eq!(*Mapped::new(&a)?, [-round; 2]);
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let transfers = scope.spawn(transfer);
            while !transfers.is_finished() {
                marker.status()?;
            }
            transfers.join().unwrap()
        })
    });
}

#[test]
fn a_wait_list_holds_a_launch_and_a_marker_back() {
    alone(|device| {
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            let (mut to, from) = (counting(device, 2), counting(device, 2));
            let gate = UserEvent::new(device)?;
            let launch = Launch::new(2).on(&queue).after(&gate);
            let events = [launch!(add(device), launch, (&mut to, &from, 5))?, queue.marker()?];
            events.iter().chain([&*gate]).for_each(assert_held);
            gate.complete()?;
            events[1].wait()?;
            assert_eq!(events[0].status()?, EventStatus::Complete);
            assert_eq!(to.to_vec()?, [5, 6]);
        }
        Ok(())
    });
}

#[test]
fn a_user_event_that_is_dropped_lets_its_commands_run() {
    alone(|device| {
        let (mut a, (queue, gate)) = (counting(device, 2), gated(device)?);
        queue.write(&mut a, vec![7, 8])?;
        drop((queue, gate));
        assert_eq!(a.to_vec()?, [7, 8]);
        Ok(())
    });
}

#[test]
fn a_kernel_runs_while_a_transfer_to_another_array_is_pending() {
    alone(|device| {
        let [mut arriving, mut to, from] = [(); 3].map(|()| counting(device, 2));
        let (kernel, (queue, gate)) = (add(device), gated(device)?);
        let upload = queue.write(&mut arriving, vec![7, 8])?;
        launch!(kernel, 2, (&mut to, &from, 1))?;
        assert_eq!(to.to_vec()?, [1, 2]);
        assert_held(&upload);

        let next = launch!(kernel, 2, (&mut to, &arriving, 1))?;
        assert_held(&next);
        gate.complete()?;
        assert_eq!(to.to_vec()?, [8, 9]);
        Ok(())
    });
}

#[test]
fn a_transfer_runs_while_a_kernel_on_other_arrays_is_pending() {
    alone(|device| {
        let [mut arriving, mut to, from] = [(); 3].map(|()| counting(device, 2));
        device.synchronize()?;
        let (queue, gate) = (Queue::new(device)?, UserEvent::new(device)?);
        let held = launch!(add(device), Launch::new(2).after(&gate), (&mut to, &from, 1))?;
        queue.write(&mut arriving, vec![7, 8])?;
        assert_eq!(queue.read(&arriving)?.wait()?, [7, 8]);
        assert_held(&held);

        let result = queue.read(&to)?;
        assert_held(result.event());
        gate.complete()?;
        assert_eq!(result.wait()?, [1, 2]);
        Ok(())
    });
}

#[test]
fn array_operations_wait_for_what_a_further_queue_does_with_their_arrays() {
    alone(|device| {
        let [mut written, mut read] = [(); 2].map(|()| counting(device, 2));
        // Building can wait for the device.
        assert_eq!((&read + 1).eval()?.to_vec()?, [1, 2]);
        let (queue, gate) = gated(device)?;
        queue.write(&mut written, vec![7, 8])?;
        let old = queue.read(&read)?;
        read.copy_from_slice(&[5, 5])?;
        let sum = (&written + 1).eval()?;
        assert_held(&Queue::of(device)?.marker()?);
        gate.complete()?;
        assert_eq!((old.wait()?, sum.to_vec()?), (vec![0, 1], vec![8, 9]));
        assert_eq!(*Mapped::new(&read)?, [5, 5]);
        Ok(())
    });
}

#[test]
fn further_queues_wait_for_each_other_and_for_earlier_readers() {
    alone(|device| {
        let [mut a, mut copy, mut late] = [(); 3].map(|()| counting(device, 2));
        let (kernel, (first, gate)) = (add(device), gated(device)?);
        let (second, third) = (Queue::new(device)?, Queue::new(device)?);
        first.write(&mut a, vec![7, 8])?;
        let reads = launch!(kernel, Launch::new(2).on(&second), (&mut copy, &a, 0))?;
        launch!(kernel, 2, (&mut late, &a, 1))?;
        let overwrites = third.write(&mut a, vec![0, 0])?;
        [reads, overwrites].iter().for_each(assert_held);
        gate.complete()?;
        third.finish()?;
        assert_eq!([a.to_vec()?, copy.to_vec()?, late.to_vec()?], [[0, 0], [7, 8], [8, 9]]);
        Ok(())
    });
}

#[test]
fn the_pool_does_not_reuse_what_a_further_queue_still_uses() {
    alone(|device| {
        let device = &twin(device);
        let [mut written, read] = [(); 2].map(|()| counting(device, 2));
        let (queue, gate) = gated(device)?;
        queue.write(&mut written, vec![-1, -1])?;
        let old = queue.read(&read)?;
        drop((written, queue.read(&read)?, read));
        let fresh = [Array::from_slice(device, &[3, 4])?, Array::from_slice(device, &[5, 6])?];
        device.synchronize()?;
        gate.complete()?;
        assert_eq!(old.wait()?, [0, 1]);
        assert_eq!([fresh[0].to_vec()?, fresh[1].to_vec()?], [[3, 4], [5, 6]]);
        drop(fresh);
        assert_eq!(device.stats().bytes_in_use, 0);
        Ok(())
    });
}

#[test]
fn transfers_keep_value_semantics_and_check_their_arrays() {
    on_device(|device| {
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            let mut a = counting(device, 4);
            let clone = a.clone();
            queue.write(a.slice_mut(s![1..3])?, vec![8, 9])?;
            assert_eq!(queue.read(a.slice(s![2..])?)?.wait()?, [9, 3]);
            assert_eq!(queue.read(&clone + 1)?.wait()?, [1, 2, 3, 4]);
            queue.write(a.slice_mut(s![2..2])?, Vec::new())?.wait()?;
            assert_eq!(queue.read(a.slice(s![2..2])?)?.wait()?, []);
            fails(queue.write(&mut a, vec![1]), &["1 elements do not fill shape [4]"]);
            fails(queue.read(a.slice(s![..;2])?), &["strided", ".eval()"]);
            fails(queue.read(counting(&clarray::device("cpu")?, 1)), &["the array is on cpu"]);
            (0..150).try_for_each(|i| queue.write(a.slice_mut(s![..1])?, vec![i]).map(drop))?;
            assert_eq!(a.to_vec()?, [149, 8, 9, 3]);
        }
        Ok(())
    });
}
