//! Gives each value a register, and lets values share one where they can.

use clarray_core::ir::{Function, Op, Scope};

use super::Step;

/// The register of each slot, and the number of registers. A step that only copies a value is
/// removed if its result can stay in the register that it copies.
pub fn registers(
    function: &Function,
    steps: &mut [Option<Step>],
    invariant: &[bool],
) -> (Vec<usize>, usize) {
    let (code, scopes) = (&function.code, function.scopes());
    // The rest are filled before the steps run, so they keep a register to themselves.
    let computed = |at: usize| !invariant[at] && !matches!(code[at].op, Op::Arg(_));
    let mut last_use = last_uses(function, steps);

    let mut sets = vec![Vec::new(); code.len()];
    for (at, inst) in code.iter().enumerate().filter(|(_, inst)| inst.op == Op::Set) {
        sets[inst.args[0].0].push(at);
    }
    // The first assignment to a variable after an instruction.
    let next_set = |variable: usize, at: usize| {
        let sets = &sets[variable];
        sets.get(sets.partition_point(|&set| set < at)).copied()
    };
    let mut owners: Vec<usize> = (0..code.len()).collect();
    let mut is_taken = vec![false; code.len()];
    for (at, inst) in code.iter().enumerate() {
        let Some(source) = inst.args.first().map(|arg| arg.0) else { continue };
        let shares = match inst.op {
            Op::Get => next_set(source, at).is_none_or(|set| set > last_use[at]),
            // One variable can take over a register that nothing needs once it has changed.
            Op::Variable { .. } => {
                computed(source)
                    && code[source].op != Op::Get
                    && scopes[source] == scopes[at]
                    && !function.results.contains(&inst.args[0])
                    && next_set(at, at).is_none_or(|set| set > last_use[source])
                    && !std::mem::replace(&mut is_taken[source], true)
            }
            _ => false,
        };
        if shares {
            (steps[at], owners[at]) = (None, owners[source]);
            last_use[owners[at]] = last_use[owners[at]].max(last_use[at]);
        }
    }

    let mut expiring = vec![Vec::new(); code.len()];
    let (mut homes, mut free, mut count) = (Vec::with_capacity(code.len()), Vec::new(), 0);
    for (at, inst) in code.iter().enumerate() {
        let is_written =
            inst.op.has_value() || matches!(inst.op, Op::Variable { .. } | Op::Open(_));
        if owners[at] != at {
            homes.push(homes[owners[at]]);
        } else if computed(at) && !(is_written && steps[at].is_some()) {
            // It has no result, or has become part of a later step.
            homes.push(0);
        } else {
            let reused = if computed(at) { free.pop() } else { None };
            homes.push(reused.unwrap_or(count));
            count += usize::from(reused.is_none());
            if let Some(expiring) = expiring.get_mut(last_use[at]).filter(|_| computed(at)) {
                expiring.push(homes[at]);
            }
        }
        free.append(&mut expiring[at]);
    }
    (homes, count.max(1))
}

/// For each slot, the last instruction at which its register is needed.
fn last_uses(function: &Function, steps: &[Option<Step>]) -> Vec<usize> {
    let (code, scopes) = (&function.code, function.scopes());
    let mut last_use: Vec<usize> = (0..code.len()).collect();
    for (at, inst) in code.iter().enumerate() {
        if let (Op::End, Some(opening)) = (inst.op, scopes[at]) {
            last_use[opening] = at;
        }
    }
    let mut loops: Vec<usize> = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        loops.pop_if(|opening| last_use[*opening] == at);
        if let Some(chain) = step.as_ref().and_then(Step::chain) {
            chain.outputs.iter().for_each(|&output| last_use[output] = last_use[output].max(at));
        }
        for operand in step.as_ref().map_or_else(Vec::new, Step::operands) {
            // What a loop takes from outside, it needs again on its next iteration.
            let outermost = loops.get(loops.partition_point(|&opening| opening < operand));
            last_use[operand] = last_use[operand].max(outermost.map_or(at, |&l| last_use[l]));
        }
        loops.extend((code[at].op == Op::Open(Scope::Loop)).then_some(at));
    }
    function.results.iter().for_each(|result| last_use[result.0] = usize::MAX);
    last_use
}
