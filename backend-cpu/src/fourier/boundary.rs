//! Runs the scalar code before, between and after transforms, on the lines of a tile.

use clarray_core::ir::Line;

use super::lines::Lines;
use super::stages::spaced;
use crate::blocks::{Block, divide};
use crate::bypass::Bypass;
use crate::pairs::Runs;
use crate::registers::LANES;
use crate::runner::Runner;
use crate::vectors::Part;

/// The elements of a tile, before or after a transform.
pub struct Boundary<'a, T> {
    pub runner: Runner<'a>,
    pub line: Line,
    pub is_first: bool,
    pub is_last: bool,
    pub count: usize,
    /// How far its results are rolled.
    pub shift: usize,
    /// The lines along the last axis.
    pub width: usize,
    /// Those of the [`Course`](super::stages::Course).
    pub periods: [usize; 2],
    /// Room for two fields of a block.
    pub spare: *mut T,
}

impl<T: Part> Boundary<'_, T> {
    /// Runs its function on each element of so many lines, and stores the results or leaves them for the next transform.
    pub unsafe fn cross(&mut self, lines: &mut Lines<T>, columns: usize, bypass: Option<&Bypass>) {
        let Boundary { line, is_first, is_last, count, shift, periods: [before, after], .. } =
            *self;
        let (abreast, fields, runner) = (lines.abreast, line.fields(), &mut self.runner);
        // SAFETY: see `Transforms::run`. A block has at most the runner's lanes.
        unsafe {
            if line == Line::Real && !is_first {
                put_reals_in_order(lines);
            }
            let ([from, to], mut first) = (lines.planes, 0);
            while first < count {
                let (place, end) = if first < count - shift {
                    (first + shift, count - shift)
                } else {
                    (first + shift - count, count)
                };
                let rows = [before, after]
                    .iter()
                    .fold(end - first, |rows, &period| rows.min(period - divide(first, period).1));
                let rows = rows.min(LANES >> abreast.trailing_zeros());
                let block = match abreast {
                    1 => Block::run(place, rows),
                    _ => Block { start: place * self.width, rows, columns },
                };
                let [source, target] =
                    [spaced(first, after) * abreast, spaced(first, before) * abreast];
                let (taken, given) = (
                    [from.at(0, source), from.at(1, source)],
                    [to.at(0, target), to.at(1, target)],
                );
                // A block's rows have no gaps, where those of the last lines have.
                let copy = |from: *const T, to: *mut T, pitches: [usize; 2]| {
                    (0..rows).for_each(|row| {
                        to.add(row * pitches[1]).copy_from(from.add(row * pitches[0]), columns)
                    })
                };
                if columns == abreast {
                    runner.give(taken[0].cast(), from.gap * size_of::<T>());
                } else if !is_first {
                    (0..fields).for_each(|field| {
                        copy(taken[field], self.spare.add(field * LANES), [abreast, columns])
                    });
                    runner.give(self.spare.cast(), LANES * size_of::<T>());
                }
                if is_last {
                    runner.run(block);
                    runner.store(block, bypass);
                } else if columns == abreast {
                    runner.run_into(block, &[given[0].cast(), given[1].cast()][..fields]);
                } else {
                    (0..fields).for_each(|field| runner.machine.aim_result(field, None));
                    runner.run(block);
                    (0..fields).for_each(|field| {
                        copy(runner.machine.result(field).cast(), given[field], [columns, abreast])
                    });
                }
                first += rows;
            }
            if !is_last {
                let [start, end] =
                    [count, line.len(lines.points)].map(|it| spaced(it, before) * abreast);
                for field in (0..fields).filter(|_| start < end) {
                    to.at(field, start).write_bytes(0, end - start);
                }
                lines.turn();
                (line == Line::Real).then(|| pair_reals(lines));
            }
        }
    }
}

/// The inverse transform has left the parts of its points swapped. The reals then fill both planes.
unsafe fn put_reals_in_order<T: Part>(lines: &mut Lines<T>) {
    let Lines { planes: [from, to], points, abreast, .. } = *lines;
    // SAFETY: see `Lines`.
    unsafe {
        match abreast {
            1 => Runs::one(to.start, points).interleave([from.at(1, 0), from.at(0, 0)], None),
            _ => (0..2 * points).for_each(|at| {
                to.at(0, at * abreast).copy_from(from.at(1 - at % 2, at / 2 * abreast), abreast)
            }),
        }
    }
    lines.turn();
}

unsafe fn pair_reals<T: Part>(lines: &mut Lines<T>) {
    let Lines { planes: [from, to], points, abreast, .. } = *lines;
    // SAFETY: see `Lines`.
    unsafe {
        match abreast {
            1 => Runs::one(from.start, points).separate([to.at(0, 0), to.at(1, 0)]),
            _ => (0..2 * points).for_each(|at| {
                to.at(at % 2, at / 2 * abreast).copy_from(from.at(0, at * abreast), abreast)
            }),
        }
    }
    lines.turn();
}
