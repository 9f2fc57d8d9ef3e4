//! One device, its arrays and its kernels, shared between threads.

use std::sync::{Barrier, OnceLock};

use clarray::Result;
use clarray::kernel::ElementwiseKernel;
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};
use rayon::prelude::*;

/// Work of each pattern on an array that counts from 0, with a result that depends on `own`.
fn work(shared: &Array<i32>, own: i32) -> Result<()> {
    static TEXT: OnceLock<ElementwiseKernel> = OnceLock::new();
    static LOOPS: OnceLock<LoopKernel> = OnceLock::new();
    let text = ElementwiseKernel::parse("int a, const int *x, int *y", "y[i] += a * x[n - 1 - i]")?;
    let loops = LoopKernel::parse("{ [i]: 0<=i<n }", "out[i] = a[i] + b")?;
    let (text, loops) = (TEXT.get_or_init(|| text), LOOPS.get_or_init(|| loops));
    let (len, last) = (shared.len(), shared.len() as i32 - 1);
    let expected = |element: &dyn Fn(i32) -> i32| Vec::from_iter((0..=last).map(element));

    let mut mine = shared.clone();
    mine += own;
    let total = i64::from(last) * len as i64 / 2 + i64::from(own) * len as i64;
    assert_eq!(mine.sum()?.item()?, total);
    text.run((own, shared, &mut mine))?;
    assert_eq!(mine.to_vec()?, expected(&|i| i + own + own * (last - i)));
    let uploaded = Array::from_slice(shared.device(), &expected(&|i| last - i))?;
    let moved = loops.bind("a", shared.take(&uploaded)?).bind("b", own).run()?.get::<i32>("out")?;
    assert_eq!(moved.sorted()?.to_vec()?, expected(&|i| i + own));
    assert_eq!(moved.cummin(0)?.to_vec()?, expected(&|i| last - i + own));
    // An error in one thread must not reach the others.
    assert_eq!(shared.take(&uploaded + own % 2)?.to_vec().is_err(), own % 2 == 1);
    assert_eq!(shared.to_vec()?, expected(&|i| i));
    Ok(())
}

fn counting(device: &Device, len: usize) -> Array<i32> {
    Array::from_slice(device, &Vec::from_iter(0..len as i32)).unwrap()
}

#[apply(check_alone)]
fn sixteen_threads_race_from_the_first_use_and_build_each_program_once() -> Result<()> {
    let (start, shared) = (Barrier::new(16), OnceLock::new());
    std::thread::scope(|scope| {
        for own in 0..16 {
            let (start, shared) = (&start, &shared);
            scope.spawn(move || {
                start.wait();
                let first = counting(&device(), max_elements() / 20);
                for _ in 0..4 {
                    work(shared.get_or_init(|| first.clone()), own).unwrap();
                }
            });
        }
    });
    let stats = device().stats();
    assert_eq!(stats.compiles, stats.programs);
    drop(shared);
    assert_eq!(device().stats().bytes_in_use, 0);
    device().synchronize()
}

#[apply(check)]
fn calls_from_inside_a_pool_of_rayon_do_not_deadlock() -> Result<()> {
    let shared = counting(&isolated(&device()), max_elements() / 2);
    for size in [3, 1] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(size).build().unwrap();
        pool.install(|| (0..16).into_par_iter().try_for_each(|own| work(&shared, own)))?;
    }
    Ok(())
}

#[apply(check)]
fn arrays_and_programs_can_be_dropped_while_their_work_is_queued() -> Result<()> {
    let (device, len) = (isolated(&device()), max_elements() / 4);
    let mut sums = Vec::new();
    for round in 0..12 {
        let doubled = (counting(&device, len) * 2 + round).eval()?;
        sums.push(doubled.sum()?);
        std::thread::scope(|scope| drop(scope.spawn(move || drop(doubled))));
        match round {
            5 => device.trim_programs(),
            _ if round % 2 == 0 => device.trim(),
            _ => drop(Array::from_slice(&device, &vec![-1; len])?),
        }
    }
    for (round, sum) in (0..).zip(sums) {
        assert_eq!(sum.item()?, len as i64 * (len as i64 - 1 + round));
    }
    Ok(())
}
