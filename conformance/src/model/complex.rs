//! The model of complex numbers.
//!
//! `num-complex` uses the textbook formulas, which overflow, cancel, and ignore infinities and
//! the signs of zeros. So it judges only ordinary operands away from the axes, and the accuracy
//! suite has a more precise reference for the rest.

use num_complex::Complex64;

use crate::value::Value;

fn is_ordinary(value: Value) -> bool {
    let parts = if matches!(value, Value::Complex(_)) { 2 } else { 1 };
    value.parts()[..parts].iter().all(|part| (1.0 / 16.0..=8.0).contains(&part.abs()))
}

pub fn complex(name: &str, detail: &str, z: Complex64, other: Value) -> Option<Value> {
    let (w, x) = (other.complex(), other.complex().re);
    let each = |f: fn(f64) -> f64| Complex64::new(f(z.re), f(z.im));
    Some(Value::Complex(match (name, detail) {
        ("add", "") => z + w,
        ("sub", "") => z - w,
        ("add", _) => z + x,
        ("sub", "real") => z - x,
        ("sub", _) => Complex64::new(x - z.re, -z.im),
        ("mul", "real" | "to-real") => z * x,
        ("div", "real") => z / x,
        ("neg", _) => -z,
        ("conj", _) => z.conj(),
        ("round", _) => each(f64::round),
        ("round_ties_even", _) => each(f64::round_ties_even),
        ("powi", "0") => 1.0.into(),
        ("re", _) => z.re.into(),
        ("im", _) => z.im.into(),
        ("abs", _) => z.norm().into(),
        ("arg", _) => z.arg().into(),
        _ if !is_ordinary(Value::Complex(z)) || !is_ordinary(other) => return None,
        ("mul", _) => z * w,
        ("square", _) => z * z,
        ("div", "") => z / w,
        ("div", _) => x / z,
        ("recip", _) => z.inv(),
        ("pow", "to-real") => w.powc(z),
        ("pow", _) => z.powc(w),
        ("powi", n) => z.powi(n.parse().expect("the name ends with the exponent")),
        ("sign", _) => z / z.norm(),
        ("sqrt", _) => z.sqrt(),
        ("exp", _) => z.exp(),
        ("exp_m1", _) => z.exp() - 1.0,
        ("ln", _) => z.ln(),
        ("ln_1p", _) => (z + 1.0).ln(),
        ("log2", _) => z.log2(),
        ("log10", _) => z.log10(),
        ("sin", _) => z.sin(),
        ("cos", _) => z.cos(),
        ("tan", _) => z.tan(),
        ("asin", _) => z.asin(),
        ("acos", _) => z.acos(),
        ("atan", _) => z.atan(),
        ("sinh", _) => z.sinh(),
        ("cosh", _) => z.cosh(),
        ("tanh", _) => z.tanh(),
        ("asinh", _) => z.asinh(),
        ("acosh", _) => z.acosh(),
        ("atanh", _) => z.atanh(),
        _ => panic!("the model has no {name} of complex numbers"),
    }))
}
