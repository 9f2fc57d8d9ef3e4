//! A product in which a work-group shares its factors through local memory.
//!
//! Local memory has two slices of each operand, with a row for each term. While one is multiplied, the
//! next is on its way into registers. If the terms do not fill the slices, the first starts with zeros,
//! which leave a sum of zero as it is. So only that slice tests anything.

use clarray_core::dtype::Prim;
use clarray_core::ir::{GroupOp, Space, Unroll, Val};

use super::block::{Block, Lines};
use super::operands::{Operands, Values};
use crate::quirks::warp::{MATRIX_UNIT, WARP};
use crate::schedule::code::{Record, Records};
use crate::schedule::design::SECTOR;
use crate::schedule::index::Index;
use crate::schedule::streams::Port;

/// The bytes of a cache line, and of the widest load.
const LINE: usize = 128;
const VECTOR: usize = 16;

/// The outputs of a work-group.
#[derive(Clone, Copy)]
pub struct Tile {
    pub sides: [usize; 2],
    /// The sides of a work-item's block.
    pub block: [usize; 2],
    /// The terms of a slice.
    pub depth: usize,
    /// The length of a slice's row. What is spare puts a column's elements in different banks.
    pub pitches: [usize; 2],
    pub uses_matrix_unit: bool,
}

impl Tile {
    /// A position in local memory. It has 64 bits, since a compiler cannot rule out that 32 would wrap, and
    /// so would not add their constant parts for nothing. The matrix unit needs the registers more.
    fn position(self, index: Index<'_>) -> Index<'_> {
        if self.uses_matrix_unit { index } else { index.wide() }
    }
}

/// One operand's way from global memory to local.
struct Supply<'o, 'b> {
    operands: &'o Operands<'b>,
    tile: Tile,
    side: usize,
    corner: Index<'b>,
    ports: Vec<Port>,
    is_along_terms: bool,
    /// The elements of a packet.
    width: usize,
    slices: Records<'b>,
}

impl<'o, 'b> Supply<'o, 'b> {
    fn new(operands: &'o Operands<'b>, tile: Tile, side: usize, corner: Index<'b>) -> Self {
        let (ports, (ty, fields)) =
            (operands.streams.ports_of(&operands.product.factors[side]), operands.product.fields());
        let (is_along_terms, packet) = (operands.class.along_terms[side], operands.class.width);
        let (axis, len) = if is_along_terms { (2, tile.depth) } else { (side, tile.sides[side]) };
        let width = if len >= packet && operands.is_packed(&ports, operands.axes[axis]) {
            packet
        } else {
            1
        };
        // Only an array of some size is aligned for vectors.
        let space = Space::Local((2 * tile.depth * tile.pitches[side]).max(64));
        let slices =
            Records::new(operands.code, ["lefts", "rights"][side], &vec![ty; fields], space);
        Supply { operands, tile, side, corner, ports, is_along_terms, width, slices }
    }

    fn packets(&self) -> usize {
        self.tile.sides[self.side] * self.tile.depth / self.width
    }

    /// The line and the term at which this work-item's first packet starts, and the distance from there
    /// to each of its packets. All the numbers are powers of two, so those are the same for every one.
    fn cells(&self) -> ([Index<'b>; 2], Vec<[Index<'b>; 2]>) {
        let (code, len, width) = (self.operands.code, self.tile.sides[self.side], self.width);
        let (ty, fields) = self.operands.product.fields();
        // Only an odd pitch lets neighbours take a whole line and write to different banks.
        let bytes = if self.tile.pitches[self.side] % 2 == 1 { LINE } else { SECTOR };
        let abreast = (bytes / (ty.size() * fields * width)).clamp(1, self.tile.depth / width);
        let cell = |packet: Index<'b>| match self.is_along_terms {
            true => [
                packet / abreast % len,
                (packet / (abreast * len) * abreast + packet % abreast) * width,
            ],
            false => [packet % (len / width) * width, packet / (len / width)],
        };
        let item = code.item(code.index_type());
        let first =
            cell(if self.packets() < code.group_size() { item % self.packets() } else { item });
        let distances =
            (0..self.packets()).step_by(code.group_size()).map(|packet| cell(code.index(packet)));
        (first, distances.collect())
    }

