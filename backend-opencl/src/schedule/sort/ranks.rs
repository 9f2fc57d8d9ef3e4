//! Ranks the elements of a tile by one digit: counts the digits, and then hands out slots in order.
//!
//! Every work-item of a group makes the same calls. A sub-group works through local memory, or if
//! it is a warp, with the warp's own instructions.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, GroupOp, Space, Unroll};

use super::design::{DIGIT_BITS, DIGITS};
use super::tile::Tile;
use crate::quirks::warp;
use crate::schedule::code::Memory;
use crate::schedule::index::Index;

pub struct Ranks<'b> {
    tile: Tile<'b>,
    /// For each sub-group and digit, a count, and later the next free slot.
    counters: Memory<'b>,
    /// For each sub-group and digit, a bit for each work-item that is claiming a slot for it.
    masks: Memory<'b>,
    /// A sum for each sub-group.
    totals: Memory<'b>,
}

impl<'b> Ranks<'b> {
    pub fn new(tile: Tile<'b>) -> Ranks<'b> {
        let local = |name, each: usize| {
            tile.code.array(name, Prim::U32, Space::Local(tile.design.sub_groups() * each))
        };
        let (counters, masks) = (local("counters", DIGITS), local("masks", tile.design.masks()));
        Ranks { tile, counters, masks, totals: local("totals", 1) }
    }

    /// The digits that each work-item does the sums for.
    pub fn share(&self) -> usize {
        DIGITS / self.tile.code.group_size()
    }

    /// Runs `body` with the number and the value of each of those.
    pub fn for_own_digits(&self, body: impl FnOnce(Index<'b>, Index<'b>)) {
        let Tile { code, item, .. } = self.tile;
        code.repeat("k", code.word(self.share()), Unroll::Auto, |k| {
            body(k, (item * self.share() + k).named("digit"));
        });
    }

    fn for_sub_groups(&self, body: impl FnOnce(Index<'b>)) {
        let Tile { code, design, .. } = self.tile;
        code.repeat("other", code.word(design.sub_groups()), Unroll::Auto, body);
    }

    fn counter(&self, digit: Index<'b>) -> Index<'b> {
        self.tile.sub_group * DIGITS + digit
    }

    fn mask(&self, digit: Index<'b>) -> Index<'b> {
        self.tile.sub_group * self.tile.design.masks() + digit
    }

    fn uses_masks(&self) -> bool {
        self.tile.design.masks() > 1
    }

    /// Waits for the other work-items of the sub-group.
    fn wait(&self) {
        if self.tile.design.has_warps {
            self.tile.code.intrinsic(&warp::BARRIER, &[]);
        } else if self.uses_masks() {
            self.tile.code.barrier();
        }
    }

    /// The masks must be zero before a run of claims, and are again after the barrier that ends it.
    pub fn clear_masks(&self) {
        let Tile { code, design, sub_id, .. } = self.tile;
        if self.uses_masks() {
            code.range("digit", sub_id, DIGITS, design.sub_group, |at| {
                self.masks.set(self.mask(at), 0)
            });
        }
    }

    pub fn clear_counters(&self) {
        let Tile { code, design, sub_id, .. } = self.tile;
        code.range("digit", code.word(0), DIGITS, design.sub_group, |digit| {
            self.counters.set(self.counter(digit + sub_id), 0);
        });
        self.wait();
    }

    pub fn count(&self, digit: Index<'b>) {
        let at = self.counter(digit);
        match self.tile.design.sub_group {
            1 => self.counters.set(at, self.counters.get(at) + 1),
            _ => drop(self.counters.atomic(BinaryOp::Add, at, self.tile.code.word(1).0)),
        }
    }

    /// How often the group has counted a digit.
    pub fn counted(&self, digit: Index<'b>) -> Index<'b> {
        let sum = self.tile.code.counter("counted", self.tile.code.word(0));
        self.for_sub_groups(|other| sum.add(self.counters.get(other * DIGITS + digit)));
        sum.get()
    }

    /// The sum of the values of this work-item and those before it in its sub-group.
    fn running_sum(&self, mut sum: Index<'b>) -> Index<'b> {
        let Tile { code, design, sub_id, .. } = self.tile;
        if design.has_warps {
            for distance in (0..design.sub_group.ilog2()).map(|bit| 1 << bit) {
                let earlier = code.intrinsic(&warp::SHUFFLE_UP, &[sum.0, code.word(distance).0]);
                sum = sum + earlier.only_if(sub_id.ge(distance), 0);
            }
        } else if self.uses_masks() {
            let (own, running) = (self.mask(sub_id), code.counter("running", sum));
            let levels = code.word(design.sub_group.ilog2() as usize);
            code.range("level", code.word(0), levels, 1, |level| {
                let distance = (code.word(1) << level).named("distance");
                self.masks.set(own, running.get());
                self.wait();
                let zero = code.word(0).0;
                running.add(Index(self.masks.read_if(sub_id.ge(distance), own - distance, zero)));
                self.wait();
            });
            self.masks.set(own, 0);
            self.wait();
            sum = running.get();
        }
        sum
    }

    /// Turns each count into the first slot that its sub-group's elements with that digit go to.
    /// In the array that it gives, the slots of own digit `k` are those from `[k]` up to `[k + 1]`.
    pub fn share_out_slots(&self) -> Memory<'b> {
        let Tile { code, design, sub_id, sub_group, .. } = self.tile;
        let private = |name, len| code.array(name, Prim::U32, Space::Private(len));
        let counts = private("counts", self.share() * design.sub_groups());
        let (bounds, own) =
            (private("bounds", self.share() + 1), code.counter("own", code.word(0)));
        code.barrier();
        self.for_own_digits(|k, digit| {
            self.for_sub_groups(|other| {
                let count = self.counters.get(other * DIGITS + digit).named("count");
                counts.set(k * design.sub_groups() + other, count);
                own.add(count);
            });
        });
        let running = self.running_sum(own.get());
        let next = code.counter("next", running - own.get());
        code.when(sub_id.eq(design.sub_group - 1), || self.totals.set(sub_group, running));
        code.barrier();
        self.for_sub_groups(|other| {
            next.add(Index(self.totals.read_if(other.lt(sub_group), other, code.word(0).0)));
        });
        bounds.set(code.word(0), next.get());
        self.for_own_digits(|k, digit| {
            self.for_sub_groups(|other| {
                self.counters.set(other * DIGITS + digit, next.get());
                next.add(counts.get(k * design.sub_groups() + other));
            });
            bounds.set(k + 1, next.get());
        });
        bounds
    }

    /// Takes the next slot for a digit. Work-items with the same digit get theirs in their order.
    pub fn claim(&self, digit: Index<'b>) -> Index<'b> {
        let Tile { code, design, sub_id, .. } = self.tile;
        let at = self.counter(digit);
        if design.sub_group == 1 {
            let slot = self.counters.get(at).named("slot");
            self.counters.set(at, slot + 1);
            return slot;
        }
        let bit = code.word(1) << sub_id;
        // A bit for each work-item of the sub-group that has the same digit.
        let peers = if design.has_warps {
            let alike = |bit: usize| code.intrinsic(&warp::ALIKE, &[(digit & (1 << bit)).0]);
            (1..DIGIT_BITS).fold(alike(0), |peers, bit| peers & alike(bit))
        } else {
            self.masks.atomic(BinaryOp::Or, self.mask(digit), bit.0);
            self.wait();
            self.masks.get(self.mask(digit))
        };
        let earlier =
            code.emit(GroupOp::CountOnes, &[(peers.named("peers") & (bit - 1)).0], Prim::U32);
        let slot = (self.counters.get(at) + Index(earlier)).named("slot");
        self.wait();
        code.when((peers >> sub_id).eq(1), || self.counters.set(at, slot + 1));
        if design.has_warps {
            self.wait();
        } else {
            // Other work-items may have begun their next claim.
            self.masks.atomic(BinaryOp::And, self.mask(digit), (!bit).0);
        }
        slot
    }
}
