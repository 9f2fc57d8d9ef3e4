//! The grammar of Loopy's domains and instructions, around the expressions that C has too.

use super::ast::Expr;
use super::lexer::{self, Kind, Token};
use super::{Parser, Source, Span};
use crate::mistake::Result;

/// How tightly comparisons bind. The sides of a bound bind more tightly.
const COMPARISON: u8 = 7;

/// `{ [i, j]: 0 <= i, j < n and ... }`.
pub(crate) struct Domain<'s> {
    pub inames: Vec<Span<'s>>,
    /// Each comparison of two expressions that the chains and lists amount to.
    pub bounds: Vec<(Expr<'s>, Span<'s>, Expr<'s>)>,
}

pub(crate) enum Line<'s> {
    For(Vec<Span<'s>>),
    End(Span<'s>),
    Instruction(Instruction<'s>),
}

pub(crate) struct Instruction<'s> {
    /// Present if it starts with `<>`, and then with any type that stands between the two.
    pub declares: Option<Option<Span<'s>>>,
    pub assignment: Expr<'s>,
    /// What follows in braces: `id=a, dep=b:c`.
    pub options: Vec<(Span<'s>, Vec<Span<'s>>)>,
}

impl<'s> Parser<'s> {
    fn loopy_tokens(
        &mut self,
        name: &'static str,
        text: &'s str,
    ) -> Result<(Vec<Token<'s>>, Span<'s>)> {
        self.is_loopy = true;
        let source = &*self.arena.alloc(Source::new(name, text));
        Ok((lexer::tokens(source, true)?, source.span(0, 0)))
    }

    fn parse_all<T>(
        &mut self,
        tokens: Vec<Token<'s>>,
        start: Span<'s>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let last = tokens.last().map_or(start, |last| last.span);
        self.start(tokens, last);
        self.whole(rule)
    }

    /// Any number of domains, one after another.
    pub fn domains(&mut self, text: &'s str) -> Result<Vec<Domain<'s>>> {
        let (tokens, start) = self.loopy_tokens("domain", text)?;
        self.parse_all(tokens, start, |parser| {
            let mut domains = Vec::new();
            while !parser.is_done() {
                domains.push(parser.domain()?);
                while parser.eat(";") || parser.eat(",") {}
            }
            Ok(domains)
        })
    }

    fn domain(&mut self) -> Result<Domain<'s>> {
        // The parameters are whatever is no loop, so a list of them adds nothing.
        if self.eat("[") {
            self.list("]", Self::name)?;
            self.expect("->")?;
        }
        self.expect("{")?;
        self.expect("[")?;
        let mut domain =
            Domain { inames: self.list("]", Self::name)?.to_vec(), bounds: Vec::new() };
        if self.eat(":") {
            self.comparisons(&mut domain)?;
            while self.eat("and") || self.eat("&&") {
                self.comparisons(&mut domain)?;
            }
        }
        if self.sees("or") {
            return Err(self.peek().span.error("a domain is convex, so it cannot have `or`"));
        }
        self.expect("}").map(|()| domain)
    }

    /// A chain such as `0 <= i, j < n`.
    fn comparisons(&mut self, domain: &mut Domain<'s>) -> Result<()> {
        const MAX_BOUNDS: usize = 256;
        let compares =
            |parser: &Self| ["<", "<=", ">", ">=", "=", "=="].iter().any(|op| parser.sees(op));
        let mut left = self.separated(",", |parser| parser.binary(COMPARISON))?;
        if !compares(self) {
            return Err(self.expected("a comparison"));
        }
        while compares(self) {
            let operator = self.advance();
            let right = self.separated(",", |parser| parser.binary(COMPARISON))?;
            if domain.bounds.len() + left.len() * right.len() > MAX_BOUNDS {
                return Err(operator.error(format!("a domain has at most {MAX_BOUNDS} bounds")));
            }
            domain
                .bounds
                .extend(left.iter().flat_map(|&a| right.iter().map(move |&b| (a, operator, b))));
            left = right;
        }
        Ok(())
    }

    fn separated<T>(&mut self, by: &str, rule: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(by) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Instructions, which end at a `;` or a line's end, unless a bracket or an operator is open.
    pub fn instructions(&mut self, text: &'s str) -> Result<Vec<Line<'s>>> {
        let (tokens, start) = self.loopy_tokens("instructions", text)?;
        let mut depth = 0usize;
        let is_one_line = |before: &Token<'s>, next: &Token<'s>| {
            let closes = matches!(before.text(), ")" | "]" | "}");
            depth += usize::from(matches!(before.text(), "(" | "[" | "{"));
            depth = depth.saturating_sub(closes.into());
            let goes_on = before.kind == Kind::Symbol && !closes;
            before.text() != ";" && (depth > 0 || goes_on || !next.starts_line)
        };
        let lines = tokens.chunk_by(is_one_line).filter(|line| line[0].text() != ";");
        lines.map(|line| self.parse_all(line.to_vec(), start, Self::line)).collect()
    }

    fn line(&mut self) -> Result<Line<'s>> {
        if self.eat("for") {
            return self.separated(",", Self::name).map(Line::For);
        } else if self.sees("end") && matches!(self.ahead(1).text(), "" | ";") {
            return Ok(Line::End(self.advance()));
        } else if self.sees("if") {
            let reason = "loop kernels have no `if` blocks; write `a if condition else b`";
            return Err(self.peek().span.error(reason));
        }
        let mut declares = None;
        if self.eat("<") {
            declares = Some((self.peek().kind == Kind::Name).then(|| self.advance()));
            self.expect(">")?;
        }
        let (assignment, mut options) = (self.assignment()?, Vec::new());
        if self.eat("{") {
            options = self.separated(",", |parser| {
                let name = parser.name()?;
                parser.expect("=")?;
                Ok((name, parser.separated(":", Self::name)?))
            })?;
            self.expect("}")?;
        }
        Ok(Line::Instruction(Instruction { declares, assignment, options }))
    }
}
