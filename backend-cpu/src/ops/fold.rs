//! Loops that reduce a block of lanes to one value, for the operations that have such a loop.

use std::hint::select_unpredictable;

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;
use clarray_core::unrolled;

use super::{Call, tree};
use crate::extremes::Extremes;
use crate::registers::LONGEST_FOLD;
use crate::simd::vectorised;

/// A [`Loop`](super::Loop) from the lanes of its first operand, and the neutral value in the
/// first lane of its second, to a single result.
pub type Fold = unsafe fn(&Call);

/// The first of the lanes of the first operand that is NaN or equals the first lane of the second.
///
/// # Safety
/// As for a [`Loop`](super::Loop), and there must be such a lane.
pub type Locate = unsafe fn(&Call) -> usize;

/// Combines the lanes into interleaved runs, for an operation that gives one result in any order. Some are left over.
#[inline(always)]
fn runs<T: Copy, const WIDTH: usize>(
    lanes: &[T],
    neutral: T,
    f: impl Fn(T, T) -> T,
) -> ([T; WIDTH], &[T]) {
    let (groups, rest) = lanes.as_chunks::<WIDTH>();
    let mut runs = [neutral; WIDTH];
    tree::for_each_group(
        [lanes, &[]],
        WIDTH,
        #[inline(always)]
        |group| {
            (0..WIDTH).for_each(|i| runs[i] = f(runs[i], groups[group][i]));
        },
    );
    (runs, rest)
}

#[inline(always)]
fn fold_integers<T: Copy, const WIDTH: usize>(lanes: &[T], neutral: T, f: impl Fn(T, T) -> T) -> T {
    let (runs, rest) = runs::<T, WIDTH>(lanes, neutral, &f);
    rest.iter().fold(runs.into_iter().fold(neutral, &f), |all, &lane| f(all, lane))
}

/// A compiler would combine the runs of floats one after another.
#[inline(always)]
fn fold_floats<T: Copy>(lanes: &[T], neutral: T, f: impl Fn(T, T) -> T) -> T {
    let (mut runs, rest) = runs::<T, 32>(lanes, neutral, &f);
    runs.iter_mut().zip(rest).for_each(|(run, &lane)| *run = f(*run, lane));
    unrolled!(HALF in [16 8 4 2 1] < 32 => (0..HALF).for_each(|i| runs[i] = f(runs[i], runs[HALF + i])));
    runs[0]
}

macro_rules! folding {
    (extreme $t:ty, $f:expr) => {
        folding!($t, |lanes, neutral| vectorised!(fold_floats(lanes, neutral, $f)))
    };
    (exact $t:ty, $f:expr) => {
        folding!($t, |lanes, neutral| {
            const WIDTH: usize = if size_of::<$t>() < 4 { 128 / size_of::<$t>() } else { 32 };
            vectorised!(fold_integers::<_, WIDTH>(lanes, neutral, $f))
        })
    };
    (rounded $t:ty, $f:expr) => {
        folding!($t, |lanes, neutral| tree::sum(lanes, None).unwrap_or(neutral))
    };
    ($t:ty, $fold:expr) => {{
        unsafe fn run(call: &Call) {
            // SAFETY: passed on to the caller of the loop.
            unsafe {
                let (lanes, neutral) = (call.arg::<$t>(0), call.args[1].cast::<$t>().read());
                call.result.cast::<$t>().write($fold(lanes, neutral));
            }
        }
        run as Fold
    }};
}

/// What `$each!` makes of a type and a function, for the operations that have such loops.
macro_rules! by_operation {
    ($op:expr, $ty:expr, $each:ident) => {
        match ($op, $ty.is_float()) {
            (BinaryOp::Add, true) => Some(with_type!($ty, T in floats => $each!(rounded T, |a, b| a + b))),
            (BinaryOp::Mul, true) => None,
            (BinaryOp::Min, true) => Some(with_type!($ty, T in floats => $each!(extreme T, T::lesser))),
            (BinaryOp::Max, true) => Some(with_type!($ty, T in floats => $each!(extreme T, T::greater))),
            (BinaryOp::Add, _) => Some(with_type!($ty, T in words => $each!(exact T, T::wrapping_add))),
            (BinaryOp::Mul, _) => Some(with_type!($ty, T in words => $each!(exact T, T::wrapping_mul))),
            (BinaryOp::Min, _) => Some(with_type!($ty, T in integers => $each!(exact T, T::min))),
            (BinaryOp::Max, _) => Some(with_type!($ty, T in integers => $each!(exact T, T::max))),
            _ => None,
        }
    };
}
pub(super) use by_operation;

