//! OpenCL C's vectors: their literals and operators, which work on each component.

use clarray_core::dtype::Prim;
use clarray_core::ir::{UnaryOp, Val};
use clarray_core::lower::Fields;

use super::Lowerer;
use super::object::Object;
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Operator, Prefix};
use crate::types::Type;

impl<'a> Object<'a> {
    /// A vector, or for one component a number.
    pub fn vector(components: impl IntoIterator<Item = Val<'a>>) -> Object<'a> {
        let fields: Fields<'a> = components.into_iter().collect();
        Object::new(Type::vector(fields[0].ty(), fields.len()), fields)
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.ty, Type::Vector(..))
    }

    /// Whether the highest bit of each integer is set, which is what vectors take for true.
    pub fn highest_bits(&self, user: Span<'_>) -> Result<Vec<Val<'a>>> {
        match self.ty {
            Type::Prim(Prim::Bool) => Ok(vec![self.fields[0].constant(0.0)]),
            Type::Prim(prim) | Type::Vector(prim, _) if prim.is_integer() => {
                Ok(self.fields.iter().map(|value| value.cast(prim.signed()).lt(0.0)).collect())
            }
            _ => Err(user.error(format!("expected integers for `{user}`, not `{}`", self.ty))),
        }
    }
}

/// What a comparison of two components of type `prim` gives: all bits set, or none.
pub(super) fn mask(holds: Val<'_>, prim: Prim) -> Val<'_> {
    -holds.cast(prim.signed())
}

impl<'a> Lowerer<'a> {
    /// `(float4)(a, b.xy, c)`.
    pub(super) fn vector_literal(
        &self,
        ty: &Type,
        items: Vec<Object<'a>>,
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        let (prim, mut fields) = (ty.prims()[0], Fields::new());
        for item in items {
            let part = Type::vector(prim, if item.is_vector() { item.ty.width() } else { 1 });
            fields.extend(self.convert(item, &part, at)?.fields);
        }
        if fields.len() != ty.width() {
            let (wanted, given) = (ty.width(), fields.len());
            return Err(at.error(format!("a `{ty}` has {wanted} components, and is given {given}")));
        }
        Ok(Object::new(ty.clone(), fields))
    }

    pub(super) fn vector_unary(
        &self,
        op: Prefix,
        x: Object<'a>,
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        if op == Prefix::Complement {
            x.highest_bits(at)?;
        }
        Ok(Object::vector(x.fields.iter().map(|&value| match op {
            Prefix::Minus => -value,
            Prefix::Complement => value.unary(UnaryOp::Not),
            Prefix::Not => mask(value.eq(0.0), value.ty()),
            _ => value,
        })))
    }

    /// An operator with a vector on either side. Short integers are not widened.
    pub(super) fn vector_binary(
        &self,
        operator: Operator,
        [a, mut b]: [Object<'a>; 2],
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        use Operator::*;
        let is_shift = matches!(operator, Shl | Shr);
        if is_shift || matches!(operator, Rem | BitAnd | BitXor | BitOr) {
            a.highest_bits(at).and(b.highest_bits(at))?;
        }
        if is_shift && a.is_vector() && b.is_vector() {
            b = Object::vector(b.fields.iter().map(|count| count.cast(a.fields[0].ty())));
        }
        let truncates =
            |x: &Object<'a>, to: &Type| x.fields[0].ty().is_float() && !to.prims()[0].is_float();
        let ty = self.common_type(&a, &b).filter(|ty| {
            matches!(ty, Type::Vector(..)) && !truncates(&a, ty) && !truncates(&b, ty)
        });
        let ty = ty.ok_or_else(|| {
            let (a, b) = (&a.ty, &b.ty);
            at.error(format!(
                "`{at}` cannot join a `{a}` and a `{b}`; convert one, as `convert_float4` does"
            ))
        })?;
        let (a, b) = (self.convert(a, &ty, at)?, self.convert(b, &ty, at)?);
        Ok(Object::vector(a.fields.iter().zip(&b.fields).map(|(&x, &y)| {
            let result = match operator {
                And => x.ne(0.0) & y.ne(0.0),
                Or => x.ne(0.0) | y.ne(0.0),
                Shl | Shr => operator.apply(x, y & f64::from(x.ty().bits() - 1)),
                _ => operator.apply(x, y),
            };
            if result.ty() == Prim::Bool { mask(result, x.ty()) } else { result }
        })))
    }

    /// `test ? a : b` where the test is a vector.
    pub(super) fn vector_choice(
        &self,
        test: &Object<'a>,
        [a, b]: [Object<'a>; 2],
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        let (tests, len) = (test.highest_bits(at)?, test.ty.width());
        let ty = match self.common_type(&a, &b) {
            Some(Type::Prim(prim)) => Type::Vector(prim, len),
            Some(ty @ Type::Vector(_, own)) if own == len => ty,
            _ => {
                let (test, a, b) = (&test.ty, &a.ty, &b.ty);
                return Err(
                    at.error(format!("a `{test}` cannot choose between a `{a}` and a `{b}`"))
                );
            }
        };
        let (a, b) = (self.convert(a, &ty, at)?, self.convert(b, &ty, at)?);
        Ok(Object::vector((0..len).map(|at| tests[at].select(a.fields[at], b.fields[at]))))
    }
}
