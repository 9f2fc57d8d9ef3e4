//! The functions that PyOpenCL has for `cfloat_t` and `cdouble_t`.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::formulas::{ARG, CONJ, FROM_PARTS, IM, NORM_SQR, RE};
use clarray_core::lower::{Fields, Func};

use super::Lowerer;
use super::builtins::unary;
use super::object::Object;
use crate::mistake::Result;
use crate::syntax::Span;
use crate::types::Type;

/// The function, and for each argument a `z` if it is complex or an `r` if it is real.
pub(super) fn signature(name: &str) -> Option<(Func, &'static str)> {
    let binary = |name: &str| {
        Some(Func::Binary(match name {
            "add" => BinaryOp::Add,
            "sub" => BinaryOp::Sub,
            "mul" => BinaryOp::Mul,
            "divide" => BinaryOp::Div,
            "pow" => BinaryOp::Pow,
            _ => return None,
        }))
    };
    Some(match name {
        "new" => (Func::Formula(&FROM_PARTS), "rr"),
        "real" => (Func::Formula(&RE), "z"),
        "imag" => (Func::Formula(&IM), "z"),
        "conj" => (Func::Formula(&CONJ), "z"),
        "arg" => (Func::Formula(&ARG), "z"),
        "abs_squared" => (Func::Formula(&NORM_SQR), "z"),
        "abs" => (Func::Unary(UnaryOp::Abs), "z"),
        "neg" => (Func::Unary(UnaryOp::Neg), "z"),
        "fromreal" | "cast" => (Func::Cast, "z"),
        "fma" => (Func::MulAdd, "zzz"),
        "sqrt" | "exp" | "log" | "sin" | "cos" | "tan" | "sinh" | "cosh" | "tanh" | "asin"
        | "acos" | "atan" | "asinh" | "acosh" | "atanh" => (Func::Unary(unary(name)?), "z"),
        _ => (binary(name).map(|func| (func, "zz")))
            .or_else(|| Some((binary(name.strip_suffix('r')?)?, "zr")))
            .or_else(|| Some((binary(name.strip_prefix('r')?)?, "rz")))?,
    })
}

impl<'a> Lowerer<'a> {
    pub(super) fn complex_builtin(
        &self,
        name: Span<'a>,
        args: &[Object<'a>],
    ) -> Result<Option<Object<'a>>> {
        let (prim, found) = match name.text().split_once('_') {
            Some(("cfloat", rest)) => (Prim::F32, signature(rest)),
            Some(("cdouble", rest)) => (Prim::F64, signature(rest)),
            _ => return Ok(None),
        };
        let Some((func, kinds)) = found else { return Ok(None) };
        name.check_count(kinds.len(), args.len())?;
        let converted = args.iter().zip(kinds.chars()).map(|(arg, kind)| {
            let ty = if kind == 'z' { Type::Complex(prim) } else { Type::Prim(prim) };
            Ok(self.convert(arg.clone(), &ty, name)?.fields)
        });
        let args = converted.collect::<Result<Vec<Fields<'a>>>>()?;
        Ok(Some(match func {
            Func::Cast => Object::new(Type::Complex(prim), args[0].clone()),
            Func::MulAdd => {
                let product = self.number(Func::Binary(BinaryOp::Mul), &args[..2]).fields;
                self.number(Func::Binary(BinaryOp::Add), &[product, args[2].clone()])
            }
            _ => self.number(func, &args),
        }))
    }
}
