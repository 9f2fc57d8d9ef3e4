//! The matrix products of the `kernels` group: one loop kernel under two schedules.

use anyhow::Result;
use clarray::loops::LoopKernel;
use clarray::prelude::*;

use crate::data::Sample;
use crate::expected::{EXACT, Expected};
use crate::inputs::Inputs;
use crate::job::{Job, returning};
use crate::size::Size;
use crate::workload::Case;

/// The rows of `a` and the columns of `b` repeat after this many, so that the right answer has
/// few different elements.
const PERIODS: [usize; 2] = [61, 67];

/// The terms that a loop kernel adds one after another.
pub const BLOCK: usize = 1024;

/// How a product is cut up.
#[derive(Clone, Copy)]
pub struct Tiling {
    /// The side of a work-group.
    pub group: usize,
    /// The outputs of one work-item.
    pub rows: usize,
    pub columns: usize,
    /// The terms of each sum that local memory holds at a time.
    pub depth: usize,
}

impl Tiling {
    pub fn on(device: &Device) -> Tiling {
        let group = if device.info().max_work_group_size >= 256 { 16 } else { 4 };
        Tiling { group, rows: 4, columns: 4, depth: 16 }
    }
}

fn product() -> clarray::Result<LoopKernel> {
    LoopKernel::parse("{ [i,j,k]: 0<=i,j,k<n }", "c[i,j] = sum(k, a[i,k] * b[k,j])")
}

pub fn plain(Tiling { group, .. }: Tiling) -> clarray::Result<LoopKernel> {
    (product()?.split_iname("i", group)?.split_iname("j", group)?)
        .tag_inames("i_outer:g.1, i_inner:l.1, j_outer:g.0, j_inner:l.0")
}

pub fn tiled(Tiling { group, rows, columns, depth }: Tiling) -> clarray::Result<LoopKernel> {
    product()?
        .split_iname("i", group * rows)?
        .split_iname("i_inner", rows)?
        .split_iname("j", group * columns)?
        .split_iname("j_inner", columns)?
        .split_iname("k", depth)?
        .tag_inames("i_outer:g.1, i_inner_outer:l.1, i_inner_inner:ilp, k_inner:unr")?
        .tag_inames("j_outer:g.0, j_inner_outer:l.0, j_inner_inner:ilp")?
        .add_prefetch("a", "k_inner")?
        .add_prefetch("b", "k_inner")
}

fn element(operand: usize, line: usize, k: usize, side: usize) -> f32 {
    f32::at(operand, line % PERIODS[operand] * side + k)
}

pub fn operands(device: &Device, side: usize) -> clarray::Result<[Array<f32>; 2]> {
    let matrix = |operand| {
        let lines = ndarray::Array2::from_shape_fn((side, side), |(line, k)| {
            element(operand, line, k, side)
        });
        Array::from_ndarray(device, &lines)
    };
    Ok([matrix(0)?, matrix(1)?.t().eval()?])
}

pub fn case(size: Size, schedule: fn(Tiling) -> clarray::Result<LoopKernel>) -> Case {
    // 4096 at the standard size of a GPU, and 1024 at that of a CPU.
    let side = (size.n >> 15).max(128);
    let sum = |at: usize| {
        // As a loop kernel adds: in blocks, each of which starts from the total's rounding error.
        let (mut total, mut block) = (0.0f32, 0.0f32);
        for k in 0..side {
            if k % BLOCK == 0 {
                let exact = f64::from(total) + f64::from(block);
                (total, block) = (exact as f32, (exact - f64::from(exact as f32)) as f32);
            }
            block += element(0, at / PERIODS[1], k, side) * element(1, at, k, side);
        }
        total + block
    };
    let sums: Vec<f32> = (0..PERIODS[0] * PERIODS[1]).map(sum).collect();
    let at =
        move |at: usize| sums[at / side % PERIODS[0] * PERIODS[1] + at % side % PERIODS[1]].into();
    let bind = move |inputs: &mut Inputs| -> Result<Box<dyn Job>> {
        let device = inputs.device();
        let (kernel, [a, b]) = (schedule(Tiling::on(device))?, operands(device, side)?);
        Ok(returning(Some(device), move || {
            Ok(kernel.bind("a", &a).bind("b", &b).run()?.get::<f32>("c")?)
        }))
    };
    Case::bound_by::<f32>(
        &[&[side, side], &[side, side]],
        Expected::each(&[side, side], EXACT, at),
        bind,
    )
}
