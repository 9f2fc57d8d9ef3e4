//! A write to most of an array that cannot be made in place, as that of a stencil to its own interior.
//!
//! The new values go straight to new memory, and only the frame around them is copied there.

use super::budget::Budget;
use super::graph::{Graph, Node};
use super::reindex::Stretch;
use super::split::{copy, store};
use crate::device::DeviceKind;
use crate::dtype::DType;
use crate::error::Result;
use crate::few;
use crate::ir::{BinaryOp, Rule};
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::Dims;

/// The fewest elements for which one pass less is worth a few more launches, and the most for which
/// one launch less is worth a test for each element.
const FEWEST: usize = 1 << 13;
const MOST_IN_ONE: usize = 1 << 17;

/// A copy of an array with a planned source in one part, unless two plain steps do as well. The part
/// is given as it lies in C order.
pub(super) fn write_beside(array: &Graph, part: &Layout, source: &Graph) -> Result<Option<Graph>> {
    let (array, len) = (array.in_place(), array.layout.len());
    let device = array.checked_device()?;
    if part.len() < (len / 2).max(FEWEST) || !array.layout.is_contiguous() {
        return Ok(None);
    }
    if device.info().kind != DeviceKind::Host
        && len <= MOST_IN_ONE
        && let Some(whole) = framed(&array, part, source)
    {
        return copy(device, array.shape(), &whole).map(Some);
    }
    let Some(frame) = part.complement(len) else { return Ok(None) };
    let fresh = Node::allocate(device, array.dtype, array.shape())?;
    store(&fresh, part, source)?;
    for gap in frame {
        store(
            &fresh,
            &gap,
            &array.view(Layout { offset: gap.offset + array.layout.offset, ..gap.clone() }),
        )?;
    }
    Ok(Some(fresh))
}

/// The graph of the whole new array, if the part is cut along one axis alone and that fits one kernel. For more axes the
/// graph would take the host longer than the launch that it saves.
fn framed(array: &Graph, part: &Layout, source: &Graph) -> Option<Graph> {
    let (device, shape) = (array.device.as_ref()?, array.shape());
    (part.strides == Layout::contiguous(shape).strides && part.shape.iter().all(|&len| len > 1))
        .then_some(())?;
    let mut cut = (0..shape.len()).filter(|&axis| shape[axis] != part.shape[axis]);
    let (axis, None) = (cut.next()?, cut.next()) else { return None };
    let (count, len, first) = (shape[axis], part.shape[axis], -(part.offset / part.strides[axis]));
    (part.offset % part.strides[axis] == 0 && len + first.unsigned_abs() <= count).then_some(())?;
    let inner = Stretch::new(axis, Rule::Edge, len, count, first).apply(source, &part.shape)?;

    let mut along: Dims = few![1; shape.len()];
    along[axis] = count;
    let apply = |op, dtype, args: [Graph; 2]| Node::apply("assign", Func::Binary(op), dtype, args);
    // A ramp is never negative, so the start is subtracted.
    let from_start = [Node::coordinate(device, &along, axis), Node::scalar(first as u64)];
    let from_start = apply(BinaryOp::Add, DType::INDEX, from_start);
    let is_inside = apply(BinaryOp::Less, DType::BOOL, [from_start, Node::scalar(len as u64)]);
    let whole =
        [Node::apply("assign", Func::Select, array.dtype, [is_inside, inner, array.clone()])];
    let budget = Budget::new(device, shape.len().max(2), 1);
    budget.covers(budget.measure(&whole)).then(|| whole[0].clone())
}
