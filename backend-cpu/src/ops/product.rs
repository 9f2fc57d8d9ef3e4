//! The product of a block of floats, with the bits of a tree whose exponents are kept apart.
//!
//! Scaling by a power of two changes no rounding. So a level of the tree is scaled only if a product leaves the normal range.

use std::mem::{MaybeUninit, swap};

use crate::registers::LONGEST_FOLD;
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

/// Makes a mantissa of each node, and gives the sum of their exponents. Zero, infinity and NaN stay as they are.
fn scale<T: Part>(nodes: &mut [T]) -> i64 {
    let (fraction, half) = (T::min_positive_value().bits().trailing_zeros(), T::of(0.5).bits());
    let (mask, lift) = (T::infinity().bits(), T::epsilon().recip());
    vectorised!(nodes => nodes.iter_mut().fold(0, |sum, node| {
        let is_subnormal = node.abs() < T::min_positive_value();
        let bits = if is_subnormal { *node * lift } else { *node }.bits();
        let stored = ((bits & mask) >> fraction) as i64 - (half >> fraction) as i64;
        let is_ordinary = (node.abs() <= T::max_value()) & (*node != T::zero());
        *node = if is_ordinary { T::with_bits(bits & !mask | half) } else { *node };
        sum + if is_ordinary { stored - i64::from(is_subnormal) * i64::from(fraction) } else { 0 }
    }))
}

/// The mantissa and the exponent of the product of from 1 to [`LONGEST_FOLD`] leaves.
pub fn product<T: Part>(leaves: &[T]) -> (T, i64) {
    let mut memory = [MaybeUninit::<T>::uninit(); LONGEST_FOLD / 2 * 3];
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
