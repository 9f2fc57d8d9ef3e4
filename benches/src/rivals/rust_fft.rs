//! The yardstick for transforms of rows in `f32`: RustFFT on rayon, into memory allocated beforehand.

use anyhow::{Context, Result};
use clarray::prelude::Complex32;
use ndarray::ArrayD;
use rayon::prelude::*;
use rustfft::FftPlanner;

use crate::inputs::Inputs;
use crate::job::{Job, overwriting};
use crate::workload::Case;

/// The fewest points that a thread takes at a time.
const CHUNK: usize = 1 << 14;

pub fn job(name: &str, case: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    if !["fft_256", "fft_4096", "fft_1000", "fft_1009", "fft_long"].contains(&name) {
        return Ok(None);
    }
    let (shape, mut planner) = (&case.shapes[0], FftPlanner::new());
    let mut operand = Vec::from_iter(
        inputs.on_host::<f32>(0, shape)?.iter().map(|it| Complex32::from(it / shape[1] as f32)),
    );
    planner.plan_fft_inverse(shape[1]).process(&mut operand);
    let (plan, chunk) = (planner.plan_fft_forward(shape[1]), CHUNK.next_multiple_of(shape[1]));
    Ok(Some(overwriting(None, ArrayD::<Complex32>::zeros(&shape[..]), move |output| {
        let output = output.as_slice_mut().context("an array has gaps")?;
        output.par_chunks_mut(chunk).zip(operand.par_chunks(chunk)).for_each_init(
            || vec![Complex32::ZERO; plan.get_immutable_scratch_len()],
            |scratch, (output, rows)| plan.process_immutable_with_scratch(rows, output, scratch),
        );
        Ok(())
    })))
}
