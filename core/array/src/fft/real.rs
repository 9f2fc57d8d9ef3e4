//! The transform of reals, and its inverse. An even number of them are a complex transform of half the length.

use clarray_core::error::Result;
use clarray_core::ir::Line;
use clarray_core::lower::{formulas, transforms};

use super::complex;
use crate::tensor::Tensor;

/// Below this length, half the arithmetic is not worth a further pass.
const SHORT: usize = 128;

/// The first `count` elements of the unscaled spectrum of `n` reals, of which the lines have at most as many.
pub fn forward(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let half = n / 2;
    if let Some(radices) = x.radices(half).filter(|_| n.is_multiple_of(2)) {
        return x.pass(back, (Line::Real, radices), count);
    }
    if n % 2 == 1 || n < SHORT {
        return complex::forward(x, back, n, count);
    }
    let even = x.len(back).next_multiple_of(2);
    let pairs = x.padded(back, [0, even - x.len(back)])?.split(back, even / 2);
    let [re, im] = [0, 1].map(|part| pairs.narrow(back, part..part + 1).without_axis(back));
    let points =
        complex::forward(&Tensor::of_complex(&formulas::FROM_PARTS, [&re, &im]), back, half, half)?;
    let points = Tensor(points.0.in_memory()?);
    let own = Tensor::join(back, &[&points, &points.first(back, 1)])?;
    let operands = [own.clone(), own.flip(back), x.powers(back, half + 1, [0, 1, n])?]
        .map(|it| it.first(back, count));
    Ok(Tensor::of_complex(&transforms::UNFOLD, operands.each_ref()))
}

/// The first `count` of the `n` reals that have a spectrum, times `n`. What the spectrum lacks is zero.
pub fn inverse(spectrum: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let (spectrum, half) = (spectrum.cast(spectrum.complex_type()), n / 2);
    if let Some(radices) = spectrum.radices(half).filter(|_| n.is_multiple_of(2)) {
        return spectrum.pass(back, (Line::Spectrum, radices), count);
    }
    let last = if n % 2 == 1 { 0 } else { half };
    let with_real_ends = |it: &Tensor| it.unless(&it.is_at_either(back, last), &it.re());
    if n % 2 == 1 || n < SHORT {
        // Each other element stands for its mirror image too.
        return Ok(complex::inverse(
            &with_real_ends(&spectrum).weighted(back, last, [1.0, 2.0]),
            back,
            n,
            count,
        )?
        .re());
    }
    let whole = with_real_ends(&spectrum.padded(back, [0, half + 1 - spectrum.len(back)])?);
    let operands = [whole.clone(), whole.flip(back), whole.powers(back, half + 1, [0, 1, n])?]
        .map(|it| it.first(back, half));
    let points = complex::forward(
        &Tensor::of_complex(&transforms::FOLD, operands.each_ref()),
        back,
        half,
        half,
    )?;
    let [even, odd] = [points.im(), points.re()].map(|it| it.with_axis(back));
    Ok(Tensor::join(back, &[&even, &odd])?.merged(back)?.first(back, count))
}
