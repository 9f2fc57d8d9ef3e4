//! Reductions: random ones over random views, each schedule, and the rules that are easy to miss.

use std::error::Error;

use clarray::prelude::*;
use clarray_conformance::catalog::Operation;
use clarray_conformance::differential::for_all;
use clarray_conformance::identical::{self, is_excused};
use clarray_conformance::model::{self, reductions::reduce};
use clarray_conformance::reductions::{Axes, REDUCTIONS, Reduction};
use clarray_conformance::strategy::{Flavour, Leaf, leaf, shape};
use clarray_conformance::subject::{and_reference, device, max_elements, runner};
use clarray_conformance::tolerance::Bound;
use clarray_conformance::value::{DType, Dynamic, Prim, Value, types_of};
use ndarray::{ArrayD, Zip};
use proptest::prelude::*;
use proptest::sample::select;

/// Checks a reduction of `input`, whose elements are `values`, against the model, and gives it.
fn check(
    reduction: Reduction,
    input: &Dynamic,
    values: &ArrayD<Value>,
    axes: &Axes,
) -> Result<Vec<Value>, Box<dyn Error>> {
    let all: Vec<usize> = (0..values.ndim()).collect();
    let (reduced, kept): (Vec<usize>, Vec<usize>) = all.iter().partition(|axis| match axes {
        Axes::All => true,
        Axes::Dropped(axes) | Axes::Kept(axes) => axes.contains(axis),
    });
    let len = |axis: &usize| values.shape()[*axis];
    let count: usize = reduced.iter().map(len).product();
    let result = (reduction.apply)(input, axes);
    if count == 0 && reduce(reduction.name, input.dtype, input.dtype, &[]).is_none() {
        let is_named = result.is_err_and(|error| error.to_string().contains("nothing to reduce"));
        return if is_named {
            Ok(Vec::new())
        } else {
            Err("an empty reduction gave no such error".into())
        };
    }
    let (dtype, got) = (result.clone()?.dtype, result?.read()?);
    let shape: Vec<usize> = match axes {
        Axes::Kept(_) => {
            all.iter().map(|axis| if kept.contains(axis) { len(axis) } else { 1 }).collect()
        }
        _ => kept.iter().map(len).collect(),
    };
    if got.shape() != shape {
        return Err(format!("the shape is {:?}, and should be {shape:?}", got.shape()).into());
    }
    let rows: Vec<Value> =
        values.view().permuted_axes([kept, reduced].concat()).iter().copied().collect();
    for (i, &got) in got.iter().enumerate() {
        let row = &rows[i * count..][..count];
        let (want, bound) = reduce(reduction.name, input.dtype, dtype, row).ok_or("no answer")?;
        let by_tree = model::tree::reduce(reduction.name, input.dtype, row);
        if let Some(want) = by_tree.filter(|&want| !Bound::EXACT.admits(dtype, got, want)) {
            return Err(format!(
                "{reduction:?} {i} of {count} is {got:?}, not the tree's {want:?}"
            )
            .into());
        }
        if !bound.admits(dtype, got, want) {
            return Err(format!(
                "{reduction:?} {i} of {count} is {got:?}, not {want:?} within {bound:?}"
            )
            .into());
        }
    }
    Ok(got.into_iter().collect())
}

#[derive(Clone, Debug)]
struct Case {
    reduction: Reduction,
    dtype: DType,
    shape: Vec<usize>,
    axes: Axes,
    /// With a mask and a second operand, the input is a fused `select`.
    operand: Leaf,
    fused: Option<(Leaf, Leaf)>,
}

fn case() -> impl Strategy<Value = Case> {
    (select(REDUCTIONS), shape(max_elements())).prop_flat_map(|(reduction, shape)| {
        let mut types = types_of(&device());
        types.retain(|&dtype| (reduction.takes)(dtype));
        let some = proptest::sample::subsequence((0..shape.len()).collect::<Vec<_>>(), 0..=shape.len());
        let some = some.prop_shuffle();
        let axes = prop_oneof![1 => Just(Axes::All), 3 => some.clone().prop_map(Axes::Dropped), 1 => some.prop_map(Axes::Kept)];
        let others = (leaf(&[Flavour::Ordinary], true), leaf(reduction.flavours, true));
        let parts = (select(types), axes, leaf(reduction.flavours, false), proptest::option::weighted(0.3, others));
        parts.prop_map(move |(dtype, axes, operand, fused)| Case { reduction, dtype, shape: shape.clone(), axes, operand, fused })
    })
}

