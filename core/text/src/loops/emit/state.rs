//! What is known at each point while a launch is emitted.

use std::ops::Add;

use clarray_core::dtype::Prim;
use clarray_core::engine::Indexer;
use clarray_core::ir::{Builder, Fault, GroupOp, Label, Op, Val, Var};
use rustc_hash::FxHashSet;

use super::Types;
use crate::loops::affine::Symbol;
use crate::loops::nest::Nest;
use crate::loops::plan::Launch;
use crate::lower::{Calculator, Number};
use crate::syntax::Source;

/// What a launch passes for an operand of its fragment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// An array's table, and whether the launch writes it.
    Table(usize, bool),
    Symbol(Symbol),
    /// The least value on an axis, the number of values, and a work-item's place among them.
    Start(usize),
    Count(usize),
    Coordinate(usize),
}

/// A signed integer, as a value that the device computes plus a constant.
#[derive(Clone, Copy)]
pub(super) struct Int<'a> {
    pub computed: Option<Val<'a>>,
    pub constant: i128,
}

impl<'a> Int<'a> {
    pub fn of(value: Val<'a>) -> Int<'a> {
        Int { computed: Some(value), constant: 0 }
    }
}

impl From<i128> for Int<'_> {
    fn from(constant: i128) -> Self {
        Int { computed: None, constant }
    }
}

impl Add<i128> for Int<'_> {
    type Output = Self;

    fn add(self, more: i128) -> Self {
        Int { constant: self.constant + more, ..self }
    }
}

/// What a sum knows of the terms before its current block.
#[derive(Clone)]
pub(super) struct Earlier<'a> {
    pub totals: Vec<Var<'a>>,
    /// The number of terms so far, if the kernel has to count them. It may wrap.
    pub count: Option<Var<'a>>,
}

/// A scalar temporary.
#[derive(Clone)]
pub(super) struct Temporary<'a> {
    pub parts: Vec<Var<'a>>,
    /// Present for a sum in several blocks, whose `parts` hold only the current one.
    pub earlier: Option<Earlier<'a>>,
}

/// One iteration of the parallel loops, of those that a work-item computes.
#[derive(Clone)]
pub(super) struct Instance<'a> {
    /// The value of each loop so far.
    pub values: Vec<Option<Int<'a>>>,
    pub temporaries: Vec<Option<Temporary<'a>>>,
    /// Whether the instance lies inside the domain. `None` stands for true.
    pub exists: Option<Val<'a>>,
    /// Whether the current iteration of the sequential loops is one of its own, and not made only
    /// for other instances. `None` stands for true.
    pub is_active: Option<Val<'a>>,
}

impl<'a> Instance<'a> {
    pub fn with(&self, var: Symbol, value: Int<'a>) -> Instance<'a> {
        let mut instance = self.clone();
        instance.values[var] = Some(value);
        instance
    }
}

/// A kind of fault, the type of its index, and the variables that hold its three operands.
pub(super) struct Kept<'a> {
    pub kind: (Fault, Prim),
    pub operands: [Var<'a>; 3],
    pub is_used: bool,
}

pub(super) struct Emitter<'a> {
    pub builder: &'a Builder,
    pub calculator: Calculator<'a>,
    pub sources: &'a [Source<'a>],
    pub nest: &'a Nest,
    pub launch: &'a Launch,
    pub types: &'a Types,
    /// Reads a field of an array. What an instance reads out of bounds is never used.
    pub load: fn(&Indexer<'a>, Val<'a>, usize, Prim) -> Val<'a>,
    pub needs: Vec<Need>,
    pub scalars: Vec<Option<Number<'a>>>,
    pub tables: Vec<Option<Indexer<'a>>>,
    /// For each tile, the number of its first field's array, and the barrier after its last fetch.
    pub tiles: Vec<(usize, Option<Val<'a>>)>,
    /// The arrays that the launch writes, and its loops.
    pub written: FxHashSet<usize>,
    pub vars: Vec<Symbol>,
    /// The sums whose blocks the open loops end, so that their terms need not.
    pub within_block: Vec<usize>,
    /// The block around each ragged loop that is open. A fault leaves them all.
    pub ragged: Vec<Label<'a>>,
    /// Empty unless faults wait for the end.
    pub faults: Vec<Kept<'a>>,
}

impl<'a> Emitter<'a> {
    pub fn local_id(&self) -> Val<'a> {
        self.builder.emit(Op::Group(GroupOp::Item), &[], Prim::I32)
    }
}

pub(super) fn both<'a>(a: Option<Val<'a>>, b: Option<Val<'a>>) -> Option<Val<'a>> {
    a.into_iter().chain(b).reduce(|a, b| a & b)
}
