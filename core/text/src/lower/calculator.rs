//! C's arithmetic and built-in functions on their own, for loop kernels to compute with.
//!
//! Division, remainder and powers are Python's, as they are in Loopy.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir::{BinaryOp, Builder, Op, Val};
use clarray_core::lower::formulas::{FLOOR_DIVIDE, REMAINDER};
use clarray_core::lower::{Fields, Func};

use super::complex::signature;
use super::object::{Note, Object, whole};
use super::{Lowerer, Role, Survey, Unit};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Operator, Prefix};
use crate::types::Type;

pub(crate) struct Calculator<'a>(Lowerer<'a>);

/// A real or complex number, or a `bool`.
#[derive(Clone)]
pub(crate) struct Number<'a>(Object<'a>);

impl<'a> Number<'a> {
    pub fn new(dtype: DType, fields: Fields<'a>) -> Number<'a> {
        Number(Object::new(Type::of(dtype), fields))
    }

    pub fn fields(&self) -> &Fields<'a> {
        &self.0.fields
    }

    pub fn dtype(&self) -> DType {
        let kind = if self.fields().len() == 2 { DType::Complex } else { DType::Prim };
        kind(self.fields()[0].ty())
    }

    /// Whether the text alone tells its value.
    pub fn is_constant(&self) -> bool {
        self.0.note.number().is_some()
    }

    /// Whether it is other than zero. `user` is what an error points to.
    pub fn truth(&self, user: Span<'_>) -> Result<Val<'a>> {
        self.0.real(user).map(|_| self.0.to(Prim::Bool))
    }
}

impl<'a> Calculator<'a> {
    /// It adds one argument to the builder's function, a `u64` that nothing reads.
    pub fn new(builder: &'a Builder, default_float: Prim) -> Calculator<'a> {
        let unit =
            Unit { types: &[], preamble: &[], parameters: &[], default_float, is_scan: false };
        Calculator(Lowerer::new(builder, unit, Role::Body(&[]), Survey::default()))
    }

    pub fn literal(&self, literal: Literal) -> Number<'a> {
        Number(self.0.literal(literal))
    }

    pub fn unsuffixed(&self, value: f64) -> Number<'a> {
        Number(self.0.unsuffixed(value))
    }

