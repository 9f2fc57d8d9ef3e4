//! The functions of real numbers, against the reference data and correctly rounded values.

use clarray::prelude::*;
use clarray_core::ir::{BinaryOp, UnaryOp};

use super::arguments::{Arguments, count, grid, held, landmarks, specials};
use super::measure::{Build, Parts, Precision, Report, for_each_precision, ulps, vectors};
use super::wide::wide;

pub struct Function<T> {
    pub name: &'static str,
    arity: usize,
    pub max_ulp: u32,
    pub build: Build<T>,
    pub reference: fn(&[f64]) -> f64,
}

/// pxfm gives NaN for the largest arguments, where the first terms of Stirling's series are exact.
fn ln_gamma(x: f64) -> f64 {
    if (1e30..f64::INFINITY).contains(&x) {
        (wide(x) * (wide(x).ln() - wide(1.0))).rounded()
    } else {
        pxfm::f_lgamma(x)
    }
}

pub fn unary<T: Precision>() -> Vec<Function<T>> {
    macro_rules! table {
        ($($op:ident $method:ident $reference:path,)*) => {
            vec![$(Function {
                name: UnaryOp::$op.name(),
                arity: 1,
                max_ulp: UnaryOp::$op.max_ulp(),
                build: |x| vec![x[0].$method()],
                reference: |x| $reference(x[0]),
            }),*]
        };
    }
    table! {
        Sqrt sqrt f64::sqrt,
        Floor floor f64::floor,
        Ceil ceil f64::ceil,
        Trunc trunc f64::trunc,
        Round round f64::round,
        RoundTiesEven round_ties_even f64::round_ties_even,
        Cbrt cbrt pxfm::f_cbrt,
        Exp exp pxfm::f_exp,
        Exp2 exp2 pxfm::f_exp2,
        Exp10 exp10 pxfm::f_exp10,
        ExpM1 exp_m1 pxfm::f_expm1,
        Ln ln pxfm::f_log,
        Log2 log2 pxfm::f_log2,
        Log10 log10 pxfm::f_log10,
        Ln1p ln_1p pxfm::f_log1p,
        Sin sin pxfm::f_sin,
        Cos cos pxfm::f_cos,
        Tan tan pxfm::f_tan,
        Asin asin pxfm::f_asin,
        Acos acos pxfm::f_acos,
        Atan atan pxfm::f_atan,
        Sinh sinh pxfm::f_sinh,
        Cosh cosh pxfm::f_cosh,
        Tanh tanh pxfm::f_tanh,
        Asinh asinh pxfm::f_asinh,
        Acosh acosh pxfm::f_acosh,
        Atanh atanh pxfm::f_atanh,
        SinPi sin_pi pxfm::f_sinpi,
        CosPi cos_pi pxfm::f_cospi,
        TanPi tan_pi pxfm::f_tanpi,
        AsinPi asin_pi pxfm::f_asinpi,
        AcosPi acos_pi pxfm::f_acospi,
        AtanPi atan_pi pxfm::f_atanpi,
        Erf erf pxfm::f_erf,
        Erfc erfc pxfm::f_erfc,
        Gamma gamma pxfm::f_tgamma,
        LnGamma ln_gamma ln_gamma,
    }
}

fn of_several<T: Precision>() -> Vec<Function<T>> {
    macro_rules! table {
        ($($op:ident $method:ident $reference:path,)*) => {
            vec![$(Function {
                name: stringify!($method),
                arity: 2,
                max_ulp: BinaryOp::$op.max_ulp(),
                build: |x: &[Array<T>]| vec![x[0].$method(&x[1])],
                reference: |x| $reference(x[0], x[1]),
            }),*]
        };
    }
    let mut functions = table! {
        Rem fmod libm::fmod,
        Pow pow pxfm::f_pow,
        Atan2 atan2 pxfm::f_atan2,
        Atan2Pi atan2_pi pxfm::f_atan2pi,
        Hypot hypot pxfm::f_hypot,
    };
    functions.push(Function {
        name: "mul_add",
        arity: 3,
        max_ulp: 0,
        build: |x| vec![x[0].mul_add(&x[1], &x[2])],
        reference: |x| T::of(x[0]).mul_add(T::of(x[1]), T::of(x[2])).wide(),
    });
    functions
}

