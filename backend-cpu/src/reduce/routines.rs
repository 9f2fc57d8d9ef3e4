//! A reduction as it is compiled: its routines, and the loops that can stand in for them.

use std::ops::RangeInclusive;

use clarray_core::dtype::Prim;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{BinaryOp, Builder, Function, KernelIr, Op, Pattern, Reducer, Statistic};

use super::native::Native;
use crate::blocks::Blocks;
use crate::compile::Routine;
use crate::ops::{self, Beats, Fold, Locate, Pick};
use crate::streams::{Port, ports};
use crate::tasks::TASK_COST;

/// The elements that make one task.
pub const TASK: usize = 1 << 16;

pub struct Reduce {
    pub body: Routine,
    pub combine: Routine,
    pub finish: Routine,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub neutral: Routine,
    /// The type of each field of an accumulator.
    pub fields: Vec<Prim>,
    /// A loop for each field, if `combine` treats them separately.
    pub fieldwise: Option<Vec<Fold>>,
    pub direct: Option<Direct>,
    pub search: Option<Search>,
    /// What stands in for `combine` in a search among floats, with its factor.
    pub pick: Option<(Pick, f32)>,
    /// Whether any tree will do.
    pub is_exact: bool,
    /// Whether any order of the leaves will do too.
    pub commutes: bool,
    /// Whether `combine` only adds floats, each field for itself.
    pub adds_floats: bool,
    /// All the fields of an accumulator, if native loops can make them from the inputs.
    pub native: Option<Vec<(usize, Native)>>,
}

/// Folds a block straight from its values, which is far less work than making an accumulator of each.
pub struct Direct {
    /// As the body, but each field of a statistic is the float itself, a product is its first factor, and a
    /// count is its `bool`.
    pub body: Routine,
    /// The loops, each with the first field that it gives.
    pub folds: Vec<(usize, Leaves)>,
    /// Whether it has statistics, and otherwise only plain sums of floats, so that it can fold down columns too.
    pub goes_across: bool,
}

pub enum Leaves {
    Plain(Fold),
    Statistic(Statistic),
    /// A count of the lanes that are true.
    Truths,
    /// A sum of products, whose second factor is this result.
    Products(Fold, usize),
}

fn direct(kernel: &KernelIr, element: &Function, reducer: &Reducer) -> Option<Direct> {
    let (mut function, mut folds, mut field) = (element.clone(), Vec::new(), 0);
    while field < reducer.neutral.results.len() {
        let Some(shortcut) = reducer.shortcuts.iter().find(|shortcut| shortcut.field == field)
        else {
            let (op, ty) = Reducer::operation(&reducer.combine, field)?;
            let term = &element.code[element.results[field].0];
            // Beside a statistic, a product is a leaf like any other, so that all can go across.
            let is_product = term.op == Op::Binary(BinaryOp::Mul) && reducer.shortcuts.is_empty();
            if op == BinaryOp::Add && ty.is_float() && is_product {
                folds.push((
                    field,
                    Leaves::Products(ops::sum_of_products(ty), function.results.len()),
                ));
                function.results[field] = term.args[0];
                function.results.push(term.args[1]);
            } else if op == BinaryOp::Add
                && term.op == Op::Cast(Prim::U64)
                && element.ty(term.args[0]) == Prim::Bool
            {
                folds.push((field, Leaves::Truths));
                function.results[field] = term.args[0];
            } else {
                folds.push((field, Leaves::Plain(ops::fold(op, ty)?)));
            }
            field += 1;
            continue;
        };
        let fields = shortcut.statistic.fields();
        function.results[field..field + fields].fill(shortcut.element);
        folds.push((field, Leaves::Statistic(shortcut.statistic)));
        field += fields;
    }
    (function != *element).then_some(())?;
    let (builder, tables) = (Builder::default(), Vec::from_iter(0..kernel.tables.len()));
    let args = Vec::from_iter(function.args.iter().map(|&ty| builder.arg(ty)));
    let function = builder.finish(&builder.inline(&function, &args, &tables));
    let can_go_across = |(field, leaves): &(usize, Leaves)| match leaves {
        Leaves::Plain(_) => Reducer::operation(&reducer.combine, *field)
            .is_some_and(|(op, ty)| op == BinaryOp::Add && ty.is_float()),
        leaves => matches!(leaves, Leaves::Statistic(_)),
    };
    let goes_across = folds.iter().all(can_go_across);
    Some(Direct { body: Routine::new(kernel, &function), folds, goes_across })
}

