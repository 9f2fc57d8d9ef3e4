//! The sort itself: every type, length, axis and direction.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements, runner};
use ndarray::ArrayD;
use proptest::prelude::*;

use super::{Sample, Spread, assert_same, is_fast, is_simulated, max_len, model, upload, values};

/// Which results to check. On a driver each costs a build for each width of element.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    Elements,
    Positions,
    Both,
}

fn check<T: Sample>(x: &Expr<T>, host: &ArrayD<T>, axis: usize, descending: bool, which: Check) {
    let case = format!("{:?} along {axis}, descending: {descending}", host.shape());
    let (elements, positions) = model(host, axis, descending);
    if is_fast() || which != Check::Positions {
        let got = if descending { x.sorted_axis(Descending(axis)) } else { x.sorted_axis(axis) };
        assert_same(&got.unwrap(), &elements, &case);
    }
    if is_fast() || which != Check::Elements {
        let got = if descending { x.argsort_axis(Descending(axis)) } else { x.argsort_axis(axis) };
        assert_same(&got.unwrap(), &positions, &case);
    }
}

fn rows<T: Sample>(rows: usize, len: usize, spread: Spread, descending: bool, which: Check) {
    let host = values::<T>(&[rows, len], spread);
    check(&upload(&host).into(), &host, 1, descending, which);
}

/// A length for each schedule, on each kind of device.
fn every_schedule<T: Sample>(which: Check) {
    let lengths: &[usize] =
        if is_fast() { &[7, 55, 300, 2_100, 40_001] } else { &[7, 100, max_len()] };
    for (number, &len) in lengths.iter().enumerate().filter(|_| device().supports::<T>()) {
        let count = (max_len() / len).clamp(1, 3);
        rows::<T>(count, len, Spread::Mixed, number % 2 == 0, which);
        if is_fast() {
            rows::<T>(count, len, Spread::Mixed, number % 2 == 1, which);
        }
    }
}

#[apply(check)]
fn integers_and_bool_sort_in_both_directions() {
    every_schedule::<bool>(Check::Positions);
    every_schedule::<i8>(Check::Elements);
    every_schedule::<i64>(Check::Positions);
    if is_fast() {
        every_schedule::<u8>(Check::Both);
        every_schedule::<i16>(Check::Both);
        every_schedule::<u16>(Check::Both);
        every_schedule::<i32>(Check::Both);
        every_schedule::<u32>(Check::Both);
        every_schedule::<u64>(Check::Both);
    }
}

#[apply(check)]
fn floats_keep_their_bits_with_zeros_equal_and_nan_last() {
    every_schedule::<f32>(Check::Both);
    if is_fast() {
        every_schedule::<f64>(Check::Both);
    }
}

#[apply(check)]
fn rows_on_either_side_of_each_threshold_are_sorted() {
    let all = [1, 12, 2048, 16, 48, 64, 128, 256, 1024, 4096, 6144, 1 << 15, 1 << 17];
    let thresholds = if is_simulated() { &all[..3] } else { &all };
    let lengths = thresholds.iter().flat_map(|&len| [len - 1, len, len + 1]);
    for len in lengths.filter(|&len| len <= max_len()) {
        let count = (max_len() / (len + 1) / 4).clamp(1, 300);
        rows::<u8>(count, len, Spread::Mixed, false, Check::Positions);
        if !is_simulated() {
            rows::<f32>(count, len, Spread::Mixed, false, Check::Elements);
        }
    }
}

#[apply(check)]
fn keys_that_share_most_of_their_bits_are_sorted() {
    let masks = [0, 1, 0xff00, 1 << 63 | 0xff, 0x8000_0001_0001_0001].map(Spread::Masked);
    let spreads = masks.into_iter().chain([Spread::Skewed, Spread::Falling, Spread::Special]);
    for spread in spreads.take(if is_fast() { usize::MAX } else { 1 }) {
        rows::<f32>(1, max_len(), spread, true, Check::Elements);
        if is_fast() {
            rows::<u64>(1, max_len(), spread, false, Check::Both);
        }
    }
}

