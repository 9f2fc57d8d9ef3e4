//! OpenCL C's functions of real numbers, and its conversions.

use std::f64::consts::PI;

use clarray_core::dtype::{Literal, Precision, Prim};
use clarray_core::few;
use clarray_core::ir::{BinaryOp, Op, UnaryOp, Val};
use clarray_core::lower::formulas::{ILOGB, LDEXP, LOGB, NEXTAFTER};
use clarray_core::lower::{Fields, Formula, special};

use super::Lowerer;
use super::object::{Note, Object, whole};
use crate::mistake::Result;
use crate::syntax::{Span, numeric};

/// The IR's function of one float that has this name in C.
pub(super) fn unary(name: &str) -> Option<UnaryOp> {
    use UnaryOp::*;
    Some(match name {
        "fabs" => Abs,
        "rint" => RoundTiesEven,
        "expm1" => ExpM1,
        "log" => Ln,
        "log1p" => Ln1p,
        "sinpi" => SinPi,
        "cospi" => CosPi,
        "tanpi" => TanPi,
        "asinpi" => AsinPi,
        "acospi" => AcosPi,
        "atanpi" => AtanPi,
        "tgamma" => Gamma,
        "lgamma" => LnGamma,
        "neg" | "abs" | "not" | "ln" | "gamma" => return None,
        _ => *UnaryOp::ALL.iter().find(|op| op.name() == name && !name.contains('_'))?,
    })
}

fn binary(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "pow" | "powr" | "pown" => BinaryOp::Pow,
        "fmod" => BinaryOp::Rem,
        "atan2" => BinaryOp::Atan2,
        "atan2pi" => BinaryOp::Atan2Pi,
        "hypot" => BinaryOp::Hypot,
        "divide" => BinaryOp::Div,
        "isequal" => BinaryOp::Equal,
        "isnotequal" => BinaryOp::NotEqual,
        "isless" => BinaryOp::Less,
        "islessequal" => BinaryOp::LessEqual,
        _ => return None,
    })
}

/// What a name such as `convert_int4_sat_rte` asks for.
pub(super) struct Conversion {
    to: Prim,
    pub len: usize,
    saturates: bool,
    rounding: Option<UnaryOp>,
}

pub(super) fn conversion(name: &str) -> Option<Conversion> {
    let mut words = name.strip_prefix("convert_")?.split('_').peekable();
    let (prim, len) = numeric(words.next()?).filter(|&(prim, _)| prim != Prim::Bool)?;
    let saturates = words.next_if(|word| *word == "sat" && prim.is_integer()).is_some();
    let rounding = match words.next() {
        None => None,
        Some("rte") => Some(UnaryOp::RoundTiesEven),
        Some("rtz") if prim.is_integer() => None,
        Some("rtp") if prim.is_integer() => Some(UnaryOp::Ceil),
        Some("rtn") if prim.is_integer() => Some(UnaryOp::Floor),
        Some(_) => return None,
    };
    words.next().is_none().then_some(Conversion { to: prim, len, saturates, rounding })
}

/// The minimum or the maximum, of which a NaN is no part.
fn extreme<'a>(op: BinaryOp, x: Val<'a>, y: Val<'a>) -> Val<'a> {
    let is_better = if op == BinaryOp::Min { y.lt(x) } else { x.lt(y) };
    (is_better | x.is_nan()).select(y, x)
}

fn clamp<'a>(x: Val<'a>, low: Val<'a>, high: Val<'a>) -> Val<'a> {
    match x.ty().is_float() {
        true => extreme(BinaryOp::Min, extreme(BinaryOp::Max, x, low), high),
        false => x.max(low).min(high),
    }
}

