//! The one check of the IR. Backends trust whatever passes it.

use std::ops::Deref;

use super::{BinaryOp, Function, Inst, KernelIr, Op, Reducer, Stream, TableField};
use crate::dtype::{Literal, Prim};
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
    for function in kernel.functions() {
        for (number, inst) in function.code.iter().enumerate() {
            check_inst(kernel, function, number, inst)
                .map_err(|fault| format!("{fault} at v{number}"))?;
        }
        let exists = |at: usize| function.code.get(at).is_some_and(|inst| !inst.op.is_effect());
        ensure(function.results.iter().all(|value| exists(value.0)), "a result has no value")?;
    }

    let fields = |output: bool| -> Vec<Prim> {
        let streams = kernel.streams.iter().filter(|s| s.is_output() == output);
        streams.flat_map(|s| s.dtype().fields()).map(|field| field.prim).collect()
    };
    ensure(kernel.body.args == fields(false), "the body does not take the input streams")?;
    let last = match &kernel.reducer {
        None => &kernel.body,
        Some(reducer) => {
            let outputs = kernel.streams.iter().filter(|s| matches!(s, Stream::Output(_)));
            ensure(outputs.count() == 1, "a reduction has other than one output")?;
            check_reducer(&kernel.body, reducer)?;
            &reducer.finish
        }
    };
    ensure(last.result_types() == fields(true), "the results do not fit the output streams")
}

fn check_reducer(body: &Function, reducer: &Reducer) -> Check {
    let Reducer { neutral, combine, finish, locates } = reducer;
    let accumulator: Vec<Prim> = neutral.iter().copied().map(Literal::prim).collect();
    let fits = !accumulator.is_empty()
        && body.result_types() == accumulator
        && combine.args == accumulator.repeat(2)
        && combine.result_types() == accumulator
        && finish.args == accumulator;
    ensure(fits, "the functions disagree about the accumulator")?;
    let impure = |inst: &Inst| inst.op.is_effect() || matches!(inst.op, Op::Load(_));
    ensure(!combine.code.iter().chain(&finish.code).any(impure), "a reducer touches memory")?;
    let located = matches!(
        (locates, &accumulator[..]),
        (Some(BinaryOp::Min | BinaryOp::Max), [_, Prim::U64])
    );
    ensure(locates.is_none() || located, "the accumulator is not a value and its position")
}

fn check_inst(kernel: &KernelIr, function: &Function, number: usize, inst: &Inst) -> Check {
    let defined = |at: usize| at < number && !function.code[at].op.is_effect();
    ensure(inst.args.iter().all(|arg| defined(arg.0)), "an operand has no value yet")?;
    let args: Vec<Prim> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
    let field = |at: TableField, written: bool| {
        let table = kernel.tables.get(at.table).filter(|table| table.written == written)?;
        Some(table.dtype.fields().get(at.field)?.prim)
    };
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
            matches!(function.code[inst.args[1].0].op, Op::Const(_) | Op::Uniform(_)).then_some(a)
        }
        (Op::Select, &[Prim::Bool, a, b]) if a == b => Some(a),
        (Op::Cast(to), [_]) => Some(to),
        (Op::Bitcast(to), &[from]) if from != Prim::Bool && to != Prim::Bool => {
            (from.size() == to.size()).then_some(to)
        }
        (Op::Load(at), [Prim::U64]) => field(at, false),
        (Op::Store(at), &[Prim::U64, value]) if field(at, true) == Some(value) => Some(Prim::Bool),
        (Op::Fault, [Prim::Bool, Prim::I64 | Prim::U64, Prim::U64]) => Some(Prim::Bool),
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
            reducer: None,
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
}
