//! Runs many functions as one program, and reports how far each is from the values wanted.

use std::fmt::Write;

use clarray::Promote;
use clarray::prelude::*;
use clarray_conformance::identical;
use clarray_conformance::journal::measured;
use clarray_conformance::subject::{device, reference, test_data};
use clarray_conformance::value::Value;

/// A float type under test. Its values are held as `f64`.
pub trait Precision:
    Float<Complex: Promote<Self, Output = <Self as Float>::Complex>>
    + Promote<<Self as Float>::Complex, Output = <Self as Float>::Complex>
{
    const NAME: &str;

    /// Rounds as the type does.
    fn rounded(x: f64) -> f64 {
        Self::of(x).wide()
    }

    fn wide(self) -> f64;

    /// Parses with a single rounding.
    fn parse(text: &str) -> f64;

    /// Whether the device under test may take this value for zero.
    fn is_flushed(x: f64) -> bool;
}

impl Precision for f32 {
    const NAME: &str = "f32";

    fn wide(self) -> f64 {
        self.into()
    }

    fn parse(text: &str) -> f64 {
        text.parse::<f32>().unwrap().into()
    }

    fn is_flushed(x: f64) -> bool {
        x != 0.0 && x.abs() < f32::MIN_POSITIVE.into() && !device().info().f32_subnormals
    }
}

impl Precision for f64 {
    const NAME: &str = "f64";

    fn wide(self) -> f64 {
        self
    }

    fn parse(text: &str) -> f64 {
        text.parse().unwrap()
    }

    fn is_flushed(_: f64) -> bool {
        false
    }
}

/// Makes a test for each float type out of generic functions.
macro_rules! for_each_precision {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[apply(check)]
            fn in_f32() {
                super::$test::<f32>();
            }

            #[apply(check)]
            fn in_f64_where_the_device_has_it() {
                if clarray_conformance::subject::device().supports::<f64>() {
                    super::$test::<f64>();
                }
            }
        }
    )*};
}
pub(super) use for_each_precision;

/// From the parts of the arguments to the parts of the result.
pub type Build<T> = fn(&[Array<T>]) -> Vec<Expr<T>>;

/// The parts of one call's arguments, or of its result.
pub type Parts = Vec<f64>;

/// The results of each function for each of its own lists of arguments.
///
/// Shorter lists are repeated, since only expressions of one shape share a kernel.
pub fn evaluate<T: Precision>(device: &Device, jobs: &[(Build<T>, Vec<Parts>)]) -> Vec<Vec<Parts>> {
    let len = jobs.iter().map(|(_, calls)| calls.len()).max().unwrap();
    let built = jobs.iter().map(|(build, calls)| {
        let column = |part: usize| {
            let values: Vec<T> = calls.iter().cycle().take(len).map(|c| T::of(c[part])).collect();
            Array::from_slice(device, &values).unwrap()
        };
        build(&(0..calls[0].len()).map(column).collect::<Vec<_>>())
    });
    let built: Vec<Vec<Expr<T>>> = built.collect();
    let mut arrays = eval_all(built.concat()).unwrap().into_iter();
    let results = jobs.iter().zip(&built).map(|((_, calls), parts)| {
        let parts: Vec<_> =
            arrays.by_ref().take(parts.len()).map(|a| a.to_vec().unwrap()).collect();
        (0..calls.len()).map(|call| parts.iter().map(|part| part[call].wide()).collect()).collect()
    });
    results.collect()
}

/// The rows of a file in `vectors/` and in `more/`, split into fields, or `None` without the
/// reference data.
pub fn vectors(file: &str) -> Option<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for folder in ["vectors", "more"] {
        let path = test_data(&format!("the rows of {file}"), &format!("{folder}/{file}"))?;
        let text = std::fs::read_to_string(path).unwrap();
        rows.extend(text.lines().skip(1).map(|row| row.split(',').map(String::from).collect()));
    }
    Some(rows)
}