fn check_case(device: &Device, case: &Case) -> Result<Vec<Value>, Box<dyn Error>> {
    let (mut input, mut values) = case.operand.make(device, case.dtype, &case.shape)?;
    if let Some((mask, other)) = &case.fused {
        let (mask, mask_values) = mask.make(device, DType::BOOL, &case.shape)?;
        let (other, other_values) = other.make(device, case.dtype, &case.shape)?;
        input = (Operation::named("select").apply)(case.dtype, &[input, other, mask]);
        Zip::from(&mut values).and_broadcast(&other_values).and_broadcast(&mask_values).for_each(
            |a, &b, &mask| {
                *a = model::elementwise("select", case.dtype, case.dtype, &[*a, b, mask]).unwrap();
            },
        );
    }
    check(case.reduction, &input, &values, &case.axes)
}

#[apply(check)]
fn random_reductions_over_random_views_agree_with_the_model() {
    for_all(runner(700, 30), case(), |device, case| {
        let results = and_reference(device).map(|device| check_case(&device, case));
        let results = results.collect::<Result<Vec<_>, _>>()?;
        let (name, dtype) = (case.reduction.name, case.dtype);
        // Only these take a math function, which is `hypot`.
        let is_excused =
            dtype.is_complex() && name.starts_with("norm") && is_excused(device, dtype.part());
        let pairs = results[0].iter().zip(&results[results.len() - 1]);
        identical::compare((device, is_excused), (&format!("{name} of {dtype}"), dtype), pairs)
    });
}

/// Whole, row and column reductions, in one part and in several, with and without vectors.
fn check_schedules(name: &str, dtype: DType, flavour: Flavour) {
    let (device, n) = (device(), max_elements());
    let reduction = *REDUCTIONS.iter().find(|reduction| reduction.name == name).unwrap();
    let sides = [2, 4, 33, 64, 1027].map(|side| [side, (n / side).max(2)]);
    let shapes = sides.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]).chain([[3, 5], [16, 48]]);
    for (shape, seed) in shapes.zip(0..) {
        let values = flavour.values(dtype, shape[0] * shape[1], seed);
        let values = ArrayD::from_shape_vec(&shape[..], values).unwrap();
        let input = Dynamic::upload(&device, dtype, &values).unwrap();
        for axes in [Axes::All, Axes::Dropped(vec![0]), Axes::Dropped(vec![1])] {
            let verdict = check(reduction, &input, &values, &axes);
            verdict.unwrap_or_else(|fault| panic!("{shape:?} over {axes:?} on {device}: {fault}"));
        }
    }
}

#[apply(check)]
fn every_schedule_sums_each_element_once() {
    check_schedules("sum", DType::Prim(Prim::I32), Flavour::Ordinary);
}

#[apply(check)]
fn every_schedule_lets_nan_through_max() {
    check_schedules("max", DType::Prim(Prim::F32), Flavour::Spotted);
}

#[apply(check)]
fn every_schedule_finds_the_first_nan_and_the_first_of_a_tie() {
    check_schedules("argmax", DType::Prim(Prim::F32), Flavour::Small);
    check_schedules("argmax", DType::Prim(Prim::F32), Flavour::Spotted);
}

#[apply(check)]
fn every_schedule_keeps_a_small_variance_beside_a_large_mean() {
    check_schedules("var", DType::Prim(Prim::F32), Flavour::Offset);
}

#[apply(check)]
fn every_schedule_lets_what_is_not_finite_through_a_variance() {
    check_schedules("var", DType::Prim(Prim::F32), Flavour::Spotted);
}

