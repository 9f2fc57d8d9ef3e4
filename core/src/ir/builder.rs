//! Builds a [`Function`], one instruction after another.
//!
//! Equal instructions are emitted once, a variable whose value is known is not read, and what is
//! unused is dropped, so code can be written without thought for any of that. Nothing is folded
//! or reordered: that could change a value.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::function::{Function, Inst, Op, Scope, Unroll, Value};
use super::numbers;
use super::ops::BinaryOp;
use super::prune::prune;
use crate::dtype::{Literal, Prim};
use crate::few::Few;

/// A function under construction.
#[derive(Default)]
pub struct Builder(RefCell<Draft>);

#[derive(Default)]
struct Draft {
    args: Vec<Prim>,
    code: Vec<Inst>,
    /// For each instruction, where the branch starts that it can be used in, if it is in one.
    branches: Vec<Option<usize>>,
    /// Where the current branch of each open scope starts, in ascending order.
    open: Vec<usize>,
    /// The loops among those.
    loops: Vec<usize>,
    known: FxHashMap<Inst, Value>,
    /// For a variable, the last instruction that showed its value, and that value.
    held: FxHashMap<Value, (usize, Value)>,
    /// For a value, the last branch or exit after which it cannot be NaN.
    numbers: FxHashMap<Value, usize>,
    names: Vec<(Value, String)>,
    has_leaked: bool,
}

/// A value in a [`Builder`]. An `f64` used with one becomes a constant of its type.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    pub(super) builder: &'b Builder,
    pub(super) value: Value,
    pub(super) ty: Prim,
}

/// A variable in a [`Builder`].
#[derive(Clone, Copy)]
pub struct Var<'b>(Val<'b>);

/// A loop or a block that is open in a [`Builder`].
#[derive(Clone, Copy)]
pub struct Label<'b>(Val<'b>);

impl Draft {
    fn is_visible(&self, at: usize) -> bool {
        self.branches[at].is_none_or(|branch| self.open.binary_search(&branch).is_ok())
    }

    /// An earlier value that is what the instruction would give.
    fn recall(&self, inst: &Inst) -> Option<Value> {
        if inst.op == Op::Get {
            // A loop that has begun since may yet assign to the variable.
            let &(at, value) = self.held.get(&inst.args[0])?;
            return (self.is_visible(at) && self.loops.last() < Some(&at)).then_some(value);
        }
        if let Some(operand) = self.unchanged(inst) {
            return Some(operand);
        }
        let known = |inst| self.known.get(inst).copied().filter(|value| self.is_visible(value.0));
        let commutes = matches!(inst.op, Op::Binary(BinaryOp::Add | BinaryOp::Mul));
        let swapped =
            commutes.then(|| Inst { args: inst.args.iter().rev().copied().collect(), ..*inst });
        known(inst).or_else(|| known(swapped.as_ref()?))
    }

    /// The integer to which an instruction adds 0, or which it multiplies by 1.
    fn unchanged(&self, inst: &Inst) -> Option<Value> {
        let neutral = match inst.op {
            Op::Binary(BinaryOp::Add) if inst.ty.is_integer() => 0,
            Op::Binary(BinaryOp::Mul) if inst.ty.is_integer() => 1,
            _ => return None,
        };
        let neutral = Op::Const(Literal::from_bits(inst.ty, neutral));
        let side = inst.args.iter().position(|arg| self.code[arg.0].op == neutral)?;
        Some(inst.args[1 - side])
    }

    fn add(&mut self, inst: Inst) -> Value {
        self.has_leaked |= !inst.args.iter().all(|arg| self.is_visible(arg.0));
        if let Some(value) = self.recall(&inst) {
            return value;
        }
        let at = self.code.len();
        match inst.op {
            Op::Variable { .. } => drop(self.held.insert(Value(at), (at, inst.args[0]))),
            Op::Get => drop(self.held.insert(inst.args[0], (at, Value(at)))),
            Op::Set => drop(self.held.insert(inst.args[0], (at, inst.args[1]))),
            Op::Open(scope) => {
                self.open.push(at);
                self.loops.extend(scope.is_loop().then_some(at));
            }
            Op::Else | Op::End => {
                let closed = self.open.pop();
                self.loops.pop_if(|opening| Some(*opening) == closed);
                self.open.extend((inst.op == Op::Else).then_some(at));
            }
            op if op.is_pure() => drop(self.known.insert(inst.clone(), Value(at))),
            _ => {}
        }
        if let (Op::Open(Scope::If) | Op::Exit, Some(&condition)) = (inst.op, inst.args.last()) {
            let implied = numbers::implied_by(&self.code, condition, inst.op != Op::Exit);
            self.numbers.extend(implied.into_iter().map(|value| (value, at)));
        }
        self.branches.push(self.open.last().copied().filter(|_| !inst.op.is_leaf()));
        self.code.push(inst);
        Value(at)
    }
}

impl Builder {
    /// Appends an instruction, unless an earlier one has given its value already.
    pub fn emit(&self, op: Op, args: &[Val<'_>], ty: Prim) -> Val<'_> {
        let inst = Inst { op, args: args.iter().map(|arg| arg.value).collect(), ty };
        Val { builder: self, value: self.0.borrow_mut().add(inst), ty }
    }

    /// Adds an argument to the function.
    pub fn arg(&self, ty: Prim) -> Val<'_> {
        let number = self.0.borrow().args.len();
        self.0.borrow_mut().args.push(ty);
        self.emit(Op::Arg(number), &[], ty)
    }

    /// A constant.
    pub fn literal(&self, literal: Literal) -> Val<'_> {
        self.emit(Op::Const(literal), &[], literal.prim())
    }

