//! Bluestein's method, which makes a transform of any length from a convolution with a chirp.

use clarray_core::engine::transform;
use clarray_core::error::Result;
use clarray_core::ir::BinaryOp::{Add, Sub};

use super::short;
use super::split::Split;
use super::steps::Roots;
use crate::tensor::Tensor;

/// The least of a few lengths that serve for all, so that there are few programs.
fn fast_len(least: usize) -> usize {
    let all = [4, 5, 6].map(|factor| factor * least.div_ceil(factor).next_power_of_two());
    all.into_iter().min().expect("there are three")
}

/// The split of such a length, unless one pass takes it.
fn split(x: &Tensor, len: usize) -> Option<Split> {
    x.radices(len).map_or_else(|| Split::of(len, x), |_| None)
}

/// The transform of such a length with an axis for each pass. It is not transposed, which a convolution can do without.
fn spectrum(x: &Tensor, back: usize, len: usize) -> Result<Tensor> {
    match split(x, len) {
        None => short::forward(x, back, len, len),
        Some(split) => {
            spectrum(&split.columns(x, back, short::forward, split.first)?, back, split.rest)
        }
    }
}

/// The first `count` elements of its unscaled inverse.
fn signal(spectrum: &Tensor, back: usize, len: usize, count: usize) -> Result<Tensor> {
    match split(spectrum, len) {
        None => spectrum.inverse(short::forward, back, len, count),
        Some(split) => {
            let rows = signal(spectrum, back, split.rest, split.rest)?.settled()?;
            split.columns_back(&rows, back, short::forward, count)
        }
    }
}

/// The first `count` elements of the circular convolution of length `len` with a vector, whose spectrum is kept.
fn convolved(
    x: &Tensor,
    [back, len, count]: [usize; 3],
    key: [usize; 4],
    vector: &dyn Fn() -> Result<Tensor>,
) -> Result<Tensor> {
    let make = || Ok(spectrum(&vector()?.copy()?, 1, len)?.scaled((len as f64).recip()).copy()?.0);
    let filter = Tensor(transform::table(x.device(), ("filter", x.complex_type(), key), &make)?);
    let all = spectrum(x, back, len)?;
    let own = &all.shape()[x.axis(back)..=all.axis(back)];
    signal(&all.turned(&filter.reshape(&[own, &vec![1; back - 1]].concat())?), back, len, count)
}

/// The first `count` elements of the unscaled transform of length `n`, for lines of at most `given` elements.
pub fn forward(x: &Tensor, back: usize, n: usize, [given, count]: [usize; 2]) -> Result<Tensor> {
    let [whole, half] = [given + count - 1, given.max(count)].map(fast_len);
    x.check_room(back, half)?;
    let exponent = &|k: usize| ((k as u128).pow(2) % (2 * n as u128)) as usize;
    let chirp = |back, len| -> Result<Tensor> {
        let roots =
            Roots { name: "chirp", shape: &[given.max(count)], order: 2 * n, step: 0, exponent };
        Ok(x.roots(back, roots)?.first(back, len))
    };
    // The filter on a circle is the sum of these: its start, and what comes before that at the end.
    let arcs = |len: usize, op| -> Result<Tensor> {
        let late = chirp(1, count)?.padded(1, [0, len - count])?;
        let early = chirp(1, given)?.narrow(1, 1..given).flip(1).padded(1, [len + 1 - given, 0])?;
        Ok(late.binary(op, &early).conj())
    };
    let chirped = x.turned(&chirp(back, x.len(back))?);
    let sums = if x.radices(whole).is_some() {
        convolved(&chirped, [back, whole, count], [n, given, count, 0], &|| arcs(whole, Add))?
    } else {
        // The even frequencies of the circle and then the odd ones, which takes half the memory.
        let turns = |back| x.powers(back, half, [0, 1, 2 * half]);
        let even =
            convolved(&chirped, [back, half, count], [n, given, count, 0], &|| arcs(half, Add))?;
        let even = if split(x, half).is_some() { even } else { even.settled()? };
        let turned = chirped.turned(&turns(back)?.first(back, x.len(back)));
        let vector = || Ok(arcs(half, Sub)?.turned(&turns(1)?));
        let odd = convolved(&turned, [back, half, count], [n, given, count, 1], &vector)?;
        (&even + &odd.turned(&turns(back)?.first(back, count).conj())).scaled(0.5)
    };
    sums.turned(&chirp(back, count)?).settled()
}
