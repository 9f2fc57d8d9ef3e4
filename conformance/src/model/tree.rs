//! The one order in which reductions and scans combine, and with it their results to the bit.

use crate::value::{DType, Prim, Value};

/// The root of the tree over some leaves. Its first child is the largest power of two of them that
/// leaves any for the second.
pub fn root<T: Copy>(leaves: &[T], combine: &impl Fn(T, T) -> T) -> Option<T> {
    if leaves.len() < 2 {
        return leaves.first().copied();
    }
    let (first, second) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    Some(combine(root(first, combine)?, root(second, combine)?))
}

/// The root of the tree over each start of some leaves.
pub fn roots<T: Copy>(leaves: &[T], combine: &impl Fn(T, T) -> T) -> Vec<T> {
    if leaves.len() < 2 {
        return leaves.to_vec();
    }
    let (first, second) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    let mut all = roots(first, combine);
    let earlier = all[first.len() - 1];
    all.extend(roots(second, combine).into_iter().map(|later| combine(earlier, later)));
    all
}

/// The reduction `name` of a row of floats whose products and squares stay in range, with 1 as any
/// `ddof`. It is `None` for one that this does not model.
pub fn reduce(name: &str, dtype: DType, row: &[Value]) -> Option<Value> {
    // The `f64` result of one operation on `f32` rounds to the right `f32`.
    let round = |x: f64| if dtype.part() == Prim::F32 { f64::from(x as f32) } else { x };
    let count = row.len() as f64;
    let sum = |part: usize, term: &dyn Fn(f64) -> f64| {
        let terms = Vec::from_iter(row.iter().map(|value| term(value.parts()[part])));
        0.0 + root(&terms, &|a, b| round(a + b)).unwrap_or(0.0)
    };
    let over = |divisor: f64| [0, 1].map(|part| round(sum(part, &|x| x) / round(divisor)));
    let reals = Vec::from_iter(row.iter().map(|value| value.parts()[0]));
    let [re, im] = match name {
        _ if !dtype.part().is_float() || row.is_empty() => return None,
        "sum" => over(1.0),
        "mean" => over(count),
        _ if dtype.is_complex() => return None,
        "nan_sum" => [sum(0, &|x| if x.is_nan() { 0.0 } else { x }), 0.0],
        "norm_l1" => [sum(0, &f64::abs), 0.0],
        "norm_l2" => [round(sum(0, &|x| round(x * x)).sqrt()), 0.0],
        "product" => [root(&reals, &|a, b| round(a * b))?, 0.0],
        "var" | "std" if reals.iter().all(|x| x.is_finite()) => {
            // A count, the squared deviations, and the mean as the first element and an offset.
            let leaves = Vec::from_iter(reals.iter().map(|&x| [1.0, 0.0, x, 0.0]));
            let [_, squares, ..] = root(&leaves, &|a: [f64; 4], b| {
                let count = round(a[0] + b[0]);
                let (share, gap) =
                    (round(b[0] / count), round(round(b[2] - a[2]) + round(b[3] - a[3])));
                let between = round(round(gap * round(a[0] * share)) * gap);
                [count, round(round(a[1] + b[1]) + between), a[2], round(a[3] + round(gap * share))]
            })?;
            let variance = round(squares / round(count - 1.0));
            [if name == "var" { variance } else { round(variance.sqrt()) }, 0.0]
        }
        _ => return None,
    };
    Some(Value::Complex(num_complex::Complex::new(re, im)).cast(dtype))
}