    /// A variable, which lasts to the end of the current scope or branch.
    pub fn variable(&self, first: Val<'_>) -> Var<'_> {
        Var(self.emit(Op::Variable { is_cold: false }, &[first], first.ty))
    }

    /// As [`Self::variable`], for one that should not take a register.
    pub fn cold_variable(&self, first: Val<'_>) -> Var<'_> {
        Var(self.emit(Op::Variable { is_cold: true }, &[first], first.ty))
    }

    /// Opens a scope that runs if `condition` is true.
    pub fn open_if(&self, condition: Val<'_>) {
        self.emit(Op::Open(Scope::If), &[condition], Prim::Bool);
    }

    /// Goes on to the other branch of the innermost scope, which is an `if`.
    pub fn open_else(&self) {
        self.emit(Op::Else, &[], Prim::Bool);
    }

    /// Opens a scope that repeats until it is left. Nothing limits it.
    pub fn open_loop(&self) -> Label<'_> {
        Label(self.emit(Op::Open(Scope::Loop), &[], Prim::Bool))
    }

    /// Opens a [`Scope::Range`], and gives its counter.
    pub fn open_range<'b>(&'b self, range: [Val<'b>; 3], unroll: Unroll) -> Val<'b> {
        self.emit(Op::Open(Scope::Range(unroll)), &range, range[0].ty)
    }

    /// Opens a scope that runs once.
    pub fn open_block(&self) -> Label<'_> {
        Label(self.emit(Op::Open(Scope::Block), &[], Prim::Bool))
    }

    /// Closes the innermost scope.
    pub fn end(&self) {
        self.emit(Op::End, &[], Prim::Bool);
    }

    /// Puts whatever `body` emits in an `if`.
    pub fn when(&self, condition: Val<'_>, body: impl FnOnce()) {
        self.open_if(condition);
        body();
        self.end();
    }

    /// Whether the conditions that lead here show that a value is not NaN.
    pub fn rules_out_nan(&self, value: Val<'_>) -> bool {
        let draft = self.0.borrow();
        draft.numbers.get(&value.value).is_some_and(|&at| draft.is_visible(at))
    }

    /// The number of instructions so far.
    pub fn size(&self) -> usize {
        self.0.borrow().code.len()
    }

    /// Whether a value has been used after the end of its scope, or one of `results` would be.
    pub fn has_leaked(&self, results: &[Val<'_>]) -> bool {
        let draft = self.0.borrow();
        draft.has_leaked || !results.iter().all(|result| draft.is_visible(result.value.0))
    }

    /// Emits the code of a function on `args`, and gives its results. `tables` has the number
    /// that each of its tables has here.
    pub fn inline<'b>(
        &'b self,
        function: &Function,
        args: &[Val<'b>],
        tables: &[usize],
    ) -> Vec<Val<'b>> {
        let mut values: Vec<Val<'b>> = Vec::with_capacity(function.code.len());
        for &Inst { mut op, args: ref operands, ty } in &function.code {
            if let Some(at) = op.table_field() {
                at.table = tables[at.table];
            }
            let operands: Few<_, 3> = operands.iter().map(|arg| values[arg.0]).collect();
            values.push(if let Op::Arg(arg) = op {
                args[arg]
            } else {
                self.emit(op, &operands, ty)
            });
        }
        function.results.iter().map(|result| values[result.0]).collect()
    }

    /// The function that has every effect emitted so far and returns `results`.
    pub fn finish(&self, results: &[Val<'_>]) -> Function {
        let Draft { args, code, names, .. } = self.0.take();
        let results = results.iter().map(|result| result.value).collect();
        prune(Function { args, code, results, names })
    }
}

impl<'b> Val<'b> {
    /// Gives it a name in generated code, unless it has one.
    #[inline(never)]
    pub fn named(self, name: &str) -> Self {
        self.builder.0.borrow_mut().names.push((self.value, name.into()));
        self
    }

    /// Its value, if it is a constant.
    pub fn as_literal(self) -> Option<Literal> {
        match self.builder.0.borrow().code[self.value.0].op {
            Op::Const(literal) => Some(literal),
            _ => None,
        }
    }
}

impl<'b> Var<'b> {
    /// Gives it a name in generated code.
    pub fn named(self, name: &str) -> Self {
        Var(self.0.named(name))
    }

    /// The value that it has at this point.
    pub fn get(self) -> Val<'b> {
        self.0.builder.emit(Op::Get, &[self.0], self.0.ty)
    }

    /// Gives it another value.
    pub fn set(self, value: Val<'b>) {
        self.0.builder.emit(Op::Set, &[self.0, value], Prim::Bool);
    }
}

impl<'b> Label<'b> {
    /// Leaves the scope, and any inside it, if `condition` is true.
    pub fn exit_if(self, condition: Val<'b>) {
        self.0.builder.emit(Op::Exit, &[self.0, condition], Prim::Bool);
    }

    /// Leaves the scope, and any inside it.
    pub fn exit(self) {
        self.exit_if(self.0.builder.literal(Literal::highest(Prim::Bool)));
    }
}
