//! Rows that an array of indices picks, as a stream with an index map.
//!
//! The CPU backend copies such a row, or reads it where it lies. As a gather it would check and find each element.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::graph::{AxisMap, Graph, Kind, Node};
use crate::device::{DeviceKind, Storage};
use crate::few::Few;
use crate::ir::Rule;
use crate::layout::Layout;

/// The fewest elements that pay for a look at the indices.
const LARGE: usize = 1 << 10;

/// The fewest for each index. A point's components are often read one by one, and as a gather they share their index.
const SHORTEST_ROW: usize = 5;

/// The same two for indices that must be stored first.
const WORTH_STORING: [usize; 2] = [1 << 16, 16];

/// The indices that are checked at a time.
const PIECE: usize = 1024;

/// The elements of an array in memory that lie at `starts`, moved by each index along an axis of some
/// length and stride. It gives nothing if a gather would do as well, or must report an error.
pub fn listed(
    array: &Node,
    starts: Layout,
    indices: &Graph,
    (len, stride): (usize, isize),
) -> Option<Graph> {
    let device = array.device.as_ref().filter(|device| device.info().kind == DeviceKind::Host)?;
    let (indices, size) = (indices.in_place(), indices.dtype.size());
    let is_stored = matches!(indices.kind, Kind::View(_)) && !indices.is_lazy();
    let [least, row] = if is_stored { [LARGE, SHORTEST_ROW] } else { WORTH_STORING };
    let is_worth_it = starts.len() >= least.max(indices.layout.len().saturating_mul(row));
    (is_worth_it && size >= 4 && stride != 0 && i32::try_from(len).is_ok()).then_some(())?;

    let indices = indices.in_memory().ok()?;
    let (places, span) = (indices.layout.broadcast(&starts.shape), indices.layout.extent());
    span.end.checked_mul(stride)?.checked_mul(4 * starts.shape.len() as isize)?;
    let is_apart = |axis: usize| starts.strides[axis] == 0 || places.strides[axis] == 0;
    let list = indices.memory().filter(|list| list.pooled && span.len() <= starts.len())?;
    let allowed = if indices.dtype.part().is_signed() { -(len as i64) } else { 0 }..len as i64;
    let check = if size == 4 { are_within::<i32> } else { are_within::<i64> };
    ((0..starts.shape.len()).all(is_apart) && check(list, span, allowed)).then_some(())?;

    let mut layout = Layout { offset: starts.offset + places.offset * stride, ..starts };
    layout.strides.iter_mut().zip(&places.strides).for_each(|(own, pace)| *own += pace * stride);
    let (coordinate, list) = (Node::ramp(device, places), Some(indices.table(false).ok()?));
    let rule = Rule::Listed { table: 0, is_wide: size == 8 };
    let map = AxisMap { rule, len, stride, coordinate, fill: Few::new(), list };
    let kind = Kind::Mapped(array.memory()?.clone(), vec![map]);
    Some(Node::leaf(array.dtype, Some(device.clone()), layout, kind))
}

/// Whether some elements have no late error, and all lie in a range.
fn are_within<T: Copy + Into<i64>>(
    list: &Storage,
    span: Range<isize>,
    allowed: Range<i64>,
) -> bool {
    let mut room = [MaybeUninit::<T>::uninit(); PIECE];
    span.clone().step_by(PIECE).all(|first| {
        let part = &mut room[..PIECE.min((span.end - first) as usize)];
        let is_allowed = |all, index: &MaybeUninit<T>| {
            // SAFETY: a read that succeeds has filled it.
            all & allowed.contains(&unsafe { index.assume_init() }.into())
        };
        list.read(first as usize, part).is_ok() && part.iter().fold(true, is_allowed)
    })
}
