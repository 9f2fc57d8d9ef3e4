//! Checks the types of a syntax tree, and turns it into IR.
//!
//! The tree is walked twice. The first walk is a survey, whose code is thrown away: it finds how
//! each array is used, and the [`Fact`]s that decide what to emit before the text shows them.

mod builtins;
mod calculator;
mod calls;
mod complex;
mod declarations;
mod expressions;
mod integers;
mod memory;
mod names;
mod object;
mod operands;
mod places;
mod scaled;
mod statements;
mod values;

use std::ops::Range;
use std::sync::Arc;

use self::names::{Binding, Names};
use self::object::{Note, Object};
use self::places::{Place, Pointer, Root};
use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::Indexer;
use clarray_core::ir::{Builder, Label, Val};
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

/// The most parameters, which is the longest tuple of arguments.
const MAX_PARAMETERS: usize = 32;

/// The most work that inlining the calls of a text may take.
const MAX_STEPS: usize = 1 << 21;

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
}

/// A text that becomes one function.
#[derive(Clone, Copy)]
pub(super) enum Role<'s> {
    Body(Block<'s>),
    Map(&'s Expr<'s>, DType),
    Reduce(&'s Expr<'s>, DType),
    Neutral(&'s Expr<'s>, DType),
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
}

impl Usage {
    /// Whether `[i]` reaches it as a stream. A write to a table must show in `[i]` too.
    pub fn is_stream(self) -> bool {
        self.plain && !(self.computed && self.written)
    }
}

/// A function, whose results are its value or else the streams that it writes.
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

impl<'a> Lowerer<'a> {
    fn new(builder: &'a Builder, unit: Unit<'a>, role: Role<'a>, survey: Survey) -> Lowerer<'a> {
        Lowerer {
            builder,
            survey,
            next_fact: 0,
            default_float: unit.default_float,
            may_write: matches!(role, Role::Body(_)),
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

    fn routine(&mut self, unit: Unit<'a>, role: Role<'a>) -> Result<Vec<Val<'a>>> {
        for (name, dtype) in unit.types {
            self.names.bind(name, Binding::Type(Type::of(*dtype)));
        }
        unit.preamble.iter().try_for_each(|item| self.item(item))?;

        self.names.enter_function();
        self.bind_long("n", Operand::Count, Note::None);
        if let Role::Body(_) | Role::Map(..) = role {
            self.bind_long("i", Operand::Index, Note::Index);
        }
        self.names.open();
        unit.parameters.iter().try_for_each(|parameter| self.parameter(parameter))?;

        match role {
            Role::Body(body) => {
                self.element(body)?;
                let streams = self.arrays.iter().filter_map(|access| match &access.stream {
                    Some(Root::Variables(variables, _)) => Some(variables),
                    _ => None,
                });
                Ok(streams.flat_map(|fields| fields.iter().map(|field| field.get())).collect())
            }
            Role::Map(expr, dtype) | Role::Reduce(expr, dtype) | Role::Neutral(expr, dtype) => {
                let ty = Type::of(dtype);
                for name in ["a", "b"].into_iter().filter(|_| matches!(role, Role::Reduce(..))) {
                    let value = self.operand_of(Operand::Accumulator, &ty);
                    self.names.bind(name, Binding::Place(Place::constant(value)));
                }
                Ok(self.initial(expr, &ty)?.fields.to_vec())
            }
        }
    }

    fn bind_long(&mut self, name: &'a str, operand: Operand, note: Note) {
        let word = self.operand_of(operand, &Type::Prim(Prim::U64)).fields[0];
        let value = Object { note, ..Object::from(word.cast(Prim::I64)) };
        self.names.bind(name, Binding::Place(Place::constant(value)));
    }

    fn note_operand(&mut self, operand: Operand, width: usize) {
        let first = self.operands.last().map_or(0, |last| last.1.end);
        self.operands.push((operand, first..first + width));
    }

    fn operand_of(&mut self, operand: Operand, ty: &Type) -> Object<'a> {
        self.note_operand(operand, ty.width());
        Object::new(ty.clone(), ty.prims().into_iter().map(|prim| self.builder.arg(prim)).collect())
    }

    fn parameter(&mut self, parameter: &'a ast::Parameter<'a>) -> Result<()> {
        let ast::Parameter { name, is_pointer, .. } = *parameter;
        let (ty, number) = (self.object_type(&parameter.ty)?, self.arrays.len());
        match name.text() {
            "" => return Err(name.error("this parameter has no name")),
            "i" => return Err(name.error("`i` is the index of the element; use another name")),
            _ if number == MAX_PARAMETERS => {
                return Err(name.error(format!("a kernel has at most {number} parameters")));
            }
            _ if ty.width() > operands::MAX_WIDTH => {
                return Err(name.error(format!("`{ty}` holds more values than an element can")));
            }
            _ => {}
        }
        if !self.survey.is_done {
            let (name, ty, usage) = (name.text().into(), ty.clone(), Usage::default());
            self.survey.parameters.push(Parameter { name, ty, is_array: is_pointer, usage });
        }
        if !is_pointer {
            self.arrays.push(Access::default());
            let value = self.operand_of(Operand::Scalar(number), &ty);
            return self.declare_value(name, value, parameter.ty.is_const);
        }

        let (usage, mut access) = (self.usage(number), Access::default());
        if usage.is_stream() {
            let fields = self.operand_of(Operand::Stream(number), &ty).fields;
            access.stream = Some(Root::new(&fields, usage.written, None));
        }
        if usage.computed {
            let table = self.arrays.iter().filter(|other| other.table.is_some()).count();
            access.table = Some(Indexer::declare(self.builder, table, 1, usage.written));
            self.note_operand(Operand::Table(number), operands::TABLE_WIDTH);
        }
        self.arrays.push(access);
        let pointer = Pointer::to_array(number, ty, parameter.ty.is_const);
        self.names.declare(name, Binding::Pointer(pointer))
    }

    /// The survey treats every array as a table that is written, which allows anything.
    fn usage(&self, array: usize) -> Usage {
        let anything = Usage { plain: true, computed: true, written: true };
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
            return Err(at.error("the kernel is too large, with each call of a helper written out"));
        }
        self.depth += 1;
        let result = walk(self);
        self.depth -= 1;
        result
    }
}