#[apply(check)]
fn nan_var_and_cov_keep_a_small_variance_beside_a_large_mean() -> clarray::Result<()> {
    let x = (Philox::new(1).uniform::<f32>(&device(), 2003) * 0.01 + 10_000.0).eval()?;
    let want = x.var(1)?.item()?;
    for got in [x.nan_var(1)?.item()?, clarray::linalg::cov(&x)?.item()?] {
        assert!((got / want - 1.0).abs() < 1e-4, "{got} is not {want}");
    }
    Ok(())
}

#[apply(check)]
fn a_middle_axis_is_reduced_for_rows_of_any_length() {
    for inner in [3, 40, 130, 256] {
        let shape = (2, max_elements() / (2 * inner), inner);
        let host = ndarray::Array3::from_shape_fn(shape, |(i, j, k)| (i * 7 + j * j + k) as i64);
        let got = Array::from_ndarray(&device(), &host).unwrap().sum_axis(1).unwrap();
        assert_eq!(got.to_ndarray().unwrap(), host.sum_axis(Axis(1)).into_dyn(), "{shape:?}");
    }
}

#[apply(check)]
fn a_long_float_sum_has_the_error_of_a_tree_along_either_axis() {
    let n = 10 * max_elements();
    let tenths = Array::full(&device(), [n, 2], 0.1f32).unwrap();
    let rows = tenths.reshape([2, n]).unwrap();
    for sums in [tenths.sum_axis(0), rows.sum_axis(1)] {
        for sum in sums.unwrap().to_vec().unwrap() {
            // Adding them in order is off by more than 1e-4 of the sum.
            assert!((f64::from(sum) / (f64::from(0.1f32) * n as f64) - 1.0).abs() < 2e-6, "{sum}");
        }
    }
}

#[apply(check)]
fn a_norm_neither_overflows_nor_vanishes() {
    for power in [-120, -60, -41, 0, 39, 60, 124] {
        let unit = 2f32.powi(power);
        let x = Array::from_slice(&device(), &[3.0 * unit, 0.0, -4.0 * unit]).unwrap();
        let norm = x.norm_l2().unwrap().item().unwrap();
        assert!((norm / (5.0 * unit) - 1.0).abs() <= 3.0 * f32::EPSILON, "{norm} at 2^{power}");
    }
}

#[apply(check)]
fn dot_products_widen_integers_and_only_vdot_conjugates() {
    let device = device();
    let bytes = Array::from_slice(&device, &[200u8, 100]).unwrap();
    let signed = Array::from_slice(&device, &[-100i8, 3]).unwrap();
    assert_eq!(bytes.dot(&bytes).unwrap().item().unwrap(), 50_000u64);
    assert_eq!(bytes.dot(&signed).unwrap().item().unwrap(), -19_700i64);

    let z =
        Array::from_slice(&device, &[Complex32::new(1.0, 2.0), Complex32::new(0.0, -3.0)]).unwrap();
    assert_eq!(z.dot(&z).unwrap().item().unwrap(), Complex32::new(-12.0, 4.0));
    assert_eq!(z.vdot(&z).unwrap().item().unwrap(), Complex32::new(14.0, 0.0));
    assert_eq!(z.re().dot(&z * 2).unwrap().item().unwrap(), Complex32::new(2.0, 4.0));
}

#[apply(check)]
fn closeness_follows_numpy_at_infinity_and_nan() {
    let (device, inf) = (device(), f32::INFINITY);
    let a = Array::from_slice(&device, &[1.0, 1.0, inf, inf, 1.0, f32::NAN, 0.0]).unwrap();
    let b = Array::from_slice(&device, &[1.05, 1.2, inf, -inf, inf, f32::NAN, 1e-4]).unwrap();
    let close = a.is_close(&b, 0.1, 1e-3).eval().unwrap().to_vec().unwrap();
    assert_eq!(close, [true, false, true, false, false, false, true]);
    assert!(!a.all_close(&b, 0.1, 1e-3).unwrap().item().unwrap());
    let (a, b) = (a.slice(s![..1]).unwrap(), b.slice(s![..1]).unwrap());
    assert!(a.all_close(&b, 0.1, 0.0).unwrap().item().unwrap());
}
