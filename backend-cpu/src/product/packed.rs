//! A product of matrices that are long both ways.
//!
//! A task keeps the sums of one tile. For each slice of the terms it packs the right factors in panels
//! as wide as the inner kernel, one of which stays in the first cache while a band of left factors
//! passes from the second.
//!
//! A complex product is a real one with two terms for each, and the imaginary sums as further columns.

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;

use super::inner::{Blocks, ROWS, Term, add_narrow_block, add_wide_block, with_term};
use super::routines::{Product, TASK_COST};
use crate::blocks::{Block, divide};
use crate::copies::copy_run;
use crate::memory::LINE;
use crate::runner::Runner;
use crate::simd::has_wide_vectors;
use crate::tasks::share_of;

/// The real terms of a slice, the rows of a band, and the longest side of a tile.
const DEPTH: usize = 256;
const BAND: usize = 16 * ROWS;
const SIDE: usize = 512;
/// The most lines whose factors are fetched along the terms however they lie.
const SHORT: usize = 16;

#[derive(Clone, Copy)]
pub struct Plan {
    /// The columns of a panel.
    width: usize,
    /// The sides of a tile, which are whole blocks of the inner kernel, and the tiles along each.
    sides: [usize; 2],
    counts: [usize; 2],
    /// The terms of a slice.
    depth: usize,
    /// The rows whose sums are kept: those of a tile, or if there is one slice, of a band.
    kept: usize,
    /// The tiles of the whole stack, and those of one task.
    tiles: usize,
    share: usize,
    pub tasks: usize,
    pub bytes: usize,
}

impl Plan {
    pub fn new(product: &Product, geometry: &Geometry) -> Plan {
        let (axes, fields, size) = (geometry.product_axes(), product.fields, product.ty.size());
        let ([rows, columns, terms], stack) =
            (axes.map(|axis| geometry.dims()[axis]), geometry.size(0..axes[0]));
        let is_wide = has_wide_vectors() && product.ty.is_float() && columns * size > 2 * LINE;
        let width = if is_wide { 4 * LINE } else { LINE } / size;
        let cost = |area: usize| area.saturating_mul(terms * fields * fields * size) / 4;
        let side = |counts: [usize; 2]| {
            [
                rows.div_ceil(counts[0]).next_multiple_of(ROWS),
                columns.div_ceil(counts[1]).next_multiple_of(width),
            ]
        };
        // Larger tiles pack each factor less often, so they are halved only until the threads have equal
        // shares, of several if they are still large: one slow core would keep all the others waiting.
        let (mut counts, threads) =
            ([rows, columns].map(|len| len.div_ceil(SIDE)), rayon::current_num_threads());
        loop {
            let ([height, breadth], tiles) = (side(counts), stack * counts[0] * counts[1]);
            let is_even = tiles.next_multiple_of(threads) * 8 <= tiles * 9
                && (tiles >= 4 * threads || threads == 1 || height.max(breadth) < SIDE * 3 / 4);
            if is_even
                || cost(height * breadth) < 2 * TASK_COST
                || height.max(breadth) <= 2 * width.max(ROWS)
            {
                break;
            }
            counts[usize::from(breadth > height)] *= 2;
        }
        let (sides, depth) = (side(counts), terms.min(DEPTH / fields));
        let counts = [rows.div_ceil(sides[0]), columns.div_ceil(sides[1])];
        let (tiles, share) =
            (stack * counts[0] * counts[1], TASK_COST.div_ceil(cost(sides[0] * sides[1])));
        let kept = if terms > depth { sides[0] } else { sides[0].min(BAND) };
        let mut plan = Plan {
            width,
            sides,
            counts,
            depth,
            kept,
            tiles,
            share,
            tasks: tiles.div_ceil(share),
            bytes: 0,
        };
        plan.bytes = plan.sizes(fields).iter().sum::<usize>() * size;
        plan
    }

    /// The distance between rows of sums, and of left factors. The extra line spreads them over a cache's sets.
    fn pitches(&self, fields: usize) -> [usize; 2] {
        [self.sides[1], self.depth].map(|len| (len * fields).next_multiple_of(16) + 16)
    }

