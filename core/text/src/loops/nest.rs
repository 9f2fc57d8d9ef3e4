//! A loop nest: what a kernel means when it is run in sequence, and the marks that schedule it.

use std::sync::Arc;

use clarray_core::dtype::{DType, Literal};
use clarray_core::error::{Error, Result, invalid};
use clarray_core::ir::BinaryOp;

use super::affine::{Affine, Symbol};
pub(super) use crate::syntax::Mark;
use crate::syntax::ast::{Operator, Prefix};
use crate::syntax::{Source, Span};

#[derive(Clone, Default)]
pub(super) struct Nest {
    /// The texts and what they are called, for errors to point into.
    pub texts: Vec<(&'static str, Arc<str>)>,
    pub symbols: Vec<Name>,
    pub arrays: Vec<Datum>,
    pub body: Vec<Node>,
    /// An array, and the loops that its tile in local memory covers besides the work-group's.
    pub prefetches: Vec<(usize, Vec<Symbol>)>,
}

#[derive(Clone)]
pub(super) struct Name {
    pub text: String,
    pub role: Role,
    /// Whether it is a loop whose bounds depend on data. Nothing is proved of such a loop.
    pub is_ragged: bool,
}

impl Name {
    pub fn new(text: String, role: Role) -> Name {
        Name { text, role, is_ragged: false }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Loop(Option<Tag>),
    /// A loop that has become these two.
    Split([Symbol; 2]),
    /// An integer that bounds or subscripts depend on.
    Size,
    Fixed(usize),
    /// A part of a ragged loop's bound, which this temporary holds.
    Limit(usize),
    /// Any other number that the caller gives.
    Scalar,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tag {
    Group(u8),
    Local(u8),
    Ilp,
    Unroll,
    Sequential,
}

/// An array or a temporary. A scalar is one of no axes.
#[derive(Clone, Default)]
pub(super) struct Datum {
    pub name: String,
    pub rank: usize,
    pub is_temporary: bool,
    pub purpose: Purpose,
    pub is_read: bool,
    pub is_written: bool,
    pub dtype: Option<DType>,
}

/// What an array or a temporary is there for. The text can name only the first kind.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Purpose {
    #[default]
    Named,
    /// A value within one instruction.
    Step,
    /// The test of a branch, which is written only once.
    Test,
    Limit,
    /// The test of a domain that no bound can make. It starts the body of a loop, and where it is
    /// false the rest of that body does nothing.
    Filter,
    /// A reduction that stands in no loop. One launch computes the terms of these loops at once.
    Total(BinaryOp, Vec<Symbol>),
}

#[derive(Clone)]
pub(super) enum Node {
    Loop(Loop),
    /// An instruction, after the loops of its reductions.
    Block(Vec<Node>),
    Assign(Assign),
}

#[derive(Clone)]
pub(super) struct Loop {
    pub var: Symbol,
    /// Each has `var` in it, and otherwise only sizes and the loops around this one.
    pub bounds: Vec<Affine>,
    pub body: Vec<Node>,
}

#[derive(Clone)]
pub(super) struct Assign {
    pub target: Access,
    /// Whether this begins the life of a temporary that is no array.
    pub declares: bool,
    pub update: Update,
    /// Each after those that it takes.
    pub terms: Vec<(Term, Mark)>,
    /// For the start and the step of a sum, how its terms are grouped if they are floats.
    pub blocks: Blocks,
    /// The tests of the `if` blocks around it, and what each must be for it to matter.
    pub guards: Vec<(usize, bool)>,
}

/// The terms of a float sum that are added one after another, before their total joins that of
/// the earlier ones.
pub(super) const BLOCK: i128 = 1024;

/// How a sum finds the start of each [`BLOCK`] of its terms. They are counted in the order of the
/// text, which every schedule keeps.
#[derive(Clone, Default)]
pub(super) enum Blocks {
    /// There is only one.
    #[default]
    Single,
    /// This is the number of terms before the current one.
    Numbered(Affine),
    /// No expression gives that number, so the kernel counts.
    Counted,
}

/// The terms that must be true, or false, for a value to be used.
pub(super) type Conditions = Vec<(usize, bool)>;

/// What the target becomes. A number is that of a term.
#[derive(Clone, Copy)]
pub(super) enum Update {
    To(usize),
    /// What a reduction starts from.
    Neutral(BinaryOp),
    Combined(BinaryOp, usize),
}

#[derive(Clone)]
pub(super) enum Term {
    Literal(Literal),
    Unsuffixed(f64),
    Imaginary(f64, bool),
    Index(Affine),
    Scalar(Symbol),
    Read(Access),
    Unary(Prefix, usize),
    Binary(Operator, [usize; 2]),
    /// The function's name is the mark.
    Call(Vec<usize>),
    /// A base and an exponent.
    Power([usize; 2], Conditions),
    Cast(DType, usize),
    Choice([usize; 3]),
}

#[derive(Clone)]
pub(super) struct Access {
    pub array: usize,
    pub subscripts: Vec<Subscript>,
    /// For the start of a reduction, they say whether its loops need to run.
    pub conditions: Conditions,
    pub mark: Mark,
    /// Tells it from the others that a rule or a call makes of the same text.
    pub number: usize,
}

#[derive(Clone)]
pub(super) enum Subscript {
    Affine(Affine),
    Computed(usize),
}

impl Tag {
    /// Whether the iterations of such a loop run at the same time.
    pub fn is_parallel(self) -> bool {
        self.is_hardware() || self == Tag::Ilp
    }

