//! How far a result may lie from its reference, derived from what each side promises.

use clarray::DeviceInfo;
use clarray_core::ir::{BinaryOp, UnaryOp};

use crate::value::{DType, Prim, Value};

/// The distance from 1 to the next float.
pub fn epsilon(ty: Prim) -> f64 {
    if ty == Prim::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// An error that each part of a result may have: either of the two will do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bound {
    /// In steps from one float to the next.
    pub ulps: u32,
    /// As a difference. If it is 0, zeros must also have the same sign.
    pub absolute: f64,
}

impl Bound {
    /// The same bits, apart from those of a NaN.
    pub const EXACT: Bound = Bound { ulps: 0, absolute: 0.0 };

    /// The bound on the difference of two results that each have one of these.
    pub fn plus(self, other: Bound) -> Bound {
        Bound { ulps: self.ulps + other.ulps, absolute: self.absolute + other.absolute }
    }

    /// Whether `got` is near enough to `want`, both being of type `dtype`.
    pub fn admits(self, dtype: DType, got: Value, want: Value) -> bool {
        if !dtype.part().is_float() {
            return got == want;
        }
        got.parts().into_iter().zip(want.parts()).all(|(got, want)| match (got, want) {
            _ if got.is_nan() || want.is_nan() => got.is_nan() && want.is_nan(),
            (0.0, 0.0) if self.absolute == 0.0 => got.is_sign_negative() == want.is_sign_negative(),
            _ => {
                let slack =
                    (self.ulps as f64 * epsilon(dtype.part()) * want.abs()).min(self.absolute);
                steps_between(dtype.part(), got, want) <= self.ulps.into()
                    || (got - want).abs() <= self.absolute + slack
            }
        })
    }
}

fn steps_between(ty: Prim, a: f64, b: f64) -> u128 {
    let rank = |x: f64| {
        let steps =
            if ty == Prim::F32 { (x as f32).abs().to_bits().into() } else { x.abs().to_bits() };
        i128::from(steps) * if x < 0.0 { -1 } else { 1 }
    };
    rank(a).abs_diff(rank(b))
}

/// The steps from one value to another, in the part that has most. A lone NaN is infinitely far.
pub fn ulps_between(dtype: DType, got: Value, want: Value) -> f64 {
    let steps = |(got, want): (f64, f64)| match (got.is_nan(), want.is_nan()) {
        (true, true) => 0.0,
        (false, false) if dtype.part().is_float() => steps_between(dtype.part(), got, want) as f64,
        (false, false) => (got - want).abs(),
        _ => f64::INFINITY,
    };
    got.parts().into_iter().zip(want.parts()).map(steps).fold(0.0, f64::max)
}

/// The error of a real function, in ULP.
fn function(name: &str) -> u32 {
    let unary = UnaryOp::ALL.iter().find(|op| op.name() == name).map(|op| op.max_ulp());
    unary.or(BinaryOp::ALL.iter().find(|op| op.name() == name).map(|op| op.max_ulp())).unwrap_or(0)
}

/// What a device promises about one operation of the catalog, applied for one type.
pub struct Promise<'a> {
    name: &'a str,
    /// What follows the first word of the operation's name.
    detail: &'a str,
    dtype: DType,
    /// Whether the device may take a subnormal operand or result for zero.
    flushes: bool,
    /// The error in ULP of the real functions that the operation is made of.
    real_ulps: u32,
}

impl<'a> Promise<'a> {
    /// The promise of `device` about the operation `name`.
    pub fn of(device: &DeviceInfo, name: &'a str, dtype: DType) -> Promise<'a> {
        let may_be_single =
            dtype.part() == Prim::F32 || matches!(name, "cast f32" | "cast Complex32");
        let (name, detail) = name.split_once(' ').unwrap_or((name, ""));
        let real_ulps = match name {
            "abs" if dtype.is_complex() => function("hypot"),
            "arg" => function("atan2"),
            "logaddexp" => function("exp") + function("ln_1p"),
            _ => function(name),
        };
        Promise { name, detail, dtype, flushes: may_be_single && !device.f32_subnormals, real_ulps }
    }

    /// How far the device may be from the true result `want`, or `None` if it promises nothing.
    pub fn bound(&self, args: &[Value], want: Value) -> Option<Bound> {
        let Promise { name, detail, dtype, flushes, real_ulps } = *self;
        let ty = dtype.part();
        let is_subnormal = |part: f64| part != 0.0 && part.abs() < f32::MIN_POSITIVE.into();
        let mut parts = args.iter().chain([&want]).flat_map(|value| value.parts());
        if flushes && parts.any(is_subnormal) {
            return None;
        }
        if !ty.is_float() {
            return Some(Bound::EXACT);
        }
        let (a, size) = (args[0].complex(), want.complex().norm());
        let ulps = |ulps| Some(Bound { ulps, absolute: 0.0 });
        let relative_to = |size: f64, ulps: u32| {
            let absolute = f64::from(ulps) * epsilon(ty) * size;
            // A bound above 0 makes `admits` ignore the signs of zeros, which these results do not
            // promise.
            let absolute = if absolute.is_finite() { absolute.max(f64::from_bits(1)) } else { 0.0 };
            Some(Bound { ulps, absolute })
        };
        if dtype.is_complex() {
            return match (name, detail) {
                ("div", "real") | ("abs" | "arg", _) => ulps(real_ulps),
                ("mul", "real" | "to-real") | ("powi", "0") => ulps(0),
                ("mul" | "square" | "div" | "recip" | "powi" | "sign", _) => relative_to(size, 16),
                ("pow", _) => {
                    // The exponential magnifies the error of `exponent * ln(base)`.
                    let (base, exponent) = (a, args[1].complex());
                    let (base, exponent) =
                        if detail == "to-real" { (exponent, base) } else { (base, exponent) };
                    let gain = 1.0 + exponent.norm() * base.ln().norm();
                    // There is no bound where that gain is large, or where the result overflows,
                    // since the sizes of its parts are then unknown.
                    let overflows = size.is_infinite() && gain.is_finite();
                    (!overflows && (gain < 1e3 || !gain.is_finite()))
                        .then(|| relative_to(if size == 0.0 { 0.0 } else { size * gain }, 16))?
                }
                ("sqrt", _) => ulps(16),
                // The real part is a difference of terms of this size, which cancel along a curve.
                ("exp_m1", _) if want.complex().re.abs() < 1.0 - a.im.cos() => {
                    relative_to(1.0 - a.im.cos(), 16)
                }
                _ if real_ulps > 0 => ulps(16),
                _ => ulps(0),
            };
        }
        match name {
            // A quotient this large has too few fractional bits for its rounding to be corrected.
            "floor_divide" if size * epsilon(ty) > 1.0 / 16.0 => ulps(2),
            "floor_divide" => ulps(0),
            "ln_gamma" if a.re < 0.0 => relative_to(1.0, 16),
            // The two terms may cancel, and the second is at most ln 2.
            "logaddexp" => relative_to(1.0, 2 + real_ulps),
            _ => ulps(real_ulps),
        }
    }
}

/// How far the model may be from the true result, given what the CPU backend is allowed.
pub fn of_model(dtype: DType, want: Value, backend: Bound) -> Bound {
    if backend == Bound::EXACT {
        return Bound::EXACT;
    }
    // For ordinary operands, the textbook formulas in `f64` cancel up to about 10 bits.
    let cancelled =
        if dtype.is_complex() { 1024.0 * f64::EPSILON * want.complex().norm() } else { 0.0 };
    Bound { ulps: 1, absolute: if cancelled.is_finite() { cancelled } else { 0.0 } }
}
