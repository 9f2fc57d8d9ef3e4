//! Every layout of a reduction follows the one tree.

use clarray::kernel::Val;
use clarray::prelude::*;
use clarray_conformance::model::tree;
use clarray_conformance::subject::{device, max_elements};
use ndarray::{ArrayD, ArrayViewD};

use crate::suite::api::values;

/// An operation that is neither associative nor has a neutral value, so that its result changes
/// with any change in the tree.
fn mix(a: u32, b: u32) -> u32 {
    (a ^ a >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(b) ^ 1
}

fn traced_mix<'k>(a: Val<'k, u32>, b: Val<'k, u32>) -> Val<'k, u32> {
    ((a ^ a >> 15) * 0x2c1b_3c6d + b) ^ 1
}

fn both(shape: &[usize]) -> (Array<u32>, ArrayD<u32>) {
    let host = (0..shape.iter().product::<usize>() as u32).map(|i| mix(i, 7)).collect();
    let host = ArrayD::from_shape_vec(shape, host).unwrap();
    (Array::from_ndarray(&device(), &host).unwrap(), host)
}

#[track_caller]
fn check(x: &Array<u32>, host: ArrayViewD<'_, u32>, axes: &[usize]) {
    let kept = (0..host.ndim()).filter(|axis| !axes.contains(axis));
    let leaves =
        Vec::from_iter(host.view().permuted_axes(Vec::from_iter(kept.chain(axes.to_vec()))));
    let leaves = Vec::from_iter(leaves.into_iter().copied());
    let rows = leaves.chunks(axes.iter().map(|&axis| host.shape()[axis]).product());
    let want = Vec::from_iter(rows.map(|row| mix(5, tree::root(row, &mix).unwrap())));
    let got = values(x.reduce_axis(axes, 5, traced_mix).unwrap());
    assert!(got == want, "{:?} with strides {:?}, over {axes:?}", host.shape(), host.strides());
}

/// Shapes with a side on each side of the packets, sub-groups and parts of any tuning.
fn matrices() -> impl Iterator<Item = [usize; 2]> {
    let sides =
        [2, 3, 4, 17, 33, 64, 130, 1027, 4096].map(|side| [side, (max_elements() / side).max(2)]);
    sides.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]).chain([[3, 5], [16, 48], [65, 33]])
}

#[apply(check)]
fn a_row_of_any_length_offset_and_direction() {
    let (x, host) = both(&[max_elements() + 1]);
    let edges = [4, 16, 32, 256, 1024, 2048, 4096, 16_384, 131_072].into_iter();
    let lengths = edges.flat_map(|edge| edge - 1..edge + 2).chain([1, 2, 7, max_elements()]);
    for len in lengths.filter(|&len| len <= max_elements()) {
        for part in [s![..len], s![1..=len], s![..len; -1]] {
            check(&x.slice(part).unwrap(), host.slice(part).into_dyn(), &[0]);
        }
    }
}

#[apply(check)]
fn a_matrix_of_any_shape_along_either_axis() {
    for (x, host) in matrices().map(|shape| both(&shape)) {
        check(&x, host.view(), &[0]);
        check(&x, host.view(), &[1]);
    }
}

/// A GPU has programs of their own for these.
#[apply(check)]
fn the_columns_of_a_larger_matrix() {
    for side in [3, 17, 24] {
        let long = (2 * max_elements() / side) | 1;
        for (x, host) in [[side, long], [long, side]].map(|shape| both(&shape)) {
            check(&x, host.view(), &[0]);
        }
    }
}

#[apply(check)]
fn all_of_a_matrix_that_is_transposed_or_has_gaps() {
    for (x, host) in matrices().map(|shape| both(&shape)) {
        check(&x.t(), host.t(), &[0, 1]);
        check(&x.slice(s![.., ..-1]).unwrap(), host.slice(s![.., ..-1]).into_dyn(), &[0, 1]);
    }
}

#[apply(check)]
fn several_axes_in_every_order() {
    let side = (max_elements() / 33).isqrt().min(37);
    for shape in [[2, max_elements() / 66, 33], [side + 1, side, 33]] {
        let (x, host) = both(&shape);
        for order in [[0, 2, 1], [2, 0, 1], [2, 1, 0], [1, 0, 2]] {
            let (x, host) =
                (x.permuted_axes(order).unwrap(), host.view().permuted_axes(&order[..]));
            check(&x, host.view(), &[0, 1, 2]);
            check(&x, host.view(), &[1, 2]);
        }
    }
}

#[apply(check)]
fn a_scan_ends_each_tree_at_its_element() {
    for shape in matrices().step_by(3).chain([[1, max_elements()]]) {
        for axis in [0, 1] {
            let (x, mut host) = both(&shape);
            for mut row in host.lanes_mut(Axis(axis)) {
                let before = [5].into_iter().chain(tree::roots(&row.to_vec(), &mix));
                row.iter_mut().zip(before).for_each(|(place, sum)| *place = sum);
            }
            let got = values(x.scan(Exclusive(axis), 5, traced_mix).unwrap());
            assert!(got == host.as_slice().unwrap(), "{shape:?} along {axis}");
        }
    }
}

#[apply(check)]
fn sums_of_floats_and_of_their_products_along_either_axis() {
    let uneven = |shape: [usize; 2]| {
        let host = both(&shape).1.mapv(|bits| (bits % 10_007) as f32 / 97.0 - 50.0);
        (Array::from_ndarray(&device(), &host).unwrap(), host)
    };
    for shape in [3, 19, 43]
        .map(|rows| [rows, max_elements() / 43])
        .into_iter()
        .chain([[2, max_elements() / 2]])
    {
        let (x, host) = uneven(shape);
        let weights = [shape, [shape[0], 1], [1, shape[1]]].map(uneven);
        let products = weights.iter().map(|(weights, own)| (weights * &x, own * &host));
        for (terms, host) in products.chain([(x.clone().into(), host.clone())]) {
            for axis in [0, 1] {
                let sum = |row: ndarray::ArrayView1<'_, f32>| {
                    tree::root(&row.to_vec(), &|a, b| a + b).unwrap()
                };
                let want = Vec::from_iter(host.lanes(Axis(axis)).into_iter().map(sum));
                assert!(values(terms.sum_axis(axis).unwrap()) == want, "{shape:?} along {axis}");
            }
        }
    }
}
