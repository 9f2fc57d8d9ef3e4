//! The parts of the tree by which reductions and scans combine accumulators: pairs within a
//! work-item, pairs across a sub-group, and a stack of the nodes that wait for a sibling.

use clarray_core::dtype::Prim;
use clarray_core::ir::{GroupOp, Space, Unroll, Val};

use super::accumulators::shuffled;
use super::code::{Code, Counter, Records, choose};
use super::design::WARP;
use super::index::Index;
use super::sub_group::SubGroup;
use crate::quirks::warp::SHUFFLE_XOR;

impl<'b> Code<'b> {
    fn count_ones(self, number: Index<'b>) -> Index<'b> {
        let ones = self.emit(GroupOp::CountOnes, &[number.cast(Prim::U32).0], Prim::U32);
        Index(ones).cast(self.index_type())
    }
}

/// Calls `join` with the first leaves of each two siblings in a tree of `len`, and the leaves of
/// one, from the bottom up. Only the first `count` leaves exist, if that is given.
pub fn for_siblings<'b>(
    code: Code<'b>,
    len: usize,
    count: Option<Index<'b>>,
    join: &dyn Fn(Index<'b>, Index<'b>, usize),
) {
    for span in (0..len.ilog2()).map(|level| 1 << level) {
        code.unrolled("pair", len / (2 * span), |pair| {
            let (left, right) = (pair * (2 * span), pair * (2 * span) + span);
            match count {
                Some(count) => code.when(right.lt(count), || join(left, right, span)),
                None => join(left, right, span),
            }
        });
    }
}

/// Joins the first `count` of `depth` nodes, or all of them, into the first. There are `trees` side
/// by side.
pub fn fold_round<'b>(
    code: Code<'b>,
    round: &Records<'b>,
    [depth, trees]: [usize; 2],
    count: Option<Index<'b>>,
) {
    for_siblings(code, depth, count, &|left, right, _| {
        code.unrolled("k", trees, |k| {
            code.append_at(round, left * trees + k, &round.read(right * trees + k));
        });
    });
}

/// The same for one tree, whose missing nodes have any value, as its root then has if all are missing. Only the nodes that the last
/// lies in depend on the count, so a compiler can work out the constants of all others.
pub fn fold_first<'b>(code: Code<'b>, round: &Records<'b>, depth: usize, count: Index<'b>) {
    let mut levels = vec![Vec::from_iter((0..depth).map(|u| round.read(code.index(u))))];
    while let Some(level @ [_, _, ..]) = levels.last().map(Vec::as_slice) {
        levels.push(level.chunks(2).map(|pair| code.combine(&pair[0], &pair[1])).collect());
    }
    round.write(code.index(0), &levels.pop().expect("it is the root")[0]);
    code.when((count - 1).lt(depth - 1), || {
        let last = (count - 1).named("last");
        let bit = |level: usize| (last & (1 << level)).ne(0);
        // The one that the higher bits of `last` choose.
        let pick = |mut nodes: Vec<Vec<Val<'b>>>, level: usize| {
            for level in level..depth.ilog2() as usize {
                nodes =
                    nodes.chunks(2).map(|pair| choose(bit(level), &pair[1], &pair[0])).collect();
            }
            nodes.remove(0)
        };
        let mut node = pick(levels[0].clone(), 0);
        for (level, nodes) in levels.iter().enumerate() {
            let left = pick(nodes.iter().step_by(2).cloned().collect(), level + 1);
            node = choose(bit(level), &code.combine(&left, &node), &node);
        }
        round.write(code.index(0), &node);
    });
}

/// Joins the `totals` of a sub-group's first `count` work-items, each of which has `len` side by
/// side, into those of the first, and into its cells of the local memory that it gives. A barrier must
/// come between two runs of it.
pub fn join_sub_group<'b>(
    code: Code<'b>,
    sub: SubGroup<'b>,
    count: Index<'b>,
    (totals, len): (&Records<'b>, usize),
) -> Option<Records<'b>> {
    let group = code.group_size();
    if group == 1 {
        return None;
    }
    let joined = code.accumulators("joined", Space::Local(len * group));
    code.when(count.gt(1), || {
        code.unrolled("k", len, |k| joined.write(k * group + sub.item, &totals.read(k)));
    });
    let reach = code.counter("span", code.index(1));
    code.loop_while(
        || reach.get().lt(count),
        |_| {
            code.barrier();
            // The first work-items do all the work, so that the other warps are idle.
            let span = reach.get();
            let left = (sub.id * span * 2).named("left");
            code.when((left + span).lt(count), || {
                code.unrolled("k", len, |k| {
                    let [left, right] = [left, left + span].map(|id| k * group + sub.item_of(id));
                    totals.write(k, &code.combine(&joined.read(left), &joined.read(right)));
                    joined.write(left, &totals.read(k));
                });
            });
            reach.set(span * 2);
        },
    );
    Some(joined)
}

