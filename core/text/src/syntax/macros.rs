//! The preprocessor: directives, and the expansion of macros.

use std::rc::Rc;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::{Expr, ExprKind, Prefix};
use super::lexer::{self, Kind, Token};
use super::{MAX_NESTING, Source, Span};
use crate::mistake::Result;

/// PyOpenCL's headers whose functions need no declaration here.
const BUILT_IN_HEADERS: [&str; 4] = [
    "pyopencl-complex.h",
    "pyopencl-bessel-j.cl",
    "pyopencl-bessel-y.cl",
    "pyopencl-hankel-complex.cl",
];

/// The most tokens that macros may take and give, all together.
const MAX_TOKENS: usize = 1 << 19;

/// What a macro's body calls the arguments of its `...`.
const REST: &str = "__VA_ARGS__";

/// What `defined` becomes.
static ANSWERS: Source<'static> = Source { name: "preprocessor", text: "01", number: 0 };

/// Reads the condition of an `#if` from its tokens, of which the last has the given span.
type Parse<'p, 's> = &'p dyn Fn(Vec<Token<'s>>, Span<'s>) -> Result<Expr<'s>>;

/// The macros of one kernel, which last from one of its texts to the next.
pub(super) struct Macros<'s> {
    arena: &'s Bump,
    defined: FxHashMap<&'s str, Rc<Macro<'s>>>,
    /// Those whose expansion is being read.
    active: FxHashSet<&'s str>,
    spent: usize,
}

struct Macro<'s> {
    /// The number of each parameter, if it is called like a function.
    parameters: Option<FxHashMap<&'s str, usize>>,
    body: Vec<Token<'s>>,
}

enum Pending<'s> {
    Token(Token<'s>),
    EndOf(&'s str),
}

/// An `#if` that has not ended.
struct Condition<'s> {
    span: Span<'s>,
    is_on: bool,
    /// Whether no later branch can be on.
    is_settled: bool,
}

