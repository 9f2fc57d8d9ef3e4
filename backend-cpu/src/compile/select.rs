//! Chooses the step that carries out each instruction.

use clarray_core::ir::{BinaryOp, Function, KernelIr, Op, Scope, TableField, UnaryOp};

use super::{Action, Flow, Step};
use crate::ops;
use crate::tables::Column;

/// A step for each instruction that needs one. Jumps name instructions.
pub fn steps(
    kernel: &KernelIr,
    function: &Function,
    invariant: &[bool],
    uses: &[usize],
) -> Vec<Option<Step>> {
    let (code, scopes) = (&function.code, function.scopes());
    // For an opening or an `Else`, where its branch ends. For an opening, also its depth.
    let (mut ends, mut depths) = (vec![0; code.len()], vec![0; code.len()]);
    let mut branches = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        if let Some(branch) = branches.pop_if(|_| matches!(inst.op, Op::Else | Op::End)) {
            ends[branch] = at;
        }
        depths[at] = branches.len();
        branches.extend(matches!(inst.op, Op::Open(_) | Op::Else).then_some(at));
    }

    let step = |at: usize| {
        let inst = &code[at];
        let opening = || scopes[at].expect("the IR is verified");
        let (operands, flow) = match inst.op {
            Op::Open(scope) => {
                (&inst.args[..], Flow::Open { is_if: scope == Scope::If, end: ends[at] })
            }
            Op::Else => (&code[opening()].args[..], Flow::Else { end: ends[at] }),
            Op::End => {
                let is_loop = code[opening()].op == Op::Open(Scope::Loop);
                (&[][..], Flow::End { again: is_loop.then(|| opening() + 1) })
            }
            Op::Exit => (&inst.args[1..], Flow::Exit { depth: depths[inst.args[0].0], when: true }),
            _ => {
                let args: Vec<usize> = inst.args.iter().map(|arg| arg.0).collect();
                return Some(new_step(function, action(kernel, function, at)?, at, &args));
            }
        };
        let operands: Vec<usize> = operands.iter().map(|arg| arg.0).collect();
        Some(new_step(function, Action::Flow(flow), at, &operands))
    };
    let mut steps: Vec<Option<Step>> = (0..code.len()).map(step).collect();
    let is_private = |first: usize, user: usize| {
        uses[first] == 1 && !invariant[first] && scopes[first] == scopes[user]
    };
    invert_exits(function, &mut steps, is_private);
    count_in_place(function, &mut steps, &scopes, is_private);
    skip_reinterpretations(function, &mut steps);
    let mut is_kept = vec![false; code.len()];
    let keepers = code.iter().filter(|inst| !inst.op.is_pure()).flat_map(|inst| &inst.args);
    keepers.chain(&function.results).for_each(|value| is_kept[value.0] = true);
    let mut is_in_loop = vec![false; code.len()];
    for (at, step) in steps.iter_mut().enumerate() {
        is_in_loop[at] = scopes[at]
            .is_some_and(|scope| is_in_loop[scope] || code[scope].op == Op::Open(Scope::Loop));
        step.iter_mut().for_each(|step| {
            (step.is_only_read, step.is_outside_loops) = (!is_kept[at], !is_in_loop[at])
        });
    }
    steps
}

fn new_step(function: &Function, action: Action, at: usize, operands: &[usize]) -> Step {
    let args = [0, 1, 2].map(|i| operands.get(i).copied().unwrap_or(at));
    let ty = |at: usize| function.code[at].ty;
    let sizes = [at, args[0], args[1], args[2]].map(|slot| ty(slot).size() as u8);
    let (op, from) = (function.code[at].op, ty(args[0]));
    let ty = if op.has_value() || matches!(op, Op::Variable { .. }) { ty(at) } else { ty(args[1]) };
    Step {
        action,
        result: at,
        args,
        sizes,
        ty,
        op,
        from,
        is_only_read: false,
        is_outside_loops: false,
        registers: [0; 4],
    }
}

/// Makes an exit test the operand of a `Not`, and not its result.
fn invert_exits(
    function: &Function,
    steps: &mut [Option<Step>],
    is_private: impl Fn(usize, usize) -> bool,
) {
    for at in 0..steps.len() {
        if let Some(Step { action: Action::Flow(Flow::Exit { depth, .. }), args, .. }) = steps[at]
            && function.code[args[0]].op == Op::Unary(UnaryOp::Not)
            && is_private(args[0], at)
        {
            let exit = Action::Flow(Flow::Exit { depth, when: false });
            steps[at] = Some(new_step(function, exit, at, &[function.code[args[0]].args[0].0]));
            steps[args[0]] = None;
        }
    }
}

