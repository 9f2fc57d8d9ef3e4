//! The index space of one launch, in the simplest form that visits the same elements.
//!
//! Axes of length 1 are dropped, the rest are ordered so that memory is walked forwards, and
//! neighbours that every stream crosses evenly are merged.

mod product;
mod rows;
mod transform;

pub(crate) use rows::FILLING;
pub use rows::{Fill, RowLength};

use std::ops::Range;

use crate::few::Few;
use crate::layout::Layout;
use crate::order::sort_numbers;
use crate::shape::{Dims, product};

/// Positions and counts below this leave room to spare in 32 bits.
pub(crate) const NARROW: usize = 1 << 30;

/// The most steps of a reduction whose outputs are taken in blocks.
pub const MOST_STEPS_IN_BLOCKS: usize = 1 << 14;

/// The axes of a launch, and each stream's position along them.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// The kept axes and then the reduced ones, outermost first. There is at least one kept
    /// axis, and a reduction has at least one reduced axis.
    dims: Dims,
    kept: usize,
    fast: usize,
    /// How many outputs, which come last, have no place of their own along the reduced axes.
    folded: usize,
    /// The length of a transform, which no axis need have.
    points: usize,
    /// One entry for each stream, axis after axis.
    strides: Few<isize, 32>,
    offsets: Few<isize, 16>,
}

/// How a stream moves along the fast axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// To the next element in memory.
    Unit,
    /// Not at all.
    Fixed,
    /// By a stride, while the axis outside the fast one leads to the next element.
    Across,
    /// By any other stride.
    Strided,
}

/// What a backend may specialise a kernel on. Only very large lengths change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LayoutClass {
    /// The number of kept axes.
    pub kept: usize,
    /// The number of reduced axes, which is 0 for a map.
    pub reduced: usize,
    /// The axis along which memory is closest: the last kept one or the last reduced one. In a
    /// reduction that must keep its order, it may be any reduced one.
    pub fast: usize,
    /// For each stream, how it moves along that axis.
    pub access: Few<Access, 16>,
    /// Whether a position or a count reaches 2^30, so that 32 bits leave no room to spare.
    pub wide: bool,
    /// In a reduction of many rows over all pairs, whether each stream is the same in every row. Any
    /// other input is the same all along a row, or with two kept axes in every column. In other kernels
    /// it is empty.
    pub in_every_row: Vec<bool>,
    /// What a reduction along rows or a launch with stages is compiled for.
    pub rows: RowLength,
    /// Whether a scatter-add has more bins than a GPU's local memory is likely to hold, but only a few times as many.
    pub has_many_bins: bool,
    /// In a large map with short rows, which is taken as one long row, whether each stream has its elements in that
    /// row's order with no gaps. In other kernels it is empty.
    pub is_dense: Vec<bool>,
    /// Present for a product on a device that has work-groups.
    pub product: Option<Box<ProductClass>>,
    /// Present for transforms whose length has a program of its own.
    pub transform: Option<Box<TransformClass>>,
}

/// What transforms of one length are compiled for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TransformClass {
    /// The word of their radices.
    pub radices: u64,
    /// Whether memory is closer from line to line than along one, for the largest input and for the output.
    pub across: [bool; 2],
    /// For each boundary, whether it has all the elements of its line, in their order.
    pub whole: Vec<bool>,
    /// For each stream, whether each two neighbours of a real line are one aligned vector.
    pub paired: Vec<bool>,
}

/// What a product is compiled for on a device that has work-groups. Of each pair, the first is for the
/// rows and the left operand, and the second for the columns and the right one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProductClass {
    /// The most outputs that are worth computing together.
    pub sides: [usize; 2],
    /// The most terms that are worth fetching together. It is 0 if the matrices are too small for a
    /// work-group to share them.
    pub depth: usize,
    /// Whether an operand lies closer in memory from term to term than from output to output.
    pub along_terms: [bool; 2],
    /// The elements of a packet.
    pub width: usize,
    /// For each stream, the axis along which it has whole and aligned packets.
    pub packed: Vec<Option<usize>>,
}

