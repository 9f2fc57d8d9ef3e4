//! Compiles a function of the IR to a register program.

mod allocate;
mod invariants;
mod select;
mod step;

use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, KernelIr, Op};

use crate::registers::{LANES, MOST_LANES};
pub use step::{Action, Flow, Step};

pub struct Routine {
    /// The steps that are the same for every element, and so run once a task.
    pub prologue: Vec<Step>,
    pub steps: Vec<Step>,
    /// The register that each slot starts at. No step's result shares one with its operands.
    pub homes: Vec<usize>,
    pub registers: usize,
    /// The slot of each argument that is used.
    pub args: Vec<Option<usize>>,
    pub arg_types: Vec<Prim>,
    pub results: Vec<Output>,
    /// Roughly the time of an element, in cheap operations.
    pub cost: usize,
    pub has_scopes: bool,
    pub has_loop: bool,
    /// Whether it reads tables in a loop or several times, and so gains from values that need no lanes.
    pub walks_tables: bool,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub slot: usize,
    pub size: usize,
    /// Whether a step computes it for this result alone, and so can write it anywhere.
    pub movable: bool,
}

impl Routine {
    /// The argument that a result is, if the routine computes nothing.
    pub fn argument_of(&self, result: usize) -> Option<usize> {
        let slot = self.results.get(result).filter(|_| self.steps.is_empty())?.slot;
        self.args.iter().position(|&arg| arg == Some(slot))
    }

    pub fn new(kernel: &KernelIr, function: &Function) -> Routine {
        let hoisted = function.has_loop().then(|| invariants::hoisted(function));
        let function = hoisted.as_ref().unwrap_or(function);
        let code = &function.code;
        let mut invariant = vec![false; code.len()];
        for (at, inst) in code.iter().enumerate() {
            let varies = !inst.op.is_pure() || matches!(inst.op, Op::Arg(_));
            invariant[at] = !varies && inst.args.iter().all(|arg| invariant[arg.0]);
        }
        let mut steps = select::steps(kernel, function, &invariant);
        let (homes, registers) = allocate::registers(function, &mut steps, &invariant);

        let mut routine = Routine {
            prologue: Vec::new(),
            steps: Vec::new(),
            homes,
            registers,
            args: vec![None; function.args.len()],
            arg_types: function.args.clone(),
            results: Vec::new(),
            cost: 1,
            has_scopes: function.has(|op| op == Op::End),
            has_loop: function.has_loop(),
            walks_tables: function
                .code
                .iter()
                .filter(|inst| matches!(inst.op, Op::Load(_) | Op::Fetch(_)))
                .count()
                >= if function.has_loop() { 1 } else { 3 },
        };
        for (i, result) in function.results.iter().enumerate() {
            let is_computed = steps[result.0].is_some() && !invariant[result.0];
            routine.results.push(Output {
                slot: result.0,
                size: function.ty(*result).size(),
                movable: is_computed && !function.results[..i].contains(result),
            });
        }
        // So far a jump holds the number of an instruction, which must become that of a step.
        let mut numbers = Vec::with_capacity(code.len());
        for (at, (inst, step)) in code.iter().zip(steps).enumerate() {
            numbers.push(routine.steps.len());
            if let Op::Arg(arg) = inst.op {
                routine.args[arg] = Some(at);
            } else if invariant[at] {
                routine.prologue.extend(step);
            } else if let Some(step) = step {
                routine.steps.push(step);
                routine.cost += inst.op.cost();
            }
        }
        for step in &mut routine.steps {
            let [a, b, c] = step
                .args
                .map(|arg| if arg == step.result { registers } else { routine.homes[arg] });
            step.registers = [routine.homes[step.result], a, b, c];
            if let Action::Flow(
                Flow::Open { end: to, .. } | Flow::Else { end: to } | Flow::End { again: Some(to) },
            ) = &mut step.action
            {
                *to = numbers[*to];
            }
        }
        routine
    }

    /// The length of a block. Memory idles between blocks, so a routine that does little but
    /// wait for it takes long ones. In a loop, every lane waits for the slowest of its block.
    pub fn lanes(&self) -> usize {
        match self.cost {
            _ if self.has_loop && !self.walks_tables => LANES / 2,
            ..=4 => MOST_LANES,
            _ => LANES,
        }
    }
}
