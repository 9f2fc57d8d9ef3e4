//! Expressions, in the order that C evaluates them.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::Val;

use super::Lowerer;
use super::limits::unsupported_word;
use super::names::{Binding, constant};
use super::object::{Note, Object};
use super::places::{Place, Pointer};
use crate::mistake::{Mistake, Result};
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, Link, Operator, Prefix, TypeName};
use crate::types::Type;

/// The most instructions that are computed in vain to save a branch.
const MAX_SPECULATION: usize = 24;

/// What an expression stands for.
pub(super) enum Term<'a> {
    Object(Object<'a>),
    Place(Place<'a>),
    Pointer(Pointer<'a>),
}

impl<'a> Lowerer<'a> {
    pub(super) fn term(&mut self, expr: &'a Expr<'a>) -> Result<Term<'a>> {
        self.descend(expr.span, |this| this.evaluate(expr.kind, expr.span))
    }

    pub(super) fn value(&mut self, expr: &'a Expr<'a>) -> Result<Object<'a>> {
        let term = self.term(expr)?;
        self.object(term, expr.span)
    }

    pub(super) fn condition(&mut self, expr: &'a Expr<'a>) -> Result<Val<'a>> {
        let value = self.value(expr)?;
        truth(&value, expr.span)
    }

    pub(super) fn pointer(&mut self, expr: &'a Expr<'a>) -> Result<Pointer<'a>> {
        as_pointer(self.term(expr)?, expr.span)
    }

    fn object(&mut self, term: Term<'a>, at: Span<'a>) -> Result<Object<'a>> {
        match decayed(term) {
            Term::Object(object) => Ok(object),
            Term::Place(place) => Ok(self.load(&place)),
            Term::Pointer(_) => {
                Err(at.error("expected a value, not an array or a pointer; add a subscript. Pointers cannot be compared or chosen between, but indices can"))
            }
        }
    }

    fn place(&mut self, expr: &'a Expr<'a>) -> Result<Place<'a>> {
        as_place(self.term(expr)?, expr.span)
    }

    fn evaluate(&mut self, kind: ExprKind<'a>, at: Span<'a>) -> Result<Term<'a>> {
        Ok(Term::Object(match kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Unsuffixed(value) => self.unsuffixed(value),
            ExprKind::Name => return self.name(at),
            ExprKind::Call(args) => self.call(at, args)?,
            ExprKind::Member(whole) => return self.member(whole, at).map(Term::Place),
            ExprKind::Subscript(array, indices) => {
                let pointer = self.subscript(array, indices)?;
                return self.contents(pointer, at).map(Term::Place);
            }
            ExprKind::Prefix(prefix, operand) => return self.prefix(prefix, operand, at),
            ExprKind::Step { operator, place, gives_old } => {
                let (place, one) = (self.place(place)?, self.literal(Literal::of(Prim::I32, 1.0)));
                let old = self.load(&place);
                let new = self.binary(operator, [old.clone(), one], at)?;
                let new = self.store(&place, new, at)?;
                if gives_old { old } else { new }
            }
            ExprKind::Chain(first, links) => {
                let first = self.term(first)?;
                return links.iter().try_fold(first, |left, link| self.link(left, link));
            }
            ExprKind::Conditional(operands) => self.conditional(operands, at)?,
            ExprKind::Assign(operator, operands) => self.assign(operator, operands, at)?,
            ExprKind::Cast(ty, operand) if ty.is_pointer => {
                let (pointer, to) = (self.pointer(operand)?, self.pointee_type(ty)?);
                let is_const = pointer.is_const || ty.is_const;
                return self.recast(Pointer { is_const, ..pointer }, to, at).map(Term::Pointer);
            }
            ExprKind::SizeOfType(ty) if ty.is_pointer => return Err(size_of_pointer(at)),
            ExprKind::Cast(ty, operand) => self.cast(ty, operand)?,
            ExprKind::SizeOfType(ty) => {
                let ty = self.object_type(ty)?;
                self.size_of(&ty)
            }
            ExprKind::Text => return Err(at.unsupported("strings", "pass an array of `uchar`")),
            ExprKind::List(_) | ExprKind::Designated(_) => {
                return Err(at.error("a list in braces needs a type to fill"));
            }
            ExprKind::Imaginary(..) | ExprKind::Slice(_) | ExprKind::Swept(..) => {
                unreachable!("only loop kernels have these")
            }
        }))
    }

    fn name(&mut self, name: Span<'a>) -> Result<Term<'a>> {
        match (self.names.find(name.text()), constant(name.text())) {
            (Some(Binding::Place(place)), _) => Ok(Term::Place(place.clone())),
            (Some(Binding::Pointer(pointer)), _) => Ok(Term::Pointer(pointer.clone())),
            (Some(&Binding::Unsupported(word)), _) => Err(unsupported_word(word)),
            (Some(_), _) => Err(name.error(format!("`{name}` is not a value"))),
            (None, Some(literal)) => self.evaluate(literal, name),
            (None, None) => Err(name.error(format!("unknown name `{name}`"))),
        }
    }

    fn member(&mut self, whole: &'a Expr<'a>, name: Span<'a>) -> Result<Place<'a>> {
        match self.term(whole)? {
            Term::Place(place) => place.member(name),
            other => Place::constant(self.object(other, whole.span)?).member(name),
        }
    }

    fn subscript(&mut self, array: &'a Expr<'a>, indices: &'a [Expr<'a>]) -> Result<Pointer<'a>> {
        let pointer = match self.term(array)? {
            Term::Place(place @ Place { ty: Type::Vector(prim, _), components: None, .. }) => {
                place.pointer(Type::Prim(prim))
            }
            other => as_pointer(other, array.span)?,
        };
        let [index] = indices else {
            let at = indices.get(1).map_or(array.span, |second| second.span);
            return Err(at.error("a subscript is one index, which counts elements in C order"));
        };
        let distance = self.value(index)?;
        self.advance(pointer, Operator::Add, distance, index.span)
    }

    fn prefix(&mut self, prefix: Prefix, operand: &'a Expr<'a>, at: Span<'a>) -> Result<Term<'a>> {
        Ok(match (prefix, operand.kind) {
            (Prefix::Address, ExprKind::Subscript(array, indices)) => {
                Term::Pointer(self.subscript(array, indices)?)
            }
            (Prefix::Address, _) => {
                let place = match self.term(operand)? {
                    Term::Place(place @ Place { ty: Type::Array(..), .. }) => place,
                    other => as_place(other, operand.span)?,
                };
                if place.components.is_some() {
                    return Err(at.error("several components of a vector have no address"));
                }
                Term::Pointer(place.clone().pointer(place.ty))
            }
            (Prefix::Contents, _) => {
                let pointer = self.pointer(operand)?;
                Term::Place(self.contents(pointer, at)?)
            }
            (Prefix::SizeOf, _) => {
                self.builder.open_if(self.builder.literal(Literal::lowest(Prim::Bool)));
                let ty = match self.term(operand)? {
                    Term::Object(Object { ty, .. }) if ty == Type::BOOL => Type::Prim(Prim::I32),
                    Term::Object(Object { ty, .. }) | Term::Place(Place { ty, .. }) => ty,
                    Term::Pointer(_) => return Err(size_of_pointer(at)),
                };
                self.builder.end();
                Term::Object(self.size_of(&ty))
            }
            _ => {
                let value = self.value(operand)?;
                Term::Object(self.unary(prefix, value, at)?)
            }
        })
    }

    fn size_of(&self, ty: &Type) -> Object<'a> {
        self.literal(Literal::from_bits(Prim::U64, ty.size() as u64))
    }

    fn link(&mut self, left: Term<'a>, link: &'a Link<'a>) -> Result<Term<'a>> {
        let Link { operator, span, ref operand } = *link;
        let left = match (operator, decayed(left)) {
            (Operator::Comma, _) => return self.term(operand),
            (Operator::Add | Operator::Sub, Term::Pointer(pointer)) => {
                let distance = self.value(operand)?;
                return self.advance(pointer, operator, distance, span).map(Term::Pointer);
            }
            (_, left) => self.object(left, span)?,
        };
        if matches!(operator, Operator::And | Operator::Or) && !left.is_vector() {
            return self.logical(left, link).map(Term::Object);
        }
        let right = match (operator, decayed(self.term(operand)?)) {
            (Operator::Add, Term::Pointer(pointer)) => {
                return self.advance(pointer, operator, left, span).map(Term::Pointer);
            }
            (_, right) => self.object(right, operand.span)?,
        };
        self.binary(operator, [left, right], span).map(Term::Object)
    }

    /// Evaluates something with no branch around it, and notes in `fact` if it needs one.
    fn speculate(&mut self, fact: usize, expr: &'a Expr<'a>) -> Result<Object<'a>> {
        let (effects, size) = (self.effects, self.builder.size());
        let value = self.value(expr)?;
        if !self.survey.is_done {
            let is_long = self.builder.size() > size + MAX_SPECULATION;
            self.survey.facts[fact].holds |= is_long || self.effects != effects;
        }
        Ok(value)
    }

    fn logical(&mut self, left: Object<'a>, link: &'a Link<'a>) -> Result<Object<'a>> {
        let (fact, is_and) = (self.fact(), link.operator == Operator::And);
        let first = truth(&left, link.span)?;
        let (result, right);
        if self.survey.is_done && self.may_hold(fact) {
            let variable = self.builder.variable(first);
            self.builder.open_if(if is_and { first } else { !first });
            right = self.value(&link.operand)?;
            variable.set(truth(&right, link.span)?);
            self.builder.end();
            result = variable.get();
        } else {
            right = self.speculate(fact, &link.operand)?;
            let second = truth(&right, link.span)?;
            result = if is_and { first & second } else { first | second };
        }
        Ok(match (left.note, right.note) {
            (Note::Integer(a), Note::Integer(b)) => self.truth_value(link.operator.fold(a, b) != 0),
            _ => result.into(),
        })
    }

    fn conditional(&mut self, [test, a, b]: &'a [Expr<'a>; 3], at: Span<'a>) -> Result<Object<'a>> {
        let (fact, test) = (self.fact(), self.value(test)?);
        if test.is_vector() {
            let branches = [self.value(a)?, self.value(b)?];
            return self.vector_choice(&test, branches, at);
        }
        let (condition, found) = (truth(&test, at)?, self.survey.facts[fact].clone());
        let (result, notes);
        if let (true, Some(ty)) = (found.holds, found.ty) {
            let zero = self.zero(&ty).fields;
            let variables: Vec<_> = zero.iter().map(|&zero| self.builder.variable(zero)).collect();
            let arm = |this: &mut Self, expr| {
                let value = this.value(expr).and_then(|value| this.convert(value, &ty, at))?;
                variables.iter().zip(value.fields).for_each(|(variable, new)| variable.set(new));
                Result::<_>::Ok(value.note)
            };
            self.builder.open_if(condition);
            let first = arm(self, a)?;
            self.builder.open_else();
            notes = [first, arm(self, b)?];
            self.builder.end();
            result = Object::new(ty, variables.iter().map(|variable| variable.get()).collect());
        } else {
            let (a, b) = (self.speculate(fact, a)?, self.speculate(fact, b)?);
            let ty = self.common_type(&a, &b).ok_or_else(|| {
                at.error(format!("the branches are {} and {}", a.ty.describe(), b.ty.describe()))
            })?;
            let (a, b) = (self.convert(a, &ty, at)?, self.convert(b, &ty, at)?);
            let fields = a.fields.iter().zip(&b.fields).map(|(&a, &b)| condition.select(a, b));
            self.survey.facts[fact].ty = Some(ty.clone());
            (result, notes) = (Object::new(ty, fields.collect()), [a.note, b.note]);
        }
        Ok(match (test.note, notes) {
            (Note::Integer(test), [Note::Integer(_), Note::Integer(_)]) => {
                Object { note: notes[usize::from(test == 0)], ..result }
            }
            _ => result,
        })
    }

    fn assign(
        &mut self,
        operator: Option<Operator>,
        [left, right]: &'a [Expr<'a>; 2],
        at: Span<'a>,
    ) -> Result<Object<'a>> {
        let (place, mut value) = (self.place(left)?, self.value(right)?);
        if let Some(operator) = operator {
            let old = self.load(&place);
            value = self.binary(operator, [old, value], at)?;
        }
        self.store(&place, value, left.span)
    }

    fn cast(&mut self, to: &'a TypeName<'a>, operand: &'a Expr<'a>) -> Result<Object<'a>> {
        match (self.resolve(to, None)?, operand.kind) {
            (Type::Void, _) => self.term(operand).map(|_| self.zero(&Type::Void)),
            // Older PyOpenCL has complex numbers as vectors, which are written in this way.
            (ty @ Type::Complex(_), ExprKind::Chain(re, [im]))
                if im.operator == Operator::Comma =>
            {
                self.fill(&ty, &mut [re, &im.operand].into_iter().peekable())
            }
            (ty @ Type::Vector(..), _) if operand.items().len() > 1 => {
                let items = operand.items().into_iter().map(|item| self.value(item));
                let items = items.collect::<Result<_>>()?;
                self.vector_literal(&ty, items, to.span)
            }
            (ty, _) => self.initial(operand, &ty),
        }
    }
}

