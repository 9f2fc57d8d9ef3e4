//! The parser's place among the tokens. The grammar is in the files beside this one.

use bumpalo::Bump;
use rustc_hash::FxHashSet;

use super::lexer::{self, Kind, Token};
use super::macros::Macros;
use super::{MAX_NESTING, Source, Span};
use crate::mistake::{Mistake, Result};

/// Reads the texts of one kernel, and carries macros and names of types from each to the next.
pub(crate) struct Parser<'s> {
    pub(super) arena: &'s Bump,
    pub(super) type_names: FxHashSet<&'s str>,
    /// Whether expressions may also be written in the ways of Python.
    pub(super) is_loopy: bool,
    /// Whether they may be written in the ways of isl too, which reads Loopy's domains.
    pub(super) is_domain: bool,
    macros: Macros<'s>,
    /// The last is an `End`, which is never passed.
    tokens: Vec<Token<'s>>,
    at: usize,
    depth: usize,
}

impl<'s> Parser<'s> {
    pub fn new(arena: &'s Bump, type_names: impl IntoIterator<Item = &'s str>) -> Parser<'s> {
        let type_names = type_names.into_iter().collect();
        Parser {
            arena,
            type_names,
            is_loopy: false,
            is_domain: false,
            macros: Macros::new(arena),
            tokens: Vec::new(),
            at: 0,
            depth: 0,
        }
    }

    /// Reads the whole of a text by one rule of the grammar. Errors call the text `name`.
    pub fn read<T>(
        &mut self,
        name: &'static str,
        text: &'s str,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let source = &*self.arena.alloc(Source::new(name, text));
        let tokens = lexer::tokens(source, false)?;
        let last = tokens.last().map_or(source.span(0, 0), |last| last.span);
        let tokens = self.macros.apply(&tokens, &|condition, last| {
            let mut parser = Parser::new(self.arena, []);
            parser.start(condition, last);
            parser.whole(Parser::expression)
        })?;
        self.start(tokens, last);
        self.whole(rule)
    }

    /// Obeys a line that defines a macro.
    pub fn define(&mut self, line: &str) -> Result<()> {
        self.read("options", self.arena.alloc_str(line), |_| Ok(()))
    }

    pub(super) fn start(&mut self, tokens: Vec<Token<'s>>, last: Span<'s>) {
        (self.tokens, self.at) = (tokens, 0);
        self.tokens.push(Token::end(last));
    }

    pub(super) fn whole<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = rule(self)?;
        while self.eat(";") {}
        if self.is_done() { Ok(result) } else { Err(self.expected("the end of the text")) }
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'s> {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    pub(super) fn peek(&self) -> Token<'s> {
        self.ahead(0)
    }

    pub(super) fn is_done(&self) -> bool {
        self.peek().kind == Kind::End
    }

    pub(super) fn sees(&self, text: &str) -> bool {
        self.peek().text() == text
    }

    pub(super) fn advance(&mut self) -> Span<'s> {
        let span = self.peek().span;
        self.at += usize::from(!self.is_done());
        span
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        self.at += usize::from(is_there);
        is_there
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// The `;` after a statement, which the last of a text or of a block can do without.
    pub(super) fn semicolon(&mut self) -> Result<()> {
        if self.is_done() || self.sees("}") { Ok(()) } else { self.expect(";") }
    }

    pub(super) fn expected(&self, what: &str) -> Mistake {
        let Token { kind, span, .. } = self.peek();
        span.error(match span.text().chars().next() {
            Some(stray) if kind == Kind::Symbol && !stray.is_ascii_graphic() => {
                format!("expected {what}, found `{span}` (U+{:04X})", u32::from(stray))
            }
            Some(_) => format!("expected {what}, found `{span}`"),
            None => format!("expected {what}, found the end of the text"),
        })
    }

    /// Applies a rule one level deeper. Every cycle of the grammar passes through here.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.peek().span.too_deep());
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// What stands between commas, up to and including `close`.
    pub(super) fn list<T: Copy>(
        &mut self,
        close: &str,
        rule: fn(&mut Self) -> Result<T>,
    ) -> Result<&'s [T]> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.nested(rule)?);
            if !self.sees(close) && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(self.arena.alloc_slice_copy(&items))
    }
}