    /// The fields of the sums, of the panels and of a band.
    fn sizes(&self, fields: usize) -> [usize; 3] {
        let [sums, band] = self.pitches(fields);
        [
            self.kept * sums,
            self.sides[1] * self.depth * fields * fields,
            self.sides[0].min(BAND) * band,
        ]
    }

    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize, room: *mut u8) {
        let is_wide = self.width * product.ty.size() > LINE;
        // SAFETY: passed on to the caller.
        unsafe {
            let mut worker = Worker::new(*self, product, launch);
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
    plan: Plan,
    product: &'a Product,
    geometry: &'a Geometry,
    /// Each runs along the terms, or else along its other axis.
    factors: [(Runner<'a>, bool); 2],
    body: Runner<'a>,
}

impl<'a> Worker<'a> {
    unsafe fn new(plan: Plan, product: &'a Product, launch: &'a Launch<'a>) -> Worker<'a> {
        let (geometry, axes) = (launch.geometry, launch.geometry.product_axes());
        // SAFETY: passed on to the caller.
        let runner = |routine, axis: usize, lanes| unsafe {
            Runner::new(&product.ports, routine, launch, axes[axis]..axes[axis] + 1, lanes)
        };
        // Longer runs are worth a stride.
        let is_short = |side: usize| geometry.dims()[axes[side]] <= SHORT.min(plan.depth);
        let is_along_terms = |side| geometry.is_along_terms(side) || is_short(side);
        let factors = [0, 1].map(|side| match is_along_terms(side) {
            true => (runner(&product.factors[side], 2, plan.depth), true),
            false => (runner(&product.factors[side], side, plan.sides[side]), false),
        });
        Worker { plan, product, geometry, factors, body: runner(&product.body, 1, plan.sides[1]) }
    }

    /// Computes the factors of some lines and terms. `place` is given the number of each run, whether
    /// it goes along the terms, and its fields.
    unsafe fn fetch(
        &mut self,
        side: usize,
        matrix: usize,
        [lines, terms]: [Block; 2],
        place: &dyn Fn(usize, bool, [*mut u8; 2]),
    ) {
        let (axes, (runner, is_along_terms)) =
            (self.geometry.product_axes(), &mut self.factors[side]);
        let (run, runs, axis) =
            if *is_along_terms { (terms, lines, axes[side]) } else { (lines, terms, axes[2]) };
        runner.walker.seek(0..axes[0], matrix);
        runner.walker.step(axis, runs.start as isize);
        for number in 0..runs.len() {
            runner.walker.prefetch(&self.product.ports.inputs, run, axis, 2);
            // SAFETY: see the type.
            unsafe { runner.run(run) };
            place(
                number,
                *is_along_terms,
                [0, self.product.fields - 1].map(|field| runner.machine.result(field)),
            );
            runner.walker.step(axis, 1);
        }
    }

    unsafe fn pack_right<T: Term>(
        &mut self,
        matrix: usize,
        blocks @ [columns, terms]: [Block; 2],
        panels: *mut T,
    ) {
        let (Plan { width, sides, .. }, &Product { fields, parts, .. }) = (self.plan, self.product);
        let panel = terms.len() * fields * width;
        // SAFETY: see the type.
        unsafe {
            for plane in (0..fields).filter(|_| columns.len() % width != 0) {
                panels
                    .add((plane * sides[1] + columns.len()) / width * panel)
                    .write_bytes(0, panel);
            }
            self.fetch(1, matrix, blocks, &|number, is_along_terms, run| {
                for part in parts {
                    let start =
                        panels.add(part.sum * sides[1] / width * panel + part.factors[0] * width);
                    let copy = |first: usize, to: *mut T, step: usize, len: usize| {
                        let from = run[part.factors[1]].cast::<T>().add(first);
                        match part.is_negative {
                            true => (0..len).for_each(|at| {
                                to.add(at * step).write(from.add(at).read().negated())
                            }),
                            false if step == 1 && len * size_of::<T>() == LINE => {
                                to.cast::<[u8; LINE]>().write(from.cast::<[u8; LINE]>().read())
                            }
                            false => copy_run(from, 1, to, step as isize, len),
                        }
                    };
                    if is_along_terms {
                        copy(
                            0,
                            start.add(number / width * panel + number % width),
                            fields * width,
                            terms.len(),
                        );
                        continue;
                    }
                    for (at, first) in (0..columns.len()).step_by(width).enumerate() {
                        copy(
                            first,
                            start.add(at * panel + number * fields * width),
                            1,
                            width.min(columns.len() - first),
                        );
                    }
                }
            });
        }
    }

    /// Gives the strides of the band from row to row and from term to term, and from one block to the next.
    unsafe fn pack_left<T: Term>(
        &mut self,
        matrix: usize,
        blocks @ [rows, terms]: [Block; 2],
        band: *mut T,
    ) -> [usize; 3] {
        let (fields, pitch) = (self.product.fields, self.plan.pitches(self.product.fields)[1]);
        let strides =
            if self.factors[0].1 { [pitch, 1, ROWS * pitch] } else { [1, ROWS, ROWS * pitch] };
        // SAFETY: see the type.
        unsafe {
            if rows.len() % ROWS != 0 {
                band.add(rows.len() / ROWS * strides[2]).write_bytes(0, strides[2]);
            }
            self.fetch(0, matrix, blocks, &|number, is_along_terms, run| {
                for (field, from) in run[..fields].iter().map(|from| from.cast::<T>()).enumerate() {
                    if is_along_terms {
                        copy_run(
                            from,
                            1,
                            band.add(number * pitch + field),
                            fields as isize,
                            terms.len(),
                        );
                        continue;
                    }
                    let (to, whole) =
                        (band.add((number * fields + field) * ROWS), rows.len() / ROWS);
                    for block in 0..whole {
                        to.add(block * strides[2])
                            .cast::<[T; ROWS]>()
                            .write(from.cast::<[T; ROWS]>().add(block).read());
                    }
                    copy_run(
                        from.add(whole * ROWS),
                        1,
                        to.wrapping_add(whole * strides[2]),
                        1,
                        rows.len() % ROWS,
                    );
                }
            });
        }
        strides
    }

    unsafe fn multiply<T: Term>(&mut self, tile: usize, room: *mut T, add: unsafe fn(&Blocks<T>)) {
        let (plan @ Plan { width, sides, counts, depth, .. }, fields) =
            (self.plan, self.product.fields);
        let (axes, [sums, panels, _], pitch) =
            (self.geometry.product_axes(), plan.sizes(fields), plan.pitches(fields)[0]);
        let (sums, panels, band) =
            (room, room.wrapping_add(sums), room.wrapping_add(sums + panels));
        let part = |number: usize, each: usize, len: usize| {
            Block::run(number * each, each.min(len - number * each))
        };
        let (above, across) = divide(tile, counts[1]);
        let ((matrix, down), lens) =
            (divide(above, counts[0]), axes.map(|axis| self.geometry.dims()[axis]));
        let (rows, columns) = (part(down, sides[0], lens[0]), part(across, sides[1], lens[1]));
        // SAFETY: see the type. What pads the last panel and the last block of rows is zero.
        unsafe {
            for terms in (0..lens[2].div_ceil(depth)).map(|slice| part(slice, depth, lens[2])) {
                self.pack_right(matrix, [columns, terms], panels);
                for own in
                    (0..rows.len().div_ceil(BAND)).map(|number| part(number, BAND, rows.len()))
                {
                    let strides = self.pack_left(
                        matrix,
                        [Block::run(rows.start + own.start, own.len()), terms],
                        band,
                    );
                    let planes = (0..fields).map(|plane| plane * sides[1]);
                    for column in
                        planes.flat_map(|first| (first..first + columns.len()).step_by(width))
                    {
                        for block in 0..own.len().div_ceil(ROWS) {
                            add(&Blocks {
                                terms: terms.len() * fields,
                                left: band.add(block * strides[2]),
                                strides: [strides[0], strides[1]],
                                right: panels.add(column * terms.len() * fields),
                                sums: sums
                                    .add((own.start % plan.kept + block * ROWS) * pitch + column),
                                pitch,
                                is_first: terms.start == 0,
                            });
                        }
                    }
                    // A band is finished while its sums are in the cache.
                    for row in (own.start..own.start + own.len())
                        .filter(|_| terms.start + terms.len() == lens[2])
                    {
                        self.body.walker.seek(0..axes[1], matrix * lens[0] + rows.start + row);
                        self.body.finish(
                            columns,
                            sums.add(row % plan.kept * pitch).cast(),
                            sides[1] * size_of::<T>(),
                        );
                    }
                }
            }
        }
    }
}
