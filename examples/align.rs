//! Finds how far a detector's second frame has moved against its first, to a small part of a pixel, and moves it back.
//!
//! `cargo run --release --example align -- [SIDE]`

mod common;

use std::process::ExitCode;

use clarray::ndimage::{gaussian_filter, median_filter, shift};
use clarray::prelude::*;

const DRIFT: [f32; 2] = [2.3, -1.6];

/// Counts of some round spots that have drifted, with noise and hot pixels.
fn frame(
    device: &Device,
    side: usize,
    drift: [f32; 2],
    rng: &mut Philox,
) -> clarray::Result<Array<u16>> {
    let (mut scene, spots) = (Philox::new(1), [(side / 16).pow(2), 1, 1]);
    let [y, x] = [0, 1].map(|axis| {
        let centres =
            (scene.uniform::<f32>(device, spots) * 0.5 + 0.25) * side as f32 + drift[axis];
        Expr::indices(device, [side; 2], axis).cast::<f32>() - centres
    });
    let light = (-(y.square() + x.square()) / 8.0).exp().sum_axis(0)? * 3000.0;
    let counts = light + 100.0 + rng.normal::<f32>(device, [side; 2]) * 3.0;
    rng.uniform::<f32>(device, [side; 2]).less(0.001).select(60_000.0, counts).cast::<u16>().eval()
}

/// The shift from one image to the other, by phase correlation.
fn offset(first: &Array<f32>, second: &Array<f32>) -> clarray::Result<[f64; 2]> {
    let (side, product) = (first.shape()[0], second.rfft([0, 1])? * first.rfft([0, 1])?.conj());
    // Frequencies that hold only noise keep their small weight.
    let phases = &product / (product.abs() + product.abs().max()? * 1e-2);
    let correlation = phases.irfft([0, 1], side)?.fftshift([0, 1])?;
    let peak = correlation.argmax()?.item()? as usize;
    let [row, column] = [peak / side, peak % side].map(|at| at.clamp(1, side - 2));
    let near = correlation.slice(s![row - 1..row + 2, column - 1..column + 2])?.to_vec()?;
    let vertex = |at: usize, [a, b, c]: [f32; 3]| {
        at as f64 - (side / 2) as f64 + f64::from((a - c) / (2.0 * (a - 2.0 * b + c)))
    };
    Ok([vertex(row, [near[1], near[4], near[7]]), vertex(column, [near[3], near[4], near[5]])])
}

fn align() -> anyhow::Result<()> {
    let side: usize = common::number(std::env::args_os().nth(1), "the side", "256")?;
    anyhow::ensure!(side >= 32, "a side of {side} leaves no room for the spots; it takes 32");
    let (device, mut rng) = (clarray::default_device()?, Philox::new(2));
    let mut clean = |drift| {
        let counts = frame(&device, side, drift, &mut rng)?.cast::<f32>() - 100.0;
        gaussian_filter(median_filter(counts, 3, Pad::Symmetric)?, 1.0, Pad::Symmetric)
    };
    let (first, second) = (clean([0.0; 2])?, clean(DRIFT)?);
    let back = |by: [f64; 2]| shift(&second, by.map(|part| -part), 3, Pad::Edge);
    let coarse = offset(&first, &second)?;
    let rest = offset(&first, &back(coarse)?)?;
    let found = [coarse[0] + rest[0], coarse[1] + rest[1]];
    let difference = ((back(found)? - &first).norm_l2()? / first.norm_l2()?).item()?;
    common::print(&format!(
        "made with a shift of {DRIFT:?}\nrows: {:.3}\ncolumns: {:.3}\ndifference after aligning: {difference:.4}\n",
        found[0], found[1]
    ))
}

fn main() -> ExitCode {
    common::exit(align())
}
