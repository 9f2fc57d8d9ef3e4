//! Compiles a function of the IR to a register program.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{Function, KernelIr, Op, TableField};

use crate::ops::{self, Loop};
use crate::registers::LANES;
use crate::tables::Column;

/// One instruction. Its operands are slots, and a slot is a value's number in the function.
pub struct Step {
    pub action: Action,
    pub result: usize,
    /// Those that the action does not take repeat the result.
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
        let mut uses = vec![0; code.len()];
        for (at, inst) in code.iter().enumerate() {
            let varies = inst.op.is_effect() || matches!(inst.op, Op::Arg(_));
            invariant[at] = !varies && inst.args.iter().all(|arg| invariant[arg.0]);
            inst.args.iter().for_each(|arg| uses[arg.0] += 1);
        }
        function.results.iter().for_each(|result| uses[result.0] += 1);
        let mut steps: Vec<Option<Step>> =
            (0..code.len()).map(|at| step(kernel, function, at)).collect();
        pair_up(function, &mut steps, |at| uses[at] == 1 && !invariant[at]);

        let mut last_use = vec![0; code.len()];
        for step in steps.iter().flatten() {
            step.operands().for_each(|arg| last_use[arg] = step.result);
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
        for (at, (inst, step)) in code.iter().zip(steps).enumerate() {
            if computed(at) && step.is_none() {
                // It has become part of a later step, and its slot is never used.
                routine.homes.push(0);
                continue;
            }
            let reused = if computed(at) { free.pop() } else { None };
            routine.homes.push(reused.unwrap_or(routine.registers));
            routine.registers += usize::from(reused.is_none());
            for arg in step.iter().flat_map(Step::operands) {
                if computed(arg) && last_use[arg] == at {
                    free.push(routine.homes[arg]);
                    last_use[arg] = 0;
                }
            }
            if let Op::Arg(arg) = inst.op {
                routine.args[arg] = Some(at);
            } else if invariant[at] {
                routine.prologue.extend(step);
            } else {
                routine.steps.extend(step);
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

    /// The length of a block. Memory idles between blocks, so a routine that does little but
    /// wait for it takes long ones.
    pub fn lanes(&self) -> usize {
        if self.cost <= 4 { 4 * LANES } else { LANES }
    }
}

impl Step {
    fn operands(&self) -> impl Iterator<Item = usize> {
        self.args.into_iter().filter(|&arg| arg != self.result)
    }
}

/// Merges a step into the one that uses its result, where one loop can do both. `is_private`
/// says whether a value is computed for that use alone.
fn pair_up(function: &Function, steps: &mut [Option<Step>], is_private: impl Fn(usize) -> bool) {
    let mut is_pair = vec![false; steps.len()];
    for (at, outer) in function.code.iter().enumerate() {
        let Op::Binary(outer_op) = outer.op else { continue };
        for side in [0, 1] {
            let (first, other) = (outer.args[side].0, outer.args[1 - side].0);
            let inner = &function.code[first];
            if let Op::Binary(inner_op) = inner.op
                && is_private(first)
                && !is_pair[first]
                && let Some(lanes) = ops::pair(inner_op, outer_op, side == 1, outer.ty)
            {
                let (action, args) =
                    (Action::Lanes(lanes), [inner.args[0].0, inner.args[1].0, other]);
                (steps[first], is_pair[at]) = (None, true);
                steps[at] = Some(Step { action, result: at, args, ty: outer.ty });
                break;
            }
        }
    }
}

fn step(kernel: &KernelIr, function: &Function, at: usize) -> Option<Step> {
    let inst = &function.code[at];
    let args = [0, 1, 2].map(|i| inst.args.get(i).map_or(at, |arg| arg.0));
    let column = |TableField { table, field }| {
        let dtype = kernel.tables[table].dtype;
        Column { table, offset: dtype.fields()[field].offset, element_size: dtype.size() }
    };
    let first = function.code[args[0]].ty;
    let action = match inst.op {
        Op::Arg(_) => return None,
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
    Some(Step { action, result: at, args, ty })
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
