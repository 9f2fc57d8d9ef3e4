//! Adding values to the elements of an array, at positions that may repeat.
//!
//! Backends add only integers, so the result does not depend on the order of the additions. Floats
//! take two passes, one for the scale and one for the digits of [`FixedPoint`].

use std::sync::Arc;

use clarray_core::device::DeviceKind;
use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::assign::Target;
use clarray_core::engine::{Graph, Node, copy, eval};
use clarray_core::error::Result;
use clarray_core::ir::BinaryOp;
use clarray_core::lower::fixed_point::{FixedPoint, MAGNITUDE};
use clarray_core::lower::{Fold, Fragment, Func, formulas};
use clarray_core::shape::product;

use super::Side;
use super::scatter::{OPERATION, combination, combine_into, gather, in_c_order, is_dense, ranked};
use crate::element::Element;
use crate::tensor::Tensor;
use crate::types::Expr;

/// The fewest values that repay the CPU backend's search for a shared scale.
const MANY: usize = 1 << 13;

/// The same on another device, and the fewest sums. Fewer have their scales found in local memory.
const MANY_ELSEWHERE: [usize; 2] = [1 << 21, 1 << 13];

/// Adds `values`, which have the target's type. `positions` is as for [`scatter`](super::scatter::scatter).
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

/// The graph of `first` with floats or complex numbers added at positions in C order.
fn sums(first: &Graph, positions: Graph, values: Graph) -> Result<Graph> {
    if !first.dtype.is_complex() {
        return real_sums(first, &positions, &values);
    }
    let [re, im] = [0, 1].map(|field| {
        let part = |z: &Graph| z.clone().fields(field, DType::Prim(z.dtype.part()));
        real_sums(&part(first), &positions, &part(&values))
    });
    Ok(Node::apply(OPERATION, Func::Formula(&formulas::FROM_PARTS), first.dtype, [re?, im?]))
}

fn call(fragment: Arc<Fragment>, operands: impl IntoIterator<Item = Graph>) -> Graph {
    Node::apply(OPERATION, Func::Call(fragment), DType::BOOL, operands)
}

fn magnitude(x: &Graph) -> Expr<u32> {
    Expr::apply(Func::Formula(&MAGNITUDE), [x.clone()])
}

/// The greatest size of some floats, and the least of those that are not left out.
fn extremes(x: &Tensor, is_left_out: &Tensor) -> Result<[Tensor; 2]> {
    let (size, axes) = (x.abs(), Vec::from_iter(1..=x.shape().len()));
    let kept = size.masked(is_left_out, f64::INFINITY);
    if axes.is_empty() {
        return Ok([size, kept]);
    }
    Ok([size.reduce(Fold::Max, &axes, false)?, kept.reduce(Fold::Min, &axes, false)?])
}

/// A [`MAGNITUDE`] that serves every sum and loses no bit of any term, or else 0. An element that is `-0.0` needs its own,
/// which tells whether another zero was added.
fn shared_scale(format: FixedPoint, first: &Graph, values: &Graph) -> Result<Expr<u32>> {
    let is_minus_zero = Tensor(magnitude(first).equal(0).graph);
    let (first, values) = (Tensor(first.clone()), Tensor(values.clone()));
    let [greatest, least] =
        extremes(&first, &first.is_zero().binary(BinaryOp::Xor, &is_minus_zero))?;
    let others = extremes(&values, &values.is_zero())?;
    let both =
        [greatest.binary(BinaryOp::Max, &others[0]).0, least.binary(BinaryOp::Min, &others[1]).0];
    eval(&call(format.shared(), both).fields(0, u32::DTYPE)).map(Expr::new)
}

/// The [`MAGNITUDE`] that sets the scale of each sum, and of each value.
///
/// The CPU backend sees at once whether one serves them all, and then gives that scalar. No other device may be waited for, so
/// there the pass for the scales runs in any case, and is only spared its scattered accesses.
fn scales(
    format: FixedPoint,
    first: &Graph,
    positions: &Graph,
    values: &Graph,
) -> Result<[Graph; 2]> {
    let (device, count) = (first.checked_device()?, product(positions.shape()));
    let (mut start, mut written, mut read) =
        (magnitude(first), positions.clone(), positions.clone());
    if device.info().kind == DeviceKind::Host {
        // A late error is left for the passes to report.
        if count >= MANY
            && let Ok(shared @ 1..) = shared_scale(format, first, values)?.item()
        {
            return Ok([Node::scalar(shared), Node::scalar(shared)]);
        }
    } else if count >= MANY_ELSEWHERE[0] && first.layout.len() >= MANY_ELSEWHERE[1] {
        let shared = shared_scale(format, first, values)?;
        let unless_shared =
            |other: u64| shared.equal(0).select(Expr::<u64>::new(positions.clone()), other).graph;
        (start, written, read) =
            (start.maximum(&shared), unless_shared(u64::MAX), unless_shared(0));
    }
    let mut largest = copy(device, first.shape(), &start.graph)?;
    combine_into(&mut largest, BinaryOp::Max, &written, [magnitude(values).graph])?;
    let of_values = gather(&largest, &read)?;
    Ok([largest, of_values])
}

fn real_sums(first: &Graph, positions: &Graph, values: &Graph) -> Result<Graph> {
    let (device, shape) = (first.checked_device()?, first.shape());
    let format = FixedPoint::new(first.dtype.part(), product(positions.shape()));
    let [largest, of_values] = scales(format, first, positions, values)?;
    let digits = call(format.split(largest.device.is_none()), [values.clone(), of_values]);
    let digits =
        (0..format.places).map(|place| digits.clone().fields(place, DType::Prim(Prim::I64)));
    let mut totals = copy(device, &[shape, &[format.places]].concat(), &Node::scalar(0i64))?;
    combine_into(&mut totals, BinaryOp::Add, positions, digits)?;

    let place = |at: usize| {
        totals.view(totals.layout.narrow(shape.len(), at..at + 1).select_axes(0..shape.len()))
    };
    let operands = [first.clone(), largest].into_iter().chain((0..format.places).map(place));
    Ok(call(format.join(), operands).fields(0, first.dtype))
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
