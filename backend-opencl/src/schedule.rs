//! How a kernel's index space is spread over work-items.
//!
//! A [`Design`] is fixed when a program is built, and a [`Grid`] is worked out for each launch.

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Op, Pattern, Stream};

use crate::codegen::sum_type;
use crate::quirks::{members, rounds_within};
use crate::scan::ScanDesign;
use crate::tuning::Tuning;

/// The widest load that GPUs have.
const VECTOR_BYTES: usize = 16;

/// The work-items that a GPU serves with one memory request.
const WARP: usize = 32;

/// The width of the patch that a warp takes if each element runs a loop. The warp waits for its
/// slowest element, and those of a patch are more alike than those of a line.
const PATCH: usize = 8;

/// The elements that a work-item of a serial kernel takes, unless each of them runs a loop.
const RUN: usize = 1 << 14;

/// The most elements that a GPU's work-item tallies, so that a large input has many groups.
const TALLY_RUN: usize = 512;

/// How many accumulators are combined in a row before the result moves up a level of the tree.
pub const FAN_IN: usize = 16;

/// The kernels that a program can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Map,
    /// A map that turns some inputs round in local memory.
    Tiled,
    Reduce,
    /// Combines the parts of a reduction that was cut.
    Merge,
    /// A serial reduction without packets, for a fast axis too short to fill one.
    Narrow,
    /// A map that adds its results into bins.
    Tally,
    /// Folds the parts of a scan that was cut, for `Scan` to start from.
    Totals,
    Scan,
    /// Empties the board that the groups of `Chain` post their totals on.
    Clear,
    /// Scans long rows in one pass.
    Chain,
}

impl Stage {
    pub fn name(self) -> &'static str {
        ["map", "tiled", "reduce", "merge", "narrow", "tally", "totals", "scan", "clear", "chain"]
            [self as usize]
    }
}

/// The choices that are compiled into a program.
#[derive(Clone, Debug)]
pub struct Design {
    pub class: LayoutClass,
    pub tuning: Tuning,
    /// Whether indices have 64 bits.
    pub wide: bool,
    /// The consecutive elements that a work-item takes together: a packet.
    pub width: usize,
    /// The packets that it takes before it waits for any of them.
    pub depth: usize,
    /// The most times that one work-item may take that many.
    pub rounds: usize,
    /// The elements that a work-item of a serial kernel takes.
    pub run: usize,
    /// The most neighbouring work-items of a map that go along the fast axis.
    pub team: usize,
    /// The side of a tile, if a stream is transposed and local memory has room.
    pub tile: Option<usize>,
    /// The streams whose packets are single vector loads and stores, or aligned positions.
    pub vectored: Vec<usize>,
    /// The sums that a tally keeps in local memory. Anything else keeps none.
    pub cells: usize,
    /// The size of a reduction's accumulator.
    pub accumulator: usize,
    /// What else a scan has chosen, if this is one.
    pub scan: Option<ScanDesign>,
}

/// The numbers that a launch passes to its kernel, besides the geometry.
#[derive(Clone, Copy, Debug, Default)]
pub struct Grid {
    pub groups: usize,
    /// Whether the groups must take their work from the end to the start.
    pub backwards: bool,
    /// Where groups are batched, how many each one stands for, and their number before that.
    pub batch: usize,
    pub work: usize,
    /// The logarithm of the number of rows that neighbouring teams of a map take.
    pub band_shift: usize,
    /// The logarithm of the number of neighbouring work-items that go along the fast axis.
    pub shift: usize,
    /// What the fast axis is cut into: chunks of a map, or packets of a reduction.
    pub pieces: usize,
    /// The rows of a map, or the outputs or packets of outputs of a reduction.
    pub slots: usize,
    /// The groups that cover the slots of a reduction once.
    pub slot_groups: usize,
    /// For a map, 1 if packets are aligned. For a reduction, the steps that are whole vectors.
    pub vectors: usize,
    /// The steps through the reduced axes, and how they are cut.
    pub steps: usize,
    pub parts: usize,
    pub part_len: usize,
}

