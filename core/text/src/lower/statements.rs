//! Statements. Each jump is an exit from a block of the IR.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::Val;
use rustc_hash::FxHashSet;

use super::object::whole;
use super::values::promoted;
use super::{Jump, Lowerer};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{Block, Case, Expr, Loop, Statement, StatementKind};

/// The longest chain of `else if` that is nested as written. Drivers limit the depth.
const MAX_NESTED_ARMS: usize = 8;

impl<'a> Lowerer<'a> {
    /// The body of an elementwise kernel.
    pub(super) fn element(&mut self, body: Block<'a>) -> Result<()> {
        self.escapable(|this, jump| {
            (this.jumps.on_continue, this.jumps.on_return) = (jump, jump);
            this.block(body)
        })
    }

    /// Walks something that may be left by the jump that it is given, and may set any jump.
    pub(super) fn escapable(
        &mut self,
        walk: impl FnOnce(&mut Self, Option<Jump<'a>>) -> Result<()>,
    ) -> Result<()> {
        let (fact, outer) = (self.fact(), self.jumps.clone());
        let label = self.may_hold(fact).then(|| self.builder.open_block());
        walk(self, Some(Jump { label, fact }))?;
        label.inspect(|_| self.builder.end());
        self.jumps = outer;
        Ok(())
    }

    fn block(&mut self, statements: Block<'a>) -> Result<()> {
        self.names.open();
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.names.close();
        Ok(())
    }

    pub(super) fn statement(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        let at = statement.span;
        self.descend(at, |this| match statement.kind {
            StatementKind::Expr(expr) => this.term(expr).map(drop),
            StatementKind::Declaration(declaration) => this.declaration(declaration),
            StatementKind::Block(inside) => this.block(inside),
            StatementKind::If(arms, otherwise) => this.branches(arms, otherwise),
            StatementKind::Loop(parts) => this.repeat(parts),
            StatementKind::Switch(subject, cases) => this.switch(subject, cases, at),
            StatementKind::Break => this.jump(this.jumps.on_break, at),
            StatementKind::Continue => this.jump(this.jumps.on_continue, at),
            StatementKind::Return(value) => {
                this.give(value, at)?;
                this.jump(this.jumps.on_return, at)
            }
        })
    }

    /// What a `return` does before it jumps.
    pub(super) fn give(&mut self, value: Option<&'a Expr<'a>>, at: Span<'a>) -> Result<()> {
        match (self.jumps.result.clone(), value) {
            (Some(result), Some(value)) => {
                let object = self.value(value)?;
                self.store(&result, object, value.span).map(drop)
            }
            (Some(result), None) => Err(at.error(format!("expected a `{}` to return", result.ty))),
            (None, Some(_)) => Err(at.error("there is nowhere to return a value to")),
            (None, None) => Ok(()),
        }
    }

    fn jump(&mut self, jump: Option<Jump<'a>>, at: Span<'a>) -> Result<()> {
        let jump = jump.ok_or_else(|| at.error(format!("`{at}` is outside any loop")))?;
        self.survey.facts[jump.fact].holds = true;
        jump.label.expect("the survey has seen this jump").exit();
        Ok(())
    }

    fn branches(&mut self, arms: &'a [(Expr<'a>, Block<'a>)], otherwise: Block<'a>) -> Result<()> {
        if arms.len() > MAX_NESTED_ARMS {
            return self.flat_branches(arms, otherwise);
        }
        for (number, (test, body)) in arms.iter().enumerate() {
            let condition = self.condition(test)?;
            self.builder.open_if(condition);
            self.block(body)?;
            if number + 1 < arms.len() || !otherwise.is_empty() {
                self.builder.open_else();
            }
        }
        self.block(otherwise)?;
        arms.iter().for_each(|_| self.builder.end());
        Ok(())
    }

    /// The same, with a flag in place of the nesting.
    fn flat_branches(&mut self, arms: &'a [(Expr<'a>, Block<'a>)], last: Block<'a>) -> Result<()> {
        let is_pending = self.builder.variable(self.builder.literal(Literal::highest(Prim::Bool)));
        for (test, body) in arms {
            self.builder.open_if(is_pending.get());
            let condition = self.condition(test)?;
            is_pending.set(!condition);
            self.guarded(condition, body)?;
            self.builder.end();
        }
        self.guarded(is_pending.get(), last)
    }

    fn guarded(&mut self, condition: Val<'a>, body: Block<'a>) -> Result<()> {
        self.builder.open_if(condition);
        self.block(body).map(|()| self.builder.end())
    }

    fn repeat(&mut self, parts: &'a Loop<'a>) -> Result<()> {
        self.names.open();
        parts.start.iter().try_for_each(|start| self.statement(start))?;
        let (whole, fact) = (self.builder.open_loop(), self.fact());
        let test = |this: &mut Self, test: &'a Option<Expr<'a>>| {
            test.iter().try_for_each(|test| this.condition(test).map(|holds| whole.exit_if(!holds)))
        };
        test(self, &parts.before)?;
        self.fuel.spend(whole);
        self.escapable(|this, iteration| {
            (this.jumps.on_break, this.jumps.on_continue) =
                (Some(Jump { label: Some(whole), fact }), iteration);
            this.block(parts.body)
        })?;
        parts.step.iter().try_for_each(|step| self.term(step).map(drop))?;
        test(self, &parts.after)?;
        self.builder.end();
        self.names.close();
        Ok(())
    }

    /// The statements of a case run if its label or an earlier one matches, until a `break`.
    fn switch(&mut self, subject: &'a Expr<'a>, cases: &'a [Case<'a>], at: Span<'a>) -> Result<()> {
        let subject = self.value(subject)?;
        let subject = subject.to(promoted(subject.integer(at)?));
        let (mut seen, mut matches) = (FxHashSet::default(), Vec::new());
        for case in cases {
            let label = case.label.as_ref().map(|label| self.known(label)).transpose()?;
            let label = label.map(|label| whole(subject.ty(), label));
            if !seen.insert(label) {
                return Err(case.span.error("the `switch` has this label twice"));
            }
            matches.push(label.map(|label| subject.eq(self.builder.literal(label))));
        }
        let never = self.builder.literal(Literal::lowest(Prim::Bool));
        let none = !matches.iter().flatten().copied().reduce(|a, b| a | b).unwrap_or(never);
        self.escapable(|this, jump| {
            this.jumps.on_break = jump;
            let mut entered: Option<Val<'a>> = None;
            for (case, matched) in cases.iter().zip(matches) {
                let matched = matched.unwrap_or(none);
                let runs = entered.map_or(matched, |earlier| earlier | matched);
                // A `break` at the end needs no jump, since no later label can match.
                let body;
                (body, entered) = match case.body {
                    [rest @ .., Statement { kind: StatementKind::Break, .. }] => (rest, None),
                    all => (all, Some(runs)),
                };
                this.guarded(runs, body)?;
            }
            Ok(())
        })
    }
}
