//! Sums of floats by the tree of neighbouring pairs.

use std::mem::MaybeUninit;
use std::ops::{Add, Mul};

use clarray_core::dtype::Prim;

use crate::registers::{LANES, LONGEST_FOLD, MOST_LANES};
use crate::simd::{prefetch, vectorised};

/// Fetches what comes a little after some leaves, so that memory is busy between blocks.
#[inline(always)]
pub fn fetch_ahead<T>(leaves: &[T]) {
    prefetch(leaves.as_ptr().cast::<u8>().wrapping_add(4096), size_of_val(leaves));
}

/// Visits the number of each group of `N` leaves. A long block is taken from four runs in turn, which
/// a core reads faster than one. In a short one, what follows is fetched from each of `runs`.
#[inline(always)]
pub fn for_each_group<T, const N: usize>(runs: [&[T]; 2], mut visit: impl FnMut(usize)) {
    let count = runs[0].len() / N;
    let quarter = if runs[0].len() > MOST_LANES { count / 4 } else { 0 };
    for at in 0..count {
        if quarter == 0 {
            runs.iter().flat_map(|run| run.get(at * N..at * N + N)).for_each(fetch_ahead);
        }
        visit(if at < 4 * quarter { at % 4 * quarter + at / 4 } else { at });
    }
}

/// A float whose sums may have code of their own for some processors.
pub trait Summand: Copy + Add<Output = Self> + Mul<Output = Self> {
    /// Writes the nodes of a higher level for as many of the leaves as it can, and gives the leaves
    /// of one node and the number of nodes. Each leaf is first multiplied by its factor, if it has one.
    fn climb(
        _leaves: &[Self],
        _factors: Option<&[Self]>,
        _nodes: &mut [MaybeUninit<Self>],
    ) -> (usize, usize) {
        (0, 0)
    }
}

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        /// A compiler would put the lanes back in order after each level, and is half as fast.
        mod avx2 {
            use std::arch::x86_64::*;
            use std::mem::MaybeUninit;

            use super::for_each_group;

            /// The vectors of a group of leaves.
            macro_rules! load {
                ($leaves:ident[$group:ident], $factors:ident, [$float:ty; $lanes:literal], $load:ident, $mul:ident) => {{
                    let vectors = |all: &[$float]| {
                        let group = &all[$group * $lanes * $lanes..][..$lanes * $lanes];
                        // SAFETY: the group has so many vectors.
                        std::array::from_fn::<_, $lanes, _>(|at| unsafe { $load(group.as_ptr().add(at * $lanes)) })
                    };
                    let mut own = vectors($leaves);
                    if let Some(factors) = $factors {
                        own.iter_mut().zip(vectors(factors)).for_each(|(own, factor)| *own = $mul(*own, factor));
                    }
                    own
                }};
            }

            #[target_feature(enable = "avx2")]
            pub fn single(leaves: &[f32], factors: Option<&[f32]>, nodes: &mut [MaybeUninit<f32>]) {
                let pairs = |a, b| _mm256_add_ps(_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b));
                for_each_group::<_, 64>([leaves, factors.unwrap_or(&[])], |group| {
                    let nodes = &mut nodes[8 * group..][..8];
                    let [a, b, c, d, e, f, g, h] = load!(leaves[group], factors, [f32; 8], _mm256_loadu_ps, _mm256_mul_ps);
                    let (a, b) = (pairs(pairs(a, b), pairs(c, d)), pairs(pairs(e, f), pairs(g, h)));
                    let halves = [_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b)];
                    // SAFETY: there is room for a vector.
                    unsafe { _mm256_storeu_ps(nodes.as_mut_ptr().cast(), _mm256_add_ps(halves[0], halves[1])) };
                });
            }

            #[target_feature(enable = "avx2")]
            pub fn double(leaves: &[f64], factors: Option<&[f64]>, nodes: &mut [MaybeUninit<f64>]) {
                let pairs = |a, b| _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
                for_each_group::<_, 16>([leaves, factors.unwrap_or(&[])], |group| {
                    let nodes = &mut nodes[4 * group..][..4];
                    let [a, b, c, d] = load!(leaves[group], factors, [f64; 4], _mm256_loadu_pd, _mm256_mul_pd);
                    let (a, b) = (pairs(a, b), pairs(c, d));
                    let halves = [_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b)];
                    // SAFETY: there is room for a vector.
                    unsafe { _mm256_storeu_pd(nodes.as_mut_ptr().cast(), _mm256_add_pd(halves[0], halves[1])) };
                });
            }
        }

        macro_rules! summands {
            ($($float:ty: $climb:ident, $lanes:literal;)*) => {$(
                impl Summand for $float {
                    fn climb(leaves: &[Self], factors: Option<&[Self]>, nodes: &mut [MaybeUninit<Self>]) -> (usize, usize) {
                        if leaves.len() < $lanes * $lanes || !is_x86_feature_detected!("avx2") {
                            return (0, 0);
                        }
                        // SAFETY: the processor has the feature.
                        unsafe { avx2::$climb(leaves, factors, nodes) };
                        ($lanes, leaves.len() / ($lanes * $lanes) * $lanes)
                    }
                }
            )*};
        }
        summands!(f32: single, 8; f64: double, 4;);
    } else {
        impl Summand for f32 {}
        impl Summand for f64 {}
    }
}

/// The root of the tree over up to 8 leaves.
#[inline(always)]
fn few<T: Summand>(leaves: &[T]) -> T {
    let four = |leaves: &[T]| match *leaves {
        [a, b, c, d, ..] => (a + b) + (c + d),
        [a, b, c] => (a + b) + c,
        [a, b] => a + b,
        _ => leaves[0],
    };
    if leaves.len() > 4 { four(leaves) + four(&leaves[4..]) } else { four(leaves) }
}

