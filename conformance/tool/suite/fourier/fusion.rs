//! What runs in a transform's own kernel, that this changes no bit, and the memory that transforms take.

use clarray::fft::Options;
use clarray::prelude::*;
use clarray::{DeviceKind, Error, Result};
use clarray_conformance::subject::{device, isolated, reference};

use super::signals::*;
use crate::suite::launches::cost_of;

/// Checks the launches of a program. It is given a step that stores an array, or else leaves it as it is.
#[track_caller]
fn assert_fuses<T: Field>(
    device: &Device,
    launches: u64,
    program: impl Fn(&dyn Fn(Expr<Complex32>) -> Expr<Complex32>) -> Result<Expr<T>>,
) {
    let want = program(&|it| it.eval().unwrap().into()).unwrap().to_vec().unwrap();
    let mut got = Vec::new();
    let cost = cost_of(device, || got = program(&|it| it).unwrap().to_vec().unwrap());
    assert_eq!((cost.0, got), (launches, want));
}

#[apply(check)]
fn a_cast_a_window_padding_and_a_modulus_share_the_transforms_launch() -> Result<()> {
    let device = isolated(&device());
    let pixels =
        Array::from_shape_slice(&device, [3, 40], &Vec::from_iter((0..120u16).map(|it| it * it)))?;
    let window = upload::<f32>(&device, &signal(&[40], 1))?;
    assert_fuses(&device, 1, |step| {
        let windowed = step((pixels.ifftshift(1)?.cast::<f32>() * &window).cast());
        Ok(step(windowed.fft_with(1, Options::new().lengths(48))?.into()).abs())
    });
    Ok(())
}

#[apply(check)]
fn a_filter_along_one_axis_is_one_launch() -> Result<()> {
    let device = isolated(&device());
    for n in [48, 19] {
        let [x, h] = [&[5, n][..], &[n]]
            .map(|shape| upload::<Complex32>(&device, &signal(shape, 2)).unwrap());
        assert_fuses(&device, 1, |step| Ok(step(step(x.fft(1)?.into()) * &h).ifft(1)?.into()));
    }
    let (x, h) =
        (upload::<f32>(&device, &signal(&[5, 48], 3))?, upload::<f32>(&device, &signal(&[25], 4))?);
    assert_fuses(&device, 1, |step| Ok(step(step(x.rfft(1)?.into()) * &h).irfft(1, 48)? + &x));
    let odd = x.slice(s![.., ..45])?;
    assert_fuses(&device, 1, |step| {
        Ok(step(step(odd.rfft(1)?.into()) * h.at(s![..23])).irfft(1, 45)? + &odd)
    });
    assert_fuses(&device, 3, |step| {
        Ok(step(step(x.rfft([0, 1])?.into()) * &h).irfft([0, 1], 48)?.into())
    });
    Ok(())
}

#[apply(check)]
fn a_shift_after_a_transform_takes_no_pass() -> Result<()> {
    let device = isolated(&device());
    let x = upload::<Complex32>(&device, &signal(&[9, 40], 8))?;
    assert_fuses(&device, 2, |step| Ok(step(x.fft([0, 1])?.into()).fftshift([0, 1])?.abs()));
    assert_fuses(&device, 1, |step| {
        Ok((step(x.ifft(0)?.into()).re() + x.im()).ifftshift([1, 0])?.into())
    });
    let shapes: &[[usize; 2]] = if device.info().kind == DeviceKind::Host {
        &[[3, 37], [2, 2400], [70, 5], [1, 9000], [2, 10_125], [9000, 6], [3, 2 * 53 * 53]]
    } else {
        &[[3, 37]]
    };
    for shape in shapes {
        let x = upload::<Complex32>(&device, &signal(shape, 9))?;
        let programs = |step: fn(Array<Complex32>) -> Result<Array<Complex32>>| -> Result<_> {
            let again = step(x.fft(1)?)?.fftshift(1)?.ifft(1)?.to_vec()?;
            Ok((again, step(x.re().rfft(1)?)?.fftshift([0, 1])?.fftshift(1)?.to_vec()?))
        };
        assert_eq!(programs(Ok)?, programs(|it| it.eval())?, "{shape:?}");
    }
    Ok(())
}

#[apply(check)]
fn a_long_transform_takes_its_neighbours_into_its_first_and_last_pass() -> Result<()> {
    let device = isolated(&device());
    let [x, h] = [5, 6].map(|seed| upload::<Complex32>(&device, &signal(&[8400], seed)).unwrap());
    assert_fuses(&device, 2, |step| Ok(step(step(&x - &h).ifft(0)?.into()) + &h));
    assert_fuses(&device, 2, |step| Ok(step(x.fft(0)?.into()).fftshift(0)?.abs()));
    // On an OpenCL device these columns take two passes.
    let (columns, passes) =
        (x.reshape([2100, 4])?, if device.info().kind == DeviceKind::Host { 2 } else { 3 });
    assert_fuses(&device, passes, |step| {
        Ok(step(columns.fft([0, 1])?.into()).fftshift([0, 1])?.abs())
    });
    Ok(())
}

