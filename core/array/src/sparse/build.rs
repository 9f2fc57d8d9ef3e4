//! Checks what a matrix is given as, and puts its entries in order.

use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, invalid};
use ndarray::s;

use super::pattern::Pattern;
use crate::algorithms::{Segmented, Side};
use crate::array::concatenate;
use crate::number::Number;
use crate::types::{Array, Expr};

/// Rows, columns and entries are each fewer, so that a `u32` can number both rows and partial sums.
const LIMIT: usize = 1 << 31;

pub fn sides(operation: &'static str, shape: &[usize]) -> Result<[usize; 2]> {
    match *shape {
        [rows, columns] if rows.max(columns) < LIMIT => Ok([rows, columns]),
        [_, _] => Err(invalid(
            operation,
            format!("shape {shape:?} passes the limit of {} on a side", LIMIT - 1),
        )),
        _ => Err(invalid(operation, format!("a matrix has two axes, and the shape is {shape:?}"))),
    }
}

/// Checks that some arrays have one axis and one length.
#[track_caller]
pub fn check_lists(operation: &'static str, names: &str, lists: &[&Node]) -> Result<()> {
    for list in lists {
        lists[0].check_beside(operation, list)?;
    }
    let shapes = Vec::from_iter(lists.iter().map(|list| list.shape()));
    match *shapes[0] {
        [len] if len >= LIMIT => {
            Err(invalid(operation, format!("{len} entries pass the limit of {}", LIMIT - 1)))
        }
        [_] if shapes.iter().all(|shape| *shape == shapes[0]) => Ok(()),
        _ => Err(invalid(
            operation,
            format!("{names} need one axis of one length, and have the shapes {shapes:?}"),
        )),
    }
}

/// Integers of any type that are all below `end`.
fn below(operation: &'static str, name: &str, list: &Graph, end: usize) -> Result<Expr<u64>> {
    let wide = Expr::<u64>::new(list.clone().cast(DType::Prim(Prim::U64)));
    let Some(at) = first(&wide.greater_equal(end as u64))? else { return Ok(wide) };
    let bits = wide.at(s![at]).item()?;
    let value = if list.dtype.part().is_signed() { i128::from(bits as i64) } else { bits.into() };
    Err(invalid(operation, format!("{name} {value}, at position {at}, is outside 0..{end}")))
}

fn first(mask: &Expr<bool>) -> Result<Option<usize>> {
    if mask.any()?.item()? {
        Ok(Some(mask.cast::<u8>().argmax()?.item()? as usize))
    } else {
        Ok(None)
    }
}

pub fn from_parts(shape: [usize; 2], pointers: &Graph, columns: &Graph) -> Result<Pattern> {
    const OPERATION: &str = "from_parts";
    let refused = |reason: String| Err(invalid(OPERATION, reason));
    let ([rows, width], entries) = (shape, columns.layout.len());
    if pointers.shape() != [rows + 1] {
        return refused(format!(
            "{rows} rows need {} row pointers, and those have shape {:?}",
            rows + 1,
            pointers.shape()
        ));
    }
    let pointers =
        below(OPERATION, "the row pointer", pointers, entries + 1)?.cast::<u32>().eval()?;
    let pointer = |at: usize| pointers.at(s![at]).item();
    if let Some(row) = first(&pointers.at(s![1..]).less(pointers.at(s![..-1])))? {
        return refused(format!(
            "the pointers of row {row} go back from {} to {}",
            pointer(row)?,
            pointer(row + 1)?
        ));
    }
    let ends = (pointer(0)?, pointer(rows)?);
    if ends != (0, entries as u32) {
        return refused(format!(
            "the row pointers go from {} to {}, and the entries from 0 to {entries}",
            ends.0, ends.1
        ));
    }
    Pattern::new(
        shape,
        pointers,
        below(OPERATION, "the column", columns, width)?.cast::<u32>().eval()?,
    )
}

/// The position of each entry in a dense matrix.
pub fn positions(shape: [usize; 2], i: &Graph, j: &Graph) -> Result<Expr<u64>> {
    let [i, j] = [("the row", i, shape[0]), ("the column", j, shape[1])]
        .map(|(name, list, end)| below("from_triplets", name, list, end));
    Ok(i? * shape[1] as u64 + j?)
}

/// The pattern of entries whose positions ascend.
pub fn from_positions(
    shape @ [rows, columns]: [usize; 2],
    positions: &Array<u64>,
) -> Result<Pattern> {
    let firsts = Expr::indices(positions.device(), rows + 1, 0) * columns as u64;
    let pointers = positions.searchsorted(firsts, Side::Left)?.cast::<u32>().eval()?;
    Pattern::new(shape, pointers, (positions % columns as u64).cast::<u32>().eval()?)
}

/// Orders the entries, and sums those at one position.
pub fn merged<T: Number>(
    shape: [usize; 2],
    positions: Expr<u64>,
    values: Expr<T>,
) -> Result<(Pattern, Array<T>)> {
    let order = positions.argsort()?;
    let (mut positions, mut values) =
        (positions.take(&order)?.eval()?, values.take(&order)?.eval()?);
    drop(order);
    let differs = positions.diff(0, 1).not_equal(0);
    if !differs.all()?.item()? {
        let end = Expr::full(values.device(), 1, true);
        let (is_first, is_last) =
            (concatenate(0, [&end, &differs])?, concatenate(0, [&differs, &end])?);
        let sums = values.cumsum(Segmented(0, is_first))?.compress(&is_last)?;
        (positions, values) =
            (positions.compress(&is_last)?, Expr::new(sums.graph.cast(T::DTYPE)).eval()?);
    }
    Ok((from_positions(shape, &positions)?, values))
}
