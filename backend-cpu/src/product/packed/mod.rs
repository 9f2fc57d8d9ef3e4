//! A product of matrices that are not thin.
//!
//! A task keeps the sums of one tile. For each slice of the terms it packs the right factors in panels
//! as wide as the inner kernel, one of which stays in the first cache while a band of left factors
//! passes from the second. Where the panels are few, they pass, and the left factors are read where they lie.
//!
//! A complex product is a real one with two terms for each, and the imaginary sums as further columns.

mod factors;
mod plan;

use clarray_core::backend::Launch;

use self::factors::{Factors, Slice};
use self::plan::BAND;
pub use self::plan::Plan;
use super::inner::{Blocks, ROWS, Term, add_narrow_block, add_wide_block, with_term};
use super::routines::Product;
use crate::blocks::{Block, divide};
use crate::memory::LINE;
use crate::runner::Runner;
use crate::tasks::share_of;

/// The longest rows of sums that are quicker to copy together than to finish one by one.
const SHORT_ROW: usize = 256;

impl Plan {
    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize, room: *mut u8) {
        let (is_wide, axes) =
            (self.width * product.ty.size() > LINE, launch.geometry.product_axes());
        // SAFETY: passed on to the caller.
        unsafe {
            let mut worker = Worker {
                plan: self,
                fields: product.fields,
                lens: axes.map(|axis| launch.geometry.dims()[axis]),
                left: Factors::new(self, product, launch, 0),
                right: Factors::new(self, product, launch, 1),
                body: Runner::new(
                    &product.ports,
                    &product.body,
                    launch,
                    axes[0]..axes[2],
                    self.lanes(),
                ),
            };
            for tile in share_of(task, self.share, self.tiles) {
                with_term!(product.ty, T => {
                    const LANES: usize = LINE / size_of::<T>();
                    let add = match is_wide && T::IS_FLOAT {
                        true => add_wide_block::<T, LANES>,
                        false => add_narrow_block::<T, { LANES / 2 }>,
                    };
                    worker.multiply::<T>(tile, room.cast(), add)
                })
            }
        }
    }
}

/// Every method relies on what [`Runner::new`] asks for, and on a room of the plan's size.
struct Worker<'a> {
    plan: &'a Plan,
    fields: usize,
    /// The rows, the columns and the terms of the whole product.
    lens: [usize; 3],
    left: Factors<'a>,
    right: Factors<'a>,
    body: Runner<'a>,
}

/// [`share_of`] as a run.
fn part(number: usize, each: usize, len: usize) -> Block {
    let share = share_of(number, each, len);
    Block::run(share.start, share.len())
}

