//! Shapes, indices, statistics, special functions, draws, scans in text and files.

use clarray::kernel::ScanKernel;
use clarray::prelude::*;
use clarray::{Bins, Error, Result, Unique};

use super::{near, vector};

#[test]
fn shapes_and_indices() -> Result<()> {
    let mut a = vector(&[1i32, 2, 3, 4, 5, 6]).reshape((.., 3))?;
    let (device, i, j) = (&a.device().clone(), vector(&[0, 1]), vector(&[2, 0]));
    near(a.at(s![Ellipsis, 0]).to_owned()?, &[1.0, 4.0]);
    near(&a.moved_axis(0, -1)?.unstack(0)?[2], &[3.0, 6.0]);
    near(a.roll_axes([0, -1], [1, 1])?, &[6.0, 4.0, 5.0, 3.0, 1.0, 2.0]);
    near((&a * 2).roll(0, 1)?, &[8.0, 10.0, 12.0, 2.0, 4.0, 6.0]);
    near(a.square().diff(1, 1), &[3.0, 5.0, 9.0, 11.0]);
    near(a.take_at([&i, &j])?, &[3.0, 4.0]);
    a.put_at([&i, &j], 0)?;
    a.update_at(s![0], |old| old * 2)?;
    near(&a, &[2.0, 4.0, 0.0, 0.0, 5.0, 6.0]);
    assert!(!(&a + 1).explain()?.is_empty());
    a.slice(s![0])?.assign(0)?;
    assert!(matches!(a.take_error()?, Some(Error::LostWrite { .. })));

    let [across, _] = clarray::meshgrid_xy([&i, &j])?;
    let [wide, _] = clarray::broadcast_arrays([&i, &across])?;
    near(wide, &[0.0, 1.0, 0.0, 1.0]);
    near(Expr::<f32>::eye_with(device, [1, 3], 1), &[0.0, 1.0, 0.0]);
    near(Expr::linspace_exclusive(device, 0.0, 1.0, 2), &[0.0, 0.5]);
    assert!(device.info().f32_fma && device.info().lacks.is_none());
    Ok(())
}

#[test]
fn sets_and_statistics() -> Result<()> {
    let x = vector(&[5i32, 3, 5]);
    let Unique { values, indices, inverse, counts, .. } = x.unique_all()?;
    near(values, &[3.0, 5.0]);
    near(
        clarray::concatenate(0, [indices, inverse, counts])?,
        &[1.0, 0.0, 1.0, 0.0, 1.0, 1.0, 2.0],
    );
    near(x.unique_inverse()?.1, &[1.0, 0.0, 1.0]);
    assert_eq!(x.isin(vector(&[3]))?.to_vec()?, [false, true, false]);
    near(clarray::lexsort([&vector(&[2, 0, 1]), &x])?, &[1.0, 2.0, 0.0]);
    near(x.cumsum(WithInitial(0))?, &[0.0, 5.0, 8.0, 13.0]);
    near(x.polyval(&[2, 1]), &[11.0, 7.0, 11.0]);

    let (y, bins) = (vector(&[1.0, f64::NAN, 5.0]), &Bins::even(1, 0.0..=9.0)?);
    let whole =
        [y.nan_product()?, y.nan_var(0)?, y.nan_std(0)?, y.nan_median()?, y.nan_quantile(0.25)?];
    let along = [
        y.nan_product_axis(0)?,
        y.nan_var_axis(0, 0)?,
        y.nan_std_axis(0, 0)?,
        y.nan_median_axis(0)?,
        y.nan_quantile_axis(0, 0.25)?,
    ];
    for results in [whole, along] {
        near(clarray::stack(0, results)?, &[5.0, 4.0, 2.0, 3.0, 2.0]);
    }
    let places = [y.nan_argmin()?, y.nan_argmin_axis(0)?, y.nan_argmax()?, y.nan_argmax_axis(0)?];
    near(clarray::stack(0, places)?, &[0.0, 0.0, 2.0, 2.0]);
    near(y.histogram_2d(&y, [bins, bins])?, &[2.0]);
    near(y.histogram_2d_weighted(&y, [bins, bins], &y)?, &[6.0]);
    Ok(())
}

#[test]
fn special_functions_and_draws() -> Result<()> {
    let (one, mut rng) = (vector(&[1.0f64]), Philox::new(1));
    let [h0, h1] = one.hankel_01();
    near(
        clarray::concatenate(0, [one.bessel_j(0), one.hankel(0).re(), h0.re()])?,
        &[0.765_197_7; 3],
    );
    near(clarray::concatenate(0, [one.bessel_y(1), h1.im()])?, &[-0.781_212_8; 2]);
    near(one.erf().erf_inv(), &[1.0]);

    let device = one.device();
    let positive = rng.exponential::<f64>(device, 9)
        * rng.gamma::<f64>(device, 9, &one)
        * rng.beta::<f64>(device, 9, 2.0, &one);
    assert!(positive.min()?.item()? > 0.0);
    near(rng.poisson(device, 1, &one * 0) + rng.binomial(device, 1, 7, 1.0), &[7.0]);
    near(rng.choice(2, vector(&[0.0, 1.0]))?, &[1.0, 1.0]);
    near(rng.shuffle(0, vector(&[1, 2, 3]))?.sorted()?, &[1.0, 2.0, 3.0]);
    Ok(())
}

#[test]
fn a_scan_in_text() -> Result<()> {
    let scan =
        ScanKernel::<i32>::parse("const int *x, int *y", "x[i]", "a + b", "0", "y[i] = item")?;
    let (x, mut y) = (vector(&[1, 2, 3]), vector(&[0; 3]));
    scan.run((&x, &mut y))?;
    scan.with_segments("i == 1")?.run_first(2, (&x, &mut y))?;
    near(y, &[1.0, 2.0, 6.0]);
    Ok(())
}

#[cfg(feature = "npy")]
#[test]
fn files() -> Result<()> {
    use clarray::npy::{self, Reader};

    let (folder, x) = (tempfile::tempdir().unwrap(), vector(&[1u8, 2]));
    let (path, device) = (&folder.path().join("x.npy"), x.device());
    npy::save(path, &x)?;
    let reader = Reader::open(path)?;
    assert!(reader.shape() == [2] && reader.holds::<u8>());
    near(reader.load::<u8>(device)? + npy::load::<u8>(device, path)?, &[2.0, 4.0]);
    near(
        Reader::open(path)?.load_as::<f32>(device)? + npy::load_as::<f32>(device, path)?,
        &[2.0, 4.0],
    );
    assert!(matches!(npy::load::<f32>(device, path), Err(Error::File { .. })));
    Ok(())
}