    /// `value` times the imaginary unit.
    pub fn imaginary(&self, value: f64, is_single: bool) -> Number<'a> {
        let part = self.0.unsuffixed(value);
        let part = if is_single { part.to(Prim::F32) } else { part.fields[0] };
        Number::new(DType::Complex(part.ty()), [part.constant(0.0), part].into())
    }

    /// The type that holds both: theirs if they have one, or else the one that they add in.
    pub fn common(&self, a: &Number<'a>, b: &Number<'a>) -> DType {
        let kind =
            if a.fields().len() + b.fields().len() > 2 { DType::Complex } else { DType::Prim };
        if a.dtype() == b.dtype() { a.dtype() } else { kind(self.0.common(&[&a.0, &b.0])) }
    }

    pub fn convert(&self, x: Number<'a>, to: DType, at: Span<'_>) -> Result<Number<'a>> {
        self.0.convert(x.0, &Type::of(to), at).map(Number)
    }

    pub fn unary(&self, prefix: Prefix, x: Number<'a>, at: Span<'_>) -> Result<Number<'a>> {
        self.0.unary(prefix, x.0, at).map(Number)
    }

    /// An operator whose operands have both been computed. `at` tells `/` from `//`.
    pub fn binary(
        &self,
        operator: Operator,
        [a, b]: [Number<'a>; 2],
        at: Span<'_>,
    ) -> Result<Number<'a>> {
        let is_whole = !a.dtype().part().is_float() && !b.dtype().part().is_float();
        Ok(Number(match operator {
            Operator::And => (a.truth(at)? & b.truth(at)?).into(),
            Operator::Or => (a.truth(at)? | b.truth(at)?).into(),
            Operator::Rem | Operator::Div if at.text() != "/" && at.text() != "/=" => {
                let ([_, _], prim) = ([a.0.real(at)?, b.0.real(at)?], self.0.common(&[&a.0, &b.0]));
                let formula = if operator == Operator::Rem { &REMAINDER } else { &FLOOR_DIVIDE };
                self.0.formula(formula, &[a.0.to(prim), b.0.to(prim)]).into()
            }
            Operator::Div if is_whole => {
                let a = match a.0.note {
                    Note::Integer(value) => self.0.unsuffixed(value as f64),
                    _ => a.0.to(self.0.default_float).into(),
                };
                self.0.binary(operator, [a, b.0], at)?
            }
            _ => self.0.binary(operator, [a.0, b.0], at)?,
        }))
    }

    pub fn select(
        &self,
        test: Val<'a>,
        [a, b]: [Number<'a>; 2],
        at: Span<'_>,
    ) -> Result<Number<'a>> {
        let is_open = |x: &Number<'a>| x.0.note.is_adaptable();
        let dtype = match (is_open(&a), is_open(&b)) {
            (true, false) if b.dtype().part().is_float() => b.dtype(),
            (false, true) if a.dtype().part().is_float() => a.dtype(),
            _ => self.common(&a, &b),
        };
        let (a, b) = (self.convert(a, dtype, at)?, self.convert(b, dtype, at)?);
        let fields = a.fields().iter().zip(b.fields()).map(|(&a, &b)| test.select(a, b));
        Ok(Number::new(dtype, fields.collect()))
    }

    /// A built-in function, or `**`.
    pub fn call(&self, name: Span<'a>, args: Vec<Number<'a>>) -> Result<Number<'a>> {
        let is_complex = args.iter().any(|arg| arg.dtype().is_complex());
        let args: Vec<Object<'a>> = args.into_iter().map(|arg| arg.0).collect();
        Ok(Number(match (name.text(), &args[..], signature(name.text())) {
            ("**", [base, exponent], _) => self.power(base, exponent, name)?,
            (text, [x], Some((func, "z")))
                if (is_complex || matches!(text, "abs" | "real" | "imag" | "conj"))
                    && !matches!(func, Func::Cast) =>
            {
                let is_bool = x.ty == Type::BOOL;
                let x = if is_bool { x.to(Prim::I32).into() } else { x.clone() };
                self.0.number(func, &[x.fields])
            }
            _ => self.0.builtin(name, &args)?,
        }))
    }

    fn power(&self, base: &Object<'a>, exponent: &Object<'a>, at: Span<'_>) -> Result<Object<'a>> {
        let mut prim = self.0.common(&[base, exponent]);
        match (base.note, exponent.note) {
            (Note::Integer(base), Note::Integer(exponent)) => {
                return Ok(self.constant_power(base, exponent, prim));
            }
            (_, Note::Integer(..0)) if !prim.is_float() => prim = self.0.default_float,
            _ => {}
        }
        let parts = |x: &Object<'a>| -> Fields<'a> {
            if x.fields.len() == 1 {
                [x.to(prim)][..].into()
            } else {
                x.fields.iter().map(|part| part.cast(prim)).collect()
            }
        };
        Ok(match (exponent.note, &base.ty) {
            (Note::Integer(2), _) => {
                self.0.binary(Operator::Mul, [base.clone(), base.clone()], at)?
            }
            (Note::Integer(-16..=16), Type::Prim(_)) if prim.is_float() => {
                self.0.builder.emit(Op::Powi, &[base.to(prim), exponent.to(Prim::I32)], prim).into()
            }
            _ => self.0.number(Func::Binary(BinaryOp::Pow), &[parts(base), parts(exponent)]),
        })
    }

    /// A power such as `2**40` or `10**-3`, as if its value had been written.
    fn constant_power(&self, base: i128, exponent: i128, prim: Prim) -> Object<'a> {
        let exact = u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent));
        let literal = exact.and_then(|exact| {
            let candidates = [prim, Prim::I64, Prim::U64].map(|prim| whole(prim, exact));
            candidates.into_iter().find(|literal| literal.to_integer() == exact)
        });
        literal.map_or_else(
            || self.0.unsuffixed(clarray_core::math::power(base as f64, exponent as f64)),
            |literal| self.0.literal(literal),
        )
    }
}
