//! Builds and launches a kernel whose body lays out its own work.

use std::sync::Arc;

use clarray_core::backend::{self, Launch, Progress, Schedule};
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{KernelIr, WorkGroup};
use smallvec::smallvec;

use crate::codegen::{Parameter, generate_groups};
use crate::device::Opened;
use crate::handle::Work;
use crate::program::{Built, build_to_fit, check_count};
use crate::schedule::Grid;

pub struct Groups {
    opened: Arc<Opened>,
    ir: Arc<KernelIr>,
    parameters: Vec<Parameter>,
    built: Built,
}

pub fn build(opened: &Arc<Opened>, ir: Arc<KernelIr>, group: &WorkGroup) -> Result<Groups> {
    let (parameters, mut built) = build_to_fit(opened, opened.tuning, |_| {
        let (source, parameters) = generate_groups(&ir, group, &opened.device);
        (parameters, source, vec!["groups"])
    })?;
    check_count(opened, &parameters)?;
    // The size is the user's. Only a launch shows if it is too large, since NVIDIA (driver 580)
    // runs larger groups than it says that a kernel allows.
    built.handles[0].group_size = group.size;
    Ok(Groups { opened: opened.clone(), ir, parameters, built })
}

impl backend::Program for Groups {
    fn source(&self) -> &str {
        &self.built.source
    }

    fn is_cached(&self) -> bool {
        self.built.is_cached
    }

    fn schedule(&self, _: &Geometry) -> Schedule<'_> {
        Schedule { kernels: smallvec![self as &dyn backend::Kernel], scratch: 0 }
    }
}

impl backend::Kernel for Groups {
    fn name(&self) -> &str {
        "groups"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (groups, grid) = (launch.geometry.dims()[0], Grid::default());
        let handle = &self.built.handles[0];
        let arguments = self.parameters.iter().map(|p| (p.argument(launch, &grid), p.size));
        let cost =
            || (groups * handle.group_size) as f64 * crate::cost::of_element(&self.ir, launch);
        let work = Work { groups, backwards: false, is_large: true, cost };
        // SAFETY: the code checks each position in a table, and its indices in tiles are proved.
        let progress = unsafe { handle.enqueue(&self.opened, launch, arguments, work) };
        self.opened.named(progress).map_err(|error| match (handle.group_size, self.built.limit) {
            (size, limit) if size > limit => self.opened.lacks(format!(
                "a work-group of {size} for this kernel, whose limit is {limit}: {error}"
            )),
            _ => error,
        })
    }
}
