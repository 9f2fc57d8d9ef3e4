//! The words that an entry point is written in: its numbers, its control flow and its memory.
//!
//! They have hundreds of callers and run once for a program, so inlining them would only add to a
//! user's first build.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir::{
    ArrayField, BinaryOp, Builder, GroupOp, Intrinsic, Label, Op, Space, Unroll, Val, Var,
};

use super::draft::{Callee, Draft, Source};
use super::index::{Index, IntoIndex};

/// An entry point under construction. It is what one work-item does.
#[derive(Clone, Copy)]
pub struct Code<'b> {
    pub builder: &'b Builder,
    pub draft: &'b Draft<'b>,
    /// The stage whose functions it calls. The kernel's own come after those of the last.
    pub stage: usize,
}

/// Adds the entry point that `body` writes to a module.
pub fn entry(draft: &Draft<'_>, name: &'static str, body: impl FnOnce(Code<'_>)) {
    let builder = &Builder::default();
    body(Code { builder, draft, stage: draft.kernel.stages().len() });
    draft.add_entry(name, builder.finish(&[]));
}

impl<'b> Code<'b> {
    pub fn emit(self, op: GroupOp, args: &[Val<'b>], ty: Prim) -> Val<'b> {
        self.builder.emit(Op::Group(op), args, ty)
    }

    pub fn group_size(self) -> usize {
        self.draft.tuning.group_size
    }

    /// The type of positions.
    pub fn index_type(self) -> Prim {
        self.draft.tuning.index_type()
    }

    #[inline(never)]
    pub fn zero(self, ty: Prim) -> Val<'b> {
        self.builder.literal(Literal::from_bits(ty, 0))
    }

    /// A constant of the type of positions.
    #[inline(never)]
    pub fn index(self, value: usize) -> Index<'b> {
        value.like(Index(self.zero(self.index_type())))
    }

    /// A constant `u32`.
    #[inline(never)]
    pub fn word(self, value: usize) -> Index<'b> {
        value.like(Index(self.zero(Prim::U32)))
    }

    /// A number that the launch passes.
    #[inline(never)]
    pub fn uniform(self, name: &str, ty: Prim, source: Source) -> Index<'b> {
        Index(self.builder.emit(Op::Uniform(self.draft.uniform(name, ty, source)), &[], ty))
    }

    /// The numbers of the launch's grid.
    pub fn numbers<const N: usize>(self, names: [&str; N]) -> [Index<'b>; N] {
        std::array::from_fn(|at| self.uniform(names[at], self.index_type(), Source::Number(at)))
    }

    /// The number of this work-item in its group.
    #[inline(never)]
    pub fn item(self, ty: Prim) -> Index<'b> {
        let is_alone = self.group_size() == 1;
        Index(if is_alone {
            self.zero(ty)
        } else {
            self.emit(GroupOp::Item, &[], ty).named("item")
        })
    }

    /// The number of this work-group in a launch that may be cut into pieces.
    pub fn forward_group(self, ty: Prim) -> Index<'b> {
        self.uniform("first_group", ty, Source::FirstGroup)
            + Index(self.emit(GroupOp::Number, &[], ty))
    }

    /// The same in a launch that may run backwards. The first number is then a complement.
    pub fn group(self) -> Index<'b> {
        self.later_group(self.index(0))
    }

    /// The number of the group that starts so many after this one. Near the end it may be any number.
    pub fn later_group(self, ahead: Index<'b>) -> Index<'b> {
        let count = (self.forward_group(self.index_type()) + ahead).named("count");
        count.min(!count).named("group")
    }

    /// Runs `body` for this work-group, or if the launch is batched, for each of its tasks.
    pub fn for_tasks(self, is_batched: bool, body: impl Fn(Index<'b>)) {
        let group = self.group();
        if !is_batched {
            return body(group);
        }
        let batch = self.uniform("batch", self.index_type(), Source::Batch);
        let tasks = self.uniform("tasks", self.index_type(), Source::Tasks);
        self.range("task", group * batch, ((group + 1) * batch).min(tasks).named("last"), 1, body);
    }

    #[inline(never)]
    pub fn barrier(self) {
        if self.group_size() > 1 {
            self.emit(GroupOp::Barrier, &[], Prim::Bool);
        }
    }

    /// A barrier that orders the group's accesses to global memory too.
    pub fn global_barrier(self) {
        if self.group_size() > 1 {
            self.emit(GroupOp::GlobalBarrier, &[], Prim::Bool);
        }
    }

    /// The constant `true`.
    pub fn truth(self) -> Val<'b> {
        self.builder.literal(Literal::highest(Prim::Bool))
    }

    pub fn intrinsic(self, intrinsic: &'static Intrinsic, args: &[Val<'b>]) -> Index<'b> {
        Index(self.emit(GroupOp::Intrinsic(intrinsic), args, Prim::U32))
    }

    /// Calls one of the kernel's scalar functions, and gives the results this name.
    pub fn call(self, callee: Callee, name: &str, args: &[Val<'b>]) -> Vec<Val<'b>> {
        self.call_number(self.stage * Callee::NAMES.len() + callee as usize, name, args)
    }

    /// The same for the function that has this place among them.
    pub fn call_number(self, number: usize, name: &str, args: &[Val<'b>]) -> Vec<Val<'b>> {
        let function = &*self.draft.function(number);
        // Such as most neutral values. Anything longer is printed once, as a function.
        if function.code.iter().all(|inst| inst.op.is_leaf()) {
            return self.builder.inline(function, args, &[]);
        }
        let call = self.emit(GroupOp::Call(number), args, Prim::Bool).named(name);
        let part = |(part, ty)| self.emit(GroupOp::Part(part), &[call], ty);
        function.result_types().into_iter().enumerate().map(part).collect()
    }

    pub fn when(self, condition: Val<'b>, body: impl FnOnce()) {
        match condition.as_literal() {
            Some(known) if known.bits() == 0 => {}
            Some(_) => body(),
            None => self.builder.when(condition, body),
        }
    }

    /// Runs `then` if there is a condition and it holds, and else `otherwise`.
    pub fn branch(self, condition: Option<Val<'b>>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let Some(condition) = condition else { return otherwise() };
        self.builder.when(condition, || {
            then();
            self.builder.open_else();
            otherwise();
        });
    }

    /// A loop whose counter goes from `start` up to `end`, in the type of `start`.
    pub fn range(
        self,
        name: &str,
        start: Index<'b>,
        end: impl IntoIndex<'b>,
        step: impl IntoIndex<'b>,
        body: impl FnOnce(Index<'b>),
    ) {
        let range = [start, end.like(start), step.like(start)];
        self.range_with(name, range, Unroll::Auto, body);
    }

    /// The same with a hint for the compiler.
    pub fn range_with(
        self,
        name: &str,
        range: [Index<'b>; 3],
        unroll: Unroll,
        body: impl FnOnce(Index<'b>),
    ) {
        let counter = self.builder.open_range(range.map(|index| index.0), unroll);
        body(Index(counter.named(name)));
        self.builder.end();
    }

    /// A loop over `0..count`, which is written out if there is one iteration.
    pub fn repeat(
        self,
        name: &str,
        count: Index<'b>,
        unroll: Unroll,
        body: impl FnOnce(Index<'b>),
    ) {
        let [zero, one] = [0, 1].map(|value| value.like(count));
        if count.0.is_same(one.0) {
            return body(zero);
        }
        self.range_with(name, [zero, count, one], unroll, body);
    }

    /// A loop over `0..count` that a GPU's compiler is to unroll, and a CPU's to vectorise.
    pub fn unrolled(self, name: &str, count: usize, body: impl FnOnce(Index<'b>)) {
        let unroll = if self.draft.tuning.serial { Unroll::Auto } else { Unroll::Fully };
        self.repeat(name, self.index(count), unroll, body);
    }

    /// A loop that tests a condition before each iteration.
    pub fn loop_while(self, condition: impl FnOnce() -> Val<'b>, body: impl FnOnce(Label<'b>)) {
        let label = self.builder.open_loop();
        label.exit_if(!condition());
        body(label);
        self.builder.end();
    }

    #[inline(never)]
    pub fn variable(self, name: &str, first: Val<'b>) -> Var<'b> {
        self.builder.variable(first).named(name)
    }

    pub fn counter(self, name: &str, first: Index<'b>) -> Counter<'b> {
        Counter(self.variable(name, first.0))
    }

    /// A new array in local or private memory.
    #[inline(never)]
    pub fn array(self, name: &str, ty: Prim, space: Space) -> Memory<'b> {
        Memory { code: self, at: ArrayField::of(self.draft.array(name.into(), ty, space)), ty }
    }

    /// A field of the elements of a buffer that the launch passes.
    #[inline(never)]
    pub fn buffer(
        self,
        name: &str,
        dtype: DType,
        field: usize,
        how: (Space, Source),
    ) -> Memory<'b> {
        let array = self.draft.buffer(name, dtype, how.0, how.1) as u32;
        let at = ArrayField { array, field: field as u32 };
        Memory { code: self, at, ty: dtype.fields()[field].prim }
    }
}

/// The first values if there is no condition or it holds, and otherwise the second.
pub fn choose<'b>(
    test: impl Into<Option<Val<'b>>>,
    yes: &[Val<'b>],
    no: &[Val<'b>],
) -> Vec<Val<'b>> {
    let test = test.into();
    yes.iter().zip(no).map(|(&yes, &no)| test.map_or(yes, |it| it.select(yes, no))).collect()
}

/// A variable that holds an [`Index`].
#[derive(Clone, Copy)]
pub struct Counter<'b>(Var<'b>);

impl<'b> Counter<'b> {
    pub fn get(self) -> Index<'b> {
        Index(self.0.get())
    }

    pub fn set(self, value: Index<'b>) {
        self.0.set(value.0);
    }

    pub fn add(self, more: impl IntoIndex<'b>) {
        self.set(self.get() + more);
    }
}

/// One field of the elements of an array.
#[derive(Clone, Copy)]
pub struct Memory<'b> {
    code: Code<'b>,
    at: ArrayField,
    pub ty: Prim,
}

impl<'b> Memory<'b> {
    #[inline(never)]
    pub fn read(self, index: Index<'b>) -> Val<'b> {
        self.code.emit(GroupOp::Read(self.at), &[index.0], self.ty)
    }

    /// The element if `guard` holds. If not, it gives `otherwise`, and the index may be anything.
    #[inline(never)]
    pub fn read_if(self, guard: Val<'b>, index: Index<'b>, otherwise: Val<'b>) -> Val<'b> {
        self.code.emit(GroupOp::Read(self.at), &[index.0, guard, otherwise], self.ty)
    }

    #[inline(never)]
    pub fn write(self, index: Index<'b>, value: Val<'b>) {
        self.code.emit(GroupOp::Write(self.at), &[index.0, value], Prim::Bool);
    }

    /// Has the element, which must exist, brought into the cache.
    pub fn prefetch(self, index: Index<'b>) {
        self.code.emit(GroupOp::Prefetch(self.at.array), &[index.0], Prim::Bool);
    }

    /// As `read` and `write`, for an array of indices.
    pub fn get(self, index: Index<'b>) -> Index<'b> {
        Index(self.read(index))
    }

    pub fn set(self, index: Index<'b>, value: impl IntoIndex<'b>) {
        self.write(index, value.like(Index(self.code.zero(self.ty))).cast(self.ty).0);
    }

    pub fn atomic(self, op: BinaryOp, index: Index<'b>, value: Val<'b>) -> Val<'b> {
        self.code.emit(GroupOp::Atomic(op, self.at), &[index.0, value], self.ty)
    }

    /// `len` numbers from the start of an element on, which is aligned to their size.
    pub fn read_vector(self, name: &str, index: Index<'b>, len: usize) -> Vec<Val<'b>> {
        let read = GroupOp::ReadVector { array: self.at.array, len: len as u32 };
        let vector = self.code.emit(read, &[index.0], self.ty).named(name);
        (0..len).map(|part| self.code.emit(GroupOp::Part(part), &[vector], self.ty)).collect()
    }

    pub fn write_vector(self, index: Index<'b>, parts: &[Val<'b>]) {
        let args = [&[index.0], parts].concat();
        self.code.emit(GroupOp::WriteVector(self.at.array), &args, Prim::Bool);
    }
}

/// An array of records, with an array of its own for each field.
pub struct Records<'b>(pub Vec<Memory<'b>>);

impl<'b> Records<'b> {
    pub fn new(code: Code<'b>, name: &str, types: &[Prim], space: Space) -> Records<'b> {
        let array = |(field, &ty)| code.array(&field_name(name, field, types.len()), ty, space);
        Records(types.iter().enumerate().map(array).collect())
    }

    #[inline(never)]
    pub fn read(&self, index: Index<'b>) -> Vec<Val<'b>> {
        self.0.iter().map(|field| field.read(index)).collect()
    }

    #[inline(never)]
    pub fn write(&self, index: Index<'b>, values: &[Val<'b>]) {
        self.0.iter().zip(values).for_each(|(field, &value)| field.write(index, value));
    }
}

/// A record in variables.
pub struct Record<'b>(Vec<Var<'b>>);

impl<'b> Record<'b> {
    pub fn new(code: Code<'b>, name: &str, first: &[Val<'b>]) -> Record<'b> {
        let variable =
            |(field, &value)| code.variable(&field_name(name, field, first.len()), value);
        Record(first.iter().enumerate().map(variable).collect())
    }

    #[inline(never)]
    pub fn get(&self) -> Vec<Val<'b>> {
        self.0.iter().map(|field| field.get()).collect()
    }

    #[inline(never)]
    pub fn set(&self, values: &[Val<'b>]) {
        self.0.iter().zip(values).for_each(|(field, &value)| field.set(value));
    }
}

fn field_name(name: &str, field: usize, fields: usize) -> String {
    if fields == 1 { name.into() } else { format!("{name}{field}") }
}
