//! A write to most of an array that cannot be made in place, as that of a stencil to its own interior.
//!
//! The new values go straight to new memory, and only the frame around them is copied there.

use smallvec::smallvec;

use super::budget::Budget;
use super::graph::{Graph, Node};
use super::reindex::Stretch;
use super::split::{copy, store};
use crate::device::DeviceKind;
use crate::dtype::DType;
use crate::error::Result;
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

/// The graph of the whole new array, if the part is a block and that fits one kernel.
fn framed(array: &Graph, part: &Layout, source: &Graph) -> Option<Graph> {
    let (device, all) = (array.device.as_ref()?, Layout::contiguous(array.shape()));
    (part.strides == all.strides && part.shape.iter().all(|&len| len > 1)).then_some(())?;
    let (mut inner, mut shape, mut is_inside) = (source.clone(), part.shape.clone(), None);
    let test = |op, args: [Graph; 2]| Node::apply("assign", Func::Binary(op), DType::BOOL, args);
    for (axis, (&count, &len)) in
        all.shape.iter().zip(&part.shape).enumerate().filter(|(_, pair)| pair.0 != pair.1)
    {
        let first = -(part.offset / all.strides[axis] % count as isize);
        (len <= count - first.unsigned_abs()).then_some(())?;
        inner = Stretch::new(axis, Rule::Edge, len, count, first).apply(&inner, &shape)?;
        shape[axis] = count;
        let mut along: Dims = smallvec![1; shape.len()];
        along[axis] = count;
        // A ramp is never negative, so the start is subtracted.
        let from_start = [Node::coordinate(device, &along, axis), Node::scalar(first as u64)];
        let from_start =
            Node::apply("assign", Func::Binary(BinaryOp::Add), DType::INDEX, from_start);
        let own = test(BinaryOp::Less, [from_start, Node::scalar(len as u64)]);
        is_inside =
            Some(is_inside.map_or(own.clone(), |earlier| test(BinaryOp::And, [earlier, own])));
    }
    let whole =
        [Node::apply("assign", Func::Select, array.dtype, [is_inside?, inner, array.clone()])];
    let budget = Budget::new(device, shape.len().max(2), 1);
    budget.covers(budget.measure(&whole)).then(|| whole[0].clone())
}
