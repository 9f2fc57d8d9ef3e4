//! The source that a typical device would be given, which takes no device to find.

use clarray_core::device::{DeviceInfo, DeviceKind};
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Pattern};

use crate::api::Id;
use crate::codegen::{generate, generate_groups};
use crate::discover::Description;
use crate::quirks::Driver;
use crate::schedule::Design;
use crate::tuning::Tuning;

/// A typical device of one kind.
#[derive(Clone, Copy, Debug)]
pub enum Model {
    /// An NVIDIA GPU.
    Gpu,
    /// A CPU under PoCL.
    Cpu,
}

/// The OpenCL C of a kernel on such a device.
pub fn source(kernel: &KernelIr, class: &LayoutClass, model: Model) -> String {
    let mut info = DeviceInfo::default();
    (info.compute_units, info.f32_exact_division) = (16, true);
    let (driver, local_memory, native_teams);
    (info.kind, driver, local_memory, native_teams) = match model {
        Model::Gpu => {
            (DeviceKind::Gpu, Driver::Nvidia, 48 << 10, Some(include_str!("quirks/sort_nvidia.cl")))
        }
        Model::Cpu => (DeviceKind::Cpu, Driver::Pocl, 512 << 10, None),
    };
    let device = Description {
        id: Id(std::ptr::null_mut()),
        info,
        platform: Id(std::ptr::null_mut()),
        driver,
        max_group_size: 1024,
        local_memory,
        wide_atomics: true,
        has_fma: true,
        native_teams,
        watchdog_budget: None,
        model: [0; 32],
        twins: 0,
    };
    let tuning = Tuning::for_device(&device);
    match &kernel.pattern {
        Pattern::Groups(group) => generate_groups(kernel, group, &device).0,
        &Pattern::Sort(sorter) => crate::sort::preview(kernel, sorter, class, tuning, &device),
        _ => generate(kernel, &Design::new(kernel, class, tuning, local_memory), &device).0,
    }
}
