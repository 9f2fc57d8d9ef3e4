//! The one check of the IR. Backends trust whatever passes it.

use std::ops::Deref;

use super::{BinaryOp, Function, Inst, KernelIr, Op, Pattern, Reducer, Scope, Stream, TableField};
use crate::dtype::{DType, Prim};
use crate::error::{Result, internal};

/// A kernel that is well formed and well typed.
#[derive(Clone, Debug)]
pub struct Verified(KernelIr);

impl Deref for Verified {
    type Target = KernelIr;

    fn deref(&self) -> &KernelIr {
        &self.0
    }
}

type Check = Result<(), String>;

fn ensure(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

/// Checks a kernel.
pub fn verify(kernel: KernelIr) -> Result<Verified> {
    match check_kernel(&kernel) {
        Ok(()) => Ok(Verified(kernel)),
        Err(fault) => Err(internal(format!("{fault} in\n{kernel}"))),
    }
}

fn check_kernel(kernel: &KernelIr) -> Check {
    ensure(kernel.streams.is_sorted_by_key(|s| s.is_output()), "an input follows an output")?;
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    ensure(kernel.name.chars().all(is_word), "the name is not an identifier")?;
    kernel.functions().try_for_each(|function| check_function(kernel, function))?;

    let fields = |output: bool| -> Vec<Prim> {
        let streams = kernel.streams.iter().filter(|s| s.is_output() == output);
        streams.flat_map(|s| s.dtype().prims()).collect()
    };
    ensure(kernel.body.args == fields(false), "the body does not take the input streams")?;
    let last = match &kernel.pattern {
        Pattern::Map => &kernel.body,
        Pattern::Groups(_) => {
            ensure(kernel.streams.is_empty(), "a work-group has streams")?;
            &kernel.body
        }
        &Pattern::Tally(op) => return check_tally(kernel, op),
        Pattern::Sort(sorter) => return sorter.check(kernel),
        Pattern::Reduce(reducer) => {
            let outputs = kernel.streams.iter().filter(|s| matches!(s, Stream::Output(_)));
            ensure(outputs.count() == 1, "a reduction has other than one output")?;
            check_reducer(&kernel.body, reducer, false)?;
            &reducer.finish
        }
        Pattern::Scan(reducer) => {
            check_reducer(&kernel.body, reducer, true)?;
            &reducer.finish
        }
    };
    ensure(last.result_types() == fields(true), "the results do not fit the output streams")
}

fn check_tally(kernel: &KernelIr, op: BinaryOp) -> Check {
    let bins = kernel.field(TableField { table: 0, field: 0 }, true).filter(|ty| ty.is_integer());
    let bins = bins.filter(|&ty| kernel.tables[0].dtype == DType::Prim(ty));
    let bins = bins.ok_or("a tally has no table of integers to add to")?;
    ensure(
        op == BinaryOp::Add || (op, bins) == (BinaryOp::Max, Prim::U32),
        "a tally cannot do that",
    )?;
    let fits = matches!(&kernel.body.result_types()[..], [Prim::U64, values @ ..]
        if !values.is_empty() && values.iter().all(|&ty| ty == bins));
    ensure(fits, "the results are not a position and numbers")?;
    let has_output = kernel.streams.iter().any(|stream| stream.is_output());
    ensure(
        !has_output && !kernel.body.has(|op| op.table() == Some(0)),
        "a tally does more than add",
    )
}

fn check_reducer(body: &Function, reducer: &Reducer, is_scan: bool) -> Check {
    let Reducer { neutral, combine, finish, locates } = reducer;
    let accumulator = neutral.result_types();
    let more = if is_scan { [&accumulator[..], &body.args].concat() } else { Vec::new() };
    let fits = !accumulator.is_empty()
        && neutral.args.is_empty()
        && body.result_types() == accumulator
        && combine.args == accumulator.repeat(2)
        && combine.result_types() == accumulator
        && finish.args == [&accumulator[..], &more].concat();
    ensure(fits, "the functions disagree about the accumulator")?;
    // A backend calls each of them as often as it likes.
    let writes = |op| matches!(op, Op::Store(_) | Op::Atomic(..));
    let mut repeated = [body, neutral, combine].into_iter().chain((!is_scan).then_some(finish));
    let is_pure = repeated.all(|function| !function.has(writes));
    ensure(is_pure, "a reduction writes to a table")?;
    let located = matches!(
        (locates, &accumulator[..]),
        (Some(BinaryOp::Min | BinaryOp::Max), [_, Prim::U64])
    );
    ensure(locates.is_none() || located, "the accumulator is not a value and its position")
}

fn check_function(kernel: &KernelIr, function: &Function) -> Check {
    let code = &function.code;
    // For each scope that is open, its opening, and where its current branch starts.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut visible = vec![false; code.len()];
    // What is visible only until its branch ends, in order.
    let mut scoped: Vec<usize> = Vec::new();
    for (number, inst) in code.iter().enumerate() {
        let at = |fault: String| format!("{fault} at v{number}");
        let defined = inst.args.iter().all(|arg| visible.get(arg.0) == Some(&true));
        ensure(defined, "an operand has no value yet, or no longer").map_err(at)?;
        check_inst(kernel, function, inst).map_err(at)?;
        if matches!(inst.op, Op::Else | Op::End) {
            let (opening, branch) = open.pop().ok_or_else(|| at("no scope is open".into()))?;
            let is_else = inst.op == Op::Else;
            while let Some(value) = scoped.pop_if(|value| *value >= opening + usize::from(is_else))
            {
                visible[value] = false;
            }
            if is_else {
                let follows_if = code[branch].op == Op::Open(Scope::If);
                ensure(follows_if, "`else` follows no `if`").map_err(at)?;
                open.push((opening, number));
            }
            continue;
        }
        if let Op::Open(_) = inst.op {
            open.push((number, number));
        }
        visible[number] = true;
        if !inst.op.is_leaf() {
            scoped.push(number);
        }
    }
    ensure(open.is_empty(), "a scope has no end")?;
    let exists = |at: usize| visible.get(at) == Some(&true) && code[at].op.has_value();
    ensure(function.results.iter().all(|value| exists(value.0)), "a result has no value")
}

fn check_inst(kernel: &KernelIr, function: &Function, inst: &Inst) -> Check {
    let op_of = |arg: usize| inst.args.get(arg).map(|value| function.code[value.0].op);
    let (names, is_named) = match inst.op {
        Op::Get | Op::Set => (1, matches!(op_of(0), Some(Op::Variable { .. }))),
        Op::Exit => (1, matches!(op_of(0), Some(Op::Open(Scope::Loop | Scope::Block)))),
        _ => (0, true),
    };
    let are_values = (names..inst.args.len()).all(|arg| op_of(arg).is_some_and(Op::has_value));
    ensure(is_named && are_values, "an operand is of the wrong kind")?;

    let args: Vec<Prim> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
    let field = |at, written| kernel.field(at, written);
    let ty = match (inst.op, &args[..]) {
        (Op::Const(literal), []) => Some(literal.prim()),
        (Op::Arg(arg), []) => function.args.get(arg).copied(),
        (Op::Uniform(uniform), []) => kernel.uniforms.get(uniform).copied(),
        (Op::Unary(op), &[a]) if op.domain().contains(a) => Some(a),
        (Op::Binary(op), &[a, b]) if a == b && op.domain().contains(a) => {
            Some(if op.is_comparison() { Prim::Bool } else { a })
        }
        (Op::MulAdd, &[a, b, c]) if a.is_float() && a == b && a == c => Some(a),
        (Op::Powi, &[a, Prim::I32]) if a.is_float() => {
            matches!(op_of(1), Some(Op::Const(_) | Op::Uniform(_))).then_some(a)
        }
        (Op::Select, &[Prim::Bool, a, b]) if a == b => Some(a),
        (Op::Cast(to), [_]) => Some(to),
        (Op::Bitcast(to), &[from]) if from != Prim::Bool && to != Prim::Bool => {
            (from.size() == to.size()).then_some(to)
        }
        (Op::Random(ty @ (Prim::U32 | Prim::U64)), [Prim::U64, Prim::U64, Prim::U64]) => Some(ty),
        (Op::Load(at), [Prim::U64]) => field(at, false),
        (Op::Fetch(at), [Prim::U64]) => field(at, true),
        (Op::Store(at), &[Prim::U64, value]) if field(at, true) == Some(value) => Some(Prim::Bool),
        (Op::Atomic(BinaryOp::Add | BinaryOp::Min | BinaryOp::Max, at), &[Prim::U64, value]) => {
            field(at, true).filter(|&field| field == value && field != Prim::Bool)
        }
        (Op::Group(op), args) => op.check(kernel, args),
        (Op::Variable { .. } | Op::Get, &[a]) => Some(a),
        (Op::Set, [a, b]) if a == b => Some(Prim::Bool),
        (Op::Fault(_), [Prim::Bool, Prim::I64 | Prim::U64, Prim::U64])
        | (Op::Open(Scope::If), [Prim::Bool])
        | (Op::Exit, [_, Prim::Bool])
        | (Op::Faulted | Op::Open(Scope::Loop | Scope::Block) | Op::Else | Op::End, []) => {
            Some(Prim::Bool)
        }
        _ => None,
    };
    ensure(ty == Some(inst.ty), "the types do not fit the operation")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::DType;
    use crate::ir::{Builder, UnaryOp, Value};

    fn square_root() -> KernelIr {
        let builder = Builder::default();
        let result = builder.arg(Prim::F32).unary(UnaryOp::Sqrt);
        let float = DType::Prim(Prim::F32);
        KernelIr {
            name: "root".into(),
            streams: vec![Stream::Input(float), Stream::Output(float)],
            uniforms: vec![],
            tables: vec![],
            body: builder.finish(&[result]),
            pattern: Pattern::Map,
        }
    }

    fn fault_after(damage: impl FnOnce(&mut KernelIr)) -> String {
        let mut kernel = square_root();
        damage(&mut kernel);
        verify(kernel).unwrap_err().to_string()
    }

    #[test]
    fn a_well_typed_kernel_passes() {
        assert!(verify(square_root()).is_ok());
    }

    #[test]
    fn each_kind_of_damage_is_named() {
        let named = |fault: String, text: &str| assert!(fault.contains(text), "{fault}");
        named(fault_after(|k| k.body.code[1].op = Op::Unary(UnaryOp::Not)), "types do not fit");
        named(fault_after(|k| k.body.code[1].args[0] = Value(1)), "no value yet");
        named(fault_after(|k| k.body.code[0].op = Op::Uniform(0)), "types do not fit");
        named(fault_after(|k| k.body.results[0] = Value(9)), "a result has no value");
        named(fault_after(|k| k.streams[0] = Stream::Position), "input streams");
        named(fault_after(|k| k.streams[1] = Stream::Output(DType::BOOL)), "output streams");
        named(fault_after(|k| k.streams.reverse()), "an input follows an output");
        named(fault_after(|k| k.name = "a b".into()), "not an identifier");
    }

    #[test]
    fn scopes_must_nest_and_keep_their_values_in() {
        let builder = Builder::default();
        let x = builder.arg(Prim::F32);
        let root = builder.variable(x);
        builder.when(x.is_finite(), || root.set(x.sqrt()));
        let body = builder.finish(&[root.get()]);
        let at = |op| body.code.iter().position(|inst| inst.op == op).unwrap();
        let fault_after = |damage: &dyn Fn(&mut Function)| {
            let mut body = body.clone();
            damage(&mut body);
            verify(KernelIr { body, ..square_root() }).err().map(|error| error.to_string())
        };
        let named = |fault: Option<String>, text| assert!(fault.unwrap().contains(text));
        assert!(fault_after(&|_| ()).is_none());
        let inner = Value(at(Op::Unary(UnaryOp::Sqrt)));
        named(fault_after(&|f| f.results[0] = inner), "a result has no value");
        named(fault_after(&|f| f.code[at(Op::End)].op = Op::Else), "has no end");
        named(fault_after(&|f| f.code[at(Op::Get)].args[0] = inner), "no longer");
        named(fault_after(&|f| f.code[at(Op::Get)].args[0] = Value(0)), "wrong kind");
        let unopened =
            |f: &mut Function| f.code[at(Op::Open(Scope::If))].op = Op::Variable { is_cold: false };
        named(fault_after(&unopened), "no scope is open");
    }
}
