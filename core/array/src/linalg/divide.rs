//! The eigensystem of real tridiagonal matrices, by dividing and conquering.
//!
//! The halves of all the matrices of a level are one stack, so a level takes a few launches.

use clarray_core::dense::{MOST_ROOT_STEPS, ROOT_NOTES, ROOT_VALUE};
use clarray_core::engine::dense;
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, Secular};

use crate::tensor::Tensor;

/// More than any value of a matrix whose elements are below 2.
const BEYOND: f64 = 16.0;

/// The ascending values, and the vectors as columns if they are wanted. Each matrix is a row of `diagonals`, and the same
/// row of `couplings`, which is one shorter and not empty.
pub fn eigen(
    diagonals: &Tensor,
    couplings: &Tensor,
    wants_vectors: bool,
) -> Result<(Tensor, Option<Tensor>)> {
    let zero = diagonals.filled(&[diagonals.len(2), 1], 0.0)?;
    let after = Tensor::join(1, &[couplings, &zero])?.eval()?;
    let unit =
        diagonals.abs().binary(BinaryOp::Max, &after.abs()).with_axis(2).unit()?.without_axis(1);
    let after = (&after / &unit).eval()?;
    // Every coupling is torn out in the end, and takes its size from the diagonal on both sides.
    let before = Tensor::join(1, &[&zero, &after.columns(0..couplings.len(1))])?;
    let torn = (&(&(diagonals / &unit) - &after.abs()) - &before.abs()).copy()?;
    let (values, vectors) = conquer(&torn, &after, BEYOND, wants_vectors)?;
    Ok((&values * &unit, vectors))
}

/// The same for torn diagonals, whose values are all below `bound`. Both operands are in C order, and the last coupling is not used.
fn conquer(
    torn: &Tensor,
    couplings: &Tensor,
    bound: f64,
    wants_vectors: bool,
) -> Result<(Tensor, Option<Tensor>)> {
    let [count, n] = torn.sides();
    if n == 1 {
        return Ok((torn.clone(), Some(torn.filled(&[count, 1, 1], 1.0)?)));
    }
    if n % 2 == 1 {
        // One more element is coupled to nothing, and its value comes last.
        let padded = |it: Tensor, value: f64| {
            let pad = torn.filled(&[count, n + 1 - it.len(1)], value)?;
            Tensor::join(1, &[&it, &pad])?.eval()
        };
        let (torn, couplings) =
            (padded(torn.clone(), bound)?, padded(couplings.columns(0..n - 1), 0.0)?);
        let (values, vectors) = conquer(&torn, &couplings, bound + BEYOND, wants_vectors)?;
        return Ok((values.columns(0..n), vectors.map(|it| it.block(0..n, 0..n))));
    }
    let (half, halves) = (n / 2, |it: &Tensor| it.reshape(&[2 * count, n / 2]));
    let (values, vectors) = conquer(&halves(torn)?, &halves(couplings)?, bound, true)?;
    let (values, vectors) =
        (values.split(2, count), vectors.expect("they were wanted").split(3, count));
    // The last row of the first half's vectors, and the first of the second's.
    let ends = vectors.rows(half - 1..half).without_axis(2).view(|rows| {
        let mut ends = rows.clone();
        ends.strides[1] -= (half - 1) as isize * vectors.0.layout.strides[2];
        ends
    });
    let notes = torn.with_axis(1).working([n, ROOT_NOTES])?;
    notes.assign(&notes.index(2).cast(notes.0.dtype))?;
    let (all, own) = (&notes.with_axis(3).0, &notes.with_axis(2).0);
    let run = |step, operands: &[&_]| dense::run(DenseStep::Secular(step), operands, n);
    let [values, ends, coupling] =
        [values, ends, couplings.columns(half - 1..half).with_axis(1)].map(|it| it.with_axis(3).0);
    run(Secular::Pole, &[&values, &ends, &coupling, own])?;
    let steps = (dense::most_iterations(torn.device()) / (n + 3)).clamp(1, MOST_ROOT_STEPS);
    for _ in 0..MOST_ROOT_STEPS.div_ceil(steps) {
        run(Secular::Root(steps as u8), &[all, own])?;
    }
    run(Secular::Part, &[all, own])?;
    let values = notes.columns(ROOT_VALUE..ROOT_VALUE + 1).without_axis(1);
    if !wants_vectors {
        return Ok((values, None));
    }
    let mixtures = notes.working([n, n])?;
    run(Secular::Vector, &[all, own, &mixtures.t().with_axis(1).0])?;
    let vectors = vectors.matmul(&mixtures.split_rows(2))?;
    // Vectors often die away, and some processors are slow with subnormal numbers.
    let is_nothing =
        vectors.abs().compare(BinaryOp::Less, &vectors.real(vectors.epsilon().powi(2)));
    Ok((values, Some(vectors.masked(&is_nothing, 0.0).copy()?.reshape(&[count, n, n])?)))
}
