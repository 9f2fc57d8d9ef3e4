//! Which driver a device has, and what else its generated code depends on.

use clarray_core::device::DeviceKind;

/// What a schedule and the printer need to know of a device.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub driver: Driver,
    pub kind: DeviceKind,
    /// Whether it can add and swap 64 bits atomically.
    pub wide_atomics: bool,
    /// Whether `fma` of `f32` is one instruction.
    pub has_fma: bool,
    /// Whether the driver's own `f32` division and square root are correctly rounded.
    pub divides_exactly: bool,
    /// Whether it has the instructions of [`warp`](super::warp).
    pub has_warps: bool,
    /// Whether one instruction gives the lesser or the greater of two `f32`, with our rules.
    pub has_extremes: bool,
    /// Whether a warp can multiply small matrices of `f64` in one instruction.
    pub has_matrix_unit: bool,
}

/// Who made a driver, as far as that changes what we do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Driver {
    Intel,
    IntelFpgaEmulator,
    /// rusticl on Mesa's software device. It has rusticl's faults, and more of its own.
    Llvmpipe,
    Nvidia,
    Oclgrind,
    Pocl,
    Rusticl,
    Other,
}

impl Driver {
    pub(crate) fn of(platform: &str, device: &str) -> Driver {
        let known = [
            ("Intel(R) OpenCL", Driver::Intel),
            ("Intel(R) FPGA Emulation", Driver::IntelFpgaEmulator),
            ("NVIDIA", Driver::Nvidia),
            ("Oclgrind", Driver::Oclgrind),
            ("Portable Computing Language", Driver::Pocl),
            ("rusticl", Driver::Rusticl),
        ];
        match known.iter().find(|(part, _)| platform.contains(part)) {
            Some((_, Driver::Rusticl)) if device.contains("llvmpipe") => Driver::Llvmpipe,
            Some(&(_, driver)) => driver,
            None => Driver::Other,
        }
    }

    pub(super) fn is_rusticl(self) -> bool {
        matches!(self, Driver::Rusticl | Driver::Llvmpipe)
    }

    /// Oclgrind 21.10 calls itself a GPU, and Intel's FPGA emulator (2023) an accelerator. Both
    /// run on the CPU.
    pub fn imitates_hardware(self) -> bool {
        matches!(self, Driver::Oclgrind | Driver::IntelFpgaEmulator)
    }
}
