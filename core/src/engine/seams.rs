//! Where the parts of a joined array meet, and where an index map starts to move elements.
//!
//! A graph that spans such a seam computes both sides and chooses, or tests each coordinate. A view that lies
//! on one side need not. So the CPU backend takes a large map in pieces. A GPU hides such work behind its loads.

use super::graph::{Graph, Kind, Node, shape_only};
use super::walk::nodes;
use crate::device::{Device, DeviceKind, Passes};
use crate::dtype::{DType, Literal, Prim};
use crate::few;
use crate::ir::{BinaryOp, Rule};
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::Dims;

/// The fewest elements of a map that pay for planning each side of a seam.
const WORTH_CUTTING: usize = 1 << 16;

/// The fewest elements that the two sides span together. With fewer they would share most lines of the cache.
const APART: usize = 256;

/// The most seams away from the edges. Each of those makes more large pieces, with programs of their own.
const MOST_INNER: usize = 3;

/// Whether the index along an axis of `shape` is less than `start`. It counts as a seam if a side `can_be_dropped`.
pub(super) fn is_before(
    device: &Device,
    shape: &Dims,
    [axis, start]: [usize; 2],
    can_be_dropped: bool,
) -> Graph {
    let start = few![Literal::from_bits(Prim::U64, start as u64)];
    let mut bound = Node::fresh(DType::INDEX, || Kind::Scalar(start));
    bound.awaits = if can_be_dropped { Passes::SEAM } else { Passes::NONE };
    let (args, less) = (few![Node::coordinate(device, shape, axis), bound.share()], BinaryOp::Less);
    let layout = shape_only(shape.clone());
    Node::operation(DType::BOOL, Some(device.clone()), layout, Func::Binary(less), args)
}

/// The coordinate that starts the second side.
pub(super) struct Seam<'g> {
    coordinate: &'g Node,
    start: isize,
}

impl<'g> Seam<'g> {
    /// That of a node which [`is_before`] has made, or of a view of one.
    pub fn of(node: &'g Node) -> Option<Seam<'g>> {
        let [coordinate, bound] = node.args() else { return None };
        let Kind::Scalar(start) = &bound.kind else { return None };
        bound.awaits.has(Passes::SEAM).then(|| Seam { coordinate, start: start[0].bits() as isize })
    }

    /// Whether all its elements are before it, unless there are some on each side.
    pub fn side(&self) -> Option<bool> {
        let reach = self.coordinate.layout.extent();
        (reach.end <= self.start || reach.start >= self.start).then_some(reach.start < self.start)
    }

    /// The one axis out of `rank` that crosses it, and the first index on the other side.
    fn crossing(&self, rank: usize) -> Option<(usize, usize)> {
        let layout = &self.coordinate.layout;
        let mut moving = (0..rank).filter(|&axis| layout.stride_in(rank, axis) != 0);
        let (axis, None, None) = (moving.next()?, moving.next(), self.side()) else { return None };
        let stride = layout.stride_in(rank, axis);
        let gap = (self.start - layout.offset - isize::from(stride < 0)).unsigned_abs();
        Some((axis, gap.div_ceil(stride.unsigned_abs())))
    }
}

/// The axis and the index at which to cut a map that writes to `place`, if that pays.
pub(super) fn best_cut(device: &Device, root: &Graph, place: &Layout) -> Option<(usize, usize)> {
    (device.info().kind == DeviceKind::Host && place.len() >= WORTH_CUTTING).then_some(())?;
    let all = Vec::from_iter(nodes([root], |node| node.awaits.has(Passes::SEAM)));
    // To follow the maps of one stream takes less time than a pass down the border.
    let has_several = all.iter().filter(|node| !node.maps().is_empty()).count() > 1;
    let maps = all.iter().flat_map(|node| node.maps()).filter(|_| has_several);
    let ends = maps
        .filter(|map| !matches!(map.rule, Rule::Tile | Rule::Repeat | Rule::Listed { .. }))
        .flat_map(|map| {
            [0, map.len as isize].map(|start| Seam { coordinate: &map.coordinate, start })
        });
    let mut crossings = Vec::new();
    for seam in all.iter().filter_map(|node| Seam::of(node)).chain(ends) {
        crossings.extend(seam.crossing(place.shape.len()).filter(|it| !crossings.contains(it)));
    }
    crossings.retain(|&(axis, _)| place.shape[axis] * place.strides[axis].unsigned_abs() >= APART);
    let is_inner =
        |&&(axis, at): &&(usize, usize)| at.min(place.shape[axis] - at) > place.shape[axis] / 16;
    (crossings.iter().filter(is_inner).count() <= MOST_INNER).then_some(())?;
    // The others near it then lie in the small piece.
    crossings.into_iter().min_by_key(|&(axis, at)| (axis, at.abs_diff(place.shape[axis] / 2)))
}
