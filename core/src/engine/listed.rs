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

/// The elements of an array in memory that lie at `starts`, moved by each index along an axis of some
/// length and stride. Indices that are negative, out of bounds or not in memory give nothing.
pub fn listed(
    array: &Node,
    starts: Layout,
    indices: &Graph,
    (len, stride): (usize, isize),
) -> Option<Graph> {
    let device = array.device.as_ref().filter(|device| device.info().kind == DeviceKind::Host)?;
    let (memory, indices) = (array.memory()?, indices.in_place());
    let (list, size) = (indices.memory()?, indices.dtype.size());
    let (places, span) = (indices.layout.broadcast(&starts.shape), indices.layout.extent());
    let is_apart = |axis: usize| starts.strides[axis] == 0 || places.strides[axis] == 0;
    let suits = starts.len()
        >= LARGE.max(SHORTEST_ROW * indices.layout.distinct_len()).max(span.len())
        && (0..starts.shape.len()).all(is_apart)
        && matches!(indices.kind, Kind::View(_))
        && !list.is_pending()
        && list.pooled
        && stride != 0
        && span.end.checked_mul(4 * stride * starts.shape.len() as isize).is_some();
    let span = span.start as usize..span.end as usize;
    let are_inside = suits
        && match size {
            4 => are_below::<u32>(list, span, len.min(i32::MAX as usize)),
            8 => are_below::<u64>(list, span, len),
            _ => false,
        };
    are_inside.then_some(())?;
    let mut layout = Layout { offset: starts.offset + places.offset * stride, ..starts };
    layout.strides.iter_mut().zip(&places.strides).for_each(|(own, pace)| *own += pace * stride);
    let (coordinate, list) = (Node::ramp(device, places), Some(indices.table(false).ok()?));
    let rule = Rule::Listed { table: 0, is_wide: size == 8 };
    let map = AxisMap { rule, len, stride, coordinate, fill: Few::new(), list };
    Some(Node::leaf(
        array.dtype,
        Some(device.clone()),
        layout,
        Kind::Mapped(memory.clone(), vec![map]),
    ))
}

/// Whether some elements have no late error, and are all less than a bound.
fn are_below<T: Copy + Into<u64>>(list: &Storage, span: Range<usize>, bound: usize) -> bool {
    let mut room = [MaybeUninit::<T>::uninit(); 1024];
    span.clone().step_by(room.len()).all(|first| {
        let part = &mut room[..(span.end - first).min(1024)];
        // SAFETY: a read that succeeds has filled it.
        let all = |all, index: &MaybeUninit<T>| {
            all & (unsafe { index.assume_init() }.into() < bound as u64)
        };
        list.read(first, part).is_ok() && part.iter().fold(true, all)
    })
}
