//! Complex results that must be exact: infinities, signed zeros, and small whole numbers.

use std::f64::consts::PI;

use clarray_conformance::subject::device;

use super::complex::{Function, binary, run, unary};
use super::measure::{Parts, Precision, Report, for_each_precision, ulps};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// A function's name, the parts of its arguments, and the parts of its result.
type Case<'a> = (&'a str, &'a [f64], [f64; 2]);

/// Checks the cases to within `bound`. Zeros, infinities and NaN must match whatever it is.
#[track_caller]
fn check<T: Precision>(functions: Vec<Function<T>>, bound: f64, cases: &[Case<'_>]) {
    assert!(cases.iter().all(|case| functions.iter().any(|function| function.name == case.0)));
    let cases_of = |name| cases.iter().filter(move |case| case.0 == name);
    // Every function gets at least one call, so that this check and the sweep share one program.
    let calls_of = |function: &Function<T>| -> Vec<Parts> {
        let filler = vec![1.0; function.operands.iter().sum()];
        cases_of(function.name).map(|case| case.1.to_vec()).chain([filler]).collect()
    };
    let calls: Vec<_> = functions.iter().map(calls_of).collect();
    let mut report = Report::default();
    for (function, results) in functions.iter().zip(run(&device(), &functions, &calls)) {
        for ((_, args, want), got) in cases_of(function.name).zip(results) {
            let error = |part: usize| ulps::<T>(got[part], T::rounded(want[part]), 0.0);
            report.note(function.name, error(0).max(error(1)), bound, [args, &got, want]);
        }
    }
    report.assert_passed();
}

fn the_sign_of_zero_picks_the_side_of_a_branch_cut<T: Precision>() {
    let roots: &[Case<'_>] = &[
        ("sqrt", &[-4.0, -0.0], [0.0, -2.0]),
        ("sqrt", &[-4.0, 0.0], [0.0, 2.0]),
        ("sqrt", &[-0.0, -0.0], [0.0, -0.0]),
    ];
    check(unary::<T>(), 0.0, roots);
    let logarithms: &[Case<'_>] = &[
        ("ln", &[-1.0, -0.0], [0.0, -PI]),
        ("ln_1p", &[-2.0, 0.0], [0.0, PI]),
        ("ln_1p", &[-2.0, -0.0], [0.0, -PI]),
    ];
    check(unary::<T>(), 6.0, logarithms);
}

fn the_logarithm_keeps_a_tiny_real_part<T: Precision>() {
    check(unary::<T>(), 8.0, &[("ln", &[1.0, 1e-10], [5e-21, 1e-10])]);
}

fn functions_beyond_annex_g_have_the_special_values_of_their_kin<T: Precision>() {
    let cases: &[Case<'_>] = &[
        ("exp_m1", &[0.0, -0.0], [0.0, -0.0]),
        ("exp_m1", &[-INF, 1.0], [-1.0, 0.0]),
        ("exp_m1", &[-INF, NAN], [-1.0, 0.0]),
        ("exp_m1", &[INF, 0.0], [INF, 0.0]),
        ("exp_m1", &[INF, INF], [INF, NAN]),
        ("exp_m1", &[NAN, 0.0], [NAN, 0.0]),
        ("exp_m1", &[0.5, INF], [NAN, NAN]),
        ("ln_1p", &[-1.0, 0.0], [-INF, 0.0]),
        ("ln_1p", &[INF, -1.0], [INF, -0.0]),
        ("ln_1p", &[NAN, INF], [INF, NAN]),
        ("ln_1p", &[1.0, NAN], [NAN, NAN]),
        ("log2", &[0.0, -0.0], [-INF, -0.0]),
        ("log2", &[INF, NAN], [INF, NAN]),
        ("log2", &[1.0, 0.0], [0.0, 0.0]),
        ("sign", &[0.0, 0.0], [0.0, 0.0]),
        ("sign", &[-INF, 3.0], [-1.0, 0.0]),
        ("sign", &[INF, INF], [NAN, NAN]),
        ("sign", &[NAN, 1.0], [NAN, NAN]),
    ];
    check(unary::<T>(), 0.0, cases);
}

fn products_and_quotients_keep_infinities_and_zeros<T: Precision>() {
    let most = T::max_value().wide();
    let cases: &[Case<'_>] = &[
        ("mul", &[INF, INF, 1.0, 0.0], [INF, INF]),
        ("mul", &[2.0, -3.0, INF, NAN], [INF, -INF]),
        ("mul", &[NAN, INF, NAN, INF], [-INF, NAN]),
        ("mul", &[INF, INF, 0.0, 0.0], [NAN, NAN]),
        ("mul", &[NAN, 1.0, 2.0, 3.0], [NAN, NAN]),
        ("div", &[1.0, -2.0, 0.0, 0.0], [INF, -INF]),
        ("div", &[1.0, -2.0, -0.0, 0.0], [-INF, INF]),
        ("div", &[INF, NAN, 0.0, 0.0], [INF, NAN]),
        ("div", &[INF, INF, 2.0, 0.0], [INF, INF]),
        ("div", &[INF, NAN, 1.0, 2.0], [INF, -INF]),
        ("div", &[1.0, 2.0, INF, -INF], [-0.0, 0.0]),
        ("div", &[most, most, NAN, INF], [0.0, -0.0]),
        ("div", &[0.0, 0.0, 0.0, 0.0], [NAN, NAN]),
        ("div", &[INF, 1.0, INF, 1.0], [NAN, NAN]),
        ("div", &[1.0, 1.0, 0.0, NAN], [NAN, NAN]),
        ("div", &[most, most, most, most], [1.0, 0.0]),
        ("div", &[49.0, 98.0, 49.0, 0.0], [1.0, 2.0]),
        ("div_of_real", &[1.0, 0.0, 0.0], [INF, NAN]),
        ("div_of_real", &[1.0, INF, INF], [0.0, -0.0]),
        ("div_of_real", &[2.0, 1.0, 1.0], [1.0, -1.0]),
    ];
    check(binary::<T>(), 0.0, cases);
}

fn whole_powers_are_products_and_a_zeroth_power_is_one<T: Precision>() {
    let products: &[Case<'_>] = &[
        ("pow", &[0.0, 0.0, 0.0, 0.0], [1.0, 0.0]),
        ("pow", &[NAN, INF, 0.0, 0.0], [1.0, 0.0]),
        ("pow", &[1.0, 1.0, 2.0, 0.0], [0.0, 2.0]),
        ("pow", &[0.0, 0.0, 2.5, 1.0], [0.0, 0.0]),
        ("pow_of_real", &[0.0, 0.0, 0.0], [1.0, 0.0]),
        ("pow_of_real", &[-2.0, 3.0, 0.0], [-8.0, 0.0]),
        ("pow_to_real", &[0.0, 0.0, 0.0], [1.0, 0.0]),
        ("pow_to_real", &[0.0, 0.0, 0.5], [0.0, 0.0]),
        ("pow_to_real", &[0.0, 0.0, -1.0], [INF, -0.0]),
        ("pow_to_real", &[INF, 0.0, 2.0], [INF, 0.0]),
        ("pow_to_real", &[1.0, 1.0, 2.0], [0.0, 2.0]),
        ("pow_to_real", &[2.0, 3.0, 5.0], [122.0, -597.0]),
        ("pow_to_real", &[1.0, 1.0, 99.0], [-2f64.powi(49), 2f64.powi(49)]),
    ];
    check(binary::<T>(), 0.0, products);
    let quotient: Case<'_> = ("pow_to_real", &[1.0, 1.0, -3.0], [-0.25, -0.25]);
    check(binary::<T>(), 0.0, &[quotient]);
}

for_each_precision!(
    the_sign_of_zero_picks_the_side_of_a_branch_cut,
    the_logarithm_keeps_a_tiny_real_part,
    functions_beyond_annex_g_have_the_special_values_of_their_kin,
    products_and_quotients_keep_infinities_and_zeros,
    whole_powers_are_products_and_a_zeroth_power_is_one,
);
