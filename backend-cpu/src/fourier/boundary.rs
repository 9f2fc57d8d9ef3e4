//! Runs the scalar code before, between and after transforms, on the lines of a tile.

use std::ops::Range;

use clarray_core::ir::Line;

use super::stages::Lines;
use crate::blocks::{Block, divide};
use crate::bypass::Bypass;
use crate::pairs::{interleave, separate};
use crate::registers::LANES;
use crate::runner::Runner;
use crate::vectors::Part;

/// The elements of a tile, before or after a transform.
pub struct Boundary<T> {
    pub lines: Lines<T>,
    pub line: Line,
    pub count: usize,
    /// How far its results are rolled.
    pub shift: usize,
    /// The lines of this tile, and those along the last axis.
    pub columns: usize,
    pub width: usize,
    /// Room for two fields of a block.
    pub spare: *mut T,
}

impl<T: Part> Boundary<T> {
    /// Runs its function on each element, and stores the results or leaves them for the next transform.
    pub unsafe fn cross(
        &self,
        runner: &mut Runner<'_>,
        [is_first, is_last]: [bool; 2],
        bypass: Option<&Bypass>,
    ) {
        let Boundary {
            lines: Lines { planes: [points, other], abreast, .. },
            line,
            count,
            columns,
            ..
        } = *self;
        // Reals are put in their order, in the other two planes.
        let elements = if line == Line::Real { other } else { points };
        // SAFETY: see `Transforms::run`. A block has at most the runner's lanes.
        unsafe {
            if line == Line::Real && !is_first {
                self.put_reals_in_order();
            }
            let pieces = |run: Range<usize>| {
                run.clone()
                    .step_by(LANES / abreast)
                    .map(move |it| (it, (LANES / abreast).min(run.end - it)))
            };
            for (first, rows) in
                pieces(0..count - self.shift).chain(pieces(count - self.shift..count))
            {
                let place = divide(first + self.shift, count).1;
                let block = match abreast {
                    1 => Block::run(place, rows),
                    _ => Block { start: place * self.width, rows, columns },
                };
                let copy =
                    |from: *const T, to: *mut T, pitches: [usize; 2]| match columns == abreast {
                        true => to.copy_from(from, block.len()),
                        false => (0..rows).for_each(|row| {
                            to.add(row * pitches[1]).copy_from(from.add(row * pitches[0]), columns)
                        }),
                    };
                let places =
                    (0..line.fields()).map(|field| (field, elements.at(field, first * abreast)));
                // A result may be an argument itself, so those lie elsewhere if the results are to replace them.
                if is_last && columns == abreast {
                    runner.give(
                        elements.at(0, first * abreast).cast(),
                        elements.gap * size_of::<T>(),
                    );
                } else if !is_first {
                    places.clone().for_each(|(field, it)| {
                        copy(it, self.spare.add(field * LANES), [abreast, columns])
                    });
                    runner.give(self.spare.cast(), LANES * size_of::<T>());
                }
                runner.run(block);
                match is_last {
                    true => runner.store(block, bypass),
                    false => places.for_each(|(field, it)| {
                        copy(runner.machine.result(field).cast(), it, [columns, abreast])
                    }),
                }
            }
            if !is_last {
                let missing = (line.len(self.lines.points) - count) * abreast;
                (0..line.fields())
                    .for_each(|field| elements.at(field, count * abreast).write_bytes(0, missing));
                (line == Line::Real).then(|| self.pair_reals());
            }
        }
    }

    /// The inverse transform has left the parts of its points swapped.
    unsafe fn put_reals_in_order(&self) {
        let Lines { planes: [from, to], points, abreast, .. } = self.lines;
        // SAFETY: see `Lines`.
        unsafe {
            if abreast == 1 {
                return interleave([from.at(1, 0), from.at(0, 0)], to.start.cast(), points, None);
            }
            (0..2 * points).for_each(|at| {
                to.at(0, at * abreast).copy_from(from.at(1 - at % 2, at / 2 * abreast), abreast)
            });
        }
    }

    unsafe fn pair_reals(&self) {
        let Lines { planes: [to, from], points, abreast, .. } = self.lines;
        // SAFETY: see `Lines`.
        unsafe {
            if abreast == 1 {
                return separate(from.start.cast(), [to.at(0, 0), to.at(1, 0)], points);
            }
            (0..2 * points).for_each(|at| {
                to.at(at % 2, at / 2 * abreast).copy_from(from.at(0, at * abreast), abreast)
            });
        }
    }
}
