//! Chooses the values that are printed inside the expression that uses them, so that a kernel
//! reads as a person would write it.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Function, GroupOp, Inst, Op, Scope};

/// For each instruction, whether its value needs no declaration. One with a name always has one.
pub fn nested_values(function: &Function) -> Vec<bool> {
    let (code, uses) = (&function.code, function.use_counts());
    let mut is_nested = vec![true; code.len()];
    function.names.iter().for_each(|(value, _)| is_nested[value.0] = false);
    // For each value, the last statement whose text needs it.
    let mut needed_by = vec![0; code.len()];
    for (at, inst) in code.iter().enumerate().rev() {
        // A loop's end and step are computed anew in each iteration.
        let mut until_needed = code[at..=needed_by[at].max(at)].iter().skip(1);
        let is_loop = |op| matches!(op, Op::Open(scope) if Scope::is_loop(scope));
        let ends_here = |later: &Inst| std::ptr::eq(later, &code[needed_by[at]]);
        let keeps_value = match inst.op {
            Op::Get => !until_needed.any(|later| {
                let is_set = later.op == Op::Set && later.args[0] == inst.args[0];
                is_loop(later.op) || (is_set && !ends_here(later))
            }),
            Op::Group(GroupOp::Read(_)) => !until_needed.any(|later| {
                let is_flow = matches!(later.op, Op::Open(_) | Op::Else | Op::End | Op::Exit);
                is_loop(later.op) || (!ends_here(later) && (is_flow || later.op.is_effect()))
            }),
            // C computes with short integers as `int`, and so needs the declaration's conversion.
            op => op.is_pure() && (inst.ty.size() >= 4 || inst.ty == Prim::Bool),
        };
        is_nested[at] &= keeps_value && (uses[at] == 1 || inst.op == Op::Get);
        for arg in &inst.args {
            let statement = if is_nested[at] { needed_by[at] } else { at };
            needed_by[arg.0] = needed_by[arg.0].max(statement);
            // `min` and `max` are overloaded, and a comparison in C has the type `int`.
            let is_overloaded = matches!(inst.op, Op::Binary(BinaryOp::Min | BinaryOp::Max));
            is_nested[arg.0] &= !(is_overloaded && inst.ty.size() < 4);
        }
    }
    is_nested
}

/// How tightly the outermost operator of an expression binds, from the tightest on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    /// A name, a call or a cast.
    Operand,
    Product,
    Sum,
    /// Any other operator. As an operand it is always in brackets, whatever C's rules allow.
    Loose,
}

impl Binding {
    /// The binding of an operator, and the loosest that its operands may have without brackets.
    pub fn of(op: BinaryOp) -> (Binding, [Binding; 2]) {
        use Binding::*;
        match op {
            BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem => (Product, [Product, Operand]),
            BinaryOp::Add | BinaryOp::Sub => (Sum, [Sum, Product]),
            op if op.is_comparison() => (Loose, [Sum, Sum]),
            _ => (Loose, [Operand, Operand]),
        }
    }
}