fn size_of_pointer(at: Span<'_>) -> Mistake {
    at.unsupported("the size of a pointer", "pass the array's length")
}

/// An array becomes the pointer to its first element.
fn decayed(term: Term<'_>) -> Term<'_> {
    match term {
        Term::Place(ref place @ Place { ty: Type::Array(ref element, _), .. }) => {
            Term::Pointer(place.clone().pointer(Type::clone(element)))
        }
        other => other,
    }
}

fn truth<'a>(value: &Object<'a>, at: Span<'_>) -> Result<Val<'a>> {
    match &value.ty {
        Type::Prim(_) => Ok(value.to(Prim::Bool)),
        other @ Type::Vector(..) => {
            Err(at.error(format!("a condition is one number, not a `{other}`; use `any` or `all`")))
        }
        other => Err(at.error(format!("a condition is a real number, not `{other}`"))),
    }
}

fn as_pointer<'a>(term: Term<'a>, at: Span<'_>) -> Result<Pointer<'a>> {
    match decayed(term) {
        Term::Pointer(pointer) => Ok(pointer),
        Term::Object(Object { ty, .. }) | Term::Place(Place { ty, .. }) => {
            Err(at.error(format!("expected an array or a pointer, not `{ty}`")))
        }
    }
}

fn as_place<'a>(term: Term<'a>, at: Span<'_>) -> Result<Place<'a>> {
    match decayed(term) {
        Term::Place(place) => Ok(place),
        Term::Object(_) => Err(at.error("expected a variable or an element here")),
        Term::Pointer(_) => Err(at.unsupported(
            format!("changing a pointer or taking its address (does `{}` lack a subscript?)", at),
            "change an index instead",
        )),
    }
}
