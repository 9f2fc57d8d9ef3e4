//! The smaller functions of the Array API standard and of NumPy.

use clarray::prelude::*;
use clarray::{Bins, Error, Result, WithInitial, broadcast_arrays, lexsort, meshgrid_xy};
use clarray_conformance::subject::device;

use crate::suite::assert_names;

fn list<T: Element>(values: &[T]) -> Array<T> {
    Array::from_slice(&device(), values).unwrap()
}

#[apply(check)]
fn shapes_and_grids_are_numpys() -> Result<()> {
    let (x, y) = (list(&[1i32, 2, 3]), list(&[10i32, 20]));
    let [across, down] = meshgrid_xy([&x, &y])?;
    assert_eq!((&across + &down).to_vec()?, [11, 12, 13, 21, 22, 23]);
    let [wide, tall] = broadcast_arrays([x.at(s![..]), y.at(s![.., NewAxis])])?;
    assert_eq!((wide.to_vec()?, tall.to_vec()?), (across.to_vec()?, down.to_vec()?));
    assert_eq!(
        (across + down).eval()?.roll_axes([0, 1], [1, -1])?.to_vec()?,
        [22, 23, 21, 12, 13, 11]
    );
    assert_eq!(Expr::full(&device(), [2, 3, 4], 0).moved_axis(0, -1)?.shape()?, [3, 4, 2]);
    assert_eq!(Expr::<u8>::eye_with(&device(), [2, 3], 1).to_vec()?, [0, 1, 0, 0, 0, 1]);
    assert_eq!(Expr::<u8>::eye_with(&device(), [3, 2], -2).to_vec()?, [0, 0, 0, 0, 1, 0]);
    assert_eq!(
        Expr::linspace_exclusive(&device(), 0.0f32, 1.0, 4).to_vec()?,
        [0.0, 0.25, 0.5, 0.75]
    );
    assert_eq!(x.cumprod(WithInitial(0))?.to_vec()?, [1, 1, 2, 6]);
    assert_eq!(list::<f32>(&[]).cumsum(WithInitial(0))?.to_vec()?, [0.0]);
    assert_eq!(
        (x.polyval(&[2, 0, -1]).to_vec()?, x.polyval(&[]).to_vec()?),
        (vec![1, 7, 17], vec![0; 3])
    );
    Ok(())
}

#[apply(check)]
fn sets_and_orders_are_numpys() -> Result<()> {
    let x = list(&[3.0f32, 1.0, f32::NAN, 3.0, -0.0, 1.0]).reshape([2, 3])?;
    let all = x.unique_all()?;
    assert_eq!((all.indices.to_vec()?, all.counts.to_vec()?), (vec![4, 1, 0, 2], vec![1, 2, 2, 1]));
    assert_eq!((all.inverse.shape(), all.inverse.to_vec()?), (&[2, 3][..], vec![2, 1, 3, 2, 0, 1]));
    assert_eq!(
        x.isin(list(&[f32::NAN, 0.0, 3.0]))?.to_vec()?,
        [true, false, false, true, true, false]
    );
    assert_eq!(x.isin(list(&[]))?.to_vec()?, [false; 6]);
    assert_eq!(
        lexsort([list(&[9, 4, 0, 4, 0, 2, 1]), list(&[1, 5, 1, 4, 3, 4, 4])])?.to_vec()?,
        [2, 0, 4, 6, 5, 3, 1]
    );
    Ok(())
}

#[apply(check)]
fn several_index_arrays_broadcast_and_each_is_checked() -> Result<()> {
    let mut a = Array::arange(&device(), 0, 12, 1)?.reshape([2, 3, 2])?;
    let (i, j) = (list(&[0, -1]).reshape([2, 1])?, list(&[2, 0]));
    let picked = a.take_at([&i, &j])?;
    assert_eq!(
        (picked.shape(), picked.to_vec()?),
        (&[2, 2, 2][..], vec![4, 5, 0, 1, 10, 11, 6, 7])
    );
    assert_eq!(a.t().take_at([&i, &j, &i])?.to_vec()?, [4, 0, 11, 7]);
    let error = a.take_at([list(&[0]), list(&[3])])?.to_vec().unwrap_err();
    assert!(matches!(error, Error::IndexOutOfBounds { index: 3, len: 3, .. }), "{error}");
    assert_names(a.take_at([&j; 4]), &["4 arrays", "[2, 3, 2]"]);
    a.put_at([&i, &j], list(&[-1, -2]))?;
    assert_eq!(a.to_vec()?, [-1, -2, 2, 3, -1, -2, -1, -2, 8, 9, -1, -2]);
    assert!(a.put_at([list(&[0]), list(&[3])], 99).and_then(|()| a.to_vec()).is_err());
    assert!(a.take_error()?.is_some() && !a.to_vec()?.contains(&99));
    Ok(())
}

#[apply(check)]
fn statistics_skip_nan_and_count_pairs() -> Result<()> {
    let x = list(&[1.0f32, f32::NAN, 5.0, f32::NAN, f32::NAN, 3.0]).reshape([2, 3])?;
    assert_eq!((x.nan_product()?.item()?, x.nan_std(1)?.item()?), (15.0, 2.0));
    assert_eq!(format!("{:?}", x.nan_var_axis(1, 1)?.to_vec()?), "[8.0, NaN]");
    assert_eq!((x.nan_argmax()?.item()?, x.nan_argmin_axis(1)?.to_vec()?), (2, vec![0, 2]));
    assert_eq!(x.nan_median()?.item()?, 3.0);
    assert_eq!(format!("{:?}", x.nan_median_axis(0)?.to_vec()?), "[1.0, NaN, 4.0]");
    assert_eq!(x.nan_quantile_axis(-1, [0.25, 1.0])?.to_vec()?, [2.0, 3.0, 5.0, 3.0]);
    let (x, y) =
        (list(&[0.5f32, 0.5, 2.0, 1.5, 9.0, 0.5]), list(&[0.0f32, 2.5, 3.0, 3.5, 1.0, 0.1]));
    let bins = [&Bins::even(2, 0.0..=2.0)?, &Bins::even(3, 0.0..=3.0)?];
    assert_eq!(x.histogram_2d(&y, bins)?.to_vec()?, [2, 0, 1, 0, 0, 1]);
    assert_eq!(x.histogram_2d_weighted(&y, bins, &x)?.to_vec()?, [1.0, 0.0, 0.5, 0.0, 0.0, 2.0]);
    Ok(())
}
