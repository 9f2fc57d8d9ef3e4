//! The `everyday` group: operations of several calls, which are fast only if those are fused.

use std::sync::LazyLock;

use clarray::prelude::*;

use crate::data::{Sample, generate, x, y};
use crate::expected::{EXACT, Expected, SINGLE};
use crate::size::Size;
use crate::workload::{Case, Group, Workload};

const ROW: usize = 4096;
const TOP: usize = 100;
const CENTRES: usize = 64;
const DIMENSIONS: usize = 16;
const SOFTENING: f32 = 0.01;

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Everyday, name, define);
    vec![
        entry("softmax", |size| softmax(size.everyday(), ROW)),
        entry("softmax_10", |size| softmax(size.everyday(), 10)).known_as("softmax"),
        entry("softmax_16k", |size| softmax(size.everyday(), 4 * ROW)).known_as("softmax"),
        entry("log_sum_exp", log_sum_exp),
        entry("standardise", standardise),
        entry("moments", moments),
        entry("var", |size| spread(size, |[x]| x.var(0), |n| variance(0..n))),
        entry("norm_l2", |size| {
            spread(size, |[x]| x.norm_l2(), |n| (0..n).map(|i| x(i) * x(i)).sum::<f64>().sqrt())
        }),
        entry("row_product", row_product),
        entry("roll", roll),
        entry("roll_laplace", roll_laplace),
        entry("pad_laplace", pad_laplace),
        entry("interleave", interleave),
        entry("top_100", top),
        entry("nbody", nbody),
        entry("kmeans_assign", kmeans_assign),
    ]
}

fn rows_of(n: usize, len: usize) -> [usize; 2] {
    [(n / len).max(2), len]
}

fn mean(range: std::ops::Range<usize>) -> f64 {
    range.clone().map(x).sum::<f64>() / range.len() as f64
}

fn variance(range: std::ops::Range<usize>) -> f64 {
    let centre = mean(range.clone());
    range.clone().map(|i| (x(i) - centre).powi(2)).sum::<f64>() / range.len() as f64
}

/// A number for each row, from its flat indices.
fn for_rows(
    [rows, len]: [usize; 2],
    each: fn(std::ops::Range<usize>) -> f64,
) -> impl Fn(usize) -> f64 + Sync {
    let all = LazyLock::new(move || {
        Vec::from_iter((0..rows).map(|row| each(row * len..(row + 1) * len)))
    });
    move |row| all[row]
}

fn sum_exp(row: std::ops::Range<usize>) -> f64 {
    row.map(|i| x(i).exp()).sum()
}

fn softmax(n: usize, len: usize) -> Case {
    let shape = rows_of(n, len);
    let total = for_rows(shape, sum_exp);
    let expected = Expected::each(&shape, SINGLE, move |i| x(i).exp() / total(i / len));
    Case::new([&shape], expected, |[g]: &[Array<f32>; 1]| {
        let e = (g - g.max_axis(KeepDims(1))?).exp();
        (&e / e.sum_axis(KeepDims(1))?).eval()
    })
}

fn log_sum_exp(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW);
    let expected =
        Expected::each(&shape[..1], SINGLE, |row| sum_exp(row * ROW..(row + 1) * ROW).ln());
    Case::new([&shape], expected, |[g]: &[Array<f32>; 1]| {
        let peak = g.max_axis(1)?;
        ((g - peak.insert_axis(1)?).exp().sum_axis(1)?.ln() + peak).eval()
    })
}

fn standardise(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW / 4);
    let (centre, spread) = (for_rows(shape, mean), for_rows(shape, variance));
    let at = move |i: usize| (x(i) - centre(i / shape[1])) / spread(i / shape[1]).sqrt();
    Case::new(
        [&shape],
        Expected::each(&shape, SINGLE, at).of_scale(1.0),
        |[g]: &[Array<f32>; 1]| {
            ((g - g.mean_axis(KeepDims(1))?) / g.std_axis(KeepDims(1), 0)?).eval()
        },
    )
}

fn moments(size: Size) -> Case {
    let n = size.everyday();
    let all = move || {
        vec![(0..n).map(x).fold(2.0, f64::min), (0..n).map(x).fold(0.0, f64::max), mean(0..n)]
    };
    let expected = Expected::whole(&[3], SINGLE, all).with_sequential_rivals();
    Case::new([&[n]], expected, |[x]: &[Array<f32>; 1]| Ok([x.min()?, x.max()?, x.mean()?]))
}

fn spread(
    size: Size,
    call: fn(&[Array<f32>; 1]) -> clarray::Result<Array<f32>>,
    of: fn(usize) -> f64,
) -> Case {
    let n = size.everyday();
    Case::new(
        [&[n]],
        Expected::whole(&[], SINGLE, move || vec![of(n)]).with_sequential_rivals(),
        call,
    )
}

fn row_product(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW);
    let expected = Expected::sums(&shape, 1, |i| x(i) * y(i % ROW));
    Case::new([&shape, &[ROW]], expected, |[g, v]: &[Array<f32>; 2]| (g * v).sum_axis(1))
}

