//! How a packed product is cut into tiles and slices, and the memory that a task needs.

use clarray_core::geometry::Geometry;

use crate::memory::LINE;
use crate::product::inner::ROWS;
use crate::product::routines::{Product, TASK_COST};
use crate::registers::LANES;
use crate::simd::has_wide_vectors;

/// The real terms of a slice, the rows of a band, and the longest side of a tile.
const DEPTH: usize = 256;
pub const BAND: usize = 16 * ROWS;
const SIDE: usize = 512;

/// With so few rows, each right factor is used only a few times. A slice is then shallow, so that its panels stay in the cache.
const FEW_ROWS: usize = 8 * ROWS;
const SHALLOW: usize = 64;

/// With so few panels, or so few bytes of left factors, those are not worth packing.
const FEW_PANELS: usize = 8;
const SMALL_MATRIX: usize = 64 << 10;

/// The bytes of panels that pass from the second cache, while rows that are not packed are read in long runs.
const PASSING: usize = 128 << 10;

#[derive(Clone, Copy)]
pub struct Plan {
    /// The columns of a panel.
    pub width: usize,
    /// The sides of a tile, and the tiles along each. The sums of a tile are whole blocks of the inner kernel.
    pub sides: [usize; 2],
    pub counts: [usize; 2],
    /// The terms of a slice.
    pub depth: usize,
    /// If the left factors are read where they lie, their distances from row to row and from one real term to the next.
    pub left_strides: Option<[usize; 2]>,
    /// The rows whose sums are kept: those of a tile, or if there is one slice, of a band.
    pub kept: usize,
    /// The tiles of the whole stack, and those of one task.
    pub tiles: usize,
    pub share: usize,
    pub tasks: usize,
    pub bytes: usize,
}

impl Plan {
    pub fn new(product: &Product, geometry: &Geometry) -> Plan {
        let (axes, fields, size) = (geometry.product_axes(), product.fields, product.ty.size());
        let ([rows, columns, terms], stack) =
            (axes.map(|axis| geometry.dims()[axis]), geometry.size(0..axes[0]));
        let is_wide = has_wide_vectors() && product.ty.is_float() && columns * size > 2 * LINE;
        let width = if is_wide { 4 * LINE } else { LINE } / size;
        let cost = |area: usize| area.saturating_mul(terms * fields * fields * size) / 4;
        // Both parts of a few complex columns share a panel.
        let unit = if columns * fields <= width { width / fields } else { width };
        let side = |counts: [usize; 2]| {
            [
                rows.div_ceil(counts[0]).next_multiple_of(ROWS),
                columns.div_ceil(counts[1]).next_multiple_of(unit),
            ]
        };
        // Larger tiles pack each factor less often, so they are halved only until the threads have equal
        // shares, of several if they are still large: one slow core would keep all the others waiting.
        let (mut counts, threads) =
            ([rows, columns].map(|len| len.div_ceil(SIDE)), rayon::current_num_threads());
        loop {
            let ([height, breadth], tiles) = (side(counts), stack * counts[0] * counts[1]);
            let is_even = tiles.next_multiple_of(threads) * 8 <= tiles * 9
                && (tiles >= 4 * threads || threads == 1 || height.max(breadth) < SIDE * 3 / 4);
            if is_even
                || cost(height * breadth) < 2 * TASK_COST
                || height.max(breadth) <= 2 * width.max(ROWS)
            {
                break;
            }
            counts[usize::from(breadth > height)] *= 2;
        }
        let sides = side(counts);
        let left_strides = (sides[1] * fields <= FEW_PANELS * width || rows <= FEW_ROWS)
            .then(|| readable_strides(product, geometry))
            .flatten();
        let depth = match left_strides {
            _ if rows <= FEW_ROWS && sides[1] > width && !geometry.is_along_terms(1) => SHALLOW,
            Some(_) => DEPTH.max(PASSING / (sides[1] * fields * size)),
            None => DEPTH,
        };
        let depth = terms.min(depth / fields);
        let counts = [rows.div_ceil(sides[0]), columns.div_ceil(sides[1])];
        let (tiles, share) =
            (stack * counts[0] * counts[1], TASK_COST.div_ceil(cost(sides[0] * sides[1])));
        let (kept, tasks) =
            (if terms > depth { sides[0] } else { sides[0].min(BAND) }, tiles.div_ceil(share));
        let mut plan =
            Plan { width, sides, counts, depth, left_strides, kept, tiles, share, tasks, bytes: 0 };
        plan.bytes = plan.sizes(fields).iter().sum::<usize>() * size;
        plan
    }

    /// The distance between rows of sums, and of left factors. An extra line spreads long ones over a cache's sets.
    pub fn pitches(&self, fields: usize) -> [usize; 2] {
        let pitch = |len: usize| if len <= 64 { len } else { len.next_multiple_of(16) + 16 };
        [pitch(self.sides[1] * fields), pitch(self.depth * fields)]
    }

    /// The distance between panels of so many terms, which has an extra row for the same reason.
    pub fn panel(&self, terms: usize, fields: usize) -> usize {
        (terms * fields + 1) * self.width
    }

    /// The most sums that are finished at once.
    pub fn lanes(&self) -> usize {
        (self.sides[0].min(BAND) * self.sides[1]).min(LANES).max(self.sides[1])
    }

    /// The fields of the sums, of the panels, of a band, and of the sums that are being finished.
    pub fn sizes(&self, fields: usize) -> [usize; 4] {
        let [sums, band] = self.pitches(fields);
        [
            self.kept * sums,
            self.sides[1] * fields / self.width * self.panel(self.depth, fields),
            if self.left_strides.is_some() { ROWS } else { self.sides[0].min(BAND) } * band,
            self.lanes() * fields,
        ]
    }
}

/// The strides of left factors that the inner kernel can read well from their own memory.
fn readable_strides(product: &Product, geometry: &Geometry) -> Option<[usize; 2]> {
    let [down, along] = product.in_memory(geometry, 0)?.1.map(usize::try_from);
    let (down, along, terms) = (down.ok()?, along.ok()?, geometry.size(geometry.reduced()));
    let is_small = product.fields == 1 && along * terms * product.ty.size() <= SMALL_MATRIX;
    (along == product.fields || is_small).then_some([down, along / product.fields])
}
