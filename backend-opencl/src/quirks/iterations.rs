//! How much one work-item may take on, where a driver limits the iterations of its loops.

use clarray_core::ir::{BinaryOp, Function, KernelIr, Op, Pattern, Scope};

/// The iterations of a schedule's own loops for each element, and for each round.
const FOR_AN_ELEMENT: usize = 4;
const FOR_A_ROUND: usize = 64;

/// The most rounds of so many `elements` that a work-item can make within `limit` iterations. Half of
/// the limit is left for what comes before and after them.
pub fn rounds_within(limit: u32, ir: &KernelIr, elements: usize) -> usize {
    let combines = ir.reducer().map_or(0, |reducer| {
        ir.combinations() * (iterations(&reducer.combine) + usize::from(!reducer.is_exact))
    });
    // An atomic sum of short integers retries.
    let retries = if matches!(ir.pattern, Pattern::ScatterAdd(_)) { 16 } else { 0 };
    let each = FOR_AN_ELEMENT + combines + retries + ir.functions().map(iterations).sum::<usize>();
    (limit as usize / 2 / (elements * each + FOR_A_ROUND)).max(1)
}

/// The most iterations of the loops inside a function's operations. A user's loop can make any number,
/// but checks the limit for itself.
fn iterations(function: &Function) -> usize {
    let each = function.code.iter().map(|inst| match inst.op {
        // libclc's `fmod` makes an iteration for each power of two between its operands.
        Op::Binary(BinaryOp::Rem) if inst.ty.is_float() => 280,
        Op::Binary(BinaryOp::Pow) if !inst.ty.is_float() => 8 * inst.ty.size() + 1,
        Op::Open(Scope::Loop) => 64,
        Op::Powi => 33,
        Op::Random(_) => 13,
        _ => 0,
    });
    each.sum()
}
