//! What operations must compute, written with plain Rust, `ndarray` and `num-complex`.
//!
//! Both backends are fed by one lowering and would share its faults. This never touches the IR.

mod complex;
mod real;
pub mod reductions;

use crate::value::{DType, Value};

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
        "clamp" => {
            let raised = elementwise("maximum", dtype, result, &[a, b])?;
            elementwise("minimum", dtype, result, &[raised, args[2]])?
        }
        _ => match a {
            Value::Int(a) => Value::Int(real::integer(name, detail, dtype.part(), a, b.int())),
            Value::Float(_) => real::float(name, detail, dtype.part(), args),
            Value::Complex(z) => complex::complex(name, detail, z, b)?,
        },
    };
    Some(value.cast(result))
}
