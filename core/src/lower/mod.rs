//! Turns the structure of an expression into IR. Complex numbers become pairs of reals here.

mod complex;
mod fields;
pub mod fixed_point;
pub mod floats;
mod folds;
mod steps;
#[macro_use]
pub mod formulas;
mod fragment;
pub mod fuel;
mod keys;
mod plan;
mod products;
pub mod random;
mod scans;

use smallvec::smallvec;

use crate::dtype::{DType, Literal, Prim};
use crate::error::Result;
use crate::ir::{
    Builder, KernelIr, Op, Pattern, Sorter, Stream, Table, TableField, Val, Verified, verify,
};

pub use fields::{Fields, Formula};
pub use folds::Fold;
pub use fragment::{Fragment, MAX_INSTRUCTIONS};
pub use keys::Keys;
pub(crate) use plan::{Form, Key, Plan, Source, Step};
pub use plan::{Func, Scan};
use steps::{Lowered, deferred, uniform};

pub(crate) fn lower(plan: &Plan) -> Result<Verified> {
    let builder = Builder::default();
    let (mut streams, mut uniforms, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    let mut done: Vec<Lowered<'_>> = Vec::with_capacity(plan.steps.len());
    let mut unread = &plan.operands[..];
    for step in &plan.steps {
        let operands = unread.split_off(..step.arity.into()).expect("a plan lists every operand");
        let mut number = 0;
        let fields = match &step.source {
            Source::Input | Source::Position => {
                let is_input = step.source == Source::Input;
                streams.push(if is_input { Stream::Input(step.dtype) } else { Stream::Position });
                step.dtype.prims().map(|prim| builder.arg(prim)).collect()
            }
            Source::Uniform => {
                number = uniforms.len();
                uniforms.extend(step.dtype.prims());
                uniform(&builder, number, step.dtype)
            }
            &Source::Table { written } => {
                number = tables.len();
                tables.push(Table { dtype: step.dtype, written });
                Fields::new()
            }
            Source::Apply(func) => {
                let operands = operands.iter().map(|&operand| &done[usize::from(operand)]);
                let args: Vec<Fields<'_>> = operands.clone().map(|o| o.fields.clone()).collect();
                let tables: Vec<usize> =
                    operands.filter(|o| o.fields.is_empty()).map(|o| o.number).collect();
                apply(&builder, func, step.dtype, &args, &tables)
            }
        };
        done.push(Lowered { fields, number, operands });
    }

    let root = |root: usize| usize::from(plan.roots[root]);
    let roots: Vec<Fields<'_>> =
        (0..plan.roots.len()).map(|at| done[root(at)].fields.clone()).collect();
    let (results, pattern) = match plan.form {
        Form::Map => {
            let stored = (0..roots.len()).filter(|&root| !roots[root].is_empty());
            streams.extend(stored.map(|root| Stream::Output(plan.output(root))));
            (
                roots.iter().flatten().copied().collect(),
                plan.work_group().map_or(Pattern::Map, Pattern::Groups),
            )
        }
        Form::ScatterAdd(op) => (roots[0].to_vec(), Pattern::ScatterAdd(op)),
        Form::Sort(positions) => {
            streams.push(Stream::Output(plan.output(0)));
            (roots[0].to_vec(), Pattern::Sort(Sorter { positions, last: done[root(1)].number }))
        }
        Form::Fold(fold) => {
            streams.push(Stream::Output(plan.output(0)));
            let (item, reducer) = if fold == Fold::Custom {
                let [neutral, combine] = [1, 2].map(|at| deferred(plan, &done, root(at)));
                (roots[0].to_vec(), folds::custom(neutral, combine))
            } else {
                fold.lower(&roots, done[root(roots.len() - 1)].number)
            };
            (item, Pattern::Reduce(Box::new(reducer)))
        }
        Form::Scan(scan) => {
            streams.extend(scan.has_output().then(|| Stream::Output(plan.output(0))));
            let (item, reducer) = scan.lower(&builder, plan, &done, tables.len());
            (item, Pattern::Scan(Box::new(reducer)))
        }
    };
    let body = builder.finish(&results);
    verify(KernelIr { name: plan.name(), streams, uniforms, tables, body, pattern })
}

/// Lowers one function. An operand that is a table has no fields, and its number in `tables`.
pub fn apply<'b>(
    builder: &'b Builder,
    func: &Func,
    dtype: DType,
    args: &[Fields<'b>],
    tables: &[usize],
) -> Fields<'b> {
    let is_complex = args.iter().any(|arg| arg.len() == 2);
    let flat = || -> Vec<Val<'b>> { args.iter().flatten().copied().collect() };
    let at = |field| TableField { table: tables[0], field };
    match *func {
        Func::Unary(op) if is_complex => complex::unary(op, &args[0]),
        Func::Unary(op) => smallvec![args[0][0].unary(op)],
        Func::Binary(op) if is_complex => complex::binary(op, &args[0], &args[1]),
        Func::Binary(op) => smallvec![args[0][0].binary(op, args[1][0])],
        Func::MulAdd => smallvec![builder.emit(Op::MulAdd, &flat(), dtype.part())],
        Func::Powi => smallvec![builder.emit(Op::Powi, &flat(), dtype.part())],
        Func::Select => {
            args[1].iter().zip(&args[2]).map(|(&a, &b)| args[0][0].select(a, b)).collect()
        }
        Func::Cast => {
            let mut parts: Fields<'b> =
                args[0].iter().map(|part| part.cast(dtype.part())).collect();
            parts.resize(dtype.fields().len(), builder.literal(Literal::of(dtype.part(), 0.0)));
            parts
        }
        Func::Gather => {
            let load = |(field, prim)| builder.emit(Op::Load(at(field)), &args[1], prim);
            dtype.prims().enumerate().map(load).collect()
        }
        Func::Scatter => {
            for (field, &value) in args[2].iter().enumerate() {
                builder.emit(Op::Store(at(field)), &[args[1][0], value], Prim::Bool);
            }
            Fields::new()
        }
        Func::ScatterAdd(_) => flat().into(),
        Func::Formula(formula) => (formula.lower)(args),
        Func::Literal(literal) => smallvec![builder.literal(literal)],
        Func::Fields(first) => args[0][first..][..dtype.fields().len()].into(),
        Func::Call(ref fragment) => builder.inline(fragment.function(), &flat(), tables).into(),
        Func::Deferred(_) => Fields::new(),
    }
}
