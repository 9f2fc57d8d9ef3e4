//! A string of equal beads between two walls: its modes, and how it sags under its own weight.
//!
//! `cargo run --release --example vibrating_string -- [BEADS]`

mod common;

use std::f64::consts::PI;
use std::num::NonZero;
use std::process::ExitCode;

use clarray::linalg;
use clarray::prelude::*;

fn report<T: Float>(device: &Device, beads: usize) -> clarray::Result<String> {
    let [i, j] = [0, 1].map(|axis| Expr::indices(device, [beads; 2], axis).cast::<i64>());
    let is_neighbour = (i - j).abs().equal(1);
    let stiffness =
        (Expr::<T>::eye(device, beads) * T::of(2.0) - is_neighbour.cast::<T>()).eval()?;

    let (values, modes) = linalg::eigh(&stiffness)?;
    let k = Expr::linspace(device, T::of(1.0), T::of(beads as f64), beads);
    let known = (k * T::of(PI / (beads + 1) as f64)).cos() * T::of(-2.0) + T::of(2.0);
    let lowest = values.slice(s![0])?.item()?;
    let departure = (&values - known).norm_max()?.item()?;
    let residual = (stiffness.matmul(&modes)? - &modes * &values).norm_max()?.item()?;

    let determinant = linalg::det(&stiffness)?.item()?;
    let sag = linalg::solve(&stiffness, Expr::full(device, beads, T::of(1.0)))?.max()?.item()?;
    Ok(format!(
        "lowest eigenvalue: {lowest}\nlargest departure from 2 - 2 cos: {departure:?}\n\
         largest residual: {residual:?}\ndeterminant: {determinant}\ndeepest sag: {sag}\n"
    ))
}

fn vibrate() -> anyhow::Result<()> {
    let beads: NonZero<usize> = common::number(std::env::args_os().nth(1), "the beads", "200")?;
    let device = clarray::default_device()?;
    let report = if device.supports::<f64>() { report::<f64> } else { report::<f32> };
    common::print(&report(&device, beads.get())?)
}

fn main() -> ExitCode {
    common::exit(vibrate())
}
