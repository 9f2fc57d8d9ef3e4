//! Gathers the float operations of a function into chains, each of which is one step.

use std::mem::take;

use clarray_core::dtype::Prim;
use clarray_core::ir::{Function, Op};

use super::links::{Members, Uses, operations};
use super::step::{Action, Step};
use crate::ops::Operation;

/// The most instructions of a chain, and the most values of other steps that it keeps alive.
const LONGEST: usize = 256;
const MOST_AWAITED: usize = 8;

/// Replaces the steps of the instructions that chains take. It says for each value whether no other step reads it.
pub fn link(function: &Function, steps: &mut [Option<Step>], invariant: &[bool]) -> Vec<bool> {
    let code = &function.code;
    let types = types(function, invariant);
    let chains = divide(function, &types, invariant);
    let mut owners = vec![usize::MAX; code.len()];
    for (number, members) in chains.iter().enumerate() {
        members.iter().for_each(|&at| owners[at] = number);
    }
    let (mut is_chained, mut uses) = (vec![true; code.len()], vec![Uses::default(); code.len()]);
    for (at, inst) in code.iter().enumerate() {
        for arg in &inst.args {
            is_chained[arg.0] &= types[at].is_some();
            uses[arg.0].count += 1;
            uses[arg.0].is_outside |= owners[at] != owners[arg.0];
        }
    }
    function.results.iter().for_each(|result| uses[result.0].is_outside = true);
    for members in chains {
        let last = members[members.len() - 1];
        uses[last].is_outside = true;
        let mut chain = Members { code, members: &members, uses: &uses }
            .compile(types[last].expect("it is a member"), invariant);
        let is_plain = |value: usize| !invariant[value] && code[value].ty == chain.ty;
        if let ([_], Some(Step { action: Action::Lanes(lanes), .. })) = (&members[..], &steps[last])
        {
            chain.alone = Some(*lanes)
                .filter(|_| chain.inputs.iter().all(|&it| is_plain(it)) && is_plain(last));
        }
        for &at in &members[..members.len() - 1] {
            let step = steps[at].take().filter(|_| chain.outputs.contains(&at));
            steps[at] = step.map(|step| Step { action: Action::Chained, args: [at; 3], ..step });
        }
        steps[last].as_mut().expect("the last is an output").action =
            Action::Chain(Box::new(chain));
    }
    is_chained
}

/// For each instruction that a chain can take, the floats of that chain. A `bool` is as wide as those there, so
/// what gives one and all that read it must be taken alike.
fn types(function: &Function, invariant: &[bool]) -> Vec<Option<Prim>> {
    let code = &function.code;
    let (mut types, mut neighbours) = (Vec::new(), vec![Vec::new(); code.len()]);
    let mut refused = Vec::new();
    for (at, inst) in code.iter().enumerate() {
        let first = inst.args.first().map(|arg| arg.0);
        let float = operations(inst).filter(|_| !invariant[at]).and_then(|(operation, _)| {
            match (operation, code[first?].ty) {
                (Operation::Select | Operation::Count, Prim::Bool) => Some(inst.ty),
                (Operation::And | Operation::Or, Prim::Bool) => types[first?],
                (Operation::Count, _) => None,
                (_, ty) => Some(ty),
            }
        });
        types.push(float.filter(|ty| ty.is_float()));
        for arg in inst.args.iter().filter(|arg| code[arg.0].ty == Prim::Bool) {
            neighbours[at].push(arg.0);
            neighbours[arg.0].push(at);
            refused.extend((types[at] != types[arg.0]).then_some(at));
        }
    }
    refused.extend(function.results.iter().map(|it| it.0).filter(|&at| code[at].ty == Prim::Bool));
    while let Some(at) = refused.pop() {
        types[at] = None;
        refused.append(&mut neighbours[at]);
    }
    types
}

/// The instructions of each chain. It runs where its last one stands, so it ends before anything that
/// reads a value of it, or has an effect.
fn divide(function: &Function, types: &[Option<Prim>], invariant: &[bool]) -> Vec<Vec<usize>> {
    let code = &function.code;
    let (mut chains, mut open, mut awaited) = (Vec::new(), Vec::<usize>::new(), 0);
    for (at, inst) in code.iter().enumerate() {
        let is_open = |value: usize| open.binary_search(&value).is_ok();
        let ends = match types[at] {
            None => {
                !(inst.op.is_pure() || inst.op == Op::Get)
                    || inst.args.iter().any(|arg| is_open(arg.0))
            }
            ty => {
                open.first().is_some_and(|&first| types[first] != ty)
                    || open.len() >= LONGEST
                    || awaited >= MOST_AWAITED
            }
        };
        if ends && !open.is_empty() {
            chains.push(take(&mut open));
            awaited = 0;
        }
        if types[at].is_some() {
            let is_awaited = |arg: usize| {
                !invariant[arg]
                    && types[arg].is_none()
                    && !matches!(code[arg].op, Op::Arg(_) | Op::Get)
            };
            awaited += inst.args.iter().filter(|arg| is_awaited(arg.0)).count();
            open.push(at);
        }
    }
    chains.extend((!open.is_empty()).then_some(open));
    chains
}
