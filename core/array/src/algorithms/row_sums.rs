//! Adds whole rows of floats at indices, with no atomics.
//!
//! The indices are sorted, and each element then goes through the values that are meant for it: once for their scale, and
//! once for their digits. So it has the bits that [`scatter_add`](super::scatter::scatter_add) gives.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::{Graph, copy};
use clarray_core::error::Result;
use clarray_core::ir::Val;
use clarray_core::layout::Layout;
use clarray_core::lower::fixed_point::{FixedPoint, MAGNITUDE};
use clarray_core::lower::{self, Fields, Func};
use clarray_core::shape::product;

use super::scan::WithInitial;
use crate::expr::Lookup;
use crate::routine::{self, Memory, Variables, zeros};
use crate::tensor::Tensor;
use crate::types::{Expr, Tracer};

const OPERATION: &str = "scatter_add_axis";

/// The fewest neighbours that share an index, and the fewest values, that repay the sorting.
const WIDTH: usize = 128;
const LARGE: usize = 1 << 15;

/// The values that one element may always go through, and the most that it ever may.
const LONGEST: [usize; 2] = [64, 4096];

/// `array` with `values` added along an axis, if this is the quicker way. It must see that no index is too common, and a GPU
/// gains too little to be worth that wait.
pub(super) fn row_sums(
    array: &Graph,
    axis: usize,
    indices: &Graph,
    values: &Graph,
) -> Result<Option<Graph>> {
    let (device, len, rows) = (array.checked_device()?, array.layout.len(), array.shape()[axis]);
    let (listed, inner) = (indices.shape()[0], product(&array.shape()[axis + 1..]));
    let count = len / rows.max(1) * listed;
    // An expression is stored, so it must not take much more memory than the digits would.
    let suits = device.info().kind == DeviceKind::Host
        && values.dtype.part().is_float()
        && inner >= WIDTH
        && count >= LARGE
        && (LARGE / 8..=8 * count).contains(&len)
        && (count <= 8 * len || values.memory().is_some())
        && rows.max(listed) < 1 << 32;
    if !suits {
        return Ok(None);
    }
    let line = array.view(Layout::contiguous(&[rows]));
    let positions = Lookup::axis(OPERATION, &line, 0, indices.clone())?.positions(&line)?;
    let positions = Expr::<u64>::new(positions).cast::<u32>().eval()?;
    let counts = positions.bincount(rows)?;
    // A bad index is left for the other way to report, as a late error.
    let most = (count >> 16).clamp(LONGEST[0], LONGEST[1]) as u64;
    if !counts.max()?.item().is_ok_and(|longest| longest <= most) {
        return Ok(None);
    }
    let [starts, order] = [counts.cumsum(WithInitial(0))?, positions.argsort()?].map(|it| it.graph);
    let mut shape = array.shape().to_vec();
    shape[axis] = listed;
    let values = if values.memory().is_some() {
        values.in_memory()
    } else {
        copy(device, values.shape(), values)
    };
    let values = Tensor(values?).broadcast(&shape).0;
    let (first, starts, order) = (array.in_memory()?, starts.in_memory()?, order.in_memory()?);

    let format = FixedPoint::new(array.dtype.part(), count);
    let sums = routine::fill(OPERATION, device, array.dtype, array.shape(), &|k| {
        let index = Vec::from_iter((0..shape.len()).map(|axis| k.coordinate(axis).single()));
        let [start, end] =
            [0.0, 1.0].map(|next| Memory::read(k, &starts).at(&[index[axis] + next])[0]);
        let value = |number| {
            let mut index = index.clone();
            index[axis] = Memory::read(k, &order).at(&[start + number])[0];
            Memory::read(k, &values).at(&index)
        };
        let parts = k.operand(first.clone());
        parts
            .iter()
            .enumerate()
            .map(|(part, &first)| sum(k, format, first, end - start, &|at| value(at)[part]))
            .collect()
    });
    sums.map(Some)
}

/// A float and `count` more.
fn sum<'k>(
    k: Tracer<'k>,
    format: FixedPoint,
    first: Val<'k>,
    count: Val<'k>,
    term: &dyn Fn(Val<'k>) -> Val<'k>,
) -> Val<'k> {
    let apply = |func: Func, args: &[Val<'k>]| {
        let args = Vec::from_iter(args.iter().map(|&arg| Fields::from(&[arg][..])));
        lower::apply(k.0.builder, &func, DType::BOOL, &args, &[])
    };
    let magnitude = |x| apply(Func::Formula(&MAGNITUDE), &[x])[0];
    let largest = k.0.builder.variable(magnitude(first));
    count.times(|at| largest.set(largest.get().max(magnitude(term(at)))));

    let totals = Variables::new(&zeros(k, DType::Prim(Prim::I64)).repeat(format.places));
    let largest = largest.get();
    count.times(|at| {
        let digits = apply(Func::Call(format.split()), &[term(at), largest]);
        totals
            .set(&Vec::from_iter(totals.get().iter().zip(digits).map(|(&sum, digit)| sum + digit)));
    });
    apply(Func::Call(format.join()), &[&[first, largest], &totals.get()[..]].concat())[0]
}