/// Finds a block's extreme value and then its lane, which is far less work than carrying a
/// position in every lane.
pub struct Search {
    pub beats: Beats,
    pub extreme: Fold,
    pub locate: Locate,
    /// The body's argument that is the position.
    pub position: usize,
}

impl Reduce {
    /// The first results of `element` are an accumulator.
    pub fn new(kernel: &KernelIr, element: &Function, reducer: &Reducer) -> Reduce {
        let first = element.ty(element.results[0]);
        Reduce {
            body: Routine::new(kernel, element),
            direct: direct(kernel, element, reducer),
            combine: Routine::new(kernel, &reducer.combine),
            finish: Routine::new(kernel, &reducer.finish),
            inputs: ports(kernel, false),
            outputs: ports(kernel, true),
            neutral: Routine::new(kernel, &reducer.neutral),
            fields: reducer.neutral.result_types(),
            fieldwise: fieldwise(&reducer.combine, ops::fold),
            search: search(kernel, reducer),
            pick: reducer
                .locates
                .filter(|_| first.is_float())
                .map(|op| (ops::pick(first), if op == BinaryOp::Min { -1.0 } else { 1.0 })),
            native: Native::all(element, reducer),
            is_exact: reducer.is_exact,
            commutes: reducer.is_exact && !matches!(kernel.pattern, Pattern::Scan(_)),
            adds_floats: fieldwise(&reducer.combine, |op, ty| {
                (op == BinaryOp::Add && ty.is_float()).then_some(())
            })
            .is_some(),
        }
    }

    pub fn lanes(&self) -> usize {
        self.body.lanes.min(self.combine.lanes)
    }

    /// The elements of one task of a launch. If there are few, it is those that are worth a task.
    pub fn task_len(&self, geometry: &Geometry) -> usize {
        let size = geometry.size(0..geometry.rank());
        (TASK_COST / self.body.cost).max(size / 64).clamp(1, TASK)
    }

    pub fn goes_across(&self) -> bool {
        self.direct.as_ref().is_some_and(|direct| direct.goes_across)
    }

    /// The lengths of rows that are sooner transposed than folded one by one.
    pub fn turned_rows(&self) -> Option<RangeInclusive<usize>> {
        let is_plain = self.is_exact && self.direct.is_none() && self.fieldwise.is_some();
        let can_turn =
            (is_plain || self.goes_across()) && self.fields.iter().all(|ty| ty.size() >= 4);
        can_turn.then(|| if is_plain { 16 } else { 3 }..=512 / self.fields[0].size())
    }

    pub fn turns(&self, len: usize) -> bool {
        self.turned_rows().is_some_and(|lengths| lengths.contains(&len))
    }

    /// Whether native loops can fold a row straight from the inputs.
    pub fn folds_in_place(&self) -> bool {
        let plain = self.fieldwise.as_ref().map(|_| &self.body);
        let body = self.direct.as_ref().map(|direct| &direct.body).or(plain);
        body.is_some_and(|body| body.steps.is_empty() && body.prologue.is_empty())
    }

    /// Blocks of up to `lanes` along a row. Unless any tree will do, each is a node of the tree.
    pub fn blocks(&self, geometry: &Geometry, lanes: usize) -> Blocks {
        match self.is_exact {
            true => Blocks::runs(geometry, geometry.reduced(), lanes),
            false => Blocks::flat(geometry.size(geometry.reduced()), lanes),
        }
    }
}

/// A loop for each field of an accumulator, if `combine` treats them separately.
pub fn fieldwise<L>(
    combine: &Function,
    pick: impl Fn(BinaryOp, Prim) -> Option<L>,
) -> Option<Vec<L>> {
    Reducer::fieldwise(combine)?.into_iter().map(|(op, ty)| pick(op, ty)).collect()
}

fn search(kernel: &KernelIr, reducer: &Reducer) -> Option<Search> {
    let (op, body) = (reducer.locates?, &kernel.body);
    let (ty, index) = (body.ty(body.results[0]), body.results[1]);
    let Op::Arg(position) = body.code[index.0].op else { return None };
    let is_only_use =
        body.results[0] != index && body.code.iter().all(|inst| !inst.args.contains(&index));
    (is_only_use && ports(kernel, false)[position].is_position).then_some(())?;
    Some(Search {
        beats: ops::beats(op, ty),
        extreme: ops::fold(op, ty)?,
        locate: ops::locate(ty),
        position,
    })
}
