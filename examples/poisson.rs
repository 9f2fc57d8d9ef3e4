//! Solves Poisson's equation on a periodic grid, by dividing each wave by the square of its wave number.
//!
//! `cargo run --release --example poisson -- [SIDE]`

mod common;

use std::f64::consts::TAU;
use std::num::NonZero;
use std::process::ExitCode;

use clarray::fft::{fftfreq, rfftfreq};
use clarray::prelude::*;

/// The function whose Laplacian is given, and whose mean is zero.
fn solve<T: Float>(laplacian: &Expr<T>, side: usize) -> clarray::Result<Array<T>> {
    let (device, spacing) = (laplacian.device()?, T::of(1.0 / side as f64));
    let squares = fftfreq(device, side, spacing).at(s![.., NewAxis]).square()
        + rfftfreq(device, side, spacing).square();
    let green = squares.equal(0).select(T::of(0.0), -squares.recip());
    (laplacian.rfft([0, 1])? * green).irfft([0, 1], side)
}

fn report<T: Float>(device: &Device, side: usize) -> clarray::Result<String> {
    let [x, y] = [0, 1]
        .map(|axis| Expr::indices(device, [side; 2], axis).cast::<T>() * T::of(TAU / side as f64));
    let exponent = x.sin() * (&y * 2).cos();
    let slopes = (x.cos() * (&y * 2).cos()).square() + (x.sin() * (&y * 2).sin() * 2).square();
    let u = exponent.exp().eval()?;
    let found = solve(&(&u * (slopes - exponent * 5)), side)?;
    Ok(format!("largest error: {:e}\n", (found - (&u - u.mean()?)).norm_max()?.item()?))
}

fn poisson() -> anyhow::Result<()> {
    let side: NonZero<usize> = common::number(std::env::args_os().nth(1), "the side", "96")?;
    let device = clarray::default_device()?;
    let report = if device.supports::<f64>() { report::<f64> } else { report::<f32> };
    common::print(&report(&device, side.get())?)
}

fn main() -> ExitCode {
    common::exit(poisson())
}
