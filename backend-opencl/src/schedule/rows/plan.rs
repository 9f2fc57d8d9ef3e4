//! Chooses the size of a tile, and of the sub-group that takes a row.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::KernelIr;

use super::walk::{Cut, walk};
use crate::quirks::Target;
use crate::schedule::code::entry;
use crate::schedule::design::{Design, WARP, items_for, sizes_of};
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The entry points, for rows of one tile and for any.
const STEPS: [&str; 2] = ["held", "streamed"];

pub struct Rows {
    designs: [Design; 2],
    has_warps: bool,
}

impl Rows {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, mut tuning: Tuning, target: Target) -> Rows {
        // Each stage joins one accumulator of each work-item in local memory.
        let fields = kernel.stages().iter().flat_map(|stage| stage.reducer.neutral.result_types());
        let bytes: usize = fields.map(|ty| ty.size()).sum();
        while tuning.group_size > 1 && bytes * tuning.group_size > tuning.local_room() {
            tuning.limit_groups(tuning.group_size / 2);
        }
        let length: usize = kernel.functions().map(|function| function.code.len()).sum();
        let moving = [Access::Unit, Access::Strided]
            .map(|access| sizes_of(kernel, class, access).sum::<usize>());
        let held = if length <= 160 && moving[0] + moving[1] <= 32 { 16 } else { 4 };
        let held = held.min(4 * tuning.held);
        let design = |elements: usize| {
            Design::new(kernel, class, tuning, |design| {
                if class.reduced > 1 || tuning.serial {
                    (design.width, design.vectored) = (1, Vec::new());
                }
                design.width = design.width.min(elements);
                design.depth = if tuning.serial { 1024 } else { elements / design.width };
            })
        };
        let more = if class.has_long_rows && moving[0] + moving[1] <= 16 { 4 } else { 1 };
        let has_warps = target.has_warps && tuning.group_size >= WARP;
        Rows { designs: [design(held * more), design(held.min(8))], has_warps }
    }
}

impl Schedule for Rows {
    fn tuning(&self) -> Tuning {
        self.designs[0].tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        for (name, design) in STEPS.into_iter().zip(&self.designs) {
            entry(draft, name, |code| {
                let streams = Streams::new(code, design);
                code.for_tasks(design.tuning.serial, |task| {
                    walk(&streams, task, name == STEPS[0], self.has_warps)
                });
            });
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        STEPS.into()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        let Design { width, depth, tuning, .. } = self.designs[0];
        (
            if geometry.size(geometry.reduced()) <= width * depth * tuning.group_size {
                0..1
            } else {
                1..2
            },
            0,
        )
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let (design, group) = (&self.designs[step], self.tuning().group_size);
        let (rows, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let size = items_for(len.div_ceil(design.width * design.depth), group);
        let cut = Cut {
            shift: size.ilog2() as usize,
            rows,
            len,
            is_aligned: design.is_aligned(geometry).into(),
        };
        let grid = Grid::over(geometry, rows.div_ceil(group / size), cut.values());
        design.batched(grid, geometry)
    }
}
