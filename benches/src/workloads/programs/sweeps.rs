//! Programs that go through a matrix one row at a time.

use clarray::prelude::*;

use super::plain::{answer, operand};
use crate::workload::Case;

/// The shortest paths between all pairs of nodes.
pub fn floyd_warshall(n: usize) -> Case {
    let plain = move || {
        let mut paths = operand(0, [n, n]) - 0.5;
        for k in 0..n {
            let (to, from) = (paths.column(k).to_owned(), paths.row(k).to_owned());
            paths.indexed_iter_mut().for_each(|((i, j), path)| *path = path.min(to[i] + from[j]));
        }
        paths
    };
    Case::new([&[n, n]], answer(&[n, n], plain), |[edges]: &[Array<f64>; 1]| {
        let mut paths = (edges - 0.5).eval()?;
        for k in 0..edges.shape()[0] {
            paths = paths.minimum(paths.at(s![.., k..k + 1]) + paths.at(s![k, ..])).eval()?;
        }
        Ok(paths)
    })
}

/// Solves a tridiagonal system in each column, with -1 beside a diagonal of 2 and more.
pub fn thomas(shape: [usize; 2]) -> Case {
    let plain = move || {
        let (mut pivots, mut sides) = (operand(0, shape) + 2.0, operand(1, shape));
        for j in 0..shape[1] {
            for i in 1..shape[0] {
                pivots[[i, j]] -= 1.0 / pivots[[i - 1, j]];
                sides[[i, j]] += sides[[i - 1, j]] / pivots[[i - 1, j]];
            }
            for i in (0..shape[0]).rev() {
                sides[[i, j]] =
                    (sides[[i, j]] + sides.get([i + 1, j]).unwrap_or(&0.0)) / pivots[[i, j]];
            }
        }
        sides
    };
    Case::new([&shape; 2], answer(&shape, plain), |[diagonal, right]: &[Array<f64>; 2]| {
        let (mut pivots, mut sides, rows) =
            ((diagonal + 2.0).eval()?, right.to_owned()?, right.shape()[0]);
        for i in 1..rows {
            pivots.assign_at(s![i], pivots.at(s![i]) - 1.0 / pivots.at(s![i - 1]))?;
            sides.assign_at(s![i], sides.at(s![i]) + sides.at(s![i - 1]) / pivots.at(s![i - 1]))?;
        }
        sides.update_at(s![-1], |last| last / pivots.at(s![-1]))?;
        for i in (0..rows - 1).rev() {
            sides.assign_at(s![i], (sides.at(s![i]) + sides.at(s![i + 1])) / pivots.at(s![i]))?;
        }
        Ok(sides)
    })
}
