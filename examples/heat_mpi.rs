//! The heat equation on a grid whose rows are split over MPI ranks.
//!
//! `cargo build --release --features mpi --example heat_mpi`, and then
//! `mpirun -np 3 target/release/examples/heat_mpi`

mod common;
#[path = "heat/equation.rs"]
mod equation;

use std::process::ExitCode;

use clarray::mpi::{Edges, Ranks};
use clarray::prelude::*;
use equation::{ROWS, STEPS, factor, relax, wave};

fn solve<T: Float>(ranks: &Ranks) -> anyhow::Result<()> {
    // The interior is shared out. The grid's first and last rows are the outermost halos.
    let own = ranks.share(ROWS - 2);
    let mut block = wave::<T>(ranks.device(), own.start, own.len() + 2)?;
    for _ in 0..STEPS {
        relax(&mut block)?;
        ranks.exchange_halos(&mut block, 1, Edges::Fixed)?;
    }
    let Some(interior) = ranks.gather(0, block.slice(s![1..-1])?)? else { return Ok(()) };

    let mut alone = wave::<T>(ranks.device(), 0, ROWS)?;
    let factor = factor(&interior, &alone.slice(s![1..-1])?)?;
    (0..STEPS).try_for_each(|_| relax(&mut alone))?;
    let bits = |grid: Array<T>| grid.reinterpret::<u8>()?.to_vec();
    anyhow::ensure!(
        bits(interior)? == bits(alone.slice(s![1..-1])?)?,
        "one device gives another grid"
    );
    common::print(&format!(
        "factor: {factor}\nranks: {}, with the bits of one device\n",
        ranks.size()
    ))
}

fn heat() -> anyhow::Result<()> {
    let ranks = Ranks::world()?;
    let has_f64 = Array::from_slice(ranks.device(), &[ranks.device().supports::<f64>()])?;
    match ranks.all_reduce(has_f64, |a, b| a & b)?.item()? {
        true => solve::<f64>(&ranks),
        false => solve::<f32>(&ranks),
    }
}

fn main() -> ExitCode {
    common::exit(heat())
}
