//! The grammar of C's expressions.

use clarray_core::dtype::{Literal, Prim};

use super::ast::{Base, Expr, ExprKind, Link, Operator, Prefix};
use super::lexer::Kind;
use super::{Parser, Span, numbers};
use crate::mistake::Result;

/// A binary operator, and how tightly it binds.
pub(super) fn operator(text: &str) -> Option<(Operator, u8)> {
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
        if self.sees("[") {
            return Err(
                span.unsupported("an index in an initialiser", "list the elements in order")
            );
        } else if self.eat(".") {
            let span = self.name()?;
            self.expect("=")?;
            let value = self.nested(Self::initialiser)?;
            return Ok(Expr { kind: ExprKind::Designated(self.arena.alloc(value)), span });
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
        let (first, mut links) = (self.factor()?, Vec::new());
        while let Some((operator, level)) = self.operator()
            && level > floor
        {
            let span = self.advance();
            links.push(Link { operator, span, operand: self.binary(level)? });
        }
        Ok(self.chain(first, &links))
    }

    /// In a domain, a number times what follows it needs no `*`.
    fn factor(&mut self) -> Result<Expr<'s>> {
        let (first, span) = (self.unary()?, self.peek().span);
        let is_number = first
            .parts()
            .first()
            .map_or(first.span, |signed| signed.span)
            .text()
            .starts_with(char::is_numeric);
        if self.is_domain && is_number && (self.sees_name() || self.sees("(")) {
            return Ok(first.join(self.arena, Operator::Mul, span, self.unary()?));
        }
        Ok(first)
    }

    fn operator(&self) -> Option<(Operator, u8)> {
        operator(match self.peek().text() {
            "and" if self.is_loopy => "&&",
            "or" if self.is_loopy => "||",
            "mod" if self.is_domain => "%",
            text => text,
        })
    }

    pub(super) fn chain(&self, first: Expr<'s>, links: &[Link<'s>]) -> Expr<'s> {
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
                // A literal of a vector or of a struct is one operand, which a `.` may follow.
                let is_vector = matches!(ty.base, Base::Vector(..)) && !ty.is_pointer;
                let operand = self.nested(match self.peek().text() {
                    "{" => Self::initialiser,
                    "(" if is_vector && !self.starts_type(1) => Self::in_brackets,
                    _ => Self::unary,
                })?;
                let kind = ExprKind::Cast(ty, self.arena.alloc(operand));
                return self.postfix(Expr { kind, span });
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
        let primary = self.primary()?;
        let (base, span) = (self.postfix(primary)?, self.peek().span);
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

    fn postfix(&mut self, mut expr: Expr<'s>) -> Result<Expr<'s>> {
        loop {
            let span = self.peek().span;
            expr = if self.eat("[") {
                let indices = if self.is_loopy {
                    self.subscripts()?
                } else {
                    self.list("]", Self::assignment)?
                };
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
            Kind::Number if self.is_loopy && span.text().contains(['j', 'J']) => {
                numbers::imaginary(self.advance())?
            }
            Kind::Number
                if self.is_loopy
                    && let Some(Ok(whole)) =
                        span.text().strip_suffix('f').map(str::parse::<u32>) =>
            {
                self.advance();
                ExprKind::Literal(Literal::of(Prim::F32, whole.into()))
            }
            Kind::Number => numbers::number(self.advance())?,
            Kind::Quoted => {
                let kind = numbers::character(self.advance())?;
                while matches!(kind, ExprKind::Text) && self.peek().kind == Kind::Quoted {
                    self.advance();
                }
                kind
            }
            _ if self.sees_name() => {
                self.advance();
                match self.eat("(") {
                    true => ExprKind::Call(self.list(")", Self::assignment)?),
                    false => ExprKind::Name,
                }
            }
            _ if self.is_loopy && self.eat("[") => self.list_or_part()?,
            _ if self.is_loopy && self.ahead(1).text() == "(" && self.eat("if") => {
                self.advance();
                let args = self.list(")", Self::assignment)?;
                span.check_count(3, args.len())?;
                ExprKind::Conditional(self.arena.alloc([args[0], args[1], args[2]]))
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
