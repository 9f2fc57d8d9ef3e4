//! Runs a fused expression and a reduction on the default device, and times them.

mod common;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clarray::DeviceKind;
use clarray::prelude::*;

/// The squared distance from `y` to a function of `x` and `y`, in two passes over memory.
fn distance(x: &Array<f32>, y: &Array<f32>) -> clarray::Result<f32> {
    let z = ((-x * x).exp() * y.sin() + 0.5).eval()?; // one kernel, no temporaries
    (&z - y).powi(2).sum()?.item() // the difference is never stored
}

fn quickstart() -> anyhow::Result<()> {
    let device = clarray::default_device()?;
    // A simulator would take many minutes over the full size.
    let n = if device.info().kind == DeviceKind::Simulator { 1 << 10 } else { 1 << 22 };
    let x = Array::linspace(&device, 0.0f32, 1.0, n)?;
    let y = Array::from_slice(&device, &vec![0.5f32; n])?;

    // The first call builds the kernels, so it is left out of the time.
    let result = distance(&x, &y)? / n as f32;
    let (start, mut calls) = (Instant::now(), 0);
    while calls == 0 || start.elapsed() < Duration::from_millis(200) {
        distance(&x, &y)?;
        calls += 1;
    }
    let per_second = n as f64 * f64::from(calls) / start.elapsed().as_secs_f64();
    // The expression reads two arrays and writes one, and the reduction reads two.
    let bytes_per_element = 5.0 * size_of::<f32>() as f64;

    common::print(&format!(
        "device: {device}, because {}\n\
         result: {result}, the mean squared distance over {n} elements\n\
         throughput: {:.3} million elements/s, {:.3} GB/s\n",
        device.selection_reason(),
        per_second / 1e6,
        per_second * bytes_per_element / 1e9,
    ))
}

fn main() -> ExitCode {
    common::exit(quickstart())
}
