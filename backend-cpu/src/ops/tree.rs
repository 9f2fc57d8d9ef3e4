//! Sums of floats by the tree of neighbouring pairs.

use std::mem::MaybeUninit;
use std::ops::{Add, Mul};

use clarray_core::dtype::Prim;

use crate::registers::{LANES, LONGEST_FOLD, MOST_LANES};
use crate::simd::{prefetch, vectorised};

/// The most nodes above the leaves of one block.
const MOST_NODES: usize = LONGEST_FOLD / 3 + 32;

/// The bytes from what is read to what is fetched.
const AHEAD: usize = 4096;

/// Fetches what comes a little after some leaves, so that memory is busy between blocks.
#[inline(always)]
pub fn fetch_ahead<T>(leaves: &[T]) {
    prefetch(leaves.as_ptr().cast::<u8>().wrapping_add(AHEAD), size_of_val(leaves));
}

/// Visits the number of each group of `N` leaves. A long block is taken from four runs in turn, which
/// a core reads faster than one. In a short one, what follows is fetched from each of `runs`.
#[inline(always)]
pub fn for_each_group<T, const N: usize>(runs: [&[T]; 2], mut visit: impl FnMut(usize)) {
    let count = runs[0].len() / N;
    let quarter = if runs[0].len() > MOST_LANES { count / 4 } else { 0 };
    let ahead = runs.map(|run| if run.is_empty() { runs[0] } else { run }.as_ptr());
    for at in 0..count {
        for run in ahead.iter().filter(|_| quarter == 0) {
            prefetch(
                run.wrapping_add(at * N).cast::<u8>().wrapping_add(AHEAD),
                size_of::<[T; N]>(),
            );
        }
        visit(if at < 4 * quarter { at % 4 * quarter + at / 4 } else { at });
    }
}

/// Some leaves, what each is multiplied by, and room for the nodes above them.
pub struct Tree<'a, T> {
    leaves: &'a [T],
    factors: Option<&'a [T]>,
    room: &'a mut [MaybeUninit<T>],
}

/// A float whose sums may have code of their own for some processors.
pub trait Summand: Copy + Add<Output = Self> + Mul<Output = Self> {
    /// Writes the nodes of a higher level for as many leaves as it can, in trees of one size. It gives
    /// the leaves of one node and the number of nodes.
    fn climb(_trees: &mut [Tree<'_, Self>]) -> (usize, usize) {
        (0, 0)
    }
}

cfg_if::cfg_if! {
    if #[cfg(target_arch = "x86_64")] {
        /// A compiler would put the lanes back in order after each level, and is half as fast.
        mod avx2 {
            use std::arch::x86_64::*;

            use super::{ABREAST, Tree, for_each_group};

            /// Where a tree's leaves, factors and room start.
            type Starts<T> = (*const T, Option<*const T>, *mut T);

            impl<T> Tree<'_, T> {
                /// It must have so many leaves.
                #[inline(always)]
                fn starts(&mut self, len: usize) -> Starts<T> {
                    let factors = self.factors.map(|factors| factors[..len].as_ptr());
                    (self.leaves[..len].as_ptr(), factors, self.room[..len / (32 / size_of::<T>())].as_mut_ptr().cast())
                }
            }

            /// Writes the vector of nodes that `$nodes` makes from each square of leaves.
            macro_rules! climb {
                ($trees:ident, [$float:ty; $lanes:literal], $load:ident $mul:ident $store:ident, |$square:pat_param| $nodes:expr) => {{
                    const SQUARE: usize = $lanes * $lanes;
                    // With tests of bounds it would be too long to be inlined.
                    let climb = |(leaves, factors, room): Starts<$float>, group: usize| {
                        // SAFETY: each tree has this group, and room for a vector of nodes above it.
                        let vectors = |all: *const $float| unsafe {
                            std::array::from_fn::<_, $lanes, _>(|at| $load(all.add(group * SQUARE + at * $lanes)))
                        };
                        let mut own = vectors(leaves);
                        if let Some(factors) = factors.map(vectors) {
                            own = std::array::from_fn(|at| $mul(own[at], factors[at]));
                        }
                        let $square = own;
                        let nodes = $nodes;
                        // SAFETY: as above.
                        unsafe { $store(room.add(group * $lanes), nodes) };
                    };
                    let len = $trees[0].leaves.len();
                    match $trees {
                        [tree] => {
                            let (runs, starts) = ([tree.leaves, tree.factors.unwrap_or(&[])], tree.starts(len));
                            for_each_group::<_, SQUARE>(runs, |group| climb(starts, group))
                        }
                        all => {
                            let all: &mut [_; ABREAST] = all.try_into().expect("they are one or so many");
                            let starts = all.each_mut().map(|tree| tree.starts(len));
                            (0..len / SQUARE).for_each(|group| starts.iter().for_each(|&own| climb(own, group)));
                        }
                    }
                }};
            }

            #[target_feature(enable = "avx2")]
            pub fn single(trees: &mut [Tree<'_, f32>]) {
                let pairs = |a, b| _mm256_add_ps(_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b));
                climb!(trees, [f32; 8], _mm256_loadu_ps _mm256_mul_ps _mm256_storeu_ps, |[a, b, c, d, e, f, g, h]| {
                    let (a, b) = (pairs(pairs(a, b), pairs(c, d)), pairs(pairs(e, f), pairs(g, h)));
                    _mm256_add_ps(_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b))
                })
            }

