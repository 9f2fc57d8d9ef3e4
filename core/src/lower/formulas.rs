//! Functions that are written in the IR's own operations. Those made of bit operations and
//! exact arithmetic give the same bits on every device, whatever its math library does.

use super::floats::{format, frexp, ldexp};
use super::{Fields, Formula};
use crate::dtype::{Literal, Prim};
use crate::few;
use crate::ir::{Fault, Op, Val};

macro_rules! formulas {
    ($($static:ident $name:literal |$($arg:ident),*| $body:expr;)*) => {$(
        pub static $static: Formula = Formula {
            name: $name,
            lower: |args| {
                let [$($arg),*] = args else { unreachable!("{} has other operands", $name) };
                $body
            },
        };
    )*};
}

formulas! {
    RE "re" |z| few![z[0]];
    IM "im" |z| few![z.get(1).copied().unwrap_or(z[0].constant(0.0))];
    CONJ "conj" |z| z.iter().enumerate().map(|(i, &part)| if i == 0 { part } else { -part }).collect();
    ARG "arg" |z| few![z.get(1).copied().unwrap_or(z[0].constant(0.0)).atan2(z[0])];
    NORM_SQR "norm_sqr" |z| few![z[1..].iter().fold(z[0] * z[0], |sum, &im| sum + im * im)];
    FROM_PARTS "complex" |re, im| few![re[0], im[0]];
    IS_NAN "is_nan" |z| few![any_nan(z)];
    IS_INFINITE "is_infinite" |z| few![any_part(z, Val::is_infinite)];
    IS_FINITE "is_finite" |z| few![!any_part(z, |part| !part.is_finite())];
    IS_SIGN_NEGATIVE "is_sign_negative" |x| few![x[0].is_sign_negative()];
    SIGN "sign" |z| if z.len() == 2 { super::complex::sign(z) } else { few![sign(z[0])] };
    COPYSIGN "copysign" |x, y| few![x[0].copysign(y[0])];
    NEXTAFTER "nextafter" |x, y| few![nextafter(x[0], y[0])];
    FLOOR_DIVIDE "floor_divide" |x, y| few![floor_divide(x[0], y[0])];
    REMAINDER "remainder" |x, y| few![remainder(x[0], y[0])];
    LOGADDEXP "logaddexp" |x, y| few![logaddexp(x[0], y[0])];
    FRACT "fract" |x| few![x[0].is_infinite().select(0.0, x[0] - x[0].trunc()).copysign(x[0])];
    LDEXP "ldexp" |x, n| few![ldexp(x[0], n[0])];
    MANTISSA "frexp" |x| few![frexp(x[0]).0];
    EXPONENT "frexp" |x| few![frexp(x[0]).1];
    NAN "nan" |code| few![nan(code[0])];
    ILOGB "ilogb" |x| few![ilogb(x[0])];
    LOGB "logb" |x| few![logb(x[0])];
    BIN "bin" |index, len| few![checked_index(index[0], len[0]).0];
}

/// Whether a test holds for a part of a number. It holds for no integer.
fn any_part<'b>(parts: &Fields<'b>, test: impl Fn(Val<'b>) -> Val<'b>) -> Val<'b> {
    let floats = parts.iter().filter(|part| part.ty().is_float());
    let never = parts[0].builder().literal(Literal::lowest(Prim::Bool));
    floats.map(|&part| test(part)).reduce(|a, b| a | b).unwrap_or(never)
}

pub(super) fn any_nan<'b>(parts: &Fields<'b>) -> Val<'b> {
    any_part(parts, Val::is_nan)
}

fn sign(x: Val<'_>) -> Val<'_> {
    // What is left is NaN, or a zero whose sign goes.
    x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, x.abs()))
}

/// Whether a truncated remainder lies on the wrong side of zero for a floored one.
fn wraps<'b>(truncated: Val<'b>, divisor: Val<'b>) -> Val<'b> {
    truncated.ne(0.0) & truncated.lt(0.0).ne(divisor.lt(0.0))
}

