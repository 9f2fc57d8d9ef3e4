//! The accumulators of a variance and of a norm for a block of floats, with the bits that the IR's
//! own way to combine two would give.

use std::mem::MaybeUninit;

use clarray_core::dtype::Prim;
use clarray_core::ir::Statistic;
use num_traits::Float;

use super::tree::{self, Summand};
use crate::registers::MOST_LANES;
use crate::simd::vectorised;

/// A sum of squared deviations, a pivot, and the distance from that to the mean.
type Moments<T> = [T; 3];

#[inline(always)]
fn join<T: Float>(a: Moments<T>, b: Moments<T>, counts: [T; 2]) -> Moments<T> {
    let share = counts[1] / (counts[0] + counts[1]);
    let gap = (b[1] - a[1]) + (b[2] - a[2]);
    let offset = if gap.is_finite() { a[2] + gap * share } else { a[2] };
    [(a[0] + b[0]) + gap * (counts[0] * share) * gap, a[1], offset]
}

/// The root over four nodes of `count` leaves each.
#[inline(always)]
fn join_four<T: Float>(node: impl Fn(usize) -> Moments<T>, count: T) -> Moments<T> {
    join(join(node(0), node(1), [count; 2]), join(node(2), node(3), [count; 2]), [count + count; 2])
}

fn moments<T: Float>(leaves: &[T]) -> [T; 4] {
    #[allow(clippy::eq_op, reason = "it is NaN for an element that is not finite")]
    let leaf = |x: T| [x - x, x, T::zero()];
    // The nodes that are left over at each level come last in the tree, with those of the lowest last
    // of all. So they are joined from the end: each with its siblings, and then with the rest.
    let mut rest: Option<(Moments<T>, T)> = None;
    let mut add_rest = |node: &dyn Fn(usize) -> Moments<T>, len: usize, count: T| {
        let mut prepend = |node: Moments<T>, own: T| {
            rest = Some(rest.map_or((node, own), |(later, theirs)| {
                (join(node, later, [own, theirs]), own + theirs)
            }));
        };
        if len & 1 == 1 {
            prepend(node(len - 1), count);
        }
        if len & 2 == 2 {
            prepend(join(node(len & !3), node((len & !3) + 1), [count; 2]), count + count);
        }
    };
    add_rest(&|at| leaf(leaves[at]), leaves.len(), T::one());

    let mut memory = [[MaybeUninit::<T>::uninit(); MOST_LANES / 3 + 1]; 3];
    let (mut room, fours) =
        (memory.each_mut().map(|field| &mut field[..]), leaves.as_chunks::<4>().0);
    let (mut level, mut count) = (None::<[&[T]; 3]>, T::one());
    let mut len = fours.len();
    while len > 0 {
        let mut nodes =
            room.each_mut().map(|field| field.split_off_mut(..len).expect("there is room"));
        let [spreads, pivots, offsets] = &mut nodes;
        let places = spreads.iter_mut().zip(pivots.iter_mut()).zip(offsets.iter_mut());
        let write = |((spread, pivot), offset): (
            (&mut MaybeUninit<T>, &mut MaybeUninit<T>),
            &mut MaybeUninit<T>,
        ),
                     node: Moments<T>| {
            (*spread, *pivot, *offset) = node.map(MaybeUninit::new).into();
        };
        match level.map(|fields| fields.map(|field| field.as_chunks::<4>().0)) {
            None => vectorised!(for (place, four) in places.zip(fours) {
                write(place, join_four(|k| leaf(four[k]), T::one()));
            }),
            Some([a, b, c]) => {
                vectorised!(for (place, ((a, b), c)) in places.zip(a.iter().zip(b).zip(c)) {
                    write(place, join_four(|k| [a[k], b[k], c[k]], count));
                })
            }
        }
        // SAFETY: each has been written.
        let nodes = nodes.map(|field| unsafe { field.assume_init_ref() });
        count = (count + count) + (count + count);
        add_rest(&|at| nodes.map(|field| field[at]), len, count);
        (level, len) = (Some(nodes), len / 4);
    }
    let ([spread, pivot, offset], count) = rest.expect("a block is not empty");
    [count, spread, pivot, offset]
}

fn squares<T: Float + Summand>(leaves: &[T], limit: T, scale: T) -> [T; 3] {
    let (mut memory, least) = ([MaybeUninit::<T>::uninit(); MOST_LANES], limit.recip());
    let plain = tree::sum(leaves, Some(leaves)).expect("a block is not empty");
    // A sum that small has no large term. A count vectorises better than a `bool`.
    let is_small = |&x: &T| u32::from((x.abs() < least) & (x != T::zero()));
    if plain < limit * limit
        && vectorised!(leaves.iter().map(is_small).fold(0, u32::wrapping_add)) == 0
    {
        return [T::zero(), plain, T::zero()];
    }
    let all = &mut memory[..leaves.len()];
    let mut sum = |scaled: &dyn Fn(T) -> Option<T>| {
        all.iter_mut()
            .zip(leaves)
            .for_each(|(place, &x)| _ = place.write(scaled(x).map_or(T::zero(), |x| x * x)));
        // SAFETY: each has been written.
        tree::sum(unsafe { all.assume_init_ref() }, None).expect("a block is not empty")
    };
    [
        sum(&|x| (x.abs() < least).then(|| x / scale)),
        sum(&|x| (!(x.abs() < least || x.abs() > limit)).then_some(x)),
        sum(&|x| (x.abs() > limit).then(|| x * scale)),
    ]
}

/// Writes the fields of the accumulator of `n` floats.
///
/// # Safety
/// There must be from 1 to [`MOST_LANES`] floats, and a place for each field.
pub unsafe fn statistic(
    statistic: Statistic,
    ty: Prim,
    lanes: *const u8,
    n: usize,
    to: &[*mut u8],
) {
    // SAFETY: passed on to the caller.
    with_type!(ty, T in floats => unsafe {
        let leaves = std::slice::from_raw_parts(lanes.cast::<T>(), n);
        let write = |fields: &[T]| to.iter().zip(fields).for_each(|(place, &field)| place.cast::<T>().write(field));
        match statistic {
            Statistic::Moments => write(&moments(leaves)),
            Statistic::Squares { limit, scale } => write(&squares(leaves, limit as T, scale as T)),
        }
    })
}
