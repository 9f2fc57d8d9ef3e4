//! The grammar of C's statements.

use super::Parser;
use super::ast::{Block, Case, Expr, Loop, Statement, StatementKind};
use crate::mistake::Result;

impl<'s> Parser<'s> {
    /// The statements up to the end of the text, the block or the `case`.
    pub fn statements(&mut self) -> Result<Block<'s>> {
        let mut all = Vec::new();
        while !self.is_done() && !matches!(self.peek().text(), "}" | "case" | "default") {
            all.push(self.statement()?);
        }
        Ok(self.arena.alloc_slice_copy(&all))
    }

    /// Statements in braces, or a single one.
    pub(super) fn body(&mut self) -> Result<Block<'s>> {
        self.nested(|parser| {
            if !parser.eat("{") {
                return Ok(std::slice::from_ref(parser.arena.alloc(parser.statement()?)));
            }
            let inside = parser.statements()?;
            parser.expect("}").map(|()| inside)
        })
    }

    fn statement(&mut self) -> Result<Statement<'s>> {
        let span = self.peek().span;
        let kind = match span.text() {
            "{" => StatementKind::Block(self.body()?),
            "if" => self.branches()?,
            "for" | "while" | "do" => StatementKind::Loop(self.arena.alloc(self.repetition()?)),
            "switch" => self.switch()?,
            "goto" => return Err(span.unsupported("`goto`", "use `break` or `return`")),
            "break" | "continue" | "PYOPENCL_ELWISE_CONTINUE" | "return" => self.jump()?,
            _ if self.sees_name() && self.ahead(1).text() == ":" => {
                return Err(span.unsupported("labels", "use `break` or `return`"));
            }
            _ => return self.simple(),
        };
        Ok(Statement { kind, span })
    }

    /// A declaration, an expression or nothing, with its `;`.
    fn simple(&mut self) -> Result<Statement<'s>> {
        let span = self.peek().span;
        let kind = if self.eat(";") {
            StatementKind::Block(&[])
        } else if self.sees("typedef") || self.starts_type(0) {
            StatementKind::Declaration(self.arena.alloc(self.declaration()?))
        } else {
            let expr = self.arena.alloc(self.expression()?);
            self.semicolon()?;
            StatementKind::Expr(expr)
        };
        Ok(Statement { kind, span })
    }

    fn jump(&mut self) -> Result<StatementKind<'s>> {
        let kind = match self.advance().text() {
            "break" => StatementKind::Break,
            "return" => StatementKind::Return(self.optional()?.map(|e| &*self.arena.alloc(e))),
            _ => StatementKind::Continue,
        };
        self.semicolon().map(|()| kind)
    }

    fn optional(&mut self) -> Result<Option<Expr<'s>>> {
        let is_absent = matches!(self.peek().text(), ";" | ")" | "}" | "");
        if is_absent { Ok(None) } else { self.expression().map(Some) }
    }

    fn branches(&mut self) -> Result<StatementKind<'s>> {
        let mut arms = Vec::new();
        let otherwise = loop {
            self.advance();
            arms.push((self.in_brackets()?, self.body()?));
            if !self.eat("else") {
                break &[][..];
            } else if !self.sees("if") {
                break self.body()?;
            }
        };
        Ok(StatementKind::If(self.arena.alloc_slice_copy(&arms), otherwise))
    }

    fn repetition(&mut self) -> Result<Loop<'s>> {
        let mut parts = Loop::default();
        match self.advance().text() {
            "while" => parts.before = Some(self.in_brackets()?),
            "for" => {
                self.expect("(")?;
                (parts.start, parts.before) = (Some(self.simple()?), self.optional()?);
                self.expect(";")?;
                parts.step = self.optional()?;
                self.expect(")")?;
            }
            _ => {
                parts.body = self.body()?;
                self.expect("while")?;
                parts.after = Some(self.in_brackets()?);
                return self.semicolon().map(|()| parts);
            }
        }
        Ok(Loop { body: self.body()?, ..parts })
    }

    fn switch(&mut self) -> Result<StatementKind<'s>> {
        self.advance();
        let (subject, mut cases) = (self.in_brackets()?, Vec::new());
        self.expect("{")?;
        while !self.eat("}") {
            let (span, mut label) = (self.peek().span, None);
            if !self.eat("default") {
                self.expect("case")?;
                label = Some(self.assignment()?);
            }
            self.expect(":")?;
            cases.push(Case { label, span, body: self.nested(Self::statements)? });
        }
        Ok(StatementKind::Switch(self.arena.alloc(subject), self.arena.alloc_slice_copy(&cases)))
    }
}
