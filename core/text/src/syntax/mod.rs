//! From text to a syntax tree. Nothing here knows of types or of the IR.

pub(crate) mod ast;
mod declarations;
pub(crate) mod domains;
mod expressions;
mod lexer;
pub(crate) mod loops;
mod macros;
mod numbers;
mod parser;
mod source;
mod statements;

pub(crate) use declarations::{numeric, primitive, with_length};
pub(crate) use parser::Parser;
pub(crate) use source::{MAX_NESTING, Mark, Source, Span, on_deep_stack};