impl Design {
    pub fn new(
        kernel: &KernelIr,
        class: &LayoutClass,
        mut tuning: Tuning,
        local_memory: usize,
    ) -> Design {
        let in_memory =
            || kernel.streams.iter().enumerate().filter(|(_, s)| **s != Stream::Position);
        let size = |stream: &Stream| stream.dtype().size().next_power_of_two();
        let with = |access| in_memory().filter(move |(i, _)| class.access[*i] == access);
        let has_vectors = |(_, s): &(usize, &Stream)| !tuning.serial && !s.dtype().is_struct();
        // Neighbours share the work for their random numbers if their positions are aligned.
        let is_random = kernel.body.has(|op| matches!(op, Op::Random(_)));
        let streams = kernel.streams.iter().enumerate();
        let vectored = streams
            .filter(|(i, s)| {
                class.access[*i] == Access::Unit && (is_random || **s != Stream::Position)
            })
            .filter(has_vectors);
        let vectored: Vec<usize> = vectored.map(|(i, _)| i).collect();
        let widest = with(Access::Unit).map(|(_, stream)| size(stream)).max().unwrap_or(4);
        // Each copy of a long body costs compile time, and its arithmetic hides the loads anyway.
        let code: usize = kernel.functions().map(|function| function.code.len()).sum();
        let length = code + kernel.streams.len() * (class.kept + class.reduced);
        let (length, run) = if kernel.has_loop() { (usize::MAX, 64) } else { (length, RUN) };
        let copies =
            [(48, 64), (96, 16), (256, 4)].iter().find(|l| length <= l.0).map_or(1, |l| l.1);
        let mut width = (VECTOR_BYTES / widest).clamp(1, copies);
        // A flat map does best with many short work-items. Anything else has indices to work out.
        let is_tally = matches!(kernel.pattern, Pattern::Tally(_));
        let packets = if class.reduced > 0 || is_tally { 4 } else { class.kept.min(2) };
        let mut depth = packets.min(copies / width);

        // Half of local memory, so that a second group can run while one waits.
        let room = local_memory / 2;
        let accumulator = members(&kernel.body.result_types()).iter().map(|m| m.1.size()).sum();
        let along_kept = class.reduced > 0 && class.fast < class.kept;
        if tuning.serial {
            (width, depth) = (if along_kept { 128 } else { 16 }, FAN_IN);
        } else if along_kept {
            while width > 1 && width * accumulator * tuning.group_size > room {
                width /= 2;
            }
        }
        // A team joins one accumulator of each work-item. A driver may want a little for itself.
        let fits = |group: usize| accumulator * group <= local_memory / 8 * 7;
        while kernel.reducer().is_some() && tuning.group_size > 1 && !fits(tuning.group_size) {
            tuning.limit_groups(tuning.group_size / 2);
        }
        let across: usize = with(Access::Across).map(|(_, stream)| size(stream)).sum();
        let mut sides = [64, 32, 16].into_iter();
        let tile = sides.find(|side| across > 0 && !is_tally && across * side * (side + 1) <= room);
        let cells = match is_tally {
            true => (local_memory / 3 * 2 / sum_type(kernel).size()).clamp(2, tuning.cells),
            false => 0,
        };
        let wide = class.wide || tuning.wide;
        let design = Design {
            class: class.clone(),
            tuning,
            wide,
            width,
            depth,
            rounds: usize::MAX,
            run,
            team: if kernel.has_loop() && !is_tally { PATCH } else { WARP },
            tile,
            vectored,
            cells,
            accumulator,
            scan: None,
        };
        let mut design =
            if kernel.is_scan() { design.for_scan(kernel, copies, room) } else { design };
        if let Some(limit) = tuning.turn_limit {
            design.rounds = rounds_within(limit, kernel, design.width * design.depth);
        }
        design
    }

