//! Sums of floats by the tree of neighbouring pairs.

use std::cell::Cell;
use std::mem::MaybeUninit;

use clarray_core::dtype::Prim;
use clarray_core::unrolled;

use crate::registers::{LANES, LONGEST_FOLD, MOST_LANES};
use crate::simd::{prefetch, vectorised};
use crate::vectors::{Part, Vector, WIDEST, with_vectors};

/// The most nodes above the leaves of one block.
const MOST_NODES: usize = LONGEST_FOLD / 3 + 32;

/// The bytes from what is read to what is fetched.
const AHEAD: usize = 4096;

/// Fetches what comes a little after some leaves, so that memory is busy between blocks.
#[inline(always)]
pub fn fetch_ahead<T>(leaves: &[T]) {
    prefetch(leaves.as_ptr().cast::<u8>().wrapping_add(AHEAD), size_of_val(leaves));
}

/// Visits the number of each group of `len` leaves. A long block is taken from four runs in turn, which
/// a core reads faster than one. In a short one, what follows is fetched from each of `runs`.
#[inline(always)]
pub fn for_each_group<T>(runs: [&[T]; 2], len: usize, mut visit: impl FnMut(usize)) {
    let count = runs[0].len() / len;
    let quarter = if runs[0].len() > MOST_LANES { count / 4 } else { 0 };
    let ahead = runs.map(|run| if run.is_empty() { runs[0] } else { run }.as_ptr());
    for at in 0..count {
        for run in ahead.iter().filter(|_| quarter == 0) {
            prefetch(
                run.wrapping_add(at * len).cast::<u8>().wrapping_add(AHEAD),
                len * size_of::<T>(),
            );
        }
        visit(if at < 4 * quarter { at % 4 * quarter + at / 4 } else { at });
    }
}

/// The nodes above some vectors of leaves, or of their products with others. `run` gives each by its number.
#[inline(always)]
unsafe fn nodes<V: Vector>(run: impl Fn(usize) -> (*const V::Part, Option<*const V::Part>)) -> V {
    // SAFETY: passed on to the caller, who has the instructions for such vectors.
    unsafe {
        let mut square = [V::splat(Part::of(0.0)); WIDEST];
        unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => {
            let (leaves, factors) = run(AT);
            square[AT] = leaves.cast::<V>().read_unaligned();
            if let Some(factors) = factors {
                square[AT] = square[AT] * factors.cast::<V>().read_unaligned();
            }
        });
        V::sums(square)
    }
}

/// Writes a vector of nodes for each whole square of leaves, and then the leaves of a node and the number of nodes.
#[inline(always)]
unsafe fn climb<V: Vector>(
    leaves: &[V::Part],
    factors: Option<&[V::Part]>,
    room: *mut V::Part,
    done: &Cell<(usize, usize)>,
) {
    let (width, square) = (V::WIDTH, V::WIDTH * V::WIDTH);
    if width < 4 {
        return;
    }
    let factors = factors.map(|all| &all[..leaves.len()]);
    for_each_group(
        [leaves, factors.unwrap_or(&[])],
        square,
        #[inline(always)]
        |group| {
            let start =
                |all: &[V::Part], at: usize| all.as_ptr().wrapping_add(group * square + at * width);
            // SAFETY: each has this group, and the caller has room for its nodes and the instructions for such vectors.
            unsafe {
                let nodes = nodes::<V>(
                    #[inline(always)]
                    |at| (start(leaves, at), factors.map(|all| start(all, at))),
                );
                room.add(group * width).cast::<V>().write_unaligned(nodes)
            }
        },
    );
    done.set((width, leaves.len() / square * width));
}

/// The root of the tree over up to 8 leaves.
#[inline(always)]
fn few<T: Part>(leaves: &[T]) -> T {
    let four = |leaves: &[T]| match *leaves {
        [a, b, c, d, ..] => (a + b) + (c + d),
        [a, b, c] => (a + b) + c,
        [a, b] => a + b,
        _ => leaves[0],
    };
    if leaves.len() > 4 { four(leaves) + four(&leaves[4..]) } else { four(leaves) }
}

/// The root of the tree over a block, or over the products of two.
pub fn sum<T: Part>(lanes: &[T], factors: Option<&[T]>) -> Option<T> {
    with_room::<T, _, { LANES / 3 + 32 }, MOST_NODES>(lanes.len(), |room| {
        root(lanes, factors, room)
    })
}

