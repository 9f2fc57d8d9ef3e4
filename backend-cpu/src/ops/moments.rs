//! The accumulator of a variance for a block of floats, with the bits that the IR's own way to
//! combine two would give.

use std::mem::MaybeUninit;

use clarray_core::unrolled;

use crate::registers::LONGEST_FOLD;
use crate::simd::with_fma;
use crate::vectors::{Part, Plain, Vector, WIDEST};

/// A sum of squared deviations, a pivot, and the distance from that to the mean.
type Moments<V> = [V; 3];
type Scalar<T> = Plain<T, 1>;

/// `share` is the later node's part of all the leaves, and `count` the leaves of the earlier.
#[inline(always)]
fn join<V: Vector>(a: Moments<V>, b: Moments<V>, count: V, share: V) -> Moments<V> {
    let gap = (b[1] - a[1]) + (b[2] - a[2]);
    [(a[0] + b[0]) + gap * (count * share) * gap, a[1], gap.if_finite([a[2] + gap * share, a[2]])]
}

#[inline(always)]
#[allow(clippy::eq_op, reason = "it is NaN for an element that is not finite")]
pub fn leaf<V: Vector>(x: V) -> Moments<V> {
    [x - x, x, x.constant(0.0)]
}

/// The root over the first `n` nodes, of `count` leaves each.
#[inline(always)]
pub fn join_all<V: Vector>(mut nodes: [Moments<V>; WIDEST], n: usize, count: V) -> Moments<V> {
    unrolled!(AT in [0 1 2 3 4 5 6] < WIDEST => {
        let (gap, first) = [(1, 0), (1, 2), (1, 4), (1, 6), (2, 0), (2, 4), (4, 0)][AT];
        if first + gap < n {
            let later = gap.min(n - first - gap) as f64;
            let share = count.constant(later / (gap as f64 + later));
            nodes[first] = join(nodes[first], nodes[first + gap], count * count.constant(gap as f64), share);
        }
    });
    nodes[0]
}

/// The root over a power of two of leaves, of which each lane takes a run of at least [`WIDEST`].
///
/// # Safety
/// The processor must have the vector's instructions.
#[inline(always)]
unsafe fn by_lanes<T: Part, V: Vector<Part = T>>(leaves: &[T]) -> Moments<Scalar<T>> {
    // SAFETY: passed on to the caller.
    let (one, run) = (unsafe { V::splat(T::one()) }, leaves.len() / V::WIDTH);
    // The nodes that wait for a later sibling, by their level.
    let mut waiting = [MaybeUninit::<Moments<V>>::uninit(); LONGEST_FOLD.ilog2() as usize];
    let mut node = leaf(one);
    for step in 0..run / WIDEST {
        let mut nodes = [node; WIDEST];
        for first in (0..WIDEST).step_by(V::WIDTH) {
            let mut rows = [one; WIDEST];
            unrolled!(LANE in [0 1 2 3 4 5 6 7] < V::WIDTH => {
                // SAFETY: the lane's run has these floats.
                rows[LANE] = unsafe { leaves.as_ptr().add(LANE * run + step * WIDEST + first).cast::<V>().read_unaligned() };
            });
            let columns = V::transposed(rows);
            unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => nodes[first + AT] = leaf(columns[AT]));
        }
        let (mut count, levels) = (one.constant(WIDEST as f64), step.trailing_ones() as usize);
        node = join_all(nodes, WIDEST, one);
        for earlier in &waiting[..levels] {
            // SAFETY: an earlier step left a node at each level where this one's number has a bit.
            node = join(unsafe { earlier.assume_init() }, node, count, one.constant(0.5));
            count = count + count;
        }
        waiting[levels].write(node);
    }
    // SAFETY: a vector is its floats.
    let lanes = unsafe { std::slice::from_raw_parts(node.as_ptr().cast::<T>(), 3 * V::WIDTH) };
    let nodes = std::array::from_fn(|at| {
        [0, 1, 2].map(|field| Plain([lanes[field * V::WIDTH + at % V::WIDTH]]))
    });
    join_all(nodes, V::WIDTH, Plain([T::of(run as f64)]))
}

fn root<T: Part>(leaves: &[T]) -> Moments<Scalar<T>> {
    let len = leaves.len();
    if len == 1 {
        return leaf(Plain([leaves[0]]));
    }
    if let Ok(leaves) = <[T; WIDEST]>::try_from(leaves) {
        return join_all(leaves.map(|x| leaf(Plain([x]))), WIDEST, Plain([T::one()]));
    }
    if len.is_power_of_two() && len >= WIDEST * T::Plain::WIDTH {
        let root = std::cell::Cell::new([Plain([T::zero()]); 3]);
        // SAFETY: every processor has the plain vectors, and the others are used only where they exist.
        let plain = || root.set(unsafe { by_lanes::<T, T::Plain>(leaves) });
        match len >= WIDEST * T::Fused::WIDTH {
            // SAFETY: as above.
            true => with_fma(
                #[inline(always)]
                || root.set(unsafe { by_lanes::<T, T::Fused>(leaves) }),
                plain,
            ),
            false => plain(),
        }
        return root.get();
    }
    let (earlier, later) = leaves.split_at(1 << (len - 1).ilog2());
    let [count, rest] = [earlier, later].map(|part| T::of(part.len() as f64));
    join(root(earlier), root(later), Plain([count]), Plain([rest / (count + rest)]))
}

/// The count of some leaves, which is not 0, and their [`Moments`].
pub fn moments<T: Part>(leaves: &[T]) -> [T; 4] {
    let [spread, pivot, offset] = root(leaves).map(|field| field.0[0]);
    [T::of(leaves.len() as f64), spread, pivot, offset]
}