    /// Whether the packets of a reduction lie along a kept axis, each lane with its own output.
    pub fn along_kept(&self) -> bool {
        self.class.fast < self.class.kept
    }

    pub fn is_tally(&self) -> bool {
        self.cells > 0
    }

    /// The kernels that the program needs, whatever its lengths will be.
    pub fn stages(&self) -> &'static [Stage] {
        if let Some(scan) = self.scan {
            return scan.stages();
        }
        match (self.class.reduced, self.tile) {
            _ if self.is_tally() => &[Stage::Tally],
            (0, None) => &[Stage::Map],
            (0, Some(_)) => &[Stage::Map, Stage::Tiled],
            _ if self.tuning.serial => &[Stage::Reduce, Stage::Merge, Stage::Narrow],
            _ => &[Stage::Reduce, Stage::Merge],
        }
    }

    /// The one or two of those that a geometry needs, and the bytes of scratch memory.
    pub fn choose(&self, geometry: &Geometry) -> (Stage, Option<Stage>, usize) {
        if self.scan.is_some() {
            return self.choose_scan(geometry);
        }
        if self.class.reduced > 0 {
            let parts = self.reduce_grid(geometry).parts;
            let partials = parts * geometry.size(geometry.kept());
            let first = if self.is_narrow(geometry) { Stage::Narrow } else { Stage::Reduce };
            let scratch = if parts > 1 { partials * self.accumulator } else { 0 };
            return (first, (parts > 1).then_some(Stage::Merge), scratch);
        }
        // A tile of a thin matrix is mostly empty, and its few rows stay in the cache anyway.
        let fills = |side: usize| geometry.dims().iter().rev().take(2).all(|&len| len >= side / 4);
        (if self.tile.is_some_and(fills) { Stage::Tiled } else { self.stages()[0] }, None, 0)
    }

    fn is_narrow(&self, geometry: &Geometry) -> bool {
        self.tuning.serial && geometry.dims()[geometry.fast()] < self.width.min(32)
    }

    /// Whether a work-item does several groups' work in turn, since starting a group on a CPU
    /// costs more than a short row, and a tally's group has bins to clear and to hand in.
    pub fn is_batched(&self, stage: Stage) -> bool {
        self.is_tally() || (self.tuning.serial && stage != Stage::Tiled)
    }

    pub fn grid(&self, stage: Stage, geometry: &Geometry) -> Grid {
        let grid = self.unbatched_grid(stage, geometry);
        if !self.is_batched(stage) {
            return grid;
        }
        let each = (geometry.size(0..geometry.rank()) / grid.groups).max(1);
        let batch = match stage {
            Stage::Tally if self.tuning.serial => 4 * self.run / each,
            Stage::Tally => {
                let to_fill_device = grid.groups.div_ceil(self.tuning.groups.div_ceil(4));
                to_fill_device.min(TALLY_RUN * self.tuning.group_size / each).max(2)
            }
            _ => self.run / each,
        };
        let batch = batch.clamp(1, self.rounds);
        Grid { groups: grid.groups.div_ceil(batch), batch, work: grid.groups, ..grid }
    }

    fn unbatched_grid(&self, stage: Stage, geometry: &Geometry) -> Grid {
        let (group, inner) = (self.tuning.group_size, geometry.dims()[geometry.fast()]);
        match stage {
            Stage::Map | Stage::Tally => {
                let each = if self.tuning.serial { self.run } else { self.width * self.depth };
                let team = team_for(inner.div_ceil(each), self.team.min(group));
                let (pieces, slots) =
                    (inner.div_ceil(each * team), geometry.size(0..geometry.fast()));
                let band = team_for(slots, if pieces > 1 { group / team } else { 1 });
                let groups = (slots.next_multiple_of(band) * pieces * team).div_ceil(group);
                let (shift, band_shift) = (team.ilog2() as usize, band.ilog2() as usize);
                let vectors = self.is_aligned(geometry).into();
                Grid { groups, band_shift, shift, pieces, slots, vectors, ..Grid::default() }
            }
            Stage::Tiled => {
                let (side, outer) = (self.tile.unwrap_or(1), geometry.fast() - 1);
                let (pieces, slots) = (inner.div_ceil(side), geometry.dims()[outer].div_ceil(side));
                Grid {
                    groups: geometry.size(0..outer) * slots * pieces,
                    pieces,
                    slots,
                    ..Grid::default()
                }
            }
            Stage::Reduce | Stage::Narrow => self.reduce_grid(geometry),
            Stage::Totals | Stage::Scan | Stage::Clear | Stage::Chain => {
                self.scan_grid(stage, geometry)
            }
            Stage::Merge => {
                let (slots, steps) =
                    (geometry.size(geometry.kept()), self.reduce_grid(geometry).parts);
                let across = self.across(slots, steps);
                let (groups, shift) = (slots.div_ceil(across), across.ilog2() as usize);
                Grid { groups, shift, slots, steps, ..Grid::default() }
            }
        }
    }

    /// How many work-items of a group take different outputs. The rest share the steps.
    pub fn across(&self, slots: usize, steps: usize) -> usize {
        let group = self.tuning.group_size;
        let sharing = team_for(steps.div_ceil(self.depth), group);
        team_for(slots, WARP.min(group.div_ceil(2)).max(group / sharing))
    }

    fn reduce_grid(&self, geometry: &Geometry) -> Grid {
        let (group, inner) = (self.tuning.group_size, geometry.dims()[geometry.fast()]);
        let (kept, reduced) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let width = if self.is_narrow(geometry) { 1 } else { self.width };
        let pieces = inner.div_ceil(width);
        let packets = |size: usize| size / inner.max(1) * pieces;
        let (slots, steps, along, team, mut vectors);
        if self.along_kept() {
            (slots, steps) = (packets(kept), reduced);
            along = self.across(slots, steps);
            (team, vectors) = (group / along, steps);
        } else {
            (slots, steps) = (kept, packets(reduced));
            team = team_for(steps.div_ceil(self.depth), group);
            // With one reduced axis only the last packet can be short, and otherwise every row's.
            (along, vectors) = (team, if inner % width == 0 { steps } else { inner / width });
        }
        vectors *= usize::from(self.is_aligned(geometry));

        let (slot_groups, round) = (slots.div_ceil(group / team), team * self.depth);
        let to_fill_device = (self.tuning.groups / slot_groups).min(steps / (4 * round));
        let to_keep_tree_shallow = steps.div_ceil(round * self.rounds.min(FAN_IN * FAN_IN));
        let wanted = to_fill_device.max(to_keep_tree_shallow).max(1);
        let part_len = steps.div_ceil(wanted).max(1).next_multiple_of(round);
        let parts = steps.div_ceil(part_len).max(1);
        let shift = along.ilog2() as usize;
        Grid {
            groups: slot_groups * parts,
            slot_groups,
            shift,
            pieces,
            slots,
            vectors,
            steps,
            parts,
            part_len,
            ..Grid::default()
        }
    }

    /// Whether every packet of every vectored stream starts at a multiple of its size.
    pub fn is_aligned(&self, geometry: &Geometry) -> bool {
        let fits = |distance: isize| distance & (self.width as isize - 1) == 0;
        self.vectored.iter().all(|&stream| {
            let moves = |&axis: &usize| axis != geometry.fast() && geometry.dims()[axis] > 1;
            let mut strides =
                (0..geometry.rank()).filter(moves).map(|axis| geometry.stride(stream, axis));
            fits(geometry.offset(stream)) && strides.all(fits)
        })
    }
}

/// The smallest power of two that covers `work`, up to `limit`.
pub fn team_for(work: usize, limit: usize) -> usize {
    work.min(limit).next_power_of_two()
}
