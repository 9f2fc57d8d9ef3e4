//! The SIMD loop behind each operation of the IR.
//!
//! Each is a plain loop over slices, compiled once for every instruction set that
//! `simd` can choose at run time. A `bool` is a `u8` that holds 0 or 1.

/// Evaluates `$body` with `$t` as the Rust type of a [`Prim`] out of the listed ones.
macro_rules! with_type {
    ($prim:expr, $t:ident in floats => $body:expr) => {
        with_type!($prim, $t in [F32 f32, F64 f64] => $body)
    };
    ($prim:expr, $t:ident in integers => $body:expr) => {
        with_type!($prim, $t in [
            I8 i8, I16 i16, I32 i32, I64 i64, Bool | U8 u8, U16 u16, U32 u32, U64 u64
        ] => $body)
    };
    // Whatever depends only on the size, so that fewer loops are compiled.
    ($prim:expr, $t:ident in words => $body:expr) => {
        with_type!($prim.unsigned(), $t in [U8 u8, U16 u16, U32 u32, U64 u64] => $body)
    };
    ($prim:expr, $t:ident in numbers => $body:expr) => {
        if $prim.is_float() {
            with_type!($prim, $t in floats => $body)
        } else {
            with_type!($prim, $t in integers => $body)
        }
    };
    ($prim:expr, $t:ident in [$($($name:ident)|+ $type:ty),*] => $body:expr) => {
        match $prim {
            $($(clarray_core::dtype::Prim::$name)|+ => {
                type $t = $type;
                $body
            })*
            other => unreachable!("verified IR has no such operation on {other}"),
        }
    };
}
pub(crate) use with_type;

/// A [`Loop`] that applies a scalar function to each lane.
macro_rules! lanes {
    ($each:ident, |$($arg:ident: $type:ty),*| $body:expr) => {{
        unsafe fn run(call: &crate::ops::Call) {
            // SAFETY: passed on to the caller of the loop.
            unsafe { call.$each(#[inline(always)] |$($arg: $type),*| $body) }
        }
        run as crate::ops::Loop
    }};
    (|$a:ident: $ta:ty| $body:expr) => { lanes!(map1, |$a: $ta| $body) };
    (|$a:ident, $b:ident: $t:ty| $body:expr) => { lanes!(map2, |$a: $t, $b: $t| $body) };
}

mod across;
mod call;
mod cast;
mod chain;
mod division;
mod float;
mod fold;
mod integer;
mod math;
mod moments;
mod prefix;
mod product;
mod random;
mod statistics;
mod tree;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, UnaryOp};

use crate::simd::vectorised;

pub use across::Across;
pub use call::{Call, Loop};
pub use cast::cast;
pub use chain::{Link, Operation, Pass};
pub use float::{mul_add, powi};
pub use fold::{
    Beats, Fold, Locate, Pick, beats, count_truths, fold, locate, pick, sum_of_products,
};
pub use integer::copy;
pub use prefix::{Prefix, prefix, unzip, zip};
pub use random::{few_random, random};
pub use statistics::statistic;
pub use tree::{Factors, ROWS, Rows, add_products, add_rows, rows_abreast, sum_rows};

pub fn unary(op: UnaryOp, ty: Prim) -> Loop {
    if ty.is_float() { float::unary(op, ty) } else { integer::unary(op, ty) }
}

pub fn binary(op: BinaryOp, ty: Prim) -> Loop {
    match op {
        BinaryOp::Less => with_type!(ty, T in numbers => lanes!(|a, b: T| u8::from(a < b))),
        BinaryOp::LessEqual => with_type!(ty, T in numbers => lanes!(|a, b: T| u8::from(a <= b))),
        _ if ty.is_float() => float::binary(op, ty),
        _ => integer::binary(op, ty),
    }
}

pub fn select(ty: Prim) -> Loop {
    with_type!(ty, T in words => lanes!(map3, |mask: u8, a: T, b: T| if mask != 0 { a } else { b }))
}

/// Copies the second operand to the first, where the mask is set if there is one.
///
/// # Safety
/// Both must be different registers that hold `n` values of type `ty`.
pub unsafe fn assign(ty: Prim, call: &Call, mask: Option<&[u8]>) {
    with_type!(ty, T in words => {
        // SAFETY: passed on to the caller.
        let (to, from) = unsafe {
            (std::slice::from_raw_parts_mut(call.args[0].cast_mut().cast::<T>(), call.n), call.arg::<T>(1))
        };
        let Some(mask) = mask else { return to.copy_from_slice(from) };
        // In arithmetic, since a choice would become a masked store, which is slow on many CPUs.
        vectorised!(to => for ((to, &from), &on) in to.iter_mut().zip(from).zip(mask) {
            *to ^= (*to ^ from) & T::from(on).wrapping_neg();
        })
    })
}

/// Adds the second operand to the first or subtracts it, where the mask is set if there is one.
///
/// # Safety
/// As for [`assign`], with an integer type.
pub unsafe fn count(ty: Prim, down: bool, call: &Call, mask: Option<&[u8]>) {
    with_type!(ty, T in words => {
        // SAFETY: passed on to the caller.
        let (to, by) = unsafe {
            (std::slice::from_raw_parts_mut(call.args[0].cast_mut().cast::<T>(), call.n), call.arg::<T>(1))
        };
        let flip = T::from(down).wrapping_neg();
        let step = |to: &mut T, by: T| *to = (*to ^ flip).wrapping_add(by) ^ flip;
        vectorised!(to => match mask {
            None => to.iter_mut().zip(by).for_each(|(to, &by)| step(to, by)),
            Some(mask) => {
                let lanes = to.iter_mut().zip(by).zip(mask);
                lanes.for_each(|((to, &by), &on)| step(to, by & T::from(on).wrapping_neg()));
            }
        })
    })
}

/// Sets `n` lanes to one value.
///
/// # Safety
/// `lanes` must have room for them.
pub unsafe fn splat(value: Literal, lanes: *mut u8, n: usize) {
    with_type!(value.prim(), T in words => {
        // SAFETY: passed on to the caller.
        let lanes = unsafe { std::slice::from_raw_parts_mut(lanes.cast::<T>(), n) };
        fill(lanes, value.bits() as T)
    })
}

#[inline(never)]
pub fn fill<T: Copy>(lanes: &mut [T], value: T) {
    vectorised!(lanes => lanes.fill(value))
}
