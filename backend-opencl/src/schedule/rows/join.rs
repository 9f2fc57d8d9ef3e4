//! Joins the accumulators of a tile by the tree, and gives the root to every work-item of its sub-group.

use clarray_core::ir::{Space, Val};

use crate::quirks::warp::SHUFFLE_XOR;
use crate::schedule::accumulators::shuffled;
use crate::schedule::code::{Code, Records};
use crate::schedule::design::WARP;
use crate::schedule::index::Index;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::{for_siblings, join_sub_group};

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

fn own<'b>(code: Code<'b>, nodes: &Records<'b>, depth: usize) {
    for_siblings(code, depth, None, &|left, right, _| {
        code.append_at(nodes, left, &nodes.read(right))
    });
}

/// For work-items that each have `depth` neighbouring nodes.
pub fn in_local_memory<'b>(code: Code<'b>, sub: SubGroup<'b>, nodes: &Records<'b>, depth: usize) {
    own(code, nodes, depth);
    if code.group_size() > 1 {
        let joined = join_sub_group(code, sub, sub.size, (nodes, 1)).expect("a group has several");
        code.barrier();
        code.when(sub.size.gt(1), || nodes.write(code.index(0), &joined.read(sub.item - sub.id)));
        code.barrier();
    }
}

/// For warps that each have neighbouring nodes, which their work-items take in rotation.
pub fn in_warps<'b>(code: Code<'b>, sub: SubGroup<'b>, nodes: &Records<'b>, depth: usize) {
    let (zero, lanes) = (code.index(0), sub.size.min(WARP));
    let across = |width: Index<'b>, depth: usize| {
        let span = code.counter("span", code.index(1));
        code.loop_while(
            || span.get().lt(width),
            |_| {
                let is_left = (sub.id & span.get()).eq(0).named("is_left");
                code.unrolled("u", depth, |u| {
                    let own = nodes.read(u);
                    let other = shuffled(code, &SHUFFLE_XOR, &own, span.get());
                    let choose = |a: &[Val<'b>], b: &[Val<'b>]| {
                        Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| is_left.select(a, b)))
                    };
                    match code.commutes() {
                        true => nodes.write(u, &code.combine(&own, &other)),
                        false => nodes
                            .write(u, &code.combine(&choose(&own, &other), &choose(&other, &own))),
                    }
                });
                span.set(span.get() * 2);
            },
        );
    };
    if code.is_exact() {
        own(code, nodes, depth);
        across(lanes, 1);
    } else {
        across(lanes, depth);
        own(code, nodes, depth);
    }
    // Each warp leaves its node, and then joins those of all for itself.
    let (cells, warps) =
        (code.accumulators("of_warp", Space::Local(code.group_size() / WARP)), sub.size / WARP);
    code.when((sub.item % WARP).eq(0), || cells.write(sub.item / WARP, &nodes.read(zero)));
    code.barrier();
    code.when(warps.gt(1), || {
        nodes.write(zero, &cells.read((sub.item - sub.id) / WARP + (sub.id & (warps - 1))))
    });
    across(warps, 1);
}
