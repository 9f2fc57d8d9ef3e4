//! The loops that convert between types.

use clarray_core::dtype::Prim;

use super::{Loop, copy};

#[allow(clippy::unnecessary_cast, reason = "the table of type pairs has a diagonal")]
pub fn cast(from: Prim, to: Prim) -> Loop {
    match (from.is_float(), to) {
        (true, Prim::Bool) => with_type!(from, A in floats => lanes!(|a: A| u8::from(a != 0.0))),
        (false, Prim::Bool) => with_type!(from, A in words => lanes!(|a: A| u8::from(a != 0))),
        (_, Prim::F32 | Prim::F64) => {
            with_type!(from, A in numbers => with_type!(to, R in floats => lanes!(|a: A| a as R)))
        }
        // It is `a as R`, which the compiler does not vectorise.
        (true, _) => {
            with_type!(from, A in floats => with_type!(to, R in integers => lanes!(|a: A| {
                let (low, high) = (R::MIN as A, R::MAX as A);
                if R::BITS <= A::MANTISSA_DIGITS {
                    let number = if a.is_nan() { 0.0 } else { a };
                    let above = if number > low { number } else { low };
                    // This is safe, since both ends are exact.
                    return (if above < high { above } else { high }).to_int_unchecked::<R>();
                }
                let inside = if a > low && a < high { a } else { 0.0 };
                // This is safe, since it lies within the type's range.
                let whole = inside.to_int_unchecked::<R>();
                if a >= high { R::MAX } else if a <= low { R::MIN } else { whole }
            })))
        }
        // Only a wider type depends on the sign.
        (false, _) => {
            let from = if to.size() > from.size() { from } else { from.unsigned() };
            macro_rules! from {
                ($from:ty: $($word:tt)*) => {
                    with_type!(to.unsigned(), R in [$($word)*] => lanes!(|a: $from| a as R))
                };
            }
            match from {
                _ if from.size() == to.size() => copy(to),
                Prim::I8 => from!(i8: U16 u16, U32 u32, U64 u64),
                Prim::I16 => from!(i16: U32 u32, U64 u64),
                Prim::I32 => from!(i32: U64 u64),
                Prim::Bool | Prim::U8 => from!(u8: U16 u16, U32 u32, U64 u64),
                Prim::U16 => from!(u16: U8 u8, U32 u32, U64 u64),
                Prim::U32 => from!(u32: U8 u8, U16 u16, U64 u64),
                Prim::U64 => from!(u64: U8 u8, U16 u16, U32 u32),
                Prim::I64 | Prim::F32 | Prim::F64 => unreachable!("{from} is handled above"),
            }
        }
    }
}
