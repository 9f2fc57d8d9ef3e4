//! Each way that a scan can be laid out, on both sides of its thresholds.

use clarray::kernel::Val;
use clarray::prelude::*;
use clarray_conformance::model::tree;
use clarray_conformance::subject::{device, max_elements};
use ndarray::{Array2, Array3, ArrayD};

use super::{Affine, AffineVal, assert_same, lengths, longest, noise};
use crate::suite::api::{values, vector};

const IDENTITY: Affine = Affine { scale: 1, shift: 0 };

/// `first` and then `second`. Only the low 16 bits of a shift are scaled, and the rest are summed,
/// which keeps it associative though the fields differ in size.
fn compose(first: Affine, second: Affine) -> Affine {
    let low = (first.shift as u16).wrapping_mul(second.scale).wrapping_add(second.shift as u16);
    let high = (first.shift >> 16).wrapping_add(second.shift >> 16);
    Affine { scale: first.scale.wrapping_mul(second.scale), shift: high << 16 | u32::from(low) }
}

fn traced_compose<'k>(first: Val<'k, Affine>, second: Val<'k, Affine>) -> Val<'k, Affine> {
    let low = first.shift.cast::<u16>() * second.scale + second.shift.cast::<u16>();
    let high = (first.shift >> 16) + (second.shift >> 16);
    AffineVal { scale: first.scale * second.scale, shift: high << 16 | low.cast::<u32>() }.into()
}

fn check_composition(host: ArrayD<Affine>, axis: usize) {
    let x = Array::from_ndarray(&device(), &host).unwrap();
    let mut want = host;
    want.accumulate_axis_inplace(Axis(axis), |&first, second| *second = compose(first, *second));
    let got = values(x.scan(axis, IDENTITY, traced_compose).unwrap());
    assert_same(&got, want.as_slice().unwrap(), &format!("{:?} along {axis}", want.shape()));
}

fn matrices() -> impl Iterator<Item = [usize; 2]> {
    let long = [(2, longest()), (3, max_elements()), (33, longest()), (130, max_elements())];
    let long = long.into_iter().chain([(1027, max_elements())]).map(|(side, n)| [side, n / side]);
    long.flat_map(|[a, b]| [[a, b], [b, a]]).chain([[3, 5], [16, 48], [0, 3], [5, 1]])
}

#[apply(check)]
fn a_row_of_any_length_and_offset_is_summed_in_order() {
    let host: Vec<i32> = (0..longest() + 4).map(|i| noise(i) as i32).collect();
    let x = vector(&host);
    for (len, start) in lengths().flat_map(|len| [(len, 4), (len, 1)]) {
        let sums = host[start..start + len].iter().scan(0i32, |sum, &x| {
            *sum = sum.wrapping_add(x);
            Some(*sum)
        });
        let got = values(x.slice(s![start..start + len]).unwrap().wrapping_cumsum(0).unwrap());
        assert_same(&got, &sums.collect::<Vec<_>>(), &format!("{len} from {start}"));
    }
}

#[apply(check)]
fn a_matrix_of_any_shape_is_summed_along_either_axis() {
    for (shape, axis) in matrices().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let mut host = Array2::from_shape_fn(shape, |(i, j)| noise(i * shape[1] + j) as i32);
        let got = Array::from_ndarray(&device(), &host).unwrap().wrapping_cumsum(axis).unwrap();
        host.accumulate_axis_inplace(Axis(axis), |&sum, x| *x = x.wrapping_add(sum));
        assert_same(&values(got), host.as_slice().unwrap(), &format!("{shape:?} along {axis}"));
    }
}

#[apply(check)]
fn an_operator_that_does_not_commute_keeps_its_order_in_every_schedule() {
    for len in lengths() {
        check_composition(ndarray::Array1::from_shape_fn(len, Affine::at).into_dyn(), 0);
    }
    for shape in matrices().filter(|shape| shape[1] > 1) {
        let host = Array2::from_shape_fn(shape, |(i, j)| Affine::at(i * shape[1] + j));
        check_composition(host.into_dyn(), 1);
    }
}

