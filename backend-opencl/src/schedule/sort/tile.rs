//! The tile of elements that a work-group holds.
//!
//! Each sub-group has a run of the tile's slots, and its work-items take those in rotation. So the
//! order of the slots is that of sub-groups, then of a work-item's elements, then of work-items.

use clarray_core::dtype::Prim;
use clarray_core::ir::{Op, Space, Unroll, Val};

use super::design::{DIGITS, Design};
use crate::schedule::code::{Code, Memory};
use crate::schedule::draft::Callee;
use crate::schedule::index::Index;

/// A work-item's part of a tile. Its numbers are `u32`.
#[derive(Clone, Copy)]
pub struct Tile<'b> {
    pub code: Code<'b>,
    pub design: &'b Design,
    /// The elements that the work-item holds.
    pub items: usize,
    /// The work-item's number in its group and in its sub-group, and the sub-group's number.
    pub item: Index<'b>,
    pub sub_id: Index<'b>,
    pub sub_group: Index<'b>,
    /// The slot of its first element.
    pub first_slot: Index<'b>,
}

impl<'b> Tile<'b> {
    pub fn new(code: Code<'b>, design: &'b Design, items: usize) -> Tile<'b> {
        let (item, size) = (code.item(Prim::U32), design.sub_group);
        let (sub_id, sub_group) = ((item % size).named("sub_id"), (item / size).named("sub_group"));
        let first_slot = (sub_group * (size * items) + sub_id).named("first_slot");
        Tile { code, design, items, item, sub_id, sub_group, first_slot }
    }

    /// The number of slots.
    pub fn len(self) -> usize {
        self.code.group_size() * self.items
    }

    /// The slot of the work-item's element `i`.
    pub fn slot(self, i: Index<'b>) -> Index<'b> {
        self.first_slot + i * self.design.sub_group
    }

    /// Runs `body` with the number of each of the work-item's elements.
    pub fn for_items(self, body: impl FnOnce(Index<'b>)) {
        let unroll = if self.design.unrolls { Unroll::Fully } else { Unroll::Auto };
        self.code.repeat("i", self.code.word(self.items), unroll, body);
    }

    /// An array with a value for each of the work-item's elements.
    pub fn private(self, name: &str, ty: Prim) -> Memory<'b> {
        self.code.array(name, ty, Space::Private(self.items))
    }

    /// An array with a value for each slot.
    pub fn local(self, name: &str, ty: Prim) -> Memory<'b> {
        self.code.array(name, ty, Space::Local(self.len()))
    }

    /// Loads `filled` elements from `start` on. The other slots get one that sorts last.
    pub fn load(self, from: Memory<'b>, start: Index<'b>, filled: Index<'b>) -> Memory<'b> {
        let (code, design) = (self.code, self.design);
        let (items, own) =
            (self.private("items", design.word), (start + self.first_slot).named("own"));
        let at = |i: Index<'b>| own + i * design.sub_group;
        let last = code.builder.emit(Op::Uniform(design.last), &[], design.word);
        code.branch(
            Some(filled.eq(self.len())),
            || self.for_items(|i| items.write(i, from.read(at(i)))),
            || {
                self.for_items(|i| {
                    items.write(i, from.read_if(self.slot(i).lt(filled), at(i), last))
                })
            },
        );
        items
    }

    pub fn key(self, element: Val<'b>) -> Val<'b> {
        self.code.call(Callee::Element, "key", &[element])[0]
    }

    /// The digit of an element's key that starts at bit `shift`.
    pub fn digit(self, element: Val<'b>, shift: Index<'b>) -> Index<'b> {
        let wide = if self.design.word == Prim::U64 { Prim::U64 } else { Prim::U32 };
        let key = Index(self.key(element).cast(wide));
        ((key >> shift).cast(Prim::U32) & (DIGITS - 1)).named("digit")
    }
}
