//! The ways in which the driver can misbehave.

/// The limits that [`Faults::tiny_limits`] reports and enforces.
#[allow(missing_docs, reason = "the names say it")]
pub struct Limits {
    pub group: usize,
    /// What each kernel allows, which is less than the device does.
    pub kernel_group: usize,
    pub local_memory: u64,
    pub parameter_bytes: usize,
    pub allocation: usize,
    pub memory: usize,
}

/// Most are the least that OpenCL's embedded profile allows.
pub const TINY: Limits = Limits {
    group: 6,
    kernel_group: 3,
    local_memory: 1024,
    parameter_bytes: 256,
    allocation: 1 << 20,
    memory: 4 << 20,
};

macro_rules! faults {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $parse:expr,)*) => {
        /// What is to go wrong. As text, it is names or `name=number`, with commas between them.
        #[derive(Clone, Debug, Default)]
        pub struct Faults {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Faults {
            pub(crate) fn parse(text: &str) -> Faults {
                let mut faults = Faults::default();
                for request in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
                    let (name, value) = request.split_once('=').unwrap_or((request, "1"));
                    let value: usize = value.parse().expect("a fault's value is a number");
                    match name {
                        $(stringify!($name) => faults.$name = $parse(value),)*
                        _ => panic!("there is no fault called {name}"),
                    }
                }
                faults
            }
        }
    };
}

fn is_set(value: usize) -> bool {
    value != 0
}

faults! {
    /// The call that fails, counted from 1 and from now on.
    fail_call: Option<usize> = Some,
    /// The command that is accepted and never runs, counted likewise among those that do not block.
    /// Its event shows that, and only the next wait for its queue hears of it.
    fail_late: Option<usize> = Some,
    /// The bytes that buffers can have. One released behind a command counts until the next wait.
    memory: Option<usize> = Some,
    /// Whether a lack of memory shows at the next command, and not when a buffer is made.
    allocates_late: bool = is_set,
    /// The query about a device that fails.
    fail_query: Option<usize> = Some,
    /// Gives another driver version, and a vendor's number in the wrong size.
    odd_answers: bool = is_set,
    /// Claims images, and lists no format.
    no_image_formats: bool = is_set,
    /// Aborts when it is asked for a kernel that the program lacks.
    aborts_on_unknown_kernel: bool = is_set,
    /// Builds only from binaries.
    no_compiler: bool = is_set,
    /// Takes no binary.
    rejects_binaries: bool = is_set,
    /// Describes no parameter of a program that came from a binary.
    bare_binaries: bool = is_set,
    /// Takes any SPIR-V for a kernel `get` that stores the module's size.
    fake_spirv: bool = is_set,
    /// Is a GPU with memory of its own, and with the limits in [`TINY`].
    tiny_limits: bool = is_set,
    /// The bytes of local memory that it reports, in place of any other figure.
    local_memory: Option<usize> = Some,
    /// Is a GPU with one compute unit.
    gpu: bool = is_set,
    /// Is on a platform that clarray does not know.
    unknown_platform: bool = is_set,
    /// Is NVIDIA's, and says that it has no watchdog.
    headless_nvidia: bool = is_set,
    /// Is a Radeon under rusticl.
    rusticl_radeon: bool = is_set,
    /// Has the names and the type of Intel's FPGA emulator.
    fpga_emulator: bool = is_set,
    /// Has only OpenCL C 1.1, as Clover does.
    old_language: bool = is_set,
    /// Has the embedded profile, and no 64-bit integers.
    embedded: bool = is_set,
    /// Has the other byte order.
    big_endian: bool = is_set,
    /// Describes a `double`, and does not list `cl_khr_fp64`.
    partial_f64: bool = is_set,
    /// The number of contexts that it refuses before it makes one.
    refuses_contexts: usize = std::convert::identity,
    /// Says that it has a compiler, and fails every build.
    broken_compiler: bool = is_set,
    /// The most work-items in a launch: 32 bits of them for AMD, or those that a watchdog allows.
    max_global_size: Option<usize> = Some,
    /// Accepts each launch, and does not run it.
    skips_launches: bool = is_set,
    /// The largest work-group that a launch accepts, whatever the kernel's limit is said to be.
    launch_group: Option<usize> = Some,
    /// The bytes of local memory beyond which `clCreateKernel` fails, as Apple's does.
    kernel_local_memory: Option<usize> = Some,
    /// The number of parameters beyond which `clCreateKernel` fails.
    max_arguments: Option<usize> = Some,
    /// Takes no null buffer as an argument, like clvk.
    rejects_null_buffers: bool = is_set,
    /// Divides `float` by an inexact reciprocal, has an inexact `sqrt`, and says so.
    inexact_division: bool = is_set,
    /// With that, it also says that `fma` is not an instruction.
    no_fma: bool = is_set,
    /// Keeps each build from returning until this is cleared.
    holds_builds: bool = is_set,
    /// Aborts when it is asked for a buffer of more than this many bytes.
    aborts_over: Option<usize> = Some,
    /// The bit that is flipped in the first four bytes of each blocking read.
    flips_bit: Option<usize> = Some,
}

/// Counts one more towards a fault, and says whether this is the one.
pub(crate) fn is_due(countdown: &mut Option<usize>) -> bool {
    let left = countdown.take().map(|left| left.saturating_sub(1));
    *countdown = left.filter(|&left| left > 0);
    left == Some(0)
}
