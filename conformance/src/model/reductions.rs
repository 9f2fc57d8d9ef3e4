//! The model of reductions, with the error that each may have.

use std::cmp::Ordering::{Greater, Less};

use num_complex::Complex64;

use crate::tolerance::{Bound, epsilon};
use crate::value::{DType, Value};

/// A sum with Neumaier's compensation, which is far closer than the bounds below.
fn accurate_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let (mut sum, mut lost) = (0.0, 0.0);
    for term in terms {
        let next: f64 = sum + term;
        lost += if sum.abs() >= term.abs() { (sum - next) + term } else { (term - next) + sum };
        sum = next;
    }
    if sum.is_finite() { sum + lost } else { sum }
}

fn complex_sum(terms: &[Complex64]) -> Complex64 {
    Complex64::new(
        accurate_sum(terms.iter().map(|z| z.re)),
        accurate_sum(terms.iter().map(|z| z.im)),
    )
}

/// The reduction `name` of one row, with 1 as any `ddof`, or `None` if it is an error.
pub fn reduce(name: &str, dtype: DType, result: DType, row: &[Value]) -> Option<(Value, Bound)> {
    let is_nan = |value: &Value| value.complex().is_nan();
    let is_zero = |value: &Value| value.complex() == 0.0.into();
    if let Some(plain) = name.strip_prefix("nan_") {
        let kept: Vec<Value> = row.iter().copied().filter(|value| !is_nan(value)).collect();
        let all_nan = row.first().map(|&nan| (nan, Bound::EXACT));
        return reduce(plain, dtype, result, &kept).or(all_nan);
    }
    let extreme = |side| row.iter().copied().reduce(|a, b| super::extreme(side, a, b));
    let first =
        |wanted: Value| row.iter().position(|v| *v == wanted || is_nan(v)).map(|i| i as i128);
    let exact = match name {
        "min" => extreme(Less)?,
        "max" => extreme(Greater)?,
        "argmin" => Value::Int(first(extreme(Less)?)?),
        "argmax" => Value::Int(first(extreme(Greater)?)?),
        "all" => (!row.iter().any(is_zero)).into(),
        "any" => (!row.iter().all(is_zero)).into(),
        "count_nonzero" => Value::Int(row.iter().filter(|value| !is_zero(value)).count() as i128),
        _ if dtype.part().is_float() => return Some(inexact(name, dtype, result, row)),
        "sum" => Value::Int(row.iter().map(|value| value.int()).sum()),
        "product" => Value::Int(row.iter().fold(1, |product, v| v.int().wrapping_mul(product))),
        _ => panic!("the model has no {name} of {dtype}"),
    };
    Some((exact.cast(result), Bound::EXACT))
}

fn inexact(name: &str, dtype: DType, result: DType, row: &[Value]) -> (Value, Bound) {
    let (terms, n): (Vec<Complex64>, f64) =
        (row.iter().map(|v| v.complex()).collect(), row.len() as f64);
    let sizes = || terms.iter().map(|z| z.norm());
    // A part that is not finite spoils only that part of a sum.
    let parts = || terms.iter().flat_map(|z| [z.re.abs(), z.im.abs()]);
    let finite_sizes = || parts().filter(|part| part.is_finite());
    // Each level of the tree rounds by half an epsilon.
    let roundings = n.max(1.0).log2().ceil();
    let sum_error = roundings / 2.0 * epsilon(dtype.part());
    let relative = |value: f64, extra: f64| {
        (value.into(), value * (sum_error + extra * epsilon(dtype.part())))
    };
    let (value, error): (Complex64, f64) = match name {
        "sum" => (complex_sum(&terms), sum_error * accurate_sum(finite_sizes())),
        "mean" => (complex_sum(&terms) / n, sum_error * accurate_sum(finite_sizes()) / n),
        "product" if !dtype.is_complex() => {
            let product: f64 = terms.iter().map(|z| z.re).product();
            (product.into(), product.abs() * n * epsilon(dtype.part()))
        }
        "product" => {
            let product: Complex64 = terms.iter().product();
            (product, product.norm() * 3.0 * n * epsilon(dtype.part()))
        }
        "norm_l1" => relative(accurate_sum(sizes()), 4.0),
        "norm_l2" => relative(accurate_sum(terms.iter().map(|z| z.norm_sqr())).sqrt(), 4.0),
        "norm_max" => {
            relative(sizes().fold(0.0, |a, b| if b > a || b.is_nan() { b } else { a }), 4.0)
        }
        "var" | "std" => {
            // The second pass takes out what rounding left in the mean.
            let mut distances = terms.clone();
            for _ in 0..2 {
                let mean = complex_sum(&distances) / n;
                distances.iter_mut().for_each(|z| *z -= mean);
            }
            let variance =
                accurate_sum(distances.iter().map(|z| z.norm_sqr())) / (n - 1.0).max(0.0);
            // Each of the tree's steps also rounds a gap, a weight and two products.
            relative(if name == "var" { variance } else { variance.sqrt() }, 4.0 + 2.0 * roundings)
        }
        _ => panic!("the model has no {name} of {dtype}"),
    };
    // The last division or root rounds too.
    let ulps = if matches!(name, "sum" | "product") { 0 } else { 1 };
    (
        Value::Complex(value).cast(result),
        Bound { ulps, absolute: if error.is_finite() { error } else { 0.0 } },
    )
}