#[apply(check)]
fn a_transform_works_with_writes_views_reductions_and_late_errors() -> Result<()> {
    let x = upload::<Complex32>(&device(), &signal(&[6, 6], 7))?;
    let (stored, fresh) = (x.fft(1)?.eval()?, || x.fft(1).unwrap());
    let mut whole = x.to_owned()?;
    whole.assign(whole.fft(1)? + &whole)?;
    assert_eq!(whole.to_vec()?, (&stored + &x).to_vec()?);
    let mut part = x.to_owned()?;
    let pending = part.fft(1)?;
    part.assign_at(s![1..], part.at(s![1..]).fft(1)?)?;
    assert_eq!(
        (pending.to_vec()?, &part.to_vec()?[6..]),
        (stored.to_vec()?, &stored.to_vec()?[6..])
    );

    type Program = fn(Array<Complex32>, Array<Complex32>) -> Result<Expr<Complex32>>;
    let programs: [Program; 4] = [
        |a, b| Ok(a + b.t()),
        |a, _| Ok(&a - a.mean_axis(KeepDims(1))?),
        |a, _| Ok(a.ifft(1)? + &a),
        |a, b| Ok((a + b).ifft(1)?.into()),
    ];
    for program in programs {
        assert_eq!(
            program(fresh(), fresh())?.to_vec()?,
            program(stored.clone(), stored.clone())?.to_vec()?
        );
    }
    let row = x.at(s![..1]).fft(1)?;
    let centred = (&row - row.sum_axis(KeepDims(1))?).fft(0)?;
    assert_eq!(centred.to_vec()?, (&row - row.sum_axis(KeepDims(1))?).to_vec()?);
    let bad = x.take_axis(0, Array::from_slice(&device(), &[0, 99])?)?;
    assert!(matches!(bad.fft(1)?.to_vec(), Err(Error::IndexOutOfBounds { index: 99, .. })));
    Ok(())
}

#[apply(check)]
fn an_operand_with_too_many_arrays_for_one_kernel_is_cut() -> Result<()> {
    let (device, counts) = (
        device(),
        (1..=130).filter(|&count| device().info().kind == DeviceKind::Host || count == 60),
    );
    let ones = || Array::from_shape_slice(&device, [4, 8], &[1.0f32; 32]);
    for count in counts {
        let sum = (1..count).try_fold(Expr::from(ones()?), |sum, _| ones().map(|it| sum + it))?;
        assert_eq!(sum.fft(1)?.to_vec()?[8].re, 8.0 * count as f32);
        assert_eq!(sum.matmul(ones()?.t())?.to_vec()?, [8.0 * count as f32; 16]);
    }
    Ok(())
}

#[apply(check)]
fn scratch_is_one_copy_and_trim_frees_the_tables() -> Result<()> {
    let (device, side) = (isolated(&device()), if is_simulator() { 8 } else { 128 });
    let x = Array::<Complex32>::ones(&device, [side; 3])?;
    let bytes = device.stats().bytes_in_use;
    assert_eq!(x.fft([0, 1, 2])?.to_vec()?[0].re, side.pow(3) as f32);
    let per_thread = (device.info().compute_units as u64) << 17;
    assert!(device.stats().peak_bytes_in_use <= 3 * bytes + per_thread, "{:?}", device.stats());
    assert!(device.stats().bytes_in_use > bytes);
    device.trim();
    assert_eq!(device.stats().bytes_in_use, bytes);
    Ok(())
}

#[apply(check)]
fn the_scratch_of_a_long_line_is_one_copy_or_the_padded_length() -> Result<()> {
    type Transform = fn(&Array<f32>) -> Result<()>;
    // Each has a length, the floats of its result and those of its scratch.
    let cases: [(usize, Transform, [usize; 2]); 6] = [
        (10_007, |x| x.fft(1)?.eval().map(drop), [2 * 10_007, 2 * 20_480]),
        (10_125, |x| x.rfft(1)?.eval().map(drop), [10_126, 10_125]),
        (18_000, |x| x.rfft(1)?.eval().map(drop), [18_000; 2]),
        (18_000, |x| x.dct(1, 2)?.eval().map(drop), [18_000; 2]),
        (18_000, |x| x.dst(1, 3)?.eval().map(drop), [18_000; 2]),
        (18_000, |x| x.dct(1, 4)?.eval().map(drop), [18_000; 2]),
    ];
    // The engine allocates the same for every device, and the schedules add a little.
    let (lines, slack) = (256, 1.15);
    for (n, transform, [result, scratch]) in cases {
        let device = isolated(&reference());
        let x = Philox::new(1).uniform::<f32>(&device, [lines, n]).eval()?;
        transform(&x)?;
        let floats = device.stats().peak_bytes_in_use as f64 / (4 * lines) as f64;
        assert!(floats <= n as f64 + slack * (result + scratch) as f64, "{n}: {floats}");
    }
    Ok(())
}
