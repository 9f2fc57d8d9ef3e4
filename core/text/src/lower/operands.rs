//! What a routine is called on, less whatever it turns out not to need.

use std::ops::Range;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{Builder, Function, Op, Scope, Val};
use clarray_core::order::sort_by;

/// The most primitive values in one operand.
pub(super) const MAX_WIDTH: usize = u64::BITS as usize;

/// The arguments of an `Indexer` of one axis.
pub(super) const TABLE_WIDTH: usize = 3;

/// A source of a routine's arguments. A number is that of a parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operand {
    /// `a` or `b`, which the fold supplies.
    Accumulator,
    Index,
    Count,
    Limit,
    Scalar(usize),
    Stream(usize),
    Table(usize),
    /// The results of a scan as a table, and the flags of where its segments start.
    Items,
    Starts,
    /// An unused `u32`, which gives the call its device and shape where nothing else would.
    Anchor,
}

/// The function of only those operands that matter to it, with the accumulators first.
pub(super) fn trim(
    function: &Function,
    operands: &[(Operand, Range<usize>)],
) -> (Function, Vec<Operand>) {
    let mut kept: Vec<_> = operands.iter().collect();
    kept.retain(|(operand, args)| {
        matches!(operand, Operand::Accumulator | Operand::Table(_) | Operand::Items)
            || is_read(function, args)
    });
    sort_by(&mut kept, |a, b| (a.0 != Operand::Accumulator).cmp(&(b.0 != Operand::Accumulator)));

    let builder = Builder::default();
    let mut args: Vec<Val<'_>> =
        function.args.iter().map(|&prim| builder.literal(Literal::of(prim, 0.0))).collect();
    for arg in kept.iter().flat_map(|(_, args)| args.clone()) {
        args[arg] = builder.arg(function.args[arg]);
    }
    let mut kept: Vec<Operand> = kept.iter().map(|operand| operand.0).collect();
    if !kept.iter().any(|operand| matches!(operand, Operand::Index | Operand::Stream(_))) {
        builder.arg(Prim::U32);
        kept.push(Operand::Anchor);
    }
    let tables: Vec<usize> = (0..operands.len()).collect();
    (builder.finish(&builder.inline(function, &args, &tables)), kept)
}

/// Whether any of these arguments can affect the function. One that only starts a variable does
/// not, if every path assigns to the variable before it reads it.
fn is_read(function: &Function, args: &Range<usize>) -> bool {
    let code = &function.code;
    let bit_of = |at: usize| match code[at].op {
        Op::Arg(arg) if args.contains(&arg) => 1u64 << (arg - args.start),
        _ => 0,
    };
    // A bit for each argument that has started a variable, and for each that may still be in it.
    let (mut started, mut unassigned) = (0, 0);
    // For each open scope: its opening, and the bits on the paths that will join at its end.
    let mut open: Vec<(usize, u64)> = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        let operand = |number: usize| inst.args[number].0;
        let variable = || bit_of(code[operand(0)].args[0].0);
        if matches!(inst.op, Op::Variable { .. }) && bit_of(operand(0)) & started == 0 {
            started |= bit_of(operand(0));
            unassigned |= bit_of(operand(0));
            continue;
        }
        if inst.args.iter().any(|arg| bit_of(arg.0) != 0) {
            return true;
        }
        match (inst.op, open.last_mut()) {
            (Op::Get, _) if unassigned & variable() != 0 => return true,
            (Op::Set, _) => unassigned &= !variable(),
            (Op::Open(Scope::If), _) => open.push((at, unassigned)),
            (Op::Open(_), _) => open.push((at, 0)),
            (Op::Else, Some((_, other))) => std::mem::swap(other, &mut unassigned),
            (Op::End, Some(&mut (opening, other))) => {
                let is_loop = code[opening].op == Op::Open(Scope::Loop);
                unassigned = if is_loop { other } else { other | unassigned };
                open.pop();
            }
            (Op::Exit, _) => {
                let target = open.partition_point(|scope| scope.0 < operand(0));
                open[target].1 |= unassigned;
                if code[operand(1)].op == Op::Const(Literal::highest(Prim::Bool)) {
                    unassigned = 0;
                }
            }
            _ => {}
        }
    }
    function.results.iter().any(|result| bit_of(result.0) != 0)
}
