//! What operations must compute, written with plain Rust, `ndarray` and `num-complex`.
//!
//! Both backends are fed by one lowering and would share its faults. This never touches the IR.

mod complex;
pub mod fourier;
pub mod product;
mod real;
pub mod reductions;
pub mod tree;

use std::cmp::Ordering;

use crate::value::{DType, Value};

/// The lesser or the greater of two real values. NaN wins, and -0 is less than 0.
fn extreme(side: Ordering, a: Value, b: Value) -> Value {
    let order = match (a, b) {
        (Value::Float(a), Value::Float(b)) if a.is_nan() || b.is_nan() => {
            return Value::Float(f64::NAN);
        }
        (Value::Float(a), Value::Float(b)) => a.total_cmp(&b),
        _ => a.int().cmp(&b.int()),
    };
    if order == side { a } else { b }
}

/// The result of an operation of the catalog, applied for type `dtype`, as a value of `result`.
///
/// It is `None` where the model is not precise enough to judge.
pub fn elementwise(name: &str, dtype: DType, result: DType, args: &[Value]) -> Option<Value> {
    let (name, detail) = name.split_once(' ').unwrap_or((name, ""));
    let (a, b) = (args[0], *args.get(1).unwrap_or(&args[0]));
    let value = match name {
        "cast" | "positive" => a,
        "nan" => Value::Float(f64::NAN),
        "select" => args[usize::from(args[2].int() == 0)],
        "equal" => (a == b).into(),
        "not_equal" => (a != b).into(),
        "is_nan" => a.complex().is_nan().into(),
        "is_infinite" => a.parts().iter().any(|part| part.is_infinite()).into(),
        "is_finite" => a.complex().is_finite().into(),
        "minimum" => extreme(Ordering::Less, a, b),
        "maximum" => extreme(Ordering::Greater, a, b),
        "clamp" => extreme(Ordering::Less, extreme(Ordering::Greater, a, b), args[2]),
        _ => match a {
            Value::Int(a) => Value::Int(real::integer(name, detail, dtype.part(), a, b.int())),
            Value::Float(_) => real::float(name, detail, dtype.part(), args),
            Value::Complex(z) => complex::complex(name, detail, z, b)?,
        },
    };
    Some(value.cast(result))
}
