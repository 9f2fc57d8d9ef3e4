//! Chooses the size of a scan's tiles, and how each geometry is cut up.

use std::ops::Range;

use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::KernelIr;

use super::chain::{self, Chain};
use super::parts::{self, Cut, Pass, is_alone};
use crate::schedule::code::entry;
use crate::schedule::design::{Design, items_for};
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The elements that a work-item holds in registers.
const HELD: usize = 16;

/// The bytes of accumulators that a chained work-item may hold in order to take more elements.
const CHAIN_BYTES: usize = 128;

/// A row of fewer tiles than this is done sooner than a second kernel is launched.
const MIN_TILES: usize = 4;

const STEPS: [&str; 4] = ["totals", "scan", "clear", "chain"];

pub struct Scan {
    design: Design,
    is_alone: bool,
    /// If the program can chain its groups, their design, and the words of one posted total.
    chained: Option<(Design, usize)>,
}

/// A cell for each packet of a tile, and two for each work-item.
fn local_bytes(design: &Design, depth: usize) -> usize {
    (depth + 2) * design.tuning.group_size * design.accumulator
}

/// A scan's packets lie along the row, except that a work-item with a group to itself takes a
/// packet of rows that lie side by side.
fn adapt(design: &mut Design, kernel: &KernelIr) {
    if design.along_kept() || design.class.reduced > 1 {
        design.vectored.clear();
    }
    // What is stored one element at a time must not be far from the next work-item's.
    let stores_vectors = design.vectored.iter().any(|&at| kernel.streams[at].is_output());
    // Each packet costs a trip through local memory, so short ones take two vectors.
    let width = if design.width < 4 { design.copies.min(2 * design.width) } else { design.width };
    design.width = width.min(if stores_vectors { HELD } else { 4 });
    design.depth = (HELD.min(design.copies) / design.width).clamp(1, design.tuning.held);
    while local_bytes(design, design.depth) > design.tuning.local_room() {
        match (design.depth, design.tuning.group_size) {
            (1, 1) => break,
            (1, size) => design.tuning.limit_groups(size / 2),
            _ => design.depth /= 2,
        }
    }
    if is_alone(design, is_exact(kernel)) {
        let rows = (2048 / design.accumulator).max(1);
        design.width = if design.along_kept() && design.tuning.serial { rows } else { 1 };
    } else if design.tuning.serial {
        (design.width, design.depth) = (2 * HELD, 1);
    }
}

fn is_exact(kernel: &KernelIr) -> bool {
    kernel.reducer().is_some_and(|reducer| reducer.is_exact)
}

impl Scan {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Scan {
        let design = Design::new(kernel, class, tuning, |design| adapt(design, kernel));
        let chains = tuning.patience.is_some()
            && design.tuning.group_size > 1
            && !design.along_kept()
            && !kernel.has_loop()
            && design.accumulator <= 16;
        // Each chained tile waits for others, so it pays to have fewer.
        let deeper = 2 * design.depth;
        let most = design.copies.min(CHAIN_BYTES / design.accumulator.max(4));
        let has_room =
            design.width * deeper <= most && local_bytes(&design, deeper) <= tuning.local_room();
        let depth = if has_room { deeper } else { design.depth };
        let chained = chains.then(|| (Design { depth, ..design.clone() }, chain::words_of(kernel)));
        Scan { is_alone: is_alone(&design, is_exact(kernel)), design, chained }
    }

    /// The groups that a device runs at once, or for a CPU a few times that.
    fn resident(&self) -> usize {
        let Tuning { serial, groups, .. } = self.design.tuning;
        if serial { groups } else { (groups / 8).max(12) }
    }

    /// How the groups are chained, if that pays.
    fn chain(&self, geometry: &Geometry) -> Option<Chain> {
        let (design, words) = self.chained.as_ref()?;
        let (rows, steps) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let tiles = steps.div_ceil(design.tuning.group_size * design.width * design.depth);
        let pays = tiles >= MIN_TILES && rows < self.resident() && rows * tiles > self.resident();
        let is_aligned = design.is_aligned(geometry).into();
        pays.then(|| Chain { tiles, steps, is_aligned, words: rows * 2 * tiles * words })
    }

    fn cut(&self, geometry: &Geometry) -> Cut {
        let design = &self.design;
        let (group, inner) = (design.tuning.group_size, geometry.dims()[geometry.fast()]);
        let (mut slots, steps) =
            (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let (mut along, mut sharing, mut packets) = (1, 1, 1);
        let tile;
        if self.is_alone || design.tuning.serial {
            if design.along_kept() {
                packets = inner.div_ceil(design.width);
                slots = slots / inner * packets;
            }
            let rows = if design.along_kept() { design.width.min(inner) } else { 1 };
            tile = if design.tuning.serial {
                design.run.div_ceil(rows).next_power_of_two()
            } else {
                HELD
            };
        } else {
            if design.along_kept() {
                along = design.across(slots, steps.div_ceil(design.width));
                sharing = group / along;
            } else {
                sharing = items_for(steps.div_ceil(design.width * design.depth), group);
                along = sharing;
            }
            tile = sharing * design.width * design.depth;
        }
        let (slot_groups, tiles) = (slots.div_ceil(group / sharing), steps.div_ceil(tile));
        let spare = self.resident() / slot_groups;
        let wanted = if spare >= 4 && tiles >= MIN_TILES { spare } else { 1 };
        let part_len = items_for(tiles.div_ceil(wanted), 1 << design.rounds.ilog2()) * tile;
        let (parts, shift) = (steps.div_ceil(part_len), along.ilog2() as usize);
        let is_aligned = design.is_aligned(geometry).into();
        let share = parts.div_ceil(sharing).next_power_of_two();
        Cut { shift, packets, slots, slot_groups, steps, is_aligned, parts, part_len, share }
    }
}

impl Schedule for Scan {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        for (name, pass) in [("totals", Pass::Totals), ("scan", Pass::Scan)] {
            entry(draft, name, |code| {
                let streams = Streams::new(code, &self.design);
                code.for_tasks(self.design.tuning.serial, |task| parts::scan(&streams, task, pass));
            });
        }
        if let Some((design, _)) = &self.chained {
            entry(draft, "clear", chain::clear);
            entry(draft, "chain", |code| chain::scan(&Streams::new(code, design)));
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        STEPS[..if self.chained.is_some() { 4 } else { 2 }].into()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        if let Some(chain) = self.chain(geometry) {
            return (2..4, size_of::<u32>() * chain.words);
        }
        match self.cut(geometry).parts {
            1 => (1..2, 0),
            parts => (0..2, (parts - 1) * geometry.size(geometry.kept()) * self.design.partial),
        }
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let tuning = &self.design.tuning;
        let Some(chain) = self.chain(geometry) else {
            // The last part precedes none, so its total is not wanted.
            let cut = self.cut(geometry);
            let groups = cut.slot_groups * (cut.parts - usize::from(STEPS[step] == "totals"));
            return self.design.batched(Grid::over(geometry, groups, cut.values()), geometry);
        };
        let grid = |groups| Grid::over(geometry, groups, chain.values());
        if STEPS[step] == "clear" {
            return Grid { elements: chain.words, ..grid(chain.words.div_ceil(tuning.group_size)) };
        }
        // A tuning that never waits is for tests, which need the worst order too.
        let backwards = Some(tuning.patience == Some(0) && chain.steps % 2 == 1);
        Grid { backwards, ..grid(geometry.size(geometry.kept()) * chain.tiles) }
    }
}
