//! Declarations: of types, of variables with their first values, and of the preamble's items.

use std::iter::Peekable;
use std::sync::Arc;

use clarray_core::dtype::Prim;
use clarray_core::lower::Fields;

use super::Lowerer;
use super::bits::{Piece, assemble};
use super::limits::unsupported_word;
use super::names::Binding;
use super::object::{Note, Object, whole};
use super::places::{Place, Pointer, Root};
use crate::mistake::{Mistake, Result};
use crate::syntax::ast::{Base, Declaration, Declarator, Expr, ExprKind, Item, TypeName};
use crate::syntax::{MAX_NESTING, Span, primitive};
use crate::types::Type;

/// The most primitive values in one variable. Each is a variable of the IR.
const MAX_WIDTH: usize = 256;

impl<'a> Lowerer<'a> {
    pub(super) fn item(&mut self, item: &'a Item<'a>) -> Result<()> {
        match item {
            // A file holds more than one kernel needs, so only a use of these is an error.
            Item::Declaration(Declaration {
                ty: TypeName { base: Base::Unsupported(word), .. },
                declarators,
                ..
            }) => declarators
                .iter()
                .try_for_each(|each| self.names.declare(each.name, Binding::Unsupported(*word))),
            Item::Declaration(declaration) => self.declaration(declaration),
            Item::Function(function) => {
                let types = function.parameters.iter().map(|parameter| &parameter.ty);
                for ty in types
                    .chain([&function.returns])
                    .filter(|ty| !matches!(ty.base, Base::Unsupported(_)))
                {
                    self.resolve(ty, None)?;
                }
                self.names.declare(function.name, Binding::Function(function))
            }
        }
    }

