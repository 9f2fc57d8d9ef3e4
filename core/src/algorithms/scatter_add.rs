//! Adding values to the elements of an array at positions that may repeat.
//!
//! Backends add only integers, so the order of arrival never shows. Floats take two such passes,
//! one for each element's scale and one for the digits of [`FixedPoint`].

use super::Side;
use crate::array::Array;
use crate::dtype::{DType, Prim};
use crate::engine::assign::Target;
use crate::engine::{Graph, Node, copy, eval};
use crate::error::Result;
use crate::expr::Expr;
use crate::ir::BinaryOp;
use crate::layout::Layout;
use crate::lower::fixed_point::{FixedPoint, MAGNITUDE};
use crate::lower::{Formula, Func, formulas};

const OPERATION: &str = "scatter_add";

/// Floats need scratch memory for each element of the array, if it has at most this many for each
/// value, and this many more. Otherwise a sort first finds the elements that get a value.
const MAX_ELEMENTS_EACH: usize = 8;
const FEW_ELEMENTS: usize = 1 << 16;

/// Adds `values`, which have the target's type. `positions` says where each goes in the memory of
/// the view that it is given. One past the end of that is left out.
pub(super) fn scatter_add(
    mut target: Target<'_>,
    positions: impl Fn(&Node) -> Result<Graph>,
    values: Graph,
) -> Result<()> {
    if !values.dtype.part().is_float() {
        return target.scatter(|array| tally(BinaryOp::Add, array, positions(array)?, [values]));
    }
    let array = target.current();
    let in_c_order = positions(&array.view(Layout::contiguous(array.shape())))?;
    in_c_order.check()?;
    let count: usize = in_c_order.shape().iter().product();
    let most = count.saturating_mul(MAX_ELEMENTS_EACH).saturating_add(FEW_ELEMENTS);
    if count == 0 {
        Ok(())
    } else if (1..=most).contains(&array.layout.len()) {
        let sums = sums(array, in_c_order, values)?;
        target.assign(OPERATION, sums)
    } else {
        drop(in_c_order);
        target.scatter(|array| few_sums(array, &positions(array)?, values))
    }
}

/// The graph that combines some integers with as many neighbouring elements of `table`.
fn tally(
    op: BinaryOp,
    table: &Node,
    positions: Graph,
    values: impl IntoIterator<Item = Graph>,
) -> Result<Graph> {
    let args = [table.table(true)?, positions].into_iter().chain(values);
    Ok(Node::apply(OPERATION, Func::Tally(op), table.dtype, args))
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
    Target::unwatched(&mut largest, Vec::new())
        .scatter(|table| tally(BinaryOp::Max, table, positions.clone(), [magnitude(values)]))?;

    let operands = [values.clone(), gather(&largest, positions)?];
    let digits = Node::apply(OPERATION, Func::Call(format.split()), DType::BOOL, operands);
    let digits =
        (0..format.places).map(|place| digits.clone().fields(place, DType::Prim(Prim::I64)));
    let mut totals = copy(device, &[shape, &[format.places]].concat(), &Node::scalar(0i64))?;
    Target::unwatched(&mut totals, Vec::new())
        .scatter(|table| tally(BinaryOp::Add, table, positions.clone(), digits))?;

    let place = |at: usize| {
        totals.view(totals.layout.narrow(shape.len(), at..at + 1).select_axes(0..shape.len()))
    };
    let operands = [first.clone(), largest].into_iter().chain((0..format.places).map(place));
    let sums = Node::apply(OPERATION, Func::Call(format.join()), DType::BOOL, operands);
    Ok(sums.fields(0, first.dtype))
}

/// The graph that writes the sums of only those elements that get a value.
fn few_sums(array: &Node, positions: &Graph, values: Graph) -> Result<Graph> {
    let positions = Array::<u64>::new(eval(positions)?);
    let sorted = positions.flatten()?.sorted()?;
    // The first of each run of equal positions stands for that element.
    let [slots, owners] = [&positions, &sorted].map(|at| sorted.searchsorted(at, Side::Left));
    let sums = sums(&eval(&gather(array, &sorted.graph)?)?, slots?.graph, values)?;
    let is_owner = owners?.equal(Expr::indices(sorted.device(), sorted.len(), 0));
    let args = [array.table(true)?, is_owner.select(&sorted, u64::MAX).graph, sums];
    Ok(Node::apply(OPERATION, Func::Scatter, array.dtype, args))
}
