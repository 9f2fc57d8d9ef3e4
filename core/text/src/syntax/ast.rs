//! The syntax tree. It lives in an arena, so dropping it takes no recursion, and what can be
//! chained without nesting is a list.

use bumpalo::Bump;
use clarray_core::dtype::{DType, Literal, Prim};

use super::Span;

#[derive(Clone, Copy)]
pub(crate) struct Expr<'s> {
    pub kind: ExprKind<'s>,
    /// Its operator, or else its first token.
    pub span: Span<'s>,
}

#[derive(Clone, Copy)]
pub(crate) enum ExprKind<'s> {
    Literal(Literal),
    /// A float with no suffix, whose type depends on what it meets.
    Unsuffixed(f64),
    /// The name is the span.
    Name,
    /// The function's name is the span.
    Call(&'s [Expr<'s>]),
    /// The member's name is the span.
    Member(&'s Expr<'s>),
    Subscript(&'s Expr<'s>, &'s [Expr<'s>]),
    Prefix(Prefix, &'s Expr<'s>),
    /// `++` or `--`.
    Step {
        operator: Operator,
        place: &'s Expr<'s>,
        gives_old: bool,
    },
    /// Operators that apply from left to right, each to the result so far.
    Chain(&'s Expr<'s>, &'s [Link<'s>]),
    Conditional(&'s [Expr<'s>; 3]),
    Assign(Option<Operator>, &'s [Expr<'s>; 2]),
    Cast(&'s TypeName<'s>, &'s Expr<'s>),
    SizeOfType(&'s TypeName<'s>),
    /// An initialiser in braces.
    List(&'s [Expr<'s>]),
    /// `.member = value` in such a list. The member's name is the span.
    Designated(&'s Expr<'s>),
    /// A string, which is an error only where it is used.
    Text,
    /// Python's `2j`, and whether it has the suffix of a `float`.
    Imaginary(f64, bool),
    /// Python's `start:stop:step` as a subscript.
    Slice(&'s [Option<Expr<'s>>; 3]),
    /// Loopy's `[i, j]: a[i, j]`, the part of an array that some loops sweep.
    Swept(&'s [Span<'s>], &'s Expr<'s>),
}

impl<'s> Expr<'s> {
    pub fn integer(value: i64, span: Span<'s>) -> Expr<'s> {
        Expr { kind: ExprKind::Literal(Literal::from_bits(Prim::I64, value as u64)), span }
    }

    /// This and another, with an operator between them.
    pub fn join(
        self,
        arena: &'s Bump,
        operator: Operator,
        span: Span<'s>,
        operand: Expr<'s>,
    ) -> Expr<'s> {
        Expr {
            kind: ExprKind::Chain(
                arena.alloc(self),
                arena.alloc([Link { operator, span, operand }]),
            ),
            span,
        }
    }

    /// The expressions that it is directly made of, in loop kernels.
    pub fn parts(&self) -> Vec<&'s Expr<'s>> {
        match self.kind {
            ExprKind::Call(all) | ExprKind::List(all) => all.iter().collect(),
            ExprKind::Subscript(array, indices) => [array].into_iter().chain(indices).collect(),
            ExprKind::Prefix(_, x) | ExprKind::Cast(_, x) | ExprKind::Swept(_, x) => vec![x],
            ExprKind::Chain(first, links) => {
                [first].into_iter().chain(links.iter().map(|link| &link.operand)).collect()
            }
            ExprKind::Conditional(all) => all.iter().collect(),
            ExprKind::Slice(ends) => ends.iter().flatten().collect(),
            _ => Vec::new(),
        }
    }

    /// Each name in it, those of functions too.
    pub fn names(&self) -> Vec<Span<'s>> {
        let (mut names, mut pending) = (Vec::new(), vec![*self]);
        while let Some(expr) = pending.pop() {
            names.extend(
                matches!(expr.kind, ExprKind::Name | ExprKind::Call(_)).then_some(expr.span),
            );
            pending.extend(expr.parts().into_iter().rev());
        }
        names
    }

    /// The array or the scalar that it is, or is a part of.
    pub fn array(&self) -> Option<Span<'s>> {
        match self.kind {
            ExprKind::Name => Some(self.span),
            ExprKind::Subscript(Expr { kind: ExprKind::Name, span }, _) => Some(*span),
            ExprKind::Swept(_, element) => element.array(),
            _ => None,
        }
    }

    /// What stands between its commas, or else itself.
    pub fn items(&self) -> Vec<&Expr<'s>> {
        match self.kind {
            ExprKind::Chain(first, links) if links[0].operator == Operator::Comma => {
                std::iter::once(first).chain(links.iter().map(|link| &link.operand)).collect()
            }
            _ => vec![self],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Link<'s> {
    pub operator: Operator,
    pub span: Span<'s>,
    pub operand: Expr<'s>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Prefix {
    Plus,
    Minus,
    Not,
    Complement,
    Address,
    Contents,
    SizeOf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Comma,
}

