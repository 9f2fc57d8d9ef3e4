//! Writing or adding values to the elements of an array, at positions that may repeat.
//!
//! Backends add only integers, so the result does not depend on the order of the additions. Floats
//! take two such passes, one for each element's scale and one for the digits of [`FixedPoint`].

use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::assign::Target;
use clarray_core::engine::{Graph, Node, copy, eval};
use clarray_core::error::Result;
use clarray_core::ir::BinaryOp;
use clarray_core::layout::Layout;
use clarray_core::lower::fixed_point::{FixedPoint, MAGNITUDE};
use clarray_core::lower::{Formula, Func, formulas};

use super::Side;
use crate::element::Element;
use crate::types::{Array, Expr};

const OPERATION: &str = "scatter";

/// Whether `count` values justify scratch memory for each of an array's `len` elements. Otherwise a
/// sort first finds the elements that get a value.
fn is_dense(count: usize, len: usize) -> bool {
    (1..=count.saturating_mul(8).saturating_add(1 << 16)).contains(&len)
}

/// The positions that an array's elements would have in C order, and their number.
fn in_c_order(array: &Node, positions: impl Fn(&Node) -> Result<Graph>) -> Result<(Graph, usize)> {
    let positions = positions(&array.view(Layout::contiguous(array.shape())))?;
    positions.check()?;
    let count = positions.shape().iter().product();
    Ok((positions, count))
}

/// Some positions in ascending order, and where the first that equals each stands in that.
fn ranked(positions: &Graph) -> Result<(Array<u64>, Graph)> {
    let positions = Array::<u64>::new(eval(positions)?);
    let sorted = positions.flatten()?.sorted()?;
    let ranks = sorted.searchsorted(&positions, Side::Left)?.graph;
    Ok((sorted, ranks))
}

/// Writes `values`, which have the target's type. `positions` is as for [`scatter_add`].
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

/// Adds `values`, which have the target's type. `positions` says where each goes in the memory of
/// the view that it is given. One past the end of that is left out.
pub(super) fn scatter_add(
    mut target: Target<'_>,
    positions: impl Fn(&Node) -> Result<Graph>,
    values: Graph,
) -> Result<()> {
    if !values.dtype.part().is_float() {
        return target
            .scatter(|array| combination(BinaryOp::Add, array, positions(array)?, [values]));
    }
    if values.memory().is_some() {
        // Both passes read them, so if they are pending they are computed first.
        values.storage()?;
    }
    let array = target.current();
    let (in_c_order, count) = in_c_order(array, &positions)?;
    if count == 0 {
        Ok(())
    } else if is_dense(count, array.layout.len()) {
        let sums = sums(array, in_c_order, values)?;
        target.assign(OPERATION, sums)
    } else {
        target.scatter(|array| few_sums(array, &positions(array)?, values))
    }
}

/// The graph that combines some integers with as many neighbouring elements of `table`.
fn combination(
    op: BinaryOp,
    table: &Node,
    positions: Graph,
    values: impl IntoIterator<Item = Graph>,
) -> Result<Graph> {
    let args = [table.table(true)?, positions].into_iter().chain(values);
    Ok(Node::apply(OPERATION, Func::ScatterAdd(op), table.dtype, args))
}

/// Runs a [`combination`] on scratch memory.
fn combine_into(
    scratch: &mut Graph,
    op: BinaryOp,
    positions: &Graph,
    values: impl IntoIterator<Item = Graph>,
) -> Result<()> {
    Target::unwatched(scratch, Vec::new())
        .scatter(|table| combination(op, table, positions.clone(), values))
}

fn formula(formula: &'static Formula, dtype: DType, args: &[&Graph]) -> Graph {
    Node::apply(OPERATION, Func::Formula(formula), dtype, args.iter().map(|&arg| arg.clone()))
}

fn gather(table: &Node, positions: &Graph) -> Result<Graph> {
    Ok(Node::apply(OPERATION, Func::Gather, table.dtype, [table.table(false)?, positions.clone()]))
}

/// The graph of `first` with floats or complex numbers added at positions in C order.
fn sums(first: &Graph, positions: Graph, values: Graph) -> Result<Graph> {
    if !first.dtype.is_complex() {
        return real_sums(first, &positions, &values);
    }
    let [re, im] = [0, 1].map(|field| {
        let part = |z: &Graph| z.clone().fields(field, DType::Prim(z.dtype.part()));
        real_sums(&part(first), &positions, &part(&values))
    });
    Ok(formula(&formulas::FROM_PARTS, first.dtype, &[&re?, &im?]))
}

fn real_sums(first: &Graph, positions: &Graph, values: &Graph) -> Result<Graph> {
    let (device, shape) = (first.checked_device()?, first.shape());
    let format = FixedPoint::new(first.dtype.part(), positions.shape().iter().product());
    let magnitude = |x| formula(&MAGNITUDE, DType::Prim(Prim::U32), &[x]);
    let mut largest = copy(device, shape, &magnitude(first))?;
    combine_into(&mut largest, BinaryOp::Max, positions, [magnitude(values)])?;

    let operands = [values.clone(), gather(&largest, positions)?];
    let digits = Node::apply(OPERATION, Func::Call(format.split()), DType::BOOL, operands);
    let digits =
        (0..format.places).map(|place| digits.clone().fields(place, DType::Prim(Prim::I64)));
    let mut totals = copy(device, &[shape, &[format.places]].concat(), &Node::scalar(0i64))?;
    combine_into(&mut totals, BinaryOp::Add, positions, digits)?;

    let place = |at: usize| {
        totals.view(totals.layout.narrow(shape.len(), at..at + 1).select_axes(0..shape.len()))
    };
    let operands = [first.clone(), largest].into_iter().chain((0..format.places).map(place));
    let sums = Node::apply(OPERATION, Func::Call(format.join()), DType::BOOL, operands);
    Ok(sums.fields(0, first.dtype))
}

/// The graph that writes the sums of only those elements that get a value.
fn few_sums(array: &Node, positions: &Graph, values: Graph) -> Result<Graph> {
    let (sorted, ranks) = ranked(positions)?;
    let sums = sums(&eval(&gather(array, &sorted.graph)?)?, ranks, values)?;
    // The first of each run of equal positions stands for that element.
    let owners = sorted.searchsorted(&sorted, Side::Left)?;
    let is_owner = owners.equal(Expr::indices(sorted.device(), sorted.len(), 0));
    let args = [array.table(true)?, is_owner.select(&sorted, u64::MAX).graph, sums];
    Ok(Node::apply(OPERATION, Func::Scatter, array.dtype, args))
}
