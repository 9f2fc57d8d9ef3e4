//! Takes each reduction out of an instruction, as loops that come before it.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir::BinaryOp;

use super::statement::Prelude;
use super::terms::{Converter, Draft};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Access, Assign, Mark, Purpose, Term, Update};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, Operator};

/// The operation that a reduction of this name combines its terms with.
fn operation(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "sum" => BinaryOp::Add,
        "product" => BinaryOp::Mul,
        "min" | "argmin" | "all" => BinaryOp::Min,
        "max" | "argmax" | "any" => BinaryOp::Max,
        _ => return None,
    })
}

impl<'s> Converter<'_, 's> {
    /// The temporaries that hold the results, if the call is a reduction.
    pub fn reduction(&mut self, call: Span<'s>, args: &[Expr<'s>]) -> Result<Option<Vec<Access>>> {
        let is_general = matches!(call.text(), "reduce" | "simul_reduce");
        let (name, args) = match args {
            [Expr { kind: ExprKind::Name, span }, rest @ ..] if is_general => (*span, rest),
            [other, ..] if is_general => (other.span, args),
            _ => (call, args),
        };
        let Some(op) = operation(name.text()) else {
            let known = "`sum`, `product`, `min`, `max`, `any`, `all`, `argmin` and `argmax`";
            let unknown =
                || name.error(format!("the reductions are {known}; write any other as a loop"));
            return if is_general { Err(unknown()) } else { Ok(None) };
        };
        let locates = name.text().starts_with("arg");
        name.check_count(if locates { args.len().clamp(2, 3) } else { 2 }, args.len())?;
        let loops = match self.reduction_loops(name, &args[0]) {
            // `min` and `max` are functions of two numbers too.
            Err(_)
                if matches!(call.text(), "min" | "max")
                    && args[0].items().len() == 1
                    && !matches!(args[0].kind, ExprKind::List(_)) =>
            {
                return Ok(None);
            }
            loops => loops?,
        };

        let guard = self.guard(name)?;
        let outer =
            (std::mem::replace(&mut self.draft, guard.clone()), std::mem::take(&mut self.preludes));
        let depth = self.reducing.len();
        self.reducing.extend(&loops);
        self.reduced.extend(&loops);
        for &var in &loops {
            let needs = self.reader.needs(var)?;
            self.note_loops(needs)?;
        }
        let mut value = self.term(&args[1])?;
        if let "any" | "all" = name.text() {
            value = self.push(Term::Cast(DType::BOOL, value), name);
        }
        let total = self.reader.add_temporary(name.text(), Purpose::Step, name);
        let start = Access { conditions: guard.conditions, ..total.clone() };
        let (mut starts, mut steps, mut results) = (Vec::new(), Vec::new(), vec![total.clone()]);
        let mut step = total;
        if locates {
            let index = self.locate(name, (op, value), args.get(2), &loops, &mut step)?;
            results.push(index[0].target.clone());
            let [first, next] = index;
            (starts, steps) = (vec![first], vec![next]);
        }
        self.reducing.truncate(depth);
        let terms = std::mem::replace(&mut self.draft, outer.0).terms;
        let inner = std::mem::replace(&mut self.preludes, outer.1);
        starts.push(Assign::new(start, true, Update::Neutral(op), guard.terms));
        steps.push(Assign::new(step, false, Update::Combined(op, value), terms));
        self.preludes.push(Prelude::Reduction { starts, loops, inner, steps });
        Ok(Some(results))
    }

    fn reduction_loops(&self, name: Span<'s>, list: &Expr<'s>) -> Result<Vec<Symbol>> {
        let mut loops = Vec::new();
        for expr in if let ExprKind::List(_) = list.kind { list.parts() } else { list.items() } {
            let ExprKind::Name = expr.kind else {
                return Err(expr
                    .span
                    .error(format!("`{name}` takes a loop first, as in `{name}(k, a[k])`")));
            };
            let var = self.reader.iname(expr.span)?;
            if [&self.loops, &self.reducing, &loops].iter().any(|all| all.contains(&var)) {
                return Err(expr
                    .span
                    .error(format!("`{}` is in use, and cannot be reduced over", expr.span)));
            }
            loops.push(var);
        }
        Ok(loops)
    }

    /// The start and the step of the index of an extreme, whose own `step` is then made only for a
    /// term that is as good as the best so far. As in Loopy, the last of equals wins and a NaN never does.
    fn locate(
        &mut self,
        name: Span<'s>,
        (op, value): (BinaryOp, usize),
        index: Option<&Expr<'s>>,
        loops: &[Symbol],
        step: &mut Access,
    ) -> Result<[Assign; 2]> {
        let index = match (index, loops) {
            (Some(index), _) => self.term(index)?,
            (None, &[only]) => self.push(Term::Index(Affine::of(only)), name),
            _ => {
                return Err(name.error(format!(
                    "`{name}` over several loops takes the index as its last argument"
                )));
            }
        };
        let best = self.read(step.clone(), name)?;
        let operator =
            if op == BinaryOp::Min { Operator::LessEqual } else { Operator::GreaterEqual };
        step.conditions.push((self.push(Term::Binary(operator, [value, best]), name), true));
        let held = self.reader.add_temporary(name.text(), Purpose::Step, name);
        let none = vec![(Term::Literal(Literal::of(Prim::I32, -1.0)), name.mark())];
        let target = Access { conditions: step.conditions.clone(), ..held.clone() };
        Ok([
            Assign::new(held, true, Update::To(0), none),
            Assign::new(target, false, Update::To(index), self.draft.terms.clone()),
        ])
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
                    self.reader.count_access(at)?;
                    let (held, terms) = (
                        self.reader.add_temporary("if", Purpose::Test, at),
                        self.draft.extract(test),
                    );
                    let update = Update::To(terms.len() - 1);
                    let assign = Assign::new(held.clone(), true, update, terms);
                    self.preludes.push(Prelude::Value(assign));
                    self.draft.terms[test].0 = Term::Read(held.clone());
                    held
                }
            };
            guard.conditions.push((guard.terms.len(), wanted));
            guard.terms.push((Term::Read(held), at.mark()));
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
