//! The formulas as IR, for a backend that compiles it.

use super::formula::{Formula, Rarity, Visitor, visit};
use super::real::{Arithmetic, Real};
use crate::dtype::{Precision, Prim};
use crate::ir::{self, BinaryOp, Builder, Function, GroupOp, Inst, Module, Op, UnaryOp, Val};

/// A formula with more instructions than this is called, since each copy of it would cost more
/// time to build than the call takes.
const LONGEST_INLINED: usize = 200;

/// Turns each math function in a module's functions into a call of its formula, which is added to
/// them. Without `has_fma`, no formula of `f32` has an [`Op::MulAdd`], and their last bits differ.
pub fn expand(module: &mut Module, has_fma: bool) {
    let mut added: Vec<(Op, Prim, usize)> = Vec::new();
    for number in 0..module.functions.len() {
        let mut function = module.functions[number].1.clone();
        let mut places: Vec<ir::Value> = Vec::new();
        for mut inst in std::mem::take(&mut function.code) {
            inst.args.iter_mut().for_each(|arg| *arg = places[arg.0]);
            let Inst { op, ty, .. } = inst;
            if let Some(parts) = visit(op, Parts).filter(|_| ty.is_float()) {
                let known = added.iter().find(|known| (known.0, known.1) == (op, ty));
                let callee = known.map_or(module.functions.len(), |known| known.2);
                if known.is_none() {
                    added.push((op, ty, callee));
                    define(module, op, &parts, ty, has_fma || ty != Prim::F32);
                }
                let args = [ir::Value(function.code.len())][..].into();
                function.code.push(Inst {
                    op: Op::Group(GroupOp::Call(callee)),
                    ty: Prim::Bool,
                    ..inst
                });
                inst = Inst { op: Op::Group(GroupOp::Part(0)), args, ty };
            }
            places.push(ir::Value(function.code.len()));
            function.code.push(inst);
        }
        let named = function.names.iter_mut().map(|name| &mut name.0);
        function.results.iter_mut().chain(named).for_each(|value| *value = places[value.0]);
        module.functions[number].1 = function;
    }
}

/// Adds a formula to a module, and after it the function for its rare arguments.
fn define(module: &mut Module, op: Op, parts: &Functions, ty: Prim, has_fma: bool) {
    let (builder, number) = (&Builder::default(), module.functions.len());
    let arity = parts.arity;
    let take =
        |count| Vec::from_iter((0..count).map(|_| Real(Traced { val: builder.arg(ty), has_fma })));
    let mut add = |name: String, function: Function, is_rare: bool| {
        let is_outlined = is_rare || function.code.len() > LONGEST_INLINED;
        module.outlined.extend(is_outlined.then_some(module.functions.len()));
        module.functions.push((name, function));
    };
    let args = take(arity);
    let usual = (parts.usual)(args[0], args[arity - 1]).0.val;
    if parts.rarity == Rarity::Never {
        return add(format!("{op}_{ty}"), builder.finish(&[usual]), false);
    }
    let result = builder.variable(usual).named("result");
    builder.when((parts.is_rare)(args[0], args[arity - 1]), || {
        let all = Vec::from_iter(args.iter().map(|arg| arg.0.val).chain([usual]));
        let call = builder.emit(Op::Group(GroupOp::Call(number + 1)), &all, Prim::Bool);
        result.set(builder.emit(Op::Group(GroupOp::Part(0)), &[call], ty));
    });
    add(format!("{op}_{ty}"), builder.finish(&[result.get()]), false);
    let args = take(arity + 1);
    let rare = (parts.rare)(args[0], args[arity - 1], args[arity]).0.val;
    add(format!("rare_{op}_{ty}"), builder.finish(&[rare]), true);
}

type Value<'b> = Real<Traced<'b>>;

struct Functions {
    arity: usize,
    rarity: Rarity,
    usual: for<'b> fn(Value<'b>, Value<'b>) -> Value<'b>,
    is_rare: for<'b> fn(Value<'b>, Value<'b>) -> Val<'b>,
    rare: for<'b> fn(Value<'b>, Value<'b>, Value<'b>) -> Value<'b>,
}

