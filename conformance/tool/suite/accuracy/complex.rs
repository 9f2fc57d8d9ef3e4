//! The functions of complex numbers, against the reference data and wider arithmetic.

use clarray::prelude::*;
use clarray_conformance::subject::{self, device};

use super::arguments::{Arguments, count, grid, held, specials};
use super::measure::{
    Build, Parts, Precision, Report, evaluate, for_each_precision, ulps, vectors,
};
use super::reference::{self, Z};
use super::wide::wide;

const BOUND: f64 = 16.0;

pub struct Function<T> {
    pub name: &'static str,
    /// The number of parts of each operand.
    pub operands: &'static [usize],
    pub build: Build<T>,
    reference: fn(&[Z]) -> Z,
}

fn joined<T: Precision>(parts: &[Array<T>]) -> Expr<T::Complex> {
    parts[0].with_im(&parts[1])
}

fn split<T: Precision>(z: Expr<T::Complex>) -> Vec<Expr<T>> {
    vec![z.re(), z.im()]
}

pub fn unary<T: Precision>() -> Vec<Function<T>> {
    macro_rules! table {
        ($($name:ident)*) => {
            vec![$(Function {
                name: stringify!($name),
                operands: &[2],
                build: |z| split(joined(z).$name()),
                reference: |z| reference::$name(z[0]),
            }),*]
        };
    }
    table! {
        sign sqrt exp exp_m1 ln ln_1p log2 log10
        sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    }
}

pub fn binary<T: Precision>() -> Vec<Function<T>> {
    macro_rules! table {
        ($($name:literal $operands:tt $reference:ident |$x:ident| $build:expr;)*) => {
            vec![$(Function {
                name: $name,
                operands: &$operands,
                build: |$x: &[Array<T>]| split($build),
                reference: |z| reference::$reference(z[0], z[1]),
            }),*]
        };
    }
    table! {
        "mul" [2, 2] mul |x| joined(x) * joined(&x[2..]);
        "div" [2, 2] div |x| joined(x) / joined(&x[2..]);
        "div_of_real" [1, 2] div |x| &x[0] / joined(&x[1..]);
        "pow" [2, 2] pow |x| joined(x).pow(joined(&x[2..]));
        "pow_of_real" [1, 2] pow |x| x[0].pow(joined(&x[1..]));
        "pow_to_real" [2, 1] pow |x| joined(x).pow(&x[2]);
    }
}

impl<T: Precision> Function<T> {
    fn widened(&self, args: &[f64]) -> Vec<Z> {
        let mut parts = args.iter().map(|&part| wide(part));
        let mut next = || parts.next().unwrap();
        self.operands
            .iter()
            .map(|&len| [next(), if len == 2 { next() } else { wide(0.0) }])
            .collect()
    }

    /// Whether the reference applies: the arguments are finite, and away from the poles.
    fn is_regular(&self, args: &[f64]) -> bool {
        let is_at = |x: f64, y: f64| args[0] == x && args[1] == y;
        let is_singular = match self.name {
            "sign" | "sqrt" | "ln" | "log2" | "log10" => is_at(0.0, 0.0),
            "ln_1p" => is_at(-1.0, 0.0),
            "atanh" => is_at(1.0, 0.0) || is_at(-1.0, 0.0),
            "atan" => is_at(0.0, 1.0) || is_at(0.0, -1.0),
            _ => false,
        };
        !is_singular && args.iter().all(|part| part.is_finite())
    }

    fn want(&self, args: &[f64]) -> Parts {
        (self.reference)(&self.widened(args)).map(|part| part.rounded()).to_vec()
    }

    /// The error of the worse part.
    fn error(&self, args: &[f64], got: &[f64], want: &[f64]) -> f64 {
        let modulus = want[0].hypot(want[1]).max(f64::MIN_POSITIVE);
        let (scales, growth) = match self.name {
            "mul" | "div" | "div_of_real" => ([modulus; 2], 1.0),
            "pow" | "pow_of_real" | "pow_to_real" => ([modulus; 2], self.condition(args)),
            // The real part is a difference, of which one term is `1 - cos y`.
            "exp_m1" if args[1].is_finite() && args[1] != 0.0 => {
                ([versine(args[1]).max(f64::MIN_POSITIVE), 0.0], 1.0)
            }
            _ => ([0.0; 2], 1.0),
        };
        let error = |part: usize| ulps::<T>(got[part], want[part], scales[part]);
        error(0).max(error(1)) / growth
    }

    /// How much a power magnifies the rounding of its exponent: `|w ln z|`, and at least 1.
    fn condition(&self, args: &[f64]) -> f64 {
        let operands = self.widened(args);
        let [re, im] = reference::mul(operands[1], reference::ln(operands[0]));
        re.hypot(im).rounded().max(1.0)
    }

    /// Whether the result is defined and in range, so that an error relative to it means something.
    fn has_a_modulus(&self, args: &[f64]) -> bool {
        let is_power = self.name.starts_with("pow");
        let is_zero = |z: Z| z[0].is_zero() && z[1].is_zero();
        let is_in_range = |z: Parts| T::rounded(z[0].hypot(z[1]) * 1.001).is_finite();
        args.iter().all(|part| part.is_finite())
            && !is_zero(self.widened(args)[usize::from(!is_power)])
            && (!is_power || self.condition(args) < 1e4)
            && is_in_range(self.want(args))
    }
}

