//! Moves a view or an index map down to the leaves of a graph, where it costs nothing.

use std::sync::Arc;

use super::graph::{Args, AxisMap, DEAR, Graph, Kind, Node, shape_only};
use super::seams::Seam;
use super::walk::rewrite;
use crate::device::DeviceKind;
use crate::dtype::Literal;
use crate::few::Few;
use crate::ir::Rule;
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::{Dims, product};

/// The CPU backend follows a map one run of neighbours at a time. For a large array, runs shorter
/// than this take longer than a copy would.
const SHORTEST_RUN: usize = 32;
const LARGE: usize = 1 << 12;

/// The same graph, with what `change` makes of each node that has a position.
fn change_leaves(graph: &Graph, change: &dyn Fn(&Node) -> Option<Graph>) -> Option<Graph> {
    let enters = |node: &Node| node.func().is_some() && !node.shape().is_empty();
    let mut visit = |node: &Graph, mut args: Args| match &node.kind {
        Kind::Apply(Func::Fold(_) | Func::Product | Func::Fourier(_), _) => None,
        Kind::View(_) | Kind::Ramp | Kind::Mapped(..) | Kind::Viewed(_) => change(node),
        _ if node.shape().is_empty() => Some(node.clone()),
        Kind::Scalar(fields) => {
            let kind = Kind::Scalar(fields.clone());
            Some(Node::leaf(node.dtype, node.device.clone(), shape_only(Dims::new()), kind))
        }
        Kind::Apply(Func::Select, _) => Some(match Seam::of(&args[0]).and_then(|it| it.side()) {
            Some(is_before) => args.remove(if is_before { 1 } else { 2 }),
            None => node.with_args(args),
        }),
        _ => Some(node.with_args(args)),
    };
    rewrite(&[graph], enters, &mut visit)?.pop()
}

/// A leaf with another layout, and if it is in memory, these maps.
fn moved(leaf: &Node, layout: Layout, maps: Vec<AxisMap>) -> Graph {
    match (leaf.memory().map(Arc::clone), leaf.args()) {
        (Some(storage), _) if maps.is_empty() => Node::array(leaf.dtype, storage, layout),
        (Some(storage), _) => {
            Node::leaf(leaf.dtype, leaf.device.clone(), layout, Kind::Mapped(storage, maps))
        }
        (None, [expression]) => expression.viewed(layout),
        (None, _) => Node::leaf(leaf.dtype, leaf.device.clone(), layout, Kind::Ramp),
    }
}

/// Whether a map changes any position.
fn bends(map: &AxisMap) -> bool {
    let reach = map.coordinate.layout.extent();
    matches!(map.rule, Rule::Repeat | Rule::Listed { .. })
        || reach.start < 0
        || reach.end > map.len as isize
}

/// The elements that `view` counts in C order, of a graph that broadcasts to `shape`, if strides can
/// say so. The view is not empty, and the result broadcasts to its shape.
pub(super) fn reindex(graph: &Graph, shape: &[usize], view: &Layout) -> Option<Graph> {
    if view.is_all_of(shape) {
        return Some(graph.clone());
    }
    change_leaves(graph, &|leaf| {
        let (layout, mut maps) = (leaf.layout.through(shape, view)?, Vec::new());
        for map in leaf.maps() {
            let coordinate = map.coordinate.layout.through(shape, view)?;
            let map = AxisMap {
                coordinate: moved(&map.coordinate, coordinate, Vec::new()),
                ..map.clone()
            };
            maps.extend(bends(&map).then_some(map));
        }
        Some(moved(leaf, if maps.is_empty() { layout.unbroadcast() } else { layout }, maps))
    })
}

/// A new axis in place of an old one.
#[derive(Clone)]
pub struct Stretch {
    pub axis: usize,
    pub rule: Rule,
    /// The `len` of the rule.
    pub len: usize,
    /// The new axis's length, and the coordinate that it starts with.
    pub count: usize,
    pub first: isize,
    /// The value of [`Rule::Constant`].
    pub fill: Few<Literal, 2>,
}

impl Stretch {
    /// One whose rule needs no value.
    pub fn new(axis: usize, rule: Rule, len: usize, count: usize, first: isize) -> Stretch {
        Stretch { axis, rule, len, count, first, fill: Few::new() }
    }

