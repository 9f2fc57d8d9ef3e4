//! The check that a function's scopes nest, and that each instruction has the operands it needs.

use std::ops::Deref;

use crate::dtype::{DType, Prim};
use crate::ir::{
    Array, BinaryOp, Function, GroupOp, Inst, KernelIr, Op, Scope, Space, Table, TableField,
};

/// IR that is well formed and well typed.
#[derive(Clone, Debug)]
pub struct Verified<T = KernelIr>(pub(super) T);

impl<T> Deref for Verified<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(super) type Check = Result<(), String>;

pub(super) fn ensure(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

pub(super) fn check_name(name: &str) -> Check {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    ensure(name.chars().all(is_word), "a name is not an identifier")
}

/// What the instructions of a function can refer to.
pub(super) struct Context<'a> {
    pub uniforms: &'a [Prim],
    pub tables: &'a [Table],
    pub arrays: &'a [Array],
    pub functions: &'a [(String, Function)],
    /// Whether the function knows its work-group.
    pub in_group: bool,
}

impl Context<'_> {
    pub fn check(&self, function: &Function) -> Check {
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
            self.check_inst(function, inst).map_err(at)?;
            if matches!(inst.op, Op::Else | Op::End) {
                let (opening, branch) = open.pop().ok_or_else(|| at("no scope is open".into()))?;
                let is_else = inst.op == Op::Else;
                while let Some(value) =
                    scoped.pop_if(|value| *value >= opening + usize::from(is_else))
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
        function.names.iter().try_for_each(|(_, name)| check_name(name))?;
        let exists = |at: usize| visible.get(at) == Some(&true) && code[at].op.has_value();
        ensure(function.results.iter().all(|value| exists(value.0)), "a result has no value")
    }

    fn check_inst(&self, function: &Function, inst: &Inst) -> Check {
        let op_of = |arg: usize| inst.args.get(arg).map(|value| function.code[value.0].op);
        let (names, is_named) = match inst.op {
            Op::Get | Op::Set => (1, matches!(op_of(0), Some(Op::Variable { .. }))),
            Op::Exit => (1, matches!(op_of(0), Some(Op::Open(Scope::Loop | Scope::Block)))),
            Op::Group(GroupOp::Part(_)) => (1, true),
            _ => (0, true),
        };
        let are_values = (names..inst.args.len()).all(|arg| op_of(arg).is_some_and(Op::has_value));
        ensure(is_named && are_values, "an operand is of the wrong kind")?;

        let args: Vec<Prim> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
        let field = |at, written| self.field(at, written);
        let ty = match (inst.op, &args[..]) {
            (Op::Const(literal), []) => Some(literal.prim()),
            (Op::Arg(arg), []) => function.args.get(arg).copied(),
            (Op::Uniform(uniform), []) => self.uniforms.get(uniform).copied(),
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
            (Op::Random(ty @ (Prim::U32 | Prim::U64)), [Prim::U64, Prim::U64, Prim::U64]) => {
                Some(ty)
            }
            (Op::Load(at), [Prim::U64]) => field(at, false),
            (Op::Fetch(at), [Prim::U64]) => field(at, true),
            (Op::Store(at), &[Prim::U64, value]) if field(at, true) == Some(value) => {
                Some(Prim::Bool)
            }
            (
                Op::Atomic(BinaryOp::Add | BinaryOp::Min | BinaryOp::Max, at),
                &[Prim::U64, value],
            ) => field(at, true).filter(|&field| field == value && field != Prim::Bool),
            (Op::Atomic(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, at), &[Prim::U64, value]) => {
                field(at, true).filter(|&field| field == value && field.is_integer())
            }
            (Op::CompareAndSwap(at), &[Prim::U64, old @ (Prim::U32 | Prim::U64), new]) => {
                field(at, true)
                    .filter(|field| field.size() == old.size() && old == new)
                    .and(Some(old))
            }
            (Op::Group(op), args) if self.in_group => self.type_of(op, op_of(0), args, inst.ty),
            (Op::Open(Scope::Range(_)), &[a, b, c]) if self.in_group && a == b && a == c => {
                a.is_integer().then_some(a)
            }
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

    /// The type of a table's field, if it exists and the table is `written` or not, as asked.
    fn field(&self, at: TableField, written: bool) -> Option<Prim> {
        let table = self.tables.get(at.table).filter(|table| table.written == written)?;
        Some(table.dtype.fields().get(at.field)?.prim)
    }

    /// The type of a work-item's operation, if its operands are right for it. `first` is what
    /// computed the first of them, and `claimed` is the type that the instruction says it has.
    fn type_of(
        &self,
        op: GroupOp,
        first: Option<Op>,
        args: &[Prim],
        claimed: Prim,
    ) -> Option<Prim> {
        use BinaryOp::{Add, And, Div, Max, Min, Or, Rem, Shl, Shr};
        use GroupOp::*;
        use Prim::{Bool, I32, U32, U64};
        let array = op.array().and_then(|array| self.arrays.get(array));
        let fields = array.map_or(&[][..], |array| array.dtype.fields());
        let holds = |field: u32, ty| fields.get(field as usize).is_some_and(|own| own.prim == ty);
        let space = array.map(|array| array.space);
        let is_written = space != Some(Space::Input);
        let is_vector = |len: usize, ty| {
            let dtype = array.map(|array| array.dtype).filter(|dtype| !dtype.is_struct());
            dtype.map(DType::part) == Some(ty) && matches!(len, 2 | 4 | 8 | 16)
        };
        let (ty, fits) = match (op, args) {
            (Number | Item, []) => (claimed, matches!(claimed, I32 | U32 | U64)),
            (Barrier | GlobalBarrier, []) => (Bool, true),
            (Read(at), [I32 | U32 | U64]) => (claimed, holds(at.field, claimed)),
            (Read(at), &[I32 | U32 | U64, Bool, ty]) => (ty, holds(at.field, ty)),
            (ReadTile { .. }, [Bool, I32]) => {
                (claimed, holds(0, claimed) && first == Some(Op::Group(Barrier)))
            }
            (Prefetch(_), [U32 | U64]) => (Bool, space == Some(Space::Input)),
            (ReadVector { len, .. }, [U32 | U64]) => (claimed, is_vector(len as usize, claimed)),
            (Write(at), &[I32 | U32 | U64, ty]) => (Bool, is_written && holds(at.field, ty)),
            (WriteVector(_), [U32 | U64, parts @ ..]) => {
                let all_fit = parts.iter().all(|&ty| is_vector(parts.len(), ty));
                (Bool, is_written && all_fit && !parts.is_empty())
            }
            (Atomic(op, at), &[U32 | U64, ty @ (U32 | U64)]) => {
                let exists = op == Add || (ty == U32 && matches!(op, Min | Max | And | Or));
                let is_shared = !matches!(space, Some(Space::Input | Space::Private(_)));
                (ty, exists && is_shared && holds(at.field, ty))
            }
            (Peek(at), [U32]) => (self.field(at, false)?, true),
            (TableLen(table), []) => (U64, table < self.tables.len()),
            (Call(callee), args) => (Bool, self.functions.get(callee)?.1.args == args),
            (Part(part), &[whole]) => match first? {
                Op::Group(ReadVector { len, .. }) => (whole, part < len as usize),
                Op::Group(Intrinsic(it)) => (whole, it.results > 1 && part < it.results),
                Op::Group(Call(callee)) => {
                    (*self.functions[callee].1.result_types().get(part)?, true)
                }
                _ => return None,
            },
            (Unchecked(Div | Rem | Shl | Shr), &[a @ (U32 | U64), b]) => (a, a == b),
            (CountOnes, [U32]) => (U32, true),
            (Intrinsic(it), args) => {
                (it.ty, args.len() == it.arity && args.iter().all(|&a| a == it.ty))
            }
            _ => return None,
        };
        fits.then_some(ty)
    }
}