impl Worker<'_> {
    unsafe fn multiply<T: Term>(&mut self, tile: usize, room: *mut T, add: unsafe fn(&Blocks<T>)) {
        let (plan @ &Plan { sides, counts, depth, .. }, fields, lens) =
            (self.plan, self.fields, self.lens);
        let (sizes, pitch) = (plan.sizes(fields), plan.pitches(fields)[0]);
        let [sums, panels, band, stage] =
            [0, 1, 2, 3].map(|before| room.wrapping_add(sizes[..before].iter().sum()));
        let (above, across) = divide(tile, counts[1]);
        let (matrix, down) = divide(above, counts[0]);
        let (rows, columns) = (part(down, sides[0], lens[0]), part(across, sides[1], lens[1]));
        self.body.walker.seek(0..self.body.walker.launch.geometry.product_axes()[0], matrix);
        // SAFETY: see the type.
        unsafe {
            for terms in (0..lens[2].div_ceil(depth)).map(|slice| part(slice, depth, lens[2])) {
                self.right.pack_panels(plan, Slice { matrix, lines: columns, terms }, panels);
                for own in (0..rows.len().div_ceil(BAND)).map(|at| part(at, BAND, rows.len())) {
                    let lines = Block::run(rows.start + own.start, own.len());
                    let (slice, sums) =
                        (Slice { matrix, lines, terms }, sums.add(own.start % plan.kept * pitch));
                    self.add_band(slice, columns.len(), [sums, panels, band], add);
                    // A band is finished while its sums are in the cache.
                    if terms.start + terms.len() == lens[2] {
                        self.finish(
                            [lines, columns],
                            [sums, stage].map(|it| it.cast()),
                            size_of::<T>(),
                        );
                    }
                }
            }
        }
    }

    /// Adds a slice to the sums of a band, whose panels are packed. What pads the last panel and the last block of rows is zero.
    unsafe fn add_band<T: Term>(
        &mut self,
        slice @ Slice { lines, terms, .. }: Slice,
        columns: usize,
        [sums, panels, band]: [*mut T; 3],
        add: unsafe fn(&Blocks<T>),
    ) {
        let (&Plan { width, sides, left_strides, .. }, fields) = (self.plan, self.fields);
        let ([pitch, band_pitch], panel) =
            (self.plan.pitches(fields), self.plan.panel(terms.len(), fields));
        let (planes, each) = (fields.min(sides[1] * fields / width), columns.div_ceil(width));
        let numbers =
            (0..planes).flat_map(|plane| (0..each).map(move |at| plane * sides[1] / width + at));
        let (terms, is_first) = (terms.len() * fields, terms.start == 0);
        // SAFETY: see the type.
        unsafe {
            let add = |row: usize, left: *const T, strides: [usize; 2], number: usize| {
                let (right, sums) =
                    (panels.add(number * panel), sums.add(row * pitch + number * width));
                add(&Blocks { terms, left, strides, right, sums, pitch, is_first })
            };
            let mut done = 0;
            if let Some(strides) = left_strides
                && let Some((corner, _)) = self.left.corner::<T>(slice)
            {
                while done + ROWS <= lines.len() {
                    numbers.clone().for_each(|number| {
                        add(done, corner.add(done * strides[0]), strides, number)
                    });
                    done += ROWS;
                }
            }
            let lines = Block::run(lines.start + done, lines.len() - done);
            if lines.len() > 0 {
                let strides = self.left.pack_band(Slice { lines, ..slice }, band, band_pitch);
                for number in numbers {
                    for row in (0..lines.len().div_ceil(ROWS)).map(|block| block * ROWS) {
                        add(done + row, band.add(row * band_pitch), strides, number);
                    }
                }
            }
        }
    }

    /// Runs the body on the sums of some rows and columns, whose fields have `size` bytes. Short rows go together.
    unsafe fn finish(
        &mut self,
        [lines, columns]: [Block; 2],
        [sums, stage]: [*mut u8; 2],
        size: usize,
    ) {
        let (plan, fields, columns, left) = (self.plan, self.fields, columns.len(), columns.start);
        let ([pitch, _], lanes) = (plan.pitches(fields), plan.lanes());
        let together = if columns <= SHORT_ROW { lanes / columns } else { 1 };
        for own in (0..lines.len().div_ceil(together)).map(|at| part(at, together, lines.len())) {
            let (start, rows) = ((lines.start + own.start) * self.lens[1] + left, own.len());
            let (block, first) =
                (Block { start, rows, columns }, sums.wrapping_add(own.start * pitch * size));
            // SAFETY: see the type.
            unsafe {
                if rows == 1 || pitch == columns {
                    self.body.finish(block, first, plan.sides[1] * size);
                    continue;
                }
                for (field, row) in
                    (0..fields).flat_map(|field| (0..rows).map(move |row| (field, row)))
                {
                    let from = first.add((row * pitch + field * plan.sides[1]) * size);
                    stage
                        .add((field * lanes + row * columns) * size)
                        .copy_from_nonoverlapping(from, columns * size);
                }
                self.body.finish(block, stage, lanes * size);
            }
        }
    }
}
