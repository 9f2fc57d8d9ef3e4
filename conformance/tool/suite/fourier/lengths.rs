//! Transforms of every length and layout are close to their definition, and have the same bits everywhere.

use clarray::fft::Norm;
use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, isolated, max_elements, reference, runner};
use ndarray::Slice;
use proptest::prelude::*;

use super::signals::*;
use crate::suite::launches::cost_of;

/// `on` is the device under test, or a new one of the same hardware.
fn check_complex<T: Part>(on: &Device, shape: &[usize], axis: usize, bound: f64) -> Verdict {
    let (x, n, what) = (signal(shape, 1), shape[axis], format!("axis {axis} of {shape:?}"));
    let [there, back] = everywhere::<T::Complex, 2>("fft", |device| {
        let spectrum = upload::<T::Complex>(if *device == reference() { device } else { on }, &x)?
            .fft(axis)?;
        Ok([read(&spectrum)?, read(&spectrum.ifft(axis)?)?])
    })?;
    assert_transform::<T>(&what, [&x, &there], (axis, n, -1), bound);
    assert_close::<T>(&format!("the round trip of {what}"), &back, &x, 1.5 * bound);
    Ok(())
}

fn check_real<T: Part>(on: &Device, shape: &[usize], axis: usize) -> Verdict {
    let (x, n, what) =
        (real(&signal(shape, 2)), shape[axis], format!("the reals along axis {axis} of {shape:?}"));
    let [there, back] = everywhere::<T, 2>("rfft", |device| {
        let spectrum =
            upload::<T>(if *device == reference() { device } else { on }, &x)?.rfft(axis)?;
        Ok([read(&spectrum)?, read(&spectrum.irfft(axis, n)?)?])
    })?;
    assert_eq!(there.shape()[axis], n / 2 + 1);
    assert_transform::<T>(&what, [&x, &there], (axis, n, -1), BOUND);
    assert_close::<T>(&format!("the round trip of {what}"), &back, &x, 1.5 * BOUND);
    Ok(())
}

/// A device that has met so many lengths that further ones share their programs.
fn seasoned() -> Result<Device> {
    let device = isolated(&device());
    for n in (5..=16).map(|factor| 13 * 11 * factor) {
        (Expr::full(&device, n, 1.0f32).fft(0)? * 2.0).explain()?;
    }
    Ok(device)
}

fn every_length_up_to_512<T: Part>() -> Verdict {
    let device = seasoned()?;
    for n in (1..=512).filter(|n| !is_simulator() || [1, 2, 7, 17, 34, 60, 134, 143].contains(n)) {
        check_complex::<T>(&device, &[1, n], 1, BOUND)?;
        check_real::<T>(&device, &[1, n], 1)?;
    }
    assert!(device.stats().compiles <= 30, "{:?}", device.stats());
    Ok(())
}
for_each_float!(every_length_up_to_512);

/// Rows and columns of one stage and of several, with tiles that are whole and ragged.
fn each_schedule<T: Part>() -> Verdict {
    let (mut complex, mut reals) = (
        vec![([70, 16], 1), ([3, 60], 1), ([48, 21], 0)],
        vec![([5, 128], 1), ([20, 9], 0), ([3, 105], 1)],
    );
    if matches!(device().info().kind, DeviceKind::Gpu | DeviceKind::Host) {
        complex.extend([
            ([9, 256], 1),
            ([7, 1000], 1),
            ([3, 1009], 1),
            ([2, 8192], 1),
            ([512, 40], 0),
            ([2048, 5], 0),
        ]);
        reals.extend([
            ([3, 4096], 1),
            ([2, 16_384], 1),
            ([1000, 24], 0),
            ([70, 9], 1),
            ([33, 15], 1),
            ([5, 1001], 1),
            ([2, 3375], 1),
            ([243, 37], 0),
            ([4, 2 * 143], 1),
        ]);
    }
    complex.into_iter().try_for_each(|(shape, axis)| {
        check_complex::<T>(&isolated(&device()), &shape, axis, BOUND)
    })?;
    reals
        .into_iter()
        .try_for_each(|(shape, axis)| check_real::<T>(&isolated(&device()), &shape, axis))
}
for_each_float!(each_schedule);

fn a_length_of_4096_has_a_closer_bound<T: Part>() -> Verdict {
    check_complex::<T>(&device(), &[4096], 0, 2.5e-7)
}
for_each_float!(a_length_of_4096_has_a_closer_bound);

