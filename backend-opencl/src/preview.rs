//! The source that a typical device would be given, which takes no device to find.

use clarray_core::device::{DeviceInfo, DeviceKind};
use clarray_core::error::Result;
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::KernelIr;

use crate::print::print;
use crate::quirks::{Driver, Target};
use crate::schedule::{Tuning, choose, module_of};

/// A typical device of one kind.
#[derive(Clone, Copy, Debug)]
pub enum Model {
    /// An NVIDIA GPU.
    Gpu,
    /// A CPU under PoCL.
    Cpu,
}

/// The OpenCL C of a kernel on such a device.
pub fn source(kernel: &KernelIr, class: &LayoutClass, model: Model) -> Result<String> {
    let (driver, kind, local_memory) = match model {
        Model::Gpu => (Driver::Nvidia, DeviceKind::Gpu, 48 << 10),
        Model::Cpu => (Driver::Pocl, DeviceKind::Cpu, 512 << 10),
    };
    let mut info = DeviceInfo::default();
    (info.kind, info.compute_units, info.local_memory) = (kind, 16, local_memory);
    info.max_work_group_size = 1024;
    let has_warps = driver == Driver::Nvidia;
    let target = Target {
        driver,
        kind,
        wide_atomics: true,
        has_fma: true,
        divides_exactly: true,
        has_warps,
        has_extremes: has_warps,
        has_matrix_unit: has_warps,
    };
    let schedule = choose(kernel, class, Tuning::for_device(&info, target, None), target);
    Ok(print(&module_of(&*schedule, kernel, target)?.0, target))
}
