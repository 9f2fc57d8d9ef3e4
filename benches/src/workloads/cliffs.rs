//! The `cliffs` group: types, lengths and layouts just off the usual fast path.

use clarray::prelude::*;

use super::bandwidth::{axpy, axpy_at, sum_axis, transposed};
use crate::data::{Sample, x, y};
use crate::expected::{DOUBLE, EXACT, Expected, SINGLE};
use crate::size::Size;
use crate::workload::{Case, Group, Workload};

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Cliffs, name, define);
    vec![
        entry("axpy_f64", |size| axpy_f64(size.n)).known_as("axpy"),
        entry("axpy_u8", |size| axpy_u8(size.n)).known_as("axpy"),
        entry("axpy_odd", |size| axpy(size.n - 1)).known_as("axpy"),
        entry("axpy_offset", |size| axpy_offset(size.n)),
        entry("broadcast_row", |size| {
            let [rows, columns] = size.matrix();
            broadcast([rows, columns], &[columns], move |i| i % columns)
        }),
        entry("broadcast_column", |size| {
            let [rows, columns] = size.matrix();
            broadcast([rows, columns], &[rows, 1], move |i| i / columns)
        }),
        entry("add_transposed", |size| add_transposed(size.matrix())),
        entry("sum_tall_axis0", |size| sum_axis(&[long(size), 4], 0)).known_as("sum_axis0"),
        entry("sum_tall_axis1", |size| sum_axis(&[long(size), 4], 1)).known_as("sum_axis1"),
        entry("sum_wide_axis0", |size| sum_axis(&[4, long(size)], 0)).known_as("sum_axis0"),
        entry("sum_wide_axis1", |size| sum_axis(&[4, long(size)], 1)).known_as("sum_axis1"),
        entry("sum_middle_axis", |size| sum_axis(&cube(size), 1)).known_as("sum_axis1"),
        entry("sum_transposed", |size| sum_transposed(size.matrix().map(|side| side - 1))),
    ]
}

/// The long side of a matrix whose short side is 4.
fn long(size: Size) -> usize {
    (size.n / 4).min(1 << 23)
}

fn cube(size: Size) -> [usize; 3] {
    let side = 1 << (size.n.ilog2() / 3);
    [size.n / (side * side), side, side]
}

fn axpy_f64(n: usize) -> Case {
    let expected = Expected::each(&[n], DOUBLE, axpy_at);
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f64>; 2]| (x * 2.0f64 + y).eval())
}

fn axpy_u8(n: usize) -> Case {
    let at = |i| u8::at(0, i).wrapping_mul(2).wrapping_add(u8::at(1, i)).into();
    let expected = Expected::each(&[n], EXACT, at);
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<u8>; 2]| (x * 2u8 + y).eval())
}

fn axpy_offset(n: usize) -> Case {
    let expected = Expected::each(&[n - 1], SINGLE, |i| axpy_at(i + 1));
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f32>; 2]| {
        (x.slice(s![1..])? * 2.0f32 + y.slice(s![1..])?).eval()
    })
}

/// A matrix plus an operand of shape `other`, whose element `source(i)` meets the matrix's `i`.
fn broadcast(
    matrix: [usize; 2],
    other: &[usize],
    source: impl Fn(usize) -> usize + Sync + 'static,
) -> Case {
    let expected = Expected::each(&matrix, SINGLE, move |i| x(i) + y(source(i)));
    Case::new([&matrix, other], expected, |[g, v]: &[Array<f32>; 2]| (g + v).eval())
}

/// The order of the sum runs across memory, and no line ends where a node of the tree does.
fn sum_transposed(matrix @ [rows, columns]: [usize; 2]) -> Case {
    Case::new([&matrix], Expected::sums(&[rows * columns], 0, x), |[g]: &[Array<f32>; 1]| {
        g.t().sum()
    })
}

fn add_transposed(matrix @ [rows, columns]: [usize; 2]) -> Case {
    let expected = Expected::each(&matrix, SINGLE, move |i| x(i) + y(transposed(i, matrix)));
    Case::new([&matrix, &[columns, rows]], expected, |[a, b]: &[Array<f32>; 2]| (a + b.t()).eval())
}
