//! What a device says about itself.

use std::fmt;

/// What sort of hardware a device is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The built-in CPU backend.
    #[default]
    Host,
    /// A CPU behind an OpenCL driver.
    Cpu,
    /// A GPU.
    Gpu,
    /// Any other OpenCL hardware, such as an FPGA.
    Accelerator,
    /// A program that imitates a device for testing, such as Oclgrind or Intel's FPGA emulator.
    Simulator,
}

/// What a device is, and its limits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The text that selects it: `cpu`, or `opencl:` and its index.
    pub id: String,
    /// The name that it gives itself.
    pub name: String,
    /// The name of its OpenCL platform, or `clarray` for the CPU backend.
    pub platform: String,
    /// The version of its driver.
    pub driver: String,
    /// What sort of hardware it is.
    pub kind: DeviceKind,
    /// Its cores or multiprocessors.
    pub compute_units: usize,
    /// Its memory in bytes, if that is known. Arrays may take no more. For the CPU backend it
    /// includes swap space, and is no more than a container allows.
    pub memory: Option<u64>,
    /// Whether that is the host's memory too, as with a CPU or an integrated GPU.
    pub shares_host_memory: bool,
    /// The bytes of the largest array that it allows.
    pub max_allocation: u64,
    /// The bytes of arguments that one kernel may take. Larger expressions are split.
    pub max_parameter_bytes: usize,
    /// The most work-items in a group. The CPU backend has no groups, and 0 here.
    pub max_work_group_size: usize,
    /// The bytes of local memory that a work-group can have.
    pub local_memory: usize,
    /// Whether it can build kernels from source, as every array operation needs.
    pub compiler: bool,
    /// Anything else that every array operation needs and it lacks, such as OpenCL C 1.2.
    pub lacks: Option<String>,
    /// Whether it has `f64`.
    pub f64: bool,
    /// Whether it keeps subnormal `f32` values. If not, it may treat them as zero.
    pub f32_subnormals: bool,
    /// Whether it has a true `fma` of `f32`. If not, math functions of `f32` are as accurate as
    /// elsewhere, but their last bits differ.
    pub f32_fma: bool,
    /// Whether its driver can round `f32` division and square root correctly. If not, clarray's
    /// kernels do so themselves, and only your own OpenCL C is up to 2.5 and 3 ULP off.
    pub f32_exact_division: bool,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id, self.name)
    }
}
