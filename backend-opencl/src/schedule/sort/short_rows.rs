//! Sorts rows that fit a tile. Each work-group takes as many whole rows as fit, and reads them all
//! before it writes any.

use clarray_core::dtype::{DType, Prim};
use clarray_core::ir::{GroupOp, Space, Val};

use super::design::{DIGIT_BITS, DIGITS, Design};
use super::ranks::Ranks;
use super::tile::Tile;
use crate::schedule::code::{Code, Memory};
use crate::schedule::draft::Source;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;

numbers! {
    /// The elements of all rows, of one row, and of the rows that one group takes.
    Rows {
        size,
        row_len,
        group_len,
    }
}

/// The rows of one work-group, once they are loaded.
struct Loaded<'b> {
    tile: Tile<'b>,
    items: Memory<'b>,
    /// The position of the first element.
    first: Index<'b>,
    /// The length of a row, and the slots in use.
    len: Index<'b>,
    filled: Index<'b>,
}

impl<'b> Loaded<'b> {
    fn new(code: Code<'b>, design: &'b Design) -> Loaded<'b> {
        let (tile, rows) = (Tile::new(code, design, design.short_items), Rows::of(code));
        let first = (code.group() * rows.group_len).named("first");
        let filled = rows.group_len.min(rows.size - first).cast(Prim::U32).named("filled");
        let from =
            code.buffer("from", DType::Prim(design.word), 0, (Space::Input, Source::Stream(0)));
        let start = code.uniform("from_start", Prim::U64, Source::Offset(0)) + first;
        let (items, len) = (tile.load(from, start, filled), rows.row_len.cast(Prim::U32));
        Loaded { tile, items, first, len: len.named("len"), filled }
    }

    /// Writes an element, or the position in its row that it came from, for a slot of the tile.
    fn store(&self, slot: Index<'b>, element: Val<'b>, position: Index<'b>) {
        let Tile { code, design, .. } = self.tile;
        let to =
            code.buffer("to", DType::Prim(design.output()), 0, (Space::Output, Source::Stream(1)));
        to.write(
            self.first + slot,
            if design.position.is_some() { position.wide().0 } else { element },
        );
    }
}

/// An element's place is the number of those in its row that belong before it.
pub fn compare<'b>(code: Code<'b>, design: &'b Design) {
    let rows = Loaded::new(code, design);
    let Loaded { tile, items, len, filled, .. } = rows;
    let keys = tile.local("keys", design.word);
    tile.for_items(|i| keys.write(tile.slot(i), tile.key(items.read(i))));
    code.emit(GroupOp::GlobalBarrier, &[], Prim::Bool);
    tile.for_items(|i| {
        code.when(tile.slot(i).lt(filled), || {
            let own = (tile.slot(i) % len).named("own");
            let (start, key) = ((tile.slot(i) - own).named("start"), tile.key(items.read(i)));
            let before = code.counter("before", code.word(0));
            code.range("other", code.word(0), len, 1, |other| {
                let rival = keys.read(start + other).named("rival");
                before
                    .add(Index((rival.lt(key) | (rival.eq(key) & other.lt(own))).cast(Prim::U32)));
            });
            rows.store(start + before.get(), items.read(i), own);
        });
    });
}

/// A radix sort in local memory, whose last digit is the number of the row.
pub fn sort<'b>(code: Code<'b>, design: &'b Design) {
    let rows = Loaded::new(code, design);
    let Loaded { tile, items, len, filled, .. } = rows;
    let (ranks, bits) = (Ranks::new(tile), design.word.bits() as usize);
    // The slot that each element started in.
    let (origins, digits) = (tile.private("origins", Prim::U32), tile.private("digits", Prim::U32));
    let (shared, shared_origins) =
        (tile.local("tile", design.word), tile.local("tile_origins", Prim::U16));
    tile.for_items(|i| origins.set(i, tile.slot(i)));
    ranks.clear_masks();
    let end = code.word(bits + DIGIT_BITS).only_if(filled.gt(len), bits).named("end");
    code.range("shift", code.word(0), end, DIGIT_BITS, |shift| {
        code.branch(
            Some(shift.lt(bits)),
            || tile.for_items(|i| digits.set(i, tile.digit(items.read(i), shift))),
            || tile.for_items(|i| digits.set(i, (origins.get(i) / len).min(DIGITS - 1))),
        );
        ranks.clear_counters();
        tile.for_items(|i| ranks.count(digits.get(i)));
        ranks.share_out_slots();
        code.barrier();
        tile.for_items(|i| {
            let slot = ranks.claim(digits.get(i).named("digit"));
            shared.write(slot, items.read(i));
            shared_origins.set(slot, origins.get(i));
        });
        code.barrier();
        tile.for_items(|i| {
            items.write(i, shared.read(tile.slot(i)));
            origins.set(i, shared_origins.get(tile.slot(i)));
        });
    });
    tile.for_items(|i| {
        let slot = tile.slot(i);
        code.when(slot.lt(filled), || rows.store(slot, items.read(i), origins.get(i) % len));
    });
}
