//! Compares filters, resamplings and sparse products with SciPy's answers from `peers/answers.py`.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clarray::ndimage as nd;
use clarray::prelude::*;
use clarray::sparse::Csr;
use serde::Deserialize;

use crate::rivals::python::{ENVIRONMENT, PYTHON};

/// The inputs are near 1.
const TOLERANCE: f64 = 1e-11;

#[derive(Deserialize)]
struct Listed {
    shape: Vec<usize>,
    values: Vec<f64>,
}

/// A call, and what SciPy gives for it.
#[derive(Deserialize)]
pub struct Answer {
    call: String,
    mode: String,
    cval: f64,
    arrays: Vec<Listed>,
    want: Listed,
}

/// Asks the SciPy that the peers use.
pub fn of_scipy() -> Result<Vec<Answer>> {
    let mut command = Command::new(PYTHON);
    command.args(["-c", include_str!("../peers/answers.py")]).envs(ENVIRONMENT.iter().cloned());
    let output = command.output().with_context(|| format!("cannot start {PYTHON}"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "SciPy gave no answers: {}", complaint.trim());
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

impl Answer {
    fn pad(&self) -> Result<Pad<f64>> {
        Ok(match &*self.mode {
            "reflect" => Pad::Symmetric,
            "mirror" => Pad::Reflect,
            "nearest" => Pad::Edge,
            "grid-wrap" => Pad::Wrap,
            "grid-constant" => Pad::Constant(self.cval),
            other => bail!("there is no mode {other}"),
        })
    }

    fn ours(&self, device: &Device) -> Result<Array<f64>> {
        let floats = |at: usize| &self.arrays[at].values[..];
        let sizes = |at: usize| Vec::from_iter(floats(at).iter().map(|&size| size as usize));
        let array =
            |at: usize| Array::from_slice(device, floats(at))?.reshape(&self.arrays[at].shape[..]);
        let mask = |at: usize| array(at).map(|array| array.not_equal(0.0));
        let indices = |at: usize| array(at).map(|array| array.cast::<u32>());
        let (a, pad, first) = (array(0)?, self.pad()?, || sizes(1)[0]);
        Ok(match &*self.call {
            "correlate" => nd::correlate(a, array(1)?, pad),
            "convolve" => nd::convolve(a, array(1)?, pad),
            "correlate1d" => nd::correlate1d(a, first(), array(2)?, pad),
            "convolve1d" => nd::convolve1d(a, first(), array(2)?, pad),
            "gaussian" => nd::gaussian_filter_with(a, floats(1), sizes(2), 4.0, pad),
            "uniform" => nd::uniform_filter(a, sizes(1), pad),
            "sobel" => nd::sobel(a, first(), pad),
            "laplace" => nd::laplace(a, pad),
            "median" => nd::median_filter(a, mask(1)?, pad),
            "rank" => nd::rank_filter(a, first() as isize, sizes(2), pad),
            "percentile" => nd::percentile_filter(a, floats(1)[0], sizes(2), pad),
            "minimum" => nd::minimum_filter(a, mask(1)?, pad),
            "maximum" => nd::maximum_filter(a, sizes(1), pad),
            "opening" => nd::opening(a, sizes(1), pad),
            "closing" => nd::closing(a, mask(1)?, pad),
            "map" => nd::map_coordinates(a, array(2)?, first(), pad),
            "shift" => nd::shift(a, floats(2), first(), pad),
            "zoom" => nd::zoom(a, floats(2), first(), pad),
            "affine" => nd::affine_transform(
                a,
                &array(2)?.to_ndarray()?.into_dimensionality::<ndarray::Ix2>()?,
                floats(3),
                first(),
                pad,
            ),
            "rotate" => nd::rotate(a, floats(2)[0], first(), pad),
            "triplets" => {
                Csr::from_triplets(sizes(1), indices(2)?, indices(3)?, array(4)?)?.matmul(a)
            }
            "parts" => Csr::from_parts(sizes(1), indices(2)?, indices(3)?, array(4)?)?.matmul(a),
            other => bail!("there is no call {other}"),
        }?)
    }

    /// Fails unless the device gives this answer.
    pub fn check(&self, device: &Device) -> Result<()> {
        let compare = || {
            let (ours, Listed { shape, values }) = (self.ours(device)?, &self.want);
            ensure!(
                ours.shape() == shape,
                "the shape is {:?}, and SciPy's {shape:?}",
                ours.shape()
            );
            for (at, (ours, theirs)) in ours.to_vec()?.into_iter().zip(values).enumerate() {
                ensure!(
                    (ours - theirs).abs() <= TOLERANCE,
                    "element {at} is {ours}, and SciPy's {theirs}"
                );
            }
            Ok(())
        };
        let Answer { call, mode, arrays, .. } = self;
        compare()
            .with_context(|| format!("{call} of {:?} in mode {mode} on {device}", arrays[0].shape))
    }
}
