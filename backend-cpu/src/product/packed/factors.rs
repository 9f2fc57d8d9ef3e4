//! Packs the factors of a tile for the inner kernel.

use clarray_core::backend::Launch;

use super::Plan;
use crate::blocks::Block;
use crate::copies::copy_run;
use crate::memory::LINE;
use crate::product::inner::{ROWS, Term};
use crate::product::routines::Product;
use crate::runner::Runner;
use crate::simd::prefetch;
use crate::streams::Port;
use crate::transpose::{Tile, transpose};

/// The most lines whose factors are fetched along the terms however they lie.
const SHORT: usize = 16;

/// The bytes of runs that are asked for before their turn.
const AHEAD: usize = 4096;

/// Some lines of one matrix of the stack, and some of their terms.
#[derive(Clone, Copy)]
pub struct Slice {
    pub matrix: usize,
    pub lines: Block,
    pub terms: Block,
}

/// One side of a product. Every method relies on what [`Runner::new`] asks for, and on places of the plan's sizes.
pub struct Factors<'a> {
    product: &'a Product,
    side: usize,
    /// It runs along the terms, or else along the lines.
    runner: Runner<'a>,
    is_along_terms: bool,
    memory: Option<(&'a Port, [isize; 2])>,
}

impl<'a> Factors<'a> {
    pub unsafe fn new(
        plan: &Plan,
        product: &'a Product,
        launch: &'a Launch<'a>,
        side: usize,
    ) -> Self {
        let (geometry, axes) = (launch.geometry, launch.geometry.product_axes());
        let (memory, lines) = (product.in_memory(geometry, side), geometry.dims()[axes[side]]);
        // Longer runs are worth a stride, unless short ones need no routine.
        let is_short = lines <= SHORT.min(plan.depth)
            && (lines < ROWS || memory.is_none_or(|it| it.1[0] != 1));
        let is_along_terms = geometry.is_along_terms(side) || is_short;
        let (axis, lanes) =
            if is_along_terms { (axes[2], plan.depth) } else { (axes[side], plan.sides[side]) };
        // SAFETY: passed on to the caller.
        let runner = unsafe {
            Runner::new(&product.ports, &product.factors[side], launch, axis..axis + 1, lanes)
        };
        Factors { product, side, runner, is_along_terms, memory }
    }

    fn seek(&mut self, matrix: usize) {
        let walker = &mut self.runner.walker;
        walker.seek(0..walker.launch.geometry.product_axes()[0], matrix);
    }

    /// The first factor of a slice and the steps from there, if they are [in memory](Product::in_memory).
    pub fn corner<T>(
        &mut self,
        Slice { matrix, lines, terms }: Slice,
    ) -> Option<(*const T, [isize; 2])> {
        let (port, steps) = self.memory?;
        self.seek(matrix);
        let first = self.runner.walker.address(port, self.runner.walker.position(port.stream, 0));
        let distance = lines.start as isize * steps[0] + terms.start as isize * steps[1];
        Some((first.cast::<T>().wrapping_offset(distance), steps))
    }

    /// Gives `place` the number of each run of a slice, and its fields.
    #[inline(always)]
    unsafe fn fetch<T>(&mut self, slice: Slice, place: impl Fn(usize, [*const T; 2])) {
        let (along, fields) = (usize::from(self.is_along_terms), self.product.fields);
        let [run, runs] = [along, 1 - along].map(|it| [slice.lines, slice.terms][it]);
        let (bytes, corner) = (run.len() * size_of::<T>(), self.corner::<T>(slice));
        let plain = corner.filter(|(_, steps)| steps[along] == 1 && fields == 1);
        let (axes, ahead) =
            (self.runner.walker.launch.geometry.product_axes(), AHEAD.div_ceil(bytes).min(16));
        let axis = if self.is_along_terms { axes[self.side] } else { axes[2] };
        self.seek(slice.matrix);
        self.runner.walker.step(axis, runs.start as isize);
        for number in 0..runs.len() {
            let found = if let Some((corner, steps)) = plain {
                let start =
                    |number: usize| corner.wrapping_offset(number as isize * steps[1 - along]);
                prefetch(start(number + ahead).cast(), bytes);
                [start(number); 2]
            } else {
                self.runner.walker.prefetch(&self.product.ports.inputs, run, axis, ahead);
                // SAFETY: see the type.
                unsafe { self.runner.run(run) };
                self.runner.walker.step(axis, 1);
                [0, fields - 1].map(|field| self.runner.machine.result(field).cast_const().cast())
            };
            place(number, found);
        }
    }

