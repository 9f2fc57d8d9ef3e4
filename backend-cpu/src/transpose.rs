//! Reads a tile whose memory runs down its columns into lanes that run along its rows.

use clarray_core::unrolled;

use crate::copies::copy_run;
use crate::simd::prefetch;
use crate::vectors::{Part, Vector, WIDEST, with_vectors};

/// `columns` runs of `rows` words each. They lie `step` words apart.
#[derive(Clone, Copy)]
pub struct Tile {
    pub corner: *const u8,
    pub step: isize,
    pub rows: usize,
    pub columns: usize,
}

#[inline(always)]
unsafe fn in_squares<V: Vector>(tile: Tile, to: [*mut u8; 2], fields: usize) {
    let Tile { corner, step, rows, columns } = tile;
    let from = |row: usize, column: usize| {
        corner.cast::<V::Part>().wrapping_offset(column as isize * step).wrapping_add(row)
    };
    let place = |row: usize, column: usize| {
        to[row & (fields - 1)]
            .cast::<V::Part>()
            .wrapping_add((row >> (fields - 1)) * columns + column)
    };
    let [height, width] = [rows, columns].map(|len| len - len % V::WIDTH);
    // SAFETY: passed on to the caller.
    unsafe {
        for column in (0..width).step_by(V::WIDTH) {
            for row in (0..height).step_by(V::WIDTH) {
                let mut square = [from(row, column).cast::<V>().read_unaligned(); WIDEST];
                unrolled!(AT in [1 2 3 4 5 6 7] < V::WIDTH => square[AT] = from(row, column + AT).cast::<V>().read_unaligned());
                // The processor does not foresee the columns that come next.
                unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => prefetch(from(row, column + V::WIDTH + AT).cast(), 1));
                let square = V::transposed(square);
                unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => place(row + AT, column).cast::<V>().write_unaligned(square[AT]));
            }
        }
        for row in if width == columns { height } else { 0 }..rows {
            let start = if row < height { width } else { 0 };
            copy_run(from(row, start), step, place(row, start), 1, columns - start);
        }
    }
}

/// Writes the rows of a tile one after another, if a word has the `size` of a float, and says whether it did. With two
/// `fields` they go to the two places in turn.
///
/// # Safety
/// The tile must be valid, and the places must have room for it and overlap nothing.
pub unsafe fn transpose(size: usize, tile: Tile, to: [*mut u8; 2], fields: usize) -> bool {
    let transpose = match size {
        4 => as_floats::<f32>,
        8 => as_floats::<f64>,
        _ => return false,
    };
    // SAFETY: passed on to the caller.
    unsafe { transpose(tile, to, fields) };
    true
}

unsafe fn as_floats<T: Part>(tile: Tile, to: [*mut u8; 2], fields: usize) {
    // SAFETY: passed on to the caller.
    unsafe { with_vectors!(in_squares[T](tile, to, fields)) }
}
