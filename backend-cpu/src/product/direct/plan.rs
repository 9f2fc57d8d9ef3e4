//! Chooses the factor that the vectors run across, and cuts the result into blocks.

use clarray_core::geometry::Geometry;

use super::piece::LINES;
use crate::product::routines::{Product, TASK_COST};
use crate::registers::LANES;
use crate::vectors::WIDEST;

/// The sums of a block, and the most lines that its vectors run across.
const SUMS: usize = 2 * LANES;
const ACROSS: usize = 256;

/// The bytes of a slice of that factor, which stays in the first cache.
const SLICE: usize = 16 << 10;

#[derive(Clone, Copy)]
pub struct Plan {
    /// Whether the vectors run down the rows.
    pub is_turned: bool,
    /// The rows that are cut into blocks together, which are those of one matrix or of all, and the sides of a block.
    pub lines: usize,
    pub block: [usize; 2],
    /// The terms of a slice.
    pub depth: usize,
    /// The numbers in one field of the sums, in the sums between slices, and in the copy of a slice.
    pub sizes: [usize; 3],
    /// The blocks side by side, those in all, and those of one task.
    pub across: usize,
    pub blocks: usize,
    pub share: usize,
    pub tasks: usize,
    pub bytes: usize,
    /// About the cycles for one matrix.
    pub cost: usize,
}

impl Plan {
    /// The quicker of the two, if the factors allow any.
    pub fn new(product: &Product, geometry: &Geometry) -> Option<Plan> {
        let steps = [product.in_memory(geometry, 0)?.1, product.in_memory(geometry, 1)?.1];
        product.ty.is_float().then_some(())?;
        let plans = [false, true].map(|is_turned| Plan::along(product, geometry, is_turned, steps));
        plans.into_iter().min_by_key(|plan| plan.cost)
    }

    fn along(
        product: &Product,
        geometry: &Geometry,
        is_turned: bool,
        steps: [[isize; 2]; 2],
    ) -> Plan {
        let [rows, columns, terms] = geometry.product_axes().map(|axis| geometry.dims()[axis]);
        let (fields, size, wide) = (product.fields, product.ty.size(), usize::from(!is_turned));
        let stack = geometry.size(geometry.kept()) / (rows * columns);
        // Equal parts of a length, in whole pairs of vectors.
        let part = |len: usize, most: usize| {
            len.div_ceil(len.div_ceil(most)).next_multiple_of(2 * WIDEST).min(len)
        };
        let breadth = part(columns, if is_turned { 64 } else { ACROSS.max(SUMS / 2 / rows) });
        let most = if is_turned { ACROSS.min(SUMS / breadth) } else { SUMS / breadth };
        let (lines, height) = match rows <= most && breadth == columns {
            true => (stack * rows, stack.min(SUMS / (rows * columns)) * rows),
            false if is_turned => (rows, part(rows, most)),
            false => (rows, most.next_multiple_of(LINES).min(rows)),
        };
        let (across, piece) = (columns.div_ceil(breadth), [height.min(rows), breadth]);
        let (few, many) = (piece[1 - wide], piece[wide]);
        let depth = (SLICE / (many * fields * size)).max(16).min(terms);
        let between = few.next_multiple_of(LINES) * 2 * many.next_multiple_of(WIDEST);
        let sizes = [
            (height * breadth).next_multiple_of(2 * WIDEST) + 2 * WIDEST,
            if depth < terms { between } else { 0 },
            depth * many * fields + 2 * WIDEST,
        ];

        let width = 32 / size;
        let vectors = many.div_ceil(if fields == 1 { 2 * width } else { width });
        let adds = few.div_ceil(LINES) * vectors * (4 * fields * terms + 12);
        let is_copied = steps[wide][0] != fields as isize || many < width;
        let is_quick = steps[wide].contains(&(fields as isize)) && many.min(terms) >= 4;
        let each = if is_quick { 1 } else { 2 };
        let copies = if is_copied { 20 + terms * many * fields * each / 2 } else { 0 };
        let stores = if is_turned && columns > 1 { few * many * fields } else { 0 };
        let cost = (adds + copies + stores + 30) * across * rows.div_ceil(piece[0]);

        let blocks = stack * rows / lines * lines.div_ceil(height) * across;
        let share = (TASK_COST / 32).div_ceil((cost * stack).div_ceil(blocks));
        Plan {
            is_turned,
            lines,
            block: [height, breadth],
            depth,
            sizes,
            across,
            blocks,
            share,
            tasks: blocks.div_ceil(share),
            bytes: (fields * sizes[0] + sizes[1] + sizes[2]) * size,
            cost,
        }
    }
}
