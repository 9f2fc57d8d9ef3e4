//! What a workload consists of: a name, operands, the library's form of it, and the right answer.

use anyhow::Result;
use clarray::DeviceKind;
use clarray::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::Sample;
use crate::expected::{Author, Expected};
use crate::inputs::Inputs;
use crate::job::{self, Job, Outcome};
use crate::size::Size;

/// A set of workloads that are judged the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// The device's own copy, which other rows are a share of.
    Baseline,
    /// The ten bandwidth-bound workloads.
    Core,
    /// The cost of a call on a tiny array.
    Latency,
    /// Copies to and from ordinary host memory.
    Transfer,
    /// Types and layouts that fall off a narrow fast path.
    Cliffs,
    /// Scans, sorts and the other parallel algorithms.
    Algorithms,
    /// Operations of several calls, as people write them.
    Everyday,
    /// Whole programs.
    Programs,
    /// Matrix products and factorisations.
    Linalg,
    /// Fourier transforms.
    Transforms,
    /// Image filters, resampling and sparse products.
    Filters,
    /// The CPU backend's math functions.
    Math,
    /// Closures, text and loop kernels.
    Kernels,
    /// Scratch memory, and time at ten times the size.
    Limits,
}

impl Group {
    /// The name that a filter matches.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A workload before a size is chosen.
#[derive(Clone, Copy)]
pub struct Workload {
    /// The name in tables and filters.
    pub name: &'static str,
    /// The group that it belongs to.
    pub group: Group,
    /// The name that peers know it by, shared by workloads that differ only in their operands.
    pub(crate) operation: &'static str,
    define: fn(Size) -> Case,
}

impl Workload {
    pub(crate) fn new(group: Group, name: &'static str, define: fn(Size) -> Case) -> Self {
        Self { name, group, operation: name, define }
    }

    pub(crate) fn known_as(self, operation: &'static str) -> Self {
        Self { operation, ..self }
    }

    /// The workload at `size`. This allocates no operands.
    pub fn case(&self, size: Size) -> Case {
        (self.define)(size)
    }

    /// Whether the workload is meant for `device`.
    pub fn applies_to(&self, device: &Device) -> bool {
        self.group != Group::Math || matches!(device.info().kind, DeviceKind::Host)
    }
}

type Bind = dyn Fn(&mut Inputs) -> Result<Box<dyn Job>>;

/// A workload at one size.
pub struct Case {
    pub(crate) dtype: &'static str,
    pub(crate) shapes: Vec<Vec<usize>>,
    pub(crate) expected: Expected,
    /// The least memory traffic that does the work: each operand and the result once.
    pub bytes: u64,
    pub(crate) result_bytes: u64,
    /// The steps of a program's main loop, which peers are given after the operands.
    pub(crate) steps: Option<usize>,
    bind: Box<Bind>,
}

impl Case {
    /// A call that takes operands of `shapes` on the device and returns its result.
    pub(crate) fn new<T: Sample, R: Outcome, const N: usize>(
        shapes: [&[usize]; N],
        expected: Expected,
        call: impl Fn(&[Array<T>; N]) -> clarray::Result<R> + Copy + 'static,
    ) -> Self {
        Self::prepared(shapes, expected, Ok, call)
    }

    /// The same with operands that are first made from those, outside the time.
    pub(crate) fn prepared<T: Sample, P: 'static, R: Outcome, const N: usize>(
        shapes: [&[usize]; N],
        expected: Expected,
        prepare: fn([Array<T>; N]) -> clarray::Result<P>,
        call: impl Fn(&P) -> clarray::Result<R> + Copy + 'static,
    ) -> Self {
        let owned = shapes.map(<[usize]>::to_vec);
        Self::bound_by::<T>(&shapes, expected, move |inputs| {
            let arrays = owned.iter().enumerate().map(|(k, shape)| inputs.on_device(k, shape));
            let arrays: Vec<Array<T>> = arrays.collect::<Result<_>>()?;
            let arrays = prepare(std::array::from_fn(|k| arrays[k].clone()))?;
            Ok(job::returning(Some(inputs.device()), move || Ok(call(&arrays)?)))
        })
    }

    /// A program that takes so many steps.
    pub(crate) fn program<const N: usize>(
        shapes: [&[usize]; N],
        steps: usize,
        expected: Expected,
        call: impl Fn(&[Array<f64>; N], usize) -> clarray::Result<Array<f64>>
        + Copy
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self {
            steps: Some(steps),
            ..Self::new(shapes, expected, move |operands| call(operands, steps))
        }
    }

    /// A case that sets up its own job, because it writes into memory that already exists.
    pub(crate) fn bound_by<T: Sample>(
        shapes: &[&[usize]],
        expected: Expected,
        bind: impl Fn(&mut Inputs) -> Result<Box<dyn Job>> + 'static,
    ) -> Self {
        let read: usize = shapes.iter().map(|shape| shape.iter().product::<usize>()).sum();
        let result_bytes = (expected.elements() * size_of::<T>()) as u64;
        Self {
            dtype: T::NUMPY_NAME,
            shapes: shapes.iter().map(|shape| shape.to_vec()).collect(),
            expected,
            bytes: (read * size_of::<T>()) as u64 + result_bytes,
            result_bytes,
            steps: None,
            bind: Box::new(bind),
        }
    }

    /// The number of elements in the first operand.
    pub(crate) fn elements(&self) -> u64 {
        self.shapes[0].iter().product::<usize>() as u64
    }

    /// Whether `device` has the element type.
    pub fn is_supported_by(&self, device: &Device) -> bool {
        self.dtype != f64::NUMPY_NAME || device.supports::<f64>()
    }

    /// The library's job, not yet called.
    pub(crate) fn job(&self, inputs: &mut Inputs) -> Result<Box<dyn Job>> {
        (self.bind)(inputs)
    }

    /// The library's job, called once and found right.
    pub fn checked_job(&self, inputs: &mut Inputs) -> Result<Box<dyn Job>> {
        let mut job = self.job(inputs)?;
        self.verify(&mut *job, Author::Library)?;
        Ok(job)
    }

    pub(crate) fn verify(&self, job: &mut dyn Job, author: Author) -> Result<()> {
        job.call()?;
        job.synchronize()?;
        job.check(&self.expected, author)
    }
}
