//! Quotients and remainders of integers, which are 0 for a divisor of 0.
//!
//! Processors divide only floats in vectors. A float's quotient truncates to the right integer if the
//! operands have fewer bits than its mantissa, since it then cannot round to the next one.

use clarray_core::dtype::{Described, Prim};

use super::{Call, Loop};
use crate::simd::vectorised;

/// The quotient through a type of float and then of integer, which holds all but that by 0 or -1.
macro_rules! through {
    ($a:expr, $b:expr, $float:ty, $whole:ty) => {{
        let (a, b) = ($a as $whole, $b as $whole);
        let is_negation = <$whole>::MIN != 0 && b == !0;
        let divisor = if b == 0 || is_negation { <$float>::INFINITY } else { b as $float };
        // This is safe, since it is no larger than the dividend, and has its sign if that is the least.
        let quotient = (a as $float / divisor).to_int_unchecked::<$whole>();
        if is_negation { a.wrapping_neg() } else { quotient }
    }};
}

pub fn quotient(ty: Prim) -> Loop {
    match ty {
        Prim::I64 | Prim::U64 => with_type!(ty, T in [I64 i64, U64 u64] => {
            unsafe fn run(call: &Call) {
                // SAFETY: passed on to the caller of the loop.
                unsafe {
                    if !short_quotient(call) && !quotient_by_scalar(call, T::MIN != 0) {
                        call.each2(|a: T, b: T| if b == 0 { 0 } else { a.wrapping_div(b) })
                    }
                }
            }
            run as Loop
        }),
        Prim::I32 => lanes!(|a, b: i32| through!(a, b, f64, i32)),
        Prim::U32 => lanes!(|a, b: u32| through!(a, b, f64, u32)),
        _ => with_type!(ty, T in [I8 i8, I16 i16, Bool | U8 u8, U16 u16] => {
            lanes!(|a, b: T| through!(a, b, f32, i32) as T)
        }),
    }
}

/// Divides lanes of 64 bits if each has at most 31, as indices mostly do, and says whether they have.
unsafe fn short_quotient(call: &Call) -> bool {
    // SAFETY: passed on to the caller.
    unsafe {
        let (a, b) = (call.arg::<u64>(0), call.arg::<u64>(1));
        let are_short = vectorised!((0..call.n).fold(0, |bits, i| bits | a[i] | b[i])) >> 31 == 0;
        if are_short {
            call.map2(
                #[inline(always)]
                |a: u64, b: u64| u64::from(through!(a, b, f64, i32) as u32),
            );
        }
        are_short
    }
}

/// Divides lanes of 64 bits by a multiplication if they all have one divisor above 1, and says whether they have.
///
/// This is Granlund and Montgomery's method, with a factor of 65 bits whose highest is implied.
#[inline(never)]
unsafe fn quotient_by_scalar(call: &Call, is_signed: bool) -> bool {
    // SAFETY: passed on to the caller.
    let (all, out) = unsafe { (call.arg::<u64>(1), call.results::<u64>()) };
    let Some(&divisor) = all.first().filter(|&&it| it > 1 && !(is_signed && it >> 63 == 1)) else {
        return false;
    };
    if all[1..] != all[..all.len() - 1] {
        return false;
    }
    let (shift, wide) = ((divisor - 1).ilog2(), u128::from(divisor));
    let factor = (((2 << shift) - wide) << 64) / wide + 1;
    // SAFETY: as above.
    for (out, &lane) in out.iter_mut().zip(unsafe { call.arg::<u64>(0) }) {
        let sign = (lane >> 63 & u64::from(is_signed)).wrapping_neg();
        let size = (lane ^ sign).wrapping_sub(sign);
        let high = ((u128::from(factor as u64) * u128::from(size)) >> 64) as u64;
        *out = (((high + ((size - high) >> 1)) >> shift) ^ sign).wrapping_sub(sign);
    }
    true
}

pub fn remainder(ty: Prim) -> Loop {
    with_type!(ty, T in integers => {
        unsafe fn run(call: &Call) {
            // SAFETY: passed on to the caller of the loop.
            unsafe { rest(T::DESCRIPTION.part(), call) }
        }
        run as Loop
    })
}

/// What the quotients leave.
#[inline(never)]
unsafe fn rest(ty: Prim, call: &Call) {
    // SAFETY: passed on to the caller.
    with_type!(ty, T in words => unsafe {
        quotient(ty)(call);
        let (a, b, out) = (call.arg::<T>(0), call.arg::<T>(1), call.results::<T>());
        vectorised!(out => for i in 0..out.len() {
            out[i] = if b[i] == 0 { 0 } else { a[i].wrapping_sub(out[i].wrapping_mul(b[i])) };
        })
    })
}
