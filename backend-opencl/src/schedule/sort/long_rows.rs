//! The three launches of one pass over long rows.
//!
//! Each row is cut into tiles, and a run of tiles is a part. Two tables have a column for each
//! digit. One has a line for each part and one more for each row, and one a line for each tile.

use clarray_core::dtype::{DType, Prim};
use clarray_core::few;
use clarray_core::few::Few;
use clarray_core::ir::{Space, Unroll};

use super::design::{DIGIT_BITS, DIGITS, Design};
use super::ranks::Ranks;
use super::tile::Tile;
use crate::schedule::code::{Code, Memory};
use crate::schedule::draft::Source;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;

/// The loads of the table of parts that a work-item has under way at once.
const BATCH: usize = 8;

numbers! {
    /// The numbers of one pass.
    Pass {
        /// The length of a row, its parts, and the tiles of a part.
        len,
        parts,
        part_tiles,
        /// The work-items that share the sums over the parts for one digit.
        slices,
        /// The first bit of the digit.
        shift,
    }
}

/// The arrays of one pass, each as a buffer and the index at which it starts.
pub struct Places<T> {
    pub from: T,
    pub to: T,
    pub from_positions: T,
    pub to_positions: T,
    pub part_table: T,
    pub tile_table: T,
}

impl<T> Places<T> {
    pub fn values(self) -> Few<T, 6> {
        let Places { from, to, from_positions, to_positions, part_table, tile_table } = self;
        few![from, to, from_positions, to_positions, part_table, tile_table]
    }
}

impl<'b> Places<(Memory<'b>, Index<'b>)> {
    /// `tables` says whether the launch reads or writes the two tables.
    fn of(code: Code<'b>, design: &Design, tables: Space) -> Self {
        let place = |at: usize, name: &str, ty: Prim, space: Space| {
            let start = code.uniform(&format!("{name}_start"), Prim::U64, Source::PlaceStart(at));
            (code.buffer(name, DType::Prim(ty), 0, (space, Source::Place(at))), start)
        };
        let position = design.position.unwrap_or(design.word);
        Places {
            from: place(0, "from", design.word, Space::Input),
            to: place(1, "to", design.word, Space::Output),
            from_positions: place(2, "from_positions", position, Space::Input),
            to_positions: place(3, "to_positions", position, Space::Output),
            part_table: place(4, "part_table", code.index_type(), tables),
            tile_table: place(5, "tile_table", Prim::U16, tables),
        }
    }
}

/// Fills a part's line with the number of its elements that have each digit or a lower one, and a
/// tile's line with the number before it in its part that have each digit.
pub fn count_digits<'b>(code: Code<'b>, design: &'b Design) {
    let (tile, pass) = (Tile::new(code, design, design.long_items), Pass::of(code));
    let Places { from, part_table, tile_table, .. } = Places::of(code, design, Space::Output);
    let (ranks, group) = (Ranks::new(tile), code.group());
    let (row, part) = group.div_rem(pass.parts, ["row", "part"]);
    let tiles = pass.len.div_ceil(tile.len()).named("tiles");
    let end = ((part + 1) * pass.part_tiles).min(tiles).named("end");
    let shift = pass.shift.cast(Prim::U32).named("digit_shift");
    ranks.clear_counters();
    code.range("number", part * pass.part_tiles, end, 1, |number| {
        let start = (number * tile.len()).named("start");
        let filled = (pass.len - start).min(tile.len()).cast(Prim::U32).named("filled");
        let items = tile.load(from.0, from.1 + row * pass.len + start, filled);
        let line = (tile_table.1 + (row.wide() * tiles + number) * DIGITS).named("line");
        code.barrier();
        ranks.for_own_digits(|_, digit| tile_table.0.set(line + digit, ranks.counted(digit)));
        code.barrier();
        tile.for_items(|i| ranks.count(tile.digit(items.read(i), shift)));
    });
    let bounds = ranks.share_out_slots();
    let line = (part_table.1 + (group + row).wide() * DIGITS).named("line");
    ranks.for_own_digits(|k, digit| part_table.0.set(line + digit, bounds.get(k + 1)));
}

