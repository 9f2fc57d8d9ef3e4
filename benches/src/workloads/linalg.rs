//! The `linalg` group: matrix products and factorisations.
//!
//! Their operands are prepared so that the right answer takes far less work than they do.

use std::sync::LazyLock;

use clarray::prelude::*;
use clarray::{Result, linalg};

use crate::data::{Sample, x, y};
use crate::expected::{Expected, Number};
use crate::size::Size;
use crate::workload::{Case, Group, Workload};

/// The rows of a left operand and the columns of a right one repeat after this many.
const PERIODS: [usize; 2] = [7, 11];
/// The side of the matrices of a stack.
const SMALL: usize = 8;

trait Real: Sample + Float + Number {
    /// Enough for thousands of terms in any order, and too little for half precision.
    const TOLERANCE: f64 = if size_of::<Self>() == 4 { 2e-5 } else { 1e-11 };
}
impl Real for f32 {}
impl Real for f64 {}

pub fn workloads() -> Vec<Workload> {
    let entry = |name, known, define| Workload::new(Group::Linalg, name, define).known_as(known);
    vec![
        entry("gemm_f32", "gemm", |size| gemm::<f32>([size.side(); 3])),
        entry("gemm_f64", "gemm", |size| gemm::<f64>([size.side(); 3])),
        entry("gemm_c32", "gemm_complex", complex),
        entry("gemm_transposed", "gemm_transposed", transposed),
        entry("gemm_ragged", "gemm", |size| gemm::<f32>([size.side() - 1; 3])),
        entry("gemm_1000", "gemm", |size| gemm::<f32>([size.scaled(1000, 30); 3])),
        entry("gemm_long", "gemm", |size| {
            gemm::<f32>([size.scaled(128, 8), size.n / 128, size.scaled(128, 8)])
        }),
        entry("gemv", "product", |size| by_vector(size, 1)),
        entry("gemv_left", "left_product", |size| by_vector(size, 0)),
        entry("stack_products_f32", "product", stack_products::<f32>),
        entry("stack_products_f64", "product", stack_products::<f64>),
        entry("stack_inverses_f32", "inverse", stack_inverses::<f32>),
        entry("stack_inverses_f64", "inverse", stack_inverses::<f64>),
        entry("solve_f32", "solve", solve::<f32>),
        entry("solve_f64", "solve", solve::<f64>),
        entry("cholesky_f32", "cholesky", cholesky::<f32>),
        entry("cholesky_f64", "cholesky", cholesky::<f64>),
        entry("qr", "qr", |size| {
            spectrum(size, scaled_columns, |a| linalg::qr(a)?.1.diagonal(0)?.abs().eval())
        }),
        entry("eigh", "eigh", |size| spectrum(size, symmetric, |a| Ok(linalg::eigh(a)?.0))),
        entry("svd", "svd", |size| spectrum(size, symmetric, |a| linalg::svd(a)?.1.flip(0))),
    ]
}

fn periodic<T: Real>(operands: [Array<T>; 2]) -> Result<[Array<T>; 2]> {
    let repeated = |axis: usize| {
        let lines = Expr::indices(operands[axis].device(), operands[axis].shape()[axis], 0);
        operands[axis].take_axis(axis, lines % PERIODS[axis] as u64)?.eval()
    };
    Ok([repeated(0)?, repeated(1)?])
}

/// An element of the product of periodic operands.
fn element([_, terms, columns]: [usize; 3]) -> impl Fn(usize, usize) -> f64 + Sync {
    let sum = move |at: usize| {
        (0..terms).map(|k| x(at / PERIODS[1] * terms + k) * y(k * columns + at % PERIODS[1])).sum()
    };
    let sums = LazyLock::new(move || Vec::<f64>::from_iter((0..PERIODS[0] * PERIODS[1]).map(sum)));
    move |row, column| sums[row % PERIODS[0] * PERIODS[1] + column % PERIODS[1]]
}

fn gemm<T: Real>(sizes @ [rows, terms, columns]: [usize; 3]) -> Case {
    let element = element(sizes);
    let expected = Expected::each(&[rows, columns], T::TOLERANCE, move |at| {
        element(at / columns, at % columns)
    });
    Case::prepared([&[rows, terms], &[terms, columns]], expected, periodic::<T>, |[a, b]| {
        a.matmul(b)
    })
}

fn transposed(size: Size) -> Case {
    let (n, element) = (size.side(), element([size.side(); 3]));
    let expected = Expected::each(&[n, n], f32::TOLERANCE, move |at| element(at % n, at / n));
    Case::prepared([&[n, n]; 2], expected, periodic::<f32>, |[a, b]| b.t().matmul(a.t()))
}

fn complex(size: Size) -> Case {
    let (n, element) = (size.side(), element([size.side(); 3]));
    let expected =
        Expected::each(&[n, n], f32::TOLERANCE, move |at| 1.25 * element(at / n, at % n));
    let turned = |operands| {
        let [a, b] = periodic::<f32>(operands)?;
        Ok([(a * Complex32::new(1.0, 0.5)).eval()?, (b * Complex32::new(1.0, -0.5)).eval()?])
    };
    Case::prepared([&[n, n]; 2], expected, turned, |[a, b]| a.matmul(b))
}

