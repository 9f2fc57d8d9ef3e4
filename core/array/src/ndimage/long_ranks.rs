//! An element of some rank in each long window along one axis, in a time that does not depend on the window.
//!
//! The elements of a line are numbered in sorted order. Those numbers are then split by each of their bits in turn, and keep
//! their order otherwise, as in a wavelet matrix. So the ones of a window that may still be the answer always lie side by side.

use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::sort::{Gives, sort};
use clarray_core::engine::{Graph, copy};
use clarray_core::error::Result;
use clarray_core::few;
use clarray_core::ir::Val;
use clarray_core::shape::{Dims, product};

use super::combine::{key, key_type};
use super::image::{Image, Reader};
use super::window::Pass;
use crate::algorithms::WithInitial;
use crate::expr::{Lookup, eval_all};
use crate::routine::{self, word};
use crate::tensor::Tensor;
use crate::types::{Array, Expr};

pub fn by_numbers(image: &Image, pass: &Pass, axis: usize, rank: usize) -> Result<Graph> {
    let (rank_of_image, side, len) = (image.shape().len(), pass.sides[axis], image.shape()[axis]);
    let axes = Dims::from_iter((0..rank_of_image).filter(|&own| own != axis).chain([axis]));
    let shape = Dims::from_iter(axes.iter().map(|&own| image.shape()[own]));
    let place_of = |own: usize| axes.iter().position(|&it| it == own).expect("it has every axis");

    let (mut grown, source) = (shape.clone(), image.source()?);
    grown[rank_of_image - 1] += side - 1;
    let padded = |dtype: DType, change: for<'k> fn(Val<'k>) -> Val<'k>| {
        let lines = routine::fill(image.operation, image.device(), dtype, &grown, &|k| {
            let reader = Reader::new(k, image, &source, Prim::U64);
            let place = |own: usize| {
                let at =
                    k.coordinate(place_of(own)).single() - word(k, Prim::U64, pass.before[own]);
                reader.place(own, at, pass.reach(image, own))
            };
            few![change(reader.read(&Vec::from_iter((0..rank_of_image).map(place)))[0])]
        })?;
        Tensor(lines).reshape(&[product(&shape) / len, len + side - 1]).map(|lines| lines.0)
    };
    let (dtype, keys) = (image.graph.dtype, DType::Prim(key_type(image.graph.dtype.part())));
    let order = Array::<u64>::new(sort(&padded(keys, key)?, &[1], false, Gives::Positions)?);
    let lines = padded(dtype, |element| element)?;
    let found = order.take_along_axis(1, numbers_of_rank(&order, side, rank)?)?;
    let values = Lookup::along(image.operation, &lines, 1, found.graph)?.take(&lines)?;
    let values = Tensor(copy(image.device(), values.shape(), &values)?).reshape(&shape)?;
    Ok(values.view(|all| all.select_axes((0..rank_of_image).map(place_of))).0)
}

/// For each window of `side` in a row, the place in `order` of its element of some rank.
fn numbers_of_rank(order: &Array<u64>, side: usize, rank: usize) -> Result<Array<u32>> {
    let (device, all @ [rows, len]) = (order.device(), [order.shape()[0], order.shape()[1]]);
    let (columns, windows) =
        (|shape| Expr::indices(device, shape, 1).cast::<u32>(), [rows, len + 1 - side]);
    let mut numbers = Array::<u32>::zeros(device, all)?;
    numbers.put_along_axis(1, order, columns(all))?;
    let [mut start, mut end, mut rank] = eval_all([
        columns(windows),
        columns(windows) + side as u32,
        Expr::full(device, windows, rank as u32),
    ])?;
    for bit in (0..=len.ilog2()).rev().map(|bit| 1u32 << bit) {
        let is_low = (&numbers & bit).equal(0u32);
        let lows = is_low.cast::<u32>().wrapping_cumsum(WithInitial(1))?;
        // Where what stood at some place goes, from the low numbers before that.
        let moved = |place: Expr<u32>, before: Expr<u32>, is_low: &Expr<bool>| {
            is_low.select(&before, lows.at(ndarray::s![.., -1..]) + place - &before)
        };
        let [first, last] = [lows.take_along_axis(1, &start)?, lows.take_along_axis(1, &end)?];
        let (count, mut next) = (&last - &first, Array::<u32>::zeros(device, all)?);
        let stays = rank.less(&count);
        [start, end, rank] = eval_all([
            moved(start.into(), first.into(), &stays),
            moved(end.into(), last.into(), &stays),
            stays.select(&rank, &rank - count),
        ])?;
        next.put_along_axis(
            1,
            moved(columns(all), lows.at(ndarray::s![.., ..-1]), &is_low),
            &numbers,
        )?;
        numbers = next;
    }
    numbers.take_along_axis(1, start)
}
