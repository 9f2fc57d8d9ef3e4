//! What a device says about itself before it is opened.

use clarray_core::device::{DeviceInfo, DeviceKind};

use super::digest::{Digest, Fields};
use crate::driver::codes::*;
use crate::driver::{self, DeviceId, Outcome, PlatformId, numbers, version};
use crate::quirks::{Driver, Target};

/// What is known of a device before it is opened.
#[derive(Clone)]
pub struct Description {
    pub id: DeviceId,
    pub info: DeviceInfo,
    pub platform: PlatformId,
    pub(crate) target: Target,
    /// What one launch may cost for each compute unit, if a watchdog may reset the device.
    pub(crate) watchdog_budget: Option<f64>,
    /// Stands for the hardware and the driver, and so for the binaries that the device takes.
    pub(crate) model: Digest,
    /// The number of devices of the same model that come before it.
    pub(crate) twins: usize,
}

impl Description {
    /// Tells the device and its driver from any other, in this process and the next.
    pub fn fingerprint(&self) -> Digest {
        Fields::default().digest_of(self.model).number(self.twins as u64).digest()
    }

    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        self.id.ask_device(query)
    }

    pub fn ask_platform(&self, query: u32) -> Outcome<Vec<u8>> {
        self.platform.ask_platform(query)
    }

    pub fn version(&self) -> (u32, u32) {
        version(self.ask(CL_DEVICE_VERSION))
    }

    pub fn platform_version(&self) -> (u32, u32) {
        version(self.ask_platform(CL_PLATFORM_VERSION))
    }
}

pub(super) fn text(answer: Outcome<Vec<u8>>) -> String {
    answer.map_or_else(|_| "unknown".into(), |bytes| driver::text(&bytes))
}

/// What every generated kernel needs and the device lacks, if anything.
fn lacks(id: DeviceId, has: impl Fn(&str) -> bool) -> Option<String> {
    let (major, minor) = version(id.ask_device(CL_DEVICE_OPENCL_C_VERSION));
    let is_embedded = text(id.ask_device(CL_DEVICE_PROFILE)) == "EMBEDDED_PROFILE";
    let is_little_endian = id.number(CL_DEVICE_ENDIAN_LITTLE).map(|flag| flag != 0);
    if (major, minor) < (1, 2) {
        Some(format!("OpenCL C 1.2, which arrays need (it has {major}.{minor})"))
    } else if is_embedded && !has("cles_khr_int64") {
        Some("64-bit integers, which arrays need".into())
    } else if is_little_endian == Some(cfg!(target_endian = "big")) {
        Some("the host's byte order, which arrays need".into())
    } else {
        None
    }
}

/// A query that fails takes the least that OpenCL 1.2 promises, and does not hide the device.
pub(super) fn describe(
    platform: PlatformId,
    platform_name: &str,
    id: DeviceId,
    earlier: &[Description],
) -> Description {
    let size = |query, least| id.number(query).map_or(least, |size| size as usize);
    let extensions = text(id.ask_device(CL_DEVICE_EXTENSIONS));
    let has = |extension: &str| extensions.split_whitespace().any(|name| name == extension);

    let mut info = DeviceInfo::default();
    info.id = format!("opencl:{}", earlier.len());
    info.name = text(id.ask_device(CL_DEVICE_NAME));
    info.platform = platform_name.into();
    info.driver = text(id.ask_device(CL_DRIVER_VERSION));
    let driver = Driver::of(&info.platform, &info.name);
    let kind = id.number(CL_DEVICE_TYPE).unwrap_or(CL_DEVICE_TYPE_CPU);
    info.kind = if driver.imitates_hardware() {
        DeviceKind::Simulator
    } else if kind & CL_DEVICE_TYPE_CPU != 0 {
        DeviceKind::Cpu
    } else if kind & CL_DEVICE_TYPE_GPU != 0 {
        DeviceKind::Gpu
    } else {
        DeviceKind::Accelerator
    };
    info.compute_units = size(CL_DEVICE_MAX_COMPUTE_UNITS, 1).max(1);
    info.memory = id.number(CL_DEVICE_GLOBAL_MEM_SIZE);
    info.shares_host_memory = size(CL_DEVICE_HOST_UNIFIED_MEMORY, 0) != 0;
    info.max_allocation = id.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap_or(128 << 20);
    info.max_parameter_bytes = size(CL_DEVICE_MAX_PARAMETER_SIZE, 1024);
    info.compiler = size(CL_DEVICE_COMPILER_AVAILABLE, 1) != 0;
    info.lacks = lacks(id, has);
    // A vendor's partial `double` has a configuration too, and not all of the functions.
    info.f64 = has("cl_khr_fp64") && size(CL_DEVICE_DOUBLE_FP_CONFIG, 0) != 0;
    let single = id.number(CL_DEVICE_SINGLE_FP_CONFIG).unwrap_or(0);
    info.f32_subnormals = single & CL_FP_DENORM != 0;
    info.f32_fma = single & CL_FP_FMA != 0 || driver.hides_its_fma();
    info.f32_exact_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;

    let sides = id.ask_device(CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap_or_default();
    let first_side = numbers(&sides, size_of::<usize>()).and_then(|sides| sides.first().copied());
    let max_group_size =
        size(CL_DEVICE_MAX_WORK_GROUP_SIZE, 1).min(first_side.unwrap_or(1) as usize).max(1);
    let local_memory = size(CL_DEVICE_LOCAL_MEM_SIZE, 1024);
    let versions = [platform.ask_platform(CL_PLATFORM_VERSION), id.ask_device(CL_DEVICE_VERSION)];
    let [platform_version, device_version] = versions.map(text);
    let versions = [&platform_version, &device_version, &extensions];
    let numbers = [CL_DEVICE_VENDOR_ID, CL_DEVICE_ADDRESS_BITS].map(|query| id.number(query));
    let texts = [&info.platform, &info.name, &info.driver].into_iter().chain(versions);
    let model = texts.fold(Fields::default(), Fields::bytes);
    let model = numbers.into_iter().fold(model, |all, one| all.list(one, Fields::number)).digest();
    let twins = earlier.iter().filter(|other| other.model == model).count();
    (info.max_work_group_size, info.local_memory) = (max_group_size, local_memory);
    let watchdog_budget = driver.watchdog_budget(id).filter(|_| info.kind == DeviceKind::Gpu);
    let target = Target {
        driver,
        kind: info.kind,
        wide_atomics: has("cl_khr_int64_base_atomics"),
        has_fma: info.f32_fma,
        divides_exactly: info.f32_exact_division,
        has_warps: driver.has_warps(id),
        has_extremes: driver.has_extremes(id),
        has_matrix_unit: driver.has_matrix_unit(id),
    };
    Description { id, info, platform, target, watchdog_budget, model, twins }
}
