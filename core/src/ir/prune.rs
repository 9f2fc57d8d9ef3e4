//! Drops the instructions that neither a result nor an effect depends on.

use super::function::{Function, Inst, Op, Scope, Value};

pub(super) fn prune(function: Function) -> Function {
    let (code, mut scopes) = (&function.code, function.scopes());
    // What comes to life with a variable or a scope: its assignments, or its exits and its end.
    let mut dependants = vec![Vec::new(); code.len()];
    for (at, inst) in code.iter().enumerate() {
        match (inst.op, scopes[at]) {
            (Op::Set | Op::Exit, _) => dependants[inst.args[0].0].push(at),
            (Op::Else | Op::End, Some(opening)) => dependants[opening].push(at),
            _ => {}
        }
    }
    // A block that nothing leaves has only its end. What stands in it does not keep it alive.
    for at in 0..code.len() {
        if let Some(opening) = scopes[at]
            && code[opening].op == Op::Open(Scope::Block)
            && dependants[opening].len() == 1
        {
            scopes[at] = scopes[opening];
        }
    }

    let mut live = vec![false; code.len()];
    let mut pending: Vec<usize> = (0..code.len()).filter(|&at| code[at].op.is_effect()).collect();
    pending.extend(function.results.iter().map(|result| result.0));
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut live[at], true) {
            pending.extend(code[at].args.iter().map(|arg| arg.0));
            pending.extend(scopes[at].filter(|_| !code[at].op.is_leaf()));
            pending.append(&mut dependants[at]);
        }
    }

    let mut renumbered = Vec::with_capacity(code.len());
    let mut kept = Vec::new();
    for (inst, &live) in code.iter().zip(&live) {
        renumbered.push(Value(kept.len()));
        if live {
            let args = inst.args.iter().map(|arg| renumbered[arg.0]).collect();
            kept.push(Inst { args, ..*inst });
        }
    }
    let results = function.results.iter().map(|result| renumbered[result.0]).collect();
    let names = function.names.into_iter().filter(|(value, _)| live[value.0]);
    let names = names.map(|(value, name)| (renumbered[value.0], name)).collect();
    Function { args: function.args, code: kept, results, names }
}
