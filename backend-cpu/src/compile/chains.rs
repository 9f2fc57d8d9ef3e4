//! Gathers the float operations of a function into chains, each of which is one step.

use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, Inst, Op};

use super::links::{Members, Uses, operations};
use super::step::{Action, Step};
use crate::ops::Operation;

/// The most instructions of a chain, and the most values of other steps that it keeps alive.
const LONGEST: usize = 256;
const MOST_AWAITED: usize = 8;

/// Replaces the steps of the instructions that chains take. It says for each value whether no other step reads it.
pub fn link(function: &Function, steps: &mut [Option<Step>], invariant: &[bool]) -> Vec<bool> {
    let (code, chains) = (&function.code, divide(&function.code, invariant));
    let mut owners = vec![None; code.len()];
    for (number, (_, members)) in chains.iter().enumerate() {
        members.iter().for_each(|&at| owners[at] = Some(number));
    }
    let (mut is_chained, mut uses) = (vec![true; code.len()], vec![Uses::default(); code.len()]);
    for (at, inst) in code.iter().enumerate() {
        for arg in &inst.args {
            is_chained[arg.0] &= owners[at].is_some();
            uses[arg.0].count += 1;
            uses[arg.0].is_outside |= owners[at] != owners[arg.0];
        }
    }
    function.results.iter().for_each(|result| uses[result.0].is_outside = true);
    for (ty, members) in &chains {
        let (&last, others) = members.split_last().expect("a chain is not empty");
        uses[last].is_outside = true;
        let mut chain = Members { code, members, uses: &uses }.compile(*ty, invariant);
        for &at in others {
            let step = steps[at].take().filter(|_| uses[at].is_outside);
            steps[at] = step.map(|step| Step { action: Action::Chained, args: [at; 3], ..step });
        }
        let action = &mut steps[last].as_mut().expect("it has a loop").action;
        if let ([], Action::Lanes(lanes)) = (others, &action) {
            chain.alone = chain.inputs.iter().all(|&input| !invariant[input]).then_some(*lanes);
        }
        *action = Action::Chain(Box::new(chain));
    }
    is_chained
}

/// A chain that is still growing: its floats, and its instructions.
type Open = (Prim, Vec<usize>);

/// The floats of a chain that can take an instruction.
fn floats(code: &[Inst], inst: &Inst, (ty, members): &Open) -> Option<Prim> {
    let is_member = |arg: usize| members.binary_search(&inst.args[arg].0).is_ok();
    let floats = match (operations(inst)?.0, code[inst.args[0].0].ty) {
        (Operation::Select | Operation::Count, Prim::Bool) => inst.ty,
        (Operation::And | Operation::Or, Prim::Bool) if is_member(0) && is_member(1) => *ty,
        (Operation::Count, _) => return None,
        (_, ty) => ty,
    };
    floats.is_float().then_some(floats)
}

/// A chain runs where its last instruction stands, so it ends before anything else that reads a value of it, or
/// has an effect.
fn divide(code: &[Inst], invariant: &[bool]) -> Vec<Open> {
    let (mut chains, mut open, mut awaited) = (Vec::new(), (Prim::Bool, Vec::new()), 0);
    for (at, inst) in code.iter().enumerate() {
        if open.1.len() == LONGEST || awaited >= MOST_AWAITED {
            chains.push((open.0, std::mem::take(&mut open.1)));
            awaited = 0;
        }
        let ty = floats(code, inst, &open).filter(|_| !invariant[at]);
        let is_member = |value: usize| open.1.binary_search(&value).is_ok();
        let is_awaited = |value: usize| {
            !(invariant[value]
                || is_member(value)
                || matches!(code[value].op, Op::Arg(_) | Op::Get))
        };
        let awaits = inst.args.iter().filter(|arg| is_awaited(arg.0)).count();
        let has_effect = !inst.op.is_pure() && inst.op != Op::Get;
        if ty.map_or(has_effect || inst.args.iter().any(|arg| is_member(arg.0)), |ty| ty != open.0)
        {
            chains.push((open.0, std::mem::take(&mut open.1)));
            awaited = 0;
        }
        if let Some(ty) = ty {
            (open.0, awaited) = (ty, awaited + awaits);
            open.1.push(at);
        }
    }
    chains.push(open);
    // A plain loop packs the results of a comparison more quickly.
    chains.retain(|(_, members)| {
        members.len() > 1 || members.iter().any(|&at| code[at].ty != Prim::Bool)
    });
    chains
}
