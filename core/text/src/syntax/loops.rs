//! The grammar of Loopy's instructions, around the expressions that C has too.

use super::ast::{Expr, ExprKind, Operator};
use super::lexer::{self, Kind, Token};
use super::{MAX_NESTING, Parser, Source, Span, expressions};
use crate::mistake::Result;

/// The most lines of one text, and the most options of an instruction.
const MAX_LINES: usize = 4096;
const MAX_OPTIONS: usize = 64;

/// The instructions of a kernel.
#[derive(Default)]
pub(crate) struct Code<'s> {
    pub items: Vec<Item<'s>>,
    pub rules: Vec<Rule<'s>>,
}

/// `name(parameters) := body`.
#[derive(Clone, Copy)]
pub(crate) struct Rule<'s> {
    pub name: Span<'s>,
    pub parameters: &'s [Span<'s>],
    pub body: Expr<'s>,
}

pub(crate) enum Item<'s> {
    For(Vec<Span<'s>>, Vec<Item<'s>>),
    /// The branches. Only the last can do without a test.
    If(Vec<(Option<Expr<'s>>, Vec<Item<'s>>)>),
    Instruction(Action<'s>, Vec<Setting<'s>>),
}

pub(crate) enum Action<'s> {
    Assign(Assignment<'s>),
    Barrier(Span<'s>),
    Nothing,
}

pub(crate) struct Assignment<'s> {
    pub targets: Vec<Target<'s>>,
    /// What stands before the `=`, and where that is.
    pub operator: Option<Operator>,
    pub at: Span<'s>,
    pub value: Expr<'s>,
}

#[derive(Clone, Copy)]
pub(crate) struct Target<'s> {
    /// Present if it starts with `<>`, and then with any type that stands between the two.
    pub declares: Option<Option<Span<'s>>>,
    pub place: Expr<'s>,
}

/// An option in braces, such as `dep=a:b`.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'s> {
    pub name: Span<'s>,
    /// What stands between the colons. It is an expression for `if`, and otherwise a `Name` of any text.
    pub values: &'s [Expr<'s>],
}

enum Line<'s> {
    Rule(Rule<'s>),
    Instruction(Action<'s>, Vec<Setting<'s>>),
    /// A block starts, which has nothing in it yet. `with` has options and no item.
    Open(Option<Item<'s>>, Vec<Setting<'s>>),
    /// `elif` or `else`.
    Branch(Option<Expr<'s>>),
    End,
}

/// A block that has not ended.
struct Open<'s> {
    word: Span<'s>,
    item: Option<Item<'s>>,
    /// What the block around it holds so far, and the number of options that it has.
    outer: Vec<Item<'s>>,
    settings: usize,
}

