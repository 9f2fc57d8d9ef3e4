//! The schedule of a reduction that has the form of a matrix product, such as a product that is written
//! as a broadcast and a sum, or the distances between two sets of points.
//!
//! Each input changes along the rows or along the columns, and not both. A work-item takes a block of
//! outputs, so that what it loads serves a whole row or column of them.

use std::ops::Range;

use clarray_core::geometry::{Geometry, LayoutClass, MOST_STEPS_IN_BLOCKS};
use clarray_core::ir::{KernelIr, Space};

use super::fold::finish;
use crate::schedule::code::{Code, entry};
use crate::schedule::design::{Design, WARP};
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule, numbers};
use crate::schedule::index::Index;
use crate::schedule::streams::{Port, Streams};
use crate::schedule::tree::{Stack, fold_round};
use crate::schedule::tuning::Tuning;

numbers! {
    /// The work-groups that cover a row of outputs.
    Cover {
        across,
    }
}

/// The side of a block is the design's `width`.
pub struct InBlocks(Design);

impl InBlocks {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> InBlocks {
        let cost: usize = kernel.body.code.iter().map(|inst| inst.op.cost()).sum();
        InBlocks(Design::new(kernel, class, tuning, |design| {
            let is_light = design.accumulator <= 8 && cost <= 8;
            (design.width, design.depth) =
                if is_light { (tuning.held, 2 * tuning.held) } else { (2, 2) };
        }))
    }

    /// The work-items of a group along the rows and along the columns.
    fn items(&self) -> [usize; 2] {
        let group = self.0.tuning.group_size;
        let across = WARP.min(group.div_ceil(2));
        [group / across, across]
    }

    fn reduce<'b>(&self, streams: &Streams<'b>) {
        let (code, Design { class, width, depth, .. }) = (streams.code, &self.0);
        let (side, items, item) = (*width, self.items(), code.item(code.index_type()));
        let (down, across) = code.group().div_rem(Cover::of(code).across, ["down", "across_at"]);
        let firsts = [
            down * (items[0] * side) + item / items[1],
            across * (items[1] * side) + item % items[1],
        ];
        let line = |axis: usize, number: Index<'b>| firsts[axis] + number * items[axis];
        // Past the edge, the last inputs are used again for outputs that are never stored.
        let moved = |from: &[Index<'b>], axis, number| {
            streams.moved(from, axis, line(axis, number).min(streams.len(axis) - 1))
        };
        let axis_of = |port: &Port| usize::from(class.in_every_row[port.stream]);
        let ports = [0, 1].map(|axis| {
            Vec::from_iter(streams.inputs.iter().copied().filter(|port| axis_of(port) == axis))
        });

        let (trees, len) = (side * side, streams.len(2));
        let stack =
            Stack::new(code, MOST_STEPS_IN_BLOCKS.ilog2() as usize + 1, trees, code.index(trees));
        let totals = code.accumulators("total", Space::Private(trees));
        // Whole rounds come first, and then the steps that are left, each as a node of its own.
        let rounds = |[from, to]: [Index<'b>; 2], depth: usize| {
            code.range("first", from, to, depth, |first| {
                let round = code.accumulators("round", Space::Private(depth * trees));
                code.unrolled("u", depth, |u| {
                    let start = streams.moved(&streams.offsets(), 2, first + u);
                    let read = |axis: usize, number| {
                        streams.read(&ports[axis], &moved(&start, axis, code.index(number)), None)
                    };
                    let lines = [0, 1]
                        .map(|axis| Vec::from_iter((0..side).map(|number| read(axis, number))));
                    for tree in 0..trees {
                        let mut both = [lines[0][tree / side].iter(), lines[1][tree % side].iter()];
                        let inputs = Vec::from_iter(
                            streams
                                .inputs
                                .iter()
                                .filter_map(|port| both[axis_of(port)].next().copied()),
                        );
                        round.write(u * trees + tree, &streams.element(&inputs));
                    }
                });
                fold_round(code, &round, [depth, trees], None);
                stack.push(&round, (first - from) / depth, Some((first + depth).ge(len)));
                code.unrolled("k", trees, |k| totals.write(k, &round.read(k)));
            });
        };
        let whole = (len & !(depth - 1)).named("whole");
        rounds([code.index(0), whole], *depth);
        rounds([whole, len], 1);
        code.unrolled("k", trees, |k| {
            let [row, column] = [k / side, k % side];
            code.when(line(0, row).lt(streams.len(0)) & line(1, column).lt(streams.len(1)), || {
                finish(
                    streams,
                    &moved(&moved(&streams.offsets(), 0, row), 1, column),
                    &totals.read(k),
                );
            });
        });
    }
}

impl Schedule for InBlocks {
    fn tuning(&self) -> Tuning {
        self.0.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "blocks", |code| self.reduce(&Streams::new(code, &self.0)));
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["blocks"]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let [down, across] =
            [0, 1].map(|axis| geometry.dims()[axis].div_ceil(self.items()[axis] * self.0.width));
        Grid::over(geometry, down * across, Cover { across }.values())
    }
}
