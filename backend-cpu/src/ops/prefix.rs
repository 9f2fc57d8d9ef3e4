//! Loops that scan a block of lanes, and the shuffles that scan one with any other operation.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;

use super::Call;
use super::float::Extremes;
use super::fold::by_operation;
use crate::simd::vectorised;

/// Combines the first lane of the second operand with no lane of the first, then with one, and so
/// on, which gives `n + 1` results. The third operand is given the fold of the first alone.
///
/// # Safety
/// As for a [`Loop`](super::Loop) with operands of those lengths, and `n` must not be 0.
pub type Prefix = unsafe fn(&Call);

/// The lanes that are combined in a row. Runs do not wait for each other, and round less.
const RUN: usize = 32;

#[inline(always)]
fn scan_lanes<T: Copy>(lanes: &[T], carry: T, results: &mut [T], f: impl Fn(T, T) -> T) -> T {
    let mut total = None;
    let mut scan = |lanes: &[T], results: &mut [T]| {
        let (base, mut run) = (total.map_or(carry, |total| f(carry, total)), lanes[0]);
        results[0] = f(base, run);
        for (result, &lane) in results[1..].iter_mut().zip(&lanes[1..]) {
            run = f(run, lane);
            *result = f(base, run);
        }
        total = Some(total.map_or(run, |total| f(total, run)));
    };
    let ((runs, rest), (places, last)) = (lanes.as_chunks::<RUN>(), results.as_chunks_mut::<RUN>());
    runs.iter().zip(places).for_each(|(run, place)| scan(run, place));
    if !rest.is_empty() {
        scan(rest, last);
    }
    total.expect("a block has a lane")
}

macro_rules! scanning {
    ($t:ty, $f:expr) => {{
        unsafe fn run(call: &Call) {
            // SAFETY: passed on to the caller of the loop.
            unsafe {
                let (carry, first) = (call.args[1].cast::<$t>().read(), call.result.cast::<$t>());
                first.write(carry);
                let total =
                    scan_lanes(call.arg(0), carry, from_raw_parts_mut(first.add(1), call.n), $f);
                call.args[2].cast::<$t>().cast_mut().write(total);
            }
        }
        run as Prefix
    }};
}

pub fn prefix(op: BinaryOp, ty: Prim) -> Option<Prefix> {
    by_operation!(op, ty, scanning)
}

/// Deals `n` lanes of type `ty` to `evens` and `odds`.
///
/// # Safety
/// The three must hold their lanes, and not overlap.
pub unsafe fn unzip(ty: Prim, all: *const u8, [evens, odds]: [*mut u8; 2], n: usize) {
    // SAFETY: passed on to the caller.
    with_type!(ty, T in words => unsafe {
        let (pairs, last) = from_raw_parts(all.cast::<T>(), n).as_chunks::<2>();
        let evens = from_raw_parts_mut(evens.cast::<T>(), n.div_ceil(2));
        let odds = from_raw_parts_mut(odds.cast::<T>(), n / 2);
        evens[n / 2..].copy_from_slice(last);
        vectorised!(for ((even, odd), pair) in evens.iter_mut().zip(odds).zip(pairs) {
            [*even, *odd] = *pair;
        })
    })
}

/// The reverse of [`unzip`].
///
/// # Safety
/// As for [`unzip`].
pub unsafe fn zip(ty: Prim, [evens, odds]: [*mut u8; 2], all: *mut u8, n: usize) {
    // SAFETY: passed on to the caller.
    with_type!(ty, T in words => unsafe {
        let (pairs, last) = from_raw_parts_mut(all.cast::<T>(), n).as_chunks_mut::<2>();
        let evens = from_raw_parts(evens.cast::<T>(), n.div_ceil(2));
        let odds = from_raw_parts(odds.cast::<T>(), n / 2);
        last.copy_from_slice(&evens[n / 2..]);
        vectorised!(pairs => for ((&even, &odd), pair) in evens.iter().zip(odds).zip(pairs) {
            *pair = [even, odd];
        })
    })
}
