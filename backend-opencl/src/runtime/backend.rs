//! One OpenCL device as a backend.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, OnceLock};

use clarray_core::backend::{self, Backend, Buffer, LoneGroup, Progress};
use clarray_core::device::{DeviceInfo, DeviceKind, lock};
use clarray_core::error::{Result, unsupported};
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Pattern, Verified};

use super::buffer::{buffer_of, memory_of};
use super::description::Description;
use super::opened::Opened;
use super::program::Program;
use crate::driver::codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES,
};
use crate::driver::{Failure, Outcome};
use crate::print::missing_atomics;
use crate::schedule::{LEAST_LOCAL_MEMORY, Tuning};

/// An OpenCL device, which is opened when it is first used.
pub struct OpenCl {
    device: Description,
    tuning: Tuning,
    opening: Mutex<()>,
    opened: OnceLock<Arc<Opened>>,
}

impl OpenCl {
    pub(crate) fn new(mut tuning: Tuning, device: Description) -> OpenCl {
        tuning.limit_groups(device.info.max_work_group_size);
        tuning.local_memory = tuning.local_memory.min(device.info.local_memory);
        OpenCl { device, tuning, opening: Mutex::default(), opened: OnceLock::new() }
    }

    /// The same device under another tuning, with a context of its own.
    pub fn retuned(&self, tuning: Tuning) -> OpenCl {
        OpenCl::new(tuning, self.device.clone())
    }

    /// What is known of the device without opening it.
    pub fn description(&self) -> &Description {
        &self.device
    }

    /// A failure to open is not remembered, so the next use tries again.
    pub fn open(&self) -> Result<&Arc<Opened>> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let _opening = lock(&self.opening);
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let opened = self.named(Opened::new(self.device.clone(), self.tuning))?;
        Ok(self.opened.get_or_init(|| Arc::new(opened)))
    }

    /// Opens the device, and on a GPU or an accelerator builds a small kernel. A driver can list a
    /// device that is taken, or for which it has no working compiler.
    pub fn try_out(&self) -> Result<()> {
        const SOURCE: &str = "kernel void trial(global ulong *x) { *x = get_group_id(0); }";
        let opened = self.open()?;
        let is_card = matches!(self.info().kind, DeviceKind::Gpu | DeviceKind::Accelerator);
        if is_card && !self.device.target.driver.always_has_its_compiler() {
            self.named(opened.build_generated(SOURCE, "-cl-std=CL1.2")?.0.kernel("trial"))?;
        }
        Ok(())
    }

    /// What a kernel needs and the device lacks, if anything.
    fn missing_for(&self, kernel: &KernelIr) -> Option<String> {
        let Description { info, target, .. } = &self.device;
        let cannot_sort =
            matches!(kernel.pattern, Pattern::Sort(_)) && info.local_memory < LEAST_LOCAL_MEMORY;
        let sorting = || {
            let has = info.local_memory;
            format!("sorting, which needs {LEAST_LOCAL_MEMORY} bytes of local memory; it has {has}")
        };
        (!info.compiler)
            .then(|| "building kernels from source".into())
            .or_else(|| info.lacks.clone())
            .or_else(|| missing_atomics(kernel, *target))
            .or_else(|| target.driver.excessive_nesting(kernel))
            .or_else(|| cannot_sort.then(sorting))
    }

    fn named<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|failure| failure.on(&self.device.info))
    }
}

impl Backend for OpenCl {
    fn info(&self) -> &DeviceInfo {
        &self.device.info
    }

    fn allocate(&self, size: usize) -> Result<Option<Box<dyn Buffer>>> {
        const NO_ROOM: [i32; 4] = [
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            CL_OUT_OF_RESOURCES,
            CL_OUT_OF_HOST_MEMORY,
            CL_INVALID_BUFFER_SIZE,
        ];
        let opened = self.open()?;
        let memory = match opened.context.memory(size, false) {
            Err(Failure { code, .. }) if NO_ROOM.contains(&code) => return Ok(None),
            memory => self.named(memory)?,
        };
        // Most drivers look for room only at the first use, when it is too late to make any. One
        // that cannot be asked earlier, and says so by another code, is left to do that.
        let is_refused = opened.commit(&memory).is_err_and(|f| NO_ROOM[..2].contains(&f.code));
        Ok((!is_refused).then(|| buffer_of(memory, size)))
    }

    unsafe fn write(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &[MaybeUninit<u8>],
    ) -> Result<Progress> {
        self.named(self.open()?.upload(memory_of(buffer), offset, data))
    }

    unsafe fn read(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        self.named(self.open()?.download(memory_of(buffer), offset, data))
    }

    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn backend::Program>> {
        if let Some(feature) = self.missing_for(kernel) {
            return Err(unsupported(self.info().to_string(), feature));
        }
        let (opened, kernel) = (self.open()?, Arc::new(KernelIr::clone(kernel)));
        Ok(Box::new(Program::build(opened, &kernel, class, opened.tuning)?))
    }

    fn synchronize(&self) -> Result<()> {
        let Some(opened) = self.opened.get() else { return Ok(()) };
        self.named(opened.wait(|| opened.queue.finish()))
    }

    fn lone_group(&self) -> Option<LoneGroup> {
        let Tuning { group_size, groups, iteration_limit, launch_cost, .. } = self.tuning;
        let is_large = self.info().kind == DeviceKind::Gpu && group_size >= 256 && groups >= 256;
        let size = if is_large { self.info().max_work_group_size.min(1024) } else { group_size };
        let elements = match (iteration_limit, launch_cost) {
            // An element takes a few iterations in each of a few stages.
            (Some(limit), _) => limit as usize / 256 * group_size,
            (None, Some(_)) => 1 << 16,
            (None, None) => 1 << 20,
        };
        let iterations = iteration_limit.map_or(usize::MAX, |limit| limit as usize);
        Some(LoneGroup { size, elements, iterations })
    }

    fn gains_from_a_feeder(&self) -> bool {
        self.tuning.has_feeder
    }

    fn trim(&self) {
        if let Some(opened) = self.opened.get() {
            opened.transfers.trim();
            opened.traffic.release();
        }
    }
}
