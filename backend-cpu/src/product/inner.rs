//! The loops that do a product's multiply-adds.

use clarray_core::unrolled;

use crate::simd::{vectorised, with_fma, with_wide_vectors};

/// The rows of the block that [`add_block`] keeps in registers, and the chains that are interleaved.
pub const ROWS: usize = 6;
pub const CHAINS: usize = 8;

/// A field of a factor.
pub trait Term: Copy + Default {
    const IS_FLOAT: bool;

    /// `self * factor + sum`, rounded once.
    fn add_to(self, factor: Self, sum: Self) -> Self;
    fn negated(self) -> Self;
}

macro_rules! terms {
    ($($type:ty, $is_float:literal: |$a:ident, $b:ident, $c:ident| $add:expr, $negated:expr;)*) => {$(
        impl Term for $type {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn add_to(self, $b: Self, $c: Self) -> Self {
                let $a = self;
                $add
            }

            #[inline(always)]
            fn negated(self) -> Self {
                let $a = self;
                $negated
            }
        }
    )*};
}

terms! {
    f32, true: |a, b, c| a.mul_add(b, c), -a;
    f64, true: |a, b, c| a.mul_add(b, c), -a;
    u32, false: |a, b, c| a.wrapping_mul(b).wrapping_add(c), a.wrapping_neg();
    u64, false: |a, b, c| a.wrapping_mul(b).wrapping_add(c), a.wrapping_neg();
}

/// Evaluates `$body` with `$t` as the Rust type of a product's fields.
macro_rules! with_term {
    ($prim:expr, $t:ident => $body:expr) => {
        crate::ops::with_type!($prim, $t in [F32 f32, F64 f64, U32 u32, U64 u64] => $body)
    };
}
pub(super) use with_term;

/// Factors in memory, with their steps from row to row and from column to column.
#[derive(Clone, Copy)]
pub struct Matrix<T> {
    pub first: *const T,
    pub steps: [isize; 2],
}

impl<T> Matrix<T> {
    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> *const T {
        self.first.wrapping_offset(row as isize * self.steps[0] + column as isize * self.steps[1])
    }
}

/// The operands of [`add_block`], which must all be valid.
#[derive(Clone, Copy)]
pub struct Blocks<T> {
    pub terms: usize,
    /// The left factors, with their strides from row to row and from term to term.
    pub left: *const T,
    pub strides: [usize; 2],
    /// A row of right factors for each term.
    pub right: *const T,
    pub sums: *mut T,
    pub pitch: usize,
    /// Whether the sums start from zero, whatever their memory holds.
    pub is_first: bool,
}

/// Adds a term to a vector of sums. If `IS_NATIVE`, the caller has the instructions for vectors of this size.
/// They are named, since the compiler finds them only at `opt-level = 3`, and not always then.
#[inline(always)]
unsafe fn add_to_vector<T: Term, const LANES: usize, const IS_NATIVE: bool>(
    own: T,
    factors: [T; LANES],
    mut sums: [T; LANES],
) -> [T; LANES] {
    #[cfg(target_arch = "x86_64")]
    if IS_NATIVE && T::IS_FLOAT {
        use std::arch::x86_64::*;
        use std::mem::transmute_copy as cast;
        macro_rules! by {
            ($fma:ident, $splat:ident) => {
                // SAFETY: the instructions are passed on to the caller, and each type is cast to its like.
                return unsafe { cast(&$fma($splat(cast(&own)), cast(&factors), cast(&sums))) }
            };
        }
        match (size_of::<T>(), LANES) {
            (4, 8) => by!(_mm256_fmadd_ps, _mm256_set1_ps),
            (8, 4) => by!(_mm256_fmadd_pd, _mm256_set1_pd),
            (4, 16) => by!(_mm512_fmadd_ps, _mm512_set1_ps),
            (8, 8) => by!(_mm512_fmadd_pd, _mm512_set1_pd),
            _ => {}
        }
    }
    for lane in 0..LANES {
        sums[lane] = own.add_to(factors[lane], sums[lane]);
    }
    sums
}

