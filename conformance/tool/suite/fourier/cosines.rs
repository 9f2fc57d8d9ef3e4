//! The cosine and sine transforms.

use std::fs::File;

use clarray::fft::Norm;
use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::differential::Verdict;
use clarray_conformance::model::fourier::sums;
use clarray_conformance::subject::{device, test_data};
use ndarray::Array1;
use ndarray_npy::NpzReader;

use super::signals::*;

/// Each is a cosine transform or not, and has a type.
fn kinds() -> impl Iterator<Item = (bool, u8)> {
    [true, false].into_iter().flat_map(|is_cosine| (1..=4).map(move |kind| (is_cosine, kind)))
}

fn there_and_back<T: Part>(
    x: &Array<T>,
    axis: usize,
    (is_cosine, kind): (bool, u8),
    norm: Norm,
) -> Result<[Signal; 2]> {
    let there =
        if is_cosine { x.dct_with(axis, kind, norm) } else { x.dst_with(axis, kind, norm) }?
            .eval()?;
    let back = if is_cosine {
        there.idct_with(axis, kind, norm)
    } else {
        there.idst_with(axis, kind, norm)
    }?;
    Ok([read(&there)?, read(&back)?])
}

fn each_type_gives_fftws_results<T: Part>() -> Verdict {
    let Some(path) = test_data("FFTW's cosine and sine transforms", "dct/fftw_double_ref.npz")
    else {
        return Ok(());
    };
    let mut file = NpzReader::new(File::open(path)?)?;
    let is_quick = matches!(device().info().kind, DeviceKind::Gpu | DeviceKind::Host);
    let sizes: &[usize] =
        if is_quick { &[2, 3, 4, 8, 12, 15, 16, 17, 32, 64, 128, 256, 512, 1024] } else { &[12] };
    for (&n, kind) in sizes.iter().flat_map(|n| kinds().map(move |kind| (n, kind))) {
        let name = format!("{}_{}_{n}", if kind.0 { "dct" } else { "dst" }, kind.1);
        let want: Array1<f64> = file.by_name(&name)?;
        let ramp = Signal::from_shape_fn(&[n][..], |at| (at[0] as f64).into());
        let [there, back] = everywhere::<T, 2>(&name, |device| {
            there_and_back(&upload::<T>(device, &ramp)?, 0, kind, Norm::Backward)
        })?;
        assert_close::<T>(&name, &there, &want.mapv(Complex64::from).into_dyn(), BOUND);
        assert_close::<T>(&name, &back, &ramp, 1.5 * BOUND);
    }
    Ok(())
}
for_each_float!(each_type_gives_fftws_results);

#[apply(check)]
fn each_orthogonal_type_has_the_matrix_of_its_definition() -> Result<()> {
    let sizes =
        Vec::from_iter(if device().info().kind == DeviceKind::Host { 1..=70 } else { 5..=5 });
    for (&n, kind) in sizes
        .iter()
        .flat_map(|n| kinds().map(move |kind| (n, kind)))
        .filter(|it| it.0 > &1 || it.1 != (true, 1))
    {
        let entry = |k: usize, j: usize| {
            let ends =
                |at: usize, ends: &[usize]| if ends.contains(&at) { 0.5f64.sqrt() } else { 1.0 };
            let (shifts, period, weight) = match kind {
                (true, 1) => ([0.0, 0.0], n - 1, ends(k, &[0, n - 1]) * ends(j, &[0, n - 1])),
                (true, 2) => ([0.0, 0.5], n, ends(k, &[0])),
                (true, 3) => ([0.5, 0.0], n, ends(j, &[0])),
                (false, 1) => ([1.0, 1.0], n + 1, 1.0),
                (false, 2) => ([1.0, 0.5], n, ends(k, &[n - 1])),
                (false, 3) => ([0.5, 1.0], n, ends(j, &[n - 1])),
                _ => ([0.5, 0.5], n, 1.0),
            };
            let angle = std::f64::consts::PI * (k as f64 + shifts[0]) * (j as f64 + shifts[1])
                / period as f64;
            (2.0 / period as f64).sqrt() * weight * if kind.0 { angle.cos() } else { angle.sin() }
        };
        let [there, back] =
            there_and_back(&Array::<f32>::eye(&device(), n)?, 0, kind, Norm::Ortho)?;
        let what = format!("{kind:?} of {n}");
        assert_close::<f32>(
            &what,
            &there,
            &Signal::from_shape_fn(&[n, n][..], |at| entry(at[0], at[1]).into()),
            BOUND,
        );
        assert_close::<f32>(&what, &back, &ndarray::Array2::eye(n).into_dyn(), 1.5 * BOUND);
    }
    Ok(())
}

#[apply(check)]
fn a_line_of_several_passes_is_close_to_the_definition() -> Verdict {
    let sizes: &[usize] = match device().info().kind {
        DeviceKind::Host | DeviceKind::Gpu => &[34, 4099, 10_125, 18_000],
        _ => &[34],
    };
    for (&n, kind) in sizes.iter().flat_map(|n| (2..=4).map(move |kind| (n, kind))) {
        let (x, what) = (real(&signal(&[n, 2], 3)), format!("type {kind} of {n}"));
        let [there, back] = everywhere::<f32, 2>(&what, |device| {
            there_and_back(&upload::<f32>(device, &x)?, 0, (true, kind), Norm::Backward)
        })?;
        let mut line = x.index_axis(Axis(1), 1).iter().map(|it| it * 2.0).collect::<Vec<_>>();
        line[0] /= if kind == 3 { 2.0 } else { 1.0 };
        let (ks, odd) = ((0..n).rev().step_by((n / 24) | 1), |is: bool| usize::from(is));
        let want = sums(&line, 8 * n, ks.clone(), |j, k| {
            (2 * j + odd(kind != 3)) * (2 * k + odd(kind != 2))
        });
        let (got, want) = (
            Vec::from_iter(ks.map(|k| there[[k, 1]])),
            Vec::from_iter(want.iter().map(|it| it.re.into())),
        );
        assert_within::<f32>(&what, [&got, &want], size(&line) * (n as f64 / 2.0).sqrt(), BOUND);
        assert_close::<f32>(&what, &back, &x, 1.5 * BOUND);
    }
    Ok(())
}
