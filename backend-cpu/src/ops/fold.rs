//! Loops that reduce a block of lanes to one value, for the operations that have such a loop.

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;

use super::Call;
use super::float::Extremes;
use crate::simd::vectorised;

/// A [`Loop`](super::Loop) from the lanes of its first operand, and the neutral value in the
/// first lane of its second, to a single result.
pub type Fold = unsafe fn(&Call);

/// The first of the lanes of the first operand that is NaN or equals the first lane of the second.
///
/// # Safety
/// As for a [`Loop`](super::Loop), and there must be such a lane.
pub type Locate = unsafe fn(&Call) -> usize;

/// Combines `WIDTH` interleaved runs and then those as a tree. `WIDTH` does not follow the
/// instruction set, so the result is the same on every CPU.
#[inline(always)]
fn fold_lanes<T: Copy, const WIDTH: usize>(lanes: &[T], neutral: T, f: impl Fn(T, T) -> T) -> T {
    let (groups, rest) = lanes.as_chunks::<WIDTH>();
    let mut tree = [neutral; WIDTH];
    // No more than 16 values are combined in a row.
    for groups in groups.chunks(16) {
        let mut runs = [neutral; WIDTH];
        for group in groups {
            (0..WIDTH).for_each(|i| runs[i] = f(runs[i], group[i]));
        }
        (0..WIDTH).for_each(|i| tree[i] = f(tree[i], runs[i]));
    }
    for (run, &lane) in tree.iter_mut().zip(rest) {
        *run = f(*run, lane);
    }
    // Spelled out, so that each level has a fixed length.
    let mut halve = |width: usize| {
        if width < WIDTH {
            (0..width).for_each(|i| tree[i] = f(tree[i], tree[i + width]));
        }
    };
    halve(32);
    halve(16);
    halve(8);
    halve(4);
    halve(2);
    halve(1);
    tree[0]
}

macro_rules! folding {
    ($t:ty, $f:expr) => {{
        unsafe fn run(call: &Call) {
            const WIDTH: usize = if size_of::<$t>() == 8 { 32 } else { 64 };
            // SAFETY: passed on to the caller of the loop.
            unsafe {
                let (lanes, neutral) = (call.arg::<$t>(0), call.args[1].cast::<$t>().read());
                let folded = vectorised!(fold_lanes::<$t, WIDTH>(lanes, neutral, $f));
                call.result.cast::<$t>().write(folded);
            }
        }
        run as Fold
    }};
}

/// What `$each!` makes of a type and a function, for the operations that have such loops.
macro_rules! by_operation {
    ($op:expr, $ty:expr, $each:ident) => {
        match ($op, $ty.is_float()) {
            (BinaryOp::Add, true) => Some(with_type!($ty, T in floats => $each!(T, |a, b| a + b))),
            (BinaryOp::Mul, true) => Some(with_type!($ty, T in floats => $each!(T, |a, b| a * b))),
            (BinaryOp::Min, true) => Some(with_type!($ty, T in floats => $each!(T, T::lesser))),
            (BinaryOp::Max, true) => Some(with_type!($ty, T in floats => $each!(T, T::greater))),
            (BinaryOp::Add, _) => Some(with_type!($ty, T in words => $each!(T, T::wrapping_add))),
            (BinaryOp::Mul, _) => Some(with_type!($ty, T in words => $each!(T, T::wrapping_mul))),
            (BinaryOp::Min, _) => Some(with_type!($ty, T in integers => $each!(T, T::min))),
            (BinaryOp::Max, _) => Some(with_type!($ty, T in integers => $each!(T, T::max))),
            _ => None,
        }
    };
}
pub(super) use by_operation;

pub fn fold(op: BinaryOp, ty: Prim) -> Option<Fold> {
    by_operation!(op, ty, folding)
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