/// A matrix and a vector that runs along one of its axes.
fn by_vector(size: Size, axis: usize) -> Case {
    let shape = size.matrix();
    let term = move |at: usize| x(at) * y(if axis == 0 { at / shape[1] } else { at % shape[1] });
    Case::new(
        [&shape, &[shape[axis]]],
        Expected::sums(&shape, axis, term),
        move |[a, v]: &[Array<f32>; 2]| {
            if axis == 0 { v.matmul(a) } else { a.matmul(v) }
        },
    )
}

fn stack_of(size: Size) -> [usize; 3] {
    [size.scaled(1 << 18, 100), SMALL, SMALL]
}

fn stack_products<T: Real>(size: Size) -> Case {
    let at = |at: usize| {
        let (row, column) = (at - at % SMALL, at - at % (SMALL * SMALL) + at % SMALL);
        (0..SMALL).map(|k| x(row + k) * y(column + k * SMALL)).sum()
    };
    let shape = stack_of(size);
    Case::new([&shape; 2], Expected::each(&shape, T::TOLERANCE, at), |[a, b]: &[Array<T>; 2]| {
        a.matmul(b)
    })
}

/// Well conditioned, and in need of an exchange for each pivot.
fn dominant<T: Real>(a: &Array<T>) -> Result<Array<T>> {
    let n = a.shape()[a.ndim() - 1];
    (a + Expr::<T>::eye(a.device(), n).flip(0)? * T::of(2.0 * n as f64)).eval()
}

fn stack_inverses<T: Real>(size: Size) -> Case {
    let shape = stack_of(size);
    // The rows are taken from the last, so that Gauss-Jordan elimination needs no pivots.
    let inverse = |matrix: usize| {
        let cell = |row: usize, column: usize| match column.checked_sub(SMALL) {
            None => {
                x((matrix * SMALL + row) * SMALL + column)
                    + f64::from(row + column == SMALL - 1) * 2.0 * SMALL as f64
            }
            Some(column) => f64::from(row == column),
        };
        let mut rows: [[f64; 2 * SMALL]; SMALL] =
            std::array::from_fn(|i| std::array::from_fn(|j| cell(SMALL - 1 - i, j)));
        for k in 0..SMALL {
            let pivot = rows[k].map(|value| value / rows[k][k]);
            rows = rows.map(|row| std::array::from_fn(|j| row[j] - row[k] * pivot[j]));
            rows[k] = pivot;
        }
        rows.into_iter().flat_map(|row| row.into_iter().skip(SMALL))
    };
    let expected =
        Expected::whole(&shape, T::TOLERANCE, move || (0..shape[0]).flat_map(inverse).collect());
    Case::prepared([&shape], expected.of_scale(0.1), |[a]| dominant::<T>(&a), |a| linalg::inv(a))
}

fn solve<T: Real>(size: Size) -> Case {
    let system =
        |[a, solution]: [Array<T>; 2]| Ok([dominant(&a)?, dominant(&a)?.matmul(solution)?.eval()?]);
    let (n, expected) = (size.side(), Expected::each(&[size.side()], 5.0 * T::TOLERANCE, y));
    Case::prepared([&[n, n], &[n]], expected, system, |[a, b]| linalg::solve(a, b))
}

fn cholesky<T: Real>(size: Size) -> Case {
    let n = size.side();
    let at = move |at: usize| {
        f64::from(at % n <= at / n) * x(at) / n as f64 + f64::from(at % n == at / n)
    };
    let square = |[a]: [Array<T>; 1]| {
        let lower = (a.tril(0) / T::of(a.shape()[0] as f64)
            + Expr::<T>::eye(a.device(), a.shape()[0]))
        .eval()?;
        lower.matmul(lower.t())?.eval()
    };
    Case::prepared(
        [&[n, n]],
        Expected::each(&[n, n], T::TOLERANCE, at).of_scale(0.1),
        square,
        |a| linalg::cholesky(a),
    )
}

fn steps(a: &Array<f64>) -> Expr<f64> {
    Expr::linspace(a.device(), 1.0, 2.0, a.shape()[0])
}

fn scaled_columns([a]: [Array<f64>; 1]) -> Result<Array<f64>> {
    (linalg::qr(&a)?.0 * steps(&a)).eval()
}

fn symmetric([a]: [Array<f64>; 1]) -> Result<Array<f64>> {
    let q = linalg::qr(&a)?.0;
    (&q * steps(&a)).matmul(q.t())?.eval()
}

/// A whole factorisation, which gives back the values from 1 to 2 that its matrix was made with.
fn spectrum(
    size: Size,
    prepare: fn([Array<f64>; 1]) -> Result<Array<f64>>,
    call: fn(&Array<f64>) -> Result<Array<f64>>,
) -> Case {
    let n = size.side() / 4;
    let expected = Expected::each(&[n], f64::TOLERANCE, move |at| 1.0 + at as f64 / (n - 1) as f64);
    Case::prepared([&[n, n]], expected, prepare, call)
}
