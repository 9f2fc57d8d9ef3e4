//! Workarounds in how programs are built and queues are run.

use super::target::Driver;
use crate::driver::codes::CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV;
use crate::driver::{DeviceId, Waiting};

impl Driver {
    /// NVIDIA (driver 580) says that no kernel allows more than 256 work-items in a group, and runs
    /// groups as large as the device's limit.
    pub(crate) fn understates_group_limits(self) -> bool {
        self == Driver::Nvidia
    }

    /// What to add when the platform lists no device. rusticl hides those that it was not asked for.
    pub fn enabling_hint(self) -> &'static str {
        if self.is_rusticl() { " (RUSTICL_ENABLE must name its driver)" } else { "" }
    }

    /// NVIDIA's compiler is part of its driver, and a first build there takes tenths of a second.
    /// Others load theirs from packages that may be missing or not know the card.
    pub fn always_has_its_compiler(self) -> bool {
        self == Driver::Nvidia
    }

    /// PoCL (3.1) compiles a kernel at its first launch, and keeps that in a cache of its own. To
    /// give a binary it compiles every kernel once more, whether or not any is ever launched.
    pub fn compiles_for_a_binary(self) -> bool {
        self == Driver::Pocl
    }

    /// What one launch may cost, in simple instructions, for each compute unit of a GPU. A system resets one
    /// with a display when a kernel has run for about 2 s, and only NVIDIA says whether it does.
    ///
    /// Each budget is about a quarter of a second of the smallest unit: 64 work-items at 1 GHz for
    /// NVIDIA, and for the others Intel's 8 at 0.5 GHz.
    pub(crate) fn watchdog_budget(self, device: DeviceId) -> Option<f64> {
        match self {
            Driver::Nvidia if device.number(CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV) == Some(0) => None,
            Driver::Nvidia => Some((1u64 << 34) as f64),
            _ => Some((1u64 << 30) as f64),
        }
    }

    /// Oclgrind 21.10 runs a queue inside `clFlush`, which then never returns if a command waits
    /// for a user event. It also runs other queues as far as a wait needs, so the flush can go.
    pub fn flushes_by_waiting(self) -> bool {
        self == Driver::Oclgrind
    }

    /// Oclgrind 21.10 has no lock around its queues or its counts of references. Two threads run a
    /// command twice, skip it or crash.
    pub(crate) fn takes_one_thread(self) -> bool {
        self == Driver::Oclgrind
    }

    /// On rusticl (Mesa 22.3), `clFinish` and blocking transfers wait only for the commands that
    /// they flush themselves, and not for those that any thread flushed before.
    pub(crate) fn waiting(self) -> Waiting {
        if self.is_rusticl() { Waiting::ByEvent } else { Waiting::Plainly }
    }

    /// On NVIDIA (driver 580) an event adds a third to the time of a launch.
    pub fn has_costly_events(self) -> bool {
        self == Driver::Nvidia
    }

    /// NVIDIA (driver 580) crashes if one thread calls `clEnqueueMigrateMemObjects` while others
    /// use the queue. rusticl (Mesa 22.3) lacks the call.
    pub fn can_migrate(self) -> bool {
        self != Driver::Nvidia && !self.is_rusticl()
    }

    /// PoCL 3.1 gives the parameters of a linked program only if the linker was asked too.
    pub fn link_options(self) -> &'static str {
        if self == Driver::Pocl { " -cl-kernel-arg-info" } else { "" }
    }

    /// rusticl (Mesa 22.3) links no objects of different SPIR-V versions, and signed arithmetic
    /// that may not wrap raises an object's version.
    pub fn object_options(self) -> &'static str {
        if self.is_rusticl() { " -fwrapv" } else { "" }
    }

    /// rusticl (Mesa 22.3) and Oclgrind 21.10 crash on a word that is not an option, which they
    /// take for a second source.
    pub fn crashes_on_option(self, word: &str) -> bool {
        let is_file = word.strip_prefix('-').is_none_or(|name| name.is_empty() || name == "-");
        is_file && (self.is_rusticl() || self == Driver::Oclgrind)
    }

    /// Whether this is the name that the compiler gives to the source in its log.
    pub fn calls_the_source(self, name: &str) -> bool {
        match self {
            Driver::Nvidia => name == "<kernel>",
            Driver::Oclgrind | Driver::Rusticl | Driver::Llvmpipe => name == "input.cl",
            Driver::Pocl => name.contains("/tempfile_") && name.ends_with(".cl"),
            // Intel's CPU runtime numbers its programs.
            Driver::Intel | Driver::IntelFpgaEmulator | Driver::Other => {
                name.parse::<u64>().is_ok()
            }
        }
    }

    /// Users of NVIDIA's drivers 550 to 560 report this warning for nearly every kernel, whatever
    /// its source says.
    pub fn is_noise(self, line: &str) -> bool {
        self == Driver::Nvidia && line.contains("is a kernel, so overriding noinline attribute")
    }

    /// The build options that the driver takes from the environment, and adds to ours.
    pub fn ambient_options(self) -> Vec<Option<String>> {
        let variables: &[&str] = match self {
            Driver::Oclgrind => &["OCLGRIND_BUILD_OPTIONS"],
            Driver::Pocl => &["POCL_EXTRA_BUILD_FLAGS"],
            Driver::Other => &["AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"],
            _ => &[],
        };
        variables.iter().map(|name| std::env::var(name).ok()).collect()
    }
}
