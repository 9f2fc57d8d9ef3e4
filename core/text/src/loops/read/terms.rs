//! From the syntax of one instruction to its terms, with each reduction taken out as loops.

use clarray_core::ir::BinaryOp;

use super::reader::{MAX_ACCESSES, Reader};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Access, Assign, Conditions, Mark, Role, Subscript, Term, Update};
use crate::lower::constant;
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Base, Expr, ExprKind, Link, Operator, Prefix};

/// Something that an instruction has computed first, into a temporary.
pub(super) enum Prelude {
    /// The test of a branch that has a reduction in it.
    Test(Assign),
    /// `start` declares the temporary, and `step` updates it in each iteration of `loops`, after `inner`.
    Reduction { start: Assign, loops: Vec<Symbol>, inner: Vec<Prelude>, step: Box<Assign> },
}

/// What is converted of one assignment.
#[derive(Default)]
struct Draft {
    terms: Vec<(Term, Mark)>,
    preludes: Vec<Prelude>,
    conditions: Conditions,
}

pub(super) struct Converter<'r, 's> {
    reader: &'r mut Reader<'s>,
    draft: Draft,
    /// The loops that the instruction runs in, those of the open reductions, and those of all.
    loops: Vec<Symbol>,
    reducing: Vec<Symbol>,
    reduced: Vec<Symbol>,
    /// A temporary that the instruction declares, and so cannot read.
    unborn: Option<usize>,
}

impl<'r, 's> Converter<'r, 's> {
    pub fn new(reader: &'r mut Reader<'s>, loops: Vec<Symbol>) -> Self {
        let (reducing, reduced) = (Vec::new(), Vec::new());
        Converter { reader, draft: Draft::default(), loops, reducing, reduced, unborn: None }
    }

    /// The terms, the preludes that they take, and the loops that the instruction runs in.
    #[expect(clippy::type_complexity, reason = "it is taken apart at once")]
    pub fn finish(self, at: Span<'s>) -> Result<(Vec<(Term, Mark)>, Vec<Prelude>, Vec<Symbol>)> {
        if let Some(&var) = self.reduced.iter().find(|var| self.loops.contains(var)) {
            let name = self.reader.nest.name(var);
            return Err(at.error(format!("`{name}` is reduced over, and used outside that too")));
        }
        Ok((self.draft.terms, self.draft.preludes, self.loops))
    }

