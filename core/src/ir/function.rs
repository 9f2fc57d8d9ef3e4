//! Scalar code: a list of instructions, in which markers open and close nested scopes.
//!
//! A value can be used until the end of the scope or branch that computes it. Only a variable
//! carries one further, or from one iteration of a loop to the next.

use super::group::GroupOp;
use super::ops::{BinaryOp, UnaryOp};
use super::table::TableField;
use crate::dtype::{Literal, Prim};
use crate::few::Few;

/// The instruction with this number in its function, or its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

/// What an instruction does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Const(Literal),
    /// One of the function's arguments.
    Arg(usize),
    /// One of the kernel's uniforms, which are the same for every element.
    Uniform(usize),
    /// A function of one value.
    Unary(UnaryOp),
    /// A function of two values of one type.
    Binary(BinaryOp),
    /// `a * b + c` of floats, rounded once.
    MulAdd,
    /// A float to the power of an `i32` uniform or constant, by repeated squaring from the
    /// lowest bit up, and then one division if the exponent is negative.
    Powi,
    /// The second operand if the first is true, otherwise the third.
    Select,
    /// A conversion as Rust's `as` does it. To `bool` it is a comparison with zero.
    Cast(Prim),
    /// The same bits as another number type of the same size.
    Bitcast(Prim),
    /// Random bits, as `u32` or `u64`: of the operands (all `u64`) the first numbers a word of
    /// that size in the output of [`philox`](super::philox), whose stream and key the others are.
    Random(Prim),
    /// A field of an unwritten table's element at a `u64` position, or zero past the table's end.
    Load(TableField),
    /// As `Load`, from a table that is written. It sees this element's own earlier writes.
    Fetch(TableField),
    /// Writes the second operand to a field of the table's element at a `u64` position. Past
    /// the table's end it does nothing.
    Store(TableField),
    /// As `Store` of the sum, the minimum, the maximum or a bitwise function of the operand and
    /// what is there, in one indivisible step. It gives what was there, or zero past the table's end.
    Atomic(BinaryOp, TableField),
    /// As `Atomic`, but it writes the third operand if the field holds the second. They are the
    /// field's bits, as `u32` or `u64`.
    CompareAndSwap(TableField),
    /// If the first operand is true, reports the second (`i64` or `u64`) and the third (`u64`).
    Fault(Fault),
    /// Whether any element of the launch is known to have reported a fault.
    Faulted,
    /// Something that only a work-item of a work-group can do.
    Group(GroupOp),
    /// Declares a variable, with its first value.
    Variable {
        /// Whether it is used so seldom that it should not take a register.
        is_cold: bool,
    },
    /// The value that a variable has now.
    Get,
    /// Gives a variable the value of the second operand.
    Set,
    /// Starts a scope, which lasts to its `End`.
    Open(Scope),
    /// Ends the first branch of an `If`, and starts the other.
    Else,
    /// Ends the innermost scope.
    End,
    /// If the second operand is true, goes on after the end of the first: a loop or a block.
    Exit,
}

/// The kinds of scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Runs if its operand is true.
    If,
    /// Runs again and again, until an `Exit`.
    Loop,
    /// Runs once, and is there to be left early.
    Block,
    /// Runs for each value of a counter, which is the instruction's own value. The operands are
    /// its start, its end and its step. Only code that knows its work-group has such a loop.
    Range(Unroll),
}

/// What a compiler is asked to do with a [`Scope::Range`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unroll {
    /// Whatever it thinks best.
    Auto,
    /// To write out every iteration, so that private arrays which the counter indexes become
    /// registers, and the loads of all iterations are under way together.
    Fully,
    /// To write out this many iterations at a time.
    By(u8),
}

impl Scope {
    /// Whether it can run more than once.
    pub fn is_loop(self) -> bool {
        matches!(self, Scope::Loop | Scope::Range(_))
    }
}

/// What a kernel can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// An index, and the length that it is out of bounds for.
    Index,
    /// A count of iterations, and the limit that it has reached.
    Iterations,
    /// The iterations that data has given a loop, and the most that it may have.
    Bounds,
    /// The negative exponent of an integer, and nothing.
    Exponent,
    /// The bits of an `f32` that is no parameter of a distribution, and 1 if it must be above 0.
    Parameter,
    /// The number of a matrix that is singular, and the number of matrices.
    Singular,
    /// The same for one that is not positive definite.
    Indefinite,
}

