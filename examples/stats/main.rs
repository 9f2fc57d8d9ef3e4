//! Prints the count, mean, sample standard deviation, minimum and maximum of a `.npy` file,
//! computed on the default device.

#[path = "../common/mod.rs"]
mod common;
mod npy;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clarray::prelude::*;
use clarray::{CastTo, Ordered};
use ndarray_npy::ReadableElement;

use npy::Npy;

fn main() -> ExitCode {
    common::exit(stats())
}

fn stats() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path] = &arguments[..] else { bail!("one file is needed; usage: stats FILE.npy") };
    let path = Path::new(path);
    let device = clarray::default_device()?;
    // Quoted, so that the error stays on one line whatever the name holds.
    common::print(&report(&device, path).with_context(|| format!("{path:?}"))?)
}

fn report(device: &Device, path: &Path) -> Result<String> {
    let file = Npy::open(path)?;
    match file.type_code() {
        Some("b1") => describe::<bool>(device, file, Fits::F32),
        Some("i1") => describe::<i8>(device, file, Fits::F32),
        Some("u1") => describe::<u8>(device, file, Fits::F32),
        Some("i2") => describe::<i16>(device, file, Fits::F32),
        Some("u2") => describe::<u16>(device, file, Fits::F32),
        Some("f4") => describe::<f32>(device, file, Fits::F32),
        Some("i4") => describe::<i32>(device, file, Fits::F32IfSmall),
        Some("u4") => describe::<u32>(device, file, Fits::F32IfSmall),
        Some("i8") => describe::<i64>(device, file, Fits::F32IfSmall),
        Some("u8") => describe::<u64>(device, file, Fits::F32IfSmall),
        Some("f8") => describe::<f64>(device, file, Fits::F64),
        _ => Err(file.unsupported()),
    }
}

/// The narrowest float that holds a type's values exactly.
#[derive(PartialEq)]
enum Fits {
    F32,
    /// `f32` holds the integers below 2^24.
    F32IfSmall,
    F64,
}

fn describe<T>(device: &Device, file: Npy, fits: Fits) -> Result<String>
where
    T: Ordered + ReadableElement + CastTo<f32> + CastTo<f64>,
{
    let has_f64 = device.supports::<f64>();
    let no_f64 = |data| format!("{device} has no f64, which {data} need; try CLARRAY_DEVICE=cpu");
    ensure!(has_f64 || fits != Fits::F64, no_f64("float64 elements"));
    let x = Array::from_slice(device, &file.read::<T>()?)?;

    let (mean, std) = if has_f64 {
        moments(&x.cast::<f64>())?
    } else {
        let narrow = x.cast::<f32>();
        let is_exact = fits == Fits::F32 || narrow.norm_max()?.item()? < (1 << 24) as f32;
        ensure!(is_exact, no_f64("integers of over 24 bits"));
        let _ = writeln!(io::stderr(), "note: {device} has no f64, so mean and std are in f32");
        moments(&narrow)?
    };
    // `Debug` gives the shortest digits that read back exactly, with an exponent where it helps.
    let (count, min, max) = (x.len(), x.min()?.item()?, x.max()?.item()?);
    Ok(format!(
        "device: {device}\ncount: {count}\nmean: {mean}\nstd: {std}\nmin: {min:?}\nmax: {max:?}\n"
    ))
}

/// The mean and the sample standard deviation. The cast that made `x` is fused into both.
fn moments<F: Float>(x: &Expr<F>) -> clarray::Result<(String, String)> {
    Ok((format!("{:?}", x.mean()?.item()?), format!("{:?}", x.std(1)?.item()?)))
}