impl Geometry {
    /// Makes one that is empty that of a map over `shape`, in the memory order of stream `lead`. It is
    /// large to move, which a small launch notices.
    #[inline]
    pub(crate) fn set_map(&mut self, shape: &[usize], streams: &[&Layout], lead: usize) {
        self.start(streams);
        if streams.iter().all(|stream| stream.has_c_order_of(shape)) {
            // The common case, at a fraction of the cost.
            self.dims.push(product(shape));
            self.strides.resize(streams.len(), 1);
        } else {
            self.push_axes(shape, streams, lead, |_| true);
        }
        self.kept = self.rank();
        self.fast = self.kept - 1;
        if self.kept > 2 {
            self.bring_transposed_axis_inward();
        }
    }

    /// The same for a reduction of `shape` over `axes`. Unless it `is_exact`, the reduced axes keep their
    /// own order and direction. The last `folded` streams take its results.
    pub(crate) fn set_reduction(
        &mut self,
        shape: &[usize],
        streams: &[&Layout],
        [lead, folded]: [usize; 2],
        axes: &[usize],
        is_exact: bool,
    ) {
        self.start(streams);
        self.push_axes(shape, streams, lead, |axis| !axes.contains(&axis));
        self.kept = self.rank();
        let followed = if is_exact { lead } else { streams.len() };
        self.push_axes(shape, streams, followed, |axis| axes.contains(&axis));
        let (kept, reduced) = (self.kept - 1, self.rank() - 1);
        let distance = |axis| (self.dims[axis] <= 1, order(self.stride(lead, axis)));
        let mut fast = if distance(kept) < distance(reduced) { kept } else { reduced };
        for axis in (kept + 1..reduced).filter(|_| self.stride(lead, reduced) != 0) {
            fast = if distance(axis) < distance(fast) { axis } else { fast };
        }
        (self.fast, self.folded) = (fast, folded);
    }