impl Operator {
    /// The result on whole numbers, of which the caller keeps as many low bits as it needs.
    pub fn fold(self, a: i128, b: i128) -> i128 {
        use Operator::*;
        match self {
            Mul => a.wrapping_mul(b),
            Div => a.checked_div(b).unwrap_or(0),
            Rem => a.checked_rem(b).unwrap_or(0),
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Shl => a.wrapping_shl(b as u32),
            Shr => a.wrapping_shr(b as u32),
            Less => (a < b).into(),
            LessEqual => (a <= b).into(),
            Greater => (a > b).into(),
            GreaterEqual => (a >= b).into(),
            Equal => (a == b).into(),
            NotEqual => (a != b).into(),
            BitAnd => a & b,
            BitXor => a ^ b,
            BitOr => a | b,
            And => (a != 0 && b != 0).into(),
            Or => (a != 0 || b != 0).into(),
            Comma => b,
        }
    }
}

/// The part of a declaration that all its names share.
#[derive(Clone, Copy)]
pub(crate) struct TypeName<'s> {
    pub base: Base<'s>,
    pub is_const: bool,
    /// Whether a `*` follows it in a cast.
    pub is_pointer: bool,
    pub span: Span<'s>,
}

#[derive(Clone, Copy)]
pub(crate) enum Base<'s> {
    Void,
    Builtin(DType),
    Vector(Prim, usize),
    /// The name is the span.
    Named,
    /// A word that the subset lacks, which is an error only where it is used.
    Unsupported(Span<'s>),
    /// With the constants that it defines.
    Enum(&'s [(Span<'s>, Option<Expr<'s>>)]),
    Struct {
        is_union: bool,
        tag: Option<Span<'s>>,
        members: Option<&'s [Declaration<'s>]>,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct Declarator<'s> {
    pub name: Span<'s>,
    pub is_pointer: bool,
    /// What stands in each pair of square brackets.
    pub lens: &'s [Option<Expr<'s>>],
    pub value: Option<Expr<'s>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Declaration<'s> {
    pub ty: TypeName<'s>,
    pub is_typedef: bool,
    pub declarators: &'s [Declarator<'s>],
}

#[derive(Clone, Copy)]
pub(crate) struct Parameter<'s> {
    pub ty: TypeName<'s>,
    pub name: Span<'s>,
    pub is_pointer: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Function<'s> {
    pub returns: TypeName<'s>,
    pub name: Span<'s>,
    pub parameters: &'s [Parameter<'s>],
    pub body: &'s [Statement<'s>],
}

/// What a preamble is made of.
#[derive(Clone, Copy)]
pub(crate) enum Item<'s> {
    Declaration(Declaration<'s>),
    Function(Function<'s>),
}

#[derive(Clone, Copy)]
pub(crate) struct Statement<'s> {
    pub kind: StatementKind<'s>,
    /// Its first token.
    pub span: Span<'s>,
}

pub(crate) type Block<'s> = &'s [Statement<'s>];

#[derive(Clone, Copy)]
pub(crate) enum StatementKind<'s> {
    Expr(&'s Expr<'s>),
    Declaration(&'s Declaration<'s>),
    Block(Block<'s>),
    /// An `if` and each `else if`, and then the last `else`.
    If(&'s [(Expr<'s>, Block<'s>)], Block<'s>),
    Loop(&'s Loop<'s>),
    Switch(&'s Expr<'s>, &'s [Case<'s>]),
    Break,
    Continue,
    Return(Option<&'s Expr<'s>>),
}

/// A `for`, a `while` or a `do`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Loop<'s> {
    pub start: Option<Statement<'s>>,
    pub before: Option<Expr<'s>>,
    pub body: Block<'s>,
    pub step: Option<Expr<'s>>,
    pub after: Option<Expr<'s>>,
}

/// A label of a `switch`, and the statements up to the next.
#[derive(Clone, Copy)]
pub(crate) struct Case<'s> {
    /// `None` stands for `default`.
    pub label: Option<Expr<'s>>,
    pub span: Span<'s>,
    pub body: Block<'s>,
}
