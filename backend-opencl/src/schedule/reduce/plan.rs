//! Chooses a reduction's entry points, and how each geometry is cut up.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Reducer};

use super::fold::{Cut, Merge, merge};
use super::lines::{self, LONGEST_PART, Lines, STRETCH};
use super::pairs::{self, Pairs};
use super::rounds::{adapt, cost_of, fit_depth, merge_design};
use super::walk::{MOST_TILES, one_round, reduce};
use crate::quirks::Target;
use crate::schedule::code::entry;
use crate::schedule::design::{Design, WARP, items_for};
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::guess::can_guess;
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The pairs of one row that a work-item takes, if there are enough for all.
const SHORT_PART: usize = 64;

/// The steps of each way to read the elements: that, and the two merges that may follow it.
const STEPS: usize = 3;

pub struct Reduce {
    design: Design,
    /// The designs of the other entry points. One with wide packets has `narrow`, for a fast axis too
    /// short to fill one, and one whose order runs across memory has `lines`.
    merge: Design,
    narrow: Option<Design>,
    lines: Option<Design>,
    /// Whether it has `one_round`, which pays on a GPU if the body does little.
    has_one_round: bool,
    /// A GPU reads a long sum fastest in short parts, which go through memory in order.
    has_short_parts: bool,
}

/// The ways to read the elements, in the order of their steps.
#[derive(Clone, Copy)]
enum Way {
    Usual,
    /// `narrow` if there is one, and otherwise `one_round`.
    Short,
    Lines,
}

/// The two merges of so many nodes for each slot. One that has a single node is not launched.
fn merges(design: &Design, geometry: &Geometry, nodes: usize) -> [Merge; 2] {
    let (slots, Tuning { group_size, groups, merged, serial, .. }) =
        (geometry.size(geometry.kept()), design.tuning);
    let merge = |steps: usize, from: usize| {
        let across = design.across(slots, steps);
        let (tile, slot_groups) = (group_size / across * design.depth, slots.div_ceil(across));
        // The smaller a group is, the more of its tiles a second launch would cost.
        let tiles = if group_size == 1 { MOST_TILES } else { merged / group_size };
        let most = if serial { groups.max(tile) } else { tile } * tiles;
        let fills_device = !serial && slot_groups > groups.div_ceil(16);
        let is_last = from > 0 || steps <= most || fills_device;
        let part_len = if is_last { steps } else { tile.max(steps.isqrt().next_power_of_two()) };
        Merge { shift: across.ilog2() as usize, slots, slot_groups, steps, from, part_len }
    };
    let first = merge(nodes, 0);
    [first, merge(nodes.div_ceil(first.part_len), nodes)]
}

/// The steps from `first` on that make so many nodes for each slot and merge them, and their scratch memory.
fn plan(merge: &Design, geometry: &Geometry, first: usize, nodes: usize) -> (Range<usize>, usize) {
    if nodes == 1 {
        return (first..first + 1, 0);
    }
    let ([_, Merge { steps, slots, .. }], size) = (merges(merge, geometry, nodes), merge.partial);
    match steps {
        1 => (first..first + 2, nodes * slots * size),
        _ => (first..first + 3, (nodes + steps) * slots * size),
    }
}

fn merge_grid(merge: Merge) -> Grid {
    let groups = merge.slot_groups * merge.steps.div_ceil(merge.part_len);
    Grid { groups, elements: merge.slots * merge.steps, numbers: merge.values(), ..Grid::default() }
}

