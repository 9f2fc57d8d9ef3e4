//! Fourier, cosine and sine transforms.

use clarray::Result;
use clarray::fft::{self, Mode, Norm, Options};

use super::{near, vector};

#[test]
fn each_has_an_inverse() -> Result<()> {
    let (want, ortho) = ([1.0, 2.0, 4.0, 8.0], Norm::Ortho);
    let (x, options) = (vector(&want), Options::new().norm(Norm::Forward).lengths(4));
    near(x.fft(0)?.ifft(-1)?.re(), &want);
    near(x.fft_with(0, options.clone())?.ifft_with(0, options)?.re(), &want);
    near(x.rfft(0)?.irfft(0, 4)?, &want);
    near(x.rfft_with(0, Norm::Backward)?.irfft_with(0, 4, Norm::Backward)?, &want);
    near(x.ihfft(0)?.hfft(0, 4)?, &want);
    near(x.ihfft_with(0, ortho)?.hfft_with(0, 4, ortho)?, &want);
    near(x.dct(0, 2)?.idct(0, 2)?.dst(0, 1)?.idst(0, 1)?, &want);
    near(x.dct_with(0, 4, ortho)?.idct_with(0, 4, ortho)?, &want);
    near(x.dst_with(0, 3, ortho)?.idst_with(0, 3, ortho)?, &want);
    near(x.fftshift(0)?.ifftshift(0)?, &want);
    Ok(())
}

#[test]
fn frequencies_and_convolutions() -> Result<()> {
    let (x, w) = (&vector(&[1.0, 2.0, 4.0]), &vector(&[1.0, 10.0]));
    near(fft::fftfreq(x.device(), 2, 1.0) + fft::rfftfreq(x.device(), 2, 0.5), &[0.0, 0.5]);
    assert_eq!(fft::next_fast_len(13), 14);
    near(fft::convolve(x, w, Mode::Full)?, &[1.0, 12.0, 24.0, 40.0]);
    near(fft::convolve(x, w, Mode::Same)?, &[1.0, 12.0, 24.0]);
    near(fft::correlate(x, w, Mode::Valid)?, &[21.0, 42.0]);
    Ok(())
}

/// A process can start MPI only once, and the programs of 0.1 do, so this one is only compiled.
#[cfg(feature = "mpi")]
const _: fn(&clarray::mpi::Ranks) -> Result<Option<clarray::Array<f32>>> = |ranks| {
    ranks.ifft(ranks.fft(ranks.transpose(vector(&[1.0f32]))?)?)?;
    ranks.receive_timeout(0, std::time::Duration::ZERO)
};
