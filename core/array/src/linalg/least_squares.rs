//! Linear least squares.

use clarray_core::engine::dense::BLOCK;
use clarray_core::engine::product::PIECE;
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::Fold;

use super::checks::{Sides, any_of_each};
use super::decompose::{decomposed, in_order, negligible};
use super::qr;
use super::triangular::Triangle;
use crate::algorithms::Philox;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::operands::{Common, pair};
use crate::promote::Promote;
use crate::tensor::Tensor;
use crate::types::Array;

/// How far the weight of a column that depends on no others may be from the greatest of those that do.
const SPREAD: f64 = 16.0;

/// What each column's length counts for in the shortest solution, as a column of at most about 1.
///
/// The unknown of a column that depends on no others is the same whatever it counts for. If that were far from
/// the rest, rounding errors would seem to be a way to shorten the solution.
fn weights(kept: &Tensor, lengths: &Tensor, share: f64) -> Result<Tensor> {
    // The null space has no part along such a column. A few vectors with no pattern show that, in little memory.
    let probes = Philox::new(0).uniform::<f32>(kept.device(), [kept.len(1), 4]) - 0.5;
    let probes = Tensor(probes.graph).cast(kept.0.dtype).eval()?;
    let parts =
        (&probes - &kept.h().matmul(&kept.matmul(&probes)?)?).reduce(Fold::Norm, &[1], false)?;
    let is_independent = parts.with_axis(2).compare(BinaryOp::LessEqual, &kept.real(share / 2.0));
    let longest = lengths.masked(&is_independent, 0.0).reduce(Fold::Max, &[1], true)?;
    let weights = lengths / &longest.masked(&longest.is_zero(), 1.0);
    let near = weights
        .binary(BinaryOp::Min, &kept.real(SPREAD))
        .binary(BinaryOp::Max, &kept.real(1.0 / SPREAD));
    Ok(weights.unless(&is_independent, &near).eval()?.t())
}

/// The shortest solution of `(unit * lengths) x = c`, times those lengths, and whether each matrix has lost a singular value.
fn shortest(unit: &Tensor, lengths: &Tensor, c: &Tensor, share: f64) -> Result<[Tensor; 2]> {
    let [u, values, vt] = decomposed(unit)?;
    let is_lost = negligible(&values, share)?.eval()?;
    let kept = vt.masked(&is_lost.with_axis(1), 0.0).eval()?;
    let weights = weights(&kept, lengths, share)?;
    // What is left of the system says that `kept` times the result is `y`.
    let y = (&u.h().matmul(c)? / &values.with_axis(1)).masked(&is_lost.with_axis(1), 0.0).eval()?;
    // Reflections keep the digits of small rows if the large ones come first.
    let [_, order] = in_order(&weights.without_axis(1), true)?;
    let [q, r] = qr::both(&(&kept.h() * &weights).take_rows(&order)?)?;
    let r = r.unless(&is_lost.with_axis(1), &r.identity()).copy()?;
    let [_, back] = in_order(&order.without_axis(1), false)?;
    let solution = |y: &Tensor| {
        let parts = y.copy()?;
        Triangle::Lower.divide(&r.t(), true, &parts)?;
        (&q.matmul(&parts)?.take_rows(&back)? * &weights).eval()
    };
    let rest = |x: &Tensor| kept.matmul(x).map(|part| &y - &part);
    let first = solution(&y)?;
    let least = (&first + &solution(&rest(&first)?)?).eval()?;
    // If dependent columns differ too much in length, that fits badly. Then the shortest for lengths of 1 stands in.
    let size = |columns: &Tensor| columns.reduce(Fold::Norm, &[2], true);
    let error = &size(&rest(&least)?)? + &(&size(&least)? * &y.real(y.epsilon()));
    let fits = error.compare(BinaryOp::LessEqual, &(&size(&y)? * &y.real(y.epsilon().sqrt())));
    Ok([kept.h().matmul(&y)?.unless(&fits, &least), any_of_each(&is_lost)?])
}

