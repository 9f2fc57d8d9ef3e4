//! The scans of the `algorithms` group.

use std::sync::LazyLock;

use clarray::prelude::*;
use rayon::prelude::*;

use crate::data::{Sample, x};
use crate::expected::{EXACT, Expected, SINGLE};
use crate::workload::{Case, Group, Workload};

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Algorithms, name, define);
    vec![
        entry("cumsum_i32", |size| cumsum(size.n)),
        entry("cumsum_f32", |size| float_cumsum(size.n)),
        entry("compress", |size| compress(size.n)),
    ]
}

fn cumsum(n: usize) -> Case {
    // On one thread: rayon's threads ask for it, and one that also stole work would ask twice.
    let sums = LazyLock::new(move || {
        let add = |sum: &mut i32, i| {
            *sum += i32::at(0, i);
            Some(*sum)
        };
        (0..n).scan(0, add).collect::<Vec<_>>()
    });
    let expected = Expected::each(&[n], EXACT, move |i| sums[i].into());
    Case::new([&[n]], expected, |[x]: &[Array<i32>; 1]| x.wrapping_cumsum(0))
}

fn float_cumsum(n: usize) -> Case {
    let add = |sum: &mut f64, i| {
        *sum += x(i);
        Some(*sum)
    };
    let sums = LazyLock::new(move || (0..n).scan(0.0, add).collect::<Vec<_>>());
    let expected = Expected::each(&[n], SINGLE, move |i| sums[i]).with_sequential_rivals();
    Case::new([&[n]], expected, |[x]: &[Array<f32>; 1]| x.cumsum(0))
}

/// It keeps half of the elements, at random.
fn compress(n: usize) -> Case {
    let chosen = |i| Some(f32::at(0, i)).filter(|&x| x > 1.0);
    let count = (0..n).into_par_iter().filter_map(chosen).count();
    let kept = LazyLock::new(move || (0..n).filter_map(chosen).collect::<Vec<_>>());
    let expected = Expected::each(&[count], EXACT, move |i| kept[i].into());
    Case::new([&[n]], expected, |[x]: &[Array<f32>; 1]| x.compress(x.greater(1.0)))
}
