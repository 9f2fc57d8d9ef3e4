//! Filters against their definitions. A small image takes loops, and a large one strips and tiles.

use clarray::Result;
use clarray::ndimage::{self, Along};
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, isolated, runner};
use ndarray::ArrayD;
use proptest::collection::vec;
use proptest::prelude::*;

use super::model::{PADS, Picture, along, assert_like, pads, picture, ranked, upload, weighted};

/// The shape of an image, and the sides of a window that may be wider.
fn shapes() -> impl Strategy<Value = (Vec<usize>, Vec<usize>)> {
    let small = vec((1..6usize, 1..8usize), 1..4).prop_map(|axes| axes.into_iter().unzip());
    let large = (2..40usize, 0..2usize, vec(1..6usize, 2)).prop_map(|(short, axis, sides)| {
        let mut shape = vec![2048usize.div_ceil(short); 2];
        shape[axis] = short;
        (shape, sides)
    });
    prop_oneof![3 => small, 1 => large]
}

fn spoilt(mut a: Picture) -> Picture {
    let rare = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    a.iter_mut()
        .skip(3)
        .step_by(37)
        .zip(rare.iter().cycle())
        .for_each(|(element, &rare)| *element = rare);
    a
}

fn sums(shape: &[usize], sides: &[usize], is_mirrored: bool, pad: Pad<f32>) -> Verdict {
    let (a, weights) = (
        spoilt(picture(shape, 1)),
        picture(sides, 2).mapv(|weight| if weight < -0.5 { 0.0 } else { weight }),
    );
    assert_like("correlate", &weighted(&a, &weights, is_mirrored, pad), 1e-5, |device| {
        let (a, weights) = (upload::<f32>(device, &a)?, upload::<f32>(device, &weights)?);
        if is_mirrored {
            ndimage::convolve(a, weights, pad)
        } else {
            ndimage::correlate(a, weights, pad)
        }
    })
}

fn ranks(shape: &[usize], footprint: &ArrayD<bool>, pick: usize, pad: Pad<f32>) -> Verdict {
    let (a, count) =
        (spoilt(picture(shape, 3)), footprint.iter().filter(|&&is_set| is_set).count());
    assert_like("rank_filter", &ranked(&a, (footprint, false), pick % count, pad), 0.0, |device| {
        let (a, rank) = (upload::<f32>(device, &a)?, (pick % count) as isize);
        match count == footprint.len() {
            true => ndimage::rank_filter(a, rank, footprint.shape(), pad),
            false => ndimage::rank_filter(
                a,
                rank - count as isize,
                Array::from_ndarray(device, footprint)?,
                pad,
            ),
        }
    })
}

fn holed(sides: &[usize]) -> ArrayD<bool> {
    let mut footprint = picture(sides, 4).mapv(|x| x > -0.3);
    *footprint.first_mut().unwrap() = true;
    footprint
}

#[apply(check)]
fn generated_sums_and_ranks_are_the_models() -> Verdict {
    let cases = (shapes(), pads(), any::<bool>(), 0..400usize);
    Ok(runner(150, 4).run(&cases, |((shape, sides), pad, flag, pick)| {
        sums(&shape, &sides, flag, pad).unwrap();
        ranks(
            &shape,
            &if flag { holed(&sides) } else { ArrayD::from_elem(&sides[..], true) },
            pick,
            pad,
        )
        .unwrap();
        Ok(())
    })?)
}

#[apply(check)]
fn each_schedule_of_one_pass_has_the_models_values() -> Verdict {
    let cases: [(&[usize], &[usize]); 5] = [
        (&[35, 59], &[3, 4]),
        (&[2051], &[5]),
        (&[9, 3, 77], &[3, 1, 2]),
        (&[2, 1025], &[6, 1]),
        (&[3, 2], &[7, 6]),
    ];
    for ((shape, sides), (number, pad)) in cases.into_iter().zip(PADS.into_iter().enumerate()) {
        sums(shape, sides, number % 2 == 0, pad)?;
    }
    ranks(&[35, 59], &ArrayD::from_elem(&[3, 3][..], true), 4, Pad::Symmetric)?;
    ranks(&[35, 59], &holed(&[4, 3]), 2, PADS[0])?;
    ranks(&[4, 3], &holed(&[5, 2]), 3, Pad::Wrap)
}

