//! The accumulators of a variance, a norm and a product for a block of floats, with the bits that the
//! IR's own way to combine two would give.

use std::mem::MaybeUninit;

use clarray_core::dtype::Prim;
use clarray_core::ir::Statistic;

use super::moments::moments;
use super::product::product;
use super::tree;
use crate::registers::LONGEST_FOLD;
use crate::simd::vectorised;
use crate::vectors::Part;

fn squares<T: Part>(leaves: &[T], limit: T, scale: T) -> [T; 3] {
    let least = limit.recip();
    let plain = tree::sum(leaves, Some(leaves)).expect("a block is not empty");
    // A sum that small has no large term. A count vectorises better than a `bool`.
    let is_small = |&x: &T| u32::from((x.abs() < least) & (x != T::zero()));
    if plain < limit * limit
        && vectorised!(leaves.iter().map(is_small).fold(0, u32::wrapping_add)) == 0
    {
        return [T::zero(), plain, T::zero()];
    }
    scaled_squares(leaves, limit, scale)
}

#[cold]
#[inline(never)]
fn scaled_squares<T: Part>(leaves: &[T], limit: T, scale: T) -> [T; 3] {
    let (mut memory, least) = ([MaybeUninit::<T>::uninit(); LONGEST_FOLD], limit.recip());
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
/// There must be from 1 to [`LONGEST_FOLD`] floats, and a place for each field.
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
            Statistic::Product => {
                let (mantissa, exponent) = product(leaves);
                write(&[mantissa]);
                to[1].cast::<i64>().write(exponent)
            }
        }
    })
}