impl<'s> Macros<'s> {
    pub fn new(arena: &'s Bump) -> Macros<'s> {
        let pragma =
            Macro { parameters: Some([("text", 0)].into_iter().collect()), body: Vec::new() };
        let defined = [("_Pragma", Rc::new(pragma))].into_iter().collect();
        Macros { arena, defined, active: FxHashSet::default(), spent: 0 }
    }

    /// Obeys the directives among some tokens, and expands the rest.
    pub fn apply(
        &mut self,
        mut rest: &[Token<'s>],
        parse: Parse<'_, 's>,
    ) -> Result<Vec<Token<'s>>> {
        let is_directive = |token: &Token<'_>| token.starts_line && token.text() == "#";
        let (mut out, mut open) = (Vec::new(), Vec::<Condition<'s>>::new());
        while let Some(first) = rest.first() {
            let ends =
                if is_directive(first) { |t: &Token<'_>| t.starts_line } else { is_directive };
            let part;
            (part, rest) = rest.split_at(1 + rest[1..].iter().take_while(|t| !ends(t)).count());
            let is_on = open.last().is_none_or(|condition| condition.is_on);
            match part {
                _ if !is_directive(first) && is_on => out.extend(self.expand(part, 0)?),
                [_, name, operands @ ..] if is_directive(first) => match name.text() {
                    "if" | "ifdef" | "ifndef" => {
                        let holds = is_on && self.holds(name.span, operands, parse)?;
                        let is_settled = holds || !is_on;
                        open.push(Condition { span: name.span, is_on: holds, is_settled });
                    }
                    "elif" | "else" | "endif" => {
                        let stray = || name.span.error(format!("`#{}` has no `#if`", name.span));
                        let mut last = open.pop().ok_or_else(stray)?;
                        if name.text() != "endif" {
                            last.is_on =
                                !last.is_settled && self.holds(name.span, operands, parse)?;
                            last.is_settled |= last.is_on;
                            open.push(last);
                        }
                    }
                    _ if is_on => self.directive(name.span, operands)?,
                    _ => {}
                },
                _ => {}
            }
        }
        open.pop().map_or(Ok(out), |last| Err(last.span.error("this has no `#endif`")))
    }

    fn directive(&mut self, name: Span<'s>, operands: &[Token<'s>]) -> Result<()> {
        match name.text() {
            "pragma" | "line" | "warning" => {}
            "define" => self.define(subject(name, operands)?, &operands[1..])?,
            "undef" => drop(self.defined.remove(subject(name, operands)?.text())),
            "include" => {
                let file: String = operands.iter().map(Token::text).collect();
                if !BUILT_IN_HEADERS.contains(&file.trim_matches(['<', '>', '"'])) {
                    return Err(name.unsupported(
                        "any `#include` but those of PyOpenCL's complex, Bessel and Hankel functions",
                        "put the file's text in the preamble",
                    ));
                }
            }
            "error" => return Err(name.error("the text stops itself here")),
            _ => return Err(name.error(format!("`#{name}` is not a directive"))),
        }
        Ok(())
    }

    fn define(&mut self, name: Span<'s>, mut body: &[Token<'s>]) -> Result<()> {
        let mut parameters = None;
        if let [open, rest @ ..] = body
            && open.text() == "("
            && name.touches(open.span)
        {
            let close = rest.iter().position(|token| token.text() == ")");
            let close = close.ok_or_else(|| open.span.error("this has no `)`"))?;
            let mut names = FxHashMap::default();
            for list in rest[..close].split(|token| token.text() == ",").filter(|_| close > 0) {
                match list {
                    _ if names.contains_key(REST) => {
                        return Err(open.span.error("`...` must be the last parameter"));
                    }
                    [dots] if dots.text() == "..." => drop(names.insert(REST, names.len())),
                    [one] if one.kind == Kind::Name && !names.contains_key(one.text()) => {
                        names.insert(one.text(), names.len());
                    }
                    _ => return Err(open.span.error("expected different names between commas")),
                }
            }
            (parameters, body) = (Some(names), &rest[close + 1..]);
        }
        self.defined.insert(name.text(), Rc::new(Macro { parameters, body: body.to_vec() }));
        Ok(())
    }

    /// Whether the branch that this directive starts is taken, given that no earlier one was.
    fn holds(
        &mut self,
        name: Span<'s>,
        mut rest: &[Token<'s>],
        parse: Parse<'_, 's>,
    ) -> Result<bool> {
        if name.text() == "else" {
            return Ok(true);
        }
        let is_defined = |name: &str| self.defined.contains_key(name) || predefined(name) != 0;
        if let "ifdef" | "ifndef" = name.text() {
            return Ok(is_defined(subject(name, rest)?.text()) == (name.text() == "ifdef"));
        }
        let (end, mut tokens) = (rest.last().map_or(name, |last| last.span), Vec::new());
        while let Some(&(mut token)) = rest.split_off_first() {
            if token.text() == "defined" {
                let bracket = usize::from(rest.first().is_some_and(|next| next.text() == "("));
                let at = usize::from(is_defined(subject(token.span, &rest[bracket..])?.text()));
                token = Token { kind: Kind::Number, span: ANSWERS.span(at, at + 1), ..token };
                rest = rest.get(1 + 2 * bracket..).unwrap_or_default();
            }
            tokens.push(token);
        }
        Ok(evaluate(&parse(self.expand(&tokens, 0)?, end)?)? != 0)
    }

    fn expand(&mut self, tokens: &[Token<'s>], depth: usize) -> Result<Vec<Token<'s>>> {
        let mut pending: Vec<_> = tokens.iter().rev().copied().map(Pending::Token).collect();
        let mut out = Vec::new();
        while let Some(mut token) = self.next(&mut pending) {
            let name = token.text();
            token.is_final |= self.active.contains(name);
            let Some(found) = self.defined.get(name).filter(|_| !token.is_final).cloned() else {
                out.push(token);
                continue;
            };
            let mut args = Vec::new();
            if let Some(parameters) = &found.parameters {
                let next = self.next(&mut pending);
                if next.is_none_or(|next| next.text() != "(") {
                    pending.extend(next.map(Pending::Token));
                    out.push(token);
                    continue;
                }
                if depth == MAX_NESTING {
                    return Err(token.span.too_deep());
                }
                for arg in self.arguments(token.span, parameters, &mut pending)? {
                    args.push([self.expand(&arg, depth + 1)?, arg]);
                }
            }
            self.active.insert(name);
            pending.push(Pending::EndOf(name));
            let body = self.substitute(token.span, &found, &args)?;
            pending.extend(body.into_iter().rev().map(Pending::Token));
        }
        Ok(out)
    }

    /// The body of a macro with its arguments, each of which is given expanded and as written.
    fn substitute(
        &mut self,
        name: Span<'s>,
        called: &Macro<'s>,
        args: &[[Vec<Token<'s>>; 2]],
    ) -> Result<Vec<Token<'s>>> {
        let (mut out, mut start) = (Vec::<Token<'s>>::new(), 0);
        let is = |at: usize, text| called.body.get(at).is_some_and(|part| part.text() == text);
        for (at, part) in called.body.iter().enumerate().filter(|(_, part)| part.text() != "##") {
            let number = called.parameters.as_ref().and_then(|names| names.get(part.text()));
            let is_joined = is(at.wrapping_sub(1), "##");
            let tokens = match number {
                // The string that `#` makes is of no use to a kernel, so the `#` stands for it.
                Some(_) if is(at.wrapping_sub(1), "#") => {
                    out.pop();
                    &[self.token("\"\"", part.span)?]
                }
                Some(&number) => &args[number][usize::from(is_joined || is(at + 1, "##"))][..],
                None => std::slice::from_ref(part),
            };
            self.spend(name, 1 + tokens.len())?;
            start = if is_joined { start } else { out.len() };
            match (out[start..].last_mut(), tokens) {
                (Some(last), [first, rest @ ..]) if is_joined && last.text() != "," => {
                    self.spend(name, last.text().len() + first.text().len())?;
                    *last = self.token(&format!("{}{}", last.text(), first.text()), part.span)?;
                    out.extend(rest);
                }
                _ => out.extend(tokens),
            }
        }
        Ok(out)
    }

    /// A token that stands in no text.
    fn token(&self, text: &str, at: Span<'s>) -> Result<Token<'s>> {
        let source = self.arena.alloc(Source::new("result of a macro", self.arena.alloc_str(text)));
        match lexer::tokens(source, false)?[..] {
            [only] => Ok(only),
            _ => Err(at.error("`##` must join two pieces into one name, number or operator")),
        }
    }

    fn next(&mut self, pending: &mut Vec<Pending<'s>>) -> Option<Token<'s>> {
        loop {
            match pending.pop()? {
                Pending::Token(token) => return Some(token),
                Pending::EndOf(name) => self.active.remove(name),
            };
        }
    }

    /// The arguments of a call, whose `(` has been read.
    fn arguments(
        &mut self,
        name: Span<'s>,
        parameters: &FxHashMap<&str, usize>,
        pending: &mut Vec<Pending<'s>>,
    ) -> Result<Vec<Vec<Token<'s>>>> {
        let (count, rest) = (parameters.len(), parameters.get(REST).copied());
        let (mut args, mut arg, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next(pending).ok_or_else(|| name.error("this call has no `)`"))?;
            self.spend(name, 1)?;
            match token.text() {
                ")" if depth == 0 => break,
                "," if depth == 0 && rest != Some(args.len()) => {
                    args.push(std::mem::take(&mut arg))
                }
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    arg.push(token);
                }
            }
        }
        if count > 0 || !args.is_empty() || !arg.is_empty() {
            args.push(arg);
        }
        args.extend((rest == Some(args.len())).then(Vec::new));
        name.check_count(count, args.len()).map(|()| args)
    }

    fn spend(&mut self, span: Span<'_>, tokens: usize) -> Result<()> {
        self.spent += tokens;
        if self.spent > MAX_TOKENS {
            return Err(span.error(format!("the macros grow to more than {MAX_TOKENS} tokens")));
        }
        Ok(())
    }
}

/// The name that a directive is about.
fn subject<'s>(directive: Span<'s>, operands: &[Token<'s>]) -> Result<Span<'s>> {
    let name = operands.first().filter(|token| token.kind == Kind::Name);
    name.map(|name| name.span).ok_or_else(|| directive.error("expected a name after this"))
}

/// The value in an `#if` of a name that no `#define` has given one.
fn predefined(name: &str) -> i128 {
    match name {
        "__OPENCL_VERSION__" | "__OPENCL_C_VERSION__" | "CL_VERSION_1_2" => 120,
        "CL_VERSION_1_1" => 110,
        "CL_VERSION_1_0" => 100,
        "cl_khr_fp64" | "__ENDIAN_LITTLE__" | "true" => 1,
        _ => 0,
    }
}

fn evaluate(expr: &Expr<'_>) -> Result<i128> {
    Ok(match expr.kind {
        ExprKind::Literal(literal) if literal.prim().is_integer() => literal.to_integer(),
        ExprKind::Name => predefined(expr.span.text()),
        ExprKind::Prefix(Prefix::Plus, operand) => evaluate(operand)?,
        ExprKind::Prefix(Prefix::Minus, operand) => evaluate(operand)?.wrapping_neg(),
        ExprKind::Prefix(Prefix::Not, operand) => (evaluate(operand)? == 0).into(),
        ExprKind::Prefix(Prefix::Complement, operand) => !evaluate(operand)?,
        ExprKind::Conditional([test, a, b]) => evaluate(if evaluate(test)? != 0 { a } else { b })?,
        ExprKind::Chain(first, links) => links.iter().try_fold(evaluate(first)?, |a, link| {
            evaluate(&link.operand).map(|b| link.operator.fold(a, b))
        })?,
        _ => return Err(expr.span.error("an `#if` takes only integers and their operators")),
    })
}
