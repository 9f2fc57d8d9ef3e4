//! The cost of one element.

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::ir::{
    BinaryOp, Function, GroupOp, Inst, KernelIr, Op, Pattern, Scope, Stream, UnaryOp,
};

use super::iterations;
use super::ranges::Ranges;

/// The cost of moving four bytes that lie beside those of the next work-item.
const STREAMED: f64 = 16.0;

/// The cost of an atomic update at which work-items may meet.
const ATOMIC: f64 = 1024.0;

/// The cost of one element in any kernel of a sort.
const SORTED: f64 = 512.0;

/// The cost of one point in a Fourier transform, on a card with few units for `f64`.
const TRANSFORMED: f64 = 1024.0;

/// The iterations that are assumed of a user's loop whose end depends on the data.
const OPEN_ITERATIONS: f64 = 16384.0;

/// The iterations of one of our own such loops, which is a bisection.
const OWN_ITERATIONS: f64 = 64.0;

/// The cost of one element of a launch, or of one work-item if the body lays out its own work.
pub fn of_element(ir: &KernelIr, launch: &Launch<'_>) -> f64 {
    if let Pattern::Sort(_) = ir.pattern {
        return SORTED;
    }
    if let Pattern::Product(product) = &ir.pattern {
        // An element is a term, whose factors mostly come from local memory.
        let each = if product.fields().0 == Prim::F64 { 16.0 } else { 2.0 };
        return each * product.parts().len() as f64;
    }
    let in_memory = ir.streams.iter().filter(|&&stream| stream != Stream::Position);
    let words: usize = in_memory.map(|stream| stream.dtype().size().div_ceil(4)).sum();
    let combine = ir.reducer().map_or(0.0, |reducer| of_function(ir, &reducer.combine, launch));
    let combines = combine * ir.combinations() as f64;
    let functions: f64 = ir.functions().map(|function| of_function(ir, function, launch)).sum();
    let schedule = match &ir.pattern {
        Pattern::Transforms(all) => TRANSFORMED * all.inputs.len() as f64,
        Pattern::ScatterAdd(_) => ATOMIC,
        _ => 8.0,
    };
    // Finding an element's place takes a division an axis.
    let axes = launch.geometry.rank() as f64;
    STREAMED * words as f64 + schedule + 4.0 * axes + combines + functions
}

/// Both sides of a branch count, since work-items that run together may take different ones.
fn of_function(ir: &KernelIr, function: &Function, launch: &Launch<'_>) -> f64 {
    let weight = |inst| weight(function, inst);
    if !function.has_loop() {
        return function.code.iter().map(weight).sum();
    }
    let iterations = iterations::of_loops(function, Ranges::new(ir, function, launch));
    let assumed = if function.has(Op::uses_fault_log) { OPEN_ITERATIONS } else { OWN_ITERATIONS };
    // How often the current scope runs, and each one around it.
    let (mut times, mut outer, mut cost) = (1.0, Vec::new(), 0.0);
    for (at, inst) in function.code.iter().enumerate() {
        match inst.op {
            Op::Open(scope) => {
                outer.push(times);
                if scope == Scope::Loop {
                    times *=
                        if iterations[at].is_finite() { iterations[at].max(1.0) } else { assumed };
                }
            }
            Op::End => times = outer.pop().unwrap_or(1.0),
            _ if !inst.op.is_leaf() => cost += times * weight(inst),
            _ => {}
        }
    }
    cost
}

fn weight(function: &Function, inst: &Inst) -> f64 {
    let arithmetic = match inst.op {
        op if op.is_leaf() => return 0.0,
        Op::Variable { .. } | Op::Get | Op::Set | Op::Open(_) | Op::End => return 0.0,
        Op::Load(_) | Op::Fetch(_) | Op::Store(_) => return 4.0 * STREAMED,
        Op::Group(GroupOp::Peek(_)) => return STREAMED,
        op if op.is_atomic() => return ATOMIC,
        Op::Random(_) => return 128.0,
        Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::Div | BinaryOp::Rem) | Op::Powi => 32.0,
        Op::Unary(op) if op.max_ulp() > 0 => 64.0,
        Op::Binary(op) if op.max_ulp() > 0 => 64.0,
        _ => 1.0,
    };
    // A card for displays has few units for `f64`.
    let is_double = inst.ty == Prim::F64 || inst.args.iter().any(|&a| function.ty(a) == Prim::F64);
    if is_double { 16.0 * arithmetic } else { arithmetic }
}
