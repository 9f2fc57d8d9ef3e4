//! Moves what a loop computes anew in each iteration, and need not, ahead of that loop.

use clarray_core::ir::{Function, Op, Scope, Value};
use clarray_core::order::sort_numbers;

pub fn hoisted(function: &Function) -> Function {
    let code = &function.code;
    // An instruction that stays has twice its number, and one that moves one less than its loop.
    let (mut places, mut open) = (Vec::<usize>::with_capacity(code.len()), Vec::new());
    for (at, inst) in code.iter().enumerate() {
        let ready = inst.args.iter().map(|arg| places[arg.0]).max().unwrap_or(0);
        let mut loops = open.iter().flatten().filter(|_| inst.op.is_pure());
        places.push(
            loops.find(|&&opening| opening > ready).map_or(2 * at + 2, |opening| opening - 1),
        );
        match inst.op {
            Op::Open(scope) => open.push((scope == Scope::Loop).then_some(places[at])),
            Op::End => drop(open.pop()),
            _ => {}
        }
    }
    let mut order: Vec<usize> = (0..code.len()).collect();
    sort_numbers(&mut order, &|&a, &b| (places[a], a).cmp(&(places[b], b)));
    let mut numbers = vec![Value(0); code.len()];
    order.iter().enumerate().for_each(|(new, &old)| numbers[old] = Value(new));
    let mut moved = Function {
        code: order.iter().map(|&old| code[old].clone()).collect(),
        names: Vec::new(),
        ..function.clone()
    };
    let uses = moved.code.iter_mut().flat_map(|inst| &mut inst.args).chain(&mut moved.results);
    uses.for_each(|value| *value = numbers[value.0]);
    moved
}
