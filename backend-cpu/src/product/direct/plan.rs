//! Chooses the factor that the vectors run across, and cuts the result into blocks.

use clarray_core::geometry::Geometry;

use super::piece::{BYTES, Copying, LINES};
use crate::product::routines::{Product, TASK_COST};
use crate::registers::LANES;
use crate::vectors::WIDEST;

/// The sums of a block, and the most lines that its vectors run across.
const SUMS: usize = 2 * LANES;
const ACROSS: usize = 256;

/// The bytes of a slice of that factor, which stays in the first cache.
const SLICE: usize = 16 << 10;
/// The bytes of a long run of one line.
const RUN: usize = 1 << 10;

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
        // Lines that are copied are read in long runs, and so only a few at a time.
        let has_runs = steps[wide][1] == fields as isize && terms * fields * size >= RUN / 2;
        let across = |usual: usize| if has_runs { SLICE / RUN } else { usual };
        let breadth =
            part(columns, if is_turned { 64 } else { across(ACROSS.max(SUMS / 2 / rows)) });
        let most = if is_turned { across(ACROSS).min(SUMS / breadth) } else { SUMS / breadth };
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

        let width = BYTES / size;
        let vectors = many.div_ceil(if fields == 1 { 2 * width } else { width });
        let adds = few.div_ceil(LINES) * vectors * (4 * fields * terms + 12);
        let numbers = terms * many * fields;
        let copies = match Copying::of(steps[wide], [many, terms], [fields, size]) {
            Copying::None => 0,
            Copying::Whole => 20 + numbers / width,
            Copying::Transposing => 20 + 2 * numbers / width,
            Copying::Singly => 20 + numbers,
        };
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