#[apply(check)]
fn long_lines_take_several_passes() -> Verdict {
    let device = seasoned()?;
    // Columns in two passes, and then two passes of smooth lengths.
    check_complex::<f32>(&device, &[2100, 4], 0, BOUND)?;
    check_complex::<f32>(&device, &[8400], 0, BOUND)?;
    if !is_simulator() {
        // Two passes of a prime length, a prime, and reals.
        [17 * 251, 4099]
            .into_iter()
            .try_for_each(|n| check_complex::<f32>(&device, &[2, n], 1, BOUND))?;
        check_real::<f32>(&device, &[20_000, 2], 0)?;
        check_real::<f32>(&device, &[2, 10_125], 1)?;
    }
    if matches!(device.info().kind, DeviceKind::Gpu | DeviceKind::Host) {
        [1 << 20, 262_147]
            .into_iter()
            .try_for_each(|n| check_complex::<f32>(&device, &[n], 0, BOUND))?;
        check_complex::<f64>(&device, &[100_000], 0, BOUND)?;
        check_complex::<f64>(&device, &[10_007, 3], 0, BOUND)?;
        // Odd reals with each way to a spectrum, and lengths that have one factor 2.
        for n in
            [4099, 5471, 17 * 251, 3 * 4099, 10_007, 78_125, 2 * 4099, 2 * 10_125, 2 * 53 * 53 * 3]
        {
            check_real::<f32>(&device, &[n, 2], 0)?;
            check_complex::<f32>(&device, &[n], 0, BOUND)?;
        }
        // Three passes, of a wave whose spectrum is one line.
        let (n, k) = (9 << 19, 1_234_567);
        let turns = (Expr::indices(&device, n, 0) * k % n as u64).cast::<f64>() * (2.0 / n as f64);
        let wave = (turns.cos_pi() + turns.sin_pi() * Complex64::I).cast::<Complex32>().eval()?;
        let line = Expr::indices(&device, n, 0).equal(k).cast::<f32>();
        assert!((wave.fft_with(0, Norm::Forward)? - line).norm_l2()?.item()? < BOUND as f32);
    }
    Ok(())
}

#[apply(check)]
fn generated_lengths_and_views_are_close_to_the_definition() {
    let smooth =
        prop::collection::vec(prop::sample::select(&[2, 2, 3, 4, 5, 7, 11, 13, 16][..]), 1..5);
    let n = prop_oneof![smooth.prop_map(|factors| factors.iter().product()), 513usize..9000];
    let batch = || prop::sample::select(&[1usize, 2, 3, 5, 8, 19][..]);
    let case = (
        n,
        [batch(), batch()],
        0usize..3,
        prop::sample::select(&[1isize, 1, -1, 2][..]),
        any::<[bool; 3]>(),
    );
    for_all(
        runner(150, 4),
        case,
        |device, &(n, batch, axis, step, [is_real, is_inverse, is_transposed])| {
            let n = if n > max_elements() / 4 { n % 100 + 1 } else { n };
            let mut shape =
                batch
                    .map(|len| {
                        if n * batch[0] * batch[1] > max_elements() / 4 { len.min(2) } else { len }
                    })
                    .to_vec();
            shape.insert(axis, n * step.unsigned_abs());
            let whole = if is_real { real(&signal(&shape, 3)) } else { signal(&shape, 3) };
            let transform = |device: &Device| {
                let stored = |all: &Signal| upload::<Complex32>(device, all)?.to_owned();
                let all = if is_transposed {
                    stored(&whole.t().to_owned())?.t()
                } else {
                    stored(&whole)?
                };
                let x = all.swapped_axes(0, axis)?.slice(s![..;step])?.swapped_axes(0, axis)?;
                read(&match (is_real, is_inverse) {
                    (true, true) => x.re().ihfft_with(axis, Norm::Forward),
                    (true, false) => x.re().rfft(axis),
                    (false, true) => x.ifft_with(axis, Norm::Forward),
                    (false, false) => x.fft(axis),
                }?)
            };
            let [got] = everywhere::<Complex32, 1>("fft", |on| {
                Ok([transform(if *on == reference() { on } else { device })?])
            })?;
            let x = whole.slice_axis(Axis(axis), Slice::new(0, None, step)).to_owned();
            assert_transform::<f32>(
                "it",
                [&x, &got],
                (axis, n, if is_inverse { 1 } else { -1 }),
                BOUND,
            );
            Ok(())
        },
    );
}

#[apply(check)]
fn a_transform_is_linear_and_keeps_the_sum_of_squares() -> Result<()> {
    let [x, y] = [4, 5].map(|seed| signal(&[6, 10, 9], seed));
    let spectrum =
        |x: &Signal| read(&upload::<Complex32>(&device(), x)?.fft_with([0, 1, 2], Norm::Ortho)?);
    let (of_x, of_y) = (spectrum(&x)?, spectrum(&y)?);
    assert_close::<f32>(
        "a sum",
        &spectrum(&(&x + &y * Complex64::I))?,
        &(&of_x + of_y * Complex64::I),
        BOUND,
    );
    assert!((size(&of_x) / size(&x) - 1.0).abs() < BOUND);
    Ok(())
}

#[apply(check)]
fn a_new_batch_builds_nothing() -> Result<()> {
    let device = isolated(&device());
    let builds = |rows: usize| {
        let x = Array::from_shape_slice(&device, [rows, 24], &vec![1.0f32; 24 * rows]).unwrap();
        cost_of(&device, || {
            assert_eq!(x.rfft(1).unwrap().to_vec().unwrap()[13 * (rows - 1)].re, 24.0)
        })
        .1
    };
    assert_eq!([2, 1, 3, 4, 70].map(builds), [1, 0, 0, 0, 0]);
    Ok(())
}
