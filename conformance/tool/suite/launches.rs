//! What operations cost in launches, compiles and allocations.

use clarray::Stats;
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};

/// The launches, compiles and allocations that `work` causes.
pub fn cost_of<R>(device: &Device, work: impl FnOnce() -> R) -> (u64, u64, u64) {
    let Stats { launches, compiles, allocations, .. } = device.stats();
    work();
    let after = device.stats();
    (after.launches - launches, after.compiles - compiles, after.allocations - allocations)
}

fn counting(device: &Device, shape: &[usize]) -> Array<f32> {
    let data: Vec<f32> = (0..shape.iter().product()).map(|i: usize| (i % 7) as f32).collect();
    Array::from_slice(device, &data).unwrap().reshape(shape).unwrap()
}

fn lengths() -> Vec<usize> {
    vec![1, 2, 7, 64, 1023, 1024, 1025, max_elements() - 1]
}

#[apply(check)]
fn an_elementwise_expression_is_one_launch_and_one_allocation() {
    let device = isolated(&device());
    let (x, y) = (counting(&device, &[1000]), counting(&device, &[1000]));
    let z = (-&x * &x).exp() * y.sin() + x.greater(&y).select(0.5, y.sqrt()).powi(3);
    assert_eq!(cost_of(&device, || z.eval().unwrap()), (1, 1, 1));
    assert_eq!(cost_of(&device, || z.eval().unwrap()), (1, 0, 0), "the result is pooled");
}

#[apply(check)]
fn several_expressions_share_one_launch() {
    let device = isolated(&device());
    let x = counting(&device, &[7]);
    let shared = &x * 2.0;
    let both = || {
        let (a, b) = eval_all((&shared + 1.0, shared.less(5.0))).unwrap();
        assert_eq!(a.to_vec().unwrap(), [1.0, 3.0, 5.0, 7.0, 9.0, 11.0, 13.0]);
        assert_eq!(b.to_vec().unwrap(), [true, true, true, false, false, false, false]);
    };
    assert_eq!(cost_of(&device, both), (1, 1, 2));
}

#[apply(check)]
fn new_lengths_and_scalars_compile_nothing() {
    let device = isolated(&device());
    let work = |n: usize| {
        let (x, k) = (counting(&device, &[n]), n % 5);
        let want: Vec<f32> = (0..n).map(|i| ((i % 7) as f32).powi(k as i32) * k as f32).collect();
        assert_eq!((x.powi(k as i32) * k as f32).eval().unwrap().to_vec().unwrap(), want);
        let sum: usize = (0..n).map(|i| i % 7 + k).sum();
        assert_eq!((&x + k).sum().unwrap().item().unwrap(), sum as f32);
        assert_eq!(x.argmax().unwrap().item().unwrap(), 6.min(n as u64 - 1));
    };
    work(100);
    for n in lengths() {
        assert_eq!(cost_of(&device, || work(n)).1, 0, "length {n}");
    }
}

#[apply(check)]
fn new_matrix_sizes_compile_nothing() {
    let device = isolated(&device());
    let work = |rows: usize, columns: usize| {
        let (a, row) = (counting(&device, &[rows, columns]), counting(&device, &[columns]));
        let (host, host_row) = (a.to_ndarray().unwrap(), row.to_ndarray().unwrap());
        assert_eq!((&a + &row).eval().unwrap().to_ndarray().unwrap(), &host + &host_row);
        assert_eq!(a.t().to_ndarray().unwrap(), host.t());
        for axis in [Axis(0), Axis(1)] {
            assert_eq!(a.sum_axis(axis).unwrap().to_ndarray().unwrap(), host.sum_axis(axis));
        }
    };
    work(4, 8);
    let long = max_elements() / 3;
    for (rows, columns) in [(2, 3), (33, 65), (32, 64), (long, 3), (3, long)] {
        assert_eq!(cost_of(&device, || work(rows, columns)).1, 0, "{rows} by {columns}");
    }
}

#[apply(check)]
fn a_reduction_fuses_its_input_into_at_most_two_launches() {
    let device = isolated(&device());
    for n in lengths() {
        let (x, y) = (counting(&device, &[n]), counting(&device, &[n]));
        let before = device.stats().bytes_in_use;
        device.reset_peak();
        let launches = cost_of(&device, || (&x - &y).powi(2).var(0).unwrap().eval()).0;
        assert!((1..=2).contains(&launches), "{launches} launches for length {n}");
        let extra = device.stats().peak_bytes_in_use - before;
        assert!(extra <= 1024 + n as u64 / 4, "{extra} bytes for length {n}");
    }
}

#[apply(check)]
fn an_update_of_an_unshared_array_runs_in_place() {
    let device = isolated(&device());
    let mut x = counting(&device, &[4]);
    device.trim();
    let updates = || {
        x.assign(&x * 2.0).unwrap();
        x += &x * &x;
        x.assign_at(s![..2], 1.0).unwrap();
    };
    assert_eq!(cost_of(&device, updates), (3, 3, 0));
    assert_eq!(x.to_vec().unwrap(), [1.0, 1.0, 20.0, 42.0]);
}

#[apply(check)]
fn a_profile_counts_each_kernel_with_its_bytes_and_source() {
    let device = isolated(&device());
    let x = counting(&device, &[100]);
    device.set_profiling(true);
    for _ in 0..3 {
        (&x * 2.0).eval().unwrap();
    }
    device.set_profiling(false);
    (&x * 2.0).eval().unwrap();
    let profile = device.take_profile();
    let [kernel] = &profile.kernels[..] else { panic!("{profile}") };
    assert_eq!((kernel.launches, kernel.bytes), (3, 3 * 800));
    assert!(kernel.name.starts_with("mul#") && kernel.source.contains("mul"), "{kernel:?}");
    assert!(!kernel.source.contains("double") && kernel.gigabytes_per_second() > 0.0);
    assert!(device.take_profile().kernels.is_empty());
}
