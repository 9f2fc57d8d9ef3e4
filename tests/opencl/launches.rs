//! The sizes of a launch, and what it does to arrays, which are values.

use clarray::opencl::{Inspect, Launch, Program, Queue, info};
use clarray::prelude::*;

use crate::support::{ADD, add, counting, fails, launch, on_device, twin};

#[test]
fn a_launch_has_up_to_three_dimensions_a_local_size_and_an_offset() {
    const SOURCE: &str = "kernel void ids(global int *out) {
        size_t at = 0, ids = 0;
        for (int d = get_work_dim() - 1; d >= 0; --d) {
            at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
            ids = ids * 100 + get_global_id(d) * 10 + get_local_id(d);
        }
        out[at] = ids;
    }";
    on_device(|device| {
        let kernel = Program::from_source(device, SOURCE)?.kernel("ids")?;
        let cases = [
            (Launch::new(4).local(2).offset(3), [30, 41, 50, 61]),
            (Launch::new([2, 2]).local([1, 2]), [0, 10, 1100, 1110]),
            (
                Launch::new((1, 2, 2)).local([1, 1, 2]).offset([1, 2, 3]),
                [302010, 303010, 412010, 413010],
            ),
        ];
        for (launch, want) in cases {
            let mut out = counting(device, 4);
            launch!(kernel, launch, (&mut out,))?;
            assert_eq!(out.to_vec()?, want);
        }
        Ok(())
    });
}