#[apply(check)]
fn the_middle_axis_is_scanned_in_each_plane() {
    for shape in [
        [2, max_elements() / 10, 5],
        [3, 9, 37],
        [2, 3, max_elements() / 6],
        [2, longest() / 66, 33],
    ] {
        let host = Array3::from_shape_fn(shape, |(i, j, k)| Affine::at(i + 7 * j + 1_000_003 * k));
        check_composition(host.into_dyn(), 1);
    }
}

#[apply(check)]
fn an_element_too_large_for_a_full_group_is_scanned_by_smaller_ones() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Twice<T>(T, T);

    let filled = |x: u32| {
        let four = Twice(Twice(x, x + 1), Twice(x + 2, x + 3));
        Twice(Twice(four, four), Twice(four, four))
    };
    let host: Vec<u32> =
        (0..600).map(|i| if noise(i).is_multiple_of(90) { i as u32 } else { 0 }).collect();
    let x = vector(&host.iter().map(|&x| filled(x)).collect::<Vec<_>>());
    let latest = x.scan(0, filled(0), |a, b| b.0.0.0.0.equal(0).select(a, b)).unwrap();
    let want = (1..=host.len()).map(|end| filled(host[..end].iter().copied().fold(0, u32::max)));
    assert_same(&values(latest), &want.collect::<Vec<_>>(), "the latest marks");
}

fn uneven_floats(len: usize) -> Vec<f32> {
    (0..len).map(|i| noise(i) as i32 as f32 / (1 + noise(i + 1) % 1000) as f32).collect()
}

#[apply(check)]
fn float_sums_follow_the_tree_at_any_length_however_the_groups_are_timed() {
    // With the miniature tuning, the work-groups of a row of odd length start in reverse order, and
    // do not wait for each other.
    let host = uneven_floats(longest());
    let (x, want) = (vector(&host), tree::roots(&host, &|a, b| a + b));
    for len in lengths() {
        let x = x.slice(s![..len]).unwrap();
        assert_same(&values(x.cumsum(0).unwrap()), &want[..len], &format!("{len}"));
        let before = Vec::from_iter([0.0].iter().chain(&want).copied().take(len));
        assert_same(
            &values(x.cumsum(Exclusive(0)).unwrap()),
            &before,
            &format!("{len}, exclusive"),
        );
    }
    assert_eq!(x.sum().unwrap().item().unwrap(), want[want.len() - 1]);
}

#[apply(check)]
fn float_sums_follow_the_tree_along_either_axis_of_any_matrix() {
    for (shape, axis) in matrices().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        let mut host = Array2::from_shape_vec(shape, uneven_floats(shape[0] * shape[1])).unwrap();
        let got = Array::from_ndarray(&device(), &host).unwrap().cumsum(axis).unwrap();
        for mut row in host.lanes_mut(Axis(axis)) {
            let sums = tree::roots(&row.to_vec(), &|a, b| a + b);
            row.assign(&ndarray::arr1(&sums));
        }
        assert_same(&values(got), host.as_slice().unwrap(), &format!("{shape:?} along {axis}"));
    }
}

#[apply(check)]
fn a_running_sum_of_weights_never_steps_back() {
    // Most weights are too small to move the sum, and many are zero.
    let weight =
        |i| (noise(i) % 4 * (noise(i + 1) / 4)) as f32 * 0.5f32.powi(noise(!i >> 1) as i32 & 63);
    let weights = vector(&Vec::from_iter((0..longest()).map(weight)));
    assert!(values(weights.cumsum(0).unwrap()).is_sorted());
}

#[apply(check)]
fn the_error_of_a_float_sum_does_not_grow_with_its_length() {
    // A plain loop is out by 1e-5 after 1000 of these, and by 1e-2 after a million.
    let device = device();
    for columns in [1, 40] {
        let rows = longest() / columns;
        let tenths = Array::full(&device, [rows, columns], 0.1f32).unwrap();
        for (i, sum) in values(tenths.cumsum(0).unwrap()).into_iter().enumerate() {
            let want = (i / columns + 1) as f64 * f64::from(0.1f32);
            assert!((f64::from(sum) / want - 1.0).abs() < 2e-6, "{sum}, not {want}");
        }
    }
}