    pub fn is_hardware(self) -> bool {
        matches!(self, Tag::Group(_) | Tag::Local(_))
    }
}

impl Datum {
    pub fn is_scalar_temporary(&self) -> bool {
        self.is_temporary && self.rank == 0
    }
}

impl Access {
    /// That of a scalar temporary, whatever the branches are.
    pub fn scalar(array: usize, mark: Mark) -> Access {
        Access { array, subscripts: Vec::new(), conditions: Vec::new(), mark, number: 0 }
    }
}

impl Subscript {
    pub fn affine(&self) -> Option<&Affine> {
        if let Subscript::Affine(affine) = self { Some(affine) } else { None }
    }
}

impl Term {
    /// The numbers of the terms that it takes, or that say whether it is used.
    pub fn operands_mut(&mut self) -> Vec<&mut usize> {
        fn tests(conditions: &mut Conditions) -> impl Iterator<Item = &mut usize> {
            conditions.iter_mut().map(|condition| &mut condition.0)
        }
        match self {
            Term::Literal(_)
            | Term::Unsuffixed(_)
            | Term::Imaginary(..)
            | Term::Index(_)
            | Term::Scalar(_) => Vec::new(),
            Term::Unary(_, x) | Term::Cast(_, x) => vec![x],
            Term::Binary(_, operands) => operands.iter_mut().collect(),
            Term::Call(operands) => operands.iter_mut().collect(),
            Term::Choice(operands) => operands.iter_mut().collect(),
            Term::Power(operands, conditions) => {
                operands.iter_mut().chain(tests(conditions)).collect()
            }
            Term::Read(Access { subscripts, conditions, .. }) => {
                let computed = subscripts.iter_mut().filter_map(|subscript| match subscript {
                    Subscript::Computed(term) => Some(term),
                    Subscript::Affine(_) => None,
                });
                computed.chain(tests(conditions)).collect()
            }
        }
    }
}

impl Assign {
    pub fn new(target: Access, declares: bool, update: Update, terms: Vec<(Term, Mark)>) -> Assign {
        Assign { target, declares, update, terms, blocks: Blocks::Single, guards: Vec::new() }
    }

    pub fn reads(&self) -> impl Iterator<Item = &Access> {
        self.terms
            .iter()
            .filter_map(|term| if let Term::Read(a) = &term.0 { Some(a) } else { None })
    }

    /// The target, and then what is read.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        std::iter::once(&self.target).chain(self.reads())
    }

    pub fn accesses_mut(&mut self) -> impl Iterator<Item = &mut Access> {
        let reads = self
            .terms
            .iter_mut()
            .filter_map(|term| if let Term::Read(a) = &mut term.0 { Some(a) } else { None });
        std::iter::once(&mut self.target).chain(reads)
    }
}

/// An instruction, and the loops around it from the outside in.
pub(super) type Site<'n> = (&'n Assign, Vec<&'n Loop>);

/// The bounds of all of some loops.
pub(super) fn bounds_of(loops: &[&Loop]) -> Vec<Affine> {
    loops.iter().flat_map(|each| &each.bounds).cloned().collect()
}

impl Loop {
    /// Whether some of the iterations within its bounds are left out.
    pub fn has_filter(&self, nest: &Nest) -> bool {
        matches!(self.body.first(), Some(Node::Assign(first)) if nest.arrays[first.target.array].purpose == Purpose::Filter)
    }
}

impl Node {
    pub fn children(&self) -> &[Node] {
        match self {
            Node::Loop(Loop { body, .. }) | Node::Block(body) => body,
            Node::Assign(_) => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Node] {
        match self {
            Node::Loop(Loop { body, .. }) | Node::Block(body) => body,
            Node::Assign(_) => &mut [],
        }
    }

    /// Visits this node and all inside it, each with the loops around it that `path` starts with.
    pub fn walk<'n>(
        &'n self,
        path: &mut Vec<&'n Loop>,
        visit: &mut impl FnMut(&'n Node, &[&'n Loop]),
    ) {
        visit(self, path);
        let depth = path.len();
        if let Node::Loop(each) = self {
            path.push(each);
        }
        self.children().iter().for_each(|child| child.walk(path, visit));
        path.truncate(depth);
    }