    /// Reads this work-item's share of a slice. `term` gives the product's term for each of the slice's,
    /// from that and the terms of a packet.
    fn fetch(&self, term: &dyn Fn(Index<'b>, usize) -> Index<'b>) -> Values<'b> {
        let (Operands { streams, axes, lens, start, .. }, side) = (self.operands, self.side);
        let (axis, reach) = if self.is_along_terms {
            (axes[2], [1, self.width])
        } else {
            (axes[side], [self.width, 1])
        };
        let (first, distances) = self.cells();
        let fetch = |[lines, terms]: [Index<'b>; 2]| {
            // Past the edge, the last factors are used again for sums that are never stored.
            let line = (self.corner + first[0] + lines).min(lens[side] - reach[0]);
            let at = streams.moved(
                &streams.moved(start, axes[side], line),
                axes[2],
                term(first[1] + terms, reach[1]),
            );
            self.operands.read(&self.ports, &at, axis, self.width).concat()
        };
        distances.into_iter().flat_map(fetch).collect()
    }

    /// Puts what was fetched in a slice, with zeros for the terms before `first`, if that is given.
    fn post(&self, fetched: &[Val<'b>], slice: Index<'b>, first: Option<Index<'b>>) {
        let (operands, code, pitch) =
            (self.operands, self.operands.code, self.tile.pitches[self.side]);
        let (([line, term], distances), count) = (self.cells(), self.ports.len());
        let start = self.tile.position((slice * self.tile.depth + term) * pitch + line);
        let post = || {
            for (packet, &[lines, terms]) in distances.iter().enumerate() {
                let keep = |part: Val<'b>| {
                    first.map_or(part, |first| (term + terms).ge(first).select(part, 0.0))
                };
                let factor = |k: usize| {
                    let values = &fetched[(packet * self.width + k) * count..];
                    Vec::from_iter(
                        operands.factor(self.side, &self.ports, values).into_iter().map(keep),
                    )
                };
                let (factors, at) =
                    (Vec::from_iter((0..self.width).map(factor)), start + (terms * pitch + lines));
                if self.is_along_terms || self.width == 1 {
                    factors
                        .iter()
                        .enumerate()
                        .for_each(|(k, it)| self.slices.write(at + k * pitch, it));
                    continue;
                }
                for (field, plane) in self.slices.0.iter().enumerate() {
                    plane.write_vector(
                        at,
                        &Vec::from_iter(factors.iter().map(|factor| factor[field])),
                    );
                }
            }
        };
        match self.packets() < code.group_size() {
            true => code.when(code.item(code.index_type()).lt(self.packets()), post),
            false => post(),
        }
    }

