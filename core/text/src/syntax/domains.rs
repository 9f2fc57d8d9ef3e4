//! The grammar of Loopy's domains, which is that of isl's sets.

use super::ast::{Expr, ExprKind, Link, Operator, Prefix};
use super::lexer::{Kind, Token};
use super::{Parser, Source, Span, expressions};
use crate::mistake::Result;

/// How tightly comparisons bind. The sides of a bound bind more tightly.
const COMPARISON: u8 = 7;

const MAX_BOUNDS: usize = 256;

/// `{ [i, j]: 0 <= i, j < n and ... }`.
pub(crate) struct Domain<'s> {
    pub inames: &'s [Span<'s>],
    /// What must all hold. Each is one comparison, or several inside `or` or `not`, or is
    /// `Swept(names, test)` for an `exists`.
    pub conditions: Vec<Expr<'s>>,
}

fn comparison(text: &str) -> Option<Operator> {
    let (operator, level) = expressions::operator(if text == "=" { "==" } else { text })?;
    (COMPARISON - 1..=COMPARISON).contains(&level).then_some(operator)
}

/// Cuts a token such as `64j_outer` into its factor and its name.
fn without_names(token: Token<'_>) -> Vec<Token<'_>> {
    let text = token.text();
    let name = text.trim_start_matches(|c: char| c.is_ascii_digit());
    if token.kind != Kind::Number
        || !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        || name.starts_with(['x', 'X']) && text.starts_with('0')
    {
        return vec![token];
    }
    // After `2e` the lexer takes a sign, as the start of an exponent.
    let name_len = name.find(['+', '-']).unwrap_or(name.len());
    let [factor, rest] = token.span.split_at(text.len() - name.len());
    let [name, rest] = rest.split_at(name_len);
    let mut tokens =
        vec![Token { span: factor, ..token }, Token { kind: Kind::Name, span: name, ..token }];
    if !rest.text().is_empty() {
        let [sign, rest] = rest.split_at(1);
        let kind =
            if rest.text().starts_with(char::is_numeric) { Kind::Number } else { Kind::Name };
        tokens.push(Token { kind: Kind::Symbol, span: sign, ..token });
        tokens.extend((!rest.text().is_empty()).then_some(Token { kind, span: rest, ..token }));
    }
    tokens
}

impl<'s> Parser<'s> {
    /// Any number of domains, one after another.
    pub fn domains(&mut self, source: &'s Source<'s>) -> Result<Vec<Domain<'s>>> {
        let tokens = self.loopy_tokens(source)?.into_iter().flat_map(without_names).collect();
        self.is_domain = true;
        let domains = self.parse_all(tokens, source, |parser| {
            let mut domains = Vec::new();
            while !parser.is_done() {
                domains.push(parser.domain()?);
                while parser.eat(";") || parser.eat(",") {}
            }
            Ok(domains)
        });
        self.is_domain = false;
        domains
    }

    fn domain(&mut self) -> Result<Domain<'s>> {
        // The parameters are whatever is no loop, so a list of them adds nothing.
        if self.eat("[") {
            self.list("]", Self::name)?;
            self.expect("->")?;
        }
        self.expect("{")?;
        if self.sees_name() && self.ahead(1).text() == "[" {
            self.advance();
        }
        let inames = if self.eat("[") { self.list("]", Self::name)? } else { &[] };
        let mut conditions = Vec::new();
        if self.eat(":") && !self.sees("}") {
            conditions = self.conjunction()?;
        }
        if self.sees("or") {
            let reason = "a domain cannot have `or` here; bound each loop first, as in `0 <= i < n and (i < 2 or i > 4)`";
            return Err(self.peek().span.error(reason));
        }
        self.expect("}").map(|()| Domain { inames, conditions })
    }

    fn conjunction(&mut self) -> Result<Vec<Expr<'s>>> {
        let mut all = self.condition()?;
        while self.eat("and") || self.eat("&&") || self.eat("&") {
            all.extend(self.condition()?);
            if all.len() > MAX_BOUNDS {
                return Err(self.too_many_bounds());
            }
        }
        Ok(all)
    }

    fn too_many_bounds(&self) -> crate::mistake::Mistake {
        self.peek().span.error(format!("a domain has at most {MAX_BOUNDS} bounds"))
    }

    /// One expression that holds if all of some do, or if any does.
    fn joined(&self, all: &[Expr<'s>], operator: Operator, span: Span<'s>) -> Expr<'s> {
        let links = all.iter().skip(1).map(|&operand| Link { operator, span, operand });
        let first = all.first().copied().unwrap_or(Expr::integer(1, span));
        self.chain(first, &links.collect::<Vec<_>>())
    }

    fn disjunction(&mut self) -> Result<Vec<Expr<'s>>> {
        let mut cases = vec![self.conjunction()?];
        let span = self.peek().span;
        while self.eat("or") || self.eat("||") {
            cases.push(self.conjunction()?);
        }
        if cases.len() == 1 {
            return Ok(cases.remove(0));
        }
        let cases: Vec<_> = cases.iter().map(|all| self.joined(all, Operator::And, span)).collect();
        Ok(vec![self.joined(&cases, Operator::Or, span)])
    }

    fn condition(&mut self) -> Result<Vec<Expr<'s>>> {
        let span = self.peek().span;
        let kind = if self.eat("true") {
            return Ok(Vec::new());
        } else if self.eat("not") {
            let all = self.nested(Self::condition)?;
            ExprKind::Prefix(Prefix::Not, self.arena.alloc(self.joined(&all, Operator::And, span)))
        } else if self.eat("exists") {
            let has_bracket = self.eat("(");
            let (names, all) = (self.list(":", Self::name)?, self.nested(Self::conjunction)?);
            if has_bracket {
                self.expect(")")?;
            }
            ExprKind::Swept(names, self.arena.alloc(self.joined(&all, Operator::And, span)))
        } else if self.sees_conditions_in_brackets() {
            self.advance();
            let all = self.nested(Self::disjunction)?;
            return self.expect(")").map(|()| all);
        } else {
            return self.comparisons();
        };
        Ok(vec![Expr { kind, span }])
    }

    fn sees_conditions_in_brackets(&self) -> bool {
        let mut depth = 0;
        let inside = (0..).map(|distance| self.ahead(distance)).take_while(|token| {
            depth += i32::from(token.text() == "(") - i32::from(token.text() == ")");
            depth > 0 && token.kind != Kind::End
        });
        inside.into_iter().any(|token| comparison(token.text()).is_some())
    }

    /// A chain such as `0 <= i, j < n`.
    fn comparisons(&mut self) -> Result<Vec<Expr<'s>>> {
        let (mut all, mut left) =
            (Vec::new(), self.separated(",", |parser| parser.binary(COMPARISON))?);
        while let Some(operator) = comparison(self.peek().text()) {
            let span = self.advance();
            let right = self.separated(",", |parser| parser.binary(COMPARISON))?;
            if all.len() + left.len() * right.len() > MAX_BOUNDS {
                return Err(self.too_many_bounds());
            }
            let pairs = left.iter().flat_map(|&a| right.iter().map(move |&b| (a, b)));
            all.extend(pairs.map(|(a, b)| a.join(self.arena, operator, span, b)));
            left = right;
        }
        if all.is_empty() { Err(self.expected("a comparison")) } else { Ok(all) }
    }
}
