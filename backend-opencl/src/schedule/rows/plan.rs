//! Chooses the size of a tile, and of the sub-group that takes a row.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::KernelIr;

use super::walk::{Cut, Way, walk};
use crate::quirks::Target;
use crate::schedule::code::entry;
use crate::schedule::design::{Design, items_for, sizes_of};
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The elements of a tile on a CPU.
const SERIAL_TILE: usize = 1024;

pub struct Rows {
    /// The entry points. A launch takes the first that suits its rows, and the last suits any.
    ways: Vec<(&'static str, Design, Way)>,
}

impl Rows {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, mut tuning: Tuning, target: Target) -> Rows {
        // Each stage joins one accumulator of each work-item in local memory.
        let fields = kernel.stages().iter().flat_map(|stage| stage.reducer.neutral.result_types());
        let bytes: usize = fields.map(|ty| ty.size()).sum();
        while tuning.group_size > 1 && bytes * tuning.group_size > tuning.local_room() {
            tuning.limit_groups(tuning.group_size / 2);
        }
        let has_warps = tuning.has_warps(target);
        let way = |name, elements: usize, has_vectors: bool, is_held: bool, lanes: usize| {
            let design = Design::new(kernel, class, tuning, |design| {
                if !has_vectors {
                    (design.width, design.vectored) = (1, Vec::new());
                }
                design.width = design.width.min(elements);
                design.depth = if tuning.serial { SERIAL_TILE } else { elements / design.width };
            });
            (name, design, Way { is_held, lanes: has_warps.then_some(lanes) })
        };
        let mut ways = vec![way("singles", tuning.held, false, true, 4)];
        let length: usize = kernel.functions().map(|function| function.code.len()).sum();
        let sizes = [Access::Unit, Access::Strided].map(|access| sizes_of(kernel, class, access));
        let (moving, widest) = sizes
            .into_iter()
            .flatten()
            .fold((0, 1), |(sum, most), size| (sum + size, size.max(most)));
        let is_light = length <= 200 && moving <= 8 * widest;
        if !tuning.serial && class.reduced == 1 && is_light {
            let bytes =
                tuning.held * if class.has_long_rows && moving <= 4 * widest { 64 } else { 16 };
            ways.push(way("vectors", 1 << (bytes / widest.max(4)).max(1).ilog2(), true, true, 8));
        }
        ways.push(way("streamed", if is_light { 2 * tuning.held } else { 2 }, false, false, 8));
        Rows { ways }
    }
}

impl Schedule for Rows {
    fn tuning(&self) -> Tuning {
        self.ways[0].1.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        for (name, design, way) in &self.ways {
            entry(draft, name, |code| {
                let streams = Streams::new(code, design);
                code.for_tasks(design.tuning.serial, |task| walk(&streams, task, *way));
            });
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        self.ways.iter().map(|way| way.0).collect()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        let len = geometry.size(geometry.reduced());
        let suits = |&step: &usize| {
            let (_, design @ Design { width, depth, tuning, .. }, way) = &self.ways[step];
            let is_whole = len.is_multiple_of(*width) && design.is_aligned(geometry);
            !way.is_held || is_whole && len <= width * depth * tuning.group_size
        };
        // Vectors pay once the fewest work-items of a row have one each.
        let vectors = (self.ways.len() > 2 && len >= 8 * self.ways[1].1.width).then_some(1);
        let step = vectors
            .into_iter()
            .chain([0, self.ways.len() - 1])
            .find(suits)
            .expect("the last suits any");
        (step..step + 1, 0)
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let ((_, design, way), group) = (&self.ways[step], self.tuning().group_size);
        let (rows, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let size =
            items_for(len.div_ceil(design.width * design.depth), group).max(way.lanes.unwrap_or(1));
        let cut = Cut { shift: size.ilog2() as usize, rows, len };
        design.batched(Grid::over(geometry, rows.div_ceil(group / size), cut.values()), geometry)
    }
}
