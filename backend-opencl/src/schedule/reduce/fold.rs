//! Folds a range of steps by tiles, whatever the steps are, and with that the parts of a reduction.

use clarray_core::ir::{Space, Val};

use crate::schedule::accumulators::Partials;
use crate::schedule::code::{Code, Records};
use crate::schedule::draft::Callee;
use crate::schedule::exchange::{Exchange, Order};
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::{Stack, fold_round, join_sub_group, join_totals, join_warp};

numbers! {
    /// How the work is cut up.
    Cut {
        /// The logarithm of the number of neighbouring work-items that go along the fast axis.
        shift,
        /// The packets along the fast axis, if that is a kept one.
        packets,
        slots,
        /// The groups that cover the slots once.
        slot_groups,
        /// The elements that make one output.
        len,
        /// The steps through those, and the first so many that are whole vectors.
        steps,
        vectors,
        /// The parts that the steps are cut into, and the steps of one, which are a power of two.
        parts,
        part_len,
    }
}

/// How a sub-group takes its tiles. Each work-item has `depth` steps of a tile: a round.
#[derive(Clone, Copy)]
pub struct Tiles<'b> {
    pub exchange: Exchange<'b>,
    /// The accumulators that a step has side by side.
    pub outputs: usize,
    /// Whether neighbouring work-items take neighbouring steps, and not neighbouring rounds.
    pub interleaves: bool,
}

impl<'b> Tiles<'b> {
    /// The number of step `u` of this work-item's round, in the tile from `first` on.
    pub fn step(self, first: Index<'b>, u: Index<'b>) -> Index<'b> {
        let order = if self.interleaves { Order::Interleaved } else { Order::Neighbouring };
        first + self.exchange.step(order, u)
    }

    /// Whether the steps of a round must go to other work-items before any are combined.
    pub fn exchanges(self) -> bool {
        let Exchange { code, depth, .. } = self.exchange;
        self.interleaves && !code.is_exact() && code.group_size() > 1 && depth > 1
    }

    /// Combines the first `count` steps of a round, or all of them, into the first.
    pub fn fold_round(self, round: &Records<'b>, count: Option<Index<'b>>) {
        fold_round(self.exchange.code, round, [self.exchange.depth, self.outputs], count);
    }

    /// Leaves the totals of the steps from `start` to `stop` with the first work-item. They are at
    /// most `2^levels` tiles. `load` fills the round in the tile from some step on, and folds it
    /// unless that must wait for an exchange.
    pub fn fold(
        self,
        [start, stop]: [Index<'b>; 2],
        levels: usize,
        load: &dyn Fn(Index<'b>, &Records<'b>),
    ) -> Records<'b> {
        let Tiles { exchange: Exchange { code, sub, depth, is_in_warp }, outputs, .. } = self;
        let totals = code.accumulators("total", Space::Private(outputs));
        code.unrolled("k", outputs, |k| totals.write(k, &code.neutral()));
        let stack = Stack::new(code, levels, outputs, code.index(outputs));
        let (tile, number) =
            ((sub.size * depth).named("tile"), code.counter("tiles", code.index(0)));
        code.range("first", start, stop, tile, |first| {
            let round = code.accumulators("round", Space::Private(depth * outputs));
            load(first, &round);
            if code.is_exact() {
                return code.unrolled("k", outputs, |k| code.append_at(&totals, k, &round.read(k)));
            }
            let left = (stop - first).min(tile).named("left");
            if self.exchanges() {
                self.exchange.gather(&round);
                self.fold_round(&round, Some((left - left.min(sub.id * depth)).named("own")));
            } else {
                self.exchange.wait();
            }
            code.unrolled("k", outputs, |k| totals.write(k, &round.read(k)));
            let sharing = left.div_ceil(depth).named("sharing");
            if is_in_warp {
                join_warp(code, sub, sharing, (&totals, outputs));
                self.exchange.wait();
            } else {
                join_totals(code, sub, sharing, (&totals, outputs));
            }
            code.when(sub.id.eq(0), || {
                stack.push(&totals, number.get(), Some((first + tile).ge(stop)))
            });
            number.add(1);
        });
        if code.is_exact() {
            join_sub_group(code, sub, sub.size, (&totals, outputs));
        }
        totals
    }
}

/// Stores the output for the root of a tree.
pub fn finish<'b>(streams: &Streams<'b>, at: &[Index<'b>], root: &[Val<'b>]) {
    let code = streams.code;
    streams.write(at, &code.call(Callee::Finish, "finished", &code.combine(&code.neutral(), root)));
}

numbers! {
    /// One launch of [`merge`].
    Merge {
        /// The logarithm of the number of slots that a group takes.
        shift,
        /// The slots, and the groups that cover them once.
        slots,
        slot_groups,
        /// The nodes of each slot, and where in scratch memory they start.
        steps,
        from,
        /// The nodes that make one part. If that leaves several, they are stored after the nodes.
        part_len,
    }
}

/// Joins the nodes that an earlier launch has left, and finishes if that gives the root.
pub fn merge<'b>(streams: &Streams<'b>, task: Index<'b>) {
    let (code, depth, partials) = (streams.code, streams.design.depth, Partials::new(streams.code));
    let Merge { shift, slots, slot_groups, steps, from, part_len } = Merge::of(code);
    let sub = SubGroup::new(code, shift, true);
    let (part, slot_group) = task.div_rem(slot_groups, ["part", "slot_group"]);
    let slot = (slot_group * sub.count + sub.number).named("slot");
    let stop = ((part + 1) * part_len).min(steps).named("stop");
    let end = stop.only_if(slot.lt(slots), 0).named("end");
    let exchange = Exchange { code, sub, depth, is_in_warp: false };
    let tiles = Tiles { exchange, outputs: 1, interleaves: true };
    let levels = code.index_type().bits() as usize;
    let totals = tiles.fold([part * part_len, stop], levels, &|first, round| {
        code.unrolled("u", depth, |u| {
            let step = tiles.step(first, u).named("step");
            round.write(u, &code.neutral());
            code.when(step.lt(end), || {
                round.write(u, &partials.read((from + step) * slots + slot))
            });
        });
        if !tiles.exchanges() {
            tiles.fold_round(round, (!code.is_exact()).then(|| end - end.min(first)));
        }
    });
    code.when(sub.id.eq(0) & slot.lt(slots), || {
        let (total, kept) = (totals.read(code.index(0)), 0..streams.design.class.kept);
        code.branch(
            Some(part_len.lt(steps)),
            || partials.write((steps + part) * slots + slot, &total),
            || finish(streams, &streams.seek(&streams.offsets(), "row", kept, slot), &total),
        );
    });
}
