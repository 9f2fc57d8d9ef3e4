//! Solves -Δu = 1 on the unit square, with u = 0 on its edge, as a sparse system.
//!
//! `cargo run --release --example conjugate_gradients -- [SIDE]`

mod common;

use std::num::NonZero;
use std::process::ExitCode;

use clarray::prelude::*;
use clarray::sparse::{self, Csr};

/// The five-point matrix of a square of interior points.
fn laplacian<T: Float>(device: &Device, side: usize) -> clarray::Result<Csr<T>> {
    let stencil = |values: [i64; 5]| Array::from_slice(device, &values);
    let ([y, x], last) = (
        [0, 1].map(|axis| Expr::indices(device, [side, side, 5], axis).cast::<i64>()),
        side as i64 - 1,
    );
    let (to_y, to_x) = (&y + stencil([-1, 0, 0, 0, 1])?, &x + stencil([0, -1, 0, 1, 0])?);
    let is_inside = to_y.clamp(0, last).equal(&to_y) & to_x.clamp(0, last).equal(&to_x);
    let values =
        (stencil([-1, -1, 4, -1, -1])? * (last + 2).pow(2)).broadcast_to([side, side, 5])?;
    let [i, j, values] =
        [y * (last + 1) + x, to_y * (last + 1) + to_x, values].map(|all| all.compress(&is_inside));
    Csr::from_triplets([side * side; 2], i?, j?, values?.cast::<T>())
}

fn report<T: Float>(device: &Device, side: usize) -> clarray::Result<String> {
    let a = laplacian::<T>(device, side)?;
    let u = sparse::cg(&a, Expr::full(device, side * side, T::of(1.0)))?;
    let (entries, largest) = (a.nnz(), u.x.max()?.item()?);
    Ok(format!(
        "entries: {entries}\niterations: {}\nresidual: {:.1e}\nmaximum: {largest}\n",
        u.iterations, u.residual
    ))
}

fn solve() -> anyhow::Result<()> {
    let side: NonZero<u16> = common::number(std::env::args_os().nth(1), "the side", "63")?;
    let device = clarray::default_device()?;
    let report = if device.supports::<f64>() { report::<f64> } else { report::<f32> };
    common::print(&report(&device, side.get().into())?)
}

fn main() -> ExitCode {
    common::exit(solve())
}
