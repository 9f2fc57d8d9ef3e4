//! Checks the types of a syntax tree, and turns it into IR.
//!
//! The tree is walked twice. The first walk is a survey, whose code is thrown away: it finds how
//! each array is used, and the [`Fact`]s that decide what to emit before the text shows them.

mod atomics;
mod bits;
mod builtins;
mod calculator;
mod calls;
mod complex;
mod declarations;
mod expressions;
mod integers;
mod limits;
mod memory;
mod names;
mod object;
mod operands;
mod places;
mod pointers;
mod routines;
mod scaled;
mod statements;
mod values;
mod vector_builtins;
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use self::names::Names;
use self::places::{Place, Root};
use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::Indexer;
use clarray_core::ir::{Builder, Label};
use clarray_core::lower::fuel::Fuel;
use clarray_core::lower::{Fragment, MAX_INSTRUCTIONS};

use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::{self, Block, Expr, Item};
use crate::types::Type;

pub(crate) use self::calculator::{Calculator, Number};
pub(crate) use self::names::constant;
pub(super) use self::object::whole;
pub(super) use self::operands::Operand;
pub(crate) use self::scaled::fits_f32;

/// The most work that inlining the calls of a text may take.
const MAX_STEPS: usize = 1 << 21;

const TOO_LARGE: &str = "the kernel is too large, with each call of a helper written out";

/// The deepest recursion of the walk, through any number of calls. Unoptimised, a level takes
/// about 20 KiB of stack.
const MAX_DEPTH: usize = 1024;

/// What the routines of one kernel share.
#[derive(Clone, Copy)]
pub(super) struct Unit<'s> {
    pub types: &'s [(String, DType)],
    pub preamble: &'s [Item<'s>],
    pub parameters: &'s [ast::Parameter<'s>],
    /// The type of an unsuffixed float that meets no other float.
    pub default_float: Prim,
    /// Whether the names of PyOpenCL's scans are there.
    pub is_scan: bool,
}

/// A text that becomes one function.
#[derive(Clone, Copy)]
pub(super) enum Role<'s> {
    Body(Block<'s>),
    /// It gives the value of a reduction for one element.
    Map(&'s Expr<'s>, &'s Type),
    /// The same for a scan, and then whether a segment starts there.
    Input(&'s Expr<'s>, Option<&'s Expr<'s>>, &'s Type),
    Reduce(&'s Expr<'s>, &'s Type),
    Neutral(&'s Expr<'s>, &'s Type),
    /// The statements after a scan, with its neutral value and whether it has segments.
    Output(Block<'s>, &'s Expr<'s>, bool, &'s Type),
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub name: String,
    /// Its type, or that of its elements.
    pub ty: Type,
    pub is_array: bool,
    pub usage: Usage,
}

/// What the text does with an array.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    /// It has the subscript `i`.
    pub plain: bool,
    /// It has another subscript, or an atomic update.
    pub computed: bool,
    pub written: bool,
    /// The size of the numbers that `atomic_cmpxchg` is used on, or 0.
    pub swapped: usize,
}

impl Usage {
    /// Whether `[i]` reaches it as a stream. A write to a table must show in `[i]` too.
    pub fn is_stream(self) -> bool {
        self.plain && !(self.computed && self.written)
    }
}

/// A function, whose results are any value that it has, and then the streams that it writes.
pub(super) struct Routine {
    pub fragment: Arc<Fragment>,
    pub operands: Vec<Operand>,
}

/// What the survey found out about one construct. Both walks meet them in the same order.
#[derive(Clone, Default)]
struct Fact {
    /// A variable is assigned, a block is left early, or an operand needs a branch of its own.
    holds: bool,
    /// The type of a `?:`.
    ty: Option<Type>,
}

#[derive(Default)]
struct Survey {
    is_done: bool,
    facts: Vec<Fact>,
    parameters: Vec<Parameter>,
}

/// How the code reaches the elements of an array.
#[derive(Default)]
struct Access<'a> {
    stream: Option<Root<'a>>,
    table: Option<Indexer<'a>>,
}

/// A block that the text may leave early. It is only opened if the text does.
#[derive(Clone, Copy)]
struct Jump<'a> {
    label: Option<Label<'a>>,
    fact: usize,
}

/// Where each kind of jump leads from the current statement.
#[derive(Clone, Default)]
struct Jumps<'a> {
    on_break: Option<Jump<'a>>,
    on_continue: Option<Jump<'a>>,
    on_return: Option<Jump<'a>>,
    /// Where a function's value goes.
    result: Option<Place<'a>>,
}

