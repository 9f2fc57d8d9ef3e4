//! The instructions of a register program.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Fault, Op};

use crate::ops::{Loop, Operation};
use crate::tables::Column;

/// One instruction. Its operands are slots, and a slot is a value's number in the function.
pub struct Step {
    pub action: Action,
    pub result: usize,
    /// Those that the action does not take repeat the result.
    pub args: [usize; 3],
    /// The bytes of a lane of the result, and of each operand.
    pub sizes: [u8; 4],
    /// The type of the result, or if there is none, that of the second operand.
    pub ty: Prim,
    /// The instruction that it carries out, and the type of its first operand.
    pub op: Op,
    pub from: Prim,
    /// Whether only SIMD loops read its result, which can therefore be left where it is loaded from.
    pub is_only_read: bool,
    pub is_outside_loops: bool,
    /// Those of the result and of each operand. An operand that it does not take has the one after the last.
    pub registers: [usize; 4],
}

pub enum Action {
    /// A SIMD loop over the lanes. It does no harm to run it on lanes that are masked off.
    Lanes(Loop),
    /// Nor does it to run this.
    Chain(Box<Chain>),
    /// The result is an output of a later chain. A routine has no such step.
    Chained,
    Const(Literal),
    Uniform(usize),
    Load(Column),
    Fetch(Column),
    Store(Column),
    Atomic(BinaryOp, Column),
    CompareAndSwap(Column),
    Fault(Fault),
    Faulted,
    /// Copies the second operand to the first, in the lanes that are not masked off.
    Set,
    /// Adds the second operand to the first, an integer, or subtracts it, in those lanes.
    Count {
        down: bool,
    },
    Flow(Flow),
}

/// Operations on floats of one type, which go through the lanes together.
pub struct Chain {
    pub ty: Prim,
    /// The instructions that it carries out.
    pub len: usize,
    /// If that is one, its plain loop, which is quicker where the operands lie side by side.
    pub alone: Option<Loop>,
    pub links: Vec<(Operation, Operand)>,
    pub strips: usize,
    /// The slots that it writes, and those of other steps that it reads.
    pub outputs: Vec<usize>,
    pub inputs: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    /// A value that only its own chain reads, and which takes the start of a register.
    Strip(usize),
    Slot(usize),
    /// A slot that is the same for every element.
    Invariant(usize),
}

/// A step that changes which lanes run, or what runs next.
#[derive(Clone, Copy)]
pub enum Flow {
    /// Opens a scope whose mask is the step's result, and whose branch ends at step `end`.
    Open { is_if: bool, end: usize },
    /// Takes the condition of its `if`.
    Else { end: usize },
    /// A loop goes back to step `again`.
    End { again: Option<usize> },
    /// Leaves the scope that has `depth` others around it, where the condition is `when`.
    Exit { depth: usize, when: bool },
}

impl Step {
    pub fn chain(&self) -> Option<&Chain> {
        if let Action::Chain(chain) = &self.action { Some(chain) } else { None }
    }

    pub fn operands(&self) -> Vec<usize> {
        match &self.action {
            Action::Chain(chain) => chain.inputs.clone(),
            _ => self.args.into_iter().filter(|&arg| arg != self.result).collect(),
        }
    }
}
