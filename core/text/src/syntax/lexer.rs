//! Cuts a text into tokens.

use super::source::{MAX_LEN, Source, Span};
use crate::mistake::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    /// A character or a string, with its quotes.
    Quoted,
    /// An operator, or any other character. A stray one is an error only if it is parsed.
    Symbol,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'s> {
    pub kind: Kind,
    pub span: Span<'s>,
    pub starts_line: bool,
    /// Set on a macro's name that came out of that macro, and so stays as it is.
    pub is_final: bool,
}

impl<'s> Token<'s> {
    pub fn text(&self) -> &'s str {
        self.span.text()
    }

    /// The token that closes a text, or a directive, after `span`.
    pub fn end(span: Span<'s>) -> Token<'s> {
        Token { kind: Kind::End, span: span.after(), starts_line: true, is_final: false }
    }
}

/// The operators of several characters, each before its prefixes.
const OPERATORS: [&str; 24] = [
    "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "->", "##", "...", ":=",
];

/// The tokens of a source, without an `End`. Loopy's notation has Python's comments and operators.
pub(super) fn tokens<'s>(source: &'s Source<'s>, is_loopy: bool) -> Result<Vec<Token<'s>>> {
    let text = source.text;
    if text.len() > MAX_LEN {
        let reason = format!("the text has {} bytes, and the limit is 1 MiB", text.len());
        return Err(source.span(0, 0).error(reason));
    }
    let (mut tokens, mut at, mut starts_line) = (Vec::new(), 0, true);
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        at += if first.is_whitespace() || matches!(first, '\u{feff}' | '\u{200b}') {
            starts_line |= matches!(first, '\n' | '\r');
            first.len_utf8()
        } else if let Some(len) = continuation(rest) {
            len
        } else if rest.starts_with(if is_loopy { "#" } else { "//" }) {
            line_comment(rest)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let unclosed = || source.span(at, at + 2).error("this comment has no `*/`");
            comment.find("*/").ok_or_else(unclosed)? + 4
        } else {
            let is_pythons = is_loopy && (rest.starts_with("**") || rest.starts_with("//"));
            let (kind, len) = if is_pythons { (Kind::Symbol, 2) } else { token(rest, first) };
            let span = source.span(at, at + len);
            tokens.push(Token { kind, span, starts_line, is_final: false });
            starts_line = false;
            // A tag, as in `a$left`, is there only for Loopy's transformations to pick a use by.
            let tag = rest[len..].strip_prefix('$').filter(|_| is_loopy && kind == Kind::Name);
            len + tag.map_or(0, |tag| 1 + tag.find(|c| !is_word(c)).unwrap_or(tag.len()))
        };
    }
    Ok(tokens)
}

/// The length of a backslash that joins two lines, with the line's end.
fn continuation(text: &str) -> Option<usize> {
    let rest = text.strip_prefix('\\')?.trim_start_matches([' ', '\t']);
    let next = rest.strip_prefix("\r\n").or_else(|| rest.strip_prefix(['\n', '\r']))?;
    Some(text.len() - next.len())
}

fn line_comment(text: &str) -> usize {
    let mut at = 0;
    while let Some(found) = text[at..].find(['\n', '\r', '\\']) {
        at += found;
        if !text[at..].starts_with('\\') {
            return at;
        }
        at += continuation(&text[at..]).unwrap_or(1);
    }
    text.len()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The kind and the length of the token that starts `text`.
fn token(text: &str, first: char) -> (Kind, usize) {
    let digits = text.strip_prefix('.').unwrap_or(text);
    if digits.starts_with(|c: char| c.is_ascii_digit()) {
        let mut last = ' ';
        let ends = |c: char| {
            let is_sign = matches!((last, c), ('e' | 'E' | 'p' | 'P', '+' | '-'));
            last = c;
            !(is_word(c) || c == '.' || is_sign)
        };
        (Kind::Number, text.find(ends).unwrap_or(text.len()))
    } else if first.is_alphabetic() || first == '_' {
        (Kind::Name, text.find(|c| !is_word(c)).unwrap_or(text.len()))
    } else if matches!(first, '"' | '\'') {
        let mut is_escaped = false;
        let ends = |c: char| {
            let closes = c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes || matches!(c, '\n' | '\r')
        };
        let len = text[1..].find(ends).map_or(text.len(), |inside| inside + 1);
        (Kind::Quoted, len + usize::from(text[len..].starts_with(first)))
    } else {
        let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
        (Kind::Symbol, operator.map_or(first.len_utf8(), |operator| operator.len()))
    }
}
