//! `every-f32`: each function of one argument on every `f32`, against a correctly rounded `f64`
//! and against the CPU backend.

use std::num::NonZero;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clarray::prelude::*;
use clarray_conformance::identical::is_excused;
use clarray_conformance::subject::{device, reference};
use clarray_conformance::value::Prim;
use rayon::prelude::*;

use super::real::{Function, unary};

/// The arguments that are tried at once.
const BATCH: u64 = 1 << 24;

#[derive(clap::Args)]
pub struct Options {
    /// Try only every Nth argument
    #[arg(long, value_name = "N", default_value = "1")]
    step: NonZero<u64>,
    /// The functions to try [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

/// What is known of a function so far.
#[derive(Clone, Copy, Default)]
struct Tally {
    /// The worst error in ULP, which is at least a half, and its argument.
    worst: (f64, f32),
    /// The results whose bits are not the CPU backend's.
    different: u64,
}

impl Tally {
    fn join(self, other: Tally) -> Tally {
        let worst = if other.worst.0 > self.worst.0 { other.worst } else { self.worst };
        Tally { worst, different: self.different + other.different }
    }
}

fn sweep(function: &Function<f32>, step: u64) -> Result<Tally> {
    let (count, mut tally) = ((1u64 << 32).div_ceil(step), Tally::default());
    for first in (0..count).step_by(BATCH as usize) {
        let len = BATCH.min(count - first) as usize;
        let results = |device: &Device| {
            let bits = ((Expr::indices(device, len, 0) + first) * step).cast::<u32>().eval()?;
            (function.build)(&[bits.reinterpret()?])[0].eval()?.to_vec()
        };
        let on_cpu = results(&reference())?;
        let on_device = if device() == reference() { None } else { Some(results(&device())?) };
        let judge = |at: usize| {
            let x = f32::from_bits(((first + at as u64) * step) as u32);
            let (got, want) = (on_cpu[at], (function.reference)(&[x.into()]));
            let is_same =
                |other: f32| got.to_bits() == other.to_bits() || (got.is_nan() && other.is_nan());
            let error = if is_same(want as f32) {
                0.5
            } else {
                function.error(&[x.into()], got.into(), want)
            };
            let differs = on_device.as_ref().is_some_and(|results| !is_same(results[at]));
            Tally { worst: (error, x), different: differs.into() }
        };
        tally = tally.join((0..len).into_par_iter().map(judge).reduce(Tally::default, Tally::join));
    }
    Ok(tally)
}

pub fn run(Options { step, names }: Options) -> Result<ExitCode> {
    let mut functions = unary::<f32>();
    for name in &names {
        ensure!(
            functions.iter().any(|f| f.name == name),
            "no function of one argument is called {name}"
        );
    }
    functions
        .retain(|f| names.iter().any(|name| name == f.name) || (names.is_empty() && f.max_ulp > 0));
    let (device, mut is_clean) = (clarray::default_device()?, true);
    println!("{:10} worst ULP  {:>14}  different on {device}", "function", "at");
    for function in &functions {
        let Tally { worst: (error, x), different } = sweep(function, step.get())?;
        println!("{:10} {error:9.2}  {x:14e}  {different}", function.name);
        is_clean &= error <= f64::from(function.max_ulp).max(0.5);
        is_clean &= different == 0 || is_excused(&device, Prim::F32);
    }
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
