//! The scan whose work-groups never hear from each other.

use clarray_core::ir::{Space, Unroll};

use super::tile::{Row, finish, seek_step};
use crate::schedule::accumulators::Partials;
use crate::schedule::code::{Code, Record};
use crate::schedule::design::FAN_IN;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::sub_group::SubGroup;

/// The elements that a lone work-item combines in a row.
const RUN: usize = 32;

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
        /// The parts of a row, and the steps of one.
        parts,
        part_len,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// Folds each part, for the other pass to start from.
    Totals,
    Scan,
}

/// Takes one part of some rows.
pub fn scan<'b>(streams: &Streams<'b>, task: Index<'b>, pass: Pass) {
    let cut = Cut::of(streams.code);
    let part = (task / cut.slot_groups).only_if(cut.parts.gt(1), 0).named("part");
    let start = (part * cut.part_len).named("start");
    let steps = [start, (start + cut.part_len).min(cut.steps).named("stop")];
    let scan = if streams.code.group_size() == 1 { alone } else { in_tiles };
    scan(streams, task - part * cut.slot_groups, part, steps, pass);
}

/// Each sub-group takes a row. Tiles are combined into a branch, and branches into the trunk.
fn in_tiles<'b>(
    streams: &Streams<'b>,
    slot_group: Index<'b>,
    part: Index<'b>,
    [start, stop]: [Index<'b>; 2],
    pass: Pass,
) {
    let (code, design, partials) = (streams.code, streams.design, Partials::new(streams.code));
    let Cut { shift, slots, is_aligned, .. } = Cut::of(code);
    let sub = SubGroup::new(code, shift, design.along_kept());
    let slot = (slot_group * sub.count + sub.number).named("slot");
    let has_slot = slot.lt(slots).named("has_slot");
    let row = Row::new(streams, sub, [slot, stop.only_if(has_slot, 0).named("end"), is_aligned]);
    let first_trunk = match pass {
        Pass::Totals => code.neutral(),
        Pass::Scan => {
            let (share, mine) = (part.div_ceil(sub.size).named("share"), code.accumulator("mine"));
            let end = ((sub.id + 1) * share).min(part).only_if(has_slot, 0).named("shared_end");
            code.range("p", sub.id * share, end, 1, |p| {
                code.append(&mine, &partials.read(p * slots + slot))
            });
            row.scan_sub_group(&mine, sub.size.only_if(part.gt(0), 1).named("sharing"))
        }
    };
    let (trunk, branch) = (Record::new(code, "trunk", &first_trunk), code.accumulator("branch"));
    let so_far = || code.combine(&trunk.get(), &branch.get());
    let tiles = code.counter("tiles", code.word(0));
    code.range("first", start, stop, sub.size * (design.width * design.depth), |first| {
        let tile = row.fold(first);
        if pass == Pass::Scan {
            row.finish(&tile, &row.leads(), &so_far());
        }
        code.append(&branch, &tile.total);
        tiles.add(1);
        code.when((tiles.get() % FAN_IN).eq(0), || {
            trunk.set(&so_far());
            branch.set(&code.neutral());
        });
    });
    if pass == Pass::Totals {
        code.when(sub.id.eq(0) & has_slot, || partials.write(part * slots + slot, &so_far()));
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
    let each = |body: &dyn Fn(Index<'b>)| code.repeat("k", rows, Unroll::Auto, body);
    let partials = Partials::new(code);
    let partial = |part: Index<'b>, k: Index<'b>| part * streams.kept_size() + number + k;
    let [leaf, branch, trunk, base] = ["leaf", "branch", "trunk", "base"]
        .map(|name| code.accumulators(name, Space::Private(width)));
    let so_far = |k| code.combine(&trunk.read(k), &branch.read(k));

    each(&|k| [&leaf, &branch, &trunk].iter().for_each(|level| level.write(k, &code.neutral())));
    if pass == Pass::Scan {
        code.range("p", code.index(0), part, 1, |p| {
            each(&|k| code.append_at(&trunk, k, &partials.read(partial(p, k))));
        });
    }
    let runs = code.counter("runs", code.word(0));
    code.range("first", start, stop, RUN, |first| {
        if pass == Pass::Scan {
            each(&|k| base.write(k, &so_far(k)));
        }
        code.range("step", first, (first + RUN).min(stop).named("end"), 1, |step| {
            let at = seek_step(streams, &row, step);
            each(&|k| {
                let running = || code.combine(&base.read(k), &leaf.read(k));
                let (at, before) = (streams.along(&at, k), (pass == Pass::Scan).then(running));
                let inputs = streams.read(&streams.inputs, &at, None);
                code.append_at(&leaf, k, &streams.element(&inputs));
                if let Some(before) = before {
                    streams.write(&at, &finish(streams, [&before, &running(), &inputs]));
                }
            });
        });
        runs.add(1);
        each(&|k| {
            code.carry(&leaf, &branch, k);
            code.when((runs.get() % RUN).eq(0), || code.carry(&branch, &trunk, k));
        });
    });
    if pass == Pass::Totals {
        each(&|k| partials.write(partial(part, k), &so_far(k)));
    }
}