    /// Makes it a copy of another, at a fraction of the cost of a clone.
    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Geometry) {
        let Geometry { ref dims, kept, fast, folded, points, ref strides, ref offsets } = *other;
        (self.kept, self.fast, self.folded, self.points) = (kept, fast, folded, points);
        self.dims = dims.copy();
        self.strides.clear();
        self.offsets.clear();
        self.strides.extend_from_slice(strides);
        self.offsets.extend_from_slice(offsets);
    }

    /// Has it walked along some axis, however memory lies.
    pub(crate) fn go_along(&mut self, fast: usize) {
        self.fast = fast;
    }

    /// Exchanges its first two axes.
    pub(crate) fn transpose(&mut self) {
        let streams = self.streams();
        self.dims.swap(0, 1);
        self.strides[..2 * streams].rotate_left(streams);
    }

    /// The geometry of a scan of `shape`, whose reduced axes are `axes` in their own order and
    /// direction. If any other axis is left, the last stream is an output, and leads.
    pub(crate) fn scan(shape: &[usize], streams: &[&Layout], axes: &[usize]) -> Geometry {
        let (mut geometry, lead) = (Geometry::default(), streams.len().saturating_sub(1));
        geometry.start(streams);
        geometry.push_axes(shape, streams, lead, |axis| !axes.contains(&axis));
        geometry.kept = geometry.rank();
        // With no stream to follow, no axis is moved or reversed.
        geometry.push_axes(shape, streams, streams.len(), |axis| axes.contains(&axis));
        let (kept, scanned) = (geometry.kept - 1, geometry.rank() - 1);
        let is_across = geometry.dims[kept] > 1
            && (geometry.dims[scanned] == 1
                || geometry.stride(lead, kept) < geometry.stride(lead, scanned));
        geometry.fast = if is_across { kept } else { scanned };
        geometry
    }

    #[inline(always)]
    fn start(&mut self, streams: &[&Layout]) {
        self.offsets.extend(streams.iter().map(|stream| stream.offset));
    }

    /// Appends the chosen axes of `shape`, or one short axis if they leave nothing to walk.
    fn push_axes(
        &mut self,
        shape: &[usize],
        streams: &[&Layout],
        lead: usize,
        chosen: impl Fn(usize) -> bool,
    ) {
        let mut axes = Dims::new();
        (0..shape.len())
            .filter(|&axis| chosen(axis) && shape[axis] != 1)
            .for_each(|axis| axes.push(axis));
        self.push_listed_axes(shape, streams, lead, &mut axes);
    }

    fn push_listed_axes(
        &mut self,
        shape: &[usize],
        streams: &[&Layout],
        lead: usize,
        axes: &mut [usize],
    ) {
        let (rank, first) = (shape.len(), self.rank());
        if axes.is_empty() || axes.iter().any(|&axis| shape[axis] == 0) {
            // Any stride would do. These keep the class that a longer axis would have.
            self.dims.push(axes.is_empty().into());
            let moves = |stream: &&Layout| rank == 0 || !stream.shape.is_empty();
            self.strides.extend(streams.iter().map(|stream| isize::from(moves(stream))));
            return;
        }
        let lead_stride = |axis| streams.get(lead).map_or(0, |s| s.stride_in(rank, axis));
        let compare = |a: &usize, b: &usize| order(lead_stride(*b)).cmp(&order(lead_stride(*a)));
        if !axes.is_sorted_by(|a, b| compare(a, b).is_le()) {
            sort_numbers(axes, &compare);
        }
        for &mut axis in axes {
            let (len, backwards, at) = (shape[axis], lead_stride(axis) < 0, self.strides.len());
            for (stream, offset) in streams.iter().zip(&mut self.offsets) {
                let stride = stream.stride_in(rank, axis);
                if backwards {
                    *offset += stride * (len as isize - 1);
                }
                self.strides.push(if backwards { -stride } else { stride });
            }
            let continues =
                |(&outer, &inner): (&isize, &isize)| inner.checked_mul(len as isize) == Some(outer);
            if self.rank() > first
                && self.strides[at - streams.len()..].iter().zip(&self.strides[at..]).all(continues)
            {
                self.strides.copy_within(at.., at - streams.len());
                self.strides.truncate(at);
                *self.dims.last_mut().expect("an axis was pushed") *= len;
            } else {
                self.dims.push(len);
            }
        }
    }

    /// If a stream is contiguous along an outer axis, puts that axis next to the fast one, so
    /// that a backend can work in tiles of the two.
    fn bring_transposed_axis_inward(&mut self) {
        let streams = self.streams();
        let found = (0..streams)
            .filter(|&stream| self.stride(stream, self.fast).abs() > 1)
            .find_map(|stream| (0..self.fast).find(|&axis| self.stride(stream, axis).abs() == 1));
        if let Some(axis) = found {
            self.dims[axis..self.fast].rotate_left(1);
            self.strides[axis * streams..self.fast * streams].rotate_left(streams);
        }
    }

    /// The length of each axis.
    #[inline]
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The kept axes.
    #[inline]
    pub fn kept(&self) -> Range<usize> {
        0..self.kept
    }

    /// The reduced axes.
    #[inline]
    pub fn reduced(&self) -> Range<usize> {
        self.kept..self.rank()
    }

    /// The axis along which memory is closest.
    #[inline]
    pub fn fast(&self) -> usize {
        self.fast
    }

    /// The number of elements that some axes span.
    #[inline]
    pub fn size(&self, axes: Range<usize>) -> usize {
        product(&self.dims[axes])
    }

    /// The number of streams.
    #[inline]
    pub fn streams(&self) -> usize {
        self.offsets.len()
    }

    /// A stream's position at the first index, in elements.
    #[inline]
    pub fn offset(&self, stream: usize) -> isize {
        self.offsets[stream]
    }

    /// How far a stream moves for a step along an axis, in elements.
    #[inline(always)]
    pub fn stride(&self, stream: usize, axis: usize) -> isize {
        self.strides[axis * self.streams() + stream]
    }

    /// Whether a stream of a map is [`Access::Across`].
    #[inline]
    pub fn is_across(&self, stream: usize) -> bool {
        self.fast > 0
            && self.stride(stream, self.fast).abs() > 1
            && self.stride(stream, self.fast - 1).abs() == 1
    }

    /// Whether a stream's position rises by 1 from each index to the next, in C order.
    pub(crate) fn is_dense(&self, stream: usize) -> bool {
        let after = |axis: usize| self.size(axis + 1..self.rank()) as isize;
        (0..self.rank()).all(|axis| self.stride(stream, axis) == after(axis))
    }

    /// Whether a stream whose elements have `size` bytes has runs along the fast axis that are not made of aligned vectors.
    pub(crate) fn is_ragged(&self, stream: usize, size: usize) -> bool {
        let others = (0..self.rank()).filter(|&axis| axis != self.fast && self.dims[axis] > 1);
        // A single line has only one packet that is not whole.
        let line = others.clone().next().map(|_| self.dims[self.fast] as isize);
        let strides = others.map(|axis| self.stride(stream, axis));
        let mut distances = strides.chain([self.offset(stream)]).chain(line);
        self.stride(stream, self.fast) == 1 && distances.any(|it| it * size as isize % 16 != 0)
    }

    /// Whether memory runs along a kept axis, so that the rows which are reduced or scanned share their cache lines.
    #[inline]
    pub fn is_interleaved(&self) -> bool {
        self.kept().contains(&self.fast)
    }

    /// The part of the geometry that a kernel is compiled for.
    #[inline]
    pub(crate) fn class(&self) -> LayoutClass {
        let mut class = LayoutClass::default();
        self.classify(&mut class);
        class
    }

    /// The same in a class that is there already, and has no streams yet.
    #[inline]
    pub(crate) fn classify(&self, class: &mut LayoutClass) {
        let is_map = self.kept == self.rank();
        (class.kept, class.reduced, class.fast) = (self.kept, self.rank() - self.kept, self.fast);
        // Nothing counts all the terms of a product.
        let counted = if class.product.is_some() { &self.dims[..self.kept] } else { &self.dims };
        class.wide = counted.iter().map(|&len| len.max(1)).product::<usize>() >= NARROW;
        let (streams, along) = (self.streams(), &self.strides[self.fast * self.streams()..]);
        for (stream, (offset, &stride)) in self.offsets.iter().zip(along).enumerate() {
            class.access.push(match stride {
                // A reduction writes too little for its output's layout to matter.
                _ if stream + self.folded >= streams => Access::Strided,
                1 => Access::Unit,
                0 => Access::Fixed,
                _ if is_map && self.is_across(stream) => Access::Across,
                _ => Access::Strided,
            });
            let mut last = offset.unsigned_abs();
            for (axis, len) in self.dims.iter().enumerate() {
                last += self.stride(stream, axis).max(0) as usize * len.saturating_sub(1);
            }
            class.wide |= last >= NARROW;
        }
    }
}

