//! Prints the count, mean, sample standard deviation, minimum and maximum of a `.npy` file,
//! computed on the default device.

mod common;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clarray::npy::{Reader, Stored};
use clarray::prelude::*;
use clarray::{CastTo, Ordered};

fn main() -> ExitCode {
    common::exit(stats())
}

fn stats() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [path] = &arguments[..] else { bail!("one file is needed; usage: stats FILE.npy") };
    let path = Path::new(path);
    let device = clarray::default_device()?;
    let file = Reader::open(path)?;
    ensure!(
        !file.shape().contains(&0),
        "{path:?}: the array is empty, with shape {:?}",
        file.shape()
    );
    ensure!(
        !file.holds::<Complex32>() && !file.holds::<Complex64>(),
        "{path:?}: complex numbers have no minimum"
    );
    let (describe, fits): (Describe, _) = match &file {
        file if file.holds::<bool>() => (describe::<bool>, Fits::F32),
        file if file.holds::<i8>() => (describe::<i8>, Fits::F32),
        file if file.holds::<u8>() => (describe::<u8>, Fits::F32),
        file if file.holds::<i16>() => (describe::<i16>, Fits::F32),
        file if file.holds::<u16>() => (describe::<u16>, Fits::F32),
        file if file.holds::<i32>() => (describe::<i32>, Fits::F32IfSmall),
        file if file.holds::<u32>() => (describe::<u32>, Fits::F32IfSmall),
        file if file.holds::<i64>() => (describe::<i64>, Fits::F32IfSmall),
        file if file.holds::<u64>() => (describe::<u64>, Fits::F32IfSmall),
        file if file.holds::<f64>() => (describe::<f64>, Fits::F64),
        // Loading says what else it is.
        _ => (describe::<f32>, Fits::F32),
    };
    common::print(&describe(&device, (path, file), fits)?)
}

type Describe = fn(&Device, (&Path, Reader), Fits) -> Result<String>;

/// The narrowest float that holds a type's values exactly.
#[derive(PartialEq)]
enum Fits {
    F32,
    /// `f32` holds the integers below 2^24.
    F32IfSmall,
    F64,
}

fn describe<T>(device: &Device, (path, file): (&Path, Reader), fits: Fits) -> Result<String>
where
    T: Ordered + Stored + CastTo<f32> + CastTo<f64>,
{
    let has_f64 = device.supports::<f64>();
    let no_f64 =
        |data| format!("{path:?}: {device} has no f64, which {data} need; try CLARRAY_DEVICE=cpu");
    ensure!(has_f64 || fits != Fits::F64, no_f64("float64 elements"));
    let x = file.load::<T>(device)?;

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
