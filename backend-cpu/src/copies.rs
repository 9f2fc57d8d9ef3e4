//! Copies between strided runs of memory.

use std::ops::RangeInclusive;

use clarray_core::unrolled;

use crate::ops::fill;
use crate::simd::vectorised;

/// Copies some rows and columns, which lie these steps apart, to one run.
#[inline(never)]
pub unsafe fn copy_tile<T: Copy>(
    from: *const T,
    [down, step]: [isize; 2],
    to: *mut T,
    [rows, columns]: [usize; 2],
) {
    // SAFETY: the caller vouches for both.
    unsafe {
        if step == 0 && rows > 1 {
            // A short row is written with a little of the next, so that the length is a constant.
            let spilling = if columns <= 4 { rows.saturating_sub(3) } else { 0 };
            for row in 0..spilling {
                to.add(row * columns)
                    .cast::<[T; 4]>()
                    .write([*from.offset(row as isize * down); 4]);
            }
            for row in spilling..rows {
                copy_run(from.offset(row as isize * down), 0, to.add(row * columns), 1, columns);
            }
        } else if (down, step) == (columns as isize, 1) {
            to.copy_from_nonoverlapping(from, rows * columns)
        } else if NARROW.contains(&columns) {
            let ends = |row: usize| (from.offset(row as isize * down), to.add(row * columns));
            copy_narrow(ends, step, [rows, columns])
        } else if rows > 1 && down != 0 && down.abs() < step.abs() {
            // The outer axis is the near one, so memory is read along it.
            for column in 0..columns {
                copy_run(
                    from.offset(column as isize * step),
                    down,
                    to.add(column),
                    columns as isize,
                    rows,
                );
            }
        } else {
            (0..rows).for_each(|row| {
                copy_run(from.offset(row as isize * down), step, to.add(row * columns), 1, columns)
            });
        }
    }
}

/// The lengths of rows as short as a pixel or a point.
pub const NARROW: RangeInclusive<usize> = 2..=4;

/// Copies such rows, whose elements lie `step` apart, to runs. `ends` gives where each comes from and goes to.
#[inline(always)]
pub unsafe fn copy_narrow<T: Copy>(
    ends: impl Fn(usize) -> (*const T, *mut T),
    step: isize,
    [rows, columns]: [usize; 2],
) {
    unrolled!(N in [2 3 4] < 5 => if columns == N {
        for (from, to) in (0..rows).map(&ends) {
            // SAFETY: the caller vouches for both.
            unsafe { to.cast::<[T; N]>().write(std::array::from_fn(|at| *from.offset(at as isize * step))) }
        }
    });
}

/// Copies one of the parts of complex numbers or of short rows, which a known stride lets the compiler shuffle.
#[inline(never)]
unsafe fn copy_part<T: Copy>(from: *const T, step: isize, to: &mut [T]) {
    // SAFETY: the caller vouches for the run.
    let at = |position: usize| unsafe { from.add(position).read() };
    vectorised!(to => match step {
        2 => to.iter_mut().enumerate().for_each(|(i, lane)| *lane = at(2 * i)),
        3 => to.iter_mut().enumerate().for_each(|(i, lane)| *lane = at(3 * i)),
        _ => to.iter_mut().enumerate().for_each(|(i, lane)| *lane = at(4 * i)),
    })
}

/// Copies `len` values between two strided runs that do not overlap.
#[inline(always)]
pub unsafe fn copy_run<T: Copy>(
    from: *const T,
    from_step: isize,
    to: *mut T,
    to_step: isize,
    len: usize,
) {
    // SAFETY: the caller vouches for both runs.
    unsafe {
        match (from_step, to_step) {
            // Two copies of a known length overlap, which saves a call.
            (1, 1) if (4..=16).contains(&len) => {
                unrolled!(N in [4 8] < 9 => if (len < 8) == (N == 4) {
                    for at in [0, len - N] {
                        to.add(at).copy_from_nonoverlapping(from.add(at), N)
                    }
                });
            }
            (1, 1) if len > 16 => to.copy_from_nonoverlapping(from, len),
            (0, 1) if len >= 32 => fill(std::slice::from_raw_parts_mut(to, len), from.read()),
            (0, 1) => std::slice::from_raw_parts_mut(to, len).fill(from.read()),
            (-1, 1) => (0..len).for_each(|i| to.add(i).write(from.sub(i).read())),
            (-2, 1) => (0..len).for_each(|i| to.add(i).write(from.sub(2 * i).read())),
            (2..=4, 1) if len >= 16 => {
                copy_part(from, from_step, std::slice::from_raw_parts_mut(to, len))
            }
            _ => (0..len as isize).for_each(|i| {
                to.offset(i * to_step).write(from.offset(i * from_step).read());
            }),
        }
    }
}
