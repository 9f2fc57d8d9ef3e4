//! The IR of each elementwise function.

use super::{Fields, Func, complex};
use crate::dtype::{DType, Literal, Prim};
use crate::few;
use crate::ir::{Builder, Op, TableField, Val};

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
        Func::Unary(op) => few![args[0][0].unary(op)],
        Func::Binary(op) if is_complex => complex::binary(op, &args[0], &args[1]),
        Func::Binary(op) => few![args[0][0].binary(op, args[1][0])],
        Func::MulAdd => few![builder.emit(Op::MulAdd, &flat(), dtype.part())],
        Func::Powi => few![builder.emit(Op::Powi, &flat(), dtype.part())],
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
        Func::Literal(literal) => few![builder.literal(literal)],
        Func::Fields(first) => args[0][first..][..dtype.fields().len()].into(),
        Func::Call(ref fragment) => builder.inline(fragment.function(), &flat(), tables).into(),
        Func::Unrolled(fold, count) => fold.unrolled(args, count.into()).into(),
        // The kernel's pattern runs these.
        Func::Deferred(_) | Func::Fold(_) | Func::Product | Func::Fourier(_) => Fields::new(),
    }
}