            #[target_feature(enable = "avx2")]
            pub fn double(trees: &mut [Tree<'_, f64>]) {
                let pairs = |a, b| _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
                climb!(trees, [f64; 4], _mm256_loadu_pd _mm256_mul_pd _mm256_storeu_pd, |[a, b, c, d]| {
                    let (a, b) = (pairs(a, b), pairs(c, d));
                    _mm256_add_pd(_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b))
                })
            }
        }

        macro_rules! summands {
            ($($float:ty: $climb:ident, $lanes:literal;)*) => {$(
                impl Summand for $float {
                    fn climb(trees: &mut [Tree<'_, Self>]) -> (usize, usize) {
                        let groups = trees[0].leaves.len() / ($lanes * $lanes);
                        if groups == 0 || !is_x86_feature_detected!("avx2") {
                            return (0, 0);
                        }
                        // SAFETY: the processor has the feature.
                        unsafe { avx2::$climb(trees) };
                        ($lanes, groups * $lanes)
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
        root(Tree { leaves: lanes, factors, room: &mut [MaybeUninit::uninit(); NODES] }, None)
    }
    match lanes.len() {
        ..=LANES => with_room::<T, { LANES / 3 + 32 }>(lanes, factors),
        _ => with_room::<T, MOST_NODES>(lanes, factors),
    }
}

/// The rows that [`sum_rows`] takes at once.
pub const ABREAST: usize = 4;

/// Sums rows of `len` floats, or of their products with other rows. A core reads several runs of memory
/// at once faster than one.
///
/// # Safety
/// The rows must be valid, `len` must be from 1 to [`LONGEST_FOLD`], and `to` must have room for the sums.
pub unsafe fn sum_rows(
    ty: Prim,
    rows: [(*const u8, Option<*const u8>); ABREAST],
    len: usize,
    to: *mut u8,
) {
    with_type!(ty, T in floats => {
        // SAFETY: passed on to the caller.
        let run = |first: *const u8| unsafe { std::slice::from_raw_parts(first.cast::<T>(), len) };
        let (mut rooms, mut rows) = ([[MaybeUninit::uninit(); MOST_NODES]; ABREAST], rows.into_iter());
        let mut trees = rooms.each_mut().map(|room| {
            let (leaves, factors) = rows.next().expect("there are as many");
            Tree { leaves: run(leaves), factors: factors.map(run), room }
        });
        let climbed = T::climb(&mut trees);
        let sums = trees.map(|tree| root(tree, Some(climbed)).expect("it is not empty"));
        // SAFETY: passed on to the caller.
        unsafe { to.cast::<[T; ABREAST]>().write(sums) };
    })
}

/// `climbed` is what [`Summand::climb`] gave, if that has been called for the leaves.
#[inline(never)]
fn root<T: Summand>(tree: Tree<'_, T>, mut climbed: Option<(usize, usize)>) -> Option<T> {
    let Tree { leaves: mut level, mut factors, mut room } = tree;
    while level.len() > 8 || factors.is_some() {
        let climb = || T::climb(&mut [Tree { leaves: level, factors, room }]);
        let (span, len) = match climbed.take().unwrap_or_else(climb) {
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

/// The first element of each of so many rows.
pub type Rows = [*const u8; ROWS];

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
        let starts = |rows: Rows| rows.map(|row| row.cast::<T>());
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
