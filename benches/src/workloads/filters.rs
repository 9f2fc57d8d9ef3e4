//! The `filters` group: images, which filters mirror at their edges as SciPy's do by default, and sparse products.

use clarray::ndimage;
use clarray::prelude::*;
use clarray::sparse::Csr;

use crate::data::{x, y};
use crate::expected::{EXACT, Expected, SINGLE};
use crate::size::Size;
use crate::workload::{Case, Group, Workload};

const MATRIX: [[f64; 2]; 2] = [[0.9375, 0.25], [-0.25, 0.9375]];
const OFFSET: [f64; 2] = [-10.5, 20.25];

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Filters, name, define);
    vec![
        entry("gaussian", gaussian),
        entry("correlate_7", correlate),
        entry("median_3", median::<3>),
        entry("median_5", median::<5>),
        entry("affine", affine),
        entry("sparse_grid", sparse::<false>),
        entry("sparse_power_law", sparse::<true>),
    ]
}

fn pixel(side: usize, index: [i64; 2]) -> f64 {
    let [row, column] = index.map(|at| at.clamp(0, side as i64 - 1) as usize);
    x(row * side + column)
}

/// The square window about an element, in C order.
fn window(side: usize, at: usize, width: usize) -> impl Iterator<Item = f64> {
    let [row, column] = [at / side, at % side].map(|centre| centre as i64 - width as i64 / 2);
    let mirrored = move |at: i64| at.max(-1 - at).min(2 * side as i64 - 1 - at);
    (0..width as i64).flat_map(move |i| {
        (0..width as i64).map(move |j| pixel(side, [row + i, column + j].map(mirrored)))
    })
}

fn gaussian(size: Size) -> Case {
    let (side, bell) = (size.image(), || (-8..=8).map(|at: i32| (-f64::from(at * at) / 8.0).exp()));
    let total = bell().sum::<f64>().powi(2);
    let weights = Vec::from_iter(bell().flat_map(|a| bell().map(move |b| a * b / total)));
    let want = move |at| window(side, at, 17).zip(&weights).map(|(x, weight)| x * weight).sum();
    Case::new([&[side; 2]], Expected::each(&[side; 2], SINGLE, want), |[a]: &[Array<f32>; 1]| {
        ndimage::gaussian_filter(a, 2.0, Pad::Symmetric)
    })
}

fn correlate(size: Size) -> Case {
    let side = size.image();
    let want = move |at| window(side, at, 7).enumerate().map(|(tap, x)| x * y(tap)).sum();
    Case::new(
        [&[side; 2], &[7, 7]],
        Expected::each(&[side; 2], SINGLE, want),
        |[a, weights]: &[Array<f32>; 2]| ndimage::correlate(a, weights, Pad::Symmetric),
    )
}

fn median<const WIDTH: usize>(size: Size) -> Case {
    let side = size.image();
    let want = move |at| {
        *Vec::from_iter(window(side, at, WIDTH))
            .select_nth_unstable_by(WIDTH * WIDTH / 2, f64::total_cmp)
            .1
    };
    Case::new([&[side; 2]], Expected::each(&[side; 2], EXACT, want), |[a]: &[Array<f32>; 1]| {
        ndimage::median_filter(a, WIDTH, Pad::Symmetric)
    })
}

fn affine(size: Size) -> Case {
    let side = size.image();
    let want = move |at: usize| {
        let [u, v] = [0, 1].map(|row| {
            MATRIX[row][0] * (at / side) as f64 + MATRIX[row][1] * (at % side) as f64 + OFFSET[row]
        });
        let corners =
            [0.0, 1.0].into_iter().flat_map(|i| [0.0, 1.0].map(|j| [u.floor() + i, v.floor() + j]));
        corners
            .map(|[i, j]| {
                (1.0 - (u - i).abs()) * (1.0 - (v - j).abs()) * pixel(side, [i as i64, j as i64])
            })
            .sum()
    };
    Case::new([&[side; 2]], Expected::each(&[side; 2], SINGLE, want), |[a]: &[Array<f32>; 1]| {
        ndimage::affine_transform(a, MATRIX, OFFSET, 1, Pad::Edge)
    })
}

/// The columns and the values of a row: of the five-point matrix, or of one whose k-th longest row has n / 4k entries.
fn entries(n: usize, row: usize, is_power_law: bool) -> Vec<(usize, f64)> {
    if is_power_law {
        return (0..=n / 4 / (1 + row * 7919 % n))
            .map(|step| ((row + step * 1009) % n, 1.0))
            .collect();
    }
    let side = n.isqrt();
    let (i, j) = (row / side, row % side);
    let stencil = [
        (i > 0, n - side, -1.0),
        (j > 0, n - 1, -1.0),
        (true, 0, 4.0),
        (j + 1 < side, 1, -1.0),
        (i + 1 < side, side, -1.0),
    ];
    stencil
        .into_iter()
        .filter(|entry| entry.0)
        .map(|(_, step, value)| ((row + step) % n, value))
        .collect()
}

fn sparse<const IS_POWER_LAW: bool>(size: Size) -> Case {
    let n = size.side().pow(2);
    let prepare = |[vector]: [Array<f64>; 1]| {
        let (device, n, mut pointers, mut columns, mut values) =
            (vector.device(), vector.len(), vec![0], Vec::new(), Vec::new());
        for row in 0..n {
            for (column, value) in entries(n, row, IS_POWER_LAW) {
                columns.push(column as u32);
                values.push(value);
            }
            pointers.push(columns.len() as u32);
        }
        let [pointers, columns] = [pointers, columns].map(|list| Array::from_slice(device, &list));
        Ok((
            Csr::from_parts([n, n], pointers?, columns?, Array::from_slice(device, &values)?)?,
            vector,
        ))
    };
    let want = move |row| {
        entries(n, row, IS_POWER_LAW).into_iter().map(|(column, value)| value * x(column)).sum()
    };
    let mut case =
        Case::prepared([&[n]], Expected::each(&[n], EXACT, want), prepare, |(matrix, vector)| {
            matrix.matmul(vector)
        });
    // Either has about five entries in a row.
    case.bytes += (n * (5 * 12 + 4)) as u64;
    case
}
