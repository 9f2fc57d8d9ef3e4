//! Builds a [`Function`] from ordinary arithmetic on handles.
//!
//! Equal instructions are emitted once and unused ones are dropped, so a formula can be written
//! without thought for either. Nothing is folded or reordered: that could change a value.

use std::cell::RefCell;
use std::ops;

use rustc_hash::FxHashMap;

use super::{BinaryOp, Function, Inst, Op, UnaryOp, Value};
use crate::dtype::{Literal, Prim};

/// A function under construction.
#[derive(Default)]
pub struct Builder {
    args: RefCell<Vec<Prim>>,
    code: RefCell<Vec<Inst>>,
    known: RefCell<FxHashMap<Inst, Value>>,
}

/// A value in a [`Builder`]. An `f64` used with one becomes a constant of its type.
#[derive(Clone, Copy)]
pub struct Val<'b> {
    builder: &'b Builder,
    value: Value,
    ty: Prim,
}

impl Builder {
    /// Appends an instruction, unless an equal one has given its value already.
    pub fn emit(&self, op: Op, args: &[Val<'_>], ty: Prim) -> Val<'_> {
        let inst = Inst { op, args: args.iter().map(|arg| arg.value).collect(), ty };
        let push = |inst: &Inst| {
            let mut code = self.code.borrow_mut();
            code.push(inst.clone());
            Value(code.len() - 1)
        };
        let value = if op.is_effect() {
            push(&inst)
        } else {
            *self.known.borrow_mut().entry(inst).or_insert_with_key(push)
        };
        Val { builder: self, value, ty }
    }

    /// Adds an argument to the function.
    pub fn arg(&self, ty: Prim) -> Val<'_> {
        let number = self.args.borrow().len();
        self.args.borrow_mut().push(ty);
        self.emit(Op::Arg(number), &[], ty)
    }

    /// A constant.
    pub fn literal(&self, literal: Literal) -> Val<'_> {
        self.emit(Op::Const(literal), &[], literal.prim())
    }

    /// The function that has every effect emitted so far and returns `results`.
    pub fn finish(&self, results: &[Val<'_>]) -> Function {
        let code = self.code.borrow();
        let mut live: Vec<bool> = code.iter().map(|inst| inst.op.is_effect()).collect();
        results.iter().for_each(|result| live[result.value.0] = true);
        for (number, inst) in code.iter().enumerate().rev() {
            if live[number] {
                inst.args.iter().for_each(|arg| live[arg.0] = true);
            }
        }
        let mut renumbered = Vec::with_capacity(code.len());
        let mut kept = Vec::new();
        for (inst, live) in code.iter().zip(live) {
            renumbered.push(Value(kept.len()));
            if live {
                let args = inst.args.iter().map(|arg| renumbered[arg.0]).collect();
                kept.push(Inst { args, ..*inst });
            }
        }
        let results = results.iter().map(|result| renumbered[result.value.0]).collect();
        Function { args: self.args.borrow().clone(), code: kept, results }
    }
}

/// A [`Val`], or an `f64` that stands for a constant.
pub trait IntoVal<'b>: Copy {
    /// The value, if it is not a constant that still needs a type.
    fn typed(self) -> Option<Val<'b>>;

