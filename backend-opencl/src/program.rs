//! Builds generated source, and launches its kernels.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clarray_core::backend::{self, Launch, Progress, Schedule};
use clarray_core::error::Result;
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::KernelIr;
use smallvec::SmallVec;

use crate::api;
use crate::codegen::{Parameter, generate};
use crate::device::Opened;
use crate::fallback::Fallback;
use crate::handle::{Handle, Work};
use crate::schedule::{Design, Stage};
use crate::tuning::Tuning;

/// A launch of this many elements is sent on at once, so that the device works while the host
/// goes on. Smaller ones are left for the driver to batch.
const LARGE: usize = 1 << 18;

pub struct Program {
    source: String,
    is_cached: bool,
    design: Arc<Design>,
    kernels: Vec<Kernel>,
    fallback: Arc<Fallback>,
}

struct Kernel {
    fallback: Arc<Fallback>,
    design: Arc<Design>,
    stage: Stage,
    parameters: Vec<Parameter>,
    handle: Handle,
}

/// A source that has been built, and its kernels.
pub struct Built {
    pub source: String,
    pub is_cached: bool,
    pub handles: Vec<Handle>,
    /// The largest work-group that the driver says every kernel allows.
    pub limit: usize,
    /// The tuning that the driver accepted.
    pub tuning: Tuning,
}

/// Builds with the largest work-groups that every kernel allows. For a tuning, `generate` gives
/// what it has decided, the source, and the names of the kernels.
pub fn build_to_fit<D>(
    opened: &Opened,
    mut tuning: Tuning,
    generate: impl Fn(Tuning) -> (D, String, Vec<&'static str>),
) -> Result<(D, Built)> {
    let device = &opened.device;
    let named = |failure: api::Failure| failure.on(&device.info);
    // Some drivers print warnings, and a user's pointless comparison is no news to them.
    let (quiet, pragma) = device.driver.silencer();
    let mut options = format!("-cl-std=CL1.2{quiet}");
    if device.info.f32_exact_division {
        options += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    let (mut is_cached, mut refused) = (true, None);
    loop {
        let (design, source, names) = generate(tuning);
        let source = format!("{pragma}{source}");
        let kernels: api::Outcome<Vec<_>> = match refused.take() {
            Some((earlier, failure)) if earlier == source => Err(failure),
            _ => {
                let (program, was_cached) = opened.build_generated(&source, &options)?;
                is_cached &= was_cached;
                names.iter().map(|name| program.kernel(name)).collect()
            }
        };
        let kernels = match kernels {
            Ok(kernels) => kernels,
            // Apple's driver finds only here that a kernel needs too much of the device.
            Err(failure) => {
                tuning = tuning.reduced().ok_or_else(|| named(failure))?;
                refused = Some((source, failure));
                continue;
            }
        };
        let mut limit = usize::MAX;
        for kernel in &kernels {
            limit = limit.min(kernel.group_limit(device.id).map_err(named)?.max(1));
        }
        if limit >= tuning.group_size {
            let handles = kernels.into_iter().map(|k| Handle::new(k, tuning.group_size)).collect();
            return Ok((design, Built { source, is_cached, handles, limit, tuning }));
        }
        // A kernel that needs many registers can have a lower limit than the device.
        tuning.limit_groups(limit);
    }
}

/// Refuses a kernel with more parameters than the device has words for, which no driver checks.
pub fn check_count(opened: &Opened, parameters: &[Parameter]) -> Result<()> {
    let (count, limit) = (parameters.len(), opened.device.info.max_parameter_bytes / 8);
    match count > limit {
        true => Err(opened.lacks(format!("{count} kernel arguments; its limit is {limit}"))),
        false => Ok(()),
    }
}

pub fn build(
    opened: &Arc<Opened>,
    ir: &Arc<KernelIr>,
    class: &LayoutClass,
    tuning: Tuning,
) -> Result<Program> {
    let ((design, signatures), Built { source, is_cached, handles, .. }) =
        build_to_fit(opened, tuning, |tuning| {
            let design = Arc::new(Design::new(ir, class, tuning, tuning.local_memory));
            let (source, signatures) = generate(ir, &design, &opened.device);
            let names = design.stages().iter().map(|stage| stage.name()).collect();
            ((design, signatures), source, names)
        })?;
    let (mut kernels, fallback) = (Vec::new(), Fallback::new(opened, ir, class, design.tuning));
    for ((&stage, parameters), handle) in design.stages().iter().zip(signatures).zip(handles) {
        check_count(opened, &parameters)?;
        let (fallback, design) = (fallback.clone(), design.clone());
        let handle = handle.in_groups_of(design.tuning.group_size);
        kernels.push(Kernel { fallback, design, stage, parameters, handle });
    }
    Ok(Program { source, is_cached, design, kernels, fallback })
}

pub fn is_large(geometry: &Geometry) -> bool {
    geometry.size(0..geometry.rank()) > LARGE
}

impl backend::Program for Program {
    fn source(&self) -> &str {
        self.fallback.replacement().map_or(&self.source, |program| program.source())
    }

    fn is_cached(&self) -> bool {
        self.is_cached
    }

    fn schedule(&self, geometry: &Geometry) -> Schedule<'_> {
        if let Some(replacement) = self.fallback.replacement() {
            return replacement.schedule(geometry);
        }
        let (first, second, scratch) = self.design.choose(geometry);
        let mut kernels = SmallVec::new();
        for stage in std::iter::once(first).chain(second) {
            let kernel = self.kernels.iter().find(|kernel| kernel.stage == stage);
            kernels.push(kernel.expect("the design has that stage") as &dyn backend::Kernel);
        }
        Schedule { kernels, scratch }
    }
}

impl backend::Kernel for Kernel {
    fn name(&self) -> &str {
        self.stage.name()
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (geometry, Fallback { opened, ir, .. }) = (launch.geometry, &*self.fallback);
        let grid = self.design.grid(self.stage, geometry);
        let is_large = self.stage != Stage::Merge && is_large(geometry);
        let backwards = match is_large && self.stage != Stage::Chain {
            // What the last kernel touched last is still in the cache, so this one starts there.
            true => opened.backwards.fetch_not(Relaxed),
            false => grid.backwards,
        };
        let cost = || {
            let elements = match self.stage {
                Stage::Merge => grid.slots * grid.steps,
                Stage::Clear => grid.steps,
                _ => geometry.size(0..geometry.rank()),
            };
            elements as f64 * crate::cost::of_element(ir, launch)
        };
        let work = Work { groups: grid.groups, backwards, is_large, cost };
        let arguments = self.parameters.iter().map(|p| (p.argument(launch, &grid), p.size));
        let is_last = || self.design.choose(geometry).1.is_none_or(|last| last == self.stage);
        // SAFETY: the generated code stays within the geometry, which the caller vouches for.
        unsafe {
            let enqueue = || self.handle.enqueue(opened, launch, arguments, work);
            self.fallback.launch(launch, &self.handle, is_last, enqueue)
        }
    }
}
