//! Loop kernels and their schedules: a doubling, a matrix product, a transpose and a 3-d stencil.
//! Each is run as it was written and as it was transformed, and the two must give the same bits.
//!
//! `cargo run --release --example loops -- [SIDE]`

mod common;

use std::fmt::Write;
use std::process::ExitCode;
use std::time::Instant;

use clarray::loops::LoopKernel;
use clarray::prelude::*;

/// A kernel as it was written, and with a schedule.
type Forms = clarray::Result<[LoopKernel; 2]>;

/// The simplest schedule: one element for each work-item.
fn doubling(group: usize) -> Forms {
    let plain = LoopKernel::parse("{ [i]: 0<=i<n }", "out[i] = 2*a[i]")?;
    let tiled = plain.split_iname("i", 8 * group)?.tag_inames("i_outer:g.0, i_inner:l.0")?;
    Ok([plain, tiled])
}

/// Each work-item makes 4 × 4 outputs in registers, from tiles of both matrices in local memory.
fn product(group: usize) -> Forms {
    let plain = LoopKernel::parse("{ [i,j,k]: 0<=i,j,k<n }", "out[i,j] = sum(k, a[i,k] * a[k,j])")?;
    let tiled = plain
        .split_iname("i", 4 * group)?
        .split_iname("i_inner", 4)?
        .split_iname("j", 4 * group)?
        .split_iname("j_inner", 4)?
        .split_iname("k", group)?
        .tag_inames("i_outer:g.1, i_inner_outer:l.1, i_inner_inner:ilp, k_inner:unr")?
        .tag_inames("j_outer:g.0, j_inner_outer:l.0, j_inner_inner:ilp")?
        .add_prefetch("a", "k_inner")?;
    Ok([plain, tiled])
}

/// A tile is transposed in local memory, so that both arrays are walked along their rows.
fn transpose(group: usize) -> Forms {
    let plain = LoopKernel::parse("{ [i,j]: 0<=i<m and 0<=j<n }", "out[i,j] = a[j,i]")?;
    let tiled = plain
        .split_iname("i", 4 * group)?
        .split_iname("i_inner", group)?
        .split_iname("j", group)?
        .tag_inames("i_outer:g.1, i_inner_outer:ilp, i_inner_inner:l.1, j_outer:g.0, j_inner:l.0")?
        .add_prefetch("a", "i_inner, j_inner")?;
    Ok([plain, tiled])
}

/// The Laplacian inside a cube. A group copies its block, with a margin of one, only once.
fn stencil(group: usize) -> Forms {
    let plain = LoopKernel::parse(
        "{ [i,j,k]: 0<=i,j,k<n }",
        "<> around = a[i,j+1,k+1] + a[i+2,j+1,k+1] + a[i+1,j,k+1] + a[i+1,j+2,k+1] +
                     a[i+1,j+1,k] + a[i+1,j+1,k+2]
         out[i,j,k] = around - 6 * a[i+1,j+1,k+1]",
    )?;
    let tiled = plain
        .split_iname("i", 8)?
        .split_iname("j", group / 2)?
        .split_iname("k", group * 2)?
        .tag_inames("i_outer:g.2, i_inner:unr, j_outer:g.1, j_inner:l.1, k_outer:g.0, k_inner:l.0")?
        .add_prefetch("a", "i_inner, j_inner, k_inner")?;
    Ok([plain, tiled])
}

/// The output, and the milliseconds of a second call, which builds nothing.
fn timed(kernel: &LoopKernel, a: &Array<f32>) -> clarray::Result<(Array<f32>, f64)> {
    kernel.bind("a", a).run()?;
    a.device().synchronize()?;
    let start = Instant::now();
    let out = kernel.bind("a", a).run()?.get("out")?;
    a.device().synchronize()?;
    Ok((out, start.elapsed().as_secs_f64() * 1e3))
}

fn loops() -> anyhow::Result<()> {
    let side: u16 = common::number(std::env::args_os().nth(1), "the side", "500")?;
    let (device, side) = (clarray::default_device()?, usize::from(side));
    let group = if device.info().max_work_group_size >= 256 { 16 } else { 4 };
    let workloads = [
        ("doubling", doubling(group)?, vec![side * side]),
        ("product", product(group)?, vec![side; 2]),
        ("transpose", transpose(group)?, vec![side, 2 * side]),
        ("stencil", stencil(group)?, vec![side / 3 + 2; 3]),
    ];
    let mut report = String::new();
    for (name, [plain, tiled], shape) in workloads {
        let a = Philox::new(1).uniform::<f32>(&device, shape).eval()?;
        let ((want, before), (got, after)) =
            (timed(&plain, &a)?, timed(&tiled.target(&device)?, &a)?);
        let (differ, sum) = (got.not_equal(want).sum()?.item()?, got.sum()?.item()?);
        writeln!(
            report,
            "{name}: {differ} elements differ, {before:.3} ms plain, {after:.3} ms tiled"
        )?;
        writeln!(report, "{name} sum: {sum}")?;
    }
    writeln!(report, "built from source: {} kernels", device.stats().compiles)?;
    common::print(&report)
}

fn main() -> ExitCode {
    common::exit(loops())
}
