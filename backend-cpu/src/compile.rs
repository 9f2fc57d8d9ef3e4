//! Compiles a function of the IR to a register program.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{Function, KernelIr, Op, TableField};

use crate::ops::{self, Loop};
use crate::tables::Column;

/// One instruction. Its operands are slots, and a slot is a value's number in the function.
pub struct Step {
    pub action: Action,
    pub result: usize,
    pub args: [usize; 3],
    /// The type of the result, or for an effect that of its second operand.
    pub ty: Prim,
}

pub enum Action {
    /// A SIMD loop over the lanes.
    Lanes(Loop),
    Const(Literal),
    Uniform(usize),
    Load(Column),
    Store(Column),
    Fault,
}

pub struct Routine {
    /// The steps that are the same for every element, and so run once a task.
    pub prologue: Vec<Step>,
    pub steps: Vec<Step>,
    /// The register that each slot starts at. No step's result shares one with its operands.
    pub homes: Vec<usize>,
    pub registers: usize,
    /// The slot of each argument that is used.
    pub args: Vec<Option<usize>>,
    pub results: Vec<Output>,
    /// Roughly the time of an element, in cheap operations.
    pub cost: usize,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub slot: usize,
    pub size: usize,
    /// Whether a step computes it for this result alone, and so can write it anywhere.
    pub movable: bool,
}

impl Routine {
    pub fn new(kernel: &KernelIr, function: &Function) -> Routine {
        let code = &function.code;
        let mut invariant = vec![false; code.len()];
        let mut last_use = vec![0; code.len()];
        for (at, inst) in code.iter().enumerate() {
            let varies = inst.op.is_effect() || matches!(inst.op, Op::Arg(_));
            invariant[at] = !varies && inst.args.iter().all(|arg| invariant[arg.0]);
            inst.args.iter().for_each(|arg| last_use[arg.0] = at);
        }
        function.results.iter().for_each(|result| last_use[result.0] = usize::MAX);
        // The rest are filled before the steps run, so they keep a register to themselves.
        let computed = |at: usize| !invariant[at] && !matches!(code[at].op, Op::Arg(_));

        let mut routine = Routine {
            prologue: Vec::new(),
            steps: Vec::new(),
            homes: Vec::new(),
            registers: 0,
            args: vec![None; function.args.len()],
            results: Vec::new(),
            cost: 1,
        };
        let mut free = Vec::new();
        for (at, inst) in code.iter().enumerate() {
            let reused = if computed(at) { free.pop() } else { None };
            routine.homes.push(reused.unwrap_or(routine.registers));
            routine.registers += usize::from(reused.is_none());
            for arg in &inst.args {
                if computed(arg.0) && last_use[arg.0] == at {
                    free.push(routine.homes[arg.0]);
                    last_use[arg.0] = 0;
                }
            }
            if let Op::Arg(arg) = inst.op {
                routine.args[arg] = Some(at);
            } else if invariant[at] {
                routine.prologue.push(step(kernel, function, at));
            } else {
                routine.steps.push(step(kernel, function, at));
                routine.cost += cost(inst.op);
            }
        }
        for (i, result) in function.results.iter().enumerate() {
            let movable = computed(result.0) && !function.results[..i].contains(result);
            routine.results.push(Output {
                slot: result.0,
                size: function.ty(*result).size(),
                movable,
            });
        }
        routine
    }
}

fn step(kernel: &KernelIr, function: &Function, at: usize) -> Step {
    let inst = &function.code[at];
    let args = [0, 1, 2].map(|i| inst.args.get(i).map_or(at, |arg| arg.0));
    let column = |TableField { table, field }| {
        let dtype = kernel.tables[table].dtype;
        Column { table, offset: dtype.fields()[field].offset, element_size: dtype.size() }
    };
    let first = function.code[args[0]].ty;
    let action = match inst.op {
        Op::Arg(_) => unreachable!("an argument is no step"),
        Op::Const(literal) => Action::Const(literal),
        Op::Uniform(uniform) => Action::Uniform(uniform),
        Op::Load(field) => Action::Load(column(field)),
        Op::Store(field) => Action::Store(column(field)),
        Op::Fault => Action::Fault,
        Op::Unary(op) => Action::Lanes(ops::unary(op, first)),
        Op::Binary(op) => Action::Lanes(ops::binary(op, first)),
        Op::MulAdd => Action::Lanes(ops::mul_add(first)),
        Op::Powi => Action::Lanes(ops::powi(first)),
        Op::Select => Action::Lanes(ops::select(inst.ty)),
        Op::Cast(to) => Action::Lanes(ops::cast(first, to)),
        Op::Bitcast(to) => Action::Lanes(ops::copy(to)),
    };
    let ty = if inst.op.is_effect() { function.code[args[1]].ty } else { inst.ty };
    Step { action, result: at, args, ty }
}

/// Roughly the time of an operation, in cheap ones.
fn cost(op: Op) -> usize {
    match op {
        Op::Unary(op) if op.driver_ulp() > 0 => 10,
        Op::Binary(op) if op.driver_ulp() > 0 => 30,
        Op::Load(_) | Op::Store(_) => 10,
        _ => 1,
    }
}
