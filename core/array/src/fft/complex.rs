//! The complex transform of any length, as passes of lengths that a kernel takes.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::DType;
use clarray_core::engine::rearrange::pending;
use clarray_core::engine::transform;
use clarray_core::error::Result;
use clarray_core::fourier::{Radices, plane_len};
use clarray_core::ir::Line;
use clarray_core::layout::Layout;
use clarray_core::lower::formulas;

use super::steps::Roots;
use crate::tensor::Tensor;

/// The longest lines of which a work-group holds enough to go across them at the speed of memory.
const ACROSS: usize = 2048;
/// The longest passes that are chosen if two cannot do.
const COMFORTABLE: usize = 1024;

/// The first `count` elements of the unscaled transform of length `n`. The lines have at most that many elements.
pub fn forward(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let (complex, most) = (x.cast(x.complex_type()), transform::most_points(x.0.dtype));
    let lies_across = || x.shape()[x.axis(back) + 1..].iter().product::<usize>() >= 4;
    match x.radices(n) {
        // It is pending, so that no pass of the caller's is taken for this transform's own.
        _ if n == 1 => pending(&complex.0, x.shape()).map(Tensor),
        Some(radices)
            if n > ACROSS
                && [x.len(back), count] == [n; 2]
                && lies_across()
                && x.device().info().kind != DeviceKind::Host =>
        {
            with_last_stage_apart(&complex, back, radices)
        }
        Some(radices) => complex.pass(back, (Line::Complex, radices), count),
        None => match first_pass(n, most) {
            Some(first) => Ok(in_two_steps(&x.padded(back, [0, n - x.len(back)])?, back, first)?
                .first(back, count)),
            None => by_convolution(x, back, n, count),
        },
    }
}

/// The same for the inverse.
pub fn inverse(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    Ok(forward(&x.with_parts_swapped(), back, n, count)?.with_parts_swapped())
}

/// Two passes that have the bits of one.
fn with_last_stage_apart(x: &Tensor, back: usize, radices: Radices) -> Result<Tensor> {
    let [radix, span] = radices.stages().last().expect("it has some");
    let earlier = forward(&x.split(back, span), back + 1, span, span)?.swapped(back);
    let table = transform::twiddles(x.device(), x.0.dtype, radices)?;
    let [re, im] = [0, plane_len(radix * span) as isize].map(|offset| {
        Tensor(table.view(Layout {
            offset,
            ..Layout::contiguous(&[&[radix, span], &vec![1; back - 1][..]].concat())
        }))
    });
    let turned = earlier.turned(&Tensor::of_complex(&formulas::FROM_PARTS, [&re, &im]));
    forward(&turned.unless(&earlier.is_at_either(back + 1, 0), &earlier), back + 1, radix, radix)?
        .merged(back)
}

/// The length of the first of several passes, if `n` is too long for one and its prime factors are not.
fn first_pass(n: usize, most: usize) -> Option<usize> {
    (n > most / 2).then_some(())?;
    let divisors = Vec::from_iter((2..=most / 2).filter(|&divisor| n.is_multiple_of(divisor)));
    let remove = |rest: usize, &divisor: &usize| {
        std::iter::successors(Some(rest), |rest| {
            rest.is_multiple_of(divisor).then(|| rest / divisor)
        })
        .last()
        .unwrap_or(rest)
    };
    (divisors.iter().fold(n, remove) == 1).then_some(())?;
    let passes = if n <= ACROSS * ACROSS { 2 } else { (n - 1).ilog(COMFORTABLE) + 1 };
    let distance = |&divisor: &usize| {
        let power = (divisor as u128).pow(passes);
        (power.max(n as u128) << 16) / power.min(n as u128)
    };
    divisors.into_iter().min_by_key(distance)
}

/// Cooley and Tukey's split, into transforms of length `first` and of the rest. The twiddles between them
/// are products from two small tables.
fn in_two_steps(x: &Tensor, back: usize, first: usize) -> Result<Tensor> {
    let (n, rest) = (x.len(back), x.len(back) / first);
    x.check_room(back, n)?;
    let high = (1..=rest.isqrt()).rfind(|&high| rest.is_multiple_of(high)).unwrap_or(1);
    let low = rest / high;
    let table = |shape: &[usize], count: usize, step: usize| {
        x.roots(
            back,
            Roots {
                name: "steps",
                shape,
                order: n,
                step,
                exponent: &|at| at / count * (at % count) * step,
            },
        )
    };
    let twiddles = table(&[first, high, 1], high, low)?.turned(&table(&[first, 1, low], low, 1)?);
    let columns = forward(&x.split(back, first).split(back, high), back + 2, first, first)?;
    let rows = columns.turned(&twiddles).settled()?.merged(back)?.swapped(back);
    forward(&rows, back + 1, rest, rest)?.settled()?.merged(back)
}

/// Bluestein's method, which makes a transform of any length from a convolution with a chirp.
fn by_convolution(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    // Few lengths serve for all, and so few programs.
    let long = [4, 5, 6]
        .map(|factor| factor * (2 * n - 1).div_ceil(factor).next_power_of_two())
        .into_iter()
        .min();
    let (long, dtype): (usize, DType) = (long.expect("there are three"), x.complex_type());
    x.check_room(back, long)?;
    let exponent = &|k: usize| ((k as u128).pow(2) % (2 * n as u128)) as usize;
    let chirp =
        |back| x.roots(back, Roots { name: "chirp", shape: &[n], order: 2 * n, step: 0, exponent });
    let filter = transform::table(x.device(), ("filter", dtype, [n, 0, 0, 0]), &|| {
        let half = chirp(1)?.conj();
        let whole = Tensor::join(
            1,
            &[&half, &half.narrow(1, 1..n).flip(1).padded(1, [long + 1 - 2 * n, 0])?],
        )?;
        Ok(forward(&whole.copy()?, 1, long, long)?.scaled((long as f64).recip()).copy()?.0)
    })?;
    let filter = Tensor(filter).reshape(&[&[long], &vec![1; back - 1][..]].concat())?;
    let spectrum = forward(&x.turned(&chirp(back)?.first(back, x.len(back))), back, long, long)?;
    inverse(&spectrum.turned(&filter), back, long, count)?
        .turned(&chirp(back)?.first(back, count))
        .settled()
}
