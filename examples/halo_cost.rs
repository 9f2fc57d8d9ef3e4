//! Times a halo exchange, and a step of a 5-point stencil, on each rank's square block of `f32`.
//!
//! `cargo build --release --features mpi --example halo_cost`, and then
//! `mpirun -np 2 target/release/examples/halo_cost [SIDE...]`

mod common;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use clarray::mpi::{Edges, Ranks};
use clarray::prelude::*;

/// The median over 7 batches of the microseconds that a call takes, when all ranks make it.
fn time(
    ranks: &Ranks,
    calls: u32,
    mut call: impl FnMut() -> clarray::Result<()>,
) -> clarray::Result<f64> {
    let mut batches = Vec::new();
    for _ in 0..8 {
        ranks.barrier()?;
        let start = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        ranks.barrier()?;
        batches.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(calls));
    }
    // The first batch builds the kernels.
    batches[1..].sort_by(f64::total_cmp);
    Ok(batches[4])
}

fn measure() -> anyhow::Result<()> {
    let sides = std::env::args_os().skip(1).map(|side| common::number(Some(side), "a side", ""));
    let mut sides =
        sides.map(|side| side.map(NonZeroUsize::get)).collect::<anyhow::Result<Vec<_>>>()?;
    if sides.is_empty() {
        sides = vec![256, 1024, 4096];
    }
    let ranks = Ranks::world()?;
    for side in sides {
        let mut u = Array::<f32>::ones(ranks.device(), [side.saturating_add(2); 2])?;
        let exchange = time(&ranks, 200, || ranks.exchange_halos(&mut u, 1, Edges::Periodic))?;
        let mut next = u.clone();
        let step = time(&ranks, 10, || {
            let across = u.slice(s![1..-1, ..-2])? + u.slice(s![1..-1, 2..])?;
            let along = u.slice(s![..-2, 1..-1])? + u.slice(s![2.., 1..-1])?;
            next.assign_at(s![1..-1, 1..-1], (u.slice(s![1..-1, 1..-1])? + across + along) * 0.2)
        })?;
        if ranks.rank() == 0 {
            common::print(&format!(
                "side {side}: {exchange:.1} µs an exchange, {step:.1} µs a step, as {ranks:?}\n"
            ))?;
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    common::exit(measure())
}
