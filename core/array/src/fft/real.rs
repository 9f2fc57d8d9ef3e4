//! The transform of reals, and its inverse. An even number of them are a complex transform of half the length.
//! An odd number go without the conjugate half of their first step's results.

use clarray_core::engine::rearrange::stretch;
use clarray_core::engine::{Node, Stretch};
use clarray_core::error::Result;
use clarray_core::fourier::Radices;
use clarray_core::ir::{Line, Rule};
use clarray_core::lower::transforms;

use super::split::Split;
use super::{chirp, complex};
use crate::tensor::Tensor;

/// Below this length, half the arithmetic is not worth a further pass.
const SHORT: usize = 128;

/// What takes `n` reals in one pass, if anything does.
fn one_pass(x: &Tensor, n: usize) -> Option<(Line, Radices)> {
    match n % 2 {
        0 => Some((Line::Real, x.radices(n / 2)?)),
        _ => Some((Line::OddReal, x.radices(n)?.reversed())),
    }
}

/// The first `count` elements of the unscaled spectrum of `n` reals, of which the lines have at most as many.
pub fn forward(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let half = n / 2;
    if let Some(kind) = one_pass(x, n) {
        return x.pass(back, kind, count);
    }
    if n % 2 == 1
        && let Some(split) = Split::of(n, x)
    {
        return Ok(in_two_steps(x, back, split)?.first(back, count));
    }
    if n % 2 == 1 || n < SHORT {
        return complex::forward(x, back, n, count);
    }
    let pairs = x.padded(back, [0, x.len(back) % 2])?;
    let pairs = Tensor::from_parts([&pairs.alternate(back, 0), &pairs.alternate(back, 1)]);
    let points = Tensor(complex::forward(&pairs, back, half, half)?.0.in_memory()?);
    let wrap = Stretch::new(points.axis(back), Rule::Wrap, half, half + 1, 0);
    let own = match stretch(&points.0, &[wrap], None)? {
        Some(own) => Tensor(own),
        None => Tensor::join(back, &[&points, &points.first(back, 1)])?,
    };
    let operands = [own.clone(), own.flip(back), x.powers(back, half + 1, [0, 1, n])?]
        .map(|it| it.first(back, count));
    Ok(Tensor::of_complex(&transforms::UNFOLD, operands.each_ref()))
}

/// Half of the spectrum of an odd number of reals. As a matrix, it has the conjugates of the other half in
/// the columns that are not computed.
fn in_two_steps(x: &Tensor, back: usize, split: Split) -> Result<Tensor> {
    let (width, kept, rows) = (split.first, split.first / 2 + 1, split.rest / 2);
    let all = complex::rows(&split.columns(x, back, forward, kept)?, back)?.eval()?;
    let shape = x.shape_with(back, rows * width + kept);
    let half = Tensor(Node::allocate(x.device(), all.0.dtype, &shape)?);
    let matrix = half.first(back, rows * width).split(back, rows);
    matrix.first(back, kept).assign(&all.first(back + 1, rows))?;
    let mirrored = all.flip(back + 1).first(back + 1, rows).narrow(back, 1..kept).flip(back);
    matrix.narrow(back, kept..width).assign(&mirrored.conj())?;
    let last = all.narrow(back + 1, rows..rows + 1).without_axis(back + 1);
    half.narrow(back, rows * width..half.len(back)).assign(&last).map(|()| half)
}

/// The first `count` of the `n` reals that have a spectrum, times `n`. What the spectrum lacks is zero.
pub fn inverse(spectrum: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let (spectrum, half) = (spectrum.cast(spectrum.complex_type()), n / 2);
    if let Some((line, radices)) = one_pass(&spectrum, n) {
        return spectrum.pass(back, (line.transformed(), radices), count);
    }
    let last = if n % 2 == 1 { 0 } else { half };
    let whole = spectrum.padded(back, [0, half + 1 - spectrum.len(back)])?;
    let whole = whole.unless(&whole.is_at_either(back, last), &whole.re());
    if n % 2 == 1 && Split::of(n, &whole).is_some() {
        // Hartley's transform is its own inverse.
        let hartley = |it: &Tensor| {
            (&it.re() - &it.im()).with_reversed(back, &(&it.re() + &it.im()), 1..half + 1)
        };
        return Ok(hartley(&forward(&hartley(&whole)?, back, n, half + 1)?)?.first(back, count));
    }
    if n % 2 == 1 || n < SHORT {
        // Each other element stands for its mirror image too.
        let doubled = whole.weighted(back, last, [1.0, 2.0]).with_parts_swapped();
        return Ok(match n {
            1 | 2 => complex::forward(&doubled, back, n, count),
            _ => chirp::forward(&doubled, back, n, [half + 1, count]),
        }?
        .im());
    }
    let operands = [whole.clone(), whole.flip(back), whole.powers(back, half + 1, [0, 1, n])?]
        .map(|it| it.first(back, half));
    let points = Tensor::of_complex(&transforms::FOLD, operands.each_ref());
    let points = complex::forward(&points, back, half, half)?;
    Ok(Tensor::interleaved(back, [&points.im(), &points.re()])?.first(back, count))
}
