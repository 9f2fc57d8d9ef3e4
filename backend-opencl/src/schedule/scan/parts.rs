//! The scan whose work-groups never hear from each other.

use clarray_core::ir::{Space, Val};

use super::tile::{Row, finish, seek_step};
use crate::schedule::accumulators::Partials;
use crate::schedule::code::{Code, Record};
use crate::schedule::design::Design;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::Stack;

numbers! {
    /// How the rows are cut up.
    Cut {
        /// The logarithm of the number of neighbouring work-items that go along the fast axis.
        shift,
        /// The packets along the fast axis, where a packet is of rows that lie side by side.
        packets,
        /// The rows or packets of rows, and the groups that cover them once.
        slots,
        slot_groups,
        /// The length of a row.
        steps,
        /// 1 if the packets are aligned, and otherwise 0.
        is_aligned,
        /// The parts of a row, and the steps of one, which are a power of two.
        parts,
        part_len,
        /// The least power of two of parts for each work-item with which a sub-group covers them.
        share,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Folds each part, for the other pass to start from.
    Totals,
    Scan,
}

/// Whether a work-item goes step by step. Along a row, the tree would make each step slow.
pub fn is_alone(design: &Design, is_exact: bool) -> bool {
    design.tuning.group_size == 1 && (is_exact || design.along_kept())
}

/// Takes one part of some rows.
pub fn scan<'b>(streams: &Streams<'b>, task: Index<'b>, pass: Pass) {
    let cut = Cut::of(streams.code);
    let part = (task / cut.slot_groups).only_if(cut.parts.gt(1), 0).named("part");
    let start = (part * cut.part_len).named("start");
    let steps = [start, (start + cut.part_len).min(cut.steps).named("stop")];
    let scan = if is_alone(streams.design, streams.code.is_exact()) { alone } else { in_tiles };
    scan(streams, task - part * cut.slot_groups, part, steps, pass);
}

/// Each sub-group takes a row.
fn in_tiles<'b>(
    streams: &Streams<'b>,
    slot_group: Index<'b>,
    part: Index<'b>,
    [start, stop]: [Index<'b>; 2],
    pass: Pass,
) {
    let (code, design, partials) = (streams.code, streams.design, Partials::new(streams.code));
    let Cut { shift, slots, is_aligned, share, .. } = Cut::of(code);
    let sub = SubGroup::new(code, shift, design.along_kept());
    let slot = (slot_group * sub.count + sub.number).named("slot");
    let has_slot = slot.lt(slots).named("has_slot");
    let row = Row::new(streams, sub, [slot, stop.only_if(has_slot, 0).named("end"), is_aligned]);
    let (stack, zero) = (Stack::single(code), code.index(0));
    let node = code.accumulators("node", Space::Private(1));
    node.write(zero, &code.neutral());
    if pass == Pass::Scan {
        let push_parts = |stack: &Stack<'b>, first: Index<'b>, end: Index<'b>| {
            code.range("p", first, end.only_if(has_slot, 0).named("parts_end"), 1, |p| {
                node.write(zero, &partials.read(p * slots + slot));
                stack.push(&node, p - first, None);
            });
        };
        let shares = (part / share).named("shares");
        push_parts(&Stack::single(code), sub.id * share, (sub.id + 1).min(shares) * share);
        row.scan_sub_group(&Record::new(code, "mine", &node.read(zero)), shares.max(1));
        stack.fill(shares, |put| row.for_nodes_before(shares, put));
        push_parts(&stack, shares * share, part);
    }
    let (len, tiles) = (sub.size * (design.width * design.depth), code.counter("tiles", zero));
    code.range("first", start, stop, len, |first| {
        let tile = row.fold(first);
        if pass == Pass::Scan {
            row.spread(&tile);
            stack.for_each(|_, node| row.precede(&tile, node));
            row.finish(&tile);
        }
        node.write(zero, &tile.total);
        stack.push(&node, tiles.get(), None);
        tiles.add(1);
    });
    if pass == Pass::Totals {
        code.when(sub.id.eq(0) & has_slot, || {
            partials.write(part * slots + slot, &node.read(zero))
        });
    }
}

/// A work-item that has a group to itself goes step by step, along a packet of rows.
fn alone<'b>(
    streams: &Streams<'b>,
    slot: Index<'b>,
    part: Index<'b>,
    [start, stop]: [Index<'b>; 2],
    pass: Pass,
) {
    let (code, class, width) = (streams.code, &streams.design.class, streams.design.width);
    let (number, rows) = if width > 1 {
        let (line, packet) = slot.div_rem(Cut::of(code).packets, ["line", "packet"]);
        let (len, i) = (streams.len(class.fast), (packet * width).named("i"));
        (line * len + i, (len - i).min(width).named("rows"))
    } else {
        (slot, code.index(1))
    };
    let row = streams.seek(&streams.offsets(), "row", 0..class.kept, number.named("row"));
    let partials = Partials::new(code);
    let partial = |part: Index<'b>, k: Index<'b>| part * streams.kept_size() + number + k;
    let stack = Stack::new(code, code.index_type().bits() as usize, width, rows);
    let [nodes, before, after] =
        ["node", "before", "after"].map(|name| code.accumulators(name, Space::Private(width)));
    // Takes the next node of each row, which comes after `number` others of its size.
    let advance = |number: Index<'b>, node: &dyn Fn(Index<'b>) -> Vec<Val<'b>>| {
        stack.each(|k| nodes.write(k, &node(k)));
        if pass == Pass::Scan {
            stack.each(|k| {
                before.write(k, &after.read(k));
                after.write(k, &nodes.read(k));
            });
            stack.for_each(|k, node| code.prepend_at(node, &after, k));
        }
        stack.push(&nodes, number, None);
    };

    if pass == Pass::Scan {
        stack.each(|k| after.write(k, &code.neutral()));
        code.range("p", code.index(0), part, 1, |p| advance(p, &|k| partials.read(partial(p, k))));
    }
    code.range("step", start, stop, 1, |step| {
        let at = seek_step(streams, &row, step);
        advance(step - start, &|k| streams.element_at(&streams.along(&at, k)));
        if pass == Pass::Scan {
            stack.each(|k| {
                let at = streams.along(&at, k);
                let inputs = streams.read(&streams.inputs, &at, None);
                streams.write(&at, &finish(streams, [&before.read(k), &after.read(k), &inputs]));
            });
        }
    });
    if pass == Pass::Totals {
        stack.each(|k| partials.write(partial(part, k), &nodes.read(k)));
    }
}