struct Lowerer<'a> {
    builder: &'a Builder,
    survey: Survey,
    next_fact: usize,
    default_float: Prim,
    may_write: bool,
    /// The arguments that each operand gives.
    operands: Vec<(Operand, Range<usize>)>,
    arrays: Vec<Access<'a>>,
    fuel: Fuel<'a>,
    names: Names<'a>,
    jumps: Jumps<'a>,
    /// The functions that are being inlined.
    calls: Vec<&'a str>,
    /// A count of what must not happen unless control gets there.
    effects: usize,
    steps: usize,
    depth: usize,
}

/// The routine, and the parameters with the use that it makes of them.
pub(super) fn lower(unit: Unit<'_>, role: Role<'_>) -> Result<(Routine, Vec<Parameter>)> {
    let builder = Builder::default();
    let mut first = Lowerer::new(&builder, unit, role, Survey::default());
    first.routine(unit, role)?;

    let builder = Builder::default();
    let mut second = Lowerer::new(&builder, unit, role, Survey { is_done: true, ..first.survey });
    let results = second.routine(unit, role)?;
    let (function, operands) = operands::trim(&builder.finish(&results), &second.operands);
    Ok((Routine { fragment: Fragment::new("text", function), operands }, second.survey.parameters))
}

/// The type that an expression has by itself, if it has one.
pub(super) fn type_of(unit: Unit<'_>, expr: &Expr<'_>) -> Option<Type> {
    let builder = Builder::default();
    let mut lowerer = Lowerer::new(&builder, unit, Role::Body(&[]), Survey::default());
    lowerer.begin(unit, true).and_then(|()| lowerer.value(expr)).ok().map(|value| value.ty)
}

impl<'a> Lowerer<'a> {
    fn new(builder: &'a Builder, unit: Unit<'a>, role: Role<'a>, survey: Survey) -> Lowerer<'a> {
        Lowerer {
            builder,
            survey,
            next_fact: 0,
            default_float: unit.default_float,
            may_write: matches!(role, Role::Body(_) | Role::Map(..) | Role::Output(..)),
            operands: vec![(Operand::Limit, 0..1)],
            arrays: Vec::new(),
            fuel: Fuel::new(builder.arg(Prim::U64)),
            names: Names::default(),
            jumps: Jumps::default(),
            calls: Vec::new(),
            effects: 0,
            steps: 0,
            depth: 0,
        }
    }

    /// The survey treats every array as a table that is written, which allows anything.
    fn usage(&self, array: usize) -> Usage {
        let anything = Usage { plain: true, computed: true, written: true, swapped: 0 };
        if self.survey.is_done { self.survey.parameters[array].usage } else { anything }
    }

    /// The number of the fact about the construct that the walk has come to.
    fn fact(&mut self) -> usize {
        if !self.survey.is_done {
            self.survey.facts.push(Fact::default());
        }
        self.next_fact += 1;
        self.next_fact - 1
    }

    fn may_hold(&self, fact: usize) -> bool {
        !self.survey.is_done || self.survey.facts[fact].holds
    }

    /// Walks a part of the tree within the limits. Every cycle of the walk passes through here.
    fn descend<T>(&mut self, at: Span<'a>, walk: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(at.too_deep());
        }
        self.steps += 1;
        if self.steps > MAX_STEPS || self.builder.size() > MAX_INSTRUCTIONS {
            return Err(at.error(TOO_LARGE));
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }
}