    /// The one that moves each element on by less than the length.
    pub fn roll(axis: usize, len: usize, shift: usize) -> Stretch {
        // The shorter way round leaves most positions as they are.
        let first = if shift <= len / 2 { -(shift as isize) } else { (len - shift) as isize };
        Stretch::new(axis, Rule::Wrap, len, len, first)
    }

    /// Whether this is a roll, and so is the only map that moves a leaf along its axis, by the leaf's own `stride`.
    /// The leaf broadcasts to `shape`.
    fn continues(&self, maps: &[AxisMap], stride: isize, shape: &[usize]) -> Option<usize> {
        let pace = |at: usize, axis| maps[at].coordinate.layout.stride_in(shape.len(), axis);
        let mut along = (0..maps.len()).filter(|&at| pace(at, self.axis) != 0);
        let (at, None) = (along.next()?, along.next()) else { return None };
        let is_alike = [self.rule, maps[at].rule] == [Rule::Wrap; 2]
            && [self.count, maps[at].len, shape[self.axis]] == [self.len; 3]
            && maps[at].stride == stride
            && (0..shape.len()).all(|axis| pace(at, axis) == isize::from(axis == self.axis));
        is_alike.then_some(at)
    }

    /// A planned graph that broadcasts to `shape`, which is not empty, with the new axis, unless
    /// that cannot be done well.
    pub(super) fn apply(&self, graph: &Graph, shape: &[usize]) -> Option<Graph> {
        let (axis, rank, device) = (self.axis, shape.len(), graph.device.as_ref()?);
        // The value stands for the result, and not for each leaf.
        (self.rule != Rule::Constant || graph.memory().is_some()).then_some(())?;
        let mut stretched = Dims::from_slice(shape);
        stretched[axis] = self.count;
        let inner = stretched.iter().rposition(|&len| len > 1).unwrap_or(axis);
        let run = match self.rule {
            Rule::Tile | Rule::Repeat if inner == axis => self.len,
            Rule::Tile | Rule::Repeat => stretched[inner],
            _ => product(&stretched[axis.max(inner.saturating_sub(1))..]),
        };
        if device.info().kind == DeviceKind::Host
            && run < SHORTEST_RUN
            && product(&stretched) > LARGE
        {
            return None;
        }
        change_leaves(graph, &|leaf| {
            let (mut layout, mut maps) = (leaf.layout.broadcast(shape), leaf.maps().to_vec());
            let stride = layout.strides[axis];
            // A dear graph is better stored than computed again for each level of a stencil.
            if let Some(at) =
                self.continues(&maps, stride, shape).filter(|_| (graph.cost as usize) < DEAR)
            {
                let (earlier, len) = (maps.remove(at), self.len as isize);
                let start = earlier.coordinate.layout.offset;
                let both =
                    Stretch::roll(axis, self.len, (-start - self.first).rem_euclid(len) as usize);
                layout.offset -= start * stride;
                let unrolled = moved(leaf, layout, maps);
                return if both.first == 0 { Some(unrolled) } else { both.apply(&unrolled, shape) };
            }
            for map in &mut maps {
                let own = &map.coordinate.layout;
                (own.stride_in(rank, axis) == 0 && map.list.is_none()).then_some(())?;
                map.coordinate =
                    Node::ramp(device, Layout { shape: stretched.clone(), ..own.broadcast(shape) });
            }
            layout.shape[axis] = self.count;
            if stride != 0 || self.rule == Rule::Constant {
                leaf.memory().filter(|storage| !storage.is_pending())?;
                (self.count as isize).checked_mul(stride)?.checked_mul(4 * rank as isize)?;
                layout.offset += self.first * stride;
                let strides = (0..rank).map(|other| (other == axis).into()).collect();
                let coordinate = Node::ramp(
                    device,
                    Layout { shape: stretched.clone(), strides, offset: self.first },
                );
                maps.push(AxisMap {
                    rule: self.rule,
                    len: self.len,
                    stride,
                    coordinate,
                    fill: self.fill.clone(),
                    list: None,
                });
            }
            Some(moved(leaf, layout, maps))
        })
    }
}