#[track_caller]
fn solve([a, b]: [Tensor; 2]) -> Result<Tensor> {
    let sides = Sides::new("lstsq", &a, &b)?;
    let ([rows, n], count) = (a.sides(), sides.b.sides()[1]);
    let (stack, problems) = (sides.b.stack(), sides.b.stack().iter().product::<usize>());
    if problems > 1 && a.stack().iter().all(|&len| len == 1) {
        // One matrix is factored once, with all its right-hand sides as columns.
        let columns = sides
            .b
            .reshape(&[problems, rows, count])?
            .swapped(2)
            .reshape(&[rows, problems * count])?;
        let x = solve([a.reshape(&[rows, n])?, columns])?.reshape(&[n, problems, count])?;
        return Ok(sides.answer(x.swapped(2).reshape(&[stack, &[n, count]].concat())?));
    }
    let a = a.broadcast(&[sides.b.stack(), &[rows, n]].concat());
    if a.0.layout.is_empty() || count == 0 {
        return Ok(sides.answer(a.t().matmul(&sides.b)?));
    }
    let both = qr::thin(&Tensor::join(1, &[&a, &sides.b])?, rows.min(n), false)?.1.copy()?;
    let (r, c) = (both.columns(0..n), both.columns(n..n + count));
    // The rank is that of the columns at unit length, so it does not depend on their units.
    let lengths = r.reduce(Fold::Norm, &[2], true)?.eval()?;
    let divisors = lengths.masked(&lengths.is_zero(), f64::INFINITY);
    // Columns after the first block have been through the chains of a product, whose errors add up if the terms are alike.
    let chain = if n > BLOCK { rows.min(PIECE) } else { 0 };
    let share = a.epsilon() * (16.0 + 2.0 * (n as f64).sqrt() + chain as f64 / 2.0);
    let unit = (&r / &divisors).copy()?;
    if rows < n {
        return Ok(sides.answer(&shortest(&unit, &lengths, &c, share)?[0] / &divisors.t()));
    }
    let (x, inverse) = (c.copy()?, unit.identity().copy()?);
    Triangle::Upper.divide(&r, false, &x)?;
    Triangle::Upper.divide(&unit, false, &inverse)?;
    // This bound on the condition number spares most problems their singular values.
    let bound = &inverse.reduce(Fold::Norm, &[1, 2], false)? * &a.real(share * (n as f64).sqrt());
    if !bound.compare(BinaryOp::Less, &a.real(1.0)).unary(UnaryOp::Not).any()? {
        return Ok(sides.answer(x));
    }
    let [least, is_deficient] = shortest(&unit, &lengths, &c, share)?;
    Ok(sides.answer(x.unless(&is_deficient.with_axis(1).with_axis(1), &(&least / &divisors.t()))))
}

/// The `x` that brings `a.matmul(x)` closest to `b`, and of several such the shortest. `b` is as in
/// [`solve`](super::solve).
///
/// Columns count as dependent only if they are so to rounding once each has length 1. So a badly scaled
/// problem, such as a polynomial of high degree, keeps all of them. It waits for the device to learn that. Where the shortest
/// solution would lose half the digits of the fit, it gives the shortest for such columns.
///
/// ```
/// # use clarray::{linalg, prelude::*};
/// # let device = clarray::default_device()?;
/// let a = Array::from_shape_slice(&device, [3, 2], &[1.0f32, 0.0, 1.0, 1.0, 1.0, 2.0])?;
/// let line = linalg::lstsq(&a, Array::from_slice(&device, &[1.0f32, 3.0, 5.0])?)?.to_vec()?;
/// assert!((line[0] - 1.0).abs() < 1e-5 && (line[1] - 2.0).abs() < 1e-5);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "least_squares")]
#[track_caller]
pub fn lstsq<A, B>(a: A, b: B) -> Result<Array<Common<A, B>>>
where
    A: ArrayLike<Elem: Promote<B::Elem, Output: Inexact>>,
    B: ArrayLike,
{
    solve(pair("lstsq", Common::<A, B>::DTYPE, a.graph(), b.graph())?)?.into_array()
}
