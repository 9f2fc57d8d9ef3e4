//! Loops that do two float operations in one pass. Each is rounded as it would be alone.

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp::{self, Add, Mul, Sub};

use super::Loop;

/// The loop for `outer(inner(a, b), c)`, or if `inner_is_second` for `outer(c, inner(a, b))`.
pub fn pair(inner: BinaryOp, outer: BinaryOp, inner_is_second: bool, ty: Prim) -> Option<Loop> {
    macro_rules! with_inner {
        (|$t:ident, $c:ident| $outer:expr) => {
            match inner {
                Add => with_inner!(+, |$t, $c| $outer),
                Sub => with_inner!(-, |$t, $c| $outer),
                Mul => with_inner!(*, |$t, $c| $outer),
                _ => return None,
            }
        };
        ($op:tt, |$t:ident, $c:ident| $outer:expr) => {
            with_type!(ty, T in floats => lanes!(map3, |a: T, b: T, $c: T| {
                let $t = a $op b;
                $outer
            }))
        };
    }
    Some(match (outer, inner_is_second) {
        _ if !ty.is_float() => return None,
        (Add, _) => with_inner!(|t, c| t + c),
        (Mul, _) => with_inner!(|t, c| t * c),
        (Sub, false) => with_inner!(|t, c| t - c),
        (Sub, true) => with_inner!(|t, c| c - t),
        _ => return None,
    })
}
