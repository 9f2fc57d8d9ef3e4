//! What is built on the sort, and the errors of all of it.

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::{device, isolated};
use ndarray::{Array1, ArrayD};

use super::{Sample, Spread, assert_same, compare, is_host, model, upload, values};

fn array<T: Element>(data: &[T]) -> Array<T> {
    Array::from_slice(&device(), data).unwrap()
}

#[apply(check)]
fn structs_follow_their_keys_and_ties_keep_their_order() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    #[repr(C)]
    struct Particle {
        id: u32,
        mass: f32,
    }
    let keys = values::<f32>(&[if is_host() { 50_000 } else { 20 }, 2], Spread::Special);
    let particle = |row: usize, column: usize| Particle { id: row as u32, mass: column as f32 };
    let particles = upload(&ArrayD::from_shape_fn(keys.shape(), |at| particle(at[0], at[1])));
    let positions = model(&keys, 0, true).1;
    let want = ArrayD::from_shape_fn(keys.shape(), |at| particle(positions[&at] as usize, at[1]));
    let got = particles.sorted_by_key_axis(Descending(0), upload(&keys)).unwrap();
    assert!(got.to_ndarray().unwrap() == want);
}

#[apply(check)]
fn rows_can_share_their_keys() {
    let (table, keys) =
        (array(&[1, 2, 3, 4, 5, 6]).reshape([2, 3]).unwrap(), array(&[0.5f32, -1.0, 0.0]));
    for keys in [keys.reshape([1, 3]).unwrap(), keys] {
        assert_eq!(table.sorted_by_key(keys).unwrap().to_vec().unwrap(), [2, 3, 1, 5, 6, 4]);
    }
}

#[apply(check)]
fn the_top_k_are_the_start_of_a_stable_sort() {
    let host = values::<f32>(&[if is_host() { 40 } else { 6 }, 9], Spread::Mixed);
    let x = upload(&host);
    for k in [0, 2, 6] {
        let cases = [(x.top_k(k), 1, true), (x.top_k_axis(Ascending(0), k), 0, false)];
        for (got, axis, descending) in cases {
            let (got, (mut elements, mut positions)) =
                (got.unwrap(), model(&host, axis, descending));
            elements.slice_axis_inplace(Axis(axis), (..k).into());
            positions.slice_axis_inplace(Axis(axis), (..k).into());
            assert_same(&got.0, &elements, "the elements");
            assert_same(&got.1, &positions, "their indices");
        }
    }
}

fn search<T: Sample + clarray::Promote<T, Output = T>>() {
    let wanted = values::<T>(&[10, 20], Spread::Mixed);
    for len in [0, 1, 2, 32, 33, 1000] {
        let sorted = model(&values::<T>(&[len], Spread::Mixed), 0, false).0;
        // A view that runs backwards through its memory.
        let x = upload(&sorted.slice(s![..;-1]).to_owned().into_dyn()).flip(0).unwrap();
        for side in [Side::Left, Side::Right] {
            let is_before = |x: &T, value: &T| match side {
                Side::Left => compare(x, value, false).is_lt(),
                _ => compare(x, value, false).is_le(),
            };
            let want =
                wanted.map(|value| sorted.iter().filter(|x| is_before(x, value)).count() as u64);
            assert_same(
                &x.searchsorted(upload(&wanted), side).unwrap(),
                &want,
                &format!("{len} {side:?}"),
            );
        }
    }
}

#[apply(check)]
fn a_search_counts_the_elements_that_sort_before_a_value() {
    search::<f32>();
    if is_host() {
        search::<i64>();
        search::<f64>();
        search::<i8>();
        search::<u16>();
        search::<bool>();
    }
}

#[apply(check)]
fn a_search_promotes_its_operands() {
    let found = array(&[0u8, 100, 255]).searchsorted(array(&[-1i16, 255, 256]), Side::Left);
    assert_eq!(found.unwrap().to_vec().unwrap(), [0, 2, 3]);
}

fn distinct<T: Sample>(shape: &[usize], spread: Spread) {
    let host = values::<T>(shape, spread).reversed_axes();
    let sorted = model(&host.flatten().to_owned().into_dyn(), 0, false).0;
    let runs = sorted.as_slice().unwrap().chunk_by(|a, b| compare(a, b, false).is_eq());
    let (want, counts): (Vec<T>, Vec<u64>) = runs.map(|run| (run[0], run.len() as u64)).unzip();
    let (want, x) = (Array1::from(want).into_dyn(), upload(&host));
    assert_same(&x.unique().unwrap(), &want, "unique");
    let got = x.unique_counts().unwrap();
    assert_same(&got.0, &want, "unique_counts");
    assert_eq!(got.1.to_vec().unwrap(), counts);
}

#[apply(check)]
fn unique_keeps_the_first_of_each_tie_and_counts_the_rest() {
    distinct::<f32>(&[if is_host() { 60_000 } else { 40 }], Spread::Mixed);
    distinct::<f32>(&[0], Spread::Mixed);
    if is_host() {
        for shape in [&[][..], &[1], &[2], &[3, 0], &[30, 40]] {
            distinct::<f64>(shape, Spread::Special);
            distinct::<i8>(shape, Spread::Random);
            distinct::<u64>(shape, Spread::Masked(0));
            distinct::<bool>(shape, Spread::Random);
        }
    }
}

