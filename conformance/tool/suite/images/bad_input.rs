//! What filters and resampling refuse, and their smallest images.

use clarray::Result;
use clarray::ndimage::{self, Along};
use clarray::prelude::*;
use clarray_conformance::subject::device;

use crate::suite::assert_names;

#[apply(check)]
fn a_mistake_is_an_error_that_names_the_value() {
    let [a, empty] = [[3, 4], [0, 4]].map(|shape| Expr::full(&device(), shape, 1.0f32));
    let pad = Pad::Edge;
    assert_names(ndimage::gaussian_filter(&a, [1.0, -2.5], pad), &["sigma", "-2.5"]);
    assert_names(ndimage::gaussian_filter(&a, f64::NAN, pad), &["sigma", "NaN"]);
    assert_names(ndimage::gaussian_filter(&a, 1e300, pad), &["1e300", "limit"]);
    assert_names(ndimage::gaussian_filter(&a, [1.0; 3], pad), &["[1.0, 1.0, 1.0]", "[0, 1]"]);
    assert_names(ndimage::uniform_filter(&a, 0, pad), &["size of 0"]);
    assert_names(ndimage::median_filter(&a, [3, 0], pad), &["[3, 0]"]);
    assert_names(ndimage::median_filter(&a, usize::MAX, pad), &["limit"]);
    assert_names(ndimage::median_filter(&a, Along(2, 3), pad), &["axis 2"]);
    assert_names(ndimage::median_filter(&a, a.less(0.0), pad), &["all false"]);
    assert_names(ndimage::rank_filter(&a, -10, 3, pad), &["9 elements", "-10"]);
    assert_names(ndimage::percentile_filter(&a, 101.0, 3, pad), &["101"]);
    assert_names(ndimage::correlate(&a, a.at(s![0]), pad), &["[4]", "Along"]);
    assert_names(ndimage::correlate(&a, &empty, pad), &["[0, 4]"]);
    assert_names(ndimage::shift(&a, 1.0, 2, pad), &["order is 2"]);
    assert_names(ndimage::shift(a.cast::<u8>(), 1.0, 1, Pad::Edge), &["u8", "order 0"]);
    assert_names(ndimage::zoom(&a, -1.0, 1, pad), &["-1"]);
    assert_names(ndimage::zoom(&a, 1e200, 1, pad), &["too large"]);
    assert_names(ndimage::rotate(&a, f64::NAN, 1, pad), &["NaN"]);
    assert_names(ndimage::map_coordinates(&a, &a, 1, pad), &["[3, 4]", "[0, 1]"]);
    assert_names(ndimage::map_coordinates(&empty, [&a, &a], 1, pad), &["[0, 4]"]);
    assert_names(ndimage::affine_transform(&a, [[1.0]], 0.0, 1, pad), &["[[1.0]]"]);
    assert_names(ndimage::interp(&a, a.at(s![0]), a.at(s![.., 0])), &["[4]", "[3]"]);
    assert_names(ndimage::gradient(a.at(s![..1, ..]), 0, 1.0), &["1 samples"]);
}

#[apply(check)]
fn an_image_may_be_empty_or_have_no_axis() -> Result<()> {
    let (empty, point) = (Expr::full(&device(), [0, 4], 1.0f32), Expr::full(&device(), [], 3.0f32));
    assert_eq!(ndimage::gaussian_filter(&empty, 1.0, Pad::Wrap)?.shape(), [0, 4]);
    assert_eq!(ndimage::zoom(&empty, 2.0, 3, Pad::Wrap)?.shape(), [0, 8]);
    assert_eq!(ndimage::gaussian_filter(&point, 1.0, Pad::Wrap)?.item()?, 3.0);
    assert_eq!(ndimage::correlate(&point, &point, Pad::Wrap)?.item()?, 9.0);
    Ok(())
}