#[test]
fn bad_sizes_are_refused_and_an_empty_one_runs_nothing() {
    on_device(|device| {
        let (kernel, mut to, from) = (add(device), counting(device, 4), counting(device, 4));
        let too_many = kernel.query(info::CL_KERNEL_WORK_GROUP_SIZE)? + 1;
        // Where the last group may be smaller, that is for the driver to judge.
        let is_ragged =
            device.query(info::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT).unwrap_or(false);
        let uneven = if is_ragged { "CL_INVALID_WORK_GROUP_SIZE" } else { "does not divide" };
        let cases = [
            (Launch::new([1, 1, 1, 1]), "1 to 3 dimensions"),
            (Launch::new([0usize; 0]), "1 to 3 dimensions"),
            (Launch::new(4).local([2, 1]), "number of dimensions"),
            (Launch::new(4).offset([0, 0]), "number of dimensions"),
            (Launch::new(4).local(3), uneven),
            (Launch::new(4).local(0), "must hold from 1 to"),
            (Launch::new(too_many).local(too_many), "must hold from 1 to"),
            (Launch::new(4).offset(usize::MAX), "overflows"),
            (Launch::new(4).on(&Queue::of(&twin(device))?), "the queue is on"),
        ];
        for (launch, cause) in cases {
            fails(launch!(kernel, launch, (&mut to, &from, 9)), &[cause]);
        }
        launch!(kernel, [4, 0], (&mut to, &from, 9))?.wait()?;
        assert_eq!(to.to_vec()?, [0, 1, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_required_group_size_is_the_default() {
    const SOURCE: &str = "kernel __attribute__((reqd_work_group_size(2, 1, 1)))
        void size(global int *out) { out[get_global_id(0)] = get_local_size(0); }";
    on_device(|device| {
        let kernel = Program::from_source(device, SOURCE)?.kernel("size")?;
        let mut out = counting(device, 4);
        launch!(kernel, 4, (&mut out,))?;
        assert_eq!(out.to_vec()?, [2; 4]);
        fails(launch!(kernel, Launch::new(4).local(4), (&mut out,)), &["reqd_work_group_size"]);
        Ok(())
    });
}

#[test]
fn a_write_is_in_place_unless_something_else_can_see_it() {
    on_device(|device| {
        let device = twin(device);
        let kernel = Program::from_source(&device, ADD)?.kernel("add")?;
        let (mut a, from) = (counting(&device, 3), counting(&device, 3));
        let before = device.stats();
        device.set_profiling(true);
        launch!(kernel, 3, (&mut a, &from, 10))?;
        let (after, profile) = (device.stats(), device.take_profile());
        assert_eq!((after.launches - before.launches, after.allocations), (1, before.allocations));
        assert_eq!((&*profile.kernels[0].name, profile.kernels[0].bytes), ("add", 24));
        device.set_profiling(false);

        let (clone, lazy) = (a.clone(), &a * 2);
        launch!(kernel, 2, (&mut a, &lazy, 100))?;
        assert_eq!(a.to_vec()?, [120, 122, 12]);
        assert_eq!((clone.to_vec()?, lazy.eval()?.to_vec()?), (vec![10, 11, 12], vec![20, 22, 24]));
        Ok(())
    });
}

#[test]
fn a_contiguous_view_may_start_anywhere_on_any_queue() {
    on_device(|device| {
        let aligned = device.query(info::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? as usize / 32;
        let (len, from) = (3 * aligned + 8, counting(device, 3 * aligned + 8));
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            for (to_at, from_at) in [(0, 1), (3, aligned), (aligned, 0), (2 * aligned, 5)] {
                let mut to = counting(device, len);
                let (part, source) =
                    (to.slice_mut(s![to_at..to_at + 4])?, from.slice(s![from_at..])?);
                launch!(add(device), Launch::new(3).on(&queue), (part, source, 5000))?;
                let mut want = Vec::from_iter(0..len as i32);
                (0..3).for_each(|i| want[to_at + i] = (from_at + i + 5000) as i32);
                assert_eq!(to.to_vec()?, want, "to {to_at} from {from_at}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_column_of_a_shared_transpose_is_written_alone() {
    on_device(|device| {
        let matrix = counting(device, 8).slice(s![2..])?.reshape([2, 3])?;
        let mut turned = matrix.t();
        launch!(add(device), 3, (turned.slice_mut(s![.., 1])?, counting(device, 3), 10))?;
        assert_eq!(turned.t().to_vec()?, [2, 3, 4, 10, 11, 12]);
        assert_eq!(matrix.to_vec()?, [2, 3, 4, 5, 6, 7]);
        Ok(())
    });
}

#[test]
fn a_launch_into_a_view_that_is_dropped_is_an_error_of_the_original() {
    on_device(|device| {
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            let (to, from) = (counting(device, 4), counting(device, 3));
            launch!(add(device), Launch::new(3).on(&queue), (&mut to.slice(s![1..])?, &from, 10))?;
            fails(to.to_vec(), &["was lost", "`slice_mut`", file!()]);
        }
        Ok(())
    });
}

#[test]
fn a_strided_view_is_refused_with_the_remedy() {
    on_device(|device| {
        let (kernel, mut to, from) = (add(device), counting(device, 4), counting(device, 4));
        let phrases = ["parameter 1", "from", "strides [2]", "`.eval()`"];
        fails(launch!(kernel, 2, (&mut to, from.slice(s![..;2])?, 0)), &phrases);
        fails(
            launch!(kernel, 2, (to.slice_mut(s![..;-1])?, &from, 0)),
            &["parameter 0", "`assign`"],
        );
        let mut wide = from.reshape([4, 1])?.broadcast_to([4, 2])?;
        fails(launch!(kernel, 2, (&mut wide, &from, 0)), &["strided"]);
        fails(launch!(kernel, 2, (wide.slice_mut(s![.., 0])?, &from, 0)), &["strided"]);
        launch!(kernel, 2, (&mut to, from.slice(s![..;2])?.eval()?, 7))?;
        assert_eq!(to.to_vec()?, [7, 9, 2, 3]);
        Ok(())
    });
}

#[test]
fn a_late_failure_passes_from_what_is_read_to_what_is_written() {
    on_device(|device| {
        let spoiled = counting(device, 2).take(Array::from_slice(device, &[0, 9])?)?;
        for queue in [Queue::of(device)?, Queue::new(device)?] {
            let mut to = counting(device, 2);
            launch!(add(device), Launch::new(2).on(&queue), (&mut to, &spoiled, 0))?;
            fails(queue.read(&to)?.wait(), &["index 9"]);
            fails(clarray::opencl::Mapped::new(&to), &["index 9"]);
            fails(to.to_vec(), &["index 9"]);
        }
        let mismatched = counting(device, 2) + counting(device, 3);
        fails(launch!(add(device), 2, (&mut counting(device, 2), mismatched, 0)), &["[2] and [3]"]);
        Ok(())
    });
}

#[test]
fn threads_can_share_a_kernel() {
    on_device(|device| {
        let (kernel, from) = (add(device), counting(device, 4));
        let work = |id: i32| {
            let queue = if id % 2 == 0 { Queue::new(device) } else { Queue::of(device) }.unwrap();
            for more in 100 * id..100 * id + 25 {
                let mut to = counting(device, 4);
                launch!(kernel, Launch::new(4).on(&queue), (&mut to, &from, more)).unwrap();
                assert_eq!(to.to_vec().unwrap(), Vec::from_iter(more..more + 4));
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|id| drop(scope.spawn(move || work(id)))));
        Ok(())
    });
}
