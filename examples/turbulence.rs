//! Flow in a periodic square, as the spectrum of its vorticity. After its first steps it builds and allocates nothing.
//!
//! `cargo run --release --example turbulence -- [FILE.png] [SIDE] [STEPS]`

mod common;

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clarray::Result;
use clarray::fft::{fftfreq, rfftfreq};
use clarray::prelude::*;
use indicatif::ProgressIterator;

/// The steps in which kernels are built and the pool is filled.
const WARM_UP: usize = 3;

type Spectrum<T> = Array<<T as Float>::Complex>;

struct Flow<T> {
    side: usize,
    dt: T,
    /// The wave numbers along each axis, and the square of both, which is 1 for the mean.
    k: [Array<T>; 2],
    squares: Array<T>,
    /// What viscosity leaves of each wave in a step. The shortest waves, which products would alias, are dropped.
    damping: Array<T>,
}

impl<T: Float> Flow<T> {
    fn new(device: &Device, side: usize, viscosity: f64, dt: f64) -> Result<Flow<T>> {
        let spacing = T::of(1.0 / side as f64);
        let k = eval_all([
            fftfreq(device, side, spacing).at(s![.., NewAxis]),
            rfftfreq(device, side, spacing),
        ])?;
        let squares = k[0].square() + k[1].square();
        let is_kept = k[0].abs().maximum(&k[1]).less(T::of(side as f64 / 3.0));
        let damping =
            is_kept.select((&squares * T::of(-viscosity * dt)).exp(), T::of(0.0)).eval()?;
        Ok(Flow { side, dt: T::of(dt), k, squares: squares.maximum(1).eval()?, damping })
    }

    /// How fast the vorticity changes as the flow carries it along.
    fn advection(&self, w: &Spectrum<T>) -> Result<Spectrum<T>> {
        let turned = (-w.im()).with_im(w.re());
        let field = |factor: Expr<T>| (&turned * factor).irfft([0, 1], self.side);
        let [kx, ky] = &self.k;
        let (u, v) = (field(ky / &self.squares)?, field(-kx / &self.squares)?);
        (-(u * field(kx.into())? + v * field(ky.into())?)).rfft([0, 1])?.eval()
    }

    /// Heun's method, with the viscosity taken exactly.
    fn step(&self, w: &Spectrum<T>) -> Result<Spectrum<T>> {
        let (first, half) = (self.advection(w)?, self.dt * T::of(0.5));
        let second = self.advection(&((w + &first * self.dt) * &self.damping).eval()?)?;
        (((w + first * half) * &self.damping)
            + second * half * self.damping.not_equal(0).cast::<T>())
        .eval()
    }

    /// The vorticity after some steps, and the builds and allocations of all but the first few.
    fn run(&self, start: &Array<T>, steps: usize) -> Result<(Array<T>, [u64; 2])> {
        let (device, mut w) = (start.device(), start.rfft([0, 1])?.eval()?);
        let mut warm = device.stats();
        for step in (0..steps).progress() {
            w = self.step(&w)?;
            warm = if step < WARM_UP { device.stats() } else { warm };
        }
        let end = device.stats();
        Ok((
            w.irfft([0, 1], self.side)?,
            [end.compiles - warm.compiles, end.allocations - warm.allocations],
        ))
    }
}

fn simulate<T: Float>(
    device: &Device,
    side: usize,
    steps: usize,
    path: &Path,
) -> anyhow::Result<()> {
    // Taylor and Green's vortex keeps its shape, and by the time 1 has decayed by exp(-2ν).
    let [x, y] = [0, 1]
        .map(|axis| Expr::indices(device, [side; 2], axis).cast::<T>() * T::of(TAU / side as f64));
    let vortex = (x.sin() * y.sin() * 2).eval()?;
    let (later, _) = Flow::new(device, side, 0.01, 0.125)?.run(&vortex, 8)?;
    let decay = (later.norm_l2()? / vortex.norm_l2()?).item()?;

    let flow = Flow::<T>::new(device, side, 4.0 / side.pow(2) as f64, 2.0 / side as f64)?;
    let noise = Philox::new(1).normal::<T>(device, [side; 2]).rfft([0, 1])?;
    let eddies =
        (noise * (&flow.squares * T::of(-0.02)).exp() * &flow.squares).irfft([0, 1], side)?;
    let (w, [builds, allocations]) =
        flow.run(&((&eddies - eddies.mean()?) / eddies.std(0)?).eval()?, steps)?;
    common::picture::save(path, &w / 6 + T::of(0.5))?;
    common::print(&format!(
        "decay of the vortex: {decay}\nmean square of the vorticity: {}\nlater builds: {builds}\n\
         later allocations: {allocations}\npicture: {}\n",
        w.square().mean()?.item()?,
        path.display()
    ))
}

fn turbulence() -> anyhow::Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let path = PathBuf::from(arguments.next().unwrap_or("turbulence.png".into()));
    let side: u16 = common::number(arguments.next(), "the side", "256")?;
    let steps = common::number(arguments.next(), "the steps", "2000")?;
    anyhow::ensure!(side >= 4, "a side of {side} is too short for a vortex");
    let device = clarray::default_device()?;
    let simulate = if device.supports::<f64>() { simulate::<f64> } else { simulate::<f32> };
    simulate(&device, side.into(), steps, &path)
}

fn main() -> ExitCode {
    common::exit(turbulence())
}