/// Adds terms to [`ROWS`] rows of `VECTORS * LANES` sums.
#[inline(always)]
unsafe fn add_block<T: Term, const VECTORS: usize, const LANES: usize, const IS_NATIVE: bool>(
    blocks: &Blocks<T>,
) {
    const { assert!(ROWS == 6 && VECTORS <= 4) };
    let Blocks { terms, left, strides, right, sums, pitch, is_first } = *blocks;
    let row = move |row: usize| sums.wrapping_add(row * pitch).cast::<[[T; LANES]; VECTORS]>();
    let mut block = [[[T::default(); LANES]; VECTORS]; ROWS];
    // SAFETY: passed on to the caller.
    unsafe {
        if !is_first {
            unrolled!(ROW in [0 1 2 3 4 5] < ROWS => block[ROW] = *row(ROW));
        }
        for k in 0..terms {
            let factors = *right.cast::<[[T; LANES]; VECTORS]>().wrapping_add(k);
            unrolled!(ROW in [0 1 2 3 4 5] < ROWS => {
                let (own, sums) = (*left.wrapping_add(ROW * strides[0] + k * strides[1]), &mut block[ROW]);
                unrolled!(AT in [0 1 2 3] < VECTORS => {
                    sums[AT] = add_to_vector::<T, LANES, IS_NATIVE>(own, factors[AT], sums[AT]);
                });
            });
        }
        unrolled!(ROW in [0 1 2 3 4 5] < ROWS => *row(ROW) = block[ROW]);
    }
}

/// [`add_block`] for rows of two vectors of 32 bytes.
pub unsafe fn add_narrow_block<T: Term, const LANES: usize>(blocks: &Blocks<T>) {
    // SAFETY: passed on to the caller. The first runs with AVX2 and `fma`.
    unsafe {
        with_fma(
            #[inline(always)]
            || add_block::<T, 2, LANES, true>(blocks),
            #[inline(always)]
            || add_block::<T, 2, LANES, false>(blocks),
        )
    }
}

/// [`add_block`] for rows of four vectors of 64 bytes, which the processor must have.
pub unsafe fn add_wide_block<T: Term, const LANES: usize>(blocks: &Blocks<T>) {
    // SAFETY: passed on to the caller.
    unsafe {
        with_wide_vectors(
            #[inline(always)]
            || add_block::<T, 4, LANES, true>(blocks),
        )
    }
}

/// Adds one term to each sum, or subtracts it. One of the factors may be a single one for all.
pub fn add_lanes<T: Term>(sums: &mut [T], [left, right]: [&[T]; 2], is_negative: bool) {
    if let ([one], all) | (all, [one]) = (left, right) {
        let one = if is_negative { one.negated() } else { *one };
        return vectorised!(sums => sums.iter_mut().zip(all).for_each(|(sum, &it)| *sum = one.add_to(it, *sum)));
    }
    vectorised!(sums => for ((sum, &a), &b) in sums.iter_mut().zip(left).zip(right) {
        *sum = if is_negative { a.negated() } else { a }.add_to(b, *sum);
    })
}

/// Adds `terms` to each chain's sum, from its own runs of left and right factors.
pub unsafe fn add_chains<T: Term>(
    sums: &mut [T; CHAINS],
    runs: &[[*const T; 2]; CHAINS],
    terms: usize,
) {
    // SAFETY: passed on to the caller.
    vectorised!(sums => unsafe {
        let mut own = *sums;
        // Loads bound it, so a run that all the chains share is read once.
        match (0..2).find(|&side| runs.iter().all(|pair| pair[side] == runs[0][side])) {
            Some(side) => {
                let (shared, others) = (runs[0][side], runs.map(|pair| pair[1 - side]));
                for k in 0..terms {
                    let factor = shared.add(k).read();
                    own.iter_mut().zip(others).for_each(|(sum, it)| *sum = it.add(k).read().add_to(factor, *sum));
                }
            }
            None => for k in 0..terms {
                for (sum, [left, right]) in own.iter_mut().zip(runs) {
                    *sum = left.add(k).read().add_to(right.add(k).read(), *sum);
                }
            },
        }
        *sums = own;
    })
}