struct Parts;

impl Visitor for Parts {
    type Output = Functions;

    fn visit<F: Formula>(self) -> Self::Output {
        Functions {
            arity: F::ARITY,
            rarity: F::RARITY,
            usual: |x, y| F::usual(x, y),
            is_rare: |x, y| F::is_rare(x, y),
            rare: |x, y, usual| F::rare(x, y, usual),
        }
    }
}

/// A float in a function under construction.
#[derive(Clone, Copy)]
pub struct Traced<'b> {
    /// The value.
    pub val: Val<'b>,
    /// Whether its type has a true `fma` on the device.
    pub has_fma: bool,
}

impl<'b> Traced<'b> {
    fn with(self, val: Val<'b>) -> Self {
        Traced { val, ..self }
    }
}

/// What rounding takes from the product of two `f32`, by Dekker's method.
fn product_error<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let halves = |x: Val<'b>| {
        let bits = x.bitcast(Prim::U32);
        let high = (bits & bits.with_bits(u64::MAX << 12)).bitcast(Prim::F32);
        (high, x - high)
    };
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    (a_high * b_high - a * b) + a_high * b_low + a_low * b_high + a_low * b_low
}

/// Formulas are inlined throughout, so these calls keep each step of one short.
macro_rules! outlined {
    ($($item:item)*) => { $(#[inline(never)] $item)* };
}

impl<'b> Arithmetic for Traced<'b> {
    type Mask = Val<'b>;
    type Word = Val<'b>;

    outlined! {
        fn precision(self) -> Precision { self.val.ty().precision() }
        fn constant(self, value: f64) -> Self { self.with(self.val.constant(value)) }
        fn unary(self, op: UnaryOp) -> Self { self.with(self.val.unary(op)) }
        fn binary(self, op: BinaryOp, other: Self) -> Self { self.with(self.compare(op, other)) }
        fn compare(self, op: BinaryOp, other: Self) -> Val<'b> { self.val.binary(op, other.val) }
        fn to_word(self) -> Val<'b> { self.val.bitcast(self.val.ty().unsigned()) }
        fn with_word(self, word: Val<'b>) -> Self { self.with(word.bitcast(self.val.ty())) }
        fn word(like: Val<'b>, value: u64) -> Val<'b> { like.with_bits(value) }
        fn word_less(a: Val<'b>, b: Val<'b>) -> Val<'b> { a.lt(b) }

        fn select(mask: Val<'b>, yes: Self, no: Self) -> Self {
            yes.with(mask.select(yes.val, no.val))
        }

        fn word_binary(op: BinaryOp, a: Val<'b>, b: Val<'b>) -> Val<'b> {
            match op {
                BinaryOp::Shl | BinaryOp::Shr => {
                    a.builder().emit(Op::Group(GroupOp::Unchecked(op)), &[a, b], a.ty())
                }
                _ => a.binary(op, b),
            }
        }

        fn lookup(table: &[u64], index: Val<'b>) -> Val<'b> {
            let choose = |rest, (at, &entry)| index.eq(at as f64).select(index.with_bits(entry), rest);
            table.iter().enumerate().fold(index.with_bits(0), choose)
        }

        fn mul_add(self, factor: Self, term: Self, must_fuse: bool) -> Self {
            let [a, b, c] = [self.val, factor.val, term.val];
            self.with(match (self.has_fma, must_fuse) {
                (true, _) => a.builder().emit(Op::MulAdd, &[a, b, c], a.ty()),
                (false, false) => a * b + c,
                // Where the terms cancel the first sum is exact, and so only the second rounds.
                (false, true) => (a * b + c) + product_error(a, b),
            })
        }

        fn branch(self, mask: Val<'b>, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self {
            let builder = mask.builder();
            let result = builder.variable(self.val);
            builder.when(mask, || {
                result.set(yes().val);
                builder.open_else();
                result.set(no().val);
            });
            self.with(result.get())
        }
    }
}
