//! Flow in a square cavity under a moving lid: many small steps, with writes to the boundary.
//! The velocities and the pressure go to a file that NumPy reads.
//!
//! `cargo run --release --example cavity -- [FILE.npy] [SIDE] [STEPS]`

mod common;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clarray::prelude::*;

const SWEEPS: usize = 20;
const VISCOSITY: f32 = 0.1;

/// The interior, and its neighbours to the north, south, east and west.
fn points(a: &Array<f32>) -> [Expr<f32>; 5] {
    [s![1..-1, 1..-1], s![2.., 1..-1], s![..-2, 1..-1], s![1..-1, 2..], s![1..-1, ..-2]]
        .map(|part| a.at(part))
}

struct Flow {
    u: Array<f32>,
    v: Array<f32>,
    p: Array<f32>,
    /// The distance between points.
    h: f32,
    dt: f32,
}

impl Flow {
    fn at_rest(device: &Device, side: usize) -> clarray::Result<Flow> {
        let (zeros, h) = (Array::zeros(device, [side, side])?, 2.0 / (side - 1) as f32);
        let dt = (h * h / (8.0 * VISCOSITY)).min(h / 8.0);
        Ok(Flow { u: zeros.clone(), v: zeros.clone(), p: zeros, h, dt })
    }

    fn slopes(&self, a: &Array<f32>) -> (Expr<f32>, Expr<f32>) {
        let [_, north, south, east, west] = points(a);
        ((east - west) * (0.5 / self.h), (north - south) * (0.5 / self.h))
    }

    /// Moves the pressure towards the one that leaves the flow without divergence.
    fn relax(&mut self) -> clarray::Result<()> {
        let ((ux, uy), (vx, vy)) = (self.slopes(&self.u), self.slopes(&self.v));
        let source = (&ux + &vy) * (1.0 / self.dt) - ux.square() - uy * vx * 2.0 - vy.square();
        let (source, p) = ((source * (self.h * self.h)).eval()?, &mut self.p);
        for _ in 0..SWEEPS {
            let [_, north, south, east, west] = points(p);
            p.assign_at(s![1..-1, 1..-1], (north + south + east + west - &source) * 0.25)?;
            p.assign_at(s![.., -1], p.at(s![.., -2]))?;
            p.assign_at(s![0, ..], p.at(s![1, ..]))?;
            p.assign_at(s![.., 0], p.at(s![.., 1]))?;
            p.assign_at(s![-1, ..], 0.0)?;
        }
        Ok(())
    }

    /// The interior of one component of the velocity, a step later.
    fn advanced(&self, component: &Array<f32>, push: Expr<f32>) -> Expr<f32> {
        let ([own, north, south, east, west], inner) = (points(component), s![1..-1, 1..-1]);
        let carried = self.u.at(inner) * (&own - &west) + self.v.at(inner) * (&own - &south);
        let spread = (north + south + east + west - &own * 4.0) * (VISCOSITY / (self.h * self.h));
        own + (spread - carried * (1.0 / self.h) - push) * self.dt
    }

    fn step(&mut self) -> clarray::Result<()> {
        self.u.assign_at(s![-1, ..], 1.0)?;
        self.relax()?;
        let (px, py) = self.slopes(&self.p);
        let (u, v) = (self.advanced(&self.u, px), self.advanced(&self.v, py));
        self.u.assign_at(s![1..-1, 1..-1], u)?;
        self.v.assign_at(s![1..-1, 1..-1], v)
    }
}

fn cavity() -> anyhow::Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let path = arguments.next().map_or("cavity.npy".into(), PathBuf::from);
    let side: usize = common::number(arguments.next(), "the side", "41")?;
    let steps: usize = common::number(arguments.next(), "the steps", "500")?;
    anyhow::ensure!(side >= 3, "a side of {side} leaves no interior");

    let device = clarray::default_device()?;
    let mut flow = Flow::at_rest(&device, side)?;
    for _ in 0..steps {
        flow.step()?;
    }
    let backflow = flow.u.min()?.item()?;
    ndarray_npy::write_npy(&path, &clarray::stack(0, [flow.u, flow.v, flow.p])?.to_ndarray()?)
        .with_context(|| format!("cannot write {}", path.display()))?;
    common::print(&format!("fastest backflow: {backflow}\nlaunches: {}\n", device.stats().launches))
}

fn main() -> ExitCode {
    common::exit(cavity())
}
