//! Joins the accumulators of a tile by the tree, and gives the root to every work-item of its sub-group.

use clarray_core::ir::{Space, Val};

use crate::quirks::warp::SHUFFLE_XOR;
use crate::schedule::accumulators::shuffled;
use crate::schedule::code::{Code, Records, choose};
use crate::schedule::design::WARP;
use crate::schedule::index::Index;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::{fold_round, join_sub_group};

/// Joins the first `count` of some accumulators into the first, for a work-item that is alone.
pub fn alone<'b>(code: Code<'b>, nodes: &Records<'b>, count: Index<'b>) {
    let left = code.counter("left", count);
    code.loop_while(
        || left.get().gt(1),
        |_| {
            let pairs = (left.get() >> 1).named("pairs");
            code.range("pair", code.index(0), pairs, 1, |pair| {
                nodes.write(pair, &code.combine(&nodes.read(pair * 2), &nodes.read(pair * 2 + 1)));
            });
            code.when((left.get() & 1).ne(0), || nodes.write(pairs, &nodes.read(pairs * 2)));
            left.set(left.get() - pairs);
        },
    );
}

/// Joins `depth` nodes of each work-item. A device with warps has `lanes`.
pub fn in_sub_group<'b>(
    code: Code<'b>,
    sub: SubGroup<'b>,
    nodes: &Records<'b>,
    depth: usize,
    lanes: Option<usize>,
) {
    match lanes {
        Some(lanes) => in_warps(code, sub, nodes, [depth, lanes]),
        None => in_local_memory(code, sub, nodes, depth),
    }
}

/// For work-items that each have `depth` neighbouring nodes.
fn in_local_memory<'b>(code: Code<'b>, sub: SubGroup<'b>, nodes: &Records<'b>, depth: usize) {
    fold_round(code, nodes, [depth, 1], None);
    if code.group_size() > 1 {
        let joined = join_sub_group(code, sub, sub.size, (nodes, 1)).expect("a group has several");
        code.barrier();
        code.when(sub.size.gt(1), || nodes.write(code.index(0), &joined.read(sub.item - sub.id)));
        code.barrier();
    }
}

/// For work-items in warps, of which each so many `lanes` take neighbouring nodes in rotation.
fn in_warps<'b>(
    code: Code<'b>,
    sub: SubGroup<'b>,
    nodes: &Records<'b>,
    [depth, lanes]: [usize; 2],
) {
    let zero = code.index(0);
    let is_left = |span: Index<'b>| (sub.id & span).eq(0).named("is_left");
    // A node that this work-item keeps, joined with its sibling, for which it gives another away.
    let trade = |kept: &[Val<'b>], given: &[Val<'b>], span: Index<'b>| {
        let (got, is_left) = (shuffled(code, &SHUFFLE_XOR, given, span), is_left(span));
        match code.commutes() {
            true => code.combine(kept, &got),
            false => code.combine(&choose(is_left, kept, &got), &choose(is_left, &got, kept)),
        }
    };
    let across =
        |span: Index<'b>| nodes.write(zero, &trade(&nodes.read(zero), &nodes.read(zero), span));
    let up_to = |[first, most]: [usize; 2], end: Index<'b>| {
        for span in (first.ilog2()..most.ilog2()).map(|level| code.index(1 << level)) {
            code.when(span.lt(end), || across(span));
        }
    };

    // At each level, two work-items halve their nodes: one takes the even pairs and one the odd. The
    // bit in which they differ then tells apart the nodes of a higher level.
    let mut spans = (0..lanes.ilog2()).cycle().map(|bit| code.index(1 << bit));
    if code.is_exact() {
        fold_round(code, nodes, [depth, 1], None);
    } else {
        for (level, span) in (1..=depth.ilog2()).zip(&mut spans) {
            code.unrolled("pair", depth >> level, |pair| {
                let ([even, odd], is_left) =
                    ([0, 1].map(|side| nodes.read(pair * 2 + side)), is_left(span));
                nodes.write(
                    pair,
                    &trade(&choose(is_left, &even, &odd), &choose(is_left, &odd, &even), span),
                );
            });
        }
    }
    spans.take(lanes.ilog2() as usize).for_each(across);
    up_to([lanes, WARP], sub.size);

    // Each warp leaves its node, and then joins those of all for itself.
    let (cells, warps) =
        (code.accumulators("of_warp", Space::Local(code.group_size() / WARP)), sub.size / WARP);
    code.when((sub.item % WARP).eq(0), || cells.write(sub.item / WARP, &nodes.read(zero)));
    code.barrier();
    code.when(warps.gt(1), || {
        nodes.write(zero, &cells.read((sub.item - sub.id) / WARP + (sub.id & (warps - 1))));
        up_to([1, code.group_size() / WARP], warps);
    });
}
