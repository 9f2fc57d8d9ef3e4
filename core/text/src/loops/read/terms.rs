//! From the syntax of one instruction to its terms.

use clarray_core::dtype::{Literal, Prim};

use super::reader::Reader;
use super::statement::{Prelude, Statement};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{
    Access, Assign, Conditions, Datum, Mark, Purpose, Role, Subscript, Term, Update,
};
use crate::lower::constant;
use crate::mistake::{Mistake, Result};
use crate::syntax::Span;
use crate::syntax::ast::{Base, Expr, ExprKind, Link, Operator, Prefix};
use crate::syntax::loops::{Assignment, Target};

/// What is converted of one assignment.
#[derive(Clone, Default)]
pub(super) struct Draft {
    pub terms: Vec<(Term, Mark)>,
    pub conditions: Conditions,
}

pub(super) struct Converter<'r, 's> {
    pub reader: &'r mut Reader<'s>,
    pub draft: Draft,
    pub preludes: Vec<Prelude>,
    /// The loops that the instruction runs in, those of the open reductions, and those of all.
    pub loops: Vec<Symbol>,
    pub reducing: Vec<Symbol>,
    pub reduced: Vec<Symbol>,
    /// The tests of the blocks around it, which each draft starts with.
    guards: Draft,
    /// The temporaries that the instruction declares, and so cannot read.
    unborn: Vec<usize>,
}

impl<'r, 's> Converter<'r, 's> {
    pub fn new(
        reader: &'r mut Reader<'s>,
        loops: Vec<Symbol>,
        tests: &[(Access, bool)],
        at: Span<'s>,
    ) -> Result<Self> {
        reader.spend(tests.len(), at)?;
        let guards = Draft {
            terms: tests.iter().map(|(test, _)| (Term::Read(test.clone()), test.mark)).collect(),
            conditions: tests.iter().map(|test| test.1).enumerate().collect(),
        };
        let (preludes, reducing, reduced, unborn) = Default::default();
        Ok(Converter {
            reader,
            draft: guards.clone(),
            preludes,
            loops,
            reducing,
            reduced,
            guards,
            unborn,
        })
    }

    /// The loops of an expression of the domain, and its assignment to a temporary.
    pub fn value_alone(
        reader: &'r mut Reader<'s>,
        held: Access,
        expr: &Expr<'s>,
    ) -> Result<(Vec<Symbol>, Assign)> {
        let mut converter = Converter::new(reader, Vec::new(), &[], expr.span)?;
        let assign = converter.value_for(held, expr)?;
        if !converter.preludes.is_empty() {
            return Err(expr.span.error("a domain cannot have a reduction; put it in a temporary"));
        }
        Ok((converter.loops, assign))
    }

    /// The assignment that declares a temporary.
    pub fn value_for(&mut self, held: Access, expr: &Expr<'s>) -> Result<Assign> {
        self.reader.count_access(expr.span)?;
        let value = self.term(expr)?;
        Ok(Assign::new(held, true, Update::To(value), self.take_draft().terms))
    }

    fn take_draft(&mut self) -> Draft {
        std::mem::replace(&mut self.draft, self.guards.clone())
    }

    pub fn finish(self, assigns: Vec<Assign>, at: Span<'s>) -> Result<Statement> {
        if let Some(&var) = self.reduced.iter().find(|var| self.loops.contains(var)) {
            let name = self.reader.nest.name(var);
            return Err(at.error(format!("`{name}` is reduced over, and used outside that too")));
        }
        let tests =
            Assign::new(Access::scalar(0, at.mark()), false, Update::To(0), self.guards.terms);
        let guards: Vec<_> = tests
            .reads()
            .zip(&self.guards.conditions)
            .map(|(test, is)| (test.array, is.1))
            .collect();
        let mut statement = Statement {
            loops: self.loops,
            preludes: self.preludes,
            assigns,
            ..Statement::default()
        };
        statement.each_assign(&mut |assign| assign.guards.clone_from(&guards));
        Ok(statement)
    }

    /// One assignment for each target. All values are computed before any is assigned.
    pub fn assignment(&mut self, assignment: &Assignment<'s>) -> Result<Vec<Assign>> {
        let Assignment { ref targets, operator, at, ref value } = *assignment;
        let mut places = Vec::new();
        for target in targets {
            places.push((self.target(target)?, self.take_draft()));
        }
        let held = if targets.len() == 1 && value.items().len() == 1 {
            Vec::new()
        } else {
            self.values(value)?
        };
        if !held.is_empty() && held.len() != targets.len() {
            return Err(at.error(format!(
                "{} values are assigned to {} places",
                held.len(),
                targets.len()
            )));
        }
        let mut assigns = Vec::new();
        for (number, (place, draft)) in places.into_iter().enumerate() {
            self.draft = draft;
            let mut new = match held.get(number) {
                Some(held) => self.read(held.clone(), at)?,
                None => self.term(value)?,
            };
            if let Some(operator) = operator {
                let old = self.read(place.clone(), at)?;
                new = self.push(Term::Binary(operator, [old, new]), at);
            }
            let declares = targets[number].declares.is_some() && place.subscripts.is_empty();
            assigns.push(Assign::new(place, declares, Update::To(new), self.take_draft().terms));
        }
        Ok(assigns)
    }

