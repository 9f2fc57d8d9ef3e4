//! NVIDIA's own instructions, most of which let a warp of 32 work-items do without a barrier of its group.
//!
//! NVIDIA's OpenCL has no sub-groups, but its compiler takes PTX (driver 580). Every driver for
//! compute capability 7 or later knows these instructions. The whole warp must run each together.

use clarray_core::dtype::Prim;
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

    /// Whether a device has a fast [`MATRIX_UNIT`], as those of compute capability 9 and 10 have.
    pub(crate) fn has_matrix_unit(self, device: DeviceId) -> bool {
        self == Driver::Nvidia
            && matches!(device.number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV), Some(9 | 10))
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
    ty: Prim::U32,
    arity: 0,
    results: 0,
    code: r#"asm volatile("bar.warp.sync -1;" ::: "memory");"#,
};

/// The `a` of the work-item that comes `b` places earlier in the warp, if there is one.
pub static SHUFFLE_UP: Intrinsic = Intrinsic {
    name: "warp_shuffle_up",
    ty: Prim::U32,
    arity: 2,
    results: 1,
    code: r#"uint earlier;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(earlier) : "r"(a), "r"(b));
        return earlier;"#,
};

/// A bit for each work-item of the warp that agrees with this one on whether `a` is 0.
pub static ALIKE: Intrinsic = Intrinsic {
    name: "warp_alike",
    ty: Prim::U32,
    arity: 1,
    results: 1,
    code: r#"uint alike;
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }" : "=r"(alike) : "r"(a));
        return alike;"#,
};

/// The `a` of the work-item whose place in the warp differs from this one's in the bits of `b`.
pub static SHUFFLE_XOR: Intrinsic = Intrinsic {
    name: "warp_shuffle_xor",
    ty: Prim::U32,
    arity: 2,
    results: 1,
    code: r#"uint other;
        asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(a), "r"(b));
        return other;"#,
};

/// Adds the product of 16 by 8 and 8 by 8 `f64` to 16 by 8 sums, with the bits of a chain of `fma` (H100,
/// driver 580). With `r` for a work-item's place in the warp divided by 4, and `t` for the remainder:
///
/// - `a` to `d` and the results are the sums at `(r, 2t)`, `(r, 2t + 1)`, `(r + 8, 2t)`, `(r + 8, 2t + 1)`;
/// - `e` to `h` are the left factors at `(r, t)`, `(r + 8, t)`, `(r, t + 4)`, `(r + 8, t + 4)`;
/// - `i` and `j` are the right factors at `(t, r)` and `(t + 4, r)`.
pub static MATRIX_UNIT: Intrinsic = Intrinsic {
    name: "warp_product",
    ty: Prim::F64,
    arity: 10,
    results: 4,
    code: r#"asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" : "+d"(a), "+d"(b), "+d"(c), "+d"(d) : "d"(e), "d"(f), "d"(g), "d"(h), "d"(i), "d"(j));
return (double4)(a, b, c, d);"#,
};
