//! Reporting the faults of a loop kernel.
//!
//! A kernel with barriers keeps its last fault of each kind in variables, and reports it at its
//! end. PoCL 3.1 crashes in its compiler on some that branch for each fault between barriers.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{Builder, Fault, Op, Val, Var};

use super::state::{Emitter, Kept};

/// To be called outside any scope.
pub(super) fn declare(builder: &Builder) -> Vec<Kept<'_>> {
    let kinds =
        [(Fault::Index, Prim::I64), (Fault::Index, Prim::U64), (Fault::Exponent, Prim::I64)];
    let zero = |ty| builder.variable(builder.literal(Literal::of(ty, 0.0)));
    let kept = |kind: (Fault, Prim)| Kept {
        kind,
        operands: [Prim::Bool, kind.1, Prim::U64].map(zero),
        is_used: false,
    };
    kinds.map(kept).into()
}

impl<'a> Emitter<'a> {
    /// [`Op::Fault`], now or at the end.
    pub(super) fn fault(&mut self, fault: Fault, operands: [Val<'a>; 3]) {
        let Some(kept) = self.faults.iter_mut().find(|kept| kept.kind == (fault, operands[1].ty()))
        else {
            self.builder.emit(Op::Fault(fault), &operands, Prim::Bool);
            self.ragged.first().inspect(|outermost| outermost.exit_if(operands[0]));
            return;
        };
        kept.is_used = true;
        for (variable, new) in kept.operands.iter().zip(operands) {
            variable.set(operands[0].select(new, variable.get()));
        }
    }

    pub(super) fn report_kept_faults(&self) {
        for kept in self.faults.iter().filter(|kept| kept.is_used) {
            self.builder.emit(Op::Fault(kept.kind.0), &kept.operands.map(Var::get), Prim::Bool);
        }
    }
}
