//! Copies between strided runs of memory.

use crate::ops::fill;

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
            (1, 1) if len > 8 => to.copy_from_nonoverlapping(from, len),
            (0, 1) if len >= 32 => fill(std::slice::from_raw_parts_mut(to, len), from.read()),
            (0, 1) => std::slice::from_raw_parts_mut(to, len).fill(from.read()),
            (-1, 1) => (0..len).for_each(|i| to.add(i).write(from.sub(i).read())),
            // The parts of complex numbers and of short rows, which a known stride lets the compiler shuffle.
            (4, 1) => (0..len).for_each(|i| to.add(i).write(from.add(4 * i).read())),
            (3, 1) => (0..len).for_each(|i| to.add(i).write(from.add(3 * i).read())),
            (-2, 1) => (0..len).for_each(|i| to.add(i).write(from.sub(2 * i).read())),
            (2, 1) => (0..len).for_each(|i| to.add(i).write(from.add(2 * i).read())),
            _ => (0..len as isize).for_each(|i| {
                to.offset(i * to_step).write(from.offset(i * from_step).read());
            }),
        }
    }
}
