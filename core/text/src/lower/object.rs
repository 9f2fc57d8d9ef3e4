//! The value of an expression of C, and what is known of it before the kernel runs.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::few;
use clarray_core::ir::{BinaryOp, Val};
use clarray_core::lower::Fields;

use super::scaled::{Scaled, fits_f32};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::Operator;
use crate::types::Type;

/// A value of any type. A comparison gives a `bool`, which any use as a number makes an `int`.
#[derive(Clone)]
pub(super) struct Object<'a> {
    pub ty: Type,
    pub fields: Fields<'a>,
    pub note: Note,
    pub scaled: Option<Scaled<'a>>,
}

/// What is known of a value from the text alone.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Note {
    None,
    /// It is `i`.
    Index,
    Integer(i128),
    /// It is made of unsuffixed literals.
    Unsuffixed(f64),
}

impl Note {
    /// Whether it will take the float type of what it meets.
    pub fn is_adaptable(self) -> bool {
        matches!(self, Note::Unsuffixed(value) if fits_f32(value))
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Note::Integer(value) => Some(value as f64),
            Note::Unsuffixed(value) => Some(value),
            _ => None,
        }
    }
}

impl<'a> From<Val<'a>> for Object<'a> {
    fn from(value: Val<'a>) -> Object<'a> {
        Object::new(Type::Prim(value.ty()), few![value])
    }
}

impl<'a> Object<'a> {
    pub fn new(ty: Type, fields: Fields<'a>) -> Object<'a> {
        Object { ty, fields, note: Note::None, scaled: None }
    }

    /// Its type, if it is a real number, or else an error for the operator or function `user`.
    pub fn real(&self, user: Span<'_>) -> Result<Prim> {
        match &self.ty {
            &Type::Prim(prim) => Ok(prim),
            other => Err(user.error(format!("expected a real number for `{user}`, not `{other}`"))),
        }
    }

    pub fn integer(&self, user: Span<'_>) -> Result<Prim> {
        match &self.ty {
            &Type::Prim(prim) if !prim.is_float() => Ok(prim),
            other => Err(user.error(format!("expected an integer for `{user}`, not `{other}`"))),
        }
    }

    /// A real number as another, as a cast converts it.
    pub fn to(&self, prim: Prim) -> Val<'a> {
        let value = self.fields[0];
        match self.note {
            Note::Unsuffixed(exact) if prim.is_float() => {
                value.builder().literal(Literal::of(prim, exact))
            }
            Note::Integer(exact) => value.builder().literal(whole(prim, exact)),
            _ if let Some(scaled) = self.scaled.filter(|_| prim.is_float()) => scaled.to(prim),
            _ => value.cast(prim),
        }
    }
}

impl<'a> Scaled<'a> {
    /// The product or quotient, if it brings in a constant that `float` cannot hold, or goes on
    /// from one that did.
    pub fn combine(operator: Operator, a: &Object<'a>, b: &Object<'a>) -> Option<Object<'a>> {
        let (value, constant) = match (operator, a.note.number(), b.note.number()) {
            (Operator::Mul | Operator::Div, None, Some(constant)) => (a, constant),
            (Operator::Mul, Some(constant), None) => (b, constant),
            _ => return None,
        };
        let starts = value.ty == Type::Prim(Prim::F32) && !fits_f32(constant);
        let Scaled { base, factor } =
            value.scaled.or(starts.then(|| Scaled { base: value.fields[0], factor: 1.0 }))?;
        let factor = if operator == Operator::Mul { factor * constant } else { factor / constant };
        factor.is_normal().then(|| Scaled { base, factor }.into())
    }

    pub fn negated(self) -> Object<'a> {
        Scaled { factor: -self.factor, ..self }.into()
    }
}

impl<'a> From<Scaled<'a>> for Object<'a> {
    fn from(scaled: Scaled<'a>) -> Object<'a> {
        let prim = if fits_f32(scaled.factor) { Prim::F32 } else { Prim::F64 };
        Object { scaled: Some(scaled), ..scaled.to(prim).into() }
    }
}

/// An integer converted to any type.
pub(crate) fn whole(prim: Prim, value: i128) -> Literal {
    match prim {
        Prim::Bool => Literal::from_bits(prim, (value != 0).into()),
        Prim::F32 => Literal::of(prim, (value as f32).into()),
        Prim::F64 => Literal::of(prim, value as f64),
        _ => Literal::from_bits(prim, value as u64),
    }
}

impl Operator {
    /// The IR's operation, which for `>` and `>=` takes the operands in the other order.
    pub(super) fn instruction(self) -> BinaryOp {
        match self {
            Operator::Mul => BinaryOp::Mul,
            Operator::Div => BinaryOp::Div,
            Operator::Rem => BinaryOp::Rem,
            Operator::Add => BinaryOp::Add,
            Operator::Sub => BinaryOp::Sub,
            Operator::Shl => BinaryOp::Shl,
            Operator::Shr => BinaryOp::Shr,
            Operator::Less | Operator::Greater => BinaryOp::Less,
            Operator::LessEqual | Operator::GreaterEqual => BinaryOp::LessEqual,
            Operator::Equal => BinaryOp::Equal,
            Operator::NotEqual => BinaryOp::NotEqual,
            Operator::BitAnd => BinaryOp::And,
            Operator::BitXor => BinaryOp::Xor,
            Operator::BitOr => BinaryOp::Or,
            Operator::And | Operator::Or | Operator::Comma => {
                unreachable!("these order their operands")
            }
        }
    }

    /// The result on two values of one type.
    pub(super) fn apply<'a>(self, x: Val<'a>, y: Val<'a>) -> Val<'a> {
        let is_swapped = matches!(self, Operator::Greater | Operator::GreaterEqual);
        if is_swapped { y.binary(self.instruction(), x) } else { x.binary(self.instruction(), y) }
    }
}