    /// The factors of some lines, so many `terms` after one of the rows of both slices.
    fn factors(&self, row: Index<'b>, terms: Index<'b>, lines: Lines<'b>) -> Vec<Values<'b>> {
        let (pitch, mut factors) = (self.tile.pitches[self.side], vec![Values::new(); lines.count]);
        let start =
            self.tile.position(row * pitch + lines.first) + self.tile.position(terms) * pitch;
        for (number, run) in factors.chunks_mut(lines.run).enumerate() {
            let at = start + number * lines.gap;
            for plane in &self.slices.0 {
                let values = if lines.run > 1 {
                    plane.read_vector("run", at, lines.run)
                } else {
                    vec![plane.read(at)]
                };
                run.iter_mut().zip(values).for_each(|(factor, value)| factor.push(value));
            }
        }
        factors
    }
}

/// Where a work-item's block lies in the tile, and the lines whose factors it reads.
fn lines<'b>(operands: &Operands<'b>, tile: Tile) -> [[Lines<'b>; 2]; 2] {
    let (item, Tile { sides, block, .. }) = (operands.code.item(operands.code.index_type()), tile);
    let (warp, lane) = (item / WARP, item % WARP);
    if tile.uses_matrix_unit {
        // The instruction's rows and columns are renumbered, so that a work-item's are neighbours.
        let across = sides[1] / (4 * block[1]);
        let corner = [warp / across * (8 * block[0]), warp % across * (4 * block[1])];
        let read = [0, 1].map(|side| Lines {
            first: corner[side] + lane / 4 * 2,
            count: block[side] >> side,
            run: 2,
            gap: 16,
        });
        return [
            [read[0], Lines { first: corner[1] + lane % 4 * 4, count: block[1], run: 4, gap: 16 }],
            read,
        ];
    }
    let items = [0, 1].map(|side| sides[side] / block[side]);
    // A warp takes 4 by 8 blocks, in an order in which neighbours mostly read the same factors.
    let place = match items {
        [(4..), (8..)] => [
            warp / (items[1] / 8) * 4 + lane / 16 * 2 + lane % 2,
            warp % (items[1] / 8) * 8 + lane / 2 % 8,
        ],
        _ => [item / items[1], item % items[1]],
    };
    let own = [0, 1].map(|side| {
        let run = block[side].min(VECTOR / operands.ty().size());
        Lines {
            first: (place[side] * run).named(["y", "x"][side]),
            count: block[side],
            run,
            gap: items[side] * run,
        }
    });
    [own, own]
}

/// Adds eight terms, from so many after row `first` of the slices on.
fn add_by_matrix_unit<'b>(
    block: &Block<'_, 'b>,
    supplies: &[Supply<'_, 'b>; 2],
    read: [Lines<'b>; 2],
    [first, terms]: [Index<'b>; 2],
) {
    let (code, columns) = (supplies[0].operands.code, supplies[0].tile.block[1]);
    let row = first + code.item(code.index_type()) % 4;
    let [left, right] = [0, 1].map(|side| {
        [0, 4].map(|term| supplies[side].factors(row, terms + term, read[side]).concat())
    });
    for i in (0..read[0].count).step_by(2) {
        for (j, (&early, &late)) in right[0].iter().zip(&right[1]).enumerate() {
            let corner = i * columns + j / 2 * 4 + j % 2;
            let sums = [0, 2, columns, columns + 2].map(|distance| &block.sums[corner + distance]);
            let factors = [left[0][i], left[0][i + 1], left[1][i], left[1][i + 1], early, late];
            let args = Vec::from_iter(sums.iter().map(|sum| sum.get()[0]).chain(factors));
            let all = code.emit(GroupOp::Intrinsic(&MATRIX_UNIT), &args, Prim::F64).named("four");
            for (part, sum) in sums.into_iter().enumerate() {
                sum.set(&[code.emit(GroupOp::Part(part), &[all], Prim::F64)]);
            }
        }
    }
}

/// The bytes of each operand that a single sum reads ahead.
const AHEAD: usize = 32;

/// A tile of at most so many outputs is chosen only where groups are few, so there is room for twice the registers.
const TINY: usize = 16;

/// Adds the slice that starts at row `first` to a single sum. That waits for each term, so the factors of the next few
/// are read meanwhile.
fn add_ahead<'b>(
    block: &Block<'_, 'b>,
    supplies: &[Supply<'_, 'b>; 2],
    read: [Lines<'b>; 2],
    first: Index<'b>,
) {
    let (code, Tile { sides, depth, .. }) = (supplies[0].operands.code, supplies[0].tile);
    let (bytes, unroll) = if sides[0] * sides[1] <= TINY { (2 * AHEAD, 1) } else { (AHEAD, 2) };
    let (ty, fields) = supplies[0].operands.product.fields();
    let batch = (bytes / (ty.size() * fields)).min(depth / 2);
    let factors = |from: Index<'b>| {
        let of_term = |term| {
            [0, 1].map(|side| {
                supplies[side].factors(first + from, code.index(term), read[side]).concat()
            })
        };
        Vec::from_iter((0..batch).flat_map(of_term).flatten())
    };
    let add = |all: &[Val<'b>]| {
        for term in all.chunks(all.len() / batch) {
            let (left, right) = term.split_at(term.len() / 2);
            block.add_term(&[vec![left.to_vec()], vec![right.to_vec()]]);
        }
    };
    let ahead = Record::new(code, "ahead", &factors(code.index(0)));
    code.range_with("k", [batch, depth, batch].map(|it| code.index(it)), Unroll::By(unroll), |k| {
        let (now, next) = (ahead.get(), factors(k));
        add(&now);
        ahead.set(&next);
    });
    add(&ahead.get());
}

/// Computes the tile that has these numbers down and across.
pub fn multiply<'b>(operands: &Operands<'b>, tile: Tile, numbers: [Index<'b>; 2]) {
    let (code, Tile { sides, depth, .. }, terms) = (operands.code, tile, operands.lens[2]);
    let corner = [0, 1].map(|side| (numbers[side] * sides[side]).named(["top", "left"][side]));
    let supplies = [0, 1].map(|side| Supply::new(operands, tile, side, corner[side]));
    let ([own, read], block) = (lines(operands, tile), Block::new(operands, tile.block));
    // In a thin tile most work-items only fetch.
    let blocks = sides[0] * sides[1] / (tile.block[0] * tile.block[1]);
    let if_it_has_a_block = |body: &dyn Fn()| match blocks < code.group_size() {
        true => code.when(code.item(code.index_type()).lt(blocks), body),
        false => body(),
    };
    let add_slice = |slice: Index<'b>, unroll| {
        if blocks < code.group_size() {
            return if_it_has_a_block(&|| add_ahead(&block, &supplies, read, slice * depth));
        }
        let range = [0, depth, if tile.uses_matrix_unit { 8 } else { 1 }].map(|it| code.index(it));
        code.range_with("k", range, unroll, |k| match slice * depth {
            row if tile.uses_matrix_unit => add_by_matrix_unit(&block, &supplies, read, [row, k]),
            row => block.add_term(&[0, 1].map(|side| supplies[side].factors(row, k, read[side]))),
        });
    };

    let slices = terms.div_ceil(depth).named("slices");
    let zeros = (slices * depth - terms).named("zeros");
    for supply in &supplies {
        supply.post(&supply.fetch(&|own, _| own.max(zeros) - zeros), code.index(0), Some(zeros));
    }
    // Loads come before a barrier, or a compiler would put them off until their values are needed. It
    // moves nothing past the matrix unit's instruction, so there they need not be that early.
    let is_early = !tile.uses_matrix_unit;
    let second = |own: Index<'b>, packet| (own + depth - zeros).min(terms - packet);
    let fetched =
        supplies.each_ref().map(|supply| Record::new(code, "fetched", &supply.fetch(&second)));
    let fetch = |slice: Index<'b>| {
        let first = (slice * depth - zeros).named("first");
        supplies
            .iter()
            .zip(&fetched)
            .for_each(|(supply, it)| it.set(&supply.fetch(&|own, _| first + own)));
    };
    code.barrier();
    code.range_with("slice", [code.index(1), slices, code.index(1)], Unroll::By(1), |slice| {
        if !is_early {
            fetch(slice);
        }
        add_slice((slice - 1) & 1, if depth <= 16 { Unroll::Fully } else { Unroll::By(16) });
        supplies
            .iter()
            .zip(&fetched)
            .for_each(|(supply, it)| supply.post(&it.get(), slice & 1, None));
        if is_early {
            fetch((slice + 1).min(slices - 1));
        }
        code.barrier();
    });
    add_slice((slices - 1) & 1, Unroll::By(2));
    if_it_has_a_block(&|| {
        block
            .store([0, 1].map(|side| Lines { first: corner[side] + own[side].first, ..own[side] }));
    });
}