impl<'a> Lowerer<'a> {
    /// The arguments of a function that exists for every type. Unlike an operator, it does not
    /// widen short integers of one type, and a comparison counts as an `int`.
    pub(super) fn reals<const N: usize>(
        &self,
        name: Span<'_>,
        args: &[Object<'a>],
    ) -> Result<[Val<'a>; N]> {
        name.check_count(N, args.len())?;
        args.iter().try_for_each(|arg| arg.real(name).map(drop))?;
        let (all, first): (Vec<_>, _) = (args.iter().collect(), args[0].fields[0].ty());
        let is_kept = first.is_integer() && args.iter().all(|arg| arg.ty == args[0].ty);
        let prim = if is_kept { first } else { self.common(&all) };
        Ok(std::array::from_fn(|at| args[at].to(prim)))
    }

    /// The arguments of a function of floats. Integers count as unsuffixed literals do.
    pub(super) fn floats<const N: usize>(
        &self,
        name: Span<'_>,
        args: &[Object<'a>],
    ) -> Result<[Val<'a>; N]> {
        let found = self.reals::<N>(name, args)?[0].ty();
        let prim = if found.is_float() { found } else { self.default_float };
        Ok(std::array::from_fn(|at| args[at].to(prim)))
    }

    pub(super) fn formula(&self, formula: &Formula, args: &[Val<'a>]) -> Val<'a> {
        (formula.lower)(&args.iter().map(|&arg| few![arg]).collect::<Vec<Fields<'a>>>())[0]
    }

    pub(super) fn builtin(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Object<'a>> {
        if let Some(result) = self.complex_builtin(name, args)? {
            return Ok(result);
        }
        if let Some(result) = self.whole_vector_builtin(name, args)? {
            return Ok(result);
        }
        self.check_conversion(name, args)?;
        match args.iter().any(Object::is_vector) {
            true => self.on_components(name, args),
            false => self.real_builtin(name, args).map(Object::from),
        }
    }

    pub(super) fn real_builtin(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Val<'a>> {
        for family in [Self::float_builtin, Self::generic_builtin, Self::integer_builtin] {
            if let Some(result) = family(self, name, args)? {
                return Ok(result);
            }
        }
        Err(name.error(format!("unknown function `{name}`")))
    }

    fn float_builtin(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Option<Val<'a>>> {
        // The fast forms may be as inaccurate as a device likes, and so may also be exact.
        let text = name.text();
        let text = text.strip_prefix("native_").or(text.strip_prefix("half_")).unwrap_or(text);
        let one = || self.floats(name, args).map(|[x]| x);
        let two =
            |f: &dyn Fn(Val<'a>, Val<'a>) -> Val<'a>| self.floats(name, args).map(|[x, y]| f(x, y));
        let three = || self.floats::<3>(name, args);
        let result = match (text, args.get(1).map(|arg| arg.note)) {
            ("pow" | "pown", Some(Note::Integer(2) | Note::Unsuffixed(2.0))) => two(&|x, _| x * x),
            ("rsqrt", _) => one().map(|x| 1.0 / x.sqrt()),
            ("recip", _) => one().map(|x| 1.0 / x),
            ("degrees", _) => one().map(|x| x * (180.0 / PI)),
            ("radians", _) => one().map(|x| x * (PI / 180.0)),
            ("sign", _) => one()
                .map(|x| x.is_nan().select(0.0, x.eq(0.0).select(x, x.constant(1.0).copysign(x)))),
            ("logb", _) => one().map(|x| self.formula(&LOGB, &[x])),
            ("ilogb", _) => one().map(|x| self.formula(&ILOGB, &[x])),
            ("isnan", _) => one().map(Val::is_nan),
            ("isinf", _) => one().map(Val::is_infinite),
            ("isfinite", _) => one().map(Val::is_finite),
            ("signbit", _) => one().map(Val::is_sign_negative),
            ("isnormal", _) => one().map(|x| {
                let least = match x.ty().precision() {
                    Precision::Single => f32::MIN_POSITIVE.into(),
                    Precision::Double => f64::MIN_POSITIVE,
                };
                x.is_finite() & x.abs().ge(least)
            }),
            ("isgreater", _) => two(&Val::gt),
            ("isgreaterequal", _) => two(&Val::ge),
            ("islessgreater", _) => two(&|x, y| x.lt(y) | y.lt(x)),
            ("isordered", _) => two(&|x, y| !(x.is_nan() | y.is_nan())),
            ("isunordered", _) => two(&|x, y| x.is_nan() | y.is_nan()),
            ("fmin", _) => two(&|x, y| extreme(BinaryOp::Min, x, y)),
            ("fmax", _) => two(&|x, y| extreme(BinaryOp::Max, x, y)),
            ("minmag" | "maxmag", _) => two(&|x, y| {
                let op = if text == "minmag" { BinaryOp::Min } else { BinaryOp::Max };
                let (small, large) = if text == "minmag" { (x, y) } else { (y, x) };
                let tie = extreme(op, x, y);
                x.abs().lt(y.abs()).select(small, y.abs().lt(x.abs()).select(large, tie))
            }),
            ("fdim", _) => two(&|x, y| x.le(y).select(0.0, x - y)),
            ("copysign", _) => two(&Val::copysign),
            ("nextafter", _) => two(&|x, y| self.formula(&NEXTAFTER, &[x, y])),
            ("step", _) => two(&|edge, x| x.lt(edge).select(x.constant(0.0), 1.0)),
            ("ldexp", _) => {
                name.check_count(2, args.len())?;
                let ([x], _) = (self.floats(name, &args[..1])?, args[1].integer(name)?);
                Ok(self.formula(&LDEXP, &[x, args[1].to(Prim::I32)]))
            }
            (kind @ ("bessel_jn" | "bessel_jv" | "bessel_yn"), _) => {
                name.check_count(2, args.len())?;
                let (_, [x]) = (args[0].integer(name)?, self.floats(name, &args[1..])?);
                let formula =
                    if kind == "bessel_yn" { &special::BESSEL_Y } else { &special::BESSEL_J };
                Ok(self.formula(formula, &[args[0].to(Prim::I32), x]))
            }
            ("erfinv" | "erf_inv", _) => one().map(|x| self.formula(&special::ERF_INV, &[x])),
            ("fma", _) => three().map(|all| self.builder.emit(Op::MulAdd, &all, all[0].ty())),
            ("mad", _) => three().map(|[a, b, c]| a * b + c),
            ("mix", _) => three().map(|[x, y, share]| x + (y - x) * share),
            ("smoothstep", _) => three().map(|[from, to, x]| {
                let t = clamp((x - from) / (to - from), x.constant(0.0), x.constant(1.0));
                t * t * (3.0 - 2.0 * t)
            }),
            _ => match (unary(text), binary(text)) {
                (Some(op), _) => one().map(|x| x.unary(op)),
                (_, Some(op)) => two(&|x, y| x.binary(op, y)),
                _ => return Ok(None),
            },
        };
        result.map(Some)
    }

    fn generic_builtin(&self, name: Span<'a>, args: &[Object<'a>]) -> Result<Option<Val<'a>>> {
        let one = || self.reals(name, args).map(|[x]| x);
        if let Some(Conversion { to, saturates, rounding, .. }) = conversion(name.text()) {
            let x = one()?;
            return Ok(Some(match rounding {
                Some(op) if x.ty().is_float() && to.is_integer() => x.unary(op).cast(to),
                _ if saturates && x.ty().is_integer() => saturate(x, to),
                _ => args[0].to(to),
            }));
        }
        let result = match name.text() {
            "abs" => one()
                .map(|x| if x.ty().is_float() { x.abs() } else { x.abs().cast(x.ty().unsigned()) }),
            "min" => self.reals(name, args).map(|[x, y]| x.min(y)),
            "max" => self.reals(name, args).map(|[x, y]| x.max(y)),
            "clamp" => self.reals(name, args).map(|[x, low, high]| clamp(x, low, high)),
            "select" => {
                name.check_count(3, args.len())?;
                let ([a, b], _) = (self.reals(name, &args[..2])?, args[2].integer(name)?);
                Ok(args[2].to(Prim::Bool).select(b, a))
            }
            "bitselect" => self.reals(name, args).map(|all: [Val<'a>; 3]| {
                let [a, b, mask] = all.map(|x| x.bitcast(x.ty().unsigned()));
                ((a & !mask) | (b & mask)).bitcast(all[0].ty())
            }),
            _ => return Ok(None),
        };
        result.map(Some)
    }
}

/// The value of an integer type that is nearest to an integer.
pub(super) fn saturate(x: Val<'_>, to: Prim) -> Val<'_> {
    let range = |prim| [Literal::lowest(prim).to_integer(), Literal::highest(prim).to_integer()];
    let [low, high] = range(to).map(|bound| {
        let [least, most] = range(x.ty());
        x.builder().literal(whole(x.ty(), bound.clamp(least, most)))
    });
    clamp(x, low, high).cast(to)
}
