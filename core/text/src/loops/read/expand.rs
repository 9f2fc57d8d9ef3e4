//! Writes out substitution rules, and the arguments of a kernel that is called.

use rustc_hash::FxHashMap;

use super::reader::Reader;
use crate::loops::text::Function;
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Expr, ExprKind, Link, Operator};
use crate::syntax::loops::Rule;

/// The most nodes of all expressions, and the greatest depth of one, when they are written out.
const MAX_STEPS: usize = 1 << 20;
const MAX_DEPTH: usize = 1024;

/// What the names mean in one kernel's text, for one call of it.
pub(super) struct Scope<'s, 'p> {
    pub number: usize,
    pub rules: &'p FxHashMap<&'s str, Rule<'s>>,
    pub functions: &'s [Function],
    /// What the caller has passed for each argument, written out.
    pub arguments: FxHashMap<&'s str, Expr<'s>>,
}

/// Where an expression stands while it is written out.
#[derive(Clone, Copy)]
struct Context<'s, 'c> {
    /// Absent in what has been written out already, and is only copied.
    scope: Option<&'c Scope<'s, 'c>>,
    /// The parameters of a rule, or the loops that sweep an argument. Each stands for an expression,
    /// which is written out in `outer` wherever it is used.
    names: &'c [Span<'s>],
    values: &'c [Expr<'s>],
    outer: Option<&'c Context<'s, 'c>>,
}

impl Context<'_, '_> {
    const COPY: Self = Context { scope: None, names: &[], values: &[], outer: None };
}

impl<'s> Reader<'s> {
    /// An expression of the text with no rule and no argument in it, and each name in its scope.
    pub fn expand(&mut self, expr: &Expr<'s>, scope: &Scope<'s, '_>) -> Result<Expr<'s>> {
        self.write_out(expr, Context { scope: Some(scope), ..Context::COPY }, 0)
    }

    /// What has been written out, with other expressions for some names.
    pub fn replace(
        &mut self,
        expr: &Expr<'s>,
        names: &[Span<'s>],
        values: &[Expr<'s>],
    ) -> Result<Expr<'s>> {
        self.write_out(expr, Context { names, values, ..Context::COPY }, 0)
    }

    pub fn spend(&mut self, steps: usize, at: Span<'s>) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(
                at.error("the kernel is too large, with each rule and each call written out")
            );
        }
        Ok(())
    }

    fn write_all(
        &mut self,
        all: &[Expr<'s>],
        context: Context<'s, '_>,
        depth: usize,
    ) -> Result<&'s [Expr<'s>]> {
        let all = all
            .iter()
            .map(|expr| self.write_out(expr, context, depth))
            .collect::<Result<Vec<_>>>()?;
        Ok(self.arena.alloc_slice_copy(&all))
    }