#[apply(check)]
fn the_large_windows_of_a_strip_share_their_loops() -> Verdict {
    let shape = [11, (2048 * device().info().compute_units).div_ceil(11)];
    sums(&shape, &[13, 10], false, Pad::Symmetric)?;
    // Bytes take a quarter of the rounds that floats do.
    let (a, footprint) = (picture(&shape, 3).mapv(|x| (x * 100.0).round()), holed(&[15, 14]));
    let want = ranked(&a, (&footprint, false), 40, Pad::Wrap);
    assert_like("rank_filter", &want, 0.0, |device| {
        let (a, footprint) = (upload::<i8>(device, &a)?, Array::from_ndarray(device, &footprint)?);
        ndimage::rank_filter(a, 40, footprint, Pad::Wrap)?.cast::<f32>().eval()
    })
}

#[apply(check)]
fn a_kernel_that_is_remembered_serves_only_calls_like_its_own() -> Verdict {
    let (stack, other) = (picture(&[3, 33, 63], 1), picture(&[33, 63], 2));
    let calls = [
        (0, 2.0, 0.75, 3),
        (1, 2.0, 0.75, 4),
        (2, 0.5, 0.75, 4),
        (2, 0.5, -1.0, 4),
        (1, 2.0, 0.75, 5),
    ];
    for (frame, scale, fill, seed) in calls {
        let (weights, pad) = (picture(&[2, 2], seed), Pad::Constant(fill));
        let own = stack.index_axis(Axis(0), frame);
        let want = weighted(&(&own * scale - &other), &weights, false, pad);
        assert_like("correlate", &want, 1e-5, |device| {
            let own = upload::<f32>(device, &stack)?.slice(s![frame])?;
            let image = own * scale as f32 - upload::<f32>(device, &other)?;
            ndimage::correlate(image, upload::<f32>(device, &weights)?, pad)
        })?;
    }
    for hole in [1, 2] {
        let footprint = ArrayD::from_shape_fn(&[2, 2][..], |at| 2 * at[0] + at[1] != hole);
        (0..2).try_for_each(|rank| ranks(&[33, 63], &footprint, rank, Pad::Edge))?;
    }
    Ok(())
}

#[apply(check)]
fn colours_and_transposed_images_are_filtered_like_any_other() -> Verdict {
    sums(&[19, 37, 3], &[2, 3, 2], false, Pad::Reflect)?;
    let (a, pad) = (picture(&[3, 9, 80], 5), PADS[0]);
    let want = along(&along(&a, 1, &[0.5; 2], pad), 2, &[1.0 / 3.0; 3], pad);
    // The first has its colours last in memory alone, and the second in its shape too.
    for order in [[0, 1, 2], [1, 2, 0]] {
        assert_like("uniform_filter", &want.clone().permuted_axes(&order[..]), 1e-6, |device| {
            let pixels = upload::<f32>(device, &a)?.permuted_axes([1, 2, 0])?.to_owned()?;
            let image = pixels.permuted_axes([2, 0, 1])?.permuted_axes(order)?;
            let result = ndimage::uniform_filter(image, order.map(|axis| axis + 1), pad)?;
            assert!(result.is_contiguous());
            Ok(result)
        })?;
    }
    Ok(())
}

/// SciPy's weights for a Gaussian and its first two derivatives.
fn bell(sigma: f64, order: usize) -> Vec<f64> {
    let radius = (4.0 * sigma + 0.5) as i32;
    let height = |x: i32| (-0.5 * (f64::from(x) / sigma).powi(2)).exp();
    let factor = |x: f64| [1.0, x / sigma.powi(2), (x * x - sigma * sigma) / sigma.powi(4)][order];
    let total: f64 = (-radius..=radius).map(height).sum();
    (-radius..=radius).map(|x| factor(x.into()) * height(x) / total).collect()
}

#[apply(check)]
fn each_schedule_of_two_passes_has_the_models_values() -> Verdict {
    let cases: [(&[usize], _); 3] =
        [(&[7, 301], PADS[0]), (&[19, 2, 55], Pad::Symmetric), (&[4, 3], Pad::Reflect)];
    for (shape, pad) in cases {
        let (a, last) = (picture(shape, 5), shape.len() - 1);
        let want = along(&along(&a, 0, &bell(0.6, 1), pad), last, &bell(0.8, 2), pad);
        assert_like("gaussian_filter", &want, 1e-6, |device| {
            ndimage::gaussian_filter_with(
                upload::<f32>(device, &a)?,
                Along([0, last], [0.6, 0.8]),
                [1, 2],
                4.0,
                pad,
            )
        })?;
    }
    let a = spoilt(picture(&[35, 59], 6));
    let want = ranked(&a, (&ArrayD::from_elem(&[2, 3][..], true), false), 5, Pad::Wrap);
    assert_like("maximum_filter", &want, 0.0, |device| {
        ndimage::maximum_filter(upload::<f32>(device, &a)?, [2, 3], Pad::Wrap)
    })
}

