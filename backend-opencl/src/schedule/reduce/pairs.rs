//! The first launch of a reduction over all pairs, such as of the forces between bodies.
//!
//! A work-item keeps the inputs of a few rows in registers. Every work-item reads the same inputs at
//! each step, so those come from the cache, and each serves all of its rows.

use clarray_core::ir::{Space, Unroll};

use super::fold::finish;
use crate::schedule::accumulators::Partials;
use crate::schedule::code::Code;
use crate::schedule::design::Design;
use crate::schedule::grid::numbers;
use crate::schedule::guess::Guesses;
use crate::schedule::index::Index;
use crate::schedule::streams::{Port, Streams};
use crate::schedule::tree::{Stack, fold_round};

numbers! {
    /// How the pairs are cut up.
    Pairs {
        /// The groups that cover the rows once.
        row_groups,
        /// The parts of a row, and the steps of one, which are a power of two and at least a round.
        parts,
        part_len,
    }
}

/// A work-item has as many rows as the design's `width`.
pub fn reduce<'b>(streams: &Streams<'b>, task: Index<'b>) {
    let (code, &Design { ref class, width, depth, .. }) = (streams.code, streams.design);
    let (Pairs { row_groups, parts, part_len }, rows, len) =
        (Pairs::of(code), streams.len(0), streams.len(1));
    let is_shared = |port: &Port| class.in_every_row[port.stream];
    let (shared, own): (Vec<Port>, Vec<Port>) =
        streams.inputs.iter().partition(|port| is_shared(port));
    let (part, row_group) = task.div_rem(row_groups, ["part", "row_group"]);
    let row = |k: Index<'b>| {
        ((row_group * width + k) * code.group_size() + code.item(code.index_type())).named("row")
    };
    let at_row = |k: Index<'b>| streams.moved(&streams.offsets(), 0, row(k).min(rows - 1));
    let held = streams.hold(&own, width);
    code.unrolled("k", width, |k| held.write(k, &streams.read(&own, &at_row(k), None)));

    let levels = code.index_type().bits() as usize;
    let stack = Stack::new(code, levels, width, code.index(width));
    let (start, stop) =
        ((part * part_len).named("start"), ((part + 1) * part_len).min(len).named("stop"));
    let totals = code.accumulators("total", Space::Private(width));
    // Adds so many steps as one node, unless a guess is in doubt.
    let add = |first: Index<'b>, depth: usize, guesses: Guesses<'b>| {
        let round = code.accumulators("round", Space::Private(depth * width));
        code.unrolled("u", depth, |u| {
            let of_step =
                streams.read(&shared, &streams.moved(&streams.offsets(), 1, first + u), None);
            code.unrolled("k", width, |k| {
                let mut sides = [held.read(k), of_step.clone()].map(Vec::into_iter);
                let next = |port| sides[usize::from(is_shared(port))].next();
                let inputs = Vec::from_iter(streams.inputs.iter().filter_map(next));
                round.write(u * width + k, &guesses.element(&inputs));
            });
        });
        fold_round(code, &round, [depth, width], None);
        code.when(guesses.are_sure(), || {
            stack.push(&round, (first - start) / depth, Some((first + depth).ge(stop)));
            code.unrolled("k", width, |k| totals.write(k, &round.read(k)));
        });
    };
    // The steps of a round that is not whole, or is in doubt, are each a node of their own.
    let singly = |from: Index<'b>, to: Index<'b>| {
        let add_one = |step| add(step, 1, Guesses::new(code, false));
        code.range_with("step", [from, to, code.index(1)], Unroll::By(1), add_one);
    };
    if streams.design.guesses && depth > 1 {
        code.range("first", start, stop, depth, |first| {
            let (end, undone) = (first + depth, code.counter("undone", first));
            code.when(end.le(stop), || {
                let guesses = Guesses::new(code, true);
                add(first, depth, guesses);
                undone.set(end.only_if(guesses.are_sure(), first));
            });
            singly(undone.get(), end.min(stop));
        });
    } else {
        let whole = (stop & !(depth - 1)).named("whole");
        code.range("first", start, whole, depth, |first| {
            add(first, depth, Guesses::new(code, false))
        });
        if depth > 1 {
            singly(whole, stop);
        }
    }

    code.unrolled("k", width, |k| {
        code.when(row(k).lt(rows), || {
            let keep = || Partials::new(code).write(part * rows + row(k), &totals.read(k));
            code.branch(Some(parts.gt(1)), keep, || finish(streams, &at_row(k), &totals.read(k)));
        });
    });
}
