//! Turns the structure of an expression into IR. Complex numbers become pairs of reals here.

mod complex;
pub mod fixed_point;
mod folds;
#[macro_use]
pub mod formulas;
mod fragment;
pub mod fuel;
mod keys;
mod plan;
mod products;
pub mod random;
mod scans;

use smallvec::{SmallVec, smallvec};

pub use folds::Fold;
pub use fragment::{Fragment, MAX_INSTRUCTIONS};
pub use keys::Keys;
pub(crate) use plan::{Form, Key, Plan, Source, Step};
pub use plan::{Formula, Func};
pub use scans::Scan;

use crate::dtype::{DType, Literal, Prim};
use crate::error::Result;
use crate::ir::{
    Builder, Function, KernelIr, Op, Pattern, Sorter, Stream, Table, TableField, Val, Verified,
    verify,
};

/// One element, as a value for each of its fields.
pub type Fields<'b> = SmallVec<[Val<'b>; 2]>;

/// What a step of a plan has become.
#[derive(Clone, Default)]
struct Lowered<'b> {
    fields: Fields<'b>,
    /// For a table or a scalar, its number among the tables, or its first among the uniforms.
    number: usize,
    /// The steps that it takes.
    operands: &'b [u16],
}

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
        Form::Tally(op) => (roots[0].to_vec(), Pattern::Tally(op)),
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

/// The value of the scalar whose fields are the uniforms from `first` on.
fn uniform(builder: &Builder, first: usize, dtype: DType) -> Fields<'_> {
    let numbered = (first..).zip(dtype.prims());
    numbered.map(|(number, prim)| builder.emit(Op::Uniform(number), &[], prim)).collect()
}

/// A step that is [`Func::Deferred`], as a function of the arguments that its operands leave.
fn deferred(plan: &Plan, done: &[Lowered<'_>], step: usize) -> Function {
    let Source::Apply(Func::Deferred(fragment)) = &plan.steps[step].source else {
        unreachable!("a custom fold is given its functions")
    };
    let builder = Builder::default();
    let (mut captured, mut tables) = (Vec::new(), Vec::new());
    for operand in done[step].operands.iter().map(|&operand| usize::from(operand)) {
        let (step, number) = (&plan.steps[operand], done[operand].number);
        match &step.source {
            Source::Table { .. } => tables.push(number),
            Source::Uniform => captured.extend(uniform(&builder, number, step.dtype)),
            Source::Apply(Func::Literal(literal)) => captured.push(builder.literal(*literal)),
            _ => unreachable!("a fold's functions see no element but their arguments"),
        }
    }
    let function = fragment.function();
    let own = &function.args[..function.args.len() - captured.len()];
    let args: Vec<Val<'_>> = own.iter().map(|&ty| builder.arg(ty)).chain(captured).collect();
    builder.finish(&builder.inline(function, &args, &tables))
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
        Func::Tally(_) => flat().into(),
        Func::Formula(formula) => (formula.lower)(args),
        Func::Literal(literal) => smallvec![builder.literal(literal)],
        Func::Fields(first) => args[0][first..][..dtype.fields().len()].into(),
        Func::Call(ref fragment) => builder.inline(fragment.function(), &flat(), tables).into(),
        Func::Deferred(_) => Fields::new(),
    }
}
