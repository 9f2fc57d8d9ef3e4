//! A reduction as it is compiled: its routines, and the loops that can stand in for them.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Function, KernelIr, Op, Reducer};

use crate::compile::Routine;
use crate::ops::{self, Beats, Fold, Locate};
use crate::streams::{Port, ports};

/// The elements that make one task.
pub const TASK: usize = 1 << 16;

pub struct Reduce {
    pub body: Routine,
    pub combine: Routine,
    pub finish: Routine,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub neutral: Routine,
    /// The type of each field of an accumulator.
    pub fields: Vec<Prim>,
    /// A loop for each field, if `combine` treats them separately.
    pub fieldwise: Option<Vec<Fold>>,
    pub search: Option<Search>,
}

/// Finds a block's extreme value and then its lane, which is far less work than carrying a
/// position in every lane.
pub struct Search {
    pub beats: Beats,
    pub extreme: Fold,
    pub locate: Locate,
    /// The body's argument that is the position.
    pub position: usize,
}

impl Reduce {
    pub fn new(kernel: &KernelIr, reducer: &Reducer) -> Reduce {
        Reduce {
            body: Routine::new(kernel, &kernel.body),
            combine: Routine::new(kernel, &reducer.combine),
            finish: Routine::new(kernel, &reducer.finish),
            inputs: ports(kernel, false),
            outputs: ports(kernel, true),
            neutral: Routine::new(kernel, &reducer.neutral),
            fields: reducer.neutral.result_types(),
            fieldwise: fieldwise(&reducer.combine, ops::fold),
            search: search(kernel, reducer),
        }
    }

    pub fn lanes(&self) -> usize {
        self.body.lanes().min(self.combine.lanes())
    }
}

/// A loop for each field of an accumulator, if `combine` treats them separately.
pub fn fieldwise<L>(combine: &Function, pick: fn(BinaryOp, Prim) -> Option<L>) -> Option<Vec<L>> {
    let fields = combine.results.len();
    let fold = |(field, result): (usize, &clarray_core::ir::Value)| {
        let inst = &combine.code[result.0];
        let Op::Binary(op) = inst.op else { return None };
        let operands = inst.args.iter().map(|arg| combine.code[arg.0].op);
        operands.eq([Op::Arg(field), Op::Arg(fields + field)]).then(|| pick(op, inst.ty))?
    };
    combine.results.iter().enumerate().map(fold).collect()
}

fn search(kernel: &KernelIr, reducer: &Reducer) -> Option<Search> {
    let (op, body) = (reducer.locates?, &kernel.body);
    let (ty, index) = (body.ty(body.results[0]), body.results[1]);
    let Op::Arg(position) = body.code[index.0].op else { return None };
    let is_only_use =
        body.results[0] != index && body.code.iter().all(|inst| !inst.args.contains(&index));
    (is_only_use && ports(kernel, false)[position].is_position).then_some(())?;
    Some(Search {
        beats: ops::beats(op, ty),
        extreme: ops::fold(op, ty)?,
        locate: ops::locate(ty),
        position,
    })
}
