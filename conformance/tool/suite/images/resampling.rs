//! Resampling against splines on the host, and against SciPy's conventions.

use clarray::Result;
use clarray::ndimage::{self, Along};
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, runner};

use super::model::{PADS, Picture, assert_like, padded, pads, picture, spline, upload};

#[apply(check)]
fn generated_coordinates_give_the_splines_values() -> Verdict {
    let cases = (
        proptest::collection::vec(1..7usize, 1..3),
        proptest::sample::select(&[0, 1, 3][..]),
        pads(),
    );
    Ok(runner(40, 5).run(&cases, |(shape, order, pad)| {
        let (a, places) = (
            picture(&shape, 1),
            picture(&[shape.len(), 5, 8], 2).mapv(|x| f64::from(x as f32 * 9.0)),
        );
        let curve = spline(&a, order, pad);
        let want = places.map_axis(Axis(0), |place| match order {
            0 => padded(&a, &Vec::from_iter(place.iter().map(|x| x.round() as i64)), pad),
            _ => curve(&place.to_vec()),
        });
        assert_like("map_coordinates", &want, 2e-6, |device| {
            ndimage::map_coordinates(
                upload::<f32>(device, &a)?,
                upload::<f32>(device, &places)?,
                order,
                pad,
            )
        })
        .unwrap();
        Ok(())
    })?)
}

#[apply(check)]
fn an_affine_map_of_each_frame_gives_the_splines_values() -> Verdict {
    let (frames, matrix, offset) =
        (picture(&[2, 6, 7], 3), [[0.9, 0.35], [-0.4, 1.1]], [-1.7, 2.3]);
    for (order, pad) in [(1, PADS[0]), (3, Pad::Edge)] {
        let curves =
            [0, 1].map(|frame| spline(&frames.index_axis(Axis(0), frame).to_owned(), order, pad));
        let want = Picture::from_shape_fn(&[2, 5, 9][..], |at| {
            curves[at[0]](&[0, 1].map(|row| {
                matrix[row][0] * at[1] as f64 + matrix[row][1] * at[2] as f64 + offset[row]
            }))
        });
        assert_like("affine_transform", &want, 2e-6, |device| {
            ndimage::affine_transform_with(
                upload::<f32>(device, &frames)?,
                Along([1, 2], matrix),
                offset,
                [5, 9],
                order,
                pad,
            )
        })?;
        if device().supports::<f64>() && order == 3 {
            assert_like("affine_transform", &want, 1e-11, |device| {
                ndimage::affine_transform_with(
                    upload::<f64>(device, &frames)?,
                    Along([1, 2], matrix),
                    offset,
                    [5, 9],
                    3,
                    Pad::Edge,
                )
            })?;
        }
    }
    Ok(())
}

#[apply(check)]
fn shifts_zooms_and_rotations_have_scipys_conventions() -> Result<()> {
    let a = Array::arange(&device(), 1, 7, 1)?.reshape([2, 3])?;
    assert_eq!(ndimage::rotate(&a, 90.0, 0, Pad::Constant(0))?.to_vec()?, [3, 6, 2, 5, 1, 4]);
    assert_eq!(ndimage::rotate(&a, 45.0, 0, Pad::Constant(0))?.shape(), [4, 4]);
    assert_eq!(ndimage::shift(&a, [0.0, 1.0], 0, Pad::Constant(0))?.to_vec()?, [0, 1, 2, 0, 4, 5]);
    let x = Array::from_slice(&device(), &[0.0f32, 4.0, 12.0])?;
    assert_eq!(
        ndimage::zoom(&x, 1.7, 1, Pad::Constant(f32::NAN))?.to_vec()?,
        [0.0, 2.0, 4.0, 8.0, 12.0]
    );
    assert_eq!(ndimage::shift(&x, 2.5, 0, Pad::Reflect)?.to_vec()?, [12.0, 12.0, 4.0]);
    assert_eq!(ndimage::shift(&x, -0.5, 0, Pad::Reflect)?.to_vec()?, [4.0, 12.0, 4.0]);
    assert_eq!(ndimage::shift(&x, -1.5, 0, Pad::Symmetric)?.to_vec()?, [12.0; 3]);
    assert_eq!(ndimage::shift(&x, 6e10 + 1.0, 1, Pad::Wrap)?.to_vec()?, [12.0, 0.0, 4.0]);
    assert_eq!(
        ndimage::affine_transform(&x, [[1e40]], 0.0, 1, Pad::Edge)?.to_vec()?,
        [0.0, 12.0, 12.0]
    );
    let spike = Array::from_slice(&device(), &[1.0, f32::INFINITY, 2.0])?;
    assert_eq!(ndimage::shift(&spike, 1.0, 1, Pad::Edge)?.to_vec()?, [1.0, 1.0, f32::INFINITY]);
    assert_eq!(ndimage::shift(&x, 1e30, 1, Pad::Edge)?.to_vec()?, [0.0; 3]);
    Ok(())
}

#[apply(check)]
fn a_coordinate_that_is_nan_or_huge_has_its_stated_value() -> Result<()> {
    let a = Array::from_slice(&device(), &[1.0f32, 2.0, 3.0])?;
    let places = Array::from_slice(&device(), &[f32::NAN, f32::INFINITY, -1e30, 2f32.powi(40)])?;
    let wants = [[0.75; 4], [f32::NAN, 3.0, 1.0, 3.0], [f32::NAN, f32::NAN, f32::NAN, 2.0]];
    for (pad, want) in PADS.into_iter().zip(wants) {
        let got = ndimage::map_coordinates(&a, [&places], 1, pad)?.to_vec()?;
        assert_eq!(format!("{got:?}"), format!("{want:?}"), "{pad:?}");
    }
    Ok(())
}

#[apply(check)]
fn interp_and_gradient_are_numpys() -> Result<()> {
    let list = |values: &[f32]| Array::from_slice(&device(), values);
    let (xp, fp) = (list(&[0.0, 1.0, 1.0, 3.0, 4.0])?, list(&[2.0, 4.0, 8.0, 0.0, f32::INFINITY])?);
    let got = ndimage::interp(list(&[-5.0, 0.5, 1.0, 2.5, 3.0, 3.5, 9.0, f32::NAN])?, xp, fp)?
        .to_vec()?;
    assert_eq!(format!("{got:?}"), "[2.0, 3.0, 8.0, 2.0, 0.0, inf, inf, NaN]");
    let a = list(&[1.0, 2.0, 6.0, 3.0, 4.0, 5.0])?.reshape([2, 3])?;
    assert_eq!(ndimage::gradient(&a, 0, 1.0)?.to_vec()?, [2.0, 2.0, -1.0, 2.0, 2.0, -1.0]);
    assert_eq!(ndimage::gradient(&a, 1, 2.0)?.to_vec()?, [0.5, 1.25, 2.0, 0.5, 0.5, 0.5]);
    Ok(())
}