fn roll(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW);
    let expected = Expected::each(&shape, EXACT, |i| x(i / ROW * ROW + (i + ROW - 3) % ROW));
    Case::new([&shape], expected, |[g]: &[Array<f32>; 1]| g.roll(1, 3))
}

/// The five-point Laplacian, where `inside` brings a coordinate into an axis of some length.
fn laplacian(shape: [usize; 2], inside: fn(isize, isize) -> isize) -> Expected {
    let at = move |i: usize| {
        let near = |down: isize, right: isize| {
            let row = inside((i / ROW) as isize + down, shape[0] as isize) as usize;
            x(row * ROW + inside((i % ROW) as isize + right, ROW as isize) as usize)
        };
        near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1) - 4.0 * x(i)
    };
    Expected::each(&shape, SINGLE, at).of_scale(1.0)
}

fn roll_laplace(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW);
    Case::new([&shape], laplacian(shape, isize::rem_euclid), |[g]: &[Array<f32>; 1]| {
        (g.roll(0, 1)? + g.roll(0, -1)? + g.roll(1, 1)? + g.roll(1, -1)? - g * 4.0f32).eval()
    })
}

fn pad_laplace(size: Size) -> Case {
    let shape = rows_of(size.everyday(), ROW);
    Case::new(
        [&shape],
        laplacian(shape, |at, len| at.clamp(0, len - 1)),
        |[g]: &[Array<f32>; 1]| {
            let p = g.pad(&[(1, 1); 2], Pad::Edge)?;
            (p.at(s![..-2, 1..-1])
                + p.at(s![2.., 1..-1])
                + p.at(s![1..-1, ..-2])
                + p.at(s![1..-1, 2..])
                - g * 4.0f32)
                .eval()
        },
    )
}

fn interleave(size: Size) -> Case {
    let n = size.everyday();
    let expected = Expected::each(&[n, 2], EXACT, |i| f64::at(i % 2, i / 2));
    Case::new([&[n]; 2], expected, |[x, y]: &[Array<f32>; 2]| clarray::stack(1, [x, y]))
}

fn top(size: Size) -> Case {
    let n = size.everyday();
    let largest = move || {
        let mut all = Vec::from_iter((0..n).map(|i| f32::at(0, i)));
        all.select_nth_unstable_by(TOP, |a, b| b.total_cmp(a)).0.sort_by(|a, b| b.total_cmp(a));
        all[..TOP].iter().map(|&value| value.into()).collect()
    };
    Case::new([&[n]], Expected::whole(&[TOP], EXACT, largest), |[x]: &[Array<f32>; 1]| {
        Ok(x.top_k(TOP)?.0)
    })
}

fn nbody(size: Size) -> Case {
    let n = (size.everyday() * 121 / 32).isqrt();
    let places = LazyLock::new(move || {
        [0, 1, 2].map(|axis| Vec::from_iter((0..n).map(|i| f64::at(axis, i))))
    });
    let force = move |index: usize| {
        let pull = |j: usize| {
            let gap = places.each_ref().map(|all| all[j] - all[index % n]);
            let square = gap.iter().map(|gap| gap * gap).sum::<f64>() + f64::from(SOFTENING);
            gap[index / n] / (square * square.sqrt())
        };
        (0..n).map(pull).sum()
    };
    let expected =
        Expected::each(&[3, n], SINGLE, force).of_scale(n as f64).with_sequential_rivals();
    Case::new([&[n]; 3], expected, |[x, y, z]: &[Array<f32>; 3]| {
        let (dx, dy, dz) = (x - x.insert_axis(1)?, y - y.insert_axis(1)?, z - z.insert_axis(1)?);
        let square = dx.square() + dy.square() + dz.square() + SOFTENING;
        let strength = 1.0f32 / (&square * square.sqrt());
        Ok([
            (dx * &strength).sum_axis(1)?,
            (dy * &strength).sum_axis(1)?,
            (dz * &strength).sum_axis(1)?,
        ])
    })
}

fn kmeans_assign(size: Size) -> Case {
    let (n, centres) = (size.everyday() / DIMENSIONS, generate::<f32>(1, CENTRES * DIMENSIONS));
    // In `f32` and by neighbouring pairs, since a near tie would otherwise go either way.
    let nearest = move |point: usize| {
        let own: [f32; DIMENSIONS] = std::array::from_fn(|k| f32::at(0, point * DIMENSIONS + k));
        let distance = |centre: &[f32]| {
            let mut terms: [f32; DIMENSIONS] =
                std::array::from_fn(|k| (own[k] - centre[k]).powi(2));
            for len in [8, 4, 2, 1] {
                (0..len).for_each(|k| terms[k] = terms[2 * k] + terms[2 * k + 1]);
            }
            terms[0]
        };
        let all = centres.chunks(DIMENSIONS).map(distance).enumerate();
        all.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(f64::NAN, |best| best.0 as f64)
    };
    let shapes: [&[usize]; 2] = [&[n, 1, DIMENSIONS], &[CENTRES, DIMENSIONS]];
    Case::new(
        shapes,
        Expected::each(&[n], EXACT, nearest),
        |[points, centres]: &[Array<f32>; 2]| {
            (points - centres).square().sum_axis(2)?.argmin_axis(1)
        },
    )
}
