//! The `core` group: ten workloads that a GPU runs at the speed of its memory.

use clarray::prelude::*;
use rayon::prelude::*;

use crate::data::{x, y, z};
use crate::expected::{EXACT, Expected, SINGLE};
use crate::workload::{Case, Group, Workload};

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Core, name, define);
    vec![
        entry("axpy", |size| axpy(size.n)),
        entry("chain", |size| chain(size.n)),
        entry("sum", |size| sum(size.n)),
        entry("dot", |size| dot(size.n)),
        entry("dist2", |size| dist2(size.n)),
        entry("sum_axis0", |size| sum_axis(&size.matrix(), 0)),
        entry("sum_axis1", |size| sum_axis(&size.matrix(), 1)),
        entry("argmax", |size| argmax(size.n)),
        entry("transpose", |size| transpose(size.matrix())),
        entry("stencil", |size| stencil(size.matrix())),
    ]
}

pub fn axpy_at(index: usize) -> f64 {
    2.0 * x(index) + y(index)
}

/// Where element `index` of a `[rows, columns]` matrix stands in its transpose.
pub fn transposed(index: usize, [rows, columns]: [usize; 2]) -> usize {
    index % columns * rows + index / columns
}

pub fn axpy(n: usize) -> Case {
    let expected = Expected::each(&[n], SINGLE, axpy_at);
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f32>; 2]| (x * 2.0f32 + y).eval())
}

pub fn chain(n: usize) -> Case {
    let at = |i| (-x(i) * x(i)).exp() * y(i).sin() + z(i).sqrt() * 0.5;
    let expected = Expected::each(&[n], SINGLE, at);
    Case::new([&[n]; 3], expected, |[x, y, z]: &[Array<f32>; 3]| {
        ((-x * x).exp() * y.sin() + z.sqrt() * 0.5f32).eval()
    })
}

fn sum(n: usize) -> Case {
    let expected = Expected::sums(&[n], 0, x);
    Case::new([&[n]], expected, |[x]: &[Array<f32>; 1]| x.sum())
}

fn dot(n: usize) -> Case {
    let expected = Expected::sums(&[n], 0, |i| x(i) * y(i));
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f32>; 2]| x.dot(y))
}

pub fn dist2(n: usize) -> Case {
    let expected = Expected::sums(&[n], 0, |i| (x(i) - y(i)).powi(2));
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f32>; 2]| (x - y).powi(2).sum())
}

pub fn sum_axis(shape: &[usize], axis: usize) -> Case {
    let expected = Expected::sums(shape, axis, x);
    Case::new([shape], expected, move |[g]: &[Array<f32>; 1]| g.sum_axis(Axis(axis)))
}

fn argmax(n: usize) -> Case {
    let expected = Expected::each(&[], EXACT, move |_| {
        let first_greatest =
            (0..n).into_par_iter().min_by(|&a, &b| x(b).total_cmp(&x(a)).then(a.cmp(&b)));
        first_greatest.map_or(f64::NAN, |index| index as f64)
    });
    Case::new([&[n]], expected, |[x]: &[Array<f32>; 1]| x.argmax())
}

fn transpose([rows, columns]: [usize; 2]) -> Case {
    let flipped = [columns, rows];
    let expected = Expected::each(&flipped, EXACT, move |i| x(transposed(i, flipped)));
    Case::new([&[rows, columns]], expected, |[g]: &[Array<f32>; 1]| g.t().eval())
}

fn stencil([rows, columns]: [usize; 2]) -> Case {
    let (height, width) = (rows - 2, columns - 2);
    let expected = Expected::each(&[height, width], SINGLE, move |i| {
        let at = (i / width + 1) * columns + i % width + 1;
        0.2 * (x(at) + x(at - columns) + x(at + columns) + x(at - 1) + x(at + 1))
    });
    Case::new([&[rows, columns]], expected, move |[g]: &[Array<f32>; 1]| {
        let from =
            |row: usize, column: usize| g.slice(s![row..row + height, column..column + width]);
        ((from(1, 1)? + from(0, 1)? + from(2, 1)? + from(1, 0)? + from(1, 2)?) * 0.2f32).eval()
    })
}
