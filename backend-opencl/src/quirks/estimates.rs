//! NVIDIA's instructions that estimate an inverse. They take a subnormal for zero.
//!
//! PTX promises 22 bits in `f32`. In `f64` they look at the upper half of the operand, and give 19.9 bits
//! or more for each such half (H200, driver 580). A guess needs 17.

use clarray_core::dtype::{Precision, Prim};
use clarray_core::ir::Intrinsic;

use super::target::Target;

macro_rules! instruction {
    ($name:literal, $ty:ident, $c_type:literal, $code:literal, $register:literal) => {
        &Intrinsic {
            name: $name,
            ty: Prim::$ty,
            arity: 1,
            results: 1,
            code: concat!(
                $c_type,
                " b;\nasm(\"",
                $code,
                " %0, %1;\" : \"=",
                $register,
                "\"(b) : \"",
                $register,
                "\"(a));\nreturn b;"
            ),
        }
    };
}

/// Whether a device has these instructions.
pub fn are_quick(target: Target) -> bool {
    target.has_warps
}

/// The instruction for one over a float or over its root, if a device has one.
pub fn inverse(target: Target, precision: Precision, of_root: bool) -> Option<&'static Intrinsic> {
    are_quick(target).then_some(match (precision, of_root) {
        (Precision::Single, false) => {
            instruction!("near_inverse_f32", F32, "float", "rcp.approx.ftz.f32", "f")
        }
        (Precision::Single, true) => {
            instruction!("near_inverse_root_f32", F32, "float", "rsqrt.approx.ftz.f32", "f")
        }
        (Precision::Double, false) => {
            instruction!("near_inverse_f64", F64, "double", "rcp.approx.ftz.f64", "d")
        }
        (Precision::Double, true) => {
            instruction!("near_inverse_root_f64", F64, "double", "rsqrt.approx.ftz.f64", "d")
        }
    })
}
