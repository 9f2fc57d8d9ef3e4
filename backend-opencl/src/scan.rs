//! How a scan is spread over work-items.
//!
//! A team walks along a row one tile at a time. If there are too few rows to fill the device they
//! are cut into parts. Those learn what precedes them from a first pass, or on a device where it
//! pays, from each other.

use clarray_core::dtype::Prim;
use clarray_core::geometry::Geometry;
use clarray_core::ir::KernelIr;

use crate::schedule::{Design, Grid, Stage, team_for};

/// The elements that a work-item holds in registers.
const HELD: usize = 16;

/// The bytes of accumulators that a chained work-item may hold in order to take more elements.
const CHAIN_BYTES: usize = 128;

/// A row of fewer tiles than this is done sooner than a second kernel is launched.
const MIN_TILES: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct ScanDesign {
    /// The words that an accumulator takes on the board, if the program can chain its groups.
    board_words: Option<usize>,
    /// The depth of a chained group. Each tile waits for others, so it pays to have fewer.
    pub chain_depth: usize,
}

impl ScanDesign {
    pub fn stages(self) -> &'static [Stage] {
        let all = &[Stage::Totals, Stage::Scan, Stage::Clear, Stage::Chain];
        if self.board_words.is_some() { all } else { &all[..2] }
    }
}

/// The words that a field takes on the board, where each holds 16 of its bits.
pub fn board_words(field: Prim) -> usize {
    field.size().div_ceil(2)
}

impl Design {
    /// Fits the design of a reduction to a scan. Its packets lie along the row, except that a
    /// work-item with a group to itself takes a packet of rows that lie side by side.
    ///
    /// The body may be written out `copies` times, and there are `room` bytes of local memory.
    pub fn for_scan(mut self, kernel: &KernelIr, copies: usize, room: usize) -> Design {
        if self.along_kept() || self.class.reduced > 1 {
            self.vectored.clear();
        }
        // What is stored one element at a time must not be far from the next work-item's.
        let stores_vectors = self.vectored.iter().any(|&at| kernel.streams[at].is_output());
        // Each packet costs a trip through local memory, so short ones take two vectors.
        let width = if self.width < 4 { copies.min(2 * self.width) } else { self.width };
        self.width = width.min(if stores_vectors { HELD } else { 4 });
        self.depth = (HELD.min(copies) / self.width).clamp(1, self.tuning.held);
        while self.local_bytes(self.depth) > room {
            match (self.depth, self.tuning.group_size) {
                (1, 1) => break,
                (1, size) => self.tuning.limit_groups(size / 2),
                _ => self.depth /= 2,
            }
        }
        if self.tuning.group_size == 1 {
            let rows = (2048 / self.accumulator).max(1);
            self.width = if self.along_kept() && self.tuning.serial { rows } else { 1 };
        }
        let chains = self.tuning.patience.is_some()
            && self.tuning.group_size > 1
            && !self.along_kept()
            && !kernel.has_loop()
            && self.accumulator <= 16;
        let words = kernel.body.result_types().into_iter().map(board_words).sum();
        let deeper = 2 * self.depth;
        let has_room = self.width * deeper <= copies.min(CHAIN_BYTES / self.accumulator.max(4))
            && self.local_bytes(deeper) <= room;
        let chain_depth = if has_room { deeper } else { self.depth };
        let scan = ScanDesign { board_words: chains.then_some(words), chain_depth };
        Design { scan: Some(scan), ..self }
    }

    /// A cell for each packet of a tile, and two for each work-item.
    fn local_bytes(&self, depth: usize) -> usize {
        (depth + 2) * self.tuning.group_size * self.accumulator
    }

    /// As [`Design::choose`].
    pub fn choose_scan(&self, geometry: &Geometry) -> (Stage, Option<Stage>, usize) {
        let (grid, rows) = (self.cut(geometry), geometry.size(geometry.kept()));
        match self.board(geometry) {
            Some(words) => (Stage::Clear, Some(Stage::Chain), 4 * words),
            None if grid.parts == 1 => (Stage::Scan, None, 0),
            None => (Stage::Totals, Some(Stage::Scan), (grid.parts - 1) * rows * self.accumulator),
        }
    }

    pub fn scan_grid(&self, stage: Stage, geometry: &Geometry) -> Grid {
        let grid = self.cut(geometry);
        match stage {
            Stage::Totals => Grid { groups: grid.slot_groups * (grid.parts - 1), ..grid },
            Stage::Clear => {
                let steps = self.board(geometry).unwrap_or(0);
                Grid { groups: steps.div_ceil(self.tuning.group_size), steps, ..grid }
            }
            Stage::Chain => {
                let parts = self.tiles(grid.steps);
                // A tuning that never waits is for tests, which need the worst order too.
                let backwards = self.tuning.patience == Some(0) && grid.steps % 2 == 1;
                Grid { groups: grid.slots * parts, parts, backwards, ..grid }
            }
            _ => grid,
        }
    }

    /// The groups that a device runs at once, or for a CPU a few times that.
    fn resident(&self) -> usize {
        if self.tuning.serial { self.tuning.groups } else { (self.tuning.groups / 8).max(12) }
    }

    /// The tiles of chained groups that cover a row.
    fn tiles(&self, len: usize) -> usize {
        let depth = self.scan.map_or(self.depth, |scan| scan.chain_depth);
        len.div_ceil(self.tuning.group_size * self.width * depth)
    }

    /// The size of the board in words, if the groups are to be chained.
    fn board(&self, geometry: &Geometry) -> Option<usize> {
        let (rows, tiles) =
            (geometry.size(geometry.kept()), self.tiles(geometry.size(geometry.reduced())));
        let pays = tiles >= MIN_TILES && rows < self.resident() && rows * tiles > self.resident();
        self.scan?.board_words.filter(|_| pays).map(|words| rows * 2 * tiles * words)
    }

    /// The grid of [`Stage::Scan`].
    fn cut(&self, geometry: &Geometry) -> Grid {
        let (group, inner) = (self.tuning.group_size, geometry.dims()[geometry.fast()]);
        let (mut slots, steps) =
            (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let (mut along, mut team, mut pieces) = (1, 1, 1);
        let tile;
        if group == 1 {
            if self.along_kept() {
                pieces = inner.div_ceil(self.width);
                slots = slots / inner * pieces;
            }
            tile = if self.tuning.serial { self.run.div_ceil(self.width.min(inner)) } else { HELD };
        } else {
            if self.along_kept() {
                along = self.across(slots, steps.div_ceil(self.width));
                team = group / along;
            } else {
                team = team_for(steps.div_ceil(self.width * self.depth), group);
                along = team;
            }
            tile = team * self.width * self.depth;
        }
        let (slot_groups, tiles) = (slots.div_ceil(group / team), steps.div_ceil(tile));
        let spare = self.resident() / slot_groups;
        let wanted = if spare >= 4 && tiles >= MIN_TILES { spare } else { 1 };
        let part_len = tiles.div_ceil(wanted).min(self.rounds) * tile;
        let parts = steps.div_ceil(part_len);
        Grid {
            groups: slot_groups * parts,
            shift: along.ilog2() as usize,
            vectors: self.is_aligned(geometry).into(),
            slot_groups,
            pieces,
            slots,
            steps,
            parts,
            part_len,
            ..Grid::default()
        }
    }
}
