//! Compiles a function of the IR to a register program.

mod allocate;
mod chains;
mod invariants;
mod links;
mod select;
mod step;

use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, KernelIr, Op, Value};

use crate::registers::{LANES, MOST_LANES};
pub use step::{Action, Chain, Flow, Operand, Step};

pub struct Routine {
    /// The steps that are the same for every element, and so run once a task.
    pub prologue: Vec<Step>,
    pub steps: Vec<Step>,
    /// The register that each slot starts at. No step's result shares one with its operands.
    pub homes: Vec<usize>,
    pub registers: usize,
    /// The registers from here on are for the strips of chains.
    pub first_strip: usize,
    /// The slot of each argument that is used.
    pub args: Vec<Option<usize>>,
    pub arg_types: Vec<Prim>,
    pub results: Vec<Output>,
    /// For each slot, whether only chains read it, and can find it wherever it lies.
    pub can_spread: Vec<bool>,
    /// Roughly the time of an element, in cheap operations.
    pub cost: usize,
    /// The length of a block.
    pub lanes: usize,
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
    /// Whether a chain does, and no step reads it.
    pub can_spread: bool,
    /// Whether nothing is computed after it.
    pub is_last: bool,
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
        let mut uses = vec![0; code.len()];
        let all = code.iter().flat_map(|inst| &inst.args).chain(&function.results);
        all.for_each(|value| uses[value.0] += 1);
        let mut steps = select::steps(kernel, function, &invariant, &uses);
        let can_spread = chains::link(function, &mut steps, &invariant);
        let (homes, first_strip) = allocate::registers(function, &mut steps, &invariant);
        let strips = steps.iter().flatten().filter_map(|step| Some(step.chain()?.strips)).max();
        let registers = first_strip + strips.unwrap_or(0);

        let mut routine = Routine {
            prologue: Vec::new(),
            steps: Vec::new(),
            homes,
            registers,
            first_strip,
            args: vec![None; function.args.len()],
            arg_types: function.args.clone(),
            results: Vec::new(),
            can_spread,
            cost: 1,
            lanes: 0,
            has_scopes: function.has(|op| op == Op::End),
            has_loop: function.has_loop(),
            walks_tables: function
                .code
                .iter()
                .filter(|inst| matches!(inst.op, Op::Load(_) | Op::Fetch(_)))
                .count()
                >= if function.has_loop() { 1 } else { 3 },
        };
        let is_straight = !routine.has_scopes && !routine.walks_tables;
        routine.can_spread.iter_mut().for_each(|can| *can &= is_straight);
        routine.results = outputs(function, &steps, &invariant, &uses, is_straight);
        function.results.iter().for_each(|result| routine.can_spread[result.0] = false);
        // So far a jump holds the number of an instruction, which must become that of a step.
        let mut numbers = Vec::with_capacity(code.len());
        for (at, (inst, step)) in code.iter().zip(steps).enumerate() {
            numbers.push(routine.steps.len());
            if let Op::Arg(arg) = inst.op {
                routine.args[arg] = Some(at);
            } else if invariant[at] {
                routine.prologue.extend(step);
            } else {
                routine.cost +=
                    if step.is_some() || inst.op.is_pure() { inst.op.cost() } else { 0 };
                routine.cost -=
                    step.as_ref().and_then(Step::chain).map_or(0, |chain| chain.len / 2);
                routine.steps.extend(step.filter(|step| !matches!(step.action, Action::Chained)));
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
        routine.lanes = routine.best_lanes();
        routine
    }

    /// Whether each result is one that a step can write anywhere.
    pub fn computes_every_result(&self) -> bool {
        let is_movable = |slot| self.results.iter().any(|it| it.slot == slot && it.movable);
        self.results.iter().all(|result| is_movable(result.slot))
    }

    /// Memory idles between blocks, so a routine that does little but
    /// wait for it takes long ones. In a loop, every lane waits for the slowest of its block.
    fn best_lanes(&self) -> usize {
        match self.cost {
            _ if self.has_loop && !self.walks_tables => LANES / 2,
            ..=4 => MOST_LANES,
            // Little of a chain goes through the registers.
            cost if !self.walks_tables
                && cost >= 2 * self.steps.len()
                && self.steps.iter().all(|step| step.op.cost() <= 1) =>
            {
                2 * LANES
            }
            _ => LANES,
        }
    }
}

fn outputs(
    function: &Function,
    steps: &[Option<Step>],
    invariant: &[bool],
    uses: &[usize],
    is_straight: bool,
) -> Vec<Output> {
    let last = steps.iter().rposition(Option::is_some);
    let output = |(number, &result): (usize, &Value)| {
        let (slot, ty) = (result.0, function.ty(result));
        let is_chained =
            matches!(steps[slot], Some(Step { action: Action::Chain(_) | Action::Chained, .. }));
        Output {
            slot,
            size: ty.size(),
            movable: steps[slot].is_some()
                && !invariant[slot]
                && !function.results[..number].contains(&result),
            can_spread: is_straight && is_chained && ty.is_float() && uses[slot] == 1,
            is_last: last == Some(slot),
        }
    };
    function.results.iter().enumerate().map(output).collect()
}
