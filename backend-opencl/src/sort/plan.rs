//! How a sort is spread over work-items.

use clarray_core::backend::Copies;
use clarray_core::dtype::Prim;
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Sorter};

use crate::discover::Description;
use crate::tuning::Tuning;

/// The bits of a key that one pass sorts by, and the values that they have.
pub const DIGIT_BITS: usize = 8;
pub const DIGITS: usize = 1 << DIGIT_BITS;

/// The largest team, which has a bit of a `uint` for each lane.
const WARP: usize = 32;

/// The elements before a tile in its part are counted in 16 bits.
const MAX_PART: usize = 1 << 16;

/// The kernels of a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compare,
    Rows,
    Count,
    Sum,
    Scatter,
}

impl Stage {
    pub const ALL: [Stage; 5] =
        [Stage::Compare, Stage::Rows, Stage::Count, Stage::Sum, Stage::Scatter];

    pub fn name(self) -> &'static str {
        ["compare_rows", "sort_rows", "count_digits", "sum_counts", "scatter_digits"][self as usize]
    }
}

/// The local memory in which a group of one has room for its counters and a tile.
pub const LEAST_LOCAL_MEMORY: usize = 4096;

/// The choices that are compiled into a program.
#[derive(Clone, Copy)]
pub struct Design {
    pub word: Prim,
    /// The type that positions have between passes, if they are wanted.
    pub position: Option<Prim>,
    /// Whether indices have 64 bits.
    pub wide: bool,
    /// The work-items of a group, and of the teams in it that each have a set of counters.
    pub group: usize,
    pub team: usize,
    /// The elements of a tile that each work-item holds, of short rows and of long ones.
    pub short_items: usize,
    pub long_items: usize,
    /// A vendor's replacement for `teams.cl`.
    pub native_teams: Option<&'static str>,
    /// The parts that keep the device busy.
    groups: usize,
}

/// How long rows are cut up. `long_rows.cl` describes the parts and the tables.
pub struct Cut {
    /// The tiles and the parts of a row, and the tiles of a part.
    pub tiles: usize,
    pub parts: usize,
    pub part_tiles: usize,
    /// The work-items that share the sums over the parts for one digit.
    pub slices: usize,
    /// The byte of scratch memory at which the table of tiles starts, and the bytes in all.
    pub tile_table: usize,
    pub scratch: usize,
}

impl Design {
    pub fn new(
        ir: &KernelIr,
        sorter: Sorter,
        class: &LayoutClass,
        mut tuning: Tuning,
        device: &Description,
    ) -> Design {
        let (word, group) = (ir.body.args[0], tuning.group_size);
        let team = (group / 2).clamp(1, WARP);
        let native_teams = device.native_teams.filter(|_| team == WARP);
        let position =
            sorter.positions.map(|ty| if tuning.wide_positions { Prim::U64 } else { ty });
        let (wide, groups) = (class.wide || tuning.wide, tuning.groups.div_ceil(4));
        let mut design = Design {
            word,
            position,
            wide,
            group,
            team,
            short_items: 1,
            long_items: 1,
            native_teams,
            groups,
        };

        let counters = 4 * group / team * (DIGITS + design.notes() + 1);
        let room = tuning.local_memory.saturating_sub(counters + DIGITS * design.index_size() + 64);
        if group > 1 && room < group * (word.size() + Prim::U64.size()) {
            tuning.limit_groups(group / 2);
            return Design::new(ir, sorter, class, tuning, device);
        }
        let (short, long) = match native_teams {
            _ if tuning.serial => (2048, 4096),
            // With more items, the registers leave room for fewer groups at once.
            Some(_) => (16, 24),
            None if device.driver.builds_barriers_slowly() => (2, 2),
            // Each tile has a line in a table, which beside tiny tiles would dwarf the keys.
            None => (8, 8.max(64 / group)),
        };
        let fitting = |beside: usize| (room / ((word.size() + beside) * group)).max(1);
        design.short_items = fitting(size_of::<u16>()).min(short);
        design.long_items = fitting(position.map_or(0, Prim::size)).min(long);
        design
    }

    /// The words of local memory that a team talks through.
    pub fn notes(&self) -> usize {
        if self.team > 1 && self.native_teams.is_none() { DIGITS } else { 1 }
    }

    pub fn index_size(&self) -> usize {
        if self.wide { 8 } else { 4 }
    }

    /// The elements of short rows that a group holds, and so the longest of those rows.
    pub fn short_tile(&self) -> usize {
        self.group * self.short_items
    }

    /// The longest row in which comparing every pair costs less than passes over digits.
    pub fn compared(&self) -> usize {
        (12 * self.word.size()).min(self.short_tile() / 4)
    }

    /// Bytes take a second pass, since the first cannot write the output if that is its input.
    pub fn passes(&self) -> usize {
        self.word.size().max(if self.position.is_some() { 1 } else { 2 })
    }

    pub fn cut(&self, geometry: &Geometry) -> Cut {
        let (rows, len, tile) =
            (geometry.dims()[0], geometry.dims()[1], self.group * self.long_items);
        let tiles = len.div_ceil(tile);
        let part_tiles = (rows * tiles).div_ceil(self.groups).min(MAX_PART / tile);
        let parts = tiles.div_ceil(part_tiles);
        let slices = parts.div_ceil(2).next_power_of_two().min(self.group).min(64);
        let table = rows * (parts + 1) * DIGITS * self.index_size();
        let tile_table = self.copies(geometry).rest.offset.saturating_add(table);
        let scratch = tile_table.saturating_add(rows * tiles * DIGITS * size_of::<u16>());
        Cut { tiles, parts, part_tiles, slices, tile_table, scratch }
    }

    pub fn copies(&self, geometry: &Geometry) -> Copies {
        // A single pass goes straight from the input to the output.
        let count = if self.passes() > 1 { geometry.size(0..2) } else { 0 };
        Copies::new(count, self.word, self.position)
    }
}