impl<T: Precision> Function<T> {
    pub fn error(&self, args: &[f64], got: f64, want: f64) -> f64 {
        let is_special = |x: &f64| !x.is_finite() || *x == 0.0 || x.abs() == 1.0;
        let is_exact = args.iter().all(is_special) && (want * 4.0).fract() == 0.0;
        let want = if self.max_ulp == 0 { T::rounded(want) } else { want };
        let near_a_negative_zero = self.name == "ln_gamma" && args[0] < -2.0;
        let error = ulps::<T>(got, want, if near_a_negative_zero { 1.0 } else { 0.0 });
        if is_exact && error > 0.0 { f64::INFINITY } else { error }
    }
}

/// Arguments, and the result wanted.
type Call = (Parts, f64);

fn measure<T: Precision>(work: Vec<(Function<T>, Vec<Call>)>) -> Report {
    let arguments = |calls: &[Call]| calls.iter().map(|call| call.0.clone()).collect();
    let jobs: Vec<_> = work.iter().map(|(f, calls)| (f.build, arguments(calls))).collect();
    let mut report = Report::default();
    let results =
        report.evaluate(work.iter().map(|(f, _)| format!("{} of {}", f.name, T::NAME)), &jobs);
    for ((function, calls), results) in work.iter().zip(results) {
        let bound = function.max_ulp.into();
        for ((args, want), got) in calls.iter().zip(results) {
            let error = function.error(args, got[0], *want);
            report.note(function.name, error, bound, [args, &got, &[*want]]);
        }
    }
    report
}

fn every_row_of_the_reference_data_is_met<T: Precision>() {
    let Some(mut rows) = vectors("real.csv") else { return };
    rows.retain(|row| row[1] == T::NAME && !T::is_flushed(T::parse(&row[2])));
    let work = unary::<T>().into_iter().map(|function| {
        let own = rows.extract_if(.., |row| row[0] == function.name);
        let mut calls: Vec<_> =
            own.map(|row| (vec![T::parse(&row[2])], T::parse(&row[3]))).collect();
        // Every function gets at least one call, so that this check and the sweep share one
        // program.
        calls.push((vec![1.0], (function.reference)(&[1.0])));
        (function, calls)
    });
    let report = measure(work.collect());
    assert!(rows.is_empty(), "no function is called {}", rows[0][0]);
    report.assert_passed();
}

fn sweep<T: Precision>(functions: Vec<Function<T>>) {
    let mut random = Arguments::<T>::new();
    let mut calls_of = |arity: usize| {
        let mut calls = match arity {
            1 => grid(&landmarks::<T>(), arity),
            2 => grid(&specials::<T>(), arity),
            _ => grid(&[0.0, 1.0, f64::INFINITY], arity),
        };
        calls.extend((0..count(12_000)).map(|_| {
            let mut args: Parts = (0..arity).map(|_| random.real()).collect();
            match (&mut args[..], random.below(3)) {
                ([a, b], 0) => *b = held::<T>(*a * random.within(4.0)),
                ([a, b, c], 0) => *c = random.beside(-*a * *b),
                _ => {}
            }
            args
        }));
        calls
    };
    let calls = [1, 2, 3].map(&mut calls_of);
    let work = functions.into_iter().map(|function| {
        let with_want = |args: &Parts| (args.clone(), (function.reference)(args));
        let calls = calls[function.arity - 1].iter().map(with_want).collect();
        (function, calls)
    });
    let report = measure(work.collect());
    report.record_worst(T::NAME);
    report.assert_passed();
}

fn functions_of_one_argument_keep_their_bounds<T: Precision>() {
    sweep(unary::<T>());
}

fn functions_of_several_arguments_keep_their_bounds<T: Precision>() {
    sweep(of_several::<T>());
}

for_each_precision!(
    every_row_of_the_reference_data_is_met,
    functions_of_one_argument_keep_their_bounds,
    functions_of_several_arguments_keep_their_bounds,
);

#[apply(check)]
fn every_inexact_operation_is_swept() {
    let swept: Vec<_> = unary::<f32>().iter().chain(&of_several()).map(|f| f.name).collect();
    let unary = UnaryOp::ALL.iter().map(|op| (op.name(), op.max_ulp()));
    for (name, ulp) in unary.chain(BinaryOp::ALL.iter().map(|op| (op.name(), op.max_ulp()))) {
        assert!(ulp == 0 || swept.contains(&name), "{name} has no reference");
    }
}
