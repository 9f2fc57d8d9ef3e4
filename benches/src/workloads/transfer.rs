//! Plain copies: the baseline within a device, and the `transfer` group to and from the host.

use anyhow::{Context, Result};
use clarray::prelude::*;

use crate::data::x;
use crate::expected::{EXACT, Expected};
use crate::inputs::Inputs;
use crate::job::{Job, overwriting};
use crate::workload::{Case, Group, Workload};

type Bind = fn(&mut Inputs, usize) -> Result<Box<dyn Job>>;

pub fn baseline() -> Workload {
    Workload::new(Group::Baseline, "copy", |size| copying(size.n, copy))
}

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Transfer, name, define);
    vec![
        entry("upload", |size| crossing(size.n, upload)),
        entry("download", |size| crossing(size.n, download)),
    ]
}

fn copying(n: usize, bind: Bind) -> Case {
    let expected = Expected::each(&[n], EXACT, x);
    Case::bound_by::<f32>(&[&[n]], expected, move |inputs| bind(inputs, n))
}

/// A link's bandwidth counts each byte once, where a memory's counts the read and the write.
fn crossing(n: usize, bind: Bind) -> Case {
    let mut case = copying(n, bind);
    case.bytes = case.result_bytes;
    case
}

fn copy(inputs: &mut Inputs, n: usize) -> Result<Box<dyn Job>> {
    let source = inputs.on_device::<f32>(0, &[n])?;
    let target = Array::<f32>::zeros(inputs.device(), n)?;
    Ok(overwriting(Some(inputs.device()), target, move |target| Ok(target.assign(&source)?)))
}

fn upload(inputs: &mut Inputs, n: usize) -> Result<Box<dyn Job>> {
    let source = inputs.on_host::<f32>(0, &[n])?;
    let target = Array::<f32>::zeros(inputs.device(), n)?;
    Ok(overwriting(Some(inputs.device()), target, move |target| {
        let source = source.as_slice().context("the operand has gaps")?;
        Ok(target.copy_from_slice(source)?)
    }))
}

fn download(inputs: &mut Inputs, n: usize) -> Result<Box<dyn Job>> {
    let source = inputs.on_device::<f32>(0, &[n])?;
    // Not zeros, which the allocator would hand over as pages that were never touched.
    let target = vec![-1.0f32; n];
    Ok(overwriting(Some(inputs.device()), target, move |target| {
        Ok(source.copy_to_slice(target.as_mut_slice())?)
    }))
}