/// Lends room for the nodes above so many leaves. A call touches each page of its frame, so a short block takes a small one.
#[inline(always)]
pub fn with_room<T: Copy, R, const FEW: usize, const MANY: usize>(
    leaves: usize,
    work: impl FnOnce(&mut [MaybeUninit<T>]) -> R,
) -> R {
    #[inline(never)]
    fn lend<T: Copy, R, const NODES: usize>(work: impl FnOnce(&mut [MaybeUninit<T>]) -> R) -> R {
        work(&mut [MaybeUninit::uninit(); NODES])
    }
    if leaves <= LANES { lend::<T, R, FEW>(work) } else { lend::<T, R, MANY>(work) }
}

/// How many of some rows are worth summing side by side.
pub fn rows_abreast(count: usize) -> usize {
    if 2 * (count % ROWS) < ROWS { count / ROWS * ROWS } else { count }
}

/// Sums each of [`ROWS`] rows of `len` floats, or of their products with other rows. A lane of a vector stands for
/// each, and a core reads several runs of memory at once faster than one.
///
/// # Safety
/// The rows must be valid and not empty, and `to` must have room for the first `count` sums.
pub unsafe fn sum_rows(
    ty: Prim,
    rows: &Rows,
    factors: Option<&Rows>,
    [count, len]: [usize; 2],
    to: *mut u8,
) {
    // SAFETY: passed on to the caller.
    with_type!(ty, T in floats => unsafe { with_vectors!(sum_abreast[T](rows, factors, [count, len], to.cast())) })
}

#[inline(always)]
unsafe fn sum_abreast<V: Vector>(
    rows: &Rows,
    factors: Option<&Rows>,
    [count, len]: [usize; 2],
    to: *mut V::Part,
) {
    let (width, zero) = (V::WIDTH, <V::Part>::of(-0.0));
    // SAFETY: passed on to the caller, who has the instructions for such vectors.
    unsafe {
        for first in (0..count).step_by(width) {
            let start = |rows: &Rows, row: usize| rows.get_unchecked(first + row).cast::<V::Part>();
            let run = |row: usize, at: usize| {
                (start(rows, row).add(at), factors.map(|all| start(all, row).add(at)))
            };
            // The nodes that wait for a sibling.
            let (mut stack, mut height) = ([MaybeUninit::<V>::uninit(); usize::BITS as usize], 0);
            let mut push = |mut node: V, number: usize| {
                for _ in 0..number.trailing_ones() {
                    height -= 1;
                    node = stack.get_unchecked(height).assume_init() + node;
                }
                stack.get_unchecked_mut(height).write(node);
                height += 1;
            };
            // Rows may share a set of the cache, so each is read several whole lines at a time.
            let (squares, mut square) = (len / (width * width), [V::splat(zero); WIDEST]);
            for number in 0..squares {
                for (row, node) in square[..width].iter_mut().enumerate() {
                    *node = nodes::<V>(
                        #[inline(always)]
                        |at| run(row, (number * width + at) * width),
                    );
                }
                push(V::sums(square), number);
            }
            for number in 0..len / width % width {
                let node = nodes::<V>(
                    #[inline(always)]
                    |row| run(row, (squares * width + number) * width),
                );
                push(node, number);
            }
            // Adding a negative zero changes nothing, so it stands for the leaves that are missing.
            let mut root = V::splat(zero);
            if !len.is_multiple_of(width) {
                let mut rest = [[zero; WIDEST]; WIDEST];
                for (column, at) in (len - len % width..len).enumerate() {
                    for (row, rest) in rest[..width].iter_mut().enumerate() {
                        let (leaf, factor) = run(row, at);
                        rest[column] = factor.map_or(*leaf, |factor| *leaf * *factor);
                    }
                }
                root = nodes::<V>(
                    #[inline(always)]
                    |row| (rest[row].as_ptr(), None),
                );
            }
            for node in stack[..height].iter().rev() {
                root = node.assume_init() + root;
            }
            to.add(first)
                .copy_from_nonoverlapping((&raw const root).cast(), width.min(count - first));
        }
    }
}

#[inline(never)]
fn root<'a, T: Part>(
    mut level: &'a [T],
    mut factors: Option<&[T]>,
    mut room: &'a mut [MaybeUninit<T>],
) -> Option<T> {
    while level.len() > 8 || factors.is_some() {
        let climbed = Cell::new((0, 0));
        if level.len() >= T::Fused::WIDTH.pow(2) {
            let room = room[..level.len() / 4].as_mut_ptr();
            // SAFETY: a node has at least four leaves.
            unsafe { with_vectors!(climb[T](level, factors, room.cast(), &climbed)) };
        }
        let (span, len) = match climbed.get() {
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
