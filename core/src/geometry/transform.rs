//! The index space of transforms: some axes of the batch, the axis of the lines, and one more of the batch.

use super::{Geometry, order};
use crate::layout::Layout;

/// The fewest neighbouring lines that are worth going across.
const ABREAST: usize = 4;

impl Geometry {
    /// The geometry of transforms along an axis of `shape`, on which `len` is the most elements of any stream.
    /// The last stream is the output. Lines that are taken together differ only along the last axis.
    pub(crate) fn transform(
        shape: &[usize],
        streams: &[&Layout],
        [axis, len, points, lead]: [usize; 4],
    ) -> Geometry {
        let (mut geometry, output) = (Geometry::default(), streams.len() - 1);
        geometry.start(streams);
        geometry.push_axes(shape, streams, output, |other| other != axis);
        let along = |stream: usize| streams[stream].stride_in(shape.len(), axis);
        let closest = |stream| {
            let long = (0..geometry.rank()).filter(|&other| geometry.dims[other] >= ABREAST);
            let distance = |other| order(geometry.stride(stream, other));
            long.min_by_key(|&other| distance(other))
                .filter(|&other| distance(other) < order(along(stream)))
        };
        let longest = (0..geometry.rank()).max_by_key(|&other| geometry.dims[other]);
        let inner = closest(output).or(closest(lead)).or(longest).expect("there is one");
        let last = geometry.dims.remove(inner);
        let strides =
            Vec::from_iter(streams.iter().map(|_| geometry.strides.remove(inner * streams.len())));
        if geometry.dims.is_empty() {
            geometry.dims.push(1);
            geometry.strides.resize(streams.len(), 0);
        }
        (geometry.kept, geometry.points) = (geometry.rank(), points);
        geometry.dims.extend([len, last]);
        geometry.strides.extend((0..streams.len()).map(along).chain(strides));
        geometry.fast = geometry.kept + usize::from(geometry.lies_across(output));
        geometry
    }

    /// The points of each transform.
    pub fn points(&self) -> usize {
        self.points
    }

    /// Whether a stream of a transform is closer in memory from line to line than along one.
    pub fn lies_across(&self, stream: usize) -> bool {
        let [along, across] = [0, 1].map(|axis| self.stride(stream, self.kept + axis).abs());
        self.dims[self.kept + 1] >= ABREAST && 0 < across && across < along
    }

    /// Whether each two neighbours along a line are side by side, from an even position on.
    pub(crate) fn has_pairs(&self, stream: usize) -> bool {
        let is_even = |axis: usize| {
            axis == self.kept || self.dims[axis] == 1 || self.stride(stream, axis) % 2 == 0
        };
        self.stride(stream, self.kept) == 1
            && self.offset(stream) % 2 == 0
            && (0..self.rank()).all(is_even)
    }
}
