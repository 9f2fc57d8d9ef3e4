//! What the steps of a plan become, and the functions that a custom fold takes from them.

use super::{Fields, Func, Plan, Source};
use crate::dtype::DType;
use crate::ir::{Builder, Function, Op, Val};

/// What a step of a plan has become.
#[derive(Clone, Default)]
pub(super) struct Lowered<'b> {
    pub fields: Fields<'b>,
    /// For a table or a scalar, its number among the tables, or its first among the uniforms.
    pub number: usize,
    /// The steps that it takes.
    pub operands: &'b [u16],
}

/// The value of the scalar whose fields are the uniforms from `first` on.
pub(super) fn uniform(builder: &Builder, first: usize, dtype: DType) -> Fields<'_> {
    let numbered = (first..).zip(dtype.prims());
    numbered.map(|(number, prim)| builder.emit(Op::Uniform(number), &[], prim)).collect()
}

/// A step that is [`Func::Deferred`], as a function of the arguments that its operands leave.
pub(super) fn deferred(plan: &Plan, done: &[Lowered<'_>], step: usize) -> Function {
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
