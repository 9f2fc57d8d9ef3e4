//! The first launch of a reduction, which reads the elements.

use clarray_core::geometry::{Access, Fill, RowLength};
use clarray_core::ir::{BinaryOp, Op, Space, Stream, Val};

use super::fold::{Cut, Tiles, finish};
use crate::schedule::accumulators::Partials;
use crate::schedule::code::{Records, choose};
use crate::schedule::design::Design;
use crate::schedule::exchange::{Exchange, Order};
use crate::schedule::guess::Guesses;
use crate::schedule::index::Index;
use crate::schedule::streams::{Positions, Streams};
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::{fold_first, for_siblings, join_sub_group};

/// The most tiles in one part.
pub const MOST_TILES: usize = 256;

/// One work-item's walk through the steps of its slot.
struct Walk<'s, 'b> {
    streams: &'s Streams<'b>,
    tiles: Tiles<'b>,
    row: Positions<'b>,
    /// Where the slot's packet starts along the fast axis, if that is a kept one.
    column: Option<Index<'b>>,
    /// The end of the steps, and of those whose packets are whole and aligned.
    end: Index<'b>,
    vector_end: Index<'b>,
}

pub fn reduce<'b>(streams: &Streams<'b>, task: Index<'b>) {
    walk(streams, task, false);
}

/// The same where a slot is at most one round, so that its work-item needs no other.
pub fn one_round<'b>(streams: &Streams<'b>, task: Index<'b>) {
    walk(streams, task, true);
}

fn walk<'b>(streams: &Streams<'b>, task: Index<'b>, is_short: bool) {
    let (code, design, mut cut) = (streams.code, streams.design, Cut::of(streams.code));
    let (class, along_kept, len) =
        (&design.class, design.along_kept(), streams.len(design.class.fast));
    let mut sub = SubGroup::new(code, cut.shift, along_kept);
    if is_short {
        (sub, cut.parts, cut.part_len) = (SubGroup::single(code), code.index(1), cut.steps);
    }
    let part = (task / cut.slot_groups).only_if(cut.parts.gt(1), 0).named("part");
    let slot = ((task - part * cut.slot_groups) * sub.count + sub.number).named("slot");
    let has_slot = slot.lt(cut.slots).named("has_slot");
    let stop = ((part + 1) * cut.part_len).min(cut.steps).named("stop");
    let end = stop.only_if(has_slot, 0).named("end");
    let own_slot = if design.passes_inputs { slot.min(cut.slots - 1) } else { slot };
    let (mut number, mut column, mut vector_end) = (own_slot, None, end.min(cut.vectors));
    if along_kept {
        let packet;
        (number, packet) = slot.div_rem(cut.packets, ["row", "packet"]);
        let i = *column.insert((packet * design.width).named("i"));
        vector_end = vector_end.only_if((i + design.width).le(len), 0);
    }
    let row = streams.seek(&streams.offsets(), "row", 0..class.fast.min(class.kept), number);

    let (depth, outputs) = (design.depth, if along_kept { design.width } else { 1 });
    // Warps that each take a range of their own never wait for one another, but keep more stacks.
    // That pays where a join is dearer than a sum.
    let is_in_warp = code.has_warps() && !(is_short || along_kept || code.commutes());
    let (own, warps) = if is_in_warp { sub.by_warps() } else { (sub, SubGroup::single(code)) };
    let interleaves = !is_short && design.interleaves && (!along_kept || code.is_exact());
    let exchange = Exchange { code, sub: own, depth, is_in_warp };
    let tiles = Tiles { exchange, outputs, interleaves };
    let walk =
        Walk { streams, tiles, row, column, end, vector_end: vector_end.named("vector_end") };
    let levels = MOST_TILES.ilog2() as usize;
    let load = |first, round: &Records<'b>| {
        if design.passes_inputs {
            return walk.passed_round(first, stop, round);
        }
        let mut is_whole = tiles.step(first, code.index(depth - 1)).lt(walk.vector_end);
        if walk.pads_rounds() {
            is_whole =
                is_whole | walk.vector_end.eq(end) & tiles.step(first, code.index(0)).lt(end);
        }
        let ragged = || walk.ragged_round(first, round);
        if !design.guesses {
            let whole = || walk.whole_round(first, round, Guesses::new(code, false));
            return code.branch(Some(is_whole), whole, ragged);
        }
        let guesses = Guesses::new(code, true);
        code.when(is_whole, || walk.whole_round(first, round, guesses));
        code.when(!(is_whole & guesses.are_sure()), ragged);
    };
    let totals = if is_short {
        let round = code.accumulators("round", Space::Private(depth * outputs));
        load(code.index(0), &round);
        round
    } else {
        let (start, share) = (part * cut.part_len, cut.part_len / warps.size);
        let first = start + warps.id * share;
        let totals = tiles.fold(
            [first, if is_in_warp { (first + share).min(stop) } else { stop }],
            levels,
            &load,
        );
        if is_in_warp {
            code.barrier();
            join_sub_group(
                code,
                warps,
                (stop - start).div_ceil(share).named("warps"),
                (&totals, 1),
            );
        }
        totals
    };

    code.unrolled("k", outputs, |k| {
        let (mut leads, mut index, mut at) = (sub.id.eq(0) & has_slot, slot, walk.row.clone());
        if let Some(i) = column {
            (leads, index) = (leads & (i + k).lt(len), number * len + i + k);
            at = streams.along(&at, i + k);
        }
        code.when(leads, || {
            let total = totals.read(k);
            let keep = || Partials::new(code).write(part * streams.kept_size() + index, &total);
            code.branch(Some(cut.parts.gt(1)), keep, || finish(streams, &at, &total));
        });
    });
}