#[apply(check)]
fn the_named_sums_are_passes_along_lines() -> Verdict {
    let (a, pad) = (picture(&[2, 4, 5], 7), PADS[0]);
    let check = |name, want: Picture, call: &dyn Fn(Array<f32>) -> Result<Array<f32>>| {
        assert_like(name, &want, 2e-6, |device| call(upload(device, &a)?))
    };
    let line = |a: &Picture, axis, weights: &[f64]| along(a, axis, weights, pad);
    check("sobel", line(&line(&a, 2, &[-1.0, 0.0, 1.0]), 1, &[1.0, 2.0, 1.0]), &|a| {
        ndimage::sobel_with(a, 2, [1, 2], pad)
    })?;
    let second = |axis| line(&a, axis, &[1.0, -2.0, 1.0]);
    check("laplace", second(0) + second(1) + second(2), &|a| ndimage::laplace(a, pad))?;
    check("uniform_filter", line(&line(&a, 1, &[0.25; 4]), 2, &[0.2; 5]), &|a| {
        ndimage::uniform_filter(a, [1, 4, 5], pad)
    })?;
    check("gaussian_filter", line(&a, 1, &bell(1.5, 0)), &|a| {
        ndimage::gaussian_filter(a, [0.0, 1.5, 0.0], pad)
    })?;
    check("convolve1d", line(&a, 1, &[0.0, 2.0, 1.0]), &|a| {
        ndimage::convolve1d(&a, 1, Array::from_slice(a.device(), &[1.0f32, 2.0])?, pad)
    })
}

#[apply(check)]
fn morphology_mirrors_the_window_of_a_dilation() -> Verdict {
    let (a, footprint) = (picture(&[5, 6], 8), holed(&[2, 3]));
    let top = footprint.iter().filter(|&&is_set| is_set).count() - 1;
    let eroded = |a: &Picture| ranked(a, (&footprint, false), 0, Pad::Edge);
    let dilated = |a: &Picture| ranked(a, (&footprint, true), top, Pad::Edge);
    for (is_opening, want) in [(true, dilated(&eroded(&a))), (false, eroded(&dilated(&a)))] {
        assert_like("morphology", &want, 0.0, |device| {
            let (a, footprint) =
                (upload::<f32>(device, &a)?, Array::from_ndarray(device, &footprint)?);
            if is_opening {
                ndimage::opening(a, footprint, Pad::Edge)
            } else {
                ndimage::closing(a, footprint, Pad::Edge)
            }
        })?;
    }
    let dots = Array::from_slice(&device(), &[false, false, true, false, true, true])?;
    assert_eq!(
        ndimage::dilation(&dots, 2, Pad::Constant(false))?.to_vec()?,
        [false, true, true, true, true, true]
    );
    assert_eq!(
        ndimage::opening(&dots, 2, Pad::Constant(false))?.to_vec()?,
        [false, false, false, false, true, true]
    );
    Ok(())
}

#[apply(check)]
fn integers_and_complex_numbers_are_filtered_too() -> Result<()> {
    let x = Array::from_slice(&device(), &[i8::MAX, -3, i8::MIN, 9, 0])?;
    assert_eq!(ndimage::median_filter(&x, 3, Pad::Edge)?.to_vec()?, [127, -3, -3, 0, 0]);
    assert_eq!(
        ndimage::percentile_filter(x.cast::<u64>(), -50.0, 3, Pad::Edge)?.cast::<i8>().to_vec()?,
        [127, -128, -128, 9, 0]
    );
    assert_eq!(
        ndimage::correlate(&x, Expr::full(&device(), 2, 1i8), Pad::Constant(1))?.to_vec()?,
        [-128, 124, 125, -119, 9]
    );
    let z = Expr::full(&device(), [40, 60], Complex32::new(1.0, -2.0));
    assert!(ndimage::uniform_filter(&z, 2, Pad::Wrap)?.equal(&z).all()?.item()?);
    Ok(())
}

