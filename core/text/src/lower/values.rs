//! C's conversions and operators.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::few;
use clarray_core::ir::{BinaryOp, UnaryOp, Val};
use clarray_core::lower::{Fields, Func, apply};

use super::Lowerer;
use super::object::{Note, Object, whole};
use super::scaled::{Scaled, fits_f32};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Operator, Prefix};
use crate::types::Type;

/// C's integer promotion.
pub(super) fn promoted(prim: Prim) -> Prim {
    if prim.size() < 4 { Prim::I32 } else { prim }
}

impl<'a> Lowerer<'a> {
    pub(super) fn literal(&self, literal: Literal) -> Object<'a> {
        let is_float = literal.prim().is_float();
        let note = if is_float { Note::None } else { Note::Integer(literal.to_integer()) };
        Object { note, ..self.builder.literal(literal).into() }
    }

    pub(super) fn unsuffixed(&self, value: f64) -> Object<'a> {
        let prim = if fits_f32(value) { self.default_float } else { Prim::F64 };
        let literal = self.literal(Literal::of(prim, value));
        Object { note: Note::Unsuffixed(value), ..literal }
    }

    pub(super) fn zero(&mut self, ty: &Type) -> Object<'a> {
        self.steps += ty.width();
        let zero = |prim| self.builder.literal(Literal::of(prim, 0.0));
        Object::new(ty.clone(), ty.prims().into_iter().map(zero).collect())
    }

    /// C's usual arithmetic conversions, for real numbers or the parts of complex ones.
    pub(super) fn common(&self, numbers: &[&Object<'a>]) -> Prim {
        let rank = |number: &&Object<'a>| {
            let prim = promoted(number.fields[0].ty());
            (prim.is_float(), !number.note.is_adaptable(), prim.size(), !prim.is_signed())
        };
        numbers.iter().copied().max_by_key(rank).map_or(Prim::I32, |n| promoted(n.fields[0].ty()))
    }

    /// The type that two numbers meet in, or that two structs share.
    pub(super) fn common_type(&self, a: &Object<'a>, b: &Object<'a>) -> Option<Type> {
        match (&a.ty, &b.ty) {
            (Type::Prim(_), Type::Prim(_)) => Some(Type::Prim(self.common(&[a, b]))),
            (Type::Prim(_) | Type::Complex(_), Type::Prim(_) | Type::Complex(_)) => {
                Some(Type::Complex(self.common(&[a, b])))
            }
            (Type::Prim(_), vector @ Type::Vector(..))
            | (vector @ Type::Vector(..), Type::Prim(_)) => Some(vector.clone()),
            _ => (a.ty == b.ty).then(|| a.ty.clone()),
        }
    }

    /// Converts as an assignment does.
    pub(super) fn convert(&self, value: Object<'a>, to: &Type, at: Span<'_>) -> Result<Object<'a>> {
        let fields = match (&value.ty, to) {
            (Type::Prim(_), &Type::Prim(prim)) => match value.note {
                Note::Integer(exact) => return Ok(self.literal(whole(prim, exact))),
                Note::Index if matches!(prim, Prim::I64 | Prim::U64) => {
                    return Ok(Object { note: Note::Index, ..value.to(prim).into() });
                }
                _ => few![value.to(prim)],
            },
            (Type::Prim(_), &Type::Complex(prim)) => {
                few![value.to(prim), value.to(prim).constant(0.0)]
            }
            (Type::Prim(_), &Type::Vector(prim, len)) => few![value.to(prim); len],
            // Older PyOpenCL has complex numbers as vectors.
            (&Type::Complex(from), &Type::Vector(to, 2)) if from == to => value.fields,
            (Type::Complex(_) | Type::Vector(Prim::F32 | Prim::F64, 2), &Type::Complex(prim)) => {
                value.fields.iter().map(|part| part.cast(prim)).collect()
            }
            (from, to) if from == to => value.fields,
            (Type::Vector(_, from), Type::Vector(_, len)) if from == len => {
                let from = &value.ty;
                return Err(
                    at.error(format!("a `{from}` becomes a `{to}` only through `convert_{to}`"))
                );
            }
            (from, to) => {
                let (from, to) = (from.describe(), to.describe());
                return Err(at.error(format!("cannot convert {from} to {to}")));
            }
        };
        Ok(Object::new(to.clone(), fields))
    }

    /// One of the prefixes that compute a number from a number.
    pub(super) fn unary(&self, op: Prefix, x: Object<'a>, at: Span<'_>) -> Result<Object<'a>> {
        if x.is_vector() {
            return self.vector_unary(op, x, at);
        } else if let (Prefix::Plus | Prefix::Minus, Type::Complex(_)) = (op, &x.ty) {
            let sign = |&part: &Val<'a>| if op == Prefix::Minus { -part } else { part };
            return Ok(Object::new(x.ty, x.fields.iter().map(sign).collect()));
        }
        let prim = promoted(if op == Prefix::Complement { x.integer(at)? } else { x.real(at)? });
        Ok(match (op, x.note) {
            (Prefix::Not, Note::Integer(value)) => self.truth_value(value == 0),
            (Prefix::Not, _) => (!x.to(Prim::Bool)).into(),
            (Prefix::Complement, Note::Integer(value)) => self.literal(whole(prim, !value)),
            (Prefix::Complement, _) => x.to(prim).unary(UnaryOp::Not).into(),
            (Prefix::Minus, Note::Integer(value)) => self.literal(whole(prim, -value)),
            (Prefix::Minus, Note::Unsuffixed(value)) => self.unsuffixed(-value),
            (Prefix::Minus, _) if let Some(scaled) = x.scaled => scaled.negated(),
            (Prefix::Minus, _) => (-x.to(prim)).into(),
            (_, Note::Unsuffixed(_)) => x,
            _ => self.convert(x, &Type::Prim(prim), at)?,
        })
    }

    pub(super) fn truth_value(&self, holds: bool) -> Object<'a> {
        self.literal(whole(Prim::Bool, holds.into()))
    }

    /// An operator that evaluates both its operands.
    pub(super) fn binary(
        &self,
        operator: Operator,
        [a, b]: [Object<'a>; 2],
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        use Operator::*;
        if a.is_vector() || b.is_vector() {
            return self.vector_binary(operator, [a, b], at);
        }
        let op = operator.instruction();
        if let Some(Type::Complex(prim)) = self.common_type(&a, &b)
            && matches!(operator, Add | Sub | Mul | Div | Equal | NotEqual)
        {
            return self.complex_binary(op, [a, b], prim, at);
        }
        for operand in [&a, &b] {
            let takes_floats = !matches!(operator, Rem | Shl | Shr | BitAnd | BitXor | BitOr);
            if takes_floats { operand.real(at) } else { operand.integer(at) }?;
        }
        let is_shift = matches!(operator, Shl | Shr);
        let prim = if is_shift { self.common(&[&a]) } else { self.common(&[&a, &b]) };
        // OpenCL C takes a shift count modulo the width.
        let mask = if is_shift { i128::from(prim.bits() - 1) } else { -1 };

        if let (Note::Integer(x), Note::Integer(y)) = (a.note, b.note) {
            let [x, y] = [x, y & mask].map(|value| whole(prim, value).to_integer());
            let ty = if op.is_comparison() { Prim::Bool } else { prim };
            return Ok(self.literal(whole(ty, operator.fold(x, y))));
        }
        match (operator, a.note.number(), b.note.number()) {
            (Add, Some(x), Some(y)) => return Ok(self.unsuffixed(x + y)),
            (Sub, Some(x), Some(y)) => return Ok(self.unsuffixed(x - y)),
            (Mul, Some(x), Some(y)) => return Ok(self.unsuffixed(x * y)),
            (Div, Some(x), Some(y)) => return Ok(self.unsuffixed(x / y)),
            _ if let Some(product) = Scaled::combine(operator, &a, &b) => return Ok(product),
            _ => {}
        }
        let (x, y) = match b.note {
            Note::Integer(count) if is_shift => {
                (a.to(prim), a.to(prim).constant((count & mask) as f64))
            }
            _ if is_shift => (a.to(prim), b.to(prim) & mask as f64),
            _ => (a.to(prim), b.to(prim)),
        };
        Ok(operator.apply(x, y).into())
    }

    /// A real operand stays real, as in an array expression, except in a comparison.
    fn complex_binary(
        &self,
        op: BinaryOp,
        operands: [Object<'a>; 2],
        prim: Prim,
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        let [a, b] = operands.map(|operand| {
            let stays_real = matches!(operand.ty, Type::Prim(_)) && !op.is_comparison();
            let ty = if stays_real { Type::Prim(prim) } else { Type::Complex(prim) };
            self.convert(operand, &ty, at)
        });
        Ok(self.number(Func::Binary(op), &[a?.fields, b?.fields]))
    }

    /// A function of the array API whose result is a number.
    pub(super) fn number(&self, func: Func, args: &[Fields<'a>]) -> Object<'a> {
        let fields = apply(self.builder, &func, DType::Prim(args[0][0].ty()), args, &[]);
        let kind = if fields.len() == 2 { Type::Complex } else { Type::Prim };
        Object::new(kind(fields[0].ty()), fields)
    }
}
