//! The first launch of a reduction whose order runs across memory, as that of a transposed array does.
//!
//! A line is the elements that share their coordinates up to the fast axis. Neighbouring work-items
//! take neighbouring lines, and go along them in step, so that they read neighbouring elements.
//! Each folds the parts that start in its stretch of its line, and follows the last into the next line.

use clarray_core::ir::{Space, Val};

use crate::schedule::accumulators::Partials;
use crate::schedule::code::{Code, Record, Records};
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tree::Stack;

/// The most elements in a part, and the parts in a stretch.
pub const LONGEST_PART: usize = 128;
pub const STRETCH: usize = 8;

numbers! {
    /// How the lines are cut up.
    Lines {
        /// The outputs, the lines of each, and the length of a line.
        slots,
        lines,
        line_len,
        /// The stretches of a line.
        stretches,
        /// The elements of a part, which are a power of two and at least a round.
        part_len,
    }
}

pub fn reduce<'b>(streams: &Streams<'b>, task: Index<'b>) {
    let (code, class, depth) = (streams.code, &streams.design.class, streams.design.depth);
    let Lines { slots, lines, line_len, stretches, part_len } = Lines::of(code);
    let id = (task * code.group_size() + code.item(code.index_type())).named("id");
    let (above, line) = id.div_rem(lines, ["above", "line"]);
    let (slot, stretch) = above.div_rem(stretches, ["slot", "stretch"]);
    let row = streams.seek(&streams.offsets(), "row", 0..class.kept, slot);
    let starts =
        [line, line + 1].map(|line| streams.seek(&row, "line", class.kept..class.fast + 1, line));
    let (origin, len) = ((line * line_len).named("origin"), (lines * line_len).named("len"));
    let column = (stretch * part_len * STRETCH).named("column");
    let next_part = |column: Index<'b>| (origin + column + part_len - 1) & !(part_len - 1);
    let start = next_part(column).named("start");
    let end = next_part((column + part_len * STRETCH).min(line_len)).min(len);
    let end = end.only_if(slot.lt(slots), 0).named("end");

    let pairs = Pairs::new(code, depth);
    let stack = Stack::new(code, LONGEST_PART.ilog2() as usize, 1, code.index(1));
    let first = code.counter("first", origin + column);
    // Each round completes one node, which starts at or before the round's first element.
    let node_start = || first.get() & !(depth - 1);
    code.loop_while(
        || node_start().lt(end),
        |_| {
            let held = streams.hold(&streams.inputs, depth);
            let is_wanted = |u: Index<'b>| (first.get() + u).lt(end);
            code.unrolled("u", depth, |u| {
                let column = (first.get() - origin + u).named("i");
                let is_own = column.lt(line_len).named("is_own");
                let both = starts[0].iter().zip(&starts[1]);
                let start = Vec::from_iter(both.map(|(own, &next)| own.only_if(is_own, next)));
                let inner = class.fast + 1..class.kept + class.reduced;
                let at =
                    streams.seek(&start, "step", inner, column.only_if(is_own, column - line_len));
                held.write(u, &streams.read(&streams.inputs, &at, Some(is_wanted(u))));
            });
            let (round, zero) = (code.accumulators("round", Space::Private(depth)), code.index(0));
            code.unrolled("u", depth, |u| {
                round.write(u, &code.neutral());
                code.when(is_wanted(u), || round.write(u, &streams.element(&held.read(u))));
            });
            pairs.fold(&round, first.get(), len);
            code.when(node_start().ge(start), || {
                let (node, offset) = (node_start().named("node"), node_start() & (part_len - 1));
                let is_last =
                    ((offset + depth).eq(part_len) | (node + depth).ge(len)).named("is_last");
                stack.push(&round, offset / depth, Some(is_last));
                code.when(is_last, || {
                    Partials::new(code).write(node / part_len * slots + slot, &round.read(zero))
                });
            });
            first.add(depth);
        },
    );
}

/// Folds rounds that start anywhere in the tree, with the same instructions for every start.
struct Pairs<'b> {
    code: Code<'b>,
    /// For each level, the last node of the round before.
    earlier: Vec<Record<'b>>,
}

impl<'b> Pairs<'b> {
    fn new(code: Code<'b>, depth: usize) -> Pairs<'b> {
        Pairs { code, earlier: (0..depth.ilog2()).map(|_| code.accumulator("earlier")).collect() }
    }

    /// Leaves at the start of a round the node that holds its element number `first`, of `len`. At
    /// each level where that is in a right child, the pairs begin with a node of the round before.
    fn fold(&self, round: &Records<'b>, first: Index<'b>, len: Index<'b>) {
        let code = self.code;
        for (level, earlier) in self.earlier.iter().enumerate() {
            let (span, is_shifted) = (1 << level, (first & (1 << level)).ne(0).named("is_shifted"));
            let choose = |shifted: &[Val<'b>], plain: &[Val<'b>]| {
                Vec::from_iter(shifted.iter().zip(plain).map(|(&a, &b)| is_shifted.select(a, b)))
            };
            code.unrolled("pair", 1 << (self.earlier.len() - level - 1), |pair| {
                let [even, odd] = [0, 1].map(|side| round.read(pair * 2 + side));
                let (left, right) = (choose(&earlier.get(), &even), choose(&even, &odd));
                round.write(pair, &left);
                earlier.set(&odd);
                let right_start = (first & !(2 * span - 1)) + (pair * 2 + 1) * span;
                code.when(right_start.lt(len), || round.write(pair, &code.combine(&left, &right)));
            });
        }
    }
}