    /// Packs right factors.
    pub unsafe fn pack_panels<T: Term>(
        &mut self,
        plan: &Plan,
        mut slice: Slice,
        mut panels: *mut T,
    ) {
        let (&Plan { width, sides, .. }, &Product { fields, parts, .. }) = (plan, self.product);
        let (terms, panel) = (slice.terms.len(), plan.panel(slice.terms.len(), fields));
        // SAFETY: see the type. The factors of a slice are within their buffer.
        unsafe {
            while fields == 1
                && slice.lines.len() >= width
                && let Some((corner, [step, 1])) = self.corner::<T>(slice)
            {
                let tile = Tile { corner: corner.cast(), step, rows: terms, columns: width };
                transpose(size_of::<T>(), tile, [panels.cast(); 2], 1);
                slice.lines = Block::run(slice.lines.start + width, slice.lines.len() - width);
                panels = panels.add(panel);
            }
            let (columns, is_along_terms, shift) =
                (slice.lines.len(), self.is_along_terms, width.ilog2());
            if columns == 0 {
                return;
            }
            let place = |column: usize| {
                panels.wrapping_add((column >> shift) * panel + (column & (width - 1)))
            };
            for plane in (0..fields).filter(|_| columns % width != 0) {
                place((plane * sides[1] + columns - 1) & !(width - 1)).write_bytes(0, panel);
            }
            self.fetch::<T>(slice, |number, run| {
                for part in parts {
                    let (from, first) = (run[part.factors[1]], part.sum * sides[1]);
                    let copy = |from: *const T, to: *mut T, step: usize, len: usize| {
                        (0..len).for_each(|at| {
                            let factor = from.add(at).read();
                            to.add(at * step).write(if part.is_negative {
                                factor.negated()
                            } else {
                                factor
                            })
                        })
                    };
                    if is_along_terms {
                        copy(
                            from,
                            place(first + number).add(part.factors[0] * width),
                            fields * width,
                            terms,
                        );
                        continue;
                    }
                    let (row, line) =
                        ((number * fields + part.factors[0]) * width, LINE / size_of::<T>());
                    for at in (0..columns / line).map(|number| number * line) {
                        let (from, to) = (from.add(at), place(first + at).add(row));
                        match part.is_negative {
                            true => copy(from, to, 1, line),
                            false => to.copy_from_nonoverlapping(from, line),
                        }
                    }
                    let whole = columns / line * line;
                    copy(
                        from.add(whole),
                        place(first + whole).wrapping_add(row),
                        1,
                        columns - whole,
                    );
                }
            });
        }
    }

    /// Packs left factors in blocks of [`ROWS`] times `pitch`, and gives their strides from row to row and from term to term.
    pub unsafe fn pack_band<T: Term>(
        &mut self,
        slice: Slice,
        band: *mut T,
        pitch: usize,
    ) -> [usize; 2] {
        let (fields, is_along_terms) = (self.product.fields, self.is_along_terms);
        let (whole, rest) = (slice.lines.len() / ROWS, slice.lines.len() % ROWS);
        // SAFETY: see the type.
        unsafe {
            if rest != 0 {
                band.add(whole * ROWS * pitch).write_bytes(0, ROWS * pitch);
            }
            self.fetch::<T>(slice, |number, run| {
                for (field, &from) in run[..fields].iter().enumerate() {
                    if is_along_terms {
                        let to = band.add(number * pitch + field);
                        copy_run(from, 1, to, fields as isize, slice.terms.len());
                        continue;
                    }
                    let to = |block: usize| {
                        band.wrapping_add((block * pitch + number * fields + field) * ROWS)
                    };
                    for block in 0..whole {
                        to(block)
                            .cast::<[T; ROWS]>()
                            .write(from.cast::<[T; ROWS]>().add(block).read());
                    }
                    (0..rest).for_each(|row| {
                        to(whole).add(row).write(from.add(whole * ROWS + row).read())
                    });
                }
            });
        }
        if is_along_terms { [pitch, 1] } else { [1, ROWS] }
    }
}
