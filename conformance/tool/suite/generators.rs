//! The generators of the other checks, taken together, reach every operation of the IR.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::reference;
use clarray_core::device::lock;
use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Fault, GroupOp, Op, Scope, TableField, UnaryOp};

use super::watched::{Call, watched};
use super::{closures, distributions, elementwise, linalg, loops, random, text};

const FIELD: TableField = TableField { table: 0, field: 0 };

/// The same operation without the parts that only say what it works on.
///
/// The match stops compiling when the IR gains an operation, which then belongs in [`every_kind`].
fn kind_of(op: Op) -> Op {
    use Op::*;
    match op {
        Const(_) => Const(Literal::of(Prim::I32, 0.0)),
        Arg(_) => Arg(0),
        Uniform(_) => Uniform(0),
        Cast(_) => Cast(Prim::U32),
        Bitcast(_) => Bitcast(Prim::U32),
        Random(_) => Random(Prim::U32),
        Load(_) => Load(FIELD),
        Fetch(_) => Fetch(FIELD),
        Store(_) => Store(FIELD),
        Atomic(op, _) => Atomic(op, FIELD),
        CompareAndSwap(_) => CompareAndSwap(FIELD),
        Unary(_) | Binary(_) | MulAdd | Powi | Select | Fault(_) | Faulted | Group(_) => op,
        Variable { .. } | Get | Set | Open(_) | Else | End | Exit => op,
    }
}

fn every_kind() -> Vec<Op> {
    use Op::{Arg, Bitcast, Cast, Const, Fetch, Load, Random, Store, Uniform};
    let mut all = vec![Const(Literal::of(Prim::I32, 0.0)), Arg(0), Uniform(0)];
    all.extend(UnaryOp::ALL.iter().copied().map(Op::Unary));
    all.extend(BinaryOp::ALL.iter().copied().map(Op::Binary));
    all.extend([Op::MulAdd, Op::Powi, Op::Select]);
    all.extend([Cast, Bitcast, Random].map(|op| op(Prim::U32)));
    all.extend([Load, Fetch, Store, Op::CompareAndSwap].map(|op| op(FIELD)));
    all.extend([BinaryOp::Add, BinaryOp::Min, BinaryOp::Max].map(|op| Op::Atomic(op, FIELD)));
    all.extend([BinaryOp::And, BinaryOp::Or, BinaryOp::Xor].map(|op| Op::Atomic(op, FIELD)));
    all.extend([Fault::Index, Fault::Iterations, Fault::Exponent].map(Op::Fault));
    all.extend(
        [Fault::Bounds, Fault::Parameter, Fault::Singular, Fault::Indefinite].map(Op::Fault),
    );
    all.extend([false, true].map(|is_cold| Op::Variable { is_cold }));
    all.extend([Scope::If, Scope::Loop, Scope::Block].map(Op::Open));
    all.extend([Op::Faulted, Op::Get, Op::Set, Op::Else, Op::End, Op::Exit]);
    // A barrier comes only with a prefetch, whose work-items also write and read local memory.
    all.push(Op::Group(GroupOp::Barrier));
    all
}

#[apply(check)]
fn every_operation_of_the_ir_is_generated() -> Verdict {
    let seen = Arc::new(Mutex::new(HashSet::new()));
    let recorder = |info| {
        let seen = seen.clone();
        watched(&reference(), info, move |call| {
            if let Call::Build(kernel) = call {
                let code = kernel.functions().flat_map(|function| &function.code);
                lock(&seen).extend(code.map(|inst| kind_of(inst.op)));
            }
            Ok(())
        })
    };
    let mut info = reference().info().clone();
    let cpu = recorder(info.clone());
    elementwise::sample(&cpu)?;
    random::sample(&cpu)?;
    distributions::sample(&cpu)?;
    linalg::sample(&cpu)?;
    closures::generated::sample(&cpu)?;
    text::differential::sample(&cpu)?;
    text::atomics::sample(&cpu)?;
    loops::numbers::sample(&cpu)?;
    loops::ragged::sample(&cpu)?;
    // Tagged loops become work-groups only for a device that says that it has them.
    (info.max_work_group_size, info.local_memory) = (256, 1 << 16);
    loops::transformed::sample(&recorder(info))?;

    let missing = Vec::from_iter(every_kind().into_iter().filter(|op| !lock(&seen).contains(op)));
    assert!(missing.is_empty(), "nothing generates {missing:?}");
    Ok(())
}
