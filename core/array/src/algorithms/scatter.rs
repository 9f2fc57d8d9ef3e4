//! Writing values to the elements of an array, or combining integers with them, at positions that may repeat.

use clarray_core::engine::assign::Target;
use clarray_core::engine::{Graph, Node, copy, eval};
use clarray_core::error::Result;
use clarray_core::ir::BinaryOp;
use clarray_core::layout::Layout;
use clarray_core::lower::Func;

use super::Side;
use crate::element::Element;
use crate::types::{Array, Expr};

pub(super) const OPERATION: &str = "scatter";

/// Whether `count` values justify scratch memory for each of an array's `len` elements. Otherwise a
/// sort first finds the elements that get a value.
pub(super) fn is_dense(count: usize, len: usize) -> bool {
    (1..=count.saturating_mul(8).saturating_add(1 << 16)).contains(&len)
}

/// The positions that an array's elements would have in C order, and their number.
pub(super) fn in_c_order(
    array: &Node,
    positions: impl Fn(&Node) -> Result<Graph>,
) -> Result<(Graph, usize)> {
    let positions = positions(&array.view(Layout::contiguous(array.shape())))?;
    positions.check()?;
    let count = positions.shape().iter().product();
    Ok((positions, count))
}

/// Some positions in ascending order, and where the first that equals each stands in that.
pub(super) fn ranked(positions: &Graph) -> Result<(Array<u64>, Graph)> {
    let positions = Array::<u64>::new(eval(positions)?);
    let sorted = positions.flatten()?.sorted()?;
    let ranks = sorted.searchsorted(&positions, Side::Left)?.graph;
    Ok((sorted, ranks))
}

/// Writes `values`, which have the target's type. `positions` says where each goes in the memory of
/// the view that it is given. One past the end of that is left out.
pub(super) fn scatter(
    target: Target<'_>,
    positions: impl Fn(&Node) -> Result<Graph>,
    values: Graph,
) -> Result<()> {
    // Fields are stored one by one, so two values for one element could leave some of each.
    let may_tear = values.dtype.fields().len() > 1 && !values.shape().is_empty();
    let is_last = may_tear.then(|| is_last(target.current(), &positions)).transpose()?;
    target.scatter(|array| {
        let all = Expr::<u64>::new(positions(array)?);
        let kept = is_last.map_or(all.clone(), |is_last| is_last.select(all, u64::MAX));
        let args = [array.table(true)?, kept.graph, values];
        Ok(Node::apply(OPERATION, Func::Scatter, array.dtype, args))
    })
}

/// Whether each position is the last to name its element.
fn is_last(array: &Node, positions: impl Fn(&Node) -> Result<Graph>) -> Result<Expr<bool>> {
    let (device, (positions, count)) = (array.checked_device()?, in_c_order(array, positions)?);
    let numbers = Node::ramp(device, Layout::contiguous(positions.shape())).cast(u32::DTYPE);
    let (slots, len) = match array.layout.len() {
        len if is_dense(count, len) => (positions, len),
        _ => (ranked(&positions)?.1, count),
    };
    let mut last = copy(device, &[len], &Node::scalar(0u32))?;
    combine_into(&mut last, BinaryOp::Max, &slots, [numbers.clone()])?;
    Ok(Expr::<u32>::new(gather(&last, &slots)?).equal(Expr::<u32>::new(numbers)))
}

/// The graph that combines some integers with as many neighbouring elements of `table`.
pub(super) fn combination(
    op: BinaryOp,
    table: &Node,
    positions: Graph,
    values: impl IntoIterator<Item = Graph>,
) -> Result<Graph> {
    let args = [table.table(true)?, positions].into_iter().chain(values);
    Ok(Node::apply(OPERATION, Func::ScatterAdd(op), table.dtype, args))
}

/// Runs a [`combination`] on scratch memory.
pub(super) fn combine_into(
    scratch: &mut Graph,
    op: BinaryOp,
    positions: &Graph,
    values: impl IntoIterator<Item = Graph>,
) -> Result<()> {
    Target::unwatched(scratch, Vec::new())
        .scatter(|table| combination(op, table, positions.clone(), values))
}

pub(super) fn gather(table: &Node, positions: &Graph) -> Result<Graph> {
    Ok(Node::apply(OPERATION, Func::Gather, table.dtype, [table.table(false)?, positions.clone()]))
}
