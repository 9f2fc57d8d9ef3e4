//! Turns the structure of an expression into IR. Complex numbers become pairs of reals here.

mod complex;
mod folds;
pub(crate) mod formulas;
mod plan;

use smallvec::{SmallVec, smallvec};

pub(crate) use folds::Fold;
pub(crate) use plan::{Formula, Func, Operands, Plan, Source, Step};

use crate::dtype::{DType, Literal, Prim};
use crate::error::Result;
use crate::ir::{Builder, KernelIr, Op, Stream, Table, TableField, Val, Verified, verify};

/// One element, as a value for each of its fields.
pub(crate) type Fields<'b> = SmallVec<[Val<'b>; 2]>;

pub(crate) fn lower(plan: &Plan) -> Result<Verified> {
    let builder = Builder::default();
    let (mut streams, mut uniforms, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    let mut values: Vec<Fields<'_>> = Vec::with_capacity(plan.steps.len());
    // For a step that is a table or a uniform, its number among those.
    let mut numbers = vec![0; plan.steps.len()];
    for (at, step) in plan.steps.iter().enumerate() {
        let prims = step.dtype.fields().iter().map(|field| field.prim);
        let value = match step.source {
            Source::Input | Source::Position => {
                let is_input = step.source == Source::Input;
                streams.push(if is_input { Stream::Input(step.dtype) } else { Stream::Position });
                prims.map(|prim| builder.arg(prim)).collect()
            }
            Source::Uniform => {
                numbers[at] = uniforms.len();
                uniforms.extend(prims.clone());
                let numbered = (numbers[at]..).zip(prims);
                numbered
                    .map(|(number, prim)| builder.emit(Op::Uniform(number), &[], prim))
                    .collect()
            }
            Source::Table { written } => {
                numbers[at] = tables.len();
                tables.push(Table { dtype: step.dtype, written });
                Fields::new()
            }
            Source::Apply(func) => {
                let args: Vec<Fields<'_>> =
                    step.operands.iter().map(|arg| values[arg].clone()).collect();
                let first = step.operands.iter().next().expect("a function has an operand");
                apply(&builder, func, step.dtype, &args, numbers[first])
            }
        };
        values.push(value);
    }

    let roots: Vec<Fields<'_>> = plan.roots.iter().map(|&r| values[r as usize].clone()).collect();
    let (results, reducer) = match plan.fold {
        None => {
            let stored = (0..roots.len()).filter(|&root| !roots[root].is_empty());
            streams.extend(stored.map(|root| Stream::Output(plan.output(root))));
            (roots.iter().flatten().copied().collect(), None)
        }
        Some(fold) => {
            streams.push(Stream::Output(plan.output(0)));
            let divisor = plan.roots.last().map_or(0, |&root| numbers[root as usize]);
            let (item, reducer) = fold.lower(&roots, divisor);
            (item, Some(reducer))
        }
    };
    let body = builder.finish(&results);
    verify(KernelIr { name: plan.name(), streams, uniforms, tables, body, reducer })
}

/// Lowers one function. `table` is the number of its first operand, if that is a table.
fn apply<'b>(
    builder: &'b Builder,
    func: Func,
    dtype: DType,
    args: &[Fields<'b>],
    table: usize,
) -> Fields<'b> {
    let is_complex = args.iter().any(|arg| arg.len() == 2);
    let reals = || -> Vec<Val<'b>> { args.iter().map(|arg| arg[0]).collect() };
    match func {
        Func::Unary(op) if is_complex => complex::unary(op, &args[0]),
        Func::Unary(op) => smallvec![args[0][0].unary(op)],
        Func::Binary(op) if is_complex => complex::binary(op, &args[0], &args[1]),
        Func::Binary(op) => smallvec![args[0][0].binary(op, args[1][0])],
        Func::MulAdd => smallvec![builder.emit(Op::MulAdd, &reals(), dtype.part())],
        Func::Powi => smallvec![builder.emit(Op::Powi, &reals(), dtype.part())],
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
            let load =
                |(field, prim)| builder.emit(Op::Load(TableField { table, field }), &args[1], prim);
            dtype.fields().iter().map(|field| field.prim).enumerate().map(load).collect()
        }
        Func::Scatter => {
            for (field, &value) in args[2].iter().enumerate() {
                builder.emit(
                    Op::Store(TableField { table, field }),
                    &[args[1][0], value],
                    Prim::Bool,
                );
            }
            Fields::new()
        }
        Func::Formula(formula) => (formula.lower)(args),
    }
}
