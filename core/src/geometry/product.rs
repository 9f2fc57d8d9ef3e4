//! The index space of a matrix product, and the tiles that suit its sizes.

use super::{Geometry, LayoutClass, ProductClass};
use crate::layout::Layout;

/// Tiles for matrices that are long both ways, each with its speed as a share of the best.
const TILES: [([usize; 2], f64); 6] = [
    ([128, 128], 1.0),
    ([128, 64], 0.85),
    ([64, 64], 0.65),
    ([128, 32], 0.6),
    ([32, 128], 0.6),
    ([32, 32], 0.35),
];

/// From so many terms on, a product with few outputs is bound by the delay of its chains. It then takes small tiles,
/// so that every compute unit has one, and deep slices.
const LONG: usize = 256;

/// The fewest rows of a tall matrix.
const TALL: usize = 1024;

/// The fewest neighbouring outputs that make the rows or the columns, unless there are as few terms.
const NEIGHBOURS: usize = 8;

impl Geometry {
    /// The geometry of a product. `shape` starts with the axis of the terms, and the two operands
    /// broadcast to it. The kept axes are those of the stack, then one of rows, along which the right
    /// operand does not move, and then one of columns, along which the left one does not.
    pub(crate) fn product(
        shape: &[usize],
        streams: &[&Layout],
        operands: [&[usize]; 2],
    ) -> Geometry {
        let (mut geometry, lead) = (Geometry::default(), streams.len() - 1);
        geometry.start(streams);
        let lacks = |operand: &[usize], axis: usize| {
            (axis + operand.len()).checked_sub(shape.len()).is_none_or(|own| operand[own] == 1)
        };
        // The axes of the stack, then rows, then columns.
        let kind = |axis| match operands.map(|operand| lacks(operand, axis)) {
            [false, false] => 0,
            [_, true] => 1,
            [true, false] => 2,
        };
        let best = [0, 1, 2].map(|wanted| {
            let first = geometry.rank();
            geometry.push_axes(shape, streams, lead, |axis| axis > 0 && kind(axis) == wanted);
            // Even a few neighbours are worth more than many far apart, and those in the output most of all.
            let is_near = |stream: usize, axis: usize| {
                geometry.stride(stream, axis) == 1
                    && geometry.dims[axis] >= NEIGHBOURS.min(shape[0])
            };
            let is_read_near =
                |axis| shape[0] >= NEIGHBOURS && (0..lead).any(|it| is_near(it, axis));
            (first..geometry.rank())
                .max_by_key(|&axis| (is_near(lead, axis), is_read_near(axis), geometry.dims[axis]))
                .expect("there is one")
        });
        // Rows or columns that strides cannot merge with those count as part of the stack.
        for axis in [best[1], best[2] - 1] {
            geometry.dims[axis..].rotate_left(1);
            geometry.strides[axis * streams.len()..].rotate_left(streams.len());
        }
        (geometry.kept, geometry.fast, geometry.folded) = (geometry.rank(), geometry.rank(), 1);
        geometry.push_axes(shape, streams, streams.len(), |axis| axis == 0);
        geometry
    }

    /// The axes of a product's rows, columns and terms.
    pub fn product_axes(&self) -> [usize; 3] {
        [3, 2, 1].map(|back| self.rank() - back)
    }

    /// Whether an operand lies closer in memory along the terms than along its other axis.
    pub fn is_along_terms(&self, side: usize) -> bool {
        let axes = self.product_axes();
        let distances = |stream| [axes[side], axes[2]].map(|axis| self.stride(stream, axis).abs());
        let is_closer = |[outer, term]: [isize; 2]| 0 < term && term < outer;
        self.dims[axes[side]] == 1 || (0..self.streams()).map(distances).any(is_closer)
    }

    /// The class of a product whose elements have `size` bytes, on a device with so many compute units.
    pub(crate) fn product_class(&self, size: usize, units: usize) -> ProductClass {
        let (axes, width) = (self.product_axes(), 16 / size.max(4));
        let lens = axes.map(|axis| self.dims[axis]);
        let (mut sides, depth) = tiles(self.size(0..axes[0]), lens, size, units);
        // Work-items that each go along several lines crowd the cache. That pays only if it saves reading the other side.
        let is_dear = |side: usize| lens[2] >= if lens[side] >= TALL { 3 } else { 8 };
        for side in (0..2).filter(|&side| depth == 0 && lens[1 - side] <= 4 && is_dear(side)) {
            sides[side] = if self.is_along_terms(side) { 1 } else { sides[side] };
        }
        let packed = |stream| {
            let is_whole = |distance: isize| distance % width as isize == 0;
            let moves = || (0..self.rank()).filter(|&axis| self.dims[axis] > 1);
            let axis = moves().find(|&axis| axis >= axes[0] && self.stride(stream, axis) == 1)?;
            let is_aligned = is_whole(self.offset(stream))
                && is_whole(self.dims[axis] as isize)
                && moves().all(|other| other == axis || is_whole(self.stride(stream, other)));
            (is_aligned && width > 1).then_some(axis)
        };
        let along_terms = [0, 1].map(|side| depth > 0 && self.is_along_terms(side));
        let packed = (0..self.streams()).map(packed).collect();
        ProductClass { sides, depth, along_terms, width, packed }
    }
}

