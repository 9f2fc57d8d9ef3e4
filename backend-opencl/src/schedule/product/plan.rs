//! Fits the tile that suits a product's sizes to what the device has.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::geometry::{Geometry, LayoutClass, ProductClass};
use clarray_core::ir::{self, KernelIr};

use super::operands::Operands;
use super::tiled::Tile;
use super::{direct, tiled};
use crate::quirks::Target;
use crate::schedule::code::{Code, entry};
use crate::schedule::design::Design;
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule, numbers};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The numbers that a work-item keeps as sums, and the 32-bit words that it fetches for one slice.
const SUMS: usize = 64;
const FETCHED: usize = 16;
/// The registers with which two groups of 256 fit one of NVIDIA's compute units.
const REGISTERS: usize = 128;

numbers! {
    /// The tiles or the blocks of one product, and those of the whole stack.
    Cover {
        down,
        across,
        all,
    }
}

pub struct Product {
    design: Design,
    /// Without one, each work-item has a block of these sides to itself.
    tile: Option<Tile>,
    sides: [usize; 2],
}

/// The largest tile within some sides that fits registers and local memory.
fn fit(
    class: &ProductClass,
    mut sides: [usize; 2],
    (ty, fields): (Prim, usize),
    tuning: Tuning,
    has_unit: bool,
) -> Option<Tile> {
    let (group, bytes) = (tuning.group_size, ty.size() * fields);
    while class.depth > 0 && group > 1 && sides != [0, 1] {
        let each = (sides[0] * sides[1] / group).max(1);
        let columns = (1 << each.ilog2().div_ceil(2)).min(sides[1]).max(each / sides[0]);
        let uses_matrix_unit = has_unit && each >= 16 && sides[0].min(sides[1]) >= 32;
        // The matrix unit is through a small tile's slice long before the next has come.
        let fetched = if uses_matrix_unit && sides == [32, 32] { 4 * FETCHED } else { FETCHED };
        let depth = (4 * fetched * group / ((sides[0] + sides[1]) * bytes)).next_power_of_two();
        let block = [each / columns, columns];
        let pitches = [0, 1].map(|side| match sides[side] {
            len @ ..4 => len,
            len if block[side] == 1 && class.along_terms[side] => len + 1,
            len => len + 4,
        });
        let mut tile =
            Tile { sides, block, depth: depth.clamp(8, class.depth), pitches, uses_matrix_unit };
        let is_too_large = |tile: Tile| {
            (0..2).map(|side| (2 * tile.depth * tile.pitches[side]).max(64) * bytes).sum::<usize>()
                > tuning.local_memory / 8 * 7
        };
        while is_too_large(tile) && tile.depth > if uses_matrix_unit { 8 } else { 4 } {
            tile.depth /= 2;
        }
        if each * fields <= SUMS && !is_too_large(tile) {
            return Some(tile);
        }
        sides[usize::from(sides[1] >= sides[0] && sides[1] > 1)] /= 2;
    }
    None
}

impl Product {
    pub fn new(
        kernel: &KernelIr,
        product: &ir::Product,
        class: &LayoutClass,
        mut tuning: Tuning,
        target: Target,
    ) -> Product {
        let (own, fields) = (class.product.as_ref().expect("a product has one"), product.fields());
        let has_unit =
            fields == (Prim::F64, 1) && target.has_matrix_unit && tuning.has_warps(target);
        // Two groups on a compute unit hide each other's waits. The matrix unit's sums leave room for
        // that only in smaller groups, and the largest tile of `f32` only if the compiler is told to.
        let sides = match own.sides {
            [128, 128] if has_unit => {
                tuning.limit_groups(128);
                [128, 64]
            }
            [128, 64] if has_unit => [64, 64],
            [32, 32] if has_unit && own.is_long() => {
                tuning.limit_groups(64);
                own.sides
            }
            sides => sides,
        };
        let is_plain = product.factors.iter().all(|factor| factor.code.len() == 1)
            && own.packed.iter().flatten().count() >= 3;
        if sides == [128, 128] && fields == (Prim::F32, 1) && is_plain {
            tuning.registers = target.driver.register_option(REGISTERS).map(|_| REGISTERS);
        }
        let design =
            Design::new(kernel, &LayoutClass { reduced: 0, ..class.clone() }, tuning, |_| ());
        let tile = fit(own, sides, fields, tuning, has_unit);
        let block = if tuning.serial { [4, 4] } else { [2, 4] };
        let sides = tile.map_or([0, 1].map(|side| sides[side].min(block[side])), |tile| tile.sides);
        Product { design, tile, sides }
    }
}

impl Schedule for Product {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, self.steps()[0], |code| {
            let Cover { down, across, all } = Cover::of(code);
            let multiply = |number| {
                let (band, column) = Index::div_rem(number, across, ["band", "across_at"]);
                let (matrix, row) = band.div_rem(down, ["matrix", "down_at"]);
                let operands = Operands::new(Streams::new(code, &self.design), matrix);
                match self.tile {
                    Some(tile) => tiled::multiply(&operands, tile, [row, column]),
                    None => direct::multiply(&operands, self.sides, [row, column]),
                }
            };
            if self.tile.is_some() {
                return multiply(code.group());
            }
            code.for_tasks(self.design.tuning.serial, |task| {
                let number =
                    (task * code.group_size() + code.item(code.index_type())).named("block");
                code.when(number.lt(all), || multiply(number));
            });
        });
    }

    fn steps(&self) -> Vec<&'static str> {
        vec![if self.tile.is_some() { "tiles" } else { "blocks" }]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let axes = geometry.product_axes();
        let [down, across] =
            [0, 1].map(|side| geometry.dims()[axes[side]].div_ceil(self.sides[side]));
        let all = geometry.size(0..axes[0]) * down * across;
        let groups =
            if self.tile.is_some() { all } else { all.div_ceil(self.design.tuning.group_size) };
        self.design
            .batched(Grid::over(geometry, groups, Cover { down, across, all }.values()), geometry)
    }
}
