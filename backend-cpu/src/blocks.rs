//! Divides some axes of a launch into blocks of lanes.

use std::ops::Range;

use clarray_core::backend::{Buffer, Launch};
use clarray_core::geometry::Geometry;

use crate::registers::LANES;

/// `rows` runs of `columns` elements, counted in C order over the axes. The first starts at
/// `start`, and each other one a whole innermost axis after the one before.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Block {
    pub fn run(start: usize, len: usize) -> Block {
        Block { start, rows: 1, columns: len }
    }

    pub fn len(self) -> usize {
        self.rows * self.columns
    }
}

/// How a stream moves over some axes.
#[derive(Clone, Copy)]
pub struct Movement {
    /// Its stride along the innermost, and whether that alone carries it over them all.
    pub stride: isize,
    pub is_even: bool,
    /// Whether it moves along no other.
    pub repeats: bool,
}

impl Movement {
    #[inline(always)]
    pub fn of(geometry: &Geometry, stream: usize, axes: Range<usize>) -> Movement {
        let stride = |axis| geometry.stride(stream, axis);
        let mut movement = Movement { stride: stride(axes.end - 1), is_even: true, repeats: true };
        for axis in axes.start + 1..axes.end {
            movement.is_even &= stride(axis - 1) == stride(axis) * geometry.dims()[axis] as isize;
            movement.repeats &= stride(axis - 1) == 0;
        }
        movement
    }
}

/// The most elements of a plane that is [tiny](tiny_plane), and of its rows.
pub const TINY_PLANE: usize = 64;
const TINY_ROW: usize = 8;

/// The elements of the two innermost of some axes, if they are few and there are more axes.
#[inline]
pub fn tiny_plane(geometry: &Geometry, axes: Range<usize>) -> Option<usize> {
    let &[_, .., height, width @ 1..=TINY_ROW] = &geometry.dims()[axes] else { return None };
    Some(height * width).filter(|len| (1..=TINY_PLANE).contains(len))
}

/// A grid of blocks over `planes` of `height` by `width` elements.
#[derive(Clone, Copy)]
pub struct Blocks {
    height: usize,
    width: usize,
    rows: usize,
    columns: usize,
    across: usize,
    down: usize,
    pub count: usize,
    /// Whether those that [are in rows](Self::are_in_rows) are numbered down the columns.
    is_by_columns: bool,
}

impl Blocks {
    /// Runs of up to `lanes`. They stay within the innermost axis, where inputs can be read in place. They
    /// take several whole runs of it if that copies nothing more, or if those copies take less time than
    /// dispatching each run would.
    #[inline]
    pub fn runs(geometry: &Geometry, axes: Range<usize>, lanes: usize) -> Blocks {
        let (size, inner) = (geometry.size(axes.clone()), geometry.dims()[axes.end - 1]);
        if size == inner || size == 0 {
            return Blocks::flat(size, lanes);
        }
        let is_free = |stream: usize| {
            let movement = Movement::of(geometry, stream, axes.clone());
            movement.is_even || movement.repeats || movement.stride == 0
        };
        let shortest = || match (0..geometry.streams()).filter(|&stream| !is_free(stream)).count() {
            0 => usize::MAX,
            1 | 2 => LANES / 4,
            _ => LANES / 16,
        };
        if 2 * inner > lanes || inner >= LANES / 16 && inner >= shortest() {
            return Blocks::in_rows([size / inner, inner], lanes);
        }
        // Where it can, a block is whole vectors too.
        let each = tiny_plane(geometry, axes).filter(|&plane| plane <= lanes).unwrap_or(inner);
        let count = if lanes >= 16 * each { lanes / each / 16 * 16 } else { lanes / each };
        Blocks::flat(size, if size <= lanes { size } else { count * each })
    }

    /// Runs of up to `lanes` that each stay within one of some rows.
    pub fn in_rows([height, width]: [usize; 2], lanes: usize) -> Blocks {
        Blocks::new(1, height, width, 1, lanes)
    }

    /// Runs of `lanes` over `size` elements, wherever the axes end.
    pub fn flat(size: usize, lanes: usize) -> Blocks {
        Blocks::new(1, 1, size, 1, lanes)
    }

    /// Bands of whole runs of the innermost axis, of which at least one fits in `lanes`.
    pub fn bands(geometry: &Geometry, lanes: usize) -> Blocks {
        let &[ref outer @ .., height, width] = geometry.dims() else { unreachable!("two axes") };
        Blocks::new(outer.iter().product(), height, width, (lanes / width).min(height), width)
    }

    /// Tiles of the two innermost axes, for a stream that is contiguous along the outer one. They are
    /// square where the axes allow, so that both rows and columns cover whole cache lines.
    pub fn tiles(geometry: &Geometry, lanes: usize) -> Blocks {
        let &[ref outer @ .., height, width] = geometry.dims() else { unreachable!("two axes") };
        let rows = (1 << (lanes.ilog2() / 2)).max(lanes / width).min(height);
        Blocks::new(outer.iter().product(), height, width, rows, lanes / rows)
    }

    fn new(planes: usize, height: usize, width: usize, rows: usize, columns: usize) -> Blocks {
        let (down, across) = (pieces(height, rows), pieces(width, columns));
        Blocks {
            height,
            width,
            rows,
            columns,
            across,
            down,
            count: planes * down * across,
            is_by_columns: false,
        }
    }

    pub fn by_columns(self) -> Blocks {
        Blocks { is_by_columns: true, ..self }
    }

    /// The length of the largest block.
    pub fn lanes(&self) -> usize {
        self.rows * self.columns.min(self.width)
    }

    /// Whether each block is a part of one run of the innermost axis, of which there are several.
    pub fn are_in_rows(&self) -> bool {
        self.rows == 1 && self.height > 1
    }

    /// For such blocks: the number of the run, and the block within that.
    #[inline]
    pub fn in_row(&self, block: usize) -> (usize, Block) {
        let (row, number) = match self.across {
            1 => (block, 0),
            _ if self.is_by_columns => (block % self.height, block / self.height),
            across => divide(block, across),
        };
        let column = number * self.columns;
        (row, Block::run(column, self.columns.min(self.width - column)))
    }

    pub fn get(&self, block: usize) -> Block {
        let (band, column) = divide(block, self.across);
        let (plane, row) = divide(band, self.down);
        let (row, column) = (row * self.rows, column * self.columns);
        Block {
            start: (plane * self.height + row) * self.width + column,
            rows: self.rows.min(self.height - row),
            columns: self.columns.min(self.width - column),
        }
    }
}

/// A quotient and a remainder. The common case saves a division, which costs as much as a
/// short block's work.
pub fn divide(index: usize, len: usize) -> (usize, usize) {
    if index < len { (0, index) } else { (index / len, index % len) }
}

/// How many pieces of `each` cover `len`, with the same saving.
pub fn pieces(len: usize, each: usize) -> usize {
    if len <= each { len.min(1) } else { len.div_ceil(each) }
}

/// Whether an input shares its buffer with an output.
pub fn is_in_place(launch: &Launch<'_>, inputs: usize) -> bool {
    let (inputs, outputs) = launch.streams.split_at(inputs);
    let address = |stream: &Option<&dyn Buffer>| stream.map(|it| std::ptr::from_ref(it).addr());
    let is_read = |output| inputs.iter().filter_map(address).any(|input| input == output);
    outputs.iter().filter_map(address).any(is_read)
}
