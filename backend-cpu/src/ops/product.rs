//! The product of a block of floats, with the bits of a tree whose exponents are kept apart.
//!
//! Scaling by a power of two changes no rounding. So a level of the tree is scaled only if a product leaves the normal range.

use std::mem::{MaybeUninit, swap};

use super::tree::with_room;
use crate::registers::{LANES, LONGEST_FOLD};
use crate::simd::vectorised;
use crate::vectors::Part;

/// Multiplies neighbours, and says whether every product is normal. An odd node moves up as it is.
fn multiply<T: Part>(nodes: &[T], above: &mut [T]) -> bool {
    let (pairs, odd) = nodes.as_chunks::<2>();
    above[pairs.len()..].copy_from_slice(odd);
    vectorised!(above => above.iter_mut().zip(pairs).fold(0u32, |strays, (product, &[a, b])| {
        *product = a * b;
        let is_normal = (product.abs() > T::min_positive_value()) & (product.abs() <= T::max_value());
        strays | u32::from(!is_normal)
    })) == 0
}

/// The mantissa and the exponent of a float. Zero, infinity and NaN stay as they are.
#[inline(always)]
pub fn split<T: Part>(x: T) -> (T, i64) {
    let (fraction, half) = (T::min_positive_value().bits().trailing_zeros(), T::of(0.5).bits());
    let (mask, is_subnormal) = (T::infinity().bits(), x.abs() < T::min_positive_value());
    let bits = if is_subnormal { x * T::epsilon().recip() } else { x }.bits();
    let stored = ((bits & mask) >> fraction) as i64 - (half >> fraction) as i64;
    let exponent = stored - i64::from(is_subnormal) * i64::from(fraction);
    let is_ordinary = (x.abs() <= T::max_value()) & (x != T::zero());
    if is_ordinary { (T::with_bits(bits & !mask | half), exponent) } else { (x, 0) }
}

/// Makes a mantissa of each node, and gives the sum of their exponents.
fn scale<T: Part>(nodes: &mut [T]) -> i64 {
    vectorised!(nodes => nodes.iter_mut().fold(0, |sum, node| {
        let exponent;
        (*node, exponent) = split(*node);
        sum + exponent
    }))
}

/// The mantissa and the exponent of the product of from 1 to [`LONGEST_FOLD`] leaves.
pub fn product<T: Part>(leaves: &[T]) -> (T, i64) {
    with_room::<T, _, { LANES / 2 * 3 }, { LONGEST_FOLD / 2 * 3 }>(leaves.len(), |room| {
        root(leaves, room)
    })
}

#[inline(never)]
fn root<T: Part>(leaves: &[T], memory: &mut [MaybeUninit<T>]) -> (T, i64) {
    let ((nodes, spare), half) = (memory.split_at_mut(leaves.len()), leaves.len().div_ceil(2));
    let mut nodes = nodes.write_copy_of_slice(leaves);
    let (mut spare, mut exponent) = (spare[..half].write_copy_of_slice(&leaves[..half]), 0);
    while nodes.len() > 1 {
        spare = &mut spare[..nodes.len().div_ceil(2)];
        if !multiply(nodes, spare) {
            exponent += scale(nodes);
            multiply(nodes, spare);
        }
        swap(&mut nodes, &mut spare);
    }
    exponent += scale(nodes);
    (nodes[0], exponent)
}