impl ProductClass {
    /// Whether it is bound by the delay of its chains.
    pub fn is_long(&self) -> bool {
        self.depth == LONG
    }
}

impl LayoutClass {
    /// The axes of a product's rows, columns and terms.
    pub fn product_axes(&self) -> [usize; 3] {
        [self.kept - 2, self.kept - 1, self.kept]
    }
}

/// The sides and the depth for a stack of `count` products, whose elements have `size` bytes.
fn tiles(
    count: usize,
    [rows, columns, terms]: [usize; 3],
    size: usize,
    units: usize,
) -> ([usize; 2], usize) {
    let (lens, least) = ([rows, columns], rows.min(columns));
    let most_terms = if rows >= TALL && columns > 8 { 15 } else { 16 };
    if terms < 8 || terms <= most_terms && least <= 16 || terms < 256 && rows.max(columns) <= 16 {
        return (lens.map(|len| if len == 1 { 1 } else { 4 }), 0);
    }
    let groups =
        |[height, width]: [usize; 2]| count * rows.div_ceil(height) * columns.div_ceil(width);
    if terms >= LONG && least > 1 && groups([8, 8]) <= 3 * units {
        return ([8, 8], LONG);
    }
    if least <= 8 {
        let depth = terms.next_power_of_two().clamp(32, 256);
        // Wider tiles read memory faster, once every compute unit has several.
        let long = match (count * rows.max(columns)).div_ceil(units) {
            ..=32 if least == 1 && depth >= 128 && size >= 8 => 16,
            ..128 => (4096 / depth.min(128)).max(32),
            _ => (4096 / depth.min(128)).max(64),
        };
        let side = |len: usize| match len {
            ..=8 => 1 + 7 * usize::from(len > 1),
            _ => long.min(len.next_power_of_two()),
        };
        return (lens.map(side), depth);
    }
    let time = |&(sides, speed): &([usize; 2], f64)| {
        (groups(sides).div_ceil(units) * sides[0] * sides[1]) as f64 / speed
    };
    match TILES.into_iter().min_by(|a, b| time(a).total_cmp(&time(b))).expect("there are some").0 {
        [32, 32] if terms >= LONG && groups([32, 32]) <= units => {
            (if rows <= columns { [16, 32] } else { [32, 16] }, LONG)
        }
        [32, 32] if terms >= LONG => ([32, 32], LONG),
        sides => (sides, 32),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_times_one_matrix_is_one_tall_product() {
        let left =
            Layout::contiguous(&[5, 6, 7]).select_axes([2, 0, 1].into_iter()).with_axis(3, 1);
        let right = Layout::contiguous(&[7, 1, 1, 9]);
        let streams = [&left, &right, &Layout::contiguous(&[5, 6, 9])];
        let geometry = Geometry::product(&[7, 5, 6, 9], &streams, [&left.shape, &right.shape]);
        assert_eq!(geometry.dims(), [1, 30, 9, 7]);
        assert_eq!([0, 1].map(|side| geometry.is_along_terms(side)), [true, false]);
    }

    #[test]
    fn an_operator_along_a_middle_axis_is_a_stack_of_small_products() {
        let operator = Layout::contiguous(&[8, 8]).transposed().with_axis(1, 1).with_axis(3, 1);
        let cells =
            Layout::contiguous(&[500, 8, 10]).select_axes([1, 0, 2].into_iter()).with_axis(2, 1);
        let streams = [&operator, &cells, &Layout::contiguous(&[500, 8, 10])];
        let geometry =
            Geometry::product(&[8, 500, 8, 10], &streams, [&operator.shape, &cells.shape]);
        assert_eq!(geometry.dims(), [1, 500, 8, 10, 8]);
    }

    #[test]
    fn tiles_shrink_until_every_compute_unit_has_one() {
        let sides = |len| tiles(1, [len; 3], 4, 132).0;
        assert_eq!([4096, 1000, 200].map(sides), [[128, 128], [128, 64], [32, 32]]);
        let sides = |[rows, columns]: [usize; 2]| tiles(1, [rows, columns, 4000], 4, 132).0;
        assert_eq!([[8, 1000], [32, 2000], [2000, 32]].map(sides), [[8, 8], [16, 32], [32, 16]]);
    }
}