fn versine(angle: f64) -> f64 {
    2.0 * (angle / 2.0).sin().powi(2)
}

/// The parts of each function's results for its own calls.
pub fn run<T: Precision>(
    on: &Device,
    functions: &[Function<T>],
    calls: &[Vec<Parts>],
) -> Vec<Vec<Parts>> {
    evaluate(on, &jobs(functions, calls))
}

fn jobs<T: Precision>(
    functions: &[Function<T>],
    calls: &[Vec<Parts>],
) -> Vec<(Build<T>, Vec<Parts>)> {
    functions.iter().map(|f| f.build).zip(calls.iter().cloned()).collect()
}

fn measure<T: Precision>(
    functions: &[Function<T>],
    calls: &[Vec<Parts>],
    wants: &[Vec<Parts>],
) -> Report {
    let mut report = Report::default();
    let names = functions.iter().map(|f| format!("{} of {}", f.name, type_name::<T>()));
    for (at, results) in report.evaluate(names, &jobs(functions, calls)).into_iter().enumerate() {
        for ((args, want), got) in calls[at].iter().zip(&wants[at]).zip(results) {
            let error = functions[at].error(args, &got, want);
            report.note(functions[at].name, error, BOUND, [args, &got, want]);
        }
    }
    report
}

fn type_name<T: Precision>() -> String {
    format!("Complex<{}>", T::NAME)
}

/// In `f32` these are the rows whose arguments it holds exactly.
fn every_row_of_the_reference_data_is_met<T: Precision>() {
    let Some(rows) = vectors("complex.csv") else { return };
    let numbers = |fields: &[String]| -> Parts { fields.iter().map(|x| f64::parse(x)).collect() };
    let functions = unary::<T>();
    for row in &rows {
        assert!(functions.iter().any(|f| f.name == row[0]), "no function is called {}", row[0]);
    }
    let fits =
        |row: &&Vec<String>| numbers(&row[1..3]).iter().all(|&x| x.is_nan() || held::<T>(x) == x);
    let rows_of = |name| rows.iter().filter(move |row| row[0] == name).filter(fits);
    // Every function gets at least one call, so that this check and the sweep share one program.
    let calls_of =
        |name| rows_of(name).map(|row| numbers(&row[1..3])).chain([vec![0.0; 2]]).collect();
    let calls: Vec<Vec<Parts>> = functions.iter().map(|f| calls_of(f.name)).collect();

    let mut report = Report::default();
    for (function, results) in functions.iter().zip(run(&device(), &functions, &calls)) {
        for (row, got) in rows_of(function.name).zip(results) {
            let (args, mut want) = (numbers(&row[1..3]), numbers(&row[3..5]));
            for (part, name) in ["re", "im"].into_iter().enumerate() {
                if row[5].contains(name) {
                    want[part] = want[part].copysign(got[part]);
                }
            }
            report.note(
                function.name,
                function.error(&args, &got, &want),
                BOUND,
                [&args, &got, &want],
            );
        }
    }
    report.assert_passed();
}

fn functions_are_accurate_in_each_part<T: Precision>() {
    let mut random = Arguments::<T>::new();
    let mut arguments = grid(&specials::<T>(), 2);
    arguments.extend((0..count(4_000)).map(|_| random.complex().to_vec()));
    let functions = unary::<T>();
    let calls = vec![arguments; functions.len()];

    // Infinities, NaN and poles come from the CPU backend, which the reference data checks.
    let mut wants = run(&subject::reference(), &unary::<f64>(), &calls);
    for (function, wants) in functions.iter().zip(&mut wants) {
        let regular = calls[0].iter().zip(wants).filter(|(args, _)| function.is_regular(args));
        regular.for_each(|(args, want)| *want = function.want(args));
    }
    let report = measure(&functions, &calls, &wants);
    report.record_worst(&type_name::<T>());
    report.assert_passed();
}

fn products_quotients_and_powers_are_accurate_for_their_modulus<T: Precision>() {
    let mut random = Arguments::<T>::new();
    let functions = binary::<T>();
    let mut calls_of = |function: &Function<T>| {
        let extremes = specials::<T>();
        let mut operand = |len: usize| {
            let parts = match random.below(6) {
                0 => [(); 2]
                    .map(|()| extremes[random.below(extremes.len())] * random.within(1.0).signum()),
                1 => [random.within(140.0).round(), 0.0],
                _ => random.complex(),
            };
            parts[..len].to_vec()
        };
        let calls = std::iter::repeat_with(|| {
            function.operands.iter().flat_map(|&len| operand(len)).collect()
        });
        calls.filter(|args: &Parts| function.has_a_modulus(args)).take(count(4_000)).collect()
    };
    let calls: Vec<Vec<Parts>> = functions.iter().map(&mut calls_of).collect();
    let wants = functions
        .iter()
        .zip(&calls)
        .map(|(f, calls)| calls.iter().map(|args| f.want(args)).collect());
    let report = measure(&functions, &calls, &wants.collect::<Vec<_>>());
    report.record_worst(&type_name::<T>());
    report.assert_passed();
}

for_each_precision!(
    every_row_of_the_reference_data_is_met,
    functions_are_accurate_in_each_part,
    products_quotients_and_powers_are_accurate_for_their_modulus,
);
