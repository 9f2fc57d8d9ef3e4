//! The schedule that adds integers into bins, or finds the greatest in each.
//!
//! It is a map whose results take three steps. A work-item sums a run of values for one bin in a
//! register. The sum goes to its group's copy of the bins in local memory, if they fit, and that
//! goes to the table when the group is done. Where only a part of them fits, it goes through its input for each part.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{BinaryOp, GroupOp, KernelIr, Op, Space, TableField, Val};

use super::code::{Code, Memory, Record, entry};
use super::design::{Design, WARP};
use super::draft::Draft;
use super::grid::{Grid, Schedule};
use super::index::Index;
use super::map;
use super::streams::Streams;
use super::tuning::Tuning;

/// Neighbouring work-items take different copies of a small table, up to this many.
const MAX_COPIES: usize = 32;

/// The most times that a group reads its input, for a part of the bins each. More take longer than atomics on the table.
const MAX_PASSES: usize = 4;

/// The most elements that a GPU's work-item takes, so that a large input has many groups.
const MAX_RUN: usize = 512;

pub struct ScatterAdd {
    design: Design,
    op: BinaryOp,
    /// The type of the sums. Short integers wrap, so it does no harm to keep more bits.
    sum: Prim,
    /// The sums that a group keeps in local memory.
    cells: usize,
    /// Whether it may go through its input for each part of the bins.
    has_passes: bool,
}

impl ScatterAdd {
    pub fn new(kernel: &KernelIr, op: BinaryOp, class: &LayoutClass, tuning: Tuning) -> ScatterAdd {
        let sum = if kernel.tables[0].dtype.size() == 8 { Prim::U64 } else { Prim::U32 };
        // Several passes over the digits of floats would take longer than atomics on the table.
        let has_passes = class.has_many_bins
            && kernel.body.results.len() == 2
            && tuning.iteration_limit.is_none();
        let cells = (tuning.local_memory / 3 * 2 / sum.size()).clamp(2, tuning.cells);
        // Then it is worth having fewer groups at a time.
        let cells = if has_passes { cells + cells / 4 } else { cells };
        // Each element has its own copy of the way to the bins, so more would only take longer to build.
        let design = Design::new(kernel, class, tuning, |it| it.depth = it.depth.min(2));
        ScatterAdd { design, op, sum, cells, has_passes }
    }

    fn scatter_add<'b>(&'b self, code: Code<'b>) {
        let cells = code.array("cells", self.sum, Space::Local(self.cells));
        let len = Index(code.emit(GroupOp::TableLen(0), &[], Prim::U64));
        let is_small =
            len.le(self.cells * if self.has_passes { MAX_PASSES } else { 1 }).named("is_small");
        let local = len.cast(Prim::U32).only_if(is_small, 0).named("used");
        if !self.has_passes {
            return self.pass(code, cells, (len, is_small), [code.word(0), local]);
        }
        code.range("first", code.word(0), local.max(1), self.cells, |first| {
            self.pass(
                code,
                cells,
                (len, is_small),
                [first, (local - first).min(self.cells).named("part")],
            );
            code.barrier();
        });
    }

    /// Goes through the input. If the table is small, it takes only the values for `used` elements from the `first` on.
    fn pass<'b>(
        &'b self,
        code: Code<'b>,
        cells: Memory<'b>,
        (len, is_small): (Index<'b>, Val<'b>),
        [first, used]: [Index<'b>; 2],
    ) {
        let (kernel, group, op) = (code.draft.kernel, code.group_size(), self.op);
        // The elements of one bin.
        let fields = kernel.body.results.len() - 1;
        let (item, zero) = (code.item(Prim::U32), code.zero(self.sum));
        let to_table = |position: Index<'b>, sum: Val<'b>| {
            let value = sum.cast(kernel.tables[0].dtype.part());
            let atomic = Op::Atomic(op, TableField { table: 0, field: 0 });
            code.builder.emit(atomic, &[position.wide().0, value], value.ty());
        };

        // Clearing and reading the copies must stay a small part of the work.
        let copies = code.counter("copies", code.word(MAX_COPIES.min(group)));
        let are_too_many = || copies.get().gt(1) & (copies.get() * used).gt(self.cells / 2);
        code.loop_while(are_too_many, |_| copies.set(copies.get() / 2));
        let copies = copies.get();
        let own = (item & (copies - 1)).named("own");
        code.range("cell", item, copies * used, group, |cell| cells.write(cell, zero));
        code.barrier();

        let bin = code.counter("run_bin", Index(len.0.with_bits(u64::MAX)));
        let sums = Record::new(code, "run_sum", &vec![zero; fields]);
        let hand_in = |field: usize, sum: Val<'b>| {
            let to_copy = || {
                let cell = (bin.get().cast(Prim::U32) * fields + field - first) * copies + own;
                match group {
                    1 => cells.write(cell, cells.read(cell).binary(op, sum)),
                    _ => drop(cells.atomic(op, cell, sum)),
                }
            };
            code.branch(Some(is_small), to_copy, || to_table(bin.get() * fields + field, sum));
        };
        let bins = if self.has_passes { used.wide().only_if(is_small, len) } else { len / fields }
            .named("bins");
        let end_run = || {
            code.when((bin.get() - first.wide()).lt(bins), || {
                let sums = sums.get();
                hand_in(0, sums[0]);
                // The later elements of a bin are the low digits of floats, which are mostly 0.
                for (field, &sum) in sums.iter().enumerate().skip(1) {
                    code.when(sum.ne(zero), || hand_in(field, sum));
                }
            });
        };
        let add = |results: &[Val<'b>]| {
            code.when(Index(results[0]).ne(bin.get()), || {
                end_run();
                bin.set(Index(results[0]));
                sums.set(&vec![zero; fields]);
            });
            let pairs = sums.get().into_iter().zip(&results[1..]);
            sums.set(&Vec::from_iter(pairs.map(|(sum, more)| sum.binary(op, more.cast(self.sum)))));
        };
        let streams = Streams::new(code, &self.design);
        code.for_tasks(true, |task| map::map(&streams, task, &add));
        end_run();

        code.barrier();
        code.range("cell", item, used, group, |cell| {
            let sum = code.variable("sum", zero);
            code.range("copy", code.word(0), copies, 1, |copy| {
                sum.set(sum.get().binary(op, cells.read(cell * copies + (copy ^ own))));
            });
            code.when(sum.get().ne(zero), || to_table(first + cell, sum.get()));
        });
    }
}

impl Schedule for ScatterAdd {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "scatter_add", |code| self.scatter_add(code));
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["scatter_add"]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    /// Each group takes several tasks, since it has bins to clear and to hand in.
    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let (grid, tuning) = (map::grid(&self.design, (WARP, None), geometry), &self.design.tuning);
        let each = (grid.elements / grid.groups).max(1);
        let batch = if tuning.serial {
            4 * self.design.run / each
        } else {
            let to_fill_device = grid.groups.div_ceil(tuning.groups.div_ceil(4));
            to_fill_device.min(MAX_RUN * tuning.group_size / each).max(2)
        };
        grid.in_batches_of(batch.clamp(1, self.design.rounds))
    }
}