fn remainder<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let truncated = x % y;
    let floored = wraps(truncated, y).select(truncated + y, truncated);
    if x.ty().is_float() {
        truncated.eq(0.0).select(truncated.copysign(y), floored)
    } else {
        floored
    }
}

fn floor_divide<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let truncated = x % y;
    let step = wraps(truncated, y).cast(x.ty());
    if !x.ty().is_float() {
        return x / y - step;
    }
    // Flooring `x / y` would be wrong where that quotient rounds up to a whole number.
    let nearly = (x - truncated) / y - step;
    let whole = nearly.floor() + (nearly - nearly.floor()).gt(0.5).cast(x.ty());
    y.eq(0.0).select(x / y, nearly.eq(0.0).select(nearly.copysign(x / y), whole))
}

fn logaddexp<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    // Equal infinities have no difference.
    let gap = x.eq(y).select(0.0, (x - y).abs());
    x.max(y) + (-gap).exp().ln_1p()
}

fn nextafter<'b>(x: Val<'b>, toward: Val<'b>) -> Val<'b> {
    let bits = x.bitcast(x.ty().signed());
    let outward = x.lt(toward).eq(x.gt(0.0));
    let stepped = outward.select(bits + 1.0, bits - 1.0).bitcast(x.ty());
    let stepped = x.eq(0.0).select(x.with_bits(1).copysign(toward), stepped);
    (x.is_nan() | toward.is_nan()).select(x + toward, x.eq(toward).select(toward, stepped))
}

/// The quiet NaN of the same size as an unsigned integer, whose low bits are its payload.
fn nan(code: Val<'_>) -> Val<'_> {
    let ty = code.ty().float();
    let payload = (1 << (format(ty).0 as u32 - 1)) - 1;
    let quiet = (u64::MAX >> (65 - ty.bits())) & !payload;
    ((code & code.with_bits(payload)) | code.with_bits(quiet)).bitcast(ty)
}

fn ilogb(x: Val<'_>) -> Val<'_> {
    let exponent = x.is_finite().select(frexp(x).1 - 1.0, f64::from(i32::MAX));
    x.eq(0.0).select(f64::from(i32::MIN), exponent)
}

fn logb(x: Val<'_>) -> Val<'_> {
    let exponent = x.is_finite().select((frexp(x).1 - 1.0).cast(x.ty()), x.abs());
    x.eq(0.0).select(f64::NEG_INFINITY, exponent)
}

/// An integer as a `u64`, and whether it is negative or else `len` or more, which it reports.
pub(crate) fn checked_index<'b>(index: Val<'b>, len: Val<'b>) -> (Val<'b>, Val<'b>) {
    let index = index.cast(if index.ty().is_signed() { Prim::I64 } else { Prim::U64 });
    let outside = len.le(index.cast(Prim::U64));
    index.builder().emit(Op::Fault(Fault::Index), &[outside, index, len], Prim::Bool);
    (index.cast(Prim::U64), outside)
}

/// Where some indices lead. The operands are a position to start from, and then for each axis an index, the
/// length and the stride. A negative index counts from the end. One that is out of bounds reports a fault, and
/// leads past the end of any table.
pub static POSITION: Formula = Formula { name: "index", lower: |args| few![position(args)] };

fn position<'b>(args: &[Fields<'b>]) -> Val<'b> {
    let (mut position, mut outside) = (args[0][0], Vec::new());
    for axis in args[1..].chunks(3) {
        let [index, len, stride] = [0, 1, 2].map(|at| axis[at][0]);
        let index = index.cast(if index.ty().is_signed() { Prim::I64 } else { Prim::U64 });
        let mut from_start = index.cast(Prim::U64);
        if index.ty().is_signed() {
            // Only a negative index within the bounds wraps round to something less.
            from_start = from_start.min(from_start + len);
        }
        let is_outside = len.le(from_start);
        index.builder().emit(Op::Fault(Fault::Index), &[is_outside, index, len], Prim::Bool);
        position = position + from_start * stride;
        outside.push(is_outside);
    }
    let any = outside.into_iter().reduce(|a, b| a | b).expect("there is an index");
    any.select(position.with_bits(u64::MAX), position)
}