impl Reduce {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning, target: Target) -> Reduce {
        let reducer = kernel.reducer().expect("a reduction has one");
        let last = class.kept + class.reduced - 1;
        let has_lines = (class.kept..last).contains(&class.fast);
        let access = class.access.iter().map(|_| Access::Strided).collect();
        let strided = LayoutClass { fast: last, access, ..class.clone() };
        let design =
            Design::new(kernel, if has_lines { &strided } else { class }, tuning, |design| {
                adapt(design, kernel, class, tuning, target)
            });
        let merge = merge_design(kernel, &design);
        let narrow = (tuning.serial || design.along_kept() && design.width > 4).then(|| {
            let mut narrow = Design { width: 1, ..design.clone() };
            narrow.depth = design.depth.max(design.width.min(16));
            fit_depth(&mut narrow);
            narrow
        });
        let lines = has_lines.then(|| {
            let depth = design.copies.min(if design.accumulator <= 8 { 16 } else { 4 });
            Design::new(kernel, class, design.tuning, |design| {
                (design.width, design.depth) = (1, depth)
            })
        });
        Reduce {
            has_short_parts: !(tuning.serial || reducer.is_exact || design.along_kept())
                && Reducer::fieldwise(&reducer.combine).is_some(),
            has_one_round: narrow.is_none() && design.copies >= 64 && !design.passes_inputs,
            design,
            merge,
            narrow,
            lines,
        }
    }

    fn is_narrow(&self, geometry: &Geometry) -> bool {
        self.narrow.is_some() && geometry.dims()[self.design.class.fast] < self.design.width.min(32)
    }

    /// How the lines are cut up, if there are enough of them and they are long enough.
    fn lines(&self, geometry: &Geometry) -> Option<Lines> {
        let (design, fast) = (self.lines.as_ref()?, geometry.fast());
        let lines = geometry.size(geometry.kept().end..fast + 1);
        let line_len = geometry.size(fast + 1..geometry.rank());
        let longest = (line_len / 4)
            .min(LONGEST_PART)
            .min((design.rounds / (STRETCH + 2)).saturating_mul(design.depth));
        let part_len = 1 << longest.checked_ilog2()?;
        let (slots, stretches) =
            (geometry.size(geometry.kept()), line_len.div_ceil(STRETCH * part_len));
        let is_wide = geometry.dims()[fast] >= (WARP / 4).min(design.tuning.group_size);
        (part_len >= 16 && is_wide && lines > 0).then_some(Lines {
            slots,
            lines,
            line_len,
            stretches,
            part_len,
        })
    }

    /// The way for a geometry, and the nodes that it leaves for each slot.
    fn way(&self, geometry: &Geometry) -> (Way, usize) {
        if let Some(cut) = self.lines(geometry) {
            return (Way::Lines, (cut.lines * cut.line_len).div_ceil(cut.part_len));
        }
        let cut = self.cut(geometry);
        let items = if self.design.along_kept() { self.design.tuning.group_size } else { 1 };
        let is_short =
            self.has_one_round && cut.steps <= self.design.depth && 1 << cut.shift == items;
        (if is_short || self.is_narrow(geometry) { Way::Short } else { Way::Usual }, cut.parts)
    }

    fn cut(&self, geometry: &Geometry) -> Cut {
        let design =
            self.narrow.as_ref().filter(|_| self.is_narrow(geometry)).unwrap_or(&self.design);
        let (group, inner) = (design.tuning.group_size, geometry.dims()[design.class.fast]);
        let (kept, len) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let width = design.width;
        let packets = inner.div_ceil(width);
        let (slots, steps, along, sharing, mut vectors);
        if design.along_kept() {
            (slots, steps) = (kept / inner.max(1) * packets, len);
            along = design.across(slots, steps);
            (sharing, vectors) = (group / along, steps);
        } else {
            (slots, steps) = (kept, len.div_ceil(width));
            sharing = items_for(steps.div_ceil(design.depth), group);
            // Past the first line, packets are whole only if every line is made of them.
            (along, vectors) = (sharing, if inner % width == 0 { steps } else { inner / width });
        }
        vectors *= usize::from(design.is_aligned(geometry));

        let (slot_groups, tile) = (slots.div_ceil(group / sharing), sharing * design.depth);
        let tiles = steps.div_ceil(tile).max(1);
        let [groups, fewest] = match design.tuning.groups {
            groups if self.has_short_parts && tiles >= 1024 => [4 * groups, 1],
            groups => [groups, 4],
        };
        let wanted = (groups / slot_groups).min(tiles / fewest).max(1);
        let most = 1 << design.rounds.min(MOST_TILES).ilog2();
        let part_len = items_for(tiles.div_ceil(wanted), most) * tile;
        let (parts, shift) = (steps.div_ceil(part_len).max(1), along.ilog2() as usize);
        Cut { shift, packets, slots, slot_groups, len, steps, vectors, parts, part_len }
    }
}