    /// The value. A constant takes the type of `other`.
    fn like(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> IntoVal<'b> for Val<'b> {
    fn typed(self) -> Option<Val<'b>> {
        Some(self)
    }

    fn like(self, _: Val<'b>) -> Val<'b> {
        self
    }
}

impl<'b> IntoVal<'b> for f64 {
    fn typed(self) -> Option<Val<'b>> {
        None
    }

    fn like(self, other: Val<'b>) -> Val<'b> {
        other.constant(self)
    }
}

macro_rules! named {
    ($($unary:ident $unary_op:ident),*; $($binary:ident $binary_op:ident),*) => {
        $(
            #[doc = concat!("[`UnaryOp::", stringify!($unary_op), "`].")]
            pub fn $unary(self) -> Self {
                self.unary(UnaryOp::$unary_op)
            }
        )*
        $(
            #[doc = concat!("[`BinaryOp::", stringify!($binary_op), "`].")]
            pub fn $binary(self, other: impl IntoVal<'b>) -> Self {
                self.binary(BinaryOp::$binary_op, other)
            }
        )*
    };
}

impl<'b> Val<'b> {
    /// The type.
    pub fn ty(self) -> Prim {
        self.ty
    }

    /// The builder that the value belongs to.
    pub fn builder(self) -> &'b Builder {
        self.builder
    }

    /// A constant of the same type.
    pub fn constant(self, value: f64) -> Self {
        self.builder.literal(Literal::of(self.ty, value))
    }

    /// The constant of the same type with these bits.
    pub fn with_bits(self, bits: u64) -> Self {
        self.builder.literal(Literal::from_bits(self.ty, bits))
    }

    /// A function of this value.
    pub fn unary(self, op: UnaryOp) -> Self {
        self.builder.emit(Op::Unary(op), &[self], self.ty)
    }

    /// A function of this value and another.
    pub fn binary(self, op: BinaryOp, other: impl IntoVal<'b>) -> Self {
        let ty = if op.is_comparison() { Prim::Bool } else { self.ty };
        self.builder.emit(Op::Binary(op), &[self, other.like(self)], ty)
    }

    named! {
        abs Abs, sqrt Sqrt, floor Floor, trunc Trunc, exp Exp, ln Ln, ln_1p Ln1p, sin Sin, cos Cos;
        min Min, max Max, lt Less, le LessEqual, eq Equal, ne NotEqual, atan2 Atan2, hypot Hypot
    }

    /// Whether this is greater than `other`.
    pub fn gt(self, other: impl IntoVal<'b>) -> Self {
        other.like(self).lt(self)
    }

    /// Whether this is greater than or equal to `other`.
    pub fn ge(self, other: impl IntoVal<'b>) -> Self {
        other.like(self).le(self)
    }

    /// `a` where this is true and `b` elsewhere. At most one of them may be an `f64`.
    pub fn select(self, a: impl IntoVal<'b>, b: impl IntoVal<'b>) -> Self {
        let typed = a.typed().or(b.typed()).expect("one branch gives the type");
        self.builder.emit(Op::Select, &[self, a.like(typed), b.like(typed)], typed.ty)
    }

    /// [`Op::Cast`].
    pub fn cast(self, to: Prim) -> Self {
        if to == self.ty { self } else { self.builder.emit(Op::Cast(to), &[self], to) }
    }

    /// [`Op::Bitcast`].
    pub fn bitcast(self, to: Prim) -> Self {
        if to == self.ty { self } else { self.builder.emit(Op::Bitcast(to), &[self], to) }
    }

    /// Whether this is NaN.
    pub fn is_nan(self) -> Self {
        self.ne(self)
    }

    /// Whether this float is infinite.
    pub fn is_infinite(self) -> Self {
        self.abs().eq(f64::INFINITY)
    }

    /// Whether this float is neither infinite nor NaN.
    pub fn is_finite(self) -> Self {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether the sign bit of this float is set.
    pub fn is_sign_negative(self) -> Self {
        self.bitcast(self.ty.signed()).lt(0.0)
    }

    /// This float with the sign bit of `sign`.
    pub fn copysign(self, sign: Self) -> Self {
        let bits = |float: Self| float.bitcast(self.ty.unsigned());
        let mask = bits(self).with_bits(1 << (self.ty.bits() - 1));
        (bits(self.abs()) | (bits(sign) & mask)).bitcast(self.ty)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*) => {$(
        impl<'b, R: IntoVal<'b>> ops::$trait<R> for Val<'b> {
            type Output = Self;

            fn $method(self, other: R) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }

        impl<'b> ops::$trait<Val<'b>> for f64 {
            type Output = Val<'b>;

            fn $method(self, other: Val<'b>) -> Val<'b> {
                other.constant(self).binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
}

impl ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(UnaryOp::Neg)
    }
}

impl ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}
