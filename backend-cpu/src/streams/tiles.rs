//! A block as several rows of one length, which a chain can take where they lie.

use super::{Port, Walker};
use crate::blocks::{Block, divide};
use crate::machine::Spread;
use crate::registers::LANES;

impl Walker<'_> {
    /// The same lanes as several runs of one length that are evenly spaced, if they are.
    #[inline]
    pub(super) fn as_tile(&self, block: Block) -> Option<Block> {
        if block.rows > 1 {
            return Some(block);
        }
        let (columns, height) = (self.inner_len(), self.launch.geometry.dims()[self.axes.end - 2]);
        let ((row, column), (rows, rest)) =
            (divide(block.start, columns), divide(block.len(), columns));
        let is_in_plane = divide(row, height).1 + rows <= height;
        (column == 0 && rest == 0 && is_in_plane).then_some(Block { rows, columns, ..block })
    }

    /// Any block as the fewest such tiles, each with its first lane.
    #[inline]
    pub fn tiles(&self, block: Block) -> impl Iterator<Item = (usize, Block)> {
        let (inner, mut lane) = (self.inner_len(), 0);
        std::iter::from_fn(move || {
            let (start, left) = (block.start + lane, block.len() - lane);
            let tile = match divide(start, inner) {
                _ if left == 0 => return None,
                _ if block.rows > 1 => block,
                (row, 0) if left >= 2 * inner => {
                    let height = self.launch.geometry.dims()[self.axes.end - 2];
                    Block {
                        start,
                        rows: (left / inner).min(height - divide(row, height).1),
                        columns: inner,
                    }
                }
                (_, column) => Block::run(start, left.min(inner - column)),
            };
            lane += tile.len();
            Some((lane - tile.len(), tile))
        })
    }

    /// Where a block of a field is, if its rows each lie side by side, or are each one element.
    #[inline]
    pub fn spread(&self, port: &Port, block: Block) -> Option<(*mut u8, Spread)> {
        let step = port.scale * self.stride(port.stream);
        (!port.is_position && port.maps.is_empty() && matches!(step, 0 | 1)).then_some(())?;
        let size = port.ty.size();
        let rows = if self.is_one_run(port.stream, block) {
            None
        } else {
            Some((
                self.wide_tile(port, block)?.columns,
                self.row_stride(port.stream) * port.scale * size as isize,
            ))
        };
        let start = self.address(port, self.position(port.stream, block.start));
        Some((start, Spread { rows, is_single: step == 0, write: None }))
    }

    /// A block as several whole rows that are long enough for a chain to take one by one.
    #[inline]
    fn wide_tile(&self, port: &Port, block: Block) -> Option<Block> {
        self.as_tile(block).filter(|tile| {
            tile.columns == self.inner_len()
                && tile.columns * port.ty.size() >= Spread::SHORTEST_ROW
        })
    }

    /// The first of those rows, if a stream has the same in each.
    pub(super) fn repeated_row(&self, port: &Port, block: Block) -> Option<Block> {
        let repeats = port.maps.is_empty()
            && !self.is_one_run(port.stream, block)
            && self.row_stride(port.stream) == 0;
        Some(Block::run(block.start, repeats.then(|| self.wide_tile(port, block))??.columns))
    }

    /// A run of lanes as the end of a row, whole rows, and the start of one, unless those are too short to pay.
    pub fn by_rows(&self, block: Block) -> Option<[Block; 3]> {
        let (inner, end) = (self.inner_len(), block.start + block.len());
        (self.axes.len() > 1 && block.rows == 1 && inner >= LANES / 16).then_some(())?;
        let (first, last) = (block.start.next_multiple_of(inner), end / inner * inner);
        let pieces = [block.start..first, first..last, last..end];
        let [head, whole, tail] = pieces.map(|it| Block::run(it.start, it.len()));
        let whole = self.as_tile(whole).filter(|tile| tile.rows > 1).unwrap_or(whole);
        (first < end && (first, last) != (block.start, end)).then_some([head, whole, tail])
    }
}
