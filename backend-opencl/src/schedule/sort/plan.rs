//! The launches that a sort needs for each geometry.

use std::ops::Range;

use clarray_core::backend::{Copies, Place};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Sorter};

use super::design::{DIGIT_BITS, DIGITS, Design};
use super::long_rows::{self, Pass};
use super::short_rows::{self, Rows};
use crate::quirks::Target;
use crate::schedule::code::entry;
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Operand, Schedule};
use crate::schedule::tuning::Tuning;

/// The elements before a tile in its part are counted in 16 bits.
const MAX_PART: usize = 1 << 16;

/// The steps are the two for short rows, and then each pass's three.
const SHORT: [&str; 2] = ["compare_rows", "sort_rows"];
const LONG: [&str; 3] = ["count_digits", "sum_counts", "scatter_digits"];

pub struct Sort(Design);

/// How long rows are cut up, and where their tables lie in scratch memory.
struct Layout {
    pass: Pass,
    tiles: usize,
    copies: Copies,
    /// The byte at which the table of tiles starts, and the bytes in all.
    tile_table: usize,
    scratch: usize,
}

impl Sort {
    pub fn new(
        kernel: &KernelIr,
        sorter: Sorter,
        class: &LayoutClass,
        tuning: Tuning,
        target: Target,
    ) -> Sort {
        Sort(Design::new(kernel, sorter, class, tuning, target))
    }

    /// The elements of short rows that a group holds, and so the longest of those rows.
    fn short_tile(&self) -> usize {
        self.0.tuning.group_size * self.0.short_items
    }

    /// Bytes take a second pass, since the first cannot write the output if that is its input.
    fn passes(&self) -> usize {
        self.0.word.size().max(if self.0.position.is_some() { 1 } else { 2 })
    }

    fn layout(&self, geometry: &Geometry) -> Layout {
        let (design, tuning) = (&self.0, &self.0.tuning);
        let (rows, len) = (geometry.dims()[0], geometry.dims()[1]);
        let tile = tuning.group_size * design.long_items;
        let tiles = len.div_ceil(tile);
        let part_tiles = (rows * tiles).div_ceil(tuning.groups.div_ceil(4)).min(MAX_PART / tile);
        let parts = tiles.div_ceil(part_tiles);
        let slices = parts.div_ceil(2).next_power_of_two().min(tuning.group_size).min(64);
        // A single pass goes straight from the input to the output.
        let count = if self.passes() > 1 { rows * len } else { 0 };
        let copies = Copies::new(count, design.word, design.position);
        let part_table = rows * (parts + 1) * DIGITS * tuning.index_type().size();
        let tile_table = copies.rest.offset.saturating_add(part_table);
        let scratch = tile_table.saturating_add(rows * tiles * DIGITS * size_of::<u16>());
        let pass = Pass { len, parts, part_tiles, slices, shift: 0 };
        Layout { pass, tiles, copies, tile_table, scratch }
    }

    fn pass_grid(&self, number: usize, name: &str, geometry: &Geometry) -> Grid {
        let (design, rows) = (&self.0, geometry.dims()[0]);
        let Layout { pass, tiles, copies, tile_table, .. } = self.layout(geometry);
        let shift = number % design.word.size() * DIGIT_BITS;
        let groups = match name {
            "count_digits" => rows * pass.parts,
            "sum_counts" => rows * DIGITS * pass.slices / design.tuning.group_size,
            _ => rows * tiles,
        };
        let mut grid = Grid::over(geometry, groups, Pass { shift, ..pass }.values());
        // The last pass ended at the end, and the launch after the counts starts at the start.
        grid.backwards = Some(name == "count_digits");
        if name == "sum_counts" {
            // It visits a line of its table for each tile at most, and not each element.
            (grid.elements, grid.is_large) = (grid.elements / 8, false);
        }

        let located = |place: Place, size: usize| {
            (
                if place.in_output { Operand::Stream(1) } else { Operand::Scratch },
                place.offset / size,
            )
        };
        // The passes alternate between the two copies, so that the last one writes the output.
        let to = (self.passes() - 1 - number) % 2;
        let elements = |copy: usize| located(copies.elements[copy], design.word.size());
        let position = design.position.unwrap_or(design.word).size();
        let input = (Operand::Stream(0), geometry.offset(0) as usize);
        grid.places = long_rows::Places {
            from: if number == 0 { input } else { elements(1 - to) },
            to: elements(to),
            from_positions: located(copies.positions[1 - to], position),
            to_positions: located(copies.positions[to], position),
            part_table: located(copies.rest, design.tuning.index_type().size()),
            tile_table: (Operand::Scratch, tile_table / size_of::<u16>()),
        }
        .values();
        grid
    }
}

impl Schedule for Sort {
    fn tuning(&self) -> Tuning {
        self.0.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, SHORT[0], |code| short_rows::compare(code, &self.0));
        entry(draft, SHORT[1], |code| short_rows::sort(code, &self.0));
        entry(draft, LONG[0], |code| long_rows::count_digits(code, &self.0));
        entry(draft, LONG[1], |code| long_rows::sum_counts(code, &self.0));
        entry(draft, LONG[2], |code| long_rows::scatter_digits(code, &self.0));
    }

    fn steps(&self) -> Vec<&'static str> {
        [&SHORT[..], &LONG.repeat(self.passes())].concat()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        // Up to this length, comparing every pair costs less than passes over digits.
        let compared = (12 * self.0.word.size()).min(self.short_tile() / 4);
        match geometry.dims()[1] {
            len if len <= compared => (0..1, 0),
            len if len <= self.short_tile() => (1..2, 0),
            _ => (2..2 + LONG.len() * self.passes(), self.layout(geometry).scratch),
        }
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        if let Some(step) = step.checked_sub(SHORT.len()) {
            return self.pass_grid(step / LONG.len(), LONG[step % LONG.len()], geometry);
        }
        let (size, row_len) = (geometry.size(0..2), geometry.dims()[1]);
        // The number of a row is one more digit.
        let most = if SHORT[step] == "sort_rows" { DIGITS } else { usize::MAX };
        let group_len = (self.short_tile() / row_len).min(most) * row_len;
        let numbers = Rows { size, row_len, group_len }.values();
        Grid { backwards: Some(false), ..Grid::over(geometry, size.div_ceil(group_len), numbers) }
    }
}
