//! Moves the branch in which a loop renews its allowance of iterations out of that loop.
//!
//! A GPU compiler unrolls a loop with one exit and no branch, and has no threads to bring together
//! in it. So `loop { head; exit if done; if spent { renew }; rest }` becomes
//! `loop { loop { head; exit if done or spent; rest }; exit if done; renew }`, which repeats the
//! head after each renewal.

use std::ops::Range;

use super::builder::{Builder, Val};
use super::function::{Function, Inst, Op, Scope, Value};
use crate::dtype::{Literal, Prim};

/// Where the parts of such a loop stand.
struct Parts {
    exit: usize,
    /// From the opening of the branch to its end.
    renewal: Range<usize>,
    end: usize,
}

impl Function {
    /// The same function, with no test for [`Op::Faulted`] left in an innermost loop whose
    /// condition can be repeated. A branch with that test must make its own condition false.
    pub fn with_renewals_hoisted(&self) -> Function {
        let builder = Builder::default();
        let args: Vec<Val<'_>> = self.args.iter().map(|&ty| builder.arg(ty)).collect();
        let leaf = |inst: &Inst| match inst.op {
            Op::Arg(arg) => Some(args[arg]),
            op => op.is_leaf().then(|| builder.emit(op, &[], inst.ty)),
        };
        let values = self.code.iter().map(leaf).collect();
        let mut copier = Copier { code: &self.code, builder: &builder, values };
        let mut at = 0;
        while at < self.code.len() {
            copier.copy(at..at + 1);
            at = match parts(&self.code, at) {
                Some(parts) => copier.fill_loop(at, parts),
                None => at + 1,
            };
        }
        builder.finish(&self.results.iter().map(|&value| copier.of(value)).collect::<Vec<_>>())
    }
}

/// The parts of the loop that opens at an instruction, if there is one and it has that form.
fn parts(code: &[Inst], opening: usize) -> Option<Parts> {
    let is_loop = |at: usize| code[at].op == Op::Open(Scope::Loop);
    if !is_loop(opening) {
        return None;
    }
    let is_quiet = |at: usize| code[at].op.is_pure() || code[at].op == Op::Get;
    let exit = (opening + 1..).find(|&at| !is_quiet(at) && !matches!(code[at].op, Op::Fault(_)))?;
    if code[exit].op != Op::Exit || code[exit].args[0] != Value(opening) {
        return None;
    }
    let branch = (exit + 1..).find(|&at| !is_quiet(at))?;
    if code[branch].op != Op::Open(Scope::If) {
        return None;
    }
    let end_of = |scope: usize| {
        let mut depth = 1;
        (scope + 1..).take_while(|&at| !is_loop(at)).find(|&at| {
            depth += usize::from(matches!(code[at].op, Op::Open(_)));
            depth -= usize::from(code[at].op == Op::End);
            depth == 0
        })
    };
    let (renewal, end) = (branch..end_of(branch)?, end_of(opening)?);
    let inside = &code[branch + 1..renewal.end];
    let is_from_head = |arg: &Value| (opening + 1..branch).contains(&arg.0);
    let mut args = inside.iter().flat_map(|inst| &inst.args);
    let stands_alone = args.all(|arg| !is_from_head(arg) || code[arg.0].op.is_leaf());
    let has = |op: Op| inside.iter().any(|inst| inst.op == op);
    (stands_alone && has(Op::Faulted) && !has(Op::Else)).then_some(Parts { exit, renewal, end })
}

struct Copier<'b> {
    code: &'b [Inst],
    builder: &'b Builder,
    values: Vec<Option<Val<'b>>>,
}

impl<'b> Copier<'b> {
    fn of(&self, value: Value) -> Val<'b> {
        self.values[value.0].expect("an operand is copied before its use")
    }

    fn copy(&mut self, range: Range<usize>) {
        let code = self.code;
        for at in range.filter(|&at| !code[at].op.is_leaf()) {
            let args: Vec<Val<'b>> = code[at].args.iter().map(|&arg| self.of(arg)).collect();
            self.values[at] = Some(self.builder.emit(code[at].op, &args, code[at].ty));
        }
    }

    /// Fills the loop that has just been opened. Gives the instruction to go on from.
    fn fill_loop(&mut self, opening: usize, Parts { exit, renewal, end }: Parts) -> usize {
        let builder = self.builder;
        let is_done = builder.variable(builder.literal(Literal::lowest(Prim::Bool)));
        let inner = builder.open_loop();
        self.copy(opening + 1..exit);
        self.copy(exit + 1..renewal.start);
        let done = self.of(self.code[exit].args[1]);
        is_done.set(done);
        inner.exit_if(done | self.of(self.code[renewal.start].args[0]));
        self.copy(renewal.end + 1..end);
        builder.end();
        builder.emit(Op::Exit, &[self.of(Value(opening)), is_done.get()], Prim::Bool);
        self.copy(renewal.start + 1..renewal.end);
        end
    }
}
