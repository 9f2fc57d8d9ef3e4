//! Places in a kernel's text, the errors that point at them, and the limits on its size.

use std::{fmt, panic, thread};

use clarray_core::error::{invalid, invalid_source};
use unicode_width::UnicodeWidthStr;

use crate::mistake::{Mistake, Result};

/// The most bytes in one text.
pub(super) const MAX_LEN: usize = 1 << 20;

/// How deep brackets, statements, macros and calls may nest.
pub(crate) const MAX_NESTING: usize = 256;

/// The characters of a long line that an error shows on each side of its place.
const CONTEXT: usize = 60;

/// One of the texts that make up a kernel.
pub(crate) struct Source<'s> {
    /// What errors call it.
    pub name: &'static str,
    pub text: &'s str,
    /// Which of a loop kernel's texts it is.
    pub number: usize,
}

/// A range of bytes in a source. It prints as its text.
#[derive(Clone, Copy)]
pub(crate) struct Span<'s> {
    source: &'s Source<'s>,
    start: usize,
    end: usize,
    /// For a name in a loop kernel, the call that it belongs to, or 0 outside any.
    pub scope: usize,
}

/// A span that outlives its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark {
    source: usize,
    start: usize,
    end: usize,
}

impl Mark {
    /// The span again, in the sources by their numbers.
    pub fn of<'s>(self, sources: &'s [Source<'s>]) -> Span<'s> {
        sources[self.source].span(self.start, self.end)
    }
}

impl<'s> Source<'s> {
    pub fn new(name: &'static str, text: &'s str) -> Source<'s> {
        Source { name, text: text.trim_start_matches('\u{feff}'), number: 0 }
    }

    pub fn span(&'s self, start: usize, end: usize) -> Span<'s> {
        Span { source: self, start, end, scope: 0 }
    }
}

impl<'s> Span<'s> {
    pub fn text(self) -> &'s str {
        &self.source.text[self.start..self.end]
    }

    pub fn mark(self) -> Mark {
        Mark { source: self.source.number, start: self.start, end: self.end }
    }

    /// The same name in another scope.
    pub fn in_scope(self, scope: usize) -> Span<'s> {
        Span { scope, ..self }
    }

    /// From the start of this span to the end of a later one.
    pub(super) fn to(self, last: Span<'s>) -> Span<'s> {
        Span { end: last.end, ..self }
    }

    /// The part of it that a function picks of its text.
    pub fn trimmed(self, pick: impl Fn(&str) -> &str) -> Span<'s> {
        let part = pick(self.text());
        let start = self.start + (part.as_ptr().addr() - self.text().as_ptr().addr());
        Span { start, end: start + part.len(), ..self }
    }

    /// The first bytes, and the rest.
    pub(super) fn split_at(self, len: usize) -> [Span<'s>; 2] {
        [Span { end: self.start + len, ..self }, Span { start: self.start + len, ..self }]
    }

    /// The empty span at the end of this one.
    pub(super) fn after(self) -> Span<'s> {
        Span { start: self.end, ..self }
    }

    /// Whether `next` follows with nothing in between.
    pub(super) fn touches(self, next: Span<'_>) -> bool {
        self.end == next.start
    }

    /// An error with a caret under this span.
    pub fn error(self, reason: impl Into<String>) -> Mistake {
        self.error_for(reason.into())
    }

    #[cold]
    fn error_for(self, reason: String) -> Mistake {
        let (before, after) = self.source.text.split_at(self.start);
        let line = 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let before = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let after = after.split(['\n', '\r']).next().unwrap_or_default();

        let from = before.char_indices().nth_back(CONTEXT - 1).map_or(0, |(at, _)| at);
        let to = after.char_indices().nth(CONTEXT).map_or(after.len(), |(at, _)| at);
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        let left = format!("{}{}", dots(from > 0), printable(&before[from..]));
        let right = format!("{}{}", printable(&after[..to]), dots(to < after.len()));
        let marked = printable(&after[..to.min(self.end - self.start)]).width().max(1);
        let excerpt = format!("{left}{right}\n{}{}", " ".repeat(left.width()), "^".repeat(marked));
        invalid_source(self.source.name, (line, 1 + before.chars().count()), reason, excerpt).into()
    }

    /// The error for valid OpenCL C that lies outside the subset.
    pub fn unsupported(self, what: impl fmt::Display, instead: &str) -> Mistake {
        self.error(format!(
            "text kernels do not support {what}; {instead}, or use `clarray::opencl` for all of OpenCL C"
        ))
    }

    pub fn too_deep(self) -> Mistake {
        self.error(format!("the text is nested more than {MAX_NESTING} deep"))
    }

    /// Checks the number of arguments in a call of the function or macro that this names.
    pub fn check_count(self, wanted: usize, given: usize) -> Result<()> {
        if wanted == given {
            return Ok(());
        }
        let plural = if wanted == 1 { "" } else { "s" };
        Err(self.error(format!("`{self}` takes {wanted} argument{plural}, and is given {given}")))
    }
}

impl fmt::Display for Span<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text();
        match text.char_indices().nth(CONTEXT) {
            Some((cut, _)) => write!(f, "{}...", printable(&text[..cut])),
            None => f.write_str(&printable(text)),
        }
    }
}

/// The text with a known width for each character, and nothing that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}

/// Runs `work` on a stack that holds the deepest recursion which the limits allow, even in an
/// unoptimised build, so that the caller's own stack does not matter.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (mut work, mut result) = (Some(work), None);
    run_on_deep_stack(&mut || result = work.take().map(|work| work()))?;
    result.expect("the thread has done the work")
}

fn run_on_deep_stack(work: &mut (dyn FnMut() + Send)) -> Result<()> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        let worker = worker.map_err(|why| invalid("parse", format!("no thread starts: {why}")))?;
        worker.join().map_err(|payload| panic::resume_unwind(payload))
    })
}
