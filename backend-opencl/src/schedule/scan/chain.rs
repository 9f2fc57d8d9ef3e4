//! The chained scan, which reads its input once, because its work-groups pass their totals on.
//!
//! Each group takes one tile, and posts the tile's total in a status array in global memory. As
//! many neighbouring totals as a group has work-items make one of the next level, which the last of
//! their groups posts. So a group looks back at fewer totals of each level than it has work-items.
//!
//! Every total is a node of one perfect binary tree over the row, so it has the same bits whoever
//! computes it. A work-item that has asked for one too often computes it alone. No group therefore
//! needs another to make progress, and timing changes no result.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir::{BinaryOp, KernelIr, Space, Unroll, Val};

use super::tile::{Row, seek_step};
use crate::schedule::accumulators::{from_bits, to_bits};
use crate::schedule::code::{Code, Memory, Record};
use crate::schedule::draft::Source;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::Stack;

/// A word of the status array holds this many bits of a total, and above them one that says it has
/// been written. So the words need no order among them, which OpenCL 1.2 does not promise.
const BITS: usize = 16;
const POSTED: usize = 1 << BITS;

numbers! {
    /// How the rows are cut up.
    Chain {
        /// The tiles of a row, and its length.
        tiles,
        steps,
        /// 1 if the packets are aligned, and otherwise 0.
        is_aligned,
        /// The length of the status array.
        words,
    }
}

fn words_of_field(ty: Prim) -> usize {
    (ty.bits() as usize).div_ceil(BITS)
}

/// The words that one total takes.
pub fn words_of(kernel: &KernelIr) -> usize {
    kernel.body.result_types().into_iter().map(words_of_field).sum()
}

fn status_array(code: Code<'_>, space: Space) -> Memory<'_> {
    code.buffer("status", DType::Prim(Prim::U32), 0, (space, Source::Scratch))
}

pub fn clear(code: Code<'_>) {
    let word = (code.group() * code.group_size() + code.item(code.index_type())).named("word");
    code.when(word.lt(Chain::of(code).words), || status_array(code, Space::Output).set(word, 0));
}

/// The totals of one row.
struct Status<'b> {
    code: Code<'b>,
    words: Memory<'b>,
    row: Index<'b>,
}

impl<'b> Status<'b> {
    /// The first word of a node. A row has two nodes for each tile, of which each level takes half
    /// of what is left.
    fn node(&self, level: Index<'b>, index: Index<'b>) -> Index<'b> {
        let tiles = Chain::of(self.code).tiles;
        let number = ((self.row + 1) * tiles - (tiles >> level)) * 2 + index;
        (number * words_of(self.code.draft.kernel)).named("node")
    }

    fn post(&self, node: Index<'b>, total: &[Val<'b>]) {
        let pieces = total.iter().flat_map(|&field| {
            let bits =
                Index(to_bits(field, if field.ty().size() == 8 { Prim::U64 } else { Prim::U32 }));
            (0..words_of_field(field.ty())).map(move |word| (bits >> (BITS * word)).cast(Prim::U32))
        });
        for (word, piece) in pieces.enumerate() {
            self.words.atomic(BinaryOp::Or, node.wide() + word, (piece | POSTED).0);
        }
    }

    /// Reads a node into `total`, and gives whether it had been posted.
    fn peek(&self, node: Index<'b>, total: &Record<'b>) -> Val<'b> {
        let (code, kernel) = (self.code, self.code.draft.kernel);
        let read = |word: usize| match code.draft.target.driver.has_coherent_reads() {
            true => self.words.read(node.wide() + word),
            false => self.words.atomic(BinaryOp::Or, node.wide() + word, code.word(0).0),
        };
        let words = Vec::from_iter((0..words_of(kernel)).map(|at| Index(read(at)).named("word")));
        let mut rest = words.iter();
        let field = |ty: Prim| {
            let wide = if ty.size() == 8 { Prim::U64 } else { Prim::U32 };
            let own = rest.by_ref().take(words_of_field(ty)).enumerate();
            let pieces = own.map(|(at, &word)| (word & (POSTED - 1)).cast(wide) << (BITS * at));
            from_bits(pieces.reduce(|low, high| low | high).expect("a field has bits").0, ty)
        };
        total.set(&Vec::from_iter(kernel.body.result_types().into_iter().map(field)));
        words.iter().fold(code.word(POSTED), |all, &word| all & word).ne(0)
    }
}

