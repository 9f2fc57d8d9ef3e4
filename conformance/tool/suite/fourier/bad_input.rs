//! What a transform refuses, and where a NaN goes.

use clarray::Result;
use clarray::fft::{self, Mode, Options};
use clarray::prelude::*;
use clarray_conformance::subject::device;

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: [&str; 2]) {
    let (error, place) =
        (result.err().expect("it is an error").to_string(), std::panic::Location::caller());
    let line = format!("{}:{}", place.file(), place.line());
    assert!(words.into_iter().chain([&*line]).all(|part| error.contains(part)), "{error}");
}

#[apply(check)]
fn a_mistake_is_named_with_the_shape_and_the_callers_line() -> Result<()> {
    let [x, empty, row] =
        [[3, 4], [3, 0], [1, 6]].map(|shape| Expr::full(&device(), shape, 1.0f32));
    let lengths = |lengths: &[usize]| Options::new().lengths(lengths);
    assert_refused(x.fft(2), ["[3, 4]", "axis 2 is out of range"]);
    assert_refused(x.fftshift(2), ["[3, 4]", "axis 2 is out of range"]);
    assert_refused(x.ifft([1, 1]), ["[3, 4]", "twice"]);
    assert_refused(x.rfft([0usize; 0]), ["[3, 4]", "no axis"]);
    assert_refused(empty.fft(1), ["[3, 0]", "no points"]);
    assert_refused(x.fft_with(1, lengths(&[0])), ["[3, 4]", "no points"]);
    assert_refused(x.fft_with(1, lengths(&[2, 2])), ["[3, 4]", "[2, 2]"]);
    assert_refused(x.irfft(1, 8), ["[3, 4]", "spectrum of 8"]);
    assert_refused(row.hfft(0, 0), ["[1, 6]", "spectrum of 0"]);
    assert_refused(x.dct(1, 5), ["dct", "type is 5"]);
    assert_refused(row.idct(0, 1), ["[1, 6]", "two points"]);
    assert_refused(fft::convolve(&x, &empty, Mode::Full), ["[3, 0]", "no points"]);
    assert_refused(fft::convolve(&x, x.at(s![0]), Mode::Same), ["[3, 4]", "[4]"]);
    assert_refused(fft::correlate(&x, x.t(), Mode::Valid), ["[3, 4]", "[4, 3]"]);
    assert_refused(fft::fftfreq(&device(), 4, 0.0f32).eval(), ["fftfreq", "0 apart"]);
    for huge in [usize::MAX, 1 << 45, (1 << 45) + 59] {
        let error = x.fft_with(1, lengths(&[huge])).and_then(|it| it.eval()).unwrap_err();
        assert!(
            matches!(error, clarray::Error::TooLarge { .. } | clarray::Error::OutOfMemory { .. }),
            "{error}"
        );
    }
    Ok(())
}

#[apply(check)]
fn an_empty_batch_is_empty_and_an_empty_line_can_be_padded() -> Result<()> {
    let none = Expr::full(&device(), [0, 4], 1.0f32);
    assert_eq!((none.rfft(1)?.shape(), none.irfft(1, 7)?.shape()), (&[0, 3][..], &[0, 7][..]));
    assert_eq!(none.fft_with(0, Options::new().lengths(2))?.to_vec()?, [Complex32::ZERO; 8]);
    Ok(())
}

#[apply(check)]
fn a_nan_spoils_its_own_line_and_no_other() -> Result<()> {
    for (n, axis) in [(12, 0), (12, 1), (17, 1)] {
        let mut x = Array::<f32>::ones(&device(), [n, n])?;
        x.assign_at(s![3, 3], f32::NAN)?;
        let want = Vec::from_iter((0..n).map(|line| line == 3));
        for spoilt in [x.fft(axis)?.is_nan(), x.rfft(axis)?.eval()?.irfft(axis, n)?.is_nan()] {
            assert_eq!(spoilt.any_axis(axis)?.to_vec()?, want);
        }
    }
    Ok(())
}
