//! The CPU yardstick: vectorised loops on rayon that write into memory allocated beforehand.
//!
//! Each inner loop sits inside `dispatch!`, which compiles it for every instruction set and picks
//! the widest at run time.

use anyhow::{Context, Result};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::ArrayD;
use rayon::prelude::*;

use crate::inputs::Inputs;
use crate::job::{Job, overwriting};
use crate::workload::Case;

/// The elements that a thread takes at a time.
const CHUNK: usize = 1 << 15;
const LANES: usize = 16;

/// Takes the operands, the length of the first one's rows, and the output.
type Loop = fn(Level, &[&[f32]], usize, &mut [f32]);

pub fn job(name: &str, case: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    let level = Level::new();
    let body: Loop = match name {
        "axpy" => axpy,
        "sum" => sum,
        "dot" => dot,
        "dist2" => dist2,
        "sum_axis0" => sum_axis0,
        "sum_axis1" => sum_axis1,
        "stencil" => stencil,
        // An index does not fit the `f32` output that the others share.
        "argmax" => {
            let x = inputs.on_host::<f32>(0, &case.shapes[0])?;
            return Ok(Some(overwriting(None, None, move |index| {
                *index = x.as_slice().and_then(|x| argmax(level, x));
                Ok(())
            })));
        }
        _ => return Ok(None),
    };
    let operands = inputs.all_on_host(case)?;
    let columns = *case.shapes[0].last().context("the operand has no axis")?;
    let output = ArrayD::from_elem(case.expected.shape(), f32::NAN);
    Ok(Some(overwriting(None, output, move |output| {
        let slices: Option<Vec<_>> = operands.iter().map(|operand| operand.as_slice()).collect();
        let (slices, output) = slices.zip(output.as_slice_mut()).context("an array has gaps")?;
        body(level, &slices, columns, output);
        Ok(())
    })))
}

fn axpy(level: Level, operands: &[&[f32]], _: usize, output: &mut [f32]) {
    let (x, y) = (operands[0].par_chunks(CHUNK), operands[1].par_chunks(CHUNK));
    output.par_chunks_mut(CHUNK).zip(x.zip(y)).for_each(|(output, (x, y))| {
        dispatch!(level, _ => for ((output, x), y) in output.iter_mut().zip(x).zip(y) {
            *output = 2.0 * x + y;
        });
    });
}

/// The sum of `$term` over two slices, with `$a` and `$b` bound to vectors and then to the scalars
/// left over. A closure could not be generic over both.
macro_rules! sum_of {
    ($level:expr, $x:expr, $y:expr, |$a:pat_param, $b:pat_param| $term:expr) => {
        dispatch!($level, simd => {
            let ((x, x_rest), (y, y_rest)) = ($x.as_chunks::<LANES>(), $y.as_chunks::<LANES>());
            let mut sums = f32x16::splat(simd, 0.0);
            for (x, y) in x.iter().zip(y) {
                let ($a, $b) = (f32x16::from_slice(simd, x), f32x16::from_slice(simd, y));
                sums += $term;
            }
            let rest = x_rest.iter().zip(y_rest).map(|(&$a, &$b)| $term);
            sums.reduce_sum() + rest.sum::<f32>()
        })
    };
}

fn sum_by_chunks(x: &[f32], y: &[f32], sum: impl Fn(&[f32], &[f32]) -> f32 + Sync) -> f32 {
    let chunks = x.par_chunks(CHUNK).zip(y.par_chunks(CHUNK));
    chunks.map(|(x, y)| sum(x, y)).sum()
}

fn serial_sum(level: Level, x: &[f32]) -> f32 {
    sum_of!(level, x, x, |a, _| a)
}

fn sum(level: Level, operands: &[&[f32]], _: usize, output: &mut [f32]) {
    output[0] = operands[0].par_chunks(CHUNK).map(|x| serial_sum(level, x)).sum();
}

fn dot(level: Level, operands: &[&[f32]], _: usize, output: &mut [f32]) {
    output[0] = sum_by_chunks(operands[0], operands[1], |x, y| sum_of!(level, x, y, |a, b| a * b));
}

fn dist2(level: Level, operands: &[&[f32]], _: usize, output: &mut [f32]) {
    output[0] = sum_by_chunks(operands[0], operands[1], |x, y| {
        sum_of!(level, x, y, |a, b| (a - b) * (a - b))
    });
}

/// Each thread adds up a band of whole rows, so that it reads memory in order.
fn sum_axis0(level: Level, operands: &[&[f32]], columns: usize, output: &mut [f32]) {
    let add = |sums: &mut [f32], row: &[f32]| {
        dispatch!(level, _ => for (sum, value) in sums.iter_mut().zip(row) {
            *sum += value;
        });
    };
    let rows = operands[0].len() / columns;
    let band = rows.div_ceil(4 * rayon::current_num_threads()) * columns;
    let sum_band = |band: &[f32]| {
        let mut sums = vec![0.0; columns];
        band.chunks(columns).for_each(|row| add(&mut sums, row));
        sums
    };
    let partial: Vec<_> = operands[0].par_chunks(band).map(sum_band).collect();
    output.fill(0.0);
    partial.iter().for_each(|sums| add(output, sums));
}

fn sum_axis1(level: Level, operands: &[&[f32]], columns: usize, output: &mut [f32]) {
    let rows = output.par_iter_mut().zip(operands[0].par_chunks(columns));
    rows.for_each(|(sum, row)| *sum = serial_sum(level, row));
}

fn stencil(level: Level, operands: &[&[f32]], columns: usize, output: &mut [f32]) {
    let width = columns - 2;
    output.par_chunks_mut(width).enumerate().for_each(|(row, output)| {
        let from = |down: usize, right: usize| &operands[0][(row + down) * columns + right..];
        dispatch!(level, _ => {
            // Slices of one known length leave the loop without bounds checks.
            let len = output.len();
            let (centre, up, down) = (&from(1, 1)[..len], &from(0, 1)[..len], &from(2, 1)[..len]);
            let (left, right) = (&from(1, 0)[..len], &from(1, 2)[..len]);
            for i in 0..len {
                output[i] = (centre[i] + up[i] + down[i] + left[i] + right[i]) * 0.2;
            }
        });
    });
}

/// Finds the first chunk with the greatest maximum, and searches that one alone for the index.
fn argmax(level: Level, x: &[f32]) -> Option<u64> {
    let maximum = |chunk: &[f32]| {
        let (vectors, rest) = chunk.as_chunks::<LANES>();
        dispatch!(level, simd => {
            let mut maxima = f32x16::splat(simd, f32::NEG_INFINITY);
            for vector in vectors {
                maxima = maxima.max(f32x16::from_slice(simd, vector));
            }
            rest.iter().copied().fold(maxima.reduce_max(), f32::max)
        })
    };
    let maxima = x.par_chunks(CHUNK).map(maximum).enumerate();
    let (chunk, greatest) = maxima.reduce_with(|a, b| if b.1 > a.1 { b } else { a })?;
    let start = chunk * CHUNK;
    let offset = x[start..].iter().position(|&value| value == greatest)?;
    Some((start + offset) as u64)
}