/// The root of the tree over a block, or over the products of two.
pub fn sum<T: Summand>(lanes: &[T], factors: Option<&[T]>) -> Option<T> {
    /// A call touches each page of its frame, so a short block takes a small one.
    #[inline(never)]
    fn with_room<T: Summand, const NODES: usize>(lanes: &[T], factors: Option<&[T]>) -> Option<T> {
        sum_in(lanes, factors, &mut [MaybeUninit::uninit(); NODES])
    }
    match lanes.len() {
        ..=LANES => with_room::<T, { LANES / 3 + 32 }>(lanes, factors),
        _ => with_room::<T, { LONGEST_FOLD / 3 + 32 }>(lanes, factors),
    }
}

#[inline(never)]
fn sum_in<T: Summand>(
    lanes: &[T],
    mut factors: Option<&[T]>,
    mut room: &mut [MaybeUninit<T>],
) -> Option<T> {
    let mut level = lanes;
    while level.len() > 8 || factors.is_some() {
        let (span, len) = match T::climb(level, factors, room) {
            (_, 0) if factors.is_some() => (4, 0),
            (_, 0) => {
                let fours = level.as_chunks::<4>().0;
                room.iter_mut().zip(fours).for_each(|(node, four)| _ = node.write(few(four)));
                (4, fours.len())
            }
            climbed => climbed,
        };
        let nodes;
        (nodes, room) = room.split_at_mut(level.len().div_ceil(span));
        for (at, (node, leaves)) in
            (len..).zip(nodes[len..].iter_mut().zip(level[len * span..].chunks(span)))
        {
            let products = factors.map(|factors| {
                let mut products = [leaves[0]; 8];
                leaves
                    .iter()
                    .zip(&factors[at * span..])
                    .zip(&mut products)
                    .for_each(|((&a, &b), product)| *product = a * b);
                products
            });
            node.write(few(products.as_ref().map_or(leaves, |products| &products[..leaves.len()])));
        }
        // SAFETY: each has been written.
        (level, factors) = (unsafe { nodes.assume_init_ref() }, None);
    }
    (!level.is_empty()).then(|| few(level))
}

/// The rows that [`add_rows`] makes one of.
pub const ROWS: usize = 8;

/// The first element of some rows, and the elements from one row to the next.
pub type Rows = (*const u8, isize);

/// What each element of a row is multiplied by.
#[derive(Clone, Copy)]
pub enum Factors {
    None,
    OfRows(Rows),
    OfElements(Rows),
}

/// Sums [`ROWS`] rows of `width` products into one.
///
/// # Safety
/// Each must hold its rows, and the result must overlap none.
pub unsafe fn add_products(ty: Prim, terms: Rows, factors: Factors, to: *mut u8, width: usize) {
    with_type!(ty, T in floats => {
        let starts = |(first, step): Rows| std::array::from_fn::<_, ROWS, _>(|row| first.cast::<T>().wrapping_offset(row as isize * step));
        macro_rules! sum {
            (|$row:ident, $at:ident| $term:expr) => {
                // SAFETY: passed on to the caller.
                unsafe {
                    let to = std::slice::from_raw_parts_mut(to.cast::<T>(), width);
                    vectorised!(to => for ($at, sum) in to.iter_mut().enumerate() {
                        let term = |$row: usize| $term;
                        *sum = few(&[term(0), term(1), term(2), term(3), term(4), term(5), term(6), term(7)]);
                    })
                }
            };
        }
        let terms = starts(terms);
        match factors {
            Factors::None => sum!(|row, at| *terms[row].add(at)),
            Factors::OfRows(factors) => {
                // SAFETY: passed on to the caller.
                let factors = starts(factors).map(|factor| unsafe { *factor });
                sum!(|row, at| *terms[row].add(at) * factors[row])
            }
            Factors::OfElements(factors) => {
                let factors = starts(factors);
                sum!(|row, at| *terms[row].add(at) * *factors[row].add(at))
            }
        }
    })
}

/// Sums each so many neighbouring rows of `width` floats, which gives `count` rows.
///
/// # Safety
/// Both must hold their rows, and not overlap.
pub unsafe fn add_rows(ty: Prim, from: *const u8, to: *mut u8, count: usize, width: usize) {
    with_type!(ty, T in floats => {
        const RUN: usize = 64 / size_of::<T>();
        // SAFETY: passed on to the caller.
        let to = unsafe { std::slice::from_raw_parts_mut(to.cast::<T>(), count * width) };
        vectorised!(to => for (number, sums) in to.chunks_exact_mut(width).enumerate() {
            let rows = from.cast::<T>().wrapping_add(number * ROWS * width);
            // SAFETY: passed on to the caller.
            let sum = |i: usize| few(&std::array::from_fn::<T, ROWS, _>(|row| unsafe { *rows.add(row * width + i) }));
            let (runs, rest) = sums.as_chunks_mut::<RUN>();
            for (at, run) in runs.iter_mut().enumerate() {
                // A processor does not foresee reads that go across rows.
                prefetch(rows.wrapping_add(ROWS * (width + at * RUN)).cast(), ROWS * 64);
                *run = std::array::from_fn(|i| sum(at * RUN + i));
            }
            let first = width - rest.len();
            rest.iter_mut().enumerate().for_each(|(i, lane)| *lane = sum(first + i));
        })
    })
}
