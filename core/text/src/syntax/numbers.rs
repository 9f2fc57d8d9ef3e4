//! The values and types of C's literals.

use clarray_core::dtype::{Literal, Prim};

use super::Span;
use super::ast::ExprKind;
use crate::mistake::Result;

pub(super) fn number(span: Span<'_>) -> Result<ExprKind<'_>> {
    let text = span.text().to_ascii_lowercase();
    let value = match text.strip_prefix("0x") {
        Some(digits) if digits.contains('p') => {
            float(digits, hexadecimal, |text| hexadecimal(text).map(|value| value as f32))
        }
        Some(digits) => integer(digits, 16),
        None if text.contains(['.', 'e']) => {
            float(&text, |text| text.parse().ok(), |text| text.parse().ok())
        }
        None => match text.strip_prefix("0b") {
            Some(digits) => integer(digits, 2),
            None => integer(&text, if text.starts_with('0') { 8 } else { 10 }),
        },
    };
    value.ok_or_else(|| span.error(format!("`{span}` is not a number that C can hold")))
}

/// An integer has the first type that holds it, among those that its base and suffix allow.
fn integer<'s>(text: &str, radix: u32) -> Option<ExprKind<'s>> {
    use Prim::*;
    let digits = text.trim_end_matches(['u', 'l']);
    let types: &[Prim] = match &text[digits.len()..] {
        "" if radix == 10 => &[I32, I64, U64],
        "" => &[I32, U32, I64, U64],
        "u" => &[U32, U64],
        "l" | "ll" => &[I64, U64],
        "ul" | "lu" | "ull" | "llu" => &[U64],
        _ => return None,
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    let prim = types.iter().find(|&&prim| value <= Literal::highest(prim).bits())?;
    Some(ExprKind::Literal(Literal::from_bits(*prim, value)))
}

fn float<'s>(
    text: &str,
    double: fn(&str) -> Option<f64>,
    single: fn(&str) -> Option<f32>,
) -> Option<ExprKind<'s>> {
    if let Some(digits) = text.strip_suffix('f') {
        Some(ExprKind::Literal(Literal::of(Prim::F32, single(digits)?.into())))
    } else if let Some(digits) = text.strip_suffix('l') {
        Some(ExprKind::Literal(Literal::of(Prim::F64, double(digits)?)))
    } else {
        double(text).map(ExprKind::Unsuffixed)
    }
}

/// A float such as `1.8p-3`, after its `0x`.
fn hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    // Either half of the power is a normal number, where the whole may not be.
    let half = exponent.clamp(-2000, 2000) / 2;
    Some(mantissa as f64 * 2f64.powi(half) * 2f64.powi(half + exponent % 2))
}

/// A quoted character, which is an `int`, or a string.
pub(super) fn character(span: Span<'_>) -> Result<ExprKind<'_>> {
    let code = match *span.text().as_bytes() {
        [b'"', ..] => return Ok(ExprKind::Text),
        [_, b'\\', b'n', b'\''] => b'\n',
        [_, b'\\', b'r', b'\''] => b'\r',
        [_, b'\\', b't', b'\''] => b'\t',
        [_, b'\\', b'0', b'\''] => 0,
        [_, b'\\', code @ (b'\\' | b'\'' | b'"'), b'\''] => code,
        [_, code, b'\''] if code != b'\\' => code,
        _ => return Err(span.error("expected one ASCII character between single quotes")),
    };
    Ok(ExprKind::Literal(Literal::from_bits(Prim::I32, code.into())))
}

/// Python's `2.5j`, or Loopy's `2.5jf`, which is of `float`.
pub(super) fn imaginary(span: Span<'_>) -> Result<ExprKind<'_>> {
    let value = match span.text().split_once(['j', 'J']) {
        Some((digits, suffix @ ("" | "f"))) => {
            digits.parse().ok().map(|value| ExprKind::Imaginary(value, suffix == "f"))
        }
        _ => None,
    };
    value.ok_or_else(|| span.error(format!("`{span}` is not a number")))
}
