//! Statistics of short rows and of few columns follow the one tree, whichever way a schedule takes them.

use clarray::prelude::*;
use clarray_conformance::model::tree;
use clarray_conformance::subject::{device, max_elements};
use clarray_conformance::value::Value;
use clarray_core::dtype::{DType, Prim};
use ndarray::{Array2, ArrayView1};

use crate::suite::api::values;

/// Matrices of factors near 1, with a width on each side of a vector, of a few of them and of a band.
fn matrices() -> impl Iterator<Item = Array2<f32>> {
    let factor = |(i, j): (usize, usize)| 0.99 + ((i * i + 31 * j * j + i * j) % 101) as f32 / 5e3;
    let shape = |width: usize| ((max_elements() / width).min(1103), width);
    let shapes = [3, 5, 8, 13, 39, 64, 100, 129].map(shape).into_iter().chain([(6, 150)]);
    shapes.map(move |shape| Array2::from_shape_fn(shape, factor))
}

/// Compares what each row and each column give with their values on the host.
#[track_caller]
fn along_both_axes(
    host: &Array2<f32>,
    got: impl Fn(&Array<f32>, usize) -> clarray::Result<Array<f32>>,
    want: impl Fn(ArrayView1<'_, f32>) -> f32,
) {
    let x = Array::from_ndarray(&device(), host).unwrap();
    for axis in [0, 1] {
        let want = Vec::from_iter(host.lanes(Axis(axis)).into_iter().map(&want));
        assert!(values(got(&x, axis).unwrap()) == want, "{:?} along {axis}", host.shape());
    }
}

fn model(name: &'static str, ty: Prim) -> impl Fn(ArrayView1<'_, f32>) -> f32 {
    move |row| {
        let row = Vec::from_iter(row.iter().map(|&x| Value::Float(x.into())));
        tree::reduce(name, DType::Prim(ty), &row).unwrap().parts()[0] as f32
    }
}

#[apply(check)]
fn of_arrays_and_of_expressions() {
    let single = |name| model(name, Prim::F32);
    for host in matrices() {
        along_both_axes(&host, |x, axis| x.var_axis(axis, 1), single("var"));
        along_both_axes(&host, |x, axis| (-x).var_axis(axis, 1), single("var"));
        along_both_axes(&host, |x, axis| x.norm_l2_axis(axis), single("norm_l2"));
        along_both_axes(&host, |x, axis| x.product_axis(axis), single("product"));
        along_both_axes(&host, |x, axis| x.max_axis(axis), |row| row.fold(0.0, |a, &b| b.max(a)));
        let both = |x: &Array<f32>, axis| (x.mean_axis(axis)? - x.var_axis(axis, 1)?).eval();
        along_both_axes(&host, both, |row| single("mean")(row) - single("var")(row));
        if device().supports::<f64>() {
            let wide = |x: &Array<f32>, axis| x.cast::<f64>().std_axis(axis, 1)?.cast().eval();
            along_both_axes(&host, wide, model("std", Prim::F64));
        }
    }
}

#[apply(check)]
fn of_rows_that_are_then_divided_by_them() {
    for host in matrices() {
        let x = Array::from_ndarray(&device(), &host).unwrap();
        let spread = host.map_axis(Axis(1), model("std", Prim::F32)).insert_axis(Axis(1));
        let got = (&x / x.std_axis(KeepDims(1), 1).unwrap()).to_ndarray().unwrap();
        assert!(got == (&host / &spread).into_dyn(), "{:?}", host.shape());
    }
}

#[apply(check)]
fn of_norms_whose_squares_leave_the_range() {
    let norm = model("norm_l2", Prim::F32);
    for scale in [2f32.powi(-100), 2f32.powi(100)] {
        for host in matrices() {
            let want = |row: ArrayView1<'_, f32>| norm((&row / scale).view()) * scale;
            along_both_axes(&(host * scale), |x, axis| x.norm_l2_axis(axis), want);
        }
    }
}

#[apply(check)]
fn of_products_whose_nodes_leave_the_range_or_are_zero() {
    for mut host in matrices() {
        // In each whole square of four, the scales of a row or a column cancel, and those of its halves do not.
        let [rows, columns] = [0, 1].map(|axis| host.shape()[axis] / 4 * 4);
        for ((i, j), factor) in host.slice_mut(s![..rows, ..columns]).indexed_iter_mut() {
            *factor *= 2f32.powi(if (i ^ j) & 2 == 0 { 70 } else { -70 });
        }
        host[[5, 1]] = 0.0;
        let mantissa = |x: f32| [1.0, 2f32.powi(70), 2f32.powi(-70)].map(|scale| x * scale);
        let unscaled = |x: f32| mantissa(x).into_iter().find(|x| (0.5..2.0).contains(x));
        let product = model("product", Prim::F32);
        let want =
            |row: ArrayView1<'_, f32>| product(row.mapv(|x| unscaled(x).unwrap_or(x)).view());
        along_both_axes(&host, |x, axis| x.product_axis(axis), want);
    }
}

#[apply(check)]
fn of_sums_with_a_row_and_a_column_that_are_broadcast() {
    for host in matrices() {
        let terms = (&host - &host.slice(s![..1, ..])) * host.slice(s![.., ..1]);
        let x = Array::from_ndarray(&device(), &host).unwrap();
        let lazy = (&x - x.at(s![..1, ..])) * x.at(s![.., ..1]);
        along_both_axes(&terms, |_, axis| lazy.sum_axis(axis), model("sum", Prim::F32));
    }
}

#[apply(check)]
fn of_running_maxima() {
    for (mut host, axis) in matrices().flat_map(|host| [(host.clone(), 0), (host, 1)]) {
        host.indexed_iter_mut().for_each(|((i, j), x)| *x += (i + j) as f32 / 1e3);
        let got = Array::from_ndarray(&device(), &host).unwrap().cummax(axis).unwrap();
        host.accumulate_axis_inplace(Axis(axis), |&before, x| *x = x.max(before));
        assert!(got.to_ndarray().unwrap() == host.into_dyn(), "along {axis}");
    }
}
