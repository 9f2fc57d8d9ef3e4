//! NVIDIA's own instructions, most of which let a warp of 32 work-items do without a barrier of its group.
//!
//! NVIDIA's OpenCL has no sub-groups, but its compiler takes PTX (driver 580). Every driver for
//! compute capability 7 or later knows these instructions. The whole warp must run each together.

use clarray_core::ir::Intrinsic;

use super::target::Driver;
use crate::driver::DeviceId;
use crate::driver::codes::{CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, CL_DEVICE_WARP_SIZE_NV};

/// The work-items that a GPU serves with one memory request.
pub const WARP: usize = 32;

impl Driver {
    /// Whether a device has the instructions of [`extreme`], which came with compute capability 8.
    pub(crate) fn has_extremes(self, device: DeviceId) -> bool {
        self == Driver::Nvidia
            && device.number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).is_some_and(|major| major >= 8)
    }

    /// Whether a device has these instructions.
    pub(crate) fn has_warps(self, device: DeviceId) -> bool {
        self == Driver::Nvidia
            && device.number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV).is_some_and(|major| major >= 7)
            && device.number(CL_DEVICE_WARP_SIZE_NV) == Some(32)
    }
}

/// OpenCL C for the `min` or the `max` of two `f32`. A NaN wins, and `-0.0` is less than `0.0`.
pub fn extreme(name: &str) -> String {
    format!(
        "float c;\nasm(\"{name}.NaN.f32 %0, %1, %2;\" : \"=f\"(c) : \"f\"(a), \"f\"(b));\nreturn c;"
    )
}

/// A barrier of the warp.
pub static BARRIER: Intrinsic = Intrinsic {
    name: "warp_barrier",
    arity: 0,
    has_value: false,
    code: r#"asm volatile("bar.warp.sync -1;" ::: "memory");"#,
};

/// The `a` of the work-item that comes `b` places earlier in the warp, if there is one.
pub static SHUFFLE_UP: Intrinsic = Intrinsic {
    name: "warp_shuffle_up",
    arity: 2,
    has_value: true,
    code: r#"uint earlier;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(earlier) : "r"(a), "r"(b));
        return earlier;"#,
};

/// A bit for each work-item of the warp that agrees with this one on whether `a` is 0.
pub static ALIKE: Intrinsic = Intrinsic {
    name: "warp_alike",
    arity: 1,
    has_value: true,
    code: r#"uint alike;
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }" : "=r"(alike) : "r"(a));
        return alike;"#,
};

/// The `a` of the work-item whose place in the warp differs from this one's in the bits of `b`.
pub static SHUFFLE_XOR: Intrinsic = Intrinsic {
    name: "warp_shuffle_xor",
    arity: 2,
    has_value: true,
    code: r#"uint other;
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(a), "r"(b));
        return other;"#,
};