/// The same in a sub-group that lies within a warp.
pub fn join_warp<'b>(
    code: Code<'b>,
    sub: SubGroup<'b>,
    count: Index<'b>,
    (totals, len): (&Records<'b>, usize),
) {
    let join = |span: Index<'b>, has_sibling: Option<Val<'b>>| {
        code.unrolled("k", len, |k| {
            let own = totals.read(k);
            let both = code.combine(&own, &shuffled(code, &SHUFFLE_XOR, &own, span * sub.spacing));
            totals.write(k, &choose(has_sibling, &both, &own));
        });
    };
    let in_full = || (0..WARP.ilog2()).for_each(|level| join(code.index(1 << level), None));
    let in_part = || {
        let span = code.counter("span", code.index(1));
        code.loop_while(
            || span.get().lt(sub.size),
            |_| {
                join(span.get(), Some((sub.id + span.get()).lt(count)));
                span.add(span.get());
            },
        );
    };
    code.branch((len == 1).then(|| count.min(sub.size).eq(WARP)), in_full, in_part);
}

/// The same in any sub-group, with the lower levels in warps where that saves barriers.
pub fn join_totals<'b>(
    code: Code<'b>,
    sub: SubGroup<'b>,
    count: Index<'b>,
    totals: (&Records<'b>, usize),
) {
    let numbers = totals.1 * code.reducer().neutral.results.len();
    if code.has_warps() && numbers <= 8 {
        let (within, warps) = sub.by_warps();
        join_warp(code, within, count - count.min(warps.id * within.size), totals);
        let count = (count + within.size - 1) >> code.count_ones(within.size - 1);
        join_sub_group(code, warps, count.named("warps"), totals);
    } else {
        join_sub_group(code, sub, count, totals);
    }
}

/// The nodes that wait for a later sibling, with the earliest and largest at the bottom. It holds
/// several trees side by side, which all have the same shape. If any tree will do, it holds one
/// node for each, which is all that was added.
pub struct Stack<'b> {
    code: Code<'b>,
    nodes: Records<'b>,
    height: Counter<'b>,
    /// The trees that it has room for, and those in use.
    room: usize,
    trees: Index<'b>,
}

impl<'b> Stack<'b> {
    /// A stack for trees of up to `2^levels` leaves.
    pub fn new(code: Code<'b>, levels: usize, room: usize, trees: Index<'b>) -> Stack<'b> {
        let levels = if code.is_exact() { 1 } else { levels };
        let nodes = code.accumulators("pending", Space::Private(levels * room));
        let stack =
            Stack { code, nodes, height: code.counter("height", code.index(0)), room, trees };
        if code.is_exact() {
            stack.each(|k| stack.nodes.write(k, &code.neutral()));
        }
        stack
    }

    /// A stack for one tree of any size.
    pub fn single(code: Code<'b>) -> Stack<'b> {
        Stack::new(code, code.index_type().bits() as usize, 1, code.index(1))
    }

    /// Runs `body` with the number of each tree.
    pub fn each(&self, body: impl FnOnce(Index<'b>)) {
        let unroll = if self.code.draft.tuning.serial { Unroll::Auto } else { Unroll::Fully };
        self.code.repeat("k", self.trees, unroll, body);
    }

    /// Starts a single tree with the nodes of `count` leaves, which `visit` gives from the top down.
    pub fn fill(&self, count: Index<'b>, visit: impl FnOnce(&dyn Fn(&[Val<'b>]))) {
        let code = self.code;
        if code.is_exact() {
            return visit(&|node| self.nodes.write(code.index(0), node));
        }
        self.height.set(code.count_ones(count));
        let left = code.counter("left", self.height.get());
        visit(&|node| {
            left.set(left.get() - 1);
            self.nodes.write(left.get(), node);
        });
    }

    /// Adds `nodes`, which come after `number` others of their size, and leaves in them the highest
    /// nodes that they complete. If they are the last, those are the roots, and it is empty again.
    pub fn push(&self, nodes: &Records<'b>, number: Index<'b>, is_last: Option<Val<'b>>) {
        let (code, height) = (self.code, self.height);
        if code.is_exact() {
            return self.each(|k| {
                code.append_at(&self.nodes, k, &nodes.read(k));
                nodes.write(k, &self.nodes.read(k));
                is_last.inspect(|&is_last| {
                    code.when(is_last, || self.nodes.write(k, &code.neutral()))
                });
            });
        }
        let rest = code.counter("rest", number);
        let has_sibling = || {
            let is_odd = (rest.get() & 1).ne(0);
            is_last.map_or(is_odd, |is_last| (is_odd | is_last) & height.get().gt(0))
        };
        code.loop_while(has_sibling, |_| {
            height.set(height.get() - 1);
            let top = height.get() * self.room;
            self.each(|k| code.prepend_at(&self.nodes.read(top + k), nodes, k));
            rest.set(rest.get() >> 1);
        });
        let keep = || {
            self.each(|k| self.nodes.write(height.get() * self.room + k, &nodes.read(k)));
            height.add(1);
        };
        match is_last {
            Some(is_last) => code.when(!is_last, keep),
            None => keep(),
        }
    }

    /// Calls `visit` with a tree's number and each of its nodes, from the top down.
    pub fn for_each(&self, visit: impl FnOnce(Index<'b>, &[Val<'b>])) {
        if self.code.is_exact() {
            return self.each(|k| visit(k, &self.nodes.read(k)));
        }
        let left = self.code.counter("left", self.height.get());
        self.code.loop_while(
            || left.get().gt(0),
            |_| {
                left.set(left.get() - 1);
                self.each(|k| visit(k, &self.nodes.read(left.get() * self.room + k)));
            },
        );
    }
}