impl<'b> Walk<'_, 'b> {
    /// Where a step's packet starts along the fast axis, and its positions.
    fn seek(&self, step: Index<'b>) -> (Index<'b>, Positions<'b>) {
        let (streams, Design { class, width, .. }) = (self.streams, self.streams.design);
        let (axes, (line, i)) = match self.column {
            Some(i) => (class.reduced, (step, i)),
            None if class.reduced == 1 => (0, (step, step * *width)),
            None => {
                (class.reduced - 1, (step * *width).div_rem(streams.len(class.fast), ["line", "i"]))
            }
        };
        let line = streams.seek(&self.row, "line", class.kept..class.kept + axes, line);
        (i.named("i"), streams.along(&line, i))
    }

    /// Whether a round that lacks its last steps takes the last one again in their place. Otherwise every
    /// work-item of a row whose length is no power of two would wait for each of its loads in turn.
    fn pads_rounds(&self) -> bool {
        let (Exchange { code, depth, .. }, design) = (self.tiles.exchange, self.streams.design);
        matches!(design.class.rows, RowLength::Many { fill: Fill::Half | Fill::Most, .. })
            && self.tiles.interleaves
            && depth > 1
            && !code.draft.kernel.body.has(Op::is_effect)
    }

    /// Combines an accumulator of an array with a later one of the same work-item's round.
    fn append(&self, all: &Records<'b>, earlier: Index<'b>, later: &[Val<'b>]) {
        match self.ordered_search() {
            Some(op) => all.write(earlier, &keep_earlier(op, &all.read(earlier), later)),
            None => self.streams.code.append_at(all, earlier, later),
        }
    }

    /// The accumulators of a step, from those of the first `count` elements of its packet.
    fn fold_packet(&self, packet: &Records<'b>, count: Option<Index<'b>>) {
        if self.column.is_none() {
            for_siblings(self.streams.code, self.streams.design.width, count, &|left, right, _| {
                self.append(packet, left, &packet.read(right));
            });
        }
    }

    /// A round of whole packets. A GPU loads them all before it uses any.
    fn whole_round(&self, first: Index<'b>, round: &Records<'b>, guesses: Guesses<'b>) {
        let (streams, code, outputs) = (self.streams, self.streams.code, self.tiles.outputs);
        let Design { width, depth, tuning, .. } = *streams.design;
        let (pads, step) = (self.pads_rounds(), |u| self.tiles.step(first, u));
        let at =
            |u| self.seek(if pads { step(u).min(self.end - 1) } else { step(u) }.named("step")).1;
        let held = (!tuning.serial).then(|| streams.hold(&streams.inputs, depth * width));
        if let Some(held) = &held {
            code.unrolled("u", depth, |u| streams.load_packet(held, u, &at(u)));
        }
        code.unrolled("u", depth, |u| {
            let (packet, at) = (code.accumulators("packet", Space::Private(width)), at(u));
            code.unrolled("k", width, |k| {
                let element = match &held {
                    Some(held) => guesses.element(&held.read(u * width + k)),
                    None => streams.element_at(&streams.along(&at, k)),
                };
                packet.write(k, &element);
            });
            self.fold_packet(&packet, None);
            // An exchange counts the steps, and so needs no neutral value.
            let exists = (pads && !self.tiles.exchanges()).then(|| step(u).lt(self.end));
            let node = |k| {
                exists.map_or_else(
                    || packet.read(k),
                    |it| choose(it, &packet.read(k), &code.neutral()),
                )
            };
            code.unrolled("k", outputs, |k| round.write(u * outputs + k, &node(k)));
        });
        if self.ordered_search().is_some() {
            for_siblings(code, depth, None, &|left, right, _| {
                self.append(round, left, &round.read(right))
            });
        } else if !self.tiles.exchanges() {
            self.tiles.fold_round(round, None);
        }
    }

    /// A round of elements that the sub-group reads side by side. Each past the `stop` is the last again.
    fn passed_round(&self, first: Index<'b>, stop: Index<'b>, round: &Records<'b>) {
        let (streams, exchange @ Exchange { code, depth, .. }) =
            (self.streams, self.tiles.exchange);
        let held = streams.hold(&streams.inputs, depth);
        code.unrolled("u", depth, |u| {
            let step = (first + exchange.step(Order::Interleaved, u)).min(stop - 1).named("step");
            held.write(u, &streams.read(&streams.inputs, &self.seek(step).1, None));
        });
        let words = exchange.words();
        for &field in &held.0 {
            exchange.pass(words, field, [Order::Interleaved, Order::Neighbouring]);
        }
        code.unrolled("u", depth, |u| round.write(u, &streams.element(&held.read(u))));
        let own = stop - stop.min(self.tiles.step(first, code.index(0)));
        fold_first(code, round, depth, own.named("own"));
    }

    /// A round in which some steps are missing, some packets are short or not aligned, or a guess failed.
    fn ragged_round(&self, first: Index<'b>, round: &Records<'b>) {
        let (streams, code, tiles) = (self.streams, self.streams.code, self.tiles);
        let Design { width, depth, tuning, .. } = *streams.design;
        code.unrolled("k", depth * tiles.outputs, |k| round.write(k, &code.neutral()));
        // NVIDIA's compiler (driver 580) writes a counted loop out here, and then has fewer loads
        // of a whole round under way at once.
        let u = code.counter("u", code.index(0));
        let goes_on = || u.get().lt(depth) & tiles.step(first, u.get()).lt(self.end);
        code.loop_while(goes_on, |_| {
            let (held, count) = self.load_any(tiles.step(first, u.get()).named("step"));
            let packet = code.accumulators("packet", Space::Private(width));
            code.unrolled("k", width, |k| {
                packet.write(k, &code.neutral());
                code.when(k.lt(count), || packet.write(k, &streams.element(&held.read(k))));
            });
            self.fold_packet(&packet, (!code.is_exact()).then_some(count));
            if code.is_exact() {
                code.unrolled("k", tiles.outputs, |k| code.append_at(round, k, &packet.read(k)));
            } else if tuning.serial {
                let first = u.get() * tiles.outputs;
                code.unrolled("k", tiles.outputs, |k| round.write(first + k, &packet.read(k)));
            } else {
                // A private array stays in registers only if every index into it is a constant. Given
                // a branch for each, NVIDIA's compiler puts the counter in place of the constant.
                code.unrolled("v", depth, |v| {
                    code.unrolled("k", tiles.outputs, |k| {
                        let (at, own) = (v * tiles.outputs + k, packet.read(k));
                        round.write(at, &choose(v.eq(u.get()), &own, &round.read(at)));
                    });
                });
            }
            u.add(1);
        });
        if !code.is_exact() && !tiles.exchanges() {
            tiles.fold_round(round, Some(u.get()));
        }
    }

    /// The inputs of any packet, and the number of its elements, which may be more than it holds.
    fn load_any(&self, step: Index<'b>) -> (Records<'b>, Index<'b>) {
        let (streams, code, design) = (self.streams, self.streams.code, self.streams.design);
        let (Design { class, width, .. }, (i, at)) = (design, self.seek(step));
        let held = streams.hold(&streams.inputs, *width);
        let in_line = streams.len(class.fast) - i;
        let has_lines = self.column.is_none() && class.reduced > 1 && *width > 1;
        let count =
            if has_lines { Cut::of(code).len - step * *width } else { in_line }.named("count");
        let singly = |at: &dyn Fn(Index<'b>) -> Positions<'b>| {
            code.unrolled("k", *width, |k| {
                held.write(k, &streams.read(&streams.inputs, &at(k), Some(k.lt(count))));
            });
        };
        let reduced = class.kept..class.kept + class.reduced;
        let across_lines = |k| streams.seek(&self.row, "step", reduced.clone(), step * *width + k);
        let as_scalars = || {
            let leaves_line = has_lines.then(|| in_line.lt(*width));
            code.branch(
                leaves_line,
                || singly(&across_lines),
                || singly(&|k| streams.along(&at, k)),
            );
        };
        // Short rows never make a whole round, so they too must get vectors.
        let is_vector = (!design.vectored.is_empty()).then(|| step.lt(self.vector_end));
        code.branch(is_vector, || streams.load_packet(&held, code.index(0), &at), as_scalars);
        (held, count)
    }

    /// `Min` or `Max`, if the reduction searches for the position of such a value, and a work-item
    /// meets the positions in their order.
    fn ordered_search(&self) -> Option<BinaryOp> {
        let (kernel, class) = (self.streams.code.draft.kernel, &self.streams.design.class);
        let Op::Arg(arg) = kernel.body.code[kernel.body.results.last()?.0].op else { return None };
        let stream = self.streams.inputs[arg].stream;
        let counts_up =
            kernel.streams[stream] == Stream::Position && class.access[stream] == Access::Unit;
        kernel
            .reducer()?
            .locates
            .filter(|_| counts_up && class.reduced == 1 && self.column.is_none())
    }
}

/// A cheaper `combine` for a search. Ties go to the earlier element, so positions need no comparing.
fn keep_earlier<'b>(op: BinaryOp, earlier: &[Val<'b>], later: &[Val<'b>]) -> Vec<Val<'b>> {
    let (best, next) = (earlier[0], later[0]);
    let keeps = if op == BinaryOp::Min { next.ge(best) } else { next.le(best) } | best.is_nan();
    choose(keeps, earlier, later)
}