/// Replaces each entry of the table of parts by the sum of those above it. A column is shared by
/// several work-items, each of which takes a slice.
pub fn sum_counts<'b>(code: Code<'b>, design: &'b Design) {
    let (Pass { parts, slices, .. }, item) = (Pass::of(code), code.item(Prim::U32));
    let (table, start) = Places::of(code, design, Space::Output).part_table;
    let across = (code.word(code.group_size()) / slices.cast(Prim::U32)).named("across");
    let (slice, own) = item.div_rem(across, ["slice", "own"]);
    // A column can lie beyond 32 bits where no position does.
    let column = (code.forward_group(Prim::U64) * across + own).named("column");
    let top = (start + column / DIGITS * (parts + 1) * DIGITS + column % DIGITS).named("top");
    let at = |part: Index<'b>| top + part * DIGITS;
    let share = parts.div_ceil(slices).named("share");
    let first = (slice * share).min(parts).named("first");
    let end = (first + share).min(parts).named("end");

    let sums = code.array("sums", code.index_type(), Space::Local(code.group_size()));
    let sum = code.counter("sum", code.index(0));
    code.range_with("part", [first, end, code.index(1)], Unroll::By(BATCH as u8), |part| {
        sum.add(table.get(at(part)));
    });
    sums.set(item, sum.get());
    code.barrier();
    sum.set(code.index(0));
    code.range("earlier", own, item, across, |earlier| sum.add(sums.get(earlier)));
    let counts = code.array("counts", code.index_type(), Space::Private(BATCH));
    code.range("part", first, end, BATCH, |part| {
        code.repeat("i", code.word(BATCH), Unroll::Auto, |i| {
            counts.write(i, table.read_if((part + i).lt(end), at(part + i), code.index(0).0));
        });
        code.repeat("i", code.word(BATCH), Unroll::Auto, |i| {
            code.when((part + i).lt(end), || table.set(at(part + i), sum.get()));
            sum.add(counts.get(i));
        });
    });
    code.when(slice.eq(slices - 1), || table.set(at(parts), sum.get()));
}

/// Orders a tile by the digit in local memory, so that it is written in runs. Each group has one
/// tile, so that the runs which share a cache line are written at nearly the same time.
pub fn scatter_digits<'b>(code: Code<'b>, design: &'b Design) {
    let (tile, pass) = (Tile::new(code, design, design.long_items), Pass::of(code));
    let Places { from, to, from_positions, to_positions, part_table, tile_table } =
        Places::of(code, design, Space::Input);
    let (ranks, group) = (Ranks::new(tile), code.group());
    let (row, number) = group.div_rem(pass.len.div_ceil(tile.len()), ["row", "number"]);
    let (row_start, start) =
        ((row * pass.len).named("row_start"), (number * tile.len()).named("start"));
    let filled = (pass.len - start).min(tile.len()).cast(Prim::U32).named("filled");
    let shift = pass.shift.cast(Prim::U32).named("digit_shift");
    let items = tile.load(from.0, from.1 + row_start + start, filled);
    let positions = design.position.map(|ty| {
        let own = (from_positions.1 + row_start + start + tile.first_slot).named("own_position");
        let held = tile.private("positions", ty);
        tile.for_items(|i| {
            let (has_moved, first) = (shift.gt(0) & tile.slot(i).lt(filled), start + tile.slot(i));
            held.write(
                i,
                from_positions.0.read_if(has_moved, own + i * design.sub_group, first.cast(ty).0),
            );
        });
        (held, tile.local("tile_positions", ty))
    });

    // An element goes after all with a lower digit, and those with its own in earlier tiles.
    let in_part = (tile_table.1 + group.wide() * DIGITS).named("in_part");
    let top = (part_table.1 + row.wide() * (pass.parts + 1) * DIGITS).named("top");
    let before = (top + number / pass.part_tiles * DIGITS).named("before");
    let (table, totals) = (part_table.0, (top + pass.parts * DIGITS).named("row_totals"));
    let firsts = code.array("firsts", code.index_type(), Space::Private(ranks.share()));
    ranks.for_own_digits(|k, digit| {
        let lower = |line: Index<'b>| {
            Index(table.read_if(digit.gt(0), line + (digit - 1), code.index(0).0))
        };
        let earlier = table.get(before + digit) + tile_table.0.get(in_part + digit).cast(Prim::U32);
        firsts.set(k, earlier + lower(totals) - lower(before));
    });

    ranks.clear_masks();
    ranks.clear_counters();
    tile.for_items(|i| ranks.count(tile.digit(items.read(i), shift)));
    let bounds = ranks.share_out_slots();
    // For each digit, how far its elements go from their slots.
    let distances = code.array("distances", code.index_type(), Space::Local(DIGITS));
    ranks
        .for_own_digits(|k, digit| distances.set(digit, row_start + firsts.get(k) - bounds.get(k)));
    code.barrier();
    let shared = tile.local("tile", design.word);
    tile.for_items(|i| {
        let slot = ranks.claim(tile.digit(items.read(i), shift));
        shared.write(slot, items.read(i));
        positions.inspect(|(held, shared)| shared.write(slot, held.read(i)));
    });
    code.barrier();

    let last = (row_start + pass.len - 1).named("last");
    tile.for_items(|i| {
        let slot = (i * code.group_size() + tile.item).named("slot");
        let element = shared.read(slot).named("held");
        // If an earlier launch has failed, the tables may hold anything.
        let place = (distances.get(tile.digit(element, shift)) + slot).min(last).named("place");
        code.when(slot.lt(filled), || {
            let Some((_, shared)) = positions else { return to.0.write(to.1 + place, element) };
            let position = shared.get(slot).named("position");
            let to_output = || {
                let how = (Space::Output, Source::Stream(1));
                code.buffer("output", DType::INDEX, 0, how).set(place, position);
            };
            let is_last = (shift + DIGIT_BITS).eq(design.word.bits() as usize);
            code.branch(Some(is_last), to_output, || {
                to.0.write(to.1 + place, element);
                to_positions.0.set(to_positions.1 + place, position);
            });
        });
    });
}
