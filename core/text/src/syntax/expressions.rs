//! The grammar of C's expressions.

use super::ast::{Expr, ExprKind, Link, Operator, Prefix};
use super::lexer::Kind;
use super::{Parser, Span, numbers};
use crate::mistake::Result;

/// A binary operator, and how tightly it binds.
fn operator(text: &str) -> Option<(Operator, u8)> {
    use Operator::*;
    Some(match text {
        "*" => (Mul, 10),
        "/" | "//" => (Div, 10),
        "%" => (Rem, 10),
        "+" => (Add, 9),
        "-" => (Sub, 9),
        "<<" => (Shl, 8),
        ">>" => (Shr, 8),
        "<" => (Less, 7),
        "<=" => (LessEqual, 7),
        ">" => (Greater, 7),
        ">=" => (GreaterEqual, 7),
        "==" => (Equal, 6),
        "!=" => (NotEqual, 6),
        "&" => (BitAnd, 5),
        "^" => (BitXor, 4),
        "|" => (BitOr, 3),
        "&&" => (And, 2),
        "||" => (Or, 1),
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub fn expression(&mut self) -> Result<Expr<'s>> {
        let (first, mut links) = (self.assignment()?, Vec::new());
        while self.sees(",") {
            let span = self.advance();
            links.push(Link { operator: Operator::Comma, span, operand: self.assignment()? });
        }
        Ok(self.chain(first, &links))
    }

    /// An expression with no comma at its top, or a list in braces.
    pub(super) fn initialiser(&mut self) -> Result<Expr<'s>> {
        let span = self.peek().span;
        if self.sees(".") || self.sees("[") {
            return Err(span.unsupported("designated initialisers"));
        }
        if self.eat("{") {
            return Ok(Expr { kind: ExprKind::List(self.list("}", Self::initialiser)?), span });
        }
        self.assignment()
    }

    pub(super) fn assignment(&mut self) -> Result<Expr<'s>> {
        let (left, span) = (self.binary(0)?, self.peek().span);
        let kind = if self.eat("?") {
            let then = self.nested(Self::expression)?;
            self.expect(":")?;
            let otherwise = self.nested(Self::assignment)?;
            ExprKind::Conditional(self.arena.alloc([left, then, otherwise]))
        } else if self.is_loopy && self.eat("if") {
            let test = self.nested(|parser| parser.binary(0))?;
            self.expect("else")?;
            ExprKind::Conditional(self.arena.alloc([test, left, self.nested(Self::assignment)?]))
        } else if let Some(before) = span.text().strip_suffix('=')
            && self.peek().kind == Kind::Symbol
        {
            self.advance();
            let operands = [left, self.nested(Self::assignment)?];
            ExprKind::Assign(operator(before).map(|found| found.0), self.arena.alloc(operands))
        } else {
            return Ok(left);
        };
        Ok(Expr { kind, span })
    }

    /// Operands joined by operators that bind more tightly than `floor`.
    pub(super) fn binary(&mut self, floor: u8) -> Result<Expr<'s>> {
        let (first, mut links) = (self.unary()?, Vec::new());
        while let Some((operator, level)) = self.operator()
            && level > floor
        {
            let span = self.advance();
            links.push(Link { operator, span, operand: self.binary(level)? });
        }
        Ok(self.chain(first, &links))
    }

    fn operator(&self) -> Option<(Operator, u8)> {
        operator(match self.peek().text() {
            "and" if self.is_loopy => "&&",
            "or" if self.is_loopy => "||",
            text => text,
        })
    }

    fn chain(&self, first: Expr<'s>, links: &[Link<'s>]) -> Expr<'s> {
        let Some(last) = links.last() else { return first };
        let kind = ExprKind::Chain(self.arena.alloc(first), self.arena.alloc_slice_copy(links));
        Expr { kind, span: last.span }
    }

    fn unary(&mut self) -> Result<Expr<'s>> {
        let span = self.peek().span;
        let prefix = match span.text() {
            "+" => Prefix::Plus,
            "-" => Prefix::Minus,
            "!" => Prefix::Not,
            "~" => Prefix::Complement,
            "&" => Prefix::Address,
            "*" => Prefix::Contents,
            "sizeof" => Prefix::SizeOf,
            "++" | "--" => {
                self.advance();
                let place = self.nested(Self::unary)?;
                return Ok(self.step(span, place, false));
            }
            "not" if self.is_loopy => {
                self.advance();
                let operand = self.nested(|parser| parser.binary(2))?;
                return Ok(Expr {
                    kind: ExprKind::Prefix(Prefix::Not, self.arena.alloc(operand)),
                    span,
                });
            }
            "(" if self.starts_type(1) && (!self.is_loopy || self.ahead(2).text() == ")") => {
                let ty = self.arena.alloc(self.type_in_brackets()?);
                let rule = if self.sees("{") { Self::initialiser } else { Self::unary };
                let operand = self.nested(rule)?;
                return Ok(Expr { kind: ExprKind::Cast(ty, self.arena.alloc(operand)), span });
            }
            _ => return self.power(),
        };
        self.advance();
        let kind = if prefix == Prefix::SizeOf && self.sees("(") && self.starts_type(1) {
            ExprKind::SizeOfType(self.arena.alloc(self.type_in_brackets()?))
        } else {
            ExprKind::Prefix(prefix, self.arena.alloc(self.nested(Self::unary)?))
        };
        Ok(Expr { kind, span })
    }

    /// `**` is a call of a function of that name.
    fn power(&mut self) -> Result<Expr<'s>> {
        let (base, span) = (self.postfix()?, self.peek().span);
        if !self.eat("**") {
            return Ok(base);
        }
        let operands = [base, self.nested(Self::unary)?];
        Ok(Expr { kind: ExprKind::Call(self.arena.alloc(operands)), span })
    }

    fn step(&self, span: Span<'s>, place: Expr<'s>, gives_old: bool) -> Expr<'s> {
        let operator = if span.text() == "++" { Operator::Add } else { Operator::Sub };
        Expr { kind: ExprKind::Step { operator, place: self.arena.alloc(place), gives_old }, span }
    }

    fn postfix(&mut self) -> Result<Expr<'s>> {
        let mut expr = self.primary()?;
        loop {
            let span = self.peek().span;
            expr = if self.eat("[") {
                let indices = self.list("]", Self::assignment)?;
                Expr { kind: ExprKind::Subscript(self.arena.alloc(expr), indices), ..expr }
            } else if self.eat(".") {
                Expr { kind: ExprKind::Member(self.arena.alloc(expr)), span: self.name()? }
            } else if self.eat("->") {
                let kind = ExprKind::Prefix(Prefix::Contents, self.arena.alloc(expr));
                let whole = self.arena.alloc(Expr { kind, span });
                Expr { kind: ExprKind::Member(whole), span: self.name()? }
            } else if self.eat("++") || self.eat("--") {
                self.step(span, expr, true)
            } else {
                return Ok(expr);
            };
        }
    }

    fn primary(&mut self) -> Result<Expr<'s>> {
        let span = self.peek().span;
        let kind = match self.peek().kind {
            Kind::Number => numbers::number(self.advance())?,
            Kind::Quoted => numbers::character(self.advance())?,
            _ if self.sees_name() => {
                self.advance();
                match self.eat("(") {
                    true => ExprKind::Call(self.list(")", Self::assignment)?),
                    false => ExprKind::Name,
                }
            }
            _ if self.is_loopy && self.eat("[") => {
                ExprKind::List(self.list("]", Self::assignment)?)
            }
            _ if self.sees("(") => return self.nested(Self::in_brackets),
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expr { kind, span })
    }

    pub(super) fn in_brackets(&mut self) -> Result<Expr<'s>> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }
}