impl Op {
    /// Whether it takes no operand and is the same throughout a call. Such a value can be used
    /// anywhere after it, whatever scope it stands in.
    pub fn is_leaf(self) -> bool {
        matches!(self, Op::Const(_) | Op::Arg(_) | Op::Uniform(_))
    }

    /// Whether its value depends on its operands alone, and it does nothing else.
    pub fn is_pure(self) -> bool {
        use Op::*;
        self.is_leaf()
            || matches!(self, Group(op) if op.is_pure())
            || matches!(
                self,
                Unary(_)
                    | Binary(_)
                    | MulAdd
                    | Powi
                    | Select
                    | Cast(_)
                    | Bitcast(_)
                    | Random(_)
                    | Load(_)
            )
    }

    /// Whether it gives a value.
    pub fn has_value(self) -> bool {
        self.is_pure()
            || matches!(self, Op::Fetch(_) | Op::Faulted | Op::Get)
            || self.is_atomic()
            || matches!(self, Op::Open(Scope::Range(_)))
            || matches!(self, Op::Group(op) if op.has_value())
    }

    /// Whether it updates a table in one indivisible step.
    pub fn is_atomic(self) -> bool {
        matches!(self, Op::Atomic(..) | Op::CompareAndSwap(_))
    }

    /// Whether what it does is seen outside the function.
    pub fn is_effect(self) -> bool {
        matches!(self, Op::Store(_) | Op::Fault(_))
            || self.is_atomic()
            || matches!(self, Op::Group(op) if op.is_effect())
    }

    /// Roughly its time, in cheap operations.
    pub fn cost(self) -> usize {
        match self {
            Op::Unary(op) if op.max_ulp() > 0 => 10,
            Op::Binary(op) if op.max_ulp() > 0 => 30,
            Op::Open(Scope::Loop) => 1000,
            Op::Random(_) => 10,
            _ if self.table().is_some() => 10,
            _ => usize::from(!self.is_leaf()),
        }
    }

    /// Whether it needs the launch's fault log.
    pub fn uses_fault_log(self) -> bool {
        matches!(self, Op::Fault(_) | Op::Faulted)
    }

    /// The table that it reads or writes.
    pub fn table(mut self) -> Option<usize> {
        self.table_field().map(|at| at.table)
    }

    pub(super) fn table_field(&mut self) -> Option<&mut TableField> {
        match self {
            Op::Load(at) | Op::Fetch(at) | Op::Store(at) | Op::Atomic(_, at) => Some(at),
            Op::CompareAndSwap(at) | Op::Group(GroupOp::Peek(at)) => Some(at),
            _ => None,
        }
    }
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// Its operands, which come earlier in the function.
    pub args: Few<Value, 3>,
    /// The type of its value or its variable. Any other instruction has `Bool` here.
    pub ty: Prim,
}

/// Scalar code from arguments to results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The type of each argument.
    pub args: Vec<Prim>,
    /// The instructions, in order.
    pub code: Vec<Inst>,
    /// The values returned.
    pub results: Vec<Value>,
    /// What some values and variables are called in generated code.
    pub names: Vec<(Value, String)>,
}

impl Function {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Prim {
        self.code[value.0].ty
    }

    /// The type of each result.
    pub fn result_types(&self) -> Vec<Prim> {
        self.results.iter().map(|&value| self.ty(value)).collect()
    }

    /// Whether any instruction passes a test.
    pub fn has(&self, test: impl Fn(Op) -> bool) -> bool {
        self.code.iter().any(|inst| test(inst.op))
    }

    /// Whether it computes a value of this type.
    pub fn uses(&self, prim: Prim) -> bool {
        self.code.iter().any(|inst| inst.ty == prim)
    }

    /// For each instruction, how often its value is used.
    pub fn use_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.code.len()];
        let operands = self.code.iter().flat_map(|inst| &inst.args);
        operands.chain(&self.results).for_each(|value| counts[value.0] += 1);
        counts
    }

    /// Whether it holds a loop.
    pub fn has_loop(&self) -> bool {
        self.has(|op| matches!(op, Op::Open(scope) if scope.is_loop()))
    }

    /// For each instruction, the opening of the innermost scope that it stands in. An `Else`
    /// and an `End` stand in the scope that they belong to.
    pub fn scopes(&self) -> Vec<Option<usize>> {
        let mut open = Vec::new();
        let scope = |(at, inst): (usize, &Inst)| {
            let scope = open.last().copied();
            match inst.op {
                Op::Open(_) => open.push(at),
                Op::End => drop(open.pop()),
                _ => {}
            }
            scope
        };
        self.code.iter().enumerate().map(scope).collect()
    }
}