pub fn scan(streams: &Streams<'_>) {
    let (code, design, group) = (streams.code, streams.design, streams.code.group_size());
    let (Chain { tiles, steps, is_aligned, .. }, sub) = (Chain::of(code), SubGroup::whole(code));
    let (slot, number) = code.group().div_rem(tiles, ["slot", "tile"]);
    let row = Row::new(streams, sub, [slot, steps, is_aligned]);
    let status = Status { code, words: status_array(code, Space::Volatile), row: slot };
    let tile = row.fold((number * (design.width * design.depth * group)).named("first"));
    code.when(sub.item.eq(0), || status.post(status.node(code.word(0), number), &tile.total));
    row.spread(&tile);

    let total = Record::new(code, "total", &tile.total);
    let is_last = code.variable("is_last", code.builder.literal(Literal::highest(Prim::Bool)));
    let (level, index) = (code.counter("level", code.word(0)), code.counter("index", number));
    code.loop_while(
        || index.get().gt(0),
        |_| {
            let digit = (index.get() % group).named("digit");
            let wanted = (index.get() - digit + sub.item).named("wanted");
            let mine = Record::new(code, "mine", &total.get());
            code.when(sub.item.lt(digit), || {
                let node = status.node(level.get(), wanted);
                let is_posted = code.variable("is_posted", status.peek(node, &mine));
                let patience =
                    code.counter("patience", code.word(design.tuning.patience.unwrap_or(0)));
                code.loop_while(
                    || patience.get().gt(0) & !is_posted.get(),
                    |_| {
                        is_posted.set(status.peek(node, &mine));
                        patience.set(patience.get() - 1);
                    },
                );
                code.when(!is_posted.get(), || {
                    recompute(&row, &status, [level.get(), wanted], &mine)
                });
            });
            total.set(&row.scan_sub_group(&mine, digit + 1));
            is_last.set(is_last.get() & digit.eq(group - 1));
            index.set(index.get() / group);
            level.add(1);
            code.when(is_last.get() & sub.item.eq(0), || {
                status.post(status.node(level.get(), index.get()), &total.get());
            });
            row.for_nodes_before(digit, |node| row.precede(&tile, node));
        },
    );
    row.finish(&tile);
}

/// Computes a node into `mine`, from the largest nodes below it that are posted and else from the
/// elements. Heights count from the leaves of a group's tree.
fn recompute<'b>(
    row: &Row<'_, 'b>,
    status: &Status<'b>,
    [level, wanted]: [Index<'b>; 2],
    mine: &Record<'b>,
) {
    let code = row.streams.code;
    let bits = code.group_size().ilog2() as usize;
    let pending = code.accumulators("pending", Space::Private(code.index_type().bits() as usize));
    let top = ((level + 1) * bits).named("top");
    let (leaf, height) =
        (code.counter("leaf", wanted << top), code.counter("height", code.word(0)));
    let above = || leaf.get() >> height.get();
    let node = |index| status.node(height.get() / bits - 1, index);
    code.loop_while(
        || height.get().lt(top),
        |_| {
            height.set(top);
            code.loop_while(
                || height.get().gt(0),
                |search| {
                    let starts_node = (above() << height.get()).eq(leaf.get());
                    code.when(starts_node, || search.exit_if(status.peek(node(above()), mine)));
                    height.set(height.get() - bits);
                },
            );
            code.when(height.get().eq(0), || fold_leaf(row, leaf.get(), mine));
            leaf.add(code.index(1) << height.get());
            code.loop_while(
                || height.get().lt(top) & (above() % 2).eq(0),
                |_| {
                    mine.set(&code.combine(&pending.read(height.get()), &mine.get()));
                    height.add(1);
                    code.when((height.get() % bits).eq(0), || {
                        status.post(node(above() - 1), &mine.get())
                    });
                },
            );
            pending.write(height.get(), &mine.get());
        },
    );
}

/// Folds the elements of one leaf into `mine`.
fn fold_leaf<'b>(row: &Row<'_, 'b>, leaf: Index<'b>, mine: &Record<'b>) {
    let (streams, code, zero) = (row.streams, row.streams.code, row.streams.code.index(0));
    let len = streams.design.width * streams.design.depth;
    let stack = Stack::new(code, len.ilog2() as usize + 1, 1, code.index(1));
    let node = code.accumulators("node", Space::Private(1));
    code.repeat("k", code.index(len), Unroll::By(1), |k| {
        node.write(zero, &streams.element_at(&seek_step(streams, &row.start, leaf * len + k)));
        stack.push(&node, k, None);
    });
    mine.set(&node.read(zero));
}
