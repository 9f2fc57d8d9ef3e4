//! The yardsticks of users' own kernels: operators for `axpy`, and loops written by hand for the
//! rest.

use anyhow::{Context, Result};
use clarray::opencl::{Kernel, Program};
use clarray::prelude::*;
use ndarray::Array2;
use rayon::prelude::*;

use crate::data::Sample;
use crate::expected::Number;
use crate::inputs::Inputs;
use crate::job::{Job, overwriting};
use crate::workload::Case;
use crate::workloads::bandwidth::axpy;
use crate::workloads::kernels::{STEPS, escape_time, point};
use crate::workloads::products::{BLOCK, Tiling, operands};

pub fn operators(name: &str, case: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    name.starts_with("axpy").then(|| axpy(case.shapes[0][0]).job(inputs)).transpose()
}

pub fn opencl(name: &str, case: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    let (side, device) = (case.shapes[0][0], inputs.device());
    if name.starts_with("axpy") {
        return Ok(None);
    }
    let Tiling { group, rows, columns, depth } = Tiling::on(device);
    let sizes = format!(
        "-D GROUP={group} -D ROWS={rows} -D COLUMNS={columns} -D DEPTH={depth} -D BLOCK={BLOCK}"
    );
    let kernel =
        Program::builder(device).options(&sizes).build(include_str!("by_hand.cl"))?.kernel(name)?;
    match name {
        "functions_f32" => return functions::<f32>(kernel, side, inputs).map(Some),
        "functions_f64" => return functions::<f64>(kernel, side, inputs).map(Some),
        _ => {}
    }
    if name == "mandelbrot" {
        return Ok(Some(overwriting(
            Some(device),
            Array::<u32>::zeros(device, [side; 2])?,
            move |out| {
                // SAFETY: each work-item writes its own element.
                unsafe { kernel.launch([side; 2], (out, side as u32, 2.5 / side as f64, STEPS)) }?;
                Ok(())
            },
        )));
    }
    let items = if name == "matmul_tiled" { [side / columns, side / rows] } else { [side; 2] };
    let [a, b] = operands(device, side)?;
    Ok(Some(overwriting(Some(device), Array::<f32>::zeros(device, [side; 2])?, move |c| {
        // SAFETY: the tiles divide the side, so the work-items cover the matrices exactly.
        unsafe { kernel.launch(items, (&a, &b, c, side as i32)) }?;
        Ok(())
    })))
}

fn functions<T: Sample + Float + Number>(
    kernel: Kernel,
    n: usize,
    inputs: &mut Inputs,
) -> Result<Box<dyn Job>> {
    let (x, y) = (inputs.on_device::<T>(0, &[n])?, inputs.on_device::<T>(1, &[n])?);
    Ok(overwriting(Some(inputs.device()), Array::<T>::zeros(inputs.device(), n)?, move |out| {
        // SAFETY: each work-item reads and writes its own element.
        unsafe { kernel.launch(n, (&x, &y, out)) }?;
        Ok(())
    }))
}

pub fn scalar_loop(name: &str, case: &Case, _: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    let ("mandelbrot", side) = (name, case.shapes[0][0]) else { return Ok(None) };
    Ok(Some(overwriting(None, Array2::zeros((side, side)), move |out| {
        let pixels = out.as_slice_mut().context("the output has gaps")?.par_iter_mut();
        pixels.enumerate().for_each(|(index, out)| *out = escape_time(point(index, side)));
        Ok(())
    })))
}