#[apply(check)]
fn the_mean_of_the_largest_floats_is_finite() -> Result<()> {
    let large = 1.5 * 2f32.powi(127);
    let a = Array::full(&device(), [3, 140], large)?;
    for sides in [[3, 3], [1, 40], [1, 132]] {
        let means = ndimage::uniform_filter(&a, sides, Pad::Edge)?.to_vec()?;
        assert!(means.iter().all(|&mean| mean == large), "{sides:?} gives {}", means[0]);
    }
    Ok(())
}

#[apply(check)]
fn a_cast_and_a_dark_frame_cost_no_pass() -> Result<()> {
    let device = isolated(&device());
    let frames = upload::<u16>(&device, &picture(&[2, 20, 53], 9).mapv(|x| 500.0 * (x + 1.0)))?;
    let corrected =
        frames.flip(2)?.cast::<f32>() - upload::<f32>(&device, &picture(&[20, 53], 10))?;
    let (stored, median) =
        (corrected.eval()?, |a: Expr<f32>| ndimage::median_filter(a, Along([1, 2], 3), Pad::Edge));
    let mut seen = Vec::new();
    for input in [stored.into(), corrected] {
        let before = device.stats().launches;
        seen.push((median(input)?.to_vec()?, device.stats().launches - before));
    }
    assert_eq!(seen[0], seen[1]);
    Ok(())
}

#[apply(check)]
fn a_long_side_of_a_box_is_taken_in_blocks() -> Verdict {
    for (shape, axis, len, pad) in [
        ([2, 150], 1, 131, PADS[0]),
        ([140, 3], 0, 132, Pad::Symmetric),
        ([2, 140], 1, 139, Pad::Wrap),
        ([3, 40], 1, 217, Pad::Reflect),
    ] {
        let (a, mut sides) = (picture(&shape, 11), [1; 2]);
        sides[axis] = len;
        let want = along(&a, axis, &vec![1.0 / len as f64; len], pad);
        assert_like("uniform_filter", &want, 1e-6, |device| {
            ndimage::uniform_filter(upload::<f32>(device, &a)?, sides, pad)
        })?;
        let (footprint, mut holed) = (ArrayD::from_elem(&sides[..], true), a.clone());
        holed[[0, 0]] = f64::NAN;
        let want = ranked(&holed, (&footprint, false), 0, pad);
        assert_like("erosion", &want, 0.0, |device| {
            ndimage::erosion(upload::<f32>(device, &holed)?, sides, pad)
        })?;
        let want = ranked(&a, (&footprint, true), len - 1, pad);
        assert_like("dilation", &want, 0.0, |device| {
            ndimage::dilation(upload::<f32>(device, &a)?, sides, pad)
        })?;
        for rank in [1, len / 2, len - 2] {
            assert_like(
                "rank_filter",
                &ranked(&holed, (&footprint, false), rank, pad),
                0.0,
                |device| {
                    ndimage::rank_filter(upload::<f32>(device, &holed)?, rank as isize, sides, pad)
                },
            )?;
        }
    }
    Ok(())
}

#[apply(check)]
fn a_dear_image_under_a_long_box_is_computed_once() -> Result<()> {
    let device = isolated(&device());
    let a = upload::<f32>(&device, &picture(&[200], 1))?;
    for side in [131, 144] {
        let before = device.stats().launches;
        let fused = ndimage::uniform_filter(a.exp(), side, Pad::Edge)?;
        let between = device.stats().launches;
        let apart = ndimage::uniform_filter(a.exp().eval()?, side, Pad::Edge)?;
        assert_eq!(between - before, device.stats().launches - between);
        assert_eq!(fused.to_vec()?, apart.to_vec()?);
    }
    Ok(())
}

#[apply(check)]
fn a_laplacian_of_many_axes_is_the_sum_along_each() -> Verdict {
    let a = picture(&[2, 3, 2, 2, 3], 12);
    let want =
        (0..5).map(|axis| along(&a, axis, &[1.0, -2.0, 1.0], Pad::Edge)).reduce(|a, b| a + b);
    assert_like("laplace", &want.unwrap(), 4e-6, |device| {
        ndimage::laplace(upload::<f32>(device, &a)?, Pad::Edge)
    })
}