#[apply(check)]
fn any_view_is_sorted_along_any_axis() {
    let spreads =
        [Spread::Random, Spread::Mixed, Spread::Special, Spread::Skewed, Spread::Masked(7)];
    let lengths = prop::collection::vec(prop_oneof![0..4usize, 0..40usize, 40..3000usize], 1..4);
    let shape =
        lengths.prop_filter("too large", |shape| shape.iter().product::<usize>() <= max_len());
    let view = (any::<bool>(), prop::sample::select(vec![1isize, 1, -1, 2]), 0..2usize);
    let case = (shape, view, 0..6usize, any::<bool>(), prop::sample::select(spreads.to_vec()));
    let outcome = runner(200, 2).run(
        &case,
        |(shape, (transposed, step, start), axis, descending, spread)| {
            let mut host = values::<f32>(&shape, spread);
            let mut slice = vec![ndarray::SliceInfoElem::from(..); shape.len()];
            slice[0] = ndarray::Slice::new(start.min(shape[0]) as isize, None, step).into();
            let mut x = upload(&host).slice(&slice).unwrap();
            host.slice_collapse(&slice[..]);
            if transposed {
                (x, host) = (x.t(), host.reversed_axes());
            }
            check(&x.into(), &host, axis % shape.len(), descending, Check::Both);
            Ok(())
        },
    );
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[apply(check)]
fn an_expression_is_sorted_where_it_is_evaluated() {
    fn inverted<T: Sample + clarray::Bits + std::ops::Not<Output = T>>(len: usize, which: Check) {
        let host = values::<T>(&[len], Spread::Mixed);
        check(&!upload(&host), &host.mapv(|x| !x), 0, false, which);
    }
    for len in [9, 100, max_len().min(70_000)] {
        inverted::<u8>(len, Check::Elements);
        if !is_simulated() {
            inverted::<u64>(len, Check::Positions);
        }
    }
}

#[apply(check)]
fn a_sort_leaves_its_input_alone_and_starts_at_its_offset() {
    let host = values::<i8>(&[max_len().min(50_000)], Spread::Random);
    let x = upload(&host);
    for start in [3, host.len() - 50, host.len() - 5] {
        let want = model(&host.slice(s![start..]).to_owned().into_dyn(), 0, false).0;
        assert_same(&x.slice(s![start..]).unwrap().sorted().unwrap(), &want, "a tail");
    }
    assert_same(&x, &host, "the input");
}

#[apply(check)]
fn an_array_of_no_axes_is_its_own_sort() {
    let x = Array::full(&device(), [], 2.5f32).unwrap();
    let (sorted, positions) = (x.sorted().unwrap(), x.argsort().unwrap());
    assert_eq!((sorted.ndim(), sorted.item().unwrap()), (0, 2.5));
    assert_eq!((positions.ndim(), positions.item().unwrap()), (0, 0));
    assert_eq!(x.sorted_by_key(&x).unwrap().item().unwrap(), 2.5);
}

#[apply(check)]
fn a_sort_takes_one_extra_copy_and_a_table_of_counts() {
    let (device, n) = (isolated(&device()), 1 << max_elements().min(1 << 16).ilog2());
    let x = Array::from_ndarray(&device, &values::<f32>(&[n], Spread::Random)).unwrap();
    let extra = |result: usize, sort: &dyn Fn()| {
        device.reset_peak();
        let before = device.stats().bytes_in_use;
        sort();
        (device.stats().peak_bytes_in_use - before) as usize - result * n
    };
    // The pool rounds up by an eighth. The miniature tuning has tiles of a few elements, each with
    // its line of counts, and keeps positions as a row of over 2^32 elements must.
    let is_miniature = std::env::var_os("CLARRAY_TEST_TUNING").is_some();
    let tables = if is_fast() { n } else { 11 * n };
    let (tables, positions) = if is_miniature { (65 * n, 16) } else { (tables, 4) };
    let limit = |copy: usize| (copy * n + tables + 16_384) / 8 * 9;
    assert!(extra(4, &|| drop(x.sorted().unwrap())) <= limit(4));
    assert!(extra(4, &|| drop((-&x).sorted().unwrap())) <= limit(4));
    assert!(extra(8, &|| drop(x.argsort().unwrap())) <= limit(4 + positions));
}