pub fn fold(op: BinaryOp, ty: Prim) -> Option<Fold> {
    by_operation!(op, ty, folding)
}

/// A [`Fold`] that sums the products of two operands, which are floats and not empty.
pub fn sum_of_products(ty: Prim) -> Fold {
    with_type!(ty, T in floats => {
        unsafe fn run(call: &Call) {
            // SAFETY: passed on to the caller of the loop.
            unsafe { call.result.cast::<T>().write(tree::sum(call.arg(0), Some(call.arg(1))).expect("there are lanes")) };
        }
        run as Fold
    })
}

/// The lanes that are 1, of a block whose others are 0.
pub fn count_truths(lanes: &[u8]) -> u64 {
    const { assert!(LONGEST_FOLD <= u16::MAX as usize) };
    vectorised!(lanes.iter().fold(0u16, |count, &lane| count.wrapping_add(lane.into()))).into()
}

/// Whether the first operand has a lane that is NaN, or beyond the first lane of the second.
/// Nothing is beyond a NaN.
///
/// # Safety
/// As for a [`Loop`](super::Loop).
pub type Beats = unsafe fn(&Call) -> bool;

pub fn beats(op: BinaryOp, ty: Prim) -> Beats {
    macro_rules! unless_all {
        ($holds:path) => {
            with_type!(ty, T in numbers => {
                unsafe fn run(call: &Call) -> bool {
                    // SAFETY: passed on to the caller.
                    let (lanes, best) = unsafe { (call.arg::<T>(0), call.args[1].cast::<T>().read()) };
                    // A count is as wide as most lanes, and so vectorises better than a `bool`.
                    let within = |count: u32, lane| count.wrapping_add($holds(lane, &best).into());
                    $holds(&best, &best)
                        && vectorised!(lanes.iter().fold(0, within)) != call.n as u32
                }
                run as Beats
            })
        };
    }
    if op == BinaryOp::Min { unless_all!(PartialOrd::ge) } else { unless_all!(PartialOrd::le) }
}

#[inline(always)]
fn locate_lane<T: Copy + PartialOrd>(lanes: &[T], wanted: T) -> usize {
    let hit = |lane: &T| (*lane == wanted) | lane.partial_cmp(lane).is_none();
    // Whole groups are tested without a branch, and only the group with a hit is searched.
    let groups = lanes.as_chunks::<64>().0.iter();
    let missed = groups.take_while(|group| !group.iter().fold(false, |any, lane| any | hit(lane)));
    let start = missed.count() * 64;
    start + lanes[start..].iter().position(hit).expect("the extreme value is one of the lanes")
}

pub fn locate(ty: Prim) -> Locate {
    with_type!(ty, T in numbers => {
        unsafe fn run(call: &Call) -> usize {
            // SAFETY: passed on to the caller.
            let (lanes, wanted) = unsafe { (call.arg::<T>(0), call.args[1].cast::<T>().read()) };
            vectorised!(locate_lane(lanes, wanted))
        }
        run as Locate
    })
}

/// Combines two sets of `n` accumulators of a search into a third, as the reducer would in a dozen steps. Each
/// is a float and its position. The factor is 1 in a search for the greatest, and -1 for the least.
///
/// # Safety
/// Each must have that many lanes, and the third must overlap no other.
pub type Pick = unsafe fn([[*mut u8; 2]; 3], f32, usize);

pub fn pick(ty: Prim) -> Pick {
    with_type!(ty, T in floats => {
        unsafe fn run(sets: [[*mut u8; 2]; 3], factor: f32, n: usize) {
            // SAFETY: passed on to the caller.
            let out = unsafe { std::slice::from_raw_parts_mut(sets[2][0].cast::<T>(), n) };
            // SAFETY: as above.
            vectorised!(out => unsafe {
                let ([[a, at_a], [b, at_b], [_, positions]], factor) = (sets, T::from(factor));
                for (lane, out) in out.iter_mut().enumerate() {
                    let (x, y) = (*a.cast::<T>().add(lane), *b.cast::<T>().add(lane));
                    let (i, j) = (*at_a.cast::<u64>().add(lane), *at_b.cast::<u64>().add(lane));
                    let takes = (y * factor > x * factor) | ((y == x) & (j < i)) | (y.is_nan() & (!x.is_nan() | (j < i)));
                    *out = select_unpredictable(takes, y, x);
                    *positions.cast::<u64>().add(lane) = select_unpredictable(takes, j, i);
                }
            })
        }
        run as Pick
    })
}