/// The error of `got` in units of the last place of `scale`, or of `want` if that is larger.
///
/// It is infinite for a wrong NaN or infinity, and, with a `scale` of 0, for a zero's wrong sign.
pub fn ulps<T: Precision>(got: f64, want: f64, scale: f64) -> f64 {
    let rounded = T::rounded(want);
    if !got.is_finite() || !rounded.is_finite() {
        let same = got == rounded || (got.is_nan() && want.is_nan());
        return if same { 0.0 } else { f64::INFINITY };
    }
    if scale == 0.0 && (got == 0.0 || want == 0.0) && got.signum() != want.signum() {
        return f64::INFINITY;
    }
    // Where subnormals are flushed, a result below the normal range may stand for any of them.
    let least = T::min_positive_value().wide();
    let was_flushed = got.abs() < least && T::is_flushed(least / 2.0);
    let got = if was_flushed { want.clamp(-least, least) } else { got };
    let size = want.abs().max(scale).clamp(least, T::max_value().wide());
    (got - want).abs() / libm::scalbn(T::epsilon().wide(), libm::ilogb(size))
}

/// The errors of one function.
struct Score {
    name: &'static str,
    worst: f64,
    failures: Vec<(f64, String)>,
}

/// The errors of many functions, so that one run shows every fault.
#[derive(Default)]
pub struct Report {
    scores: Vec<Score>,
    differences: String,
}

impl Report {
    /// As [`evaluate`] on the device under test, noting each function whose bits are not the CPU
    /// backend's.
    pub fn evaluate<T: Precision>(
        &mut self,
        names: impl Iterator<Item = String>,
        jobs: &[(Build<T>, Vec<Parts>)],
    ) -> Vec<Vec<Parts>> {
        let (device, values) =
            (device(), |all: &[Parts]| Vec::from_iter(all.concat().into_iter().map(Value::Float)));
        let (results, is_excused) =
            (evaluate(&device, jobs), identical::is_excused(&device, T::DTYPE.part()));
        for ((name, got), want) in names.zip(&results).zip(evaluate(&reference(), jobs)) {
            let (got, want) = (values(got), values(&want));
            let verdict =
                identical::compare((&device, is_excused), (&name, T::DTYPE), got.iter().zip(&want));
            verdict.unwrap_or_else(|fault| writeln!(self.differences, "{fault}").unwrap());
        }
        results
    }

    /// Notes one call's error. `call` is its arguments, its result and the result wanted.
    pub fn note(&mut self, name: &'static str, error: f64, bound: f64, call: [&[f64]; 3]) {
        assert!(!error.is_nan(), "{name} has no measure of error for {call:?}");
        if self.scores.last().is_none_or(|score| score.name != name) {
            self.scores.push(Score { name, worst: 0.0, failures: Vec::new() });
        }
        let score = self.scores.last_mut().unwrap();
        score.worst = score.worst.max(error);
        if error > bound {
            let [args, got, want] = call;
            score.failures.push((error, format!("{args:?} gives {got:?}, not {want:?}")));
        }
    }

    /// Passes each function's worst error on to the tool's report.
    pub fn record_worst(&self, type_name: &str) {
        for score in &self.scores {
            measured(format!("{} {type_name}", score.name), score.worst);
        }
    }

    /// Fails with examples, from the worst error to the mildest, of each function that failed.
    #[track_caller]
    pub fn assert_passed(mut self) {
        const EXAMPLES: usize = 6;
        let mut text = self.differences;
        for Score { name, failures, .. } in &mut self.scores {
            if !failures.is_empty() {
                writeln!(text, "{name} is wrong {} times:", failures.len()).unwrap();
            }
            failures.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
            failures.dedup();
            for (error, call) in failures.iter().step_by(failures.len().div_ceil(EXAMPLES).max(1)) {
                writeln!(text, "    {call}: {error:.3e} ULP").unwrap();
            }
        }
        assert!(text.is_empty(), "on {}:\n{text}", device());
    }
}