#[apply(check)]
fn quantiles_interpolate_between_sorted_neighbours() {
    let host = values::<u32>(&[5, 4, 6], Spread::Masked(0xfff)).mapv(|x| x as f32);
    let (x, q) = (upload(&host), [0.0, 0.1, 0.5, 0.77, 1.0]);
    let got = x.quantile_axis([2, 0], q).unwrap().to_ndarray().unwrap();
    assert_eq!(got.shape(), [5, 4]);
    for (column, elements) in host.axis_iter(Axis(1)).enumerate() {
        let mut sorted: Vec<f64> = elements.iter().map(|&x| x.into()).collect();
        sorted.sort_by(f64::total_cmp);
        for (at, rank) in q.map(|q| q * 29.0).into_iter().enumerate() {
            let (a, b) = (sorted[rank as usize], sorted[rank.ceil() as usize]);
            let (got, want) = (f64::from(got[[at, column]]), a + (b - a) * rank.fract());
            assert!((got - want).abs() <= want * 2e-7, "{got} should be {want}");
        }
    }
    if is_host() {
        assert_eq!(x.quantile_axis(KeepDims(1), q).unwrap().shape(), [5, 5, 1, 6]);
        assert_eq!(x.median_axis(KeepDims([0, 2])).unwrap().shape(), [1, 4, 1]);
        assert_eq!(x.quantile(Vec::new()).unwrap().shape(), [0]);
    }
}

#[apply(check)]
fn medians_and_quantiles_survive_nan_infinity_and_overflow() {
    let (inf, nan, max) = (f32::INFINITY, f32::NAN, f32::MAX);
    // The elements, their median and their first quartile.
    let cases: [(&[f32], f32, f32); 10] = [
        (&[], nan, nan),
        (&[7.0], 7.0, 7.0),
        (&[4.0, 1.0, 2.0, 8.0], 3.0, 1.75),
        (&[1.0, nan, 2.0, 3.0, 4.0], nan, nan),
        (&[inf, 1.0, 3.0], 3.0, 2.0),
        (&[inf, 1.0], inf, inf),
        (&[-inf, 1.0], -inf, -inf),
        (&[inf, -inf], nan, nan),
        (&[max, max / 2.0], 0.75 * max, 0.625 * max),
        (&[2f32.powi(127), -2f32.powi(127)], 0.0, -2f32.powi(126)),
    ];
    for (data, median, quartile) in cases {
        for (got, want) in [(array(data).median(), median), (array(data).quantile(0.25), quartile)]
        {
            let got = got.unwrap().item().unwrap();
            assert!(got == want || got.is_nan() && want.is_nan(), "{got} for {data:?}, not {want}");
        }
    }
}

#[track_caller]
fn assert_error<T>(outcome: Result<T>, text: &str) {
    let error = outcome.err().expect("an error").to_string();
    assert!(error.contains(text), "{error}");
}

#[apply(check)]
fn bad_input_is_an_error_that_names_the_cause() {
    let (x, three) = (array(&[1.0f32; 6]).reshape([2, 3]).unwrap(), array(&[1.0f32; 3]));
    let elsewhere = Array::from_slice(&isolated(&device()), &[1.0f32; 3]).unwrap();
    assert_error(x.sorted_axis(2), "sorted_axis: axis 2 is out of range for shape [2, 3]");
    assert_error(x.argsort_axis(Descending(Axis(5))), "argsort_axis: axis 5 is out of range");
    assert_error(x.sorted_by_key(x.t()), "sorted_by_key: shapes [2, 3] and [3, 2] do not match");
    assert_error(x.sorted_by_key_axis(0, &three), "shapes [2, 3] and [3] do not match");
    assert_error(x.sorted_by_key(x.slice(s![.., ..1]).unwrap()), "[2, 3] and [2, 1] do not match");
    assert_error(x.sorted_by_key(&elsewhere), "different devices");
    assert_error(x.top_k(4), "top_k: k is 4, and axis 1 of shape [2, 3] is shorter");
    assert_error(x.slice(s![0, 0]).unwrap().top_k(1), "has no axis");
    assert_error(x.searchsorted(1.0, Side::Left), "needs one axis, and has shape [2, 3]");
    assert_error(three.searchsorted(&elsewhere, Side::Left), "different devices");
    assert_error(x.quantile(50.0), "quantile: quantile 50 is not between 0 and 1");
    assert_error(x.quantile([0.5, f64::NAN]), "quantile NaN is not between");
    assert_error(x.median_axis([1, 1]), "median_axis: axis 1 appears twice");
    assert_error((&x + x.t()).sorted(), "do not match");
}

#[apply(check)]
fn a_late_failure_passes_through_a_sort() {
    let spoiled = array(&[1.0f32, 2.0]).take(array(&[0u64, 9])).unwrap();
    let outcomes = [spoiled.sorted().unwrap().to_vec(), spoiled.median().unwrap().to_vec()];
    assert!(outcomes.iter().all(|outcome| matches!(outcome, Err(Error::IndexOutOfBounds { .. }))));
}