    /// The instructions inside, in order.
    pub fn sites(&self) -> Vec<Site<'_>> {
        let mut sites = Vec::new();
        self.walk(&mut Vec::new(), &mut |node, path| {
            if let Node::Assign(assign) = node {
                sites.push((assign, path.to_vec()));
            }
        });
        sites
    }

    /// Whether this is no more than an instruction that declares a temporary for later ones, which
    /// so outlives it.
    pub fn passes_on(&self, assign: &Assign, nest: &Nest) -> bool {
        let own = if let Node::Block(body) = self { body } else { std::slice::from_ref(self) };
        let is_it = |node: &Node| matches!(node, Node::Assign(own) if std::ptr::eq(own, assign));
        match nest.arrays[assign.target.array].purpose {
            Purpose::Named => own.iter().any(is_it),
            Purpose::Test => own.last().is_some_and(is_it),
            _ => false,
        }
    }

    /// The temporary, the operation and the loops, if this is a reduction that stands in no loop.
    pub fn total<'n>(&self, nest: &'n Nest) -> Option<(usize, BinaryOp, &'n [Symbol])> {
        let Node::Block(body) = self else { return None };
        let Node::Assign(Assign { target, .. }) = body.first()? else { return None };
        let Purpose::Total(op, loops) = &nest.arrays[target.array].purpose else { return None };
        Some((target.array, *op, loops))
    }

    /// The symbols of the loops inside, each once, from the outside in.
    pub fn vars(&self) -> Vec<Symbol> {
        let mut vars = Vec::new();
        self.walk(&mut Vec::new(), &mut |node, _| match node {
            Node::Loop(each) if !vars.contains(&each.var) => vars.push(each.var),
            _ => {}
        });
        vars
    }

    /// Changes every affine expression inside.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Affine)) {
        self.children_mut().iter_mut().for_each(|child| child.rewrite(change));
        let mut accesses = Vec::new();
        match self {
            Node::Loop(each) => each.bounds.iter_mut().for_each(&mut *change),
            Node::Block(_) => {}
            Node::Assign(assign) => {
                accesses.push(&mut assign.target);
                if let Blocks::Numbered(number) = &mut assign.blocks {
                    change(number);
                }
                for (term, _) in &mut assign.terms {
                    match term {
                        Term::Index(index) => change(index),
                        Term::Read(access) => accesses.push(access),
                        _ => {}
                    }
                }
            }
        }
        for subscript in accesses.into_iter().flat_map(|access| &mut access.subscripts) {
            if let Subscript::Affine(index) = subscript {
                change(index);
            }
        }
    }
}

impl Nest {
    pub fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].text
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.iter().position(|symbol| symbol.text == name)
    }

    pub fn array(&self, name: &str) -> Option<usize> {
        self.arrays.iter().position(|array| array.name == name)
    }

    pub fn tag(&self, symbol: Symbol) -> Option<Tag> {
        if let Role::Loop(tag) = self.symbols[symbol].role { tag } else { None }
    }

    pub fn is_size(&self, symbol: Symbol) -> bool {
        self.symbols.get(symbol).is_some_and(|symbol| symbol.role == Role::Size)
    }

    pub fn sites(&self) -> impl Iterator<Item = Site<'_>> {
        self.body.iter().flat_map(Node::sites)
    }

    pub fn is_loop(&self, symbol: Symbol) -> bool {
        matches!(self.symbols[symbol].role, Role::Loop(_))
    }

    pub fn is_limit(&self, symbol: Symbol) -> bool {
        matches!(self.symbols[symbol].role, Role::Limit(_))
    }

    pub fn is_ragged(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].is_ragged
    }

    pub fn sources(&self) -> Vec<Source<'_>> {
        let texts = self.texts.iter().enumerate();
        texts.map(|(number, (name, text))| Source { number, ..Source::new(name, text) }).collect()
    }

    /// An error with a caret under a mark. `reason` is given the text there.
    pub fn error_at(&self, mark: Mark, reason: impl FnOnce(Span<'_>) -> String) -> Error {
        let sources = self.sources();
        let span = mark.of(&sources);
        span.error(reason(span)).into_error()
    }

    /// The loop of this name. `operation` is who asks.
    pub fn iname(&self, operation: &'static str, name: &str) -> Result<Symbol> {
        let is_loop =
            |symbol: &Name| matches!(symbol.role, Role::Loop(_)) && !symbol.text.is_empty();
        self.symbol(name).filter(|&symbol| is_loop(&self.symbols[symbol])).ok_or_else(|| {
            let loops = self.symbols.iter().filter(|symbol| is_loop(symbol));
            let loops = listed(loops.map(|symbol| symbol.text.as_str()));
            invalid(operation, format!("there is no loop `{name}`; the loops are {loops}"))
        })
    }
}

/// Names in backticks, for an error.
pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
