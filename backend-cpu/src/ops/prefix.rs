//! Loops that scan a block of lanes, and the shuffles that scan one with any other operation.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;

use super::Call;
use super::fold::by_operation;
use super::tree::fetch_ahead;
use crate::extremes::Extremes;
use crate::simd::vectorised;

/// Scans the lanes of the first operand, after the nodes that the second holds from the earliest
/// on, of which there are so many. If any tree will do, that must be one. The third operand is given the fold of the first alone.
///
/// # Safety
/// As for a [`Loop`](super::Loop) with operands of those lengths, and `n` must not be 0.
pub type Prefix = unsafe fn(&Call, usize);

/// For an operation that gives one result in any order, and so has one earlier node. Runs do not
/// wait for each other.
#[inline(always)]
fn scan_exactly<T: Copy>(
    lanes: &[T],
    earlier: &[T],
    results: &mut [T],
    f: impl Fn(T, T) -> T,
) -> T {
    const RUN: usize = 32;
    let (carry, mut total) = (earlier[0], None);
    let mut scan = |lanes: &[T], results: &mut [T]| {
        fetch_ahead(lanes);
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

/// Gives each lane the root of the tree that ends with it. A run is scanned in registers, and there
/// combined with each node before it.
#[inline(always)]
fn scan_by_tree<T: Copy, const RUN: usize>(
    lanes: &[T],
    earlier: &[T],
    results: &mut [T],
    f: impl Fn(T, T) -> T,
) -> T {
    let mut stack = [lanes[0]; 2 * usize::BITS as usize];
    stack[..earlier.len()].copy_from_slice(earlier);
    let mut height = earlier.len();
    for (number, (lanes, results)) in lanes.chunks(RUN).zip(results.chunks_mut(RUN)).enumerate() {
        let mut run = <[T; RUN]>::try_from(lanes)
            .unwrap_or_else(|_| std::array::from_fn(|i| lanes[i.min(lanes.len() - 1)]));
        fetch_ahead(lanes);
        climb::<T, RUN, 1>(&mut run, &f);
        climb::<T, RUN, 2>(&mut run, &f);
        climb::<T, RUN, 4>(&mut run, &f);
        climb::<T, RUN, 8>(&mut run, &f);
        climb::<T, RUN, 16>(&mut run, &f);
        climb::<T, RUN, 32>(&mut run, &f);
        let mut node = run[RUN - 1];
        for &earlier in stack[..height].iter().rev() {
            (0..RUN).for_each(|i| run[i] = f(earlier, run[i]));
        }
        match <&mut [T; RUN]>::try_from(&mut *results) {
            Ok(results) => *results = run,
            Err(_) => results.copy_from_slice(&{ run }[..lanes.len()]),
        }
        for _ in 0..number.trailing_ones() {
            height -= 1;
            node = f(stack[height], node);
        }
        (stack[height], height) = (node, height + 1);
    }
    // Where the tree matters, only a whole block has a total that anything needs, and that is one node.
    stack[earlier.len() + 1..height].iter().fold(stack[earlier.len()], |all, &node| f(all, node))
}

/// Combines each node of `SPAN` lanes with the lanes of its later sibling.
#[inline(always)]
fn climb<T: Copy, const RUN: usize, const SPAN: usize>(run: &mut [T; RUN], f: &impl Fn(T, T) -> T) {
    let below = *run;
    for i in 0..RUN {
        let both = f(below[(i & !(2 * SPAN - 1)) + (SPAN - 1).min(RUN - 1)], below[i]);
        run[i] = if i & SPAN != 0 { both } else { below[i] };
    }
}

macro_rules! scanning {
    (exact $t:ty, $f:expr) => {
        scanning!($t, |lanes, earlier, results| scan_exactly(lanes, earlier, results, $f))
    };
    // One after another, each waits for several instructions. Only a vector of many lanes makes up for the tree's extra work.
    (extreme $t:ty, $f:expr) => {
        if const { size_of::<$t>() == 4 } { scanning!(rounded $t, $f) } else { scanning!(exact $t, $f) }
    };
    (rounded $t:ty, $f:expr) => {
        scanning!($t, |lanes, earlier, results: &mut [$t]| {
            vectorised!(results => scan_by_tree::<$t, { 256 / size_of::<$t>() }>(lanes, earlier, results, $f))
        })
    };
    ($t:ty, $scan:expr) => {{
        unsafe fn run(call: &Call, nodes: usize) {
            // SAFETY: passed on to the caller of the loop.
            unsafe {
                let earlier = from_raw_parts(call.args[1].cast::<$t>(), nodes);
                let total = $scan(call.arg::<$t>(0), earlier, call.results::<$t>());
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