    /// The type that the text names. A struct that it defines is called `alias` in messages.
    pub(super) fn resolve(&mut self, ty: &'a TypeName<'a>, alias: Option<&str>) -> Result<Type> {
        let unknown = |name: Span<'_>| {
            name.error(format!(
                "unknown type `{name}`; declare it in a preamble, with `typedef` or with \
                 `Preamble::with_type`"
            ))
        };
        let named = |name: Span<'_>| match self.names.find(name.text()) {
            Some(Binding::Type(ty)) => Ok(ty.clone()),
            Some(&Binding::Unsupported(word)) => Err(unsupported_word(word)),
            _ => Err(unknown(name)),
        };
        match ty.base {
            Base::Void => Ok(Type::Void),
            Base::Builtin(dtype) => Ok(Type::of(dtype)),
            Base::Vector(prim, len) => Ok(Type::Vector(prim, len)),
            Base::Named => named(ty.span),
            Base::Unsupported(word) => Err(unsupported_word(word)),
            Base::Enum(constants) => {
                let mut next = 0;
                for (name, value) in constants {
                    next = value.as_ref().map_or(Ok(next), |value| self.known(value))?;
                    let value =
                        self.descend(*name, |this| Ok(this.literal(whole(Prim::I32, next))))?;
                    self.names.bind(name.text(), Binding::Place(Place::constant(value)));
                    next += 1;
                }
                Ok(Type::INT)
            }
            Base::Struct { tag, members: None, .. } => {
                let tag = tag.unwrap_or(ty.span);
                self.names.tags.get(tag.text()).cloned().map_or_else(|| named(tag), Ok)
            }
            Base::Struct { is_union, tag, members: Some(members) } => {
                let name = alias.or(tag.map(Span::text)).unwrap_or(ty.span.text());
                let members = self.descend(ty.span, |this| this.members(members))?;
                let ty = checked(Type::structure(name, members, is_union), ty.span)?;
                self.names.tags.extend(tag.map(|tag| (tag.text(), ty.clone())));
                Ok(ty)
            }
        }
    }

    /// A type that has values.
    pub(super) fn object_type(&mut self, ty: &'a TypeName<'a>) -> Result<Type> {
        checked(self.resolve(ty, None)?, ty.span)
    }

    /// A type that a pointer can point to.
    pub(super) fn pointee_type(&mut self, ty: &'a TypeName<'a>) -> Result<Type> {
        match ty.base {
            Base::Void => Err(ty.span.unsupported("`void *`", "name the type that it points to")),
            _ => self.object_type(ty),
        }
    }

    fn members(&mut self, all: &'a [Declaration<'a>]) -> Result<Vec<(String, Type)>> {
        let mut members: Vec<(String, Type)> = Vec::new();
        for declaration in all {
            let base = self.object_type(&declaration.ty)?;
            if declaration.declarators.is_empty() {
                return Err(declaration
                    .ty
                    .span
                    .unsupported("members without a name", "give it one"));
            }
            for declarator @ Declarator { name, .. } in declaration.declarators {
                if declarator.is_pointer {
                    return Err(name.unsupported("pointers in structs", "keep an index"));
                } else if declarator.value.is_some() {
                    return Err(name.error("a member has no value of its own"));
                } else if members.iter().any(|member| member.0 == name.text()) {
                    return Err(name.error(format!("`{name}` is declared twice")));
                } else if members.len() == MAX_WIDTH {
                    return Err(too_wide(*name));
                }
                let ty = self.declared_type(&base, declarator)?;
                self.steps += ty.width() + name.text().len();
                members.push((name.text().into(), ty));
            }
        }
        Ok(members)
    }

    /// `base` inside whatever arrays a declarator puts around it.
    fn declared_type(&mut self, base: &Type, declarator: &'a Declarator<'a>) -> Result<Type> {
        let mut ty = checked(base.clone(), declarator.name)?;
        for len in declarator.lens.iter().rev() {
            let len = match (len, declarator.value.map(|value| value.kind)) {
                (Some(len), _) => self.known(len)?,
                (None, Some(ExprKind::List(items))) => items.len() as i128,
                (None, _) => return Err(declarator.name.error("this array needs a length")),
            };
            let len = len.clamp(0, MAX_WIDTH as i128 + 1) as usize;
            ty = checked(Type::Array(Arc::new(ty), len), declarator.name)?;
        }
        Ok(ty)
    }

    /// The value of an integer constant expression.
    pub(super) fn known(&mut self, expr: &'a Expr<'a>) -> Result<i128> {
        match self.value(expr)?.note {
            Note::Integer(value) => Ok(value),
            _ => Err(expr.span.error("expected a constant integer")),
        }
    }

    pub(super) fn declaration(&mut self, declaration: &'a Declaration<'a>) -> Result<()> {
        let Declaration { ref ty, is_typedef, declarators } = *declaration;
        let alias = declarators.first().filter(|_| is_typedef).map(|first| first.name.text());
        let (base, is_const) = (self.resolve(ty, alias)?, ty.is_const || self.names.is_global());
        for declarator @ &Declarator { name, is_pointer, .. } in declarators {
            let ty = self.declared_type(&base, declarator)?;
            match &declarator.value {
                Some(value) if is_typedef => return Err(value.span.error("a type has no value")),
                _ if is_pointer && !declarator.lens.is_empty() => {
                    return Err(name.unsupported("arrays of pointers", "keep indices"));
                }
                Some(value) if is_pointer => {
                    let pointer = self.pointer_to(value, &ty, is_const)?;
                    self.names.declare(name, Binding::Pointer(pointer))?;
                }
                None if is_pointer && is_typedef => {
                    return Err(
                        name.unsupported("a `typedef` of a pointer", "write the `*` at each use")
                    );
                }
                None if is_pointer => {
                    return Err(name.unsupported(
                        "a pointer that is not set where it is declared",
                        "declare it there",
                    ));
                }
                None if is_typedef => {
                    if primitive(name.text()).is_some_and(|prim| ty != Type::Prim(prim)) {
                        return Err(name.error(format!("`{name}` is built in as another type")));
                    }
                    self.names.declare(name, Binding::Type(ty))?;
                }
                Some(value) => {
                    let value = self.initial(value, &ty)?;
                    self.declare_value(name, value, is_const)?;
                }
                None => {
                    let zero = self.descend(name, |this| Ok(this.zero(&ty)))?;
                    self.declare_value(name, zero, is_const)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn declare_value(
        &mut self,
        name: Span<'a>,
        value: Object<'a>,
        is_const: bool,
    ) -> Result<()> {
        let place = if is_const {
            Place::constant(value)
        } else {
            let fact = self.fact();
            Place::new(Root::new(&value, self.may_hold(fact), Some(fact)), value.ty, false)
        };
        self.names.declare(name, Binding::Place(place))
    }

    /// The pointer that a variable or a parameter of type `ty *` is given.
    pub(super) fn pointer_to(
        &mut self,
        expr: &'a Expr<'a>,
        ty: &Type,
        is_const: bool,
    ) -> Result<Pointer<'a>> {
        let pointer = self.pointer(expr)?;
        // Drivers let the sign of an integer differ, and `float2` stand for `cfloat_t`.
        let alike = |ty: &Type| match *ty {
            Type::Prim(prim) if prim.is_integer() => Type::Prim(prim.unsigned()),
            Type::Complex(prim) => Type::Vector(prim, 2),
            _ => ty.clone(),
        };
        if alike(&pointer.ty) != alike(ty) {
            let (wanted, found) = (ty.describe(), pointer.ty.describe());
            return Err(expr.span.error(format!("expected a pointer to {wanted}, not to {found}")));
        }
        Ok(Pointer { ty: ty.clone(), is_const: pointer.is_const || is_const, ..pointer })
    }

    /// An expression or a list in braces, as a value of type `ty`.
    pub(super) fn initial(&mut self, expr: &'a Expr<'a>, ty: &Type) -> Result<Object<'a>> {
        let ExprKind::List(items) = expr.kind else {
            let value = self.value(expr)?;
            return self.convert(value, ty, expr.span);
        };
        if items.iter().any(|item| matches!(item.kind, ExprKind::Designated(_))) {
            return self.descend(expr.span, |this| this.designated(items, ty));
        }
        let mut items = items.iter().peekable();
        let value = self.descend(expr.span, |this| this.fill(ty, &mut items))?;
        let extra = |item: &Expr<'_>| item.span.error(format!("`{ty}` has no room for this"));
        items.next().map_or(Ok(value), |item| Err(extra(item)))
    }

    /// A list such as `{ .x = 1, .y = 2 }`. What it leaves out is zero.
    fn designated(&mut self, items: &'a [Expr<'a>], ty: &Type) -> Result<Object<'a>> {
        let whole = Place::variable(self.zero(ty));
        for item in items {
            let ExprKind::Designated(value) = item.kind else {
                return Err(item.span.error("name the member here too, as the other items do"));
            };
            let member = whole.clone().member(item.span)?;
            let value = self.initial(value, &member.ty)?;
            self.store(&member, value, item.span)?;
        }
        Ok(self.load(&whole))
    }

    /// Takes an item for each part of `ty`, and zero once they run out.
    pub(super) fn fill(
        &mut self,
        ty: &Type,
        items: &mut Peekable<impl Iterator<Item = &'a Expr<'a>>>,
    ) -> Result<Object<'a>> {
        let mut parts = if let Type::Prim(_) = ty { vec![ty.clone()] } else { ty.parts() };
        let is_union = matches!(ty, Type::Struct(record) if record.is_union);
        parts.truncate(if is_union { 1 } else { parts.len() });
        let mut fields = Fields::new();
        for part in &parts {
            // C lets the inner braces be left out. A literal shows that they have been.
            let is_opened = |item: &Expr<'_>| match item.kind {
                ExprKind::List(_) => false,
                ExprKind::Literal(_) | ExprKind::Unsuffixed(_) => !matches!(part, Type::Prim(_)),
                _ => matches!(part, Type::Array(..)),
            };
            let value = match items.next_if(|item| !is_opened(item)) {
                Some(item) => self.initial(item, part)?,
                None if items.peek().is_some() => self.fill(part, items)?,
                None => self.zero(part),
            };
            fields.extend(value.fields);
        }
        if is_union {
            let pieces: Vec<Piece<'a>> =
                parts[0].fields().iter().map(|field| field.offset).zip(fields).collect();
            let words = ty.fields().into_iter().zip(self.zero(ty).fields);
            fields = words.map(|(word, zero)| assemble(&pieces, word).unwrap_or(zero)).collect();
        }
        Ok(Object::new(ty.clone(), fields))
    }
}

/// Refuses a type that has no values, or that is too large to keep in registers.
fn checked(ty: Type, at: Span<'_>) -> Result<Type> {
    match ty.width() {
        0 => Err(at.error(format!("`{ty}` holds no value"))),
        width if width > MAX_WIDTH => Err(too_wide(at)),
        _ if ty.depth() > MAX_NESTING => Err(at.too_deep()),
        _ => Ok(ty),
    }
}

fn too_wide(at: Span<'_>) -> Mistake {
    at.error(format!(
        "a variable holds at most {MAX_WIDTH} numbers; pass a larger table as an array"
    ))
}