    fn write_out(
        &mut self,
        expr: &Expr<'s>,
        context: Context<'s, '_>,
        depth: usize,
    ) -> Result<Expr<'s>> {
        let (arena, span, depth) = (self.arena, expr.span, depth + 1);
        self.spend(1 + context.names.len() / 8, span)?;
        if depth > MAX_DEPTH {
            return Err(span.error("this is nested too deeply; does a rule use itself?"));
        }
        let rule = || context.scope.and_then(|scope| scope.rules.get(span.text()));
        let mut one = |expr| self.write_out(expr, context, depth).map(|expr| &*arena.alloc(expr));
        let kind = match expr.kind {
            ExprKind::Name => return self.name(span, context, depth, rule()),
            ExprKind::Call(args) if let Some(rule) = rule() => {
                return self.rule(rule, span, args, context, depth);
            }
            ExprKind::Call(args) => ExprKind::Call(self.write_all(args, context, depth)?),
            ExprKind::List(items) => ExprKind::List(self.write_all(items, context, depth)?),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, indices) => {
                let (array, indices) = (
                    self.name(*span, context, depth, None)?,
                    self.write_all(indices, context, depth)?,
                );
                return self.element(*span, array, indices, depth);
            }
            ExprKind::Prefix(prefix, x) => ExprKind::Prefix(prefix, one(x)?),
            ExprKind::Cast(ty, x) => ExprKind::Cast(ty, one(x)?),
            ExprKind::Conditional([test, a, b]) => {
                ExprKind::Conditional(arena.alloc([*one(test)?, *one(a)?, *one(b)?]))
            }
            ExprKind::Chain(first, links) => {
                let first = one(first)?;
                let links =
                    links.iter().map(|link| Ok(Link { operand: *one(&link.operand)?, ..*link }));
                ExprKind::Chain(first, arena.alloc_slice_copy(&links.collect::<Result<Vec<_>>>()?))
            }
            ExprKind::Slice(ends) => {
                let mut written = [None; 3];
                for (new, end) in written.iter_mut().zip(ends) {
                    *new = end.as_ref().map(&mut one).transpose()?.copied();
                }
                ExprKind::Slice(arena.alloc(written))
            }
            ExprKind::Swept(names, element) => {
                let scoped = |name: &Span<'s>| {
                    context.scope.map_or(*name, |scope| name.in_scope(scope.number))
                };
                ExprKind::Swept(
                    arena.alloc_slice_fill_iter(names.iter().map(scoped)),
                    one(element)?,
                )
            }
            other => other,
        };
        Ok(Expr { kind, span })
    }

    fn name(
        &mut self,
        name: Span<'s>,
        context: Context<'s, '_>,
        depth: usize,
        rule: Option<&Rule<'s>>,
    ) -> Result<Expr<'s>> {
        let is_it = |other: &Span<'s>| (other.text(), other.scope) == (name.text(), name.scope);
        match (context.names.iter().position(is_it), context.scope, rule) {
            (Some(at), ..) => self.write_out(
                &context.values[at],
                context.outer.copied().unwrap_or(Context::COPY),
                depth,
            ),
            (_, _, Some(rule)) => self.rule(rule, name, &[], context, depth),
            (_, Some(scope), _) => match scope.arguments.get(name.text()) {
                Some(argument) => self.write_out(argument, Context::COPY, depth),
                None => Ok(Expr { kind: ExprKind::Name, span: name.in_scope(scope.number) }),
            },
            _ => Ok(Expr { kind: ExprKind::Name, span: name }),
        }
    }

    fn rule(
        &mut self,
        rule: &Rule<'s>,
        name: Span<'s>,
        args: &[Expr<'s>],
        context: Context<'s, '_>,
        depth: usize,
    ) -> Result<Expr<'s>> {
        name.check_count(rule.parameters.len(), args.len())?;
        let inside = Context {
            scope: context.scope,
            names: rule.parameters,
            values: args,
            outer: Some(&context),
        };
        self.write_out(&rule.body, inside, depth)
    }

    /// `name[indices]`, where the name stands for `array`, which may be a part that a caller passed.
    fn element(
        &mut self,
        name: Span<'s>,
        array: Expr<'s>,
        indices: &'s [Expr<'s>],
        depth: usize,
    ) -> Result<Expr<'s>> {
        let arena = self.arena;
        let check_rank = |rank: usize| match indices.len() {
            len if len == rank => Ok(()),
            len => Err(array.span.error(format!(
                "this has {rank} axes, and the kernel that is called uses it as `{name}` with {len}"
            ))),
        };
        match array.kind {
            ExprKind::Name => Ok(Expr {
                kind: ExprKind::Subscript(arena.alloc(array), indices),
                span: array.span,
            }),
            ExprKind::Swept(loops, element) => {
                check_rank(loops.len())?;
                let mut values = Vec::new();
                for (&each, &index) in loops.iter().zip(indices) {
                    let [first, last] = self.inames[self.iname(each)?].ends;
                    let first = first.ok_or_else(|| {
                        each.error(format!(
                            "to sweep an argument, `{each}` needs a bound such as `0 <= {each}`"
                        ))
                    })?;
                    values.push(first.join(arena, Operator::Add, each, index));
                    last.map_or(Ok(()), |last| {
                        self.check_within(values[values.len() - 1], last, name, array.span)
                    })?;
                }
                self.write_out(
                    element,
                    Context { names: loops, values: &values, ..Context::COPY },
                    depth,
                )
            }
            ExprKind::Subscript(whole, subscripts) => {
                check_rank(
                    subscripts
                        .iter()
                        .filter(|each| matches!(each.kind, ExprKind::Slice(_)))
                        .count(),
                )?;
                let (mut indices, mut all) = (indices.iter(), subscripts.to_vec());
                for subscript in &mut all {
                    if let ExprKind::Slice(ends) = subscript.kind {
                        let index = *indices.next().expect("they have been counted");
                        *subscript = self.in_slice(*ends, index, name, subscript.span)?;
                    }
                }
                Ok(Expr {
                    kind: ExprKind::Subscript(whole, arena.alloc_slice_copy(&all)),
                    span: array.span,
                })
            }
            _ => Err(array
                .span
                .error(format!("this is no array, and is used as `{name}` with a subscript"))),
        }
    }

    /// The subscript of a slice's element.
    fn in_slice(
        &mut self,
        [start, stop, step]: [Option<Expr<'s>>; 3],
        index: Expr<'s>,
        name: Span<'s>,
        at: Span<'s>,
    ) -> Result<Expr<'s>> {
        let (arena, number) = (self.arena, |value| Expr::integer(value, at));
        let step = step.unwrap_or(number(1));
        let is_backwards = match self.linear(&step, &mut Vec::new()) {
            Ok(step) if step.terms.is_empty() && step.constant != 0 => step.constant < 0,
            _ => return Err(step.span.error("the step of a slice is a whole number, and not 0")),
        };
        if is_backwards && start.is_none() {
            return Err(at.error("a slice that goes backwards needs its start, as in `n-1:-1:-1`"));
        }
        let moved = step.join(arena, Operator::Mul, at, index);
        let subscript = start.unwrap_or(number(0)).join(arena, Operator::Add, at, moved);
        if let Some(stop) = stop {
            let [low, high] = if is_backwards { [stop, subscript] } else { [subscript, stop] };
            self.check_within(low, high.join(arena, Operator::Sub, at, number(1)), name, at)?;
        }
        Ok(subscript)
    }
}