    /// The temporaries that hold the values of a tuple, or of a reduction.
    fn values(&mut self, tuple: &Expr<'s>) -> Result<Vec<Access>> {
        if let ExprKind::Call(args) = tuple.kind {
            let unknown = || {
                tuple.span.error(format!("`{}` does not give several values, as `argmax` and the kernels given to `parse_with` do", tuple.span))
            };
            return self.reduction(tuple.span, args)?.ok_or_else(unknown);
        }
        let mut all = Vec::new();
        for item in tuple.items() {
            let held = self.reader.add_temporary("tuple", Purpose::Step, item.span);
            let assign = self.value_for(held.clone(), item)?;
            self.preludes.push(Prelude::Value(assign));
            all.push(held);
        }
        Ok(all)
    }

    fn target(&mut self, &Target { declares, place }: &Target<'s>) -> Result<Access> {
        let (name, indices) = match place.kind {
            ExprKind::Name => (place.span, &[][..]),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, indices) => (*span, indices),
            _ => {
                return Err(out_of_place(&place, "only an element or a temporary can be assigned"));
            }
        };
        if declares.is_some() {
            if self.reader.array(name).is_some() {
                return Err(name.error(format!("`{name}` is already in use; leave out the `<>`")));
            }
            let array = self.new_array(name, indices.len(), true)?;
            self.unborn.extend(indices.is_empty().then_some(array));
        }
        self.access(name, indices)
    }

    pub fn push(&mut self, term: Term, at: Span<'s>) -> usize {
        self.draft.terms.push((term, at.mark()));
        self.draft.terms.len() - 1
    }

    /// Puts the instruction in those of some symbols that are loops, and in the loops that bound them.
    pub fn note_loops(&mut self, symbols: impl IntoIterator<Item = Symbol>) -> Result<()> {
        let mut pending: Vec<Symbol> = symbols.into_iter().collect();
        pending.reverse();
        while let Some(var) = pending.pop() {
            if self.reader.nest.is_loop(var)
                && !self.reducing.contains(&var)
                && !self.loops.contains(&var)
            {
                self.loops.push(var);
                pending.extend(self.reader.needs(var)?);
            }
        }
        Ok(())
    }

    fn new_array(&mut self, name: Span<'s>, rank: usize, is_declared: bool) -> Result<usize> {
        let key = self.reader.key(name);
        if self.reader.symbol(name).is_some() {
            return Err(name.error(format!("`{name}` is a loop or a scalar that the caller gives")));
        } else if !is_declared && self.reader.declared.contains(&key) {
            return Err(name.error(format!("`{name}` is read before it has a value")));
        }
        // What a called kernel writes and does not give back is its own.
        let is_temporary = is_declared || name.scope > 0;
        Ok(self.reader.add_array(Datum { name: key, rank, is_temporary, ..Datum::default() }))
    }

    fn access(&mut self, name: Span<'s>, indices: &[Expr<'s>]) -> Result<Access> {
        let array = self
            .reader
            .array(name)
            .map_or_else(|| self.new_array(name, indices.len(), false), Ok)?;
        let rank = self.reader.nest.arrays[array].rank;
        if rank != indices.len() {
            let given = indices.len();
            return Err(
                name.error(format!("`{name}` has {given} subscripts here, and {rank} before"))
            );
        }
        let number = self.reader.count_access(name)?;
        self.note_loops(self.reader.homes[array].clone().unwrap_or_default())?;
        let mut subscripts = Vec::new();
        for index in indices {
            subscripts.push(match self.reader.affine(index) {
                Ok(affine) => {
                    let affine = affine?;
                    self.note_loops(affine.symbols())?;
                    let is_ragged =
                        affine.symbols().any(|symbol| self.reader.nest.is_ragged(symbol));
                    match is_ragged {
                        true => Subscript::Computed(self.push(Term::Index(affine), index.span)),
                        false => Subscript::Affine(affine),
                    }
                }
                Err(_) => Subscript::Computed(self.term(index)?),
            });
        }
        Ok(Access {
            array,
            subscripts,
            conditions: self.draft.conditions.clone(),
            mark: name.mark(),
            number,
        })
    }

    pub fn read(&mut self, access: Access, at: Span<'s>) -> Result<usize> {
        let datum = &mut self.reader.nest.arrays[access.array];
        if self.unborn.contains(&access.array) {
            return Err(at.error(format!("`{}` is read before it has a value", datum.name)));
        }
        datum.is_read = true;
        Ok(self.push(Term::Read(access), at))
    }

    pub fn term(&mut self, expr: &Expr<'s>) -> Result<usize> {
        let at = expr.span;
        let term = match expr.kind {
            ExprKind::Literal(literal) => Term::Literal(literal),
            ExprKind::Unsuffixed(value) => Term::Unsuffixed(value),
            ExprKind::Imaginary(value, is_single) => Term::Imaginary(value, is_single),
            ExprKind::Name => return self.name(at),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, indices) => {
                let access = self.access(*span, indices)?;
                return self.read(access, at);
            }
            ExprKind::Call([base, exponent]) if at.text() == "**" => {
                Term::Power([self.term(base)?, self.term(exponent)?], self.draft.conditions.clone())
            }
            ExprKind::Call(args) => match self.reduction(at, args)? {
                Some(mut all) if all.len() == 1 => return self.read(all.remove(0), at),
                Some(_) => {
                    return Err(at.error(
                        "this gives a value and its index, as in `v, k = argmax(i, a[i], i)`",
                    ));
                }
                None => Term::Call(args.iter().map(|arg| self.term(arg)).collect::<Result<_>>()?),
            },
            ExprKind::Prefix(
                prefix @ (Prefix::Plus | Prefix::Minus | Prefix::Not | Prefix::Complement),
                x,
            ) => Term::Unary(prefix, self.term(x)?),
            ExprKind::Chain(first, links) => return self.chain(first, links),
            ExprKind::Conditional([test, a, b]) => {
                let test = self.term(test)?;
                Term::Choice([test, self.when(test, true, a)?, self.when(test, false, b)?])
            }
            ExprKind::Cast(to, operand) if let Base::Builtin(dtype) = to.base => {
                Term::Cast(dtype, self.term(operand)?)
            }
            _ => {
                return Err(out_of_place(
                    expr,
                    &format!("a loop kernel's expression cannot have `{at}` here"),
                ));
            }
        };
        Ok(self.push(term, at))
    }

    fn name(&mut self, name: Span<'s>) -> Result<usize> {
        let known = match name.text() {
            text @ ("True" | "False") => {
                Some(ExprKind::Literal(Literal::from_bits(Prim::Bool, (text == "True").into())))
            }
            text => constant(text),
        };
        let term = match (self.reader.is_data(name), self.reader.symbol(name), known) {
            (true, ..) => {
                return self.access(name, &[]).and_then(|access| self.read(access, name));
            }
            (_, Some(symbol), _) if self.reader.nest.is_loop(symbol) => {
                self.note_loops([symbol])?;
                Term::Index(Affine::of(symbol))
            }
            (_, Some(symbol), _) => Term::Scalar(symbol),
            (.., Some(kind)) => return self.term(&Expr { kind, span: name }),
            _ => Term::Scalar(self.reader.add_symbol(name, Role::Scalar)?),
        };
        Ok(self.push(term, name))
    }

    /// A term that is used only if `test` is `wanted`.
    fn when(&mut self, test: usize, wanted: bool, expr: &Expr<'s>) -> Result<usize> {
        self.draft.conditions.push((test, wanted));
        let term = self.term(expr);
        self.draft.conditions.pop();
        term
    }

    fn chain(&mut self, first: &Expr<'s>, links: &[Link<'s>]) -> Result<usize> {
        use Operator::*;
        let compares = |link: &Link<'s>| {
            matches!(link.operator, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual)
        };
        if let Some(pair) = links.windows(2).find(|pair| pair.iter().all(compares)) {
            return Err(pair[1].span.error("comparisons do not chain; join them with `and`"));
        }
        links.iter().try_fold(self.term(first)?, |left, link| {
            let right = match link.operator {
                Comma => {
                    return Err(link.span.error("a tuple can only list the loops of a reduction, or be assigned to as many places"));
                }
                And | Or => self.when(left, link.operator == And, &link.operand)?,
                _ => self.term(&link.operand)?,
            };
            Ok(self.push(Term::Binary(link.operator, [left, right]), link.span))
        })
    }
}

/// The error for syntax that has no meaning where it stands.
fn out_of_place(expr: &Expr<'_>, otherwise: &str) -> Mistake {
    expr.span.error(match expr.kind {
        ExprKind::Slice(_) | ExprKind::Swept(..) => {
            "a part of an array can only be passed to a kernel that `parse_with` was given; use a loop"
        }
        ExprKind::Member(_) => "a loop kernel has no structs or vectors; use an array for each member, or a further axis",
        ExprKind::Text => "a loop kernel has no strings; write a cast as `(double) x`",
        _ => otherwise,
    })
}