    pub fn target(&mut self, left: &Expr<'s>, declares: bool) -> Result<Access> {
        let (name, indices) = match left.kind {
            ExprKind::Name => (left.span, &[][..]),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, indices) => (*span, indices),
            _ => return Err(left.span.error("only an element or a temporary can be assigned")),
        };
        if declares {
            if self.reader.nest.array(name.text()).is_some() {
                return Err(name.error(format!("`{name}` is already in use; leave out the `<>`")));
            }
            let array = self.new_array(name, indices.len(), true)?;
            self.unborn = indices.is_empty().then_some(array);
        }
        self.access(name, indices)
    }

    /// The right of an assignment, after any operator that stands before the `=`.
    pub fn value(
        &mut self,
        target: &Access,
        operator: Option<(Operator, Span<'s>)>,
        right: &Expr<'s>,
    ) -> Result<usize> {
        let value = self.term(right)?;
        let Some((operator, at)) = operator else { return Ok(value) };
        let old = self.read(target.clone(), at)?;
        Ok(self.push(Term::Binary(operator, [old, value]), at))
    }

    fn push(&mut self, term: Term, at: Span<'s>) -> usize {
        self.draft.terms.push((term, at.bounds()));
        self.draft.terms.len() - 1
    }

    fn note_loops(&mut self, symbols: impl IntoIterator<Item = Symbol>) {
        for var in symbols.into_iter().filter(|&symbol| symbol < self.reader.inames.len()) {
            if !self.reducing.contains(&var) && !self.loops.contains(&var) {
                self.loops.push(var);
            }
        }
    }

    fn new_array(&mut self, name: Span<'s>, rank: usize, is_temporary: bool) -> Result<usize> {
        if self.reader.nest.symbol(name.text()).is_some() {
            return Err(name.error(format!("`{name}` is a loop or a scalar that the caller gives")));
        }
        Ok(self.reader.add_array(name.text(), rank, is_temporary))
    }

    fn count_access(&mut self, at: Span<'s>) -> Result<()> {
        self.reader.accesses += 1;
        if self.reader.accesses > MAX_ACCESSES {
            return Err(at.error(format!("a kernel has at most {MAX_ACCESSES} reads and writes")));
        }
        Ok(())
    }

    fn access(&mut self, name: Span<'s>, indices: &[Expr<'s>]) -> Result<Access> {
        let known = self.reader.nest.array(name.text());
        let array = known.map_or_else(|| self.new_array(name, indices.len(), false), Ok)?;
        let rank = self.reader.nest.arrays[array].rank;
        if rank != indices.len() {
            let given = indices.len();
            return Err(
                name.error(format!("`{name}` has {given} subscripts here, and {rank} before"))
            );
        }
        self.count_access(name)?;
        self.note_loops(self.reader.homes[array].clone().unwrap_or_default());
        let mut subscripts = Vec::new();
        for index in indices {
            subscripts.push(match self.reader.affine(index) {
                Ok(affine) => {
                    let affine = affine?;
                    self.note_loops(affine.symbols());
                    Subscript::Affine(affine)
                }
                Err(_) => Subscript::Computed(self.term(index)?),
            });
        }
        Ok(Access {
            array,
            subscripts,
            conditions: self.draft.conditions.clone(),
            mark: name.bounds(),
        })
    }

    fn read(&mut self, access: Access, at: Span<'s>) -> Result<usize> {
        let datum = &mut self.reader.nest.arrays[access.array];
        if self.unborn == Some(access.array) {
            return Err(at.error(format!("`{}` is read before it has a value", datum.name)));
        }
        datum.is_read = true;
        Ok(self.push(Term::Read(access), at))
    }

    fn term(&mut self, expr: &Expr<'s>) -> Result<usize> {
        let at = expr.span;
        let term = match expr.kind {
            ExprKind::Literal(literal) => Term::Literal(literal),
            ExprKind::Unsuffixed(value) => Term::Unsuffixed(value),
            ExprKind::Name => return self.name(at),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, indices) => {
                let access = self.access(*span, indices)?;
                return self.read(access, at);
            }
            ExprKind::Call([base, exponent]) if at.text() == "**" => {
                Term::Power([self.term(base)?, self.term(exponent)?], self.draft.conditions.clone())
            }
            ExprKind::Call(args) => match self.reduction(at, args)? {
                Some(total) => return self.read(total, at),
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
                return Err(at.error(format!("a loop kernel's expression cannot have `{at}` here")));
            }
        };
        Ok(self.push(term, at))
    }

    fn name(&mut self, name: Span<'s>) -> Result<usize> {
        let nest = &self.reader.nest;
        let term = match (nest.array(name.text()), nest.symbol(name.text()), constant(name.text()))
        {
            (Some(_), ..) => {
                return self.access(name, &[]).and_then(|access| self.read(access, name));
            }
            (_, Some(symbol), _) => {
                self.note_loops([symbol]);
                if symbol < self.reader.inames.len() {
                    Term::Index(Affine::of(symbol))
                } else {
                    Term::Scalar(symbol)
                }
            }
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
                    return Err(link.span.error("a tuple can only list the loops of a reduction"));
                }
                And | Or => self.when(left, link.operator == And, &link.operand)?,
                _ => self.term(&link.operand)?,
            };
            Ok(self.push(Term::Binary(link.operator, [left, right]), link.span))
        })
    }

    /// The temporary that holds the result, if the call is a reduction.
    fn reduction(&mut self, name: Span<'s>, args: &[Expr<'s>]) -> Result<Option<Access>> {
        let op = match name.text() {
            "sum" => BinaryOp::Add,
            "product" => BinaryOp::Mul,
            "min" => BinaryOp::Min,
            "max" => BinaryOp::Max,
            _ => return Ok(None),
        };
        name.check_count(2, args.len())?;
        let names: Vec<&Expr<'s>> = match args[0].kind {
            ExprKind::List(names) => names.iter().collect(),
            ExprKind::Chain(first, links)
                if links.iter().all(|link| link.operator == Operator::Comma) =>
            {
                std::iter::once(first).chain(links.iter().map(|link| &link.operand)).collect()
            }
            _ => vec![&args[0]],
        };
        let mut loops = Vec::new();
        for expr in &names {
            let var = match expr.kind {
                ExprKind::Name => self.reader.iname(expr.span),
                _ => Err(expr
                    .span
                    .error(format!("`{name}` takes a loop first, as in `{name}(k, a[k])`"))),
            };
            let is_taken = |var: &Symbol| {
                [&self.loops, &self.reducing, &loops].iter().any(|all| all.contains(var))
            };
            match var {
                Ok(var) if !is_taken(&var) => loops.push(var),
                // `min` and `max` are functions of two numbers too.
                _ if matches!(op, BinaryOp::Min | BinaryOp::Max) && names.len() == 1 => {
                    return Ok(None);
                }
                Ok(_) => {
                    return Err(expr
                        .span
                        .error(format!("`{}` is in use, and cannot be reduced over", expr.span)));
                }
                Err(error) => return Err(error),
            }
        }

        let guard = self.guard(name)?;
        let (tests, conditions) = (guard.terms.clone(), guard.conditions.clone());
        let (outer, depth) = (std::mem::replace(&mut self.draft, guard), self.reducing.len());
        self.reducing.extend(&loops);
        self.reduced.extend(&loops);
        let value = self.term(&args[1])?;
        self.reducing.truncate(depth);
        let Draft { terms, preludes: inner, .. } = std::mem::replace(&mut self.draft, outer);

        let total = self.new_temporary(&format!("{name}()"), name);
        let start =
            Assign::new(Access { conditions, ..total.clone() }, true, Update::Neutral(op), tests);
        let step = Box::new(Assign::new(total.clone(), false, Update::Combined(op, value), terms));
        self.draft.preludes.push(Prelude::Reduction { start, loops, inner, step });
        Ok(Some(total))
    }

    /// A scalar that the text cannot name.
    fn new_temporary(&mut self, name: &str, at: Span<'s>) -> Access {
        let array = self.reader.add_array(name, 0, true);
        self.reader.nest.arrays[array].is_written = true;
        Access { array, subscripts: Vec::new(), conditions: Vec::new(), mark: at.bounds() }
    }

    /// The draft that a reduction starts from, which is inside the branches that are open. Their
    /// tests move to temporaries, for the reduction and the instruction to read.
    fn guard(&mut self, at: Span<'s>) -> Result<Draft> {
        let mut guard = Draft::default();
        for (test, wanted) in self.draft.conditions.clone() {
            let held = match &self.draft.terms[test].0 {
                Term::Read(access)
                    if self.reader.nest.arrays[access.array].is_scalar_temporary() =>
                {
                    Access { conditions: Vec::new(), ..access.clone() }
                }
                _ => {
                    self.count_access(at)?;
                    let (held, terms) = (self.new_temporary("if()", at), self.draft.extract(test));
                    self.reader.nest.arrays[held.array].is_test = true;
                    let update = Update::To(terms.len() - 1);
                    let assign = Assign::new(held.clone(), true, update, terms);
                    self.draft.preludes.push(Prelude::Test(assign));
                    self.draft.terms[test].0 = Term::Read(held.clone());
                    held
                }
            };
            guard.conditions.push((guard.terms.len(), wanted));
            guard.terms.push((Term::Read(held), at.bounds()));
        }
        Ok(guard)
    }
}

impl Draft {
    /// Copies of a term and of all that it takes, numbered from 0.
    fn extract(&self, last: usize) -> Vec<(Term, Mark)> {
        // A term takes only earlier ones, so one walk backwards finds them all.
        let (mut numbers, mut terms) = (Vec::new(), Vec::new());
        let mut is_taken = vec![false; last + 1];
        is_taken[last] = true;
        for number in (0..=last).rev() {
            if is_taken[number] {
                let mut copy = self.terms[number].clone();
                copy.0.operands_mut().into_iter().for_each(|operand| is_taken[*operand] = true);
                numbers.push(number);
                terms.push(copy);
            }
        }
        numbers.reverse();
        terms.reverse();
        for operand in terms.iter_mut().flat_map(|term| term.0.operands_mut()) {
            *operand = numbers.partition_point(|number| number < operand);
        }
        terms
    }
}