impl<'s> Parser<'s> {
    pub(super) fn loopy_tokens(&mut self, source: &'s Source<'s>) -> Result<Vec<Token<'s>>> {
        self.is_loopy = true;
        lexer::tokens(source, true)
    }

    pub(super) fn parse_all<T>(
        &mut self,
        tokens: Vec<Token<'s>>,
        source: &'s Source<'s>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let last = tokens.last().map_or(source.span(0, 0), |last| last.span);
        self.start(tokens, last);
        self.whole(rule)
    }

    pub(super) fn separated<T>(
        &mut self,
        by: &str,
        rule: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(by) {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// Instructions, which end at a `;` or a line's end, unless a bracket or an operator is open.
    pub fn instructions(&mut self, source: &'s Source<'s>) -> Result<Code<'s>> {
        let (tokens, mut depth) = (self.loopy_tokens(source)?, 0usize);
        let is_one_line = |before: &Token<'s>, next: &Token<'s>| {
            let closes = matches!(before.text(), ")" | "]" | "}");
            depth += usize::from(matches!(before.text(), "(" | "[" | "{"));
            depth = depth.saturating_sub(closes.into());
            let goes_on = before.kind == Kind::Symbol && !closes;
            before.text() != ";" && (depth > 0 || goes_on || !next.starts_line)
        };
        let lines = tokens.chunk_by(is_one_line).filter(|line| line[0].text() != ";");
        let (mut code, mut open, mut shared) =
            (Code::default(), Vec::<Open<'s>>::new(), Vec::new());
        for (number, line) in lines.enumerate() {
            let word = line[0].span;
            if number == MAX_LINES {
                return Err(word.error(format!("a kernel has at most {MAX_LINES} lines")));
            }
            match self.parse_all(line.to_vec(), source, Self::line)? {
                Line::Instruction(_, own) | Line::Open(_, own)
                    if own.len() + shared.len() > MAX_OPTIONS =>
                {
                    return Err(
                        word.error(format!("an instruction has at most {MAX_OPTIONS} options"))
                    );
                }
                Line::Open(..) if open.len() == MAX_NESTING => return Err(word.too_deep()),
                Line::Rule(rule) => code.rules.push(rule),
                Line::Instruction(action, own) => {
                    code.items.push(Item::Instruction(action, [&shared[..], &own].concat()))
                }
                Line::Open(item, own) => {
                    open.push(Open {
                        word,
                        item,
                        outer: std::mem::take(&mut code.items),
                        settings: shared.len(),
                    });
                    shared.extend(own);
                }
                Line::Branch(test) => match open.last_mut().and_then(|open| open.item.as_mut()) {
                    Some(Item::If(branches))
                        if branches.iter().all(|branch| branch.0.is_some()) =>
                    {
                        let last = branches.len() - 1;
                        branches[last].1 = std::mem::take(&mut code.items);
                        branches.push((test, Vec::new()));
                    }
                    _ => return Err(word.error(format!("this `{word}` follows no `if` or `elif`"))),
                },
                Line::End => {
                    let Open { mut item, outer, settings, .. } = open
                        .pop()
                        .ok_or_else(|| word.error("this `end` has no `for`, `if` or `with`"))?;
                    let inside = std::mem::replace(&mut code.items, outer);
                    match &mut item {
                        Some(Item::For(_, body)) => *body = inside,
                        Some(Item::If(branches)) => {
                            branches.last_mut().expect("it has one").1 = inside
                        }
                        _ => code.items.extend(inside),
                    }
                    code.items.extend(item);
                    shared.truncate(settings);
                }
            }
        }
        open.pop().map_or(Ok(code), |Open { word, .. }| {
            Err(word.error(format!("this `{word}` has no `end`")))
        })
    }

    fn line(&mut self) -> Result<Line<'s>> {
        let is_alone = matches!(self.ahead(1).text(), "" | ";");
        let is_rule = (0..)
            .map(|at| self.ahead(at))
            .take_while(|token| token.kind != Kind::End)
            .any(|token| token.text() == ":=");
        Ok(if self.eat("for") {
            Line::Open(Some(Item::For(self.separated(",", Self::name)?, Vec::new())), Vec::new())
        } else if self.eat("if") {
            Line::Open(Some(Item::If(vec![(Some(self.assignment()?), Vec::new())])), Vec::new())
        } else if self.eat("elif") {
            Line::Branch(Some(self.assignment()?))
        } else if self.eat("else") {
            Line::Branch(None)
        } else if is_alone && self.eat("end") {
            Line::End
        } else if self.ahead(1).text() == "{" && self.eat("with") {
            Line::Open(None, self.settings()?)
        } else if is_rule {
            let name = self.name()?;
            let parameters = if self.eat("(") { self.list(")", Self::name)? } else { &[] };
            self.expect(":=")?;
            Line::Rule(Rule { name, parameters, body: self.assignment()? })
        } else {
            Line::Instruction(self.action()?, self.settings()?)
        })
    }

    fn action(&mut self) -> Result<Action<'s>> {
        if self.eat("...") {
            return match self.peek().text() {
                "gbarrier" | "lbarrier" => Ok(Action::Barrier(self.advance())),
                _ if self.eat("nop") => Ok(Action::Nothing),
                _ => Err(self.expected("`gbarrier`, `lbarrier` or `nop`")),
            };
        }
        let (targets, at) = (self.separated(",", Self::target)?, self.peek().span);
        let Some(before) = at.text().strip_suffix('=').filter(|_| self.peek().kind == Kind::Symbol)
        else {
            return Err(targets[0]
                .place
                .span
                .error("an instruction is an assignment, such as `out[i] = a[i]`"));
        };
        self.advance();
        let operator = expressions::operator(before).map(|found| found.0);
        Ok(Action::Assign(Assignment { targets, operator, at, value: self.expression()? }))
    }

    fn target(&mut self) -> Result<Target<'s>> {
        let mut declares = None;
        if self.eat("<") {
            // The type may have its module, as in `np.float32`.
            let names = if self.sees(">") { Vec::new() } else { self.separated(".", Self::name)? };
            declares = Some(names.last().copied());
            self.expect(">")?;
        }
        Ok(Target { declares, place: self.binary(0)? })
    }

    fn settings(&mut self) -> Result<Vec<Setting<'s>>> {
        if !self.eat("{") {
            return Ok(Vec::new());
        }
        let setting = |parser: &mut Self| {
            let name = if parser.sees("if") { parser.advance() } else { parser.name()? };
            let value = if name.text() == "if" {
                |parser: &mut Self| parser.binary(0)
            } else {
                Self::any_text
            };
            let values = if parser.eat("=") { parser.separated(":", value)? } else { Vec::new() };
            Ok(Setting { name, values: parser.arena.alloc_slice_copy(&values) })
        };
        self.list("}", setting).map(<[_]>::to_vec)
    }

    /// The text up to the next `:`, `,` or `}`.
    fn any_text(&mut self) -> Result<Expr<'s>> {
        let mut span: Option<Span<'s>> = None;
        while !matches!(self.peek().text(), ":" | "," | "}" | "") {
            let next = self.advance();
            span = Some(span.map_or(next, |first| first.to(next)));
        }
        span.map(|span| Expr { kind: ExprKind::Name, span }).ok_or_else(|| self.expected("a value"))
    }

    /// What follows the `[` after an array's name.
    pub(super) fn subscripts(&mut self) -> Result<&'s [Expr<'s>]> {
        if self.sees("(") && self.ahead(1).text() == ")" {
            return self.expect("(").and(self.expect(")")).and(self.expect("]")).map(|()| &[][..]);
        }
        let subscript = |parser: &mut Self| {
            let (span, mut ends) = (parser.peek().span, [None; 3]);
            for (number, end) in ends.iter_mut().enumerate() {
                let is_absent = matches!(parser.peek().text(), ":" | "," | "]")
                    && (number > 0 || parser.sees(":"));
                *end = (!is_absent).then(|| parser.assignment()).transpose()?;
                match *end {
                    _ if number < 2 && parser.eat(":") => {}
                    Some(index) if number == 0 => return Ok(index),
                    _ => break,
                }
            }
            Ok(Expr { kind: ExprKind::Slice(parser.arena.alloc(ends)), span })
        };
        Ok(match self.list("]", subscript)? {
            // Loopy's `a[[k]]` counts through all of an array, which here is given with one axis.
            [Expr { kind: ExprKind::List(only @ [_]), .. }] => only,
            [tuple] => self.arena.alloc_slice_fill_iter(tuple.items().into_iter().copied()),
            all => all,
        })
    }

    /// What follows a `[` that starts an operand: `i, j]`, or `i, j]: a[i, j]`.
    pub(super) fn list_or_part(&mut self) -> Result<ExprKind<'s>> {
        let items = self.list("]", Self::assignment)?;
        if !items.iter().all(|item| matches!(item.kind, ExprKind::Name)) || !self.eat(":") {
            return Ok(ExprKind::List(items));
        }
        let element = self.nested(|parser| parser.binary(0))?;
        Ok(ExprKind::Swept(
            self.arena.alloc_slice_fill_iter(items.iter().map(|item| item.span)),
            self.arena.alloc(element),
        ))
    }
}
