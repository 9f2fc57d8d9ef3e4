//! Chooses the size of a tile, and of the sub-group that takes a row.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass, RowLength};
use clarray_core::ir::{KernelIr, Op};

use super::walk::{Cut, Way, prefetch, walk};
use crate::quirks::Target;
use crate::schedule::accumulators::divides;
use crate::schedule::code::entry;
use crate::schedule::design::{Design, WARP, items_for, sizes_of};
use crate::schedule::draft::Draft;
use crate::schedule::exchange::can_pass;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::prefetch::Prefetch;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The elements of a tile on a CPU.
const SERIAL_TILE: usize = 1024;

/// The work-items of a warp that take neighbouring packets, and so fill a sector of memory.
const LANES: usize = 8;

/// The work-items of a group in which each has a row, and the most bytes of such a row.
const SHORT_GROUP: usize = 64;
const SHORT_BYTES: usize = 256;

pub struct Rows {
    /// The entry points. A launch takes the first that suits its rows, and the last suits all of the class.
    ways: Vec<(&'static str, Design, Way)>,
    /// For rows that are held and stored.
    prefetch: Option<Prefetch>,
}

impl Rows {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, mut tuning: Tuning, target: Target) -> Rows {
        let length: usize = kernel.functions().map(|function| function.code.len()).sum();
        let sizes = [Access::Unit, Access::Strided].map(|access| sizes_of(kernel, class, access));
        let (moving, widest) = sizes
            .into_iter()
            .flatten()
            .fold((0, 1), |(sum, most), size| (sum + size, size.max(most)));
        let is_light = length <= 200 && moving <= 8 * widest;
        // The bytes of each stream that a work-item holds as vectors.
        let mut held = 16 * tuning.held;
        match class.rows {
            RowLength::Within(..=128) => held /= 2,
            RowLength::Within(len) if is_light && moving <= 4 * widest && !tuning.serial => {
                let bytes = usize::from(len) * widest.max(4);
                tuning.group_size =
                    (bytes / (2 * held)).max(tuning.group_size).min(tuning.largest_group);
                held = (bytes / tuning.group_size)
                    .clamp(held, if tuning.group_size > 256 { 2 } else { 4 } * held);
            }
            _ => {}
        }
        // Each stage joins one accumulator of each work-item in local memory.
        let fields = kernel.stages().iter().flat_map(|stage| stage.reducer.neutral.result_types());
        let bytes: usize = fields.map(|ty| ty.size()).sum();
        while tuning.group_size > 1 && bytes * tuning.group_size > tuning.local_room() {
            tuning.limit_groups(tuning.group_size / 2);
        }
        let has_warps = tuning.has_warps(target);
        let way = |name, elements: usize, has_vectors: bool, way: Way, tuning: Tuning| {
            let design = Design::new(kernel, class, tuning, |design| {
                if !has_vectors {
                    (design.width, design.vectored) = (1, Vec::new());
                }
                design.width = design.width.min(elements);
                design.depth = if tuning.serial { SERIAL_TILE } else { elements / design.width };
            });
            (name, design, way)
        };
        let shared = |is_held| Way {
            is_held,
            is_alone: false,
            passes: None,
            lanes: has_warps.then_some(LANES),
        };
        if let (RowLength::Short(len), false, true) = (class.rows, tuning.serial, is_light) {
            let (mut tuning, len) = (tuning, usize::from(len));
            tuning.limit_groups(SHORT_GROUP);
            let stored: usize = kernel.body.result_types().iter().map(|ty| ty.size()).sum();
            if len * widest <= SHORT_BYTES
                && stored * (len | 1) * tuning.group_size <= tuning.local_room()
            {
                let alone = Way { is_held: true, is_alone: true, passes: None, lanes: None };
                let ways = vec![way("short_rows", len, false, alone, tuning)];
                return Rows { ways, prefetch: None };
            }
        }
        let is_stored = !kernel.body.results.is_empty();
        let prefetch = Prefetch::new(kernel, class, tuning).filter(|_| is_stored);
        let depth = 4 * tuning.held;
        if let RowLength::Ragged { is_long } = class.rows
            && class.reduced == 1
            && is_light
            && (is_long || widest <= 4 || kernel.stages().iter().any(|it| divides(&it.reducer)))
            && moving <= 4 * widest
            && can_pass(depth, tuning)
            && !kernel.functions().any(|function| function.has(Op::is_effect))
        {
            let passes = Some(if is_long { WARP } else { LANES }.min(tuning.group_size));
            let passed =
                |name, is_held| way(name, depth, false, Way { passes, ..shared(is_held) }, tuning);
            return Rows {
                ways: vec![passed("singles", true), passed("streamed", false)],
                prefetch,
            };
        }
        let singles = if is_light { 2 * tuning.held } else { tuning.held };
        let mut ways = vec![way("singles", singles, false, shared(true), tuning)];
        if !tuning.serial && class.reduced == 1 && is_light {
            let elements = 1 << (held / widest.max(4)).max(1).ilog2();
            ways.push(way("vectors", elements, true, shared(true), tuning));
        }
        let elements = if is_light { 2 * tuning.held } else { 2 };
        ways.push(way("streamed", elements, false, shared(false), tuning));
        Rows { ways, prefetch }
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
                self.prefetch.iter().filter(|_| way.is_held).for_each(|it| prefetch(&streams, it));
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
        let vectors = (self.ways.len() > 2 && len >= LANES * self.ways[1].1.width).then_some(1);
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
        let size = items_for(len.div_ceil(design.width * design.depth), group)
            .max(way.passes.or(way.lanes).unwrap_or(1));
        let groups = rows.div_ceil(group / size);
        let [lead, wanted] =
            self.prefetch.as_ref().map_or([0; 2], |it| it.numbers(geometry, groups));
        let cut = Cut { shift: size.ilog2() as usize, rows, len, lead, wanted };
        design.batched(Grid::over(geometry, groups, cut.values()), geometry)
    }
}
