//! Sets up a sort: makes the rows along its axes contiguous, and runs the pattern on them.

use super::job::Job;
use super::{Graph, Kind, Node, store};
use crate::device::check_dtype;
use crate::dtype::{DType, Prim};
use crate::error::Result;
use crate::layout::Layout;
use crate::lower::{Form, Func, Keys};
use crate::shape::Dims;

/// What a sort gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gives {
    Elements,
    /// The position in its row that each element came from.
    Positions,
}

/// The keys of elements that are given as their bits.
pub fn key(keys: Keys, words: Graph) -> Graph {
    Node::apply(
        "sort",
        Func::Formula(keys.formula),
        keys.word(),
        [words, Node::primitive(keys.flip)],
    )
}

/// Sorts each row that some axes of `input` span, counted in C order over `axes`.
///
/// The result is a view with the shape of the input. In memory the rows are contiguous, and
/// follow one another in C order from the start of the buffer.
pub fn sort(input: &Graph, axes: &[usize], descending: bool, gives: Gives) -> Result<Graph> {
    let (device, shape, ty) = (input.checked_device()?, input.shape(), input.dtype.part());
    check_dtype(device, input.dtype)?;
    let order: Dims =
        (0..shape.len()).filter(|axis| !axes.contains(axis)).chain(axes.iter().copied()).collect();
    let dtype = if gives == Gives::Positions { DType::INDEX } else { input.dtype };
    let result = Node::allocate(device, dtype, shape)?;
    let mut layout = result.layout.clone();
    let in_rows = Layout::contiguous(&layout.select_axes(order.iter().copied()).shape);
    order.iter().zip(in_rows.strides).for_each(|(&axis, stride)| layout.strides[axis] = stride);
    if layout.is_empty() {
        return Ok(result.view(layout));
    }

    let len: usize = axes.iter().map(|&axis| shape[axis]).product();
    let rows = Layout::contiguous(&[layout.len() / len, len]);
    let keys = Keys::new(ty, descending);
    let word = keys.word();
    let input = &*input.in_place();
    let is_in_rows = matches!(input.kind, Kind::View(_))
        && input.layout.select_axes(order.iter().copied()).is_contiguous();
    let words = if is_in_rows {
        input.storage()?;
        input.view_as(word, Layout { offset: input.layout.offset, ..rows.clone() })
    } else {
        let copy = match dtype.size() == word.size() {
            true => result.view_as(input.dtype, layout.clone()),
            false => Node::allocate(device, input.dtype, shape)?,
        };
        store(&copy, &layout, input)?;
        copy.view_as(word, rows.clone())
    };

    let (key, last) = (key(keys, words), Node::primitive(keys.last));
    let position = if u32::try_from(len).is_ok() { Prim::U32 } else { Prim::U64 };
    let form = Form::Sort((gives == Gives::Positions).then_some(position));
    let (roots, outputs) = (&[&key, &last], &[(&**result.storage()?, &rows)]);
    Job { device, shape: &rows.shape, roots, outputs, form, axes: &[1] }.run()?;
    Ok(result.view(layout))
}
