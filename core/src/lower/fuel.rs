//! The limit on a kernel's iterations, written in the IR's own operations.

use crate::dtype::Prim;
use crate::ir::{Fault, Label, Op, Val, Var};

/// How many iterations the loops of a kernel may make for one element, all together, unless
/// `set_iteration_limit` says otherwise. A simple loop takes a few seconds to get there.
pub const DEFAULT_ITERATION_LIMIT: u64 = 1 << 24;

/// The iterations that an element makes before it first asks whether the launch has failed.
const FIRST_GRANT: f64 = 1024.0;

/// The iterations that an element has left.
///
/// They are granted in growing portions, so that an iteration of a loop pays only for a count.
/// Before each portion the element gives up if another has failed. If every element loops forever,
/// only the first few then run to the limit.
#[derive(Clone, Copy)]
pub struct Fuel<'b> {
    limit: Val<'b>,
    granted: Var<'b>,
    /// What is left of the last portion, as a `u32`.
    left: Var<'b>,
}

impl<'b> Fuel<'b> {
    /// To be called outside any scope, with a `u64`. It costs nothing if there is no loop.
    pub fn new(limit: Val<'b>) -> Fuel<'b> {
        let (builder, first) = (limit.builder(), limit.min(FIRST_GRANT));
        Fuel {
            limit,
            granted: builder.variable(first),
            left: builder.variable(first.cast(Prim::U32)),
        }
    }

    /// Pays for one iteration of a loop, or else leaves it. The loops around it then leave too.
    pub fn spend(self, whole_loop: Label<'b>) {
        let (builder, limit) = (self.limit.builder(), self.limit);
        builder.when(self.left.get().eq(0.0), || {
            let granted = self.granted.get();
            let is_over = limit.le(granted);
            builder.emit(Op::Fault(Fault::Iterations), &[is_over, granted, limit], Prim::Bool);
            whole_loop.exit_if(is_over | builder.emit(Op::Faulted, &[], Prim::Bool));
            let portion = (granted * 3.0).min(limit - granted).min(f64::from(1 << 24));
            self.granted.set(granted + portion);
            self.left.set(portion.cast(Prim::U32));
        });
        self.left.set(self.left.get() - 1.0);
    }
}