/// Has the steps that read some bits as another type of integer read them where they are.
fn skip_reinterpretations(function: &Function, steps: &mut [Option<Step>]) {
    let code = &function.code;
    // A result needs a register of its own, and a variable may take one over.
    let mut is_needed = vec![false; code.len()];
    let variables = code.iter().filter(|inst| matches!(inst.op, Op::Variable { .. }));
    variables
        .flat_map(|inst| &inst.args)
        .chain(&function.results)
        .for_each(|value| is_needed[value.0] = true);
    let mut slots = Vec::from_iter(0..code.len());
    for (at, inst) in code.iter().enumerate() {
        let Some(step) = &mut steps[at] else { continue };
        step.args = step.args.map(|arg| slots[arg]);
        let source = &code[step.args[0]];
        let keeps_bits = match inst.op {
            Op::Cast(to) => source.ty.is_integer() && source.ty.size() == to.size(),
            op => matches!(op, Op::Bitcast(_)),
        };
        // What is loaded may be left in its table, where only some steps can read it.
        if keeps_bits && inst.ty.is_integer() && !is_needed[at] && !matches!(source.op, Op::Load(_))
        {
            (slots[at], steps[at]) = (step.args[0], None);
        }
    }
}

/// Makes one step of an assignment such as `n += 1` to an integer.
fn count_in_place(
    function: &Function,
    steps: &mut [Option<Step>],
    scopes: &[Option<usize>],
    is_private: impl Fn(usize, usize) -> bool,
) {
    let code = &function.code;
    let mut last_set = vec![0; code.len()];
    for (at, set) in code.iter().enumerate().filter(|(_, inst)| inst.op == Op::Set) {
        let (variable, sum) = (set.args[0].0, set.args[1].0);
        let since = std::mem::replace(&mut last_set[variable], at);
        let is_current = |get: usize| {
            let reads = code[get].op == Op::Get && code[get].args[0].0 == variable;
            reads && since < get && scopes[get] == scopes[at]
        };
        if let Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)) = code[sum].op
            && !code[sum].ty.is_float()
            && is_private(sum, at)
            && is_current(code[sum].args[0].0)
        {
            let count = Action::Count { down: op == BinaryOp::Sub };
            steps[at] = Some(new_step(function, count, at, &[variable, code[sum].args[1].0]));
            steps[sum] = None;
        }
    }
}

fn action(kernel: &KernelIr, function: &Function, at: usize) -> Option<Action> {
    let inst = &function.code[at];
    let column = |TableField { table, field }| {
        let dtype = kernel.tables[table].dtype;
        Column { table, offset: dtype.fields()[field].offset, element_size: dtype.size() }
    };
    let first = inst.args.first().map_or(inst.ty, |&arg| function.ty(arg));
    Some(match inst.op {
        Op::Const(literal) => Action::Const(literal),
        Op::Uniform(uniform) => Action::Uniform(uniform),
        Op::Load(field) => Action::Load(column(field)),
        Op::Fetch(field) => Action::Fetch(column(field)),
        Op::Store(field) => Action::Store(column(field)),
        Op::Atomic(op, field) => Action::Atomic(op, column(field)),
        Op::CompareAndSwap(field) => Action::CompareAndSwap(column(field)),
        Op::Fault(fault) => Action::Fault(fault),
        Op::Faulted => Action::Faulted,
        Op::Set => Action::Set,
        Op::Unary(op) => Action::Lanes(ops::unary(op, first)),
        Op::Binary(op) => Action::Lanes(ops::binary(op, first)),
        Op::MulAdd => Action::Lanes(ops::mul_add(first)),
        Op::Powi => Action::Lanes(ops::powi(first)),
        Op::Select => Action::Lanes(ops::select(inst.ty)),
        Op::Random(ty) => Action::Lanes(ops::random(ty)),
        Op::Cast(to) => Action::Lanes(ops::cast(first, to)),
        Op::Bitcast(_) | Op::Variable { .. } | Op::Get => Action::Lanes(ops::copy(inst.ty)),
        Op::Group(_) => unreachable!("this backend has no work-groups"),
        Op::Arg(_) | Op::Open(_) | Op::Else | Op::End | Op::Exit => return None,
    })
}