impl Schedule for Reduce {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        let write = |name, design: &Design, body: for<'b> fn(&Streams<'b>, Index<'b>)| {
            entry(draft, name, |code| {
                code.for_tasks(design.tuning.serial, |task| {
                    body(&Streams::new(code, design), task)
                });
            });
        };
        write("reduce", &self.design, reduce);
        write("merge", &self.merge, merge);
        if self.has_one_round {
            write("one_round", &self.design, one_round);
        }
        self.narrow.iter().for_each(|design| write("narrow", design, reduce));
        self.lines.iter().for_each(|design| write("lines", design, lines::reduce));
    }

    fn steps(&self) -> Vec<&'static str> {
        let short = self.narrow.as_ref().map(|_| "narrow");
        let short = short.or(self.has_one_round.then_some("one_round")).unwrap_or("reduce");
        let ways = ["reduce", short].into_iter().chain(self.lines.as_ref().map(|_| "lines"));
        ways.flat_map(|way| [way, "merge", "merge"]).collect()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        let (way, nodes) = self.way(geometry);
        plan(&self.merge, geometry, way as usize * STEPS, nodes)
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let grid = match (self.lines(geometry), step % STEPS) {
            (Some(cut), 0) => {
                let items = cut.slots * cut.stretches * cut.lines;
                Grid::over(geometry, items.div_ceil(self.design.tuning.group_size), cut.values())
            }
            (None, 0) => {
                let cut = self.cut(geometry);
                Grid::over(geometry, cut.slot_groups * cut.parts, cut.values())
            }
            (_, step) => merge_grid(merges(&self.merge, geometry, self.way(geometry).1)[step - 1]),
        };
        self.design.batched(grid, geometry)
    }
}

/// The schedule of a reduction over all pairs, on a device that runs work-items side by side.
pub struct OverPairs {
    design: Design,
    merge: Design,
}

impl OverPairs {
    pub fn new(
        kernel: &KernelIr,
        class: &LayoutClass,
        tuning: Tuning,
        target: Target,
    ) -> OverPairs {
        let inputs = kernel.streams.iter().zip(&class.in_every_row);
        let own: usize = inputs.filter(|pair| !*pair.1).map(|pair| pair.0.dtype().size()).sum();
        let (cost, guesses) = (cost_of(kernel), can_guess(&kernel.body, tuning, target));
        let design = Design::new(kernel, class, tuning, |design| {
            design.guesses = guesses;
            // A struct of numbers would take registers from the inputs that are held.
            design.tuning.packs_numbers &= guesses || own <= 16;
            design.width = match design.accumulator {
                _ if own > 64 || cost > 128 => 1,
                ..=16 => tuning.held,
                ..=32 if guesses => tuning.held / 2,
                _ => 1,
            };
            // Elements overlap only if they have no branches, and otherwise take registers in vain.
            let most = ((if guesses { 8 } else { 4 }) * tuning.held / design.width).min(8);
            design.depth = 1 << (2048 / (cost.max(1) * design.width)).clamp(1, most).ilog2();
        });
        OverPairs { merge: merge_design(kernel, &design), design }
    }

    fn cut(&self, geometry: &Geometry) -> Pairs {
        let Design { width, depth, tuning, rounds, .. } = self.design;
        let (rows, len) = (geometry.dims()[0], geometry.dims()[1]);
        let row_groups = rows.div_ceil(width * tuning.group_size);
        let wanted = (tuning.groups / 4 / row_groups).max(1);
        // The nodes of shorter parts take as long to merge as to compute, so fewer groups do better.
        let shortest = (len / (wanted / 4).max(1)).min(SHORT_PART).div_ceil(depth).max(2);
        let part_len =
            items_for(len.div_ceil(wanted * depth).max(shortest), 1 << rounds.min(1 << 16).ilog2())
                * depth;
        Pairs { row_groups, parts: len.div_ceil(part_len), part_len }
    }
}

impl Schedule for OverPairs {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "pairs", |code| {
            pairs::reduce(&Streams::new(code, &self.design), code.group())
        });
        entry(draft, "merge", |code| merge(&Streams::new(code, &self.merge), code.group()));
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["pairs", "merge", "merge"]
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        plan(&self.merge, geometry, 0, self.cut(geometry).parts)
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let cut = self.cut(geometry);
        match step {
            0 => Grid::over(geometry, cut.row_groups * cut.parts, cut.values()),
            _ => merge_grid(merges(&self.merge, geometry, cut.parts)[step - 1]),
        }
    }
}
