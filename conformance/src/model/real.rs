//! The model of integers and floats. The caller wraps or rounds each result to its type.

use crate::value::{Prim, Value};

pub fn integer(name: &str, detail: &str, ty: Prim, a: i128, b: i128) -> i128 {
    let in_range = (0..ty.bits().into()).contains(&b);
    let floored = || a.checked_div_euclid(b).map_or(0, |q| q - i128::from(b < 0 && a % b != 0));
    match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a.wrapping_mul(b),
        "square" => a.wrapping_mul(a),
        "div" => a.checked_div(b).unwrap_or(0),
        "rem" | "fmod" => a.checked_rem(b).unwrap_or(0),
        "floor_divide" => floored(),
        "remainder" => {
            if b == 0 {
                0
            } else {
                a - floored() * b
            }
        }
        "pow" => power(a, b),
        "powi" => power(a, detail.parse().expect("the name ends with the exponent")),
        "neg" => -a,
        "abs" => a.abs(),
        "sign" => a.signum(),
        "round" | "round_ties_even" | "floor" | "ceil" | "trunc" | "re" | "conj" => a,
        "im" => 0,
        "less" => (a < b).into(),
        "less_equal" => (a <= b).into(),
        "greater" => (a > b).into(),
        "greater_equal" => (a >= b).into(),
        "bitand" | "logical_and" => a & b,
        "bitor" | "logical_or" => a | b,
        "bitxor" | "logical_xor" => a ^ b,
        "not" | "logical_not" => {
            if ty == Prim::Bool {
                1 - a
            } else {
                !a
            }
        }
        "shl" => {
            if in_range {
                a << b
            } else {
                0
            }
        }
        "shr" => a >> if in_range { b } else { 127 },
        _ => panic!("the model has no {name} of {ty}"),
    }
}

fn power(base: i128, exponent: i128) -> i128 {
    match exponent {
        ..0 if base.abs() == 1 => power(base, -exponent),
        ..0 => 0,
        // `wrapping_pow` takes 32 bits, and a^(2^32 h + l) = ((a^(2^16))^(2^16))^h a^l.
        _ => {
            let high = base
                .wrapping_pow(1 << 16)
                .wrapping_pow(1 << 16)
                .wrapping_pow((exponent >> 32) as u32);
            high.wrapping_mul(base.wrapping_pow(exponent as u32))
        }
    }
}

/// An `f32` is computed as an `f64`. For the operations that IEEE 754 makes exact, rounding that
/// again gives the right `f32`.
pub fn float(name: &str, detail: &str, ty: Prim, args: &[Value]) -> Value {
    let operand = |i: usize| if i < args.len() { args[i].complex().re } else { 0.0 };
    let (a, b, c) = (operand(0), operand(1), operand(2));
    let single = ty == Prim::F32;
    let crosses = || a % b != 0.0 && (a % b < 0.0) != (b < 0.0);
    let ordinary = a.is_finite() && a != 0.0;
    Value::Float(match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "square" => a * a,
        "div" => a / b,
        "recip" => 1.0 / a,
        "rem" | "fmod" => a % b,
        "floor_divide" if b == 0.0 => a / b,
        "floor_divide" => (((a - a % b) / b).round() - f64::from(crosses())).copysign(a / b),
        "remainder" => (a % b + if crosses() { b } else { 0.0 }).copysign(b),
        "powi" => {
            let n = std::hint::black_box(detail.parse().expect("the name ends with the exponent"));
            if single { (a as f32).powi(n).into() } else { a.powi(n) }
        }
        "mul_add" if single => (a as f32).mul_add(b as f32, c as f32).into(),
        "mul_add" => a.mul_add(b, c),
        "nextafter" if single => libm::nextafterf(a as f32, b as f32).into(),
        "nextafter" => libm::nextafter(a, b),
        "neg" => -a,
        "abs" => a.abs(),
        "sign" => {
            if a == 0.0 {
                0.0
            } else {
                a.signum()
            }
        }
        "re" | "conj" => a,
        "im" => 0.0,
        "arg" => 0f64.atan2(a),
        "with_im" => return Value::Complex(num_complex::Complex::new(a, b)),
        "round" => a.round(),
        "round_ties_even" => a.round_ties_even(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "fract" => libm::modf(a).0,
        "mantissa" => libm::frexp(a).0,
        "exponent" => {
            if ordinary {
                libm::frexp(a).1.into()
            } else {
                0.0
            }
        }
        "ldexp" => libm::scalbn(a, b as i32),
        "logb" | "ilogb" if ordinary => libm::ilogb(a).into(),
        "ilogb" if a.is_nan() => f64::INFINITY,
        "logb" | "ilogb" => a.abs().log2(),
        "copysign" => a.copysign(if b.is_nan() { 1.0 } else { b }),
        "is_sign_negative" => (a.is_sign_negative() && !a.is_nan()).into(),
        "less" => (a < b).into(),
        "less_equal" => (a <= b).into(),
        "greater" => (a > b).into(),
        "greater_equal" => (a >= b).into(),
        "logaddexp" if a.is_nan() || b.is_nan() => f64::NAN,
        "logaddexp" if a == b => a + std::f64::consts::LN_2,
        "logaddexp" => a.max(b) + (a.min(b) - a.max(b)).exp().ln_1p(),
        // Only the first terms of Stirling's series count here, where `pxfm` overflows.
        "ln_gamma" if a > 1e100 => a * (a.ln() - 1.0),
        "pow" => a.powf(b),
        "atan2" => a.atan2(b),
        "atan2_pi" => pxfm::f_atan2pi(a, b),
        "hypot" => a.hypot(b),
        _ => function(name)(a),
    })
}

fn function(name: &str) -> fn(f64) -> f64 {
    match name {
        "sqrt" => f64::sqrt,
        "cbrt" => pxfm::f_cbrt,
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "exp10" => pxfm::f_exp10,
        "exp_m1" => f64::exp_m1,
        "ln" => f64::ln,
        "ln_1p" => f64::ln_1p,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => pxfm::f_sinh,
        "cosh" => pxfm::f_cosh,
        "tanh" => pxfm::f_tanh,
        "asinh" => pxfm::f_asinh,
        "acosh" => pxfm::f_acosh,
        "atanh" => pxfm::f_atanh,
        "sin_pi" => pxfm::f_sinpi,
        "cos_pi" => pxfm::f_cospi,
        "tan_pi" => pxfm::f_tanpi,
        "asin_pi" => pxfm::f_asinpi,
        "acos_pi" => pxfm::f_acospi,
        "atan_pi" => pxfm::f_atanpi,
        "erf" => pxfm::f_erf,
        "erfc" => pxfm::f_erfc,
        "gamma" => pxfm::f_tgamma,
        "ln_gamma" => pxfm::f_lgamma,
        _ => panic!("the model has no {name} of floats"),
    }
}
