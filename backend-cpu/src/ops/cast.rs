//! The loops that convert between types.

use clarray_core::dtype::Prim;

use super::Loop;

#[allow(clippy::unnecessary_cast, reason = "the table of type pairs has a diagonal")]
pub fn cast(from: Prim, to: Prim) -> Loop {
    match (from.is_float(), to) {
        (true, Prim::Bool) => with_type!(from, A in floats => lanes!(|a: A| u8::from(a != 0.0))),
        (false, Prim::Bool) => with_type!(from, A in words => lanes!(|a: A| u8::from(a != 0))),
        (_, Prim::F32 | Prim::F64) => {
            with_type!(from, A in numbers => with_type!(to, R in floats => lanes!(|a: A| a as R)))
        }
        (true, _) => {
            with_type!(from, A in floats => with_type!(to, R in integers => lanes!(|a: A| a as R)))
        }
        (false, _) => {
            with_type!(from, A in integers => with_type!(to, R in words => lanes!(|a: A| a as R)))
        }
    }
}