/// Sorts strides by how far they move, with a stream that does not move at all as the farthest.
fn order(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contiguous_axes_merge_into_one() {
        let layout = Layout::contiguous(&[3, 1, 4, 5]);
        let mut geometry = Geometry::default();
        geometry.set_map(&layout.shape, &[&layout, &layout], 1);
        assert_eq!(geometry.dims(), [60]);
    }

    #[test]
    fn a_transposed_axis_ends_next_to_the_fast_one() {
        let input = Layout::contiguous(&[5, 4, 3]).select_axes((0..3).rev());
        let output = Layout::contiguous(&[3, 4, 5]);
        let mut geometry = Geometry::default();
        geometry.set_map(&output.shape, &[&input, &output], 1);
        assert_eq!(geometry.dims(), [4, 3, 5]);
        assert_eq!(geometry.class().access[..], [Access::Across, Access::Unit]);
    }

    #[test]
    fn a_column_sum_runs_along_the_kept_axis() {
        let (input, output) = (Layout::contiguous(&[7, 9]), Layout::contiguous(&[1, 9]));
        let mut geometry = Geometry::default();
        geometry.set_reduction(&input.shape, &[&input, &output], [0, 1], &[0], true);
        assert_eq!((geometry.dims(), geometry.fast()), (&[9, 7][..], 0));
    }
}
