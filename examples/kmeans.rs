//! Finds the centres of blobs of points. The distances from each point to each centre are a
//! reduction inside another, and are never stored.
//!
//! `cargo run --release --example kmeans -- [POINTS]`

mod common;

use std::fmt::Write;
use std::process::ExitCode;

use clarray::prelude::*;

const BLOBS: usize = 32;
const DIMENSIONS: usize = 2;
const ROUNDS: usize = 5;

/// Points that take turns around the places of a grid of 4 by 8, ten apart.
fn blobs(device: &Device, count: usize) -> clarray::Result<Array<f32>> {
    let blob = Array::<u32>::arange(device, 0, count as u32, 1)? % BLOBS as u32;
    let places = clarray::stack(1, [&blob % 4, &blob / 4])?;
    let noise = Philox::new(7).normal::<f32>(device, [count, DIMENSIONS]);
    (places.cast::<f32>() * 10.0 + noise * 0.5).eval()
}

fn nearest(points: &Array<f32>, centres: &Array<f32>) -> clarray::Result<Array<u64>> {
    (points.insert_axis(1)? - centres).square().sum_axis(2)?.argmin_axis(1)
}

fn means(points: &Array<f32>, labels: &Array<u64>) -> clarray::Result<Array<f32>> {
    let mut sums = Array::<f32>::zeros(points.device(), [BLOBS, DIMENSIONS])?;
    sums.scatter_add_axis(0, labels, points)?;
    (sums / labels.bincount(BLOBS)?.cast::<f32>().insert_axis(1)?).eval()
}

fn kmeans() -> anyhow::Result<()> {
    let count: u32 = common::number(std::env::args_os().nth(1), "the points", "1048576")?;
    anyhow::ensure!(count as usize >= BLOBS, "{count} points are too few for {BLOBS} blobs");
    let device = clarray::default_device()?;
    let points = blobs(&device, count as usize)?;
    let mut centres = points.slice(s![..BLOBS, ..])?;
    for _ in 0..ROUNDS {
        centres = means(&points, &nearest(&points, &centres)?)?;
    }

    let sizes = nearest(&points, &centres)?.bincount(BLOBS)?.to_vec()?;
    let mut report = String::new();
    for (blob, centre) in centres.to_vec()?.chunks(DIMENSIONS).enumerate() {
        writeln!(report, "blob {blob}: {} {} with {} points", centre[0], centre[1], sizes[blob])?;
    }
    writeln!(report, "memory: {} bytes", device.stats().peak_bytes_in_use)?;
    common::print(&report)
}

fn main() -> ExitCode {
    common::exit(kmeans())
}
