//! Loops that reduce a block of lanes to one value, for the operations that have such a loop.

use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;
use fearless_simd::{Level, dispatch};

use super::Call;
use super::float::Extremes;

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
    let mut runs = [neutral; WIDTH];
    for group in groups {
        for i in 0..WIDTH {
            runs[i] = f(runs[i], group[i]);
        }
    }
    // A copy takes the lanes that are indexed at run time, so that `runs` stays in registers.
    let mut tree = runs;
    for (run, &lane) in tree.iter_mut().zip(rest) {
        *run = f(*run, lane);
    }
    let mut width = WIDTH;
    while width > 1 {
        width /= 2;
        for i in 0..width {
            tree[i] = f(tree[i], tree[i + width]);
        }
    }
    tree[0]
}

macro_rules! folding {
    ($t:ty, $f:expr) => {{
        unsafe fn run(call: &Call) {
            const WIDTH: usize = if size_of::<$t>() == 8 { 32 } else { 64 };
            // SAFETY: passed on to the caller of the loop.
            unsafe {
                let (lanes, neutral) = (call.arg::<$t>(0), call.args[1].cast::<$t>().read());
                let folded = dispatch!(Level::new(), _ => fold_lanes::<$t, WIDTH>(lanes, neutral, $f));
                call.result.cast::<$t>().write(folded);
            }
        }
        run as Fold
    }};
}

pub fn fold(op: BinaryOp, ty: Prim) -> Option<Fold> {
    Some(match (op, ty.is_float()) {
        (BinaryOp::Add, true) => with_type!(ty, T in floats => folding!(T, |a, b| a + b)),
        (BinaryOp::Mul, true) => with_type!(ty, T in floats => folding!(T, |a, b| a * b)),
        (BinaryOp::Min, true) => with_type!(ty, T in floats => folding!(T, T::lesser)),
        (BinaryOp::Max, true) => with_type!(ty, T in floats => folding!(T, T::greater)),
        (BinaryOp::Add, false) => with_type!(ty, T in words => folding!(T, T::wrapping_add)),
        (BinaryOp::Min, false) => with_type!(ty, T in integers => folding!(T, T::min)),
        (BinaryOp::Max, false) => with_type!(ty, T in integers => folding!(T, T::max)),
        _ => return None,
    })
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
            dispatch!(Level::new(), _ => locate_lane(lanes, wanted))
        }
        run as Locate
    })
}
