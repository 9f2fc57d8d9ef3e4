//! Shapes, scales, shifts and convolutions are NumPy's and SciPy's.

use clarray::Result;
use clarray::fft::{self, Mode, Norm, Options};
use clarray::prelude::*;
use clarray_conformance::model::fourier::sums;
use clarray_conformance::subject::device;

use super::signals::*;

#[apply(check)]
fn each_norm_divides_its_own_direction() -> Result<()> {
    let ones = Array::<Complex32>::ones(&device(), [4, 4])?;
    for (norm, want) in
        [(Norm::Backward, [16.0, 1.0]), (Norm::Ortho, [4.0, 4.0]), (Norm::Forward, [1.0, 16.0])]
    {
        let both = [ones.fft_with([0, 1], norm)?, ones.ifft_with([1, 0], norm)?];
        assert_eq!(both.map(|it| it.to_vec().unwrap()[0].re), want, "{norm:?}");
    }
    Ok(())
}

#[apply(check)]
fn lines_are_cut_or_padded_to_a_length() -> Result<()> {
    let x = real(&signal(&[3, 9], 1));
    let array = upload::<f32>(&device(), &x)?;
    for n in [6, 20, 19, 134].into_iter().chain((!is_simulator()).then_some(9000)) {
        let (cut, options) =
            (x.slice(s![.., ..n.min(9)]).into_dyn().to_owned(), Options::new().lengths(n));
        for (got, len) in
            [(array.fft_with(1, options.clone())?, n), (array.rfft_with(1, options)?, n / 2 + 1)]
        {
            assert_eq!(got.shape(), [3, len]);
            assert_transform::<f32>(
                &format!("{len} of {n}"),
                [&cut, &read(&got)?],
                (1, n, -1),
                BOUND,
            );
        }
    }
    Ok(())
}

#[apply(check)]
fn the_real_axis_is_the_one_that_is_named_last() -> Result<()> {
    let x = real(&signal(&[6, 2, 5], 2));
    let array = upload::<f32>(&device(), &x)?;
    let whole = array.fft([0, 2])?;
    for (axes, half) in [([0, 2], whole.slice(s![.., .., ..3])?), ([2, 0], whole.slice(s![..4])?)] {
        let spectrum = array.rfft(axes)?;
        assert_close::<f32>("rfft", &read(&spectrum)?, &read(&half)?, BOUND);
        assert_close::<f32>("irfft", &read(&spectrum.irfft(axes, x.shape()[axes[1]])?)?, &x, BOUND);
    }
    Ok(())
}

#[apply(check)]
fn a_spectrums_ends_count_as_real_and_what_it_lacks_as_zero() -> Result<()> {
    for (n, given) in [(2, 2), (7, 4), (12, 7), (12, 3), (34, 18), (134, 68), (134, 5)] {
        let x = signal(&[given], n);
        let twice =
            |(k, z): (usize, &Complex64)| if 2 * k % n == 0 { z.re.into() } else { z * 2.0 };
        let weighted = Vec::from_iter(x.iter().enumerate().map(twice));
        let (array, options) =
            (upload::<Complex32>(&device(), &x)?, Options::new().lengths(n / 2 + 1));
        let [forward, inverse] = [
            array.hfft_with(0, n, options.clone())?,
            array.irfft_with(0, n, options.norm(Norm::Forward))?,
        ];
        for (got, step) in [(forward, 1), (inverse, n - 1)] {
            let want =
                ndarray::Array1::from(sums(&weighted, n, 0..n, |j, k| j * k * step)).into_dyn();
            assert_close::<f32>(&format!("{n} from {given}"), &read(&got)?, &real(&want), BOUND);
        }
    }
    Ok(())
}

#[apply(check)]
fn frequencies_and_shifts_put_zero_in_the_middle() -> Result<()> {
    for n in 1..=6i32 {
        let centred = fft::fftfreq(&device(), n as usize, 0.5 / n as f32).fftshift(0)?;
        assert_eq!(
            centred.round().to_vec()?,
            Vec::from_iter((0..n).map(|k| 2.0 * (k - n / 2) as f32))
        );
        assert_eq!(fft::rfftfreq(&device(), n as usize, 1.0f32).shape()?, [n as usize / 2 + 1]);
    }
    let grid = Array::arange(&device(), 0, 6, 1)?.reshape([2, 3])?;
    assert_eq!(grid.fftshift([0, 1])?.to_vec()?, [5, 3, 4, 2, 0, 1]);
    assert_eq!(grid.fftshift([0, 1])?.ifftshift([0, 1])?.to_vec()?, grid.to_vec()?);
    Ok(())
}

#[apply(check)]
fn the_next_fast_length_is_the_least_with_small_factors() {
    let is_smooth = |&n: &usize| {
        (2..=11)
            .fold(n, |rest, p| (0..14).fold(rest, |it, _| if it % p == 0 { it / p } else { it }))
            == 1
    };
    (1..3000).for_each(|n| assert_eq!(Some(fft::next_fast_len(n)), (n..).find(is_smooth)));
    assert_eq!(fft::next_fast_len(usize::MAX - 9), usize::MAX);
}

#[apply(check)]
fn convolutions_are_their_sums_in_each_mode() -> Result<()> {
    for (shapes, is_complex) in [
        ([[5, 7], [2, 4]], false),
        ([[1, 3], [3, 6]], false),
        ([[2, 1], [1, 7]], false),
        ([[15, 12], [13, 10]], false),
        ([[1, 130], [3, 133]], false),
        ([[4, 1], [3, 2]], true),
    ] {
        let [a, b] = shapes
            .map(|shape| signal(&shape, shape[1]))
            .map(|it| if is_complex { it } else { real(&it) });
        let mut full = Signal::zeros(&[0, 1].map(|axis| shapes[0][axis] + shapes[1][axis] - 1)[..]);
        for ((i, x), (j, y)) in
            a.indexed_iter().flat_map(|x| b.indexed_iter().map(move |y| (x.clone(), y)))
        {
            full[[i[0] + j[0], i[1] + j[1]]] += x * y;
        }
        let reversed = b.slice(s![..;-1, ..;-1]).mapv(|z| z.conj()).into_dyn();
        for mode in [Mode::Full, Mode::Same, Mode::Valid] {
            let want = full.slice_each_axis(|axis| {
                let [own, other] = shapes.map(|shape| shape[axis.axis.0]);
                let len = [axis.len, own, own.abs_diff(other) + 1][mode as usize];
                ((axis.len - len) / 2..(axis.len - len) / 2 + len).into()
            });
            let got = match is_complex {
                true => read(&fft::correlate(
                    upload::<Complex32>(&device(), &a)?,
                    upload::<Complex32>(&device(), &reversed)?,
                    mode,
                )?),
                false => read(&fft::convolve(
                    upload::<f32>(&device(), &a)?,
                    upload::<f32>(&device(), &b)?,
                    mode,
                )?),
            };
            assert_close::<f32>(&format!("{mode:?} of {shapes:?}"), &got?, &want.to_owned(), BOUND);
        }
    }
    Ok(())
}
