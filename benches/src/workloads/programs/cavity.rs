//! Flow in a square cavity under a moving lid: many small steps, with writes to the boundary.

use clarray::prelude::*;
use ndarray::Array2;

use super::plain::{answer, operand};
use crate::workload::Case;

const SWEEPS: usize = 20;
const DT: f64 = 1e-4;
const VISCOSITY: f64 = 0.1;

pub fn case(side: usize, steps: usize) -> Case {
    Case::program([&[side; 2]], steps, answer(&[side; 2], move || plain(side, steps)), flow)
}

/// The interior, and its neighbours to the north, south, east and west.
fn points(a: &Array<f64>) -> [Expr<f64>; 5] {
    [s![1..-1, 1..-1], s![2.., 1..-1], s![..-2, 1..-1], s![1..-1, 2..], s![1..-1, ..-2]]
        .map(|part| a.at(part))
}

fn flow([start]: &[Array<f64>; 1], steps: usize) -> clarray::Result<Array<f64>> {
    let (h, inner) = (2.0 / (start.shape()[0] - 1) as f64, s![1..-1, 1..-1]);
    let (mut u, mut v, mut p) = ((start * 0.01).eval()?, start.zeros_like()?, start.zeros_like()?);
    let slopes = |a: &Array<f64>| {
        let [_, north, south, east, west] = points(a);
        ((east - west) * (0.5 / h), (north - south) * (0.5 / h))
    };
    for _ in 0..steps {
        let ((ux, uy), (vx, vy)) = (slopes(&u), slopes(&v));
        let source =
            ((&ux + &vy) * (1.0 / DT) - ux.square() - uy * vx * 2.0 - vy.square()).eval()?;
        for _ in 0..SWEEPS {
            let [_, north, south, east, west] = points(&p);
            p.assign_at(inner, (north + south + east + west - &source * (h * h)) * 0.25)?;
            p.assign_at(s![.., -1], p.slice(s![.., -2])?)?;
            p.assign_at(s![0, ..], p.slice(s![1, ..])?)?;
            p.assign_at(s![.., 0], p.slice(s![.., 1])?)?;
            p.assign_at(s![-1, ..], 0.0)?;
        }
        let moved = |a: &Array<f64>, push: Expr<f64>| {
            let [own, north, south, east, west] = points(a);
            let carried =
                (u.at(inner) * (&own - &west) + v.at(inner) * (&own - &south)) * (1.0 / h);
            let spread = (north + south + east + west - &own * 4.0) * (VISCOSITY / (h * h));
            own + (spread - carried - push) * DT
        };
        let (px, py) = slopes(&p);
        let (next_u, next_v) = (moved(&u, px), moved(&v, py));
        u.assign_at(inner, next_u)?;
        v.assign_at(inner, next_v)?;
        for wall in [s![..1, ..], s![.., ..1], s![.., -1..]] {
            u.assign_at(wall, 0.0)?;
        }
        u.assign_at(s![-1, ..], 1.0)?;
    }
    Ok(u)
}

fn plain(side: usize, steps: usize) -> Array2<f64> {
    let (h, last) = (2.0 / (side - 1) as f64, side - 1);
    let (mut u, mut v, mut p) =
        (operand(0, [side; 2]) * 0.01, Array2::zeros([side; 2]), Array2::zeros([side; 2]));
    let update = |a: &Array2<f64>, new: &dyn Fn(usize, usize) -> f64| {
        let is_inner = |at| (1..last).contains(&at);
        Array2::from_shape_fn([side; 2], |(i, j)| {
            if is_inner(i) && is_inner(j) { new(i, j) } else { a[[i, j]] }
        })
    };
    let around = |a: &Array2<f64>, i: usize, j: usize| {
        a[[i + 1, j]] + a[[i - 1, j]] + a[[i, j + 1]] + a[[i, j - 1]]
    };
    let slopes = |a: &Array2<f64>, i: usize, j: usize| {
        [a[[i, j + 1]] - a[[i, j - 1]], a[[i + 1, j]] - a[[i - 1, j]]].map(|d| d * 0.5 / h)
    };
    for _ in 0..steps {
        let source = update(&p, &|i, j| {
            let ([ux, uy], [vx, vy]) = (slopes(&u, i, j), slopes(&v, i, j));
            (ux + vy) / DT - ux * ux - 2.0 * uy * vx - vy * vy
        });
        for _ in 0..SWEEPS {
            p = update(&p, &|i, j| (around(&p, i, j) - source[[i, j]] * h * h) * 0.25);
            (0..side).for_each(|i| p[[i, last]] = p[[i, last - 1]]);
            (0..side).for_each(|j| p[[0, j]] = p[[1, j]]);
            (0..side).for_each(|i| p[[i, 0]] = p[[i, 1]]);
            p.row_mut(last).fill(0.0);
        }
        let moved = |a: &Array2<f64>, axis: usize| {
            update(a, &|i, j| {
                let own = a[[i, j]];
                let carried =
                    (u[[i, j]] * (own - a[[i, j - 1]]) + v[[i, j]] * (own - a[[i - 1, j]])) / h;
                own + ((around(a, i, j) - 4.0 * own) * VISCOSITY / (h * h)
                    - carried
                    - slopes(&p, i, j)[axis])
                    * DT
            })
        };
        (u, v) = (moved(&u, 0), moved(&v, 1));
        u.row_mut(0).fill(0.0);
        [0, last].into_iter().for_each(|j| u.column_mut(j).fill(0.0));
        u.row_mut(last).fill(1.0);
    }
    u
}
