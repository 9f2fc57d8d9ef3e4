//! Ordinary arithmetic on the values of a function under construction.

use std::ops;

use super::builder::{Builder, Val};
use super::function::Op;
use super::ops::{BinaryOp, UnaryOp};
use crate::dtype::{Literal, Prim};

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

    /// Whether both are the result of one instruction.
    pub fn is_same(self, other: Self) -> bool {
        self.value == other.value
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

    /// Repeats `body` for each integer below this one.
    pub fn times(self, body: impl FnOnce(Self)) {
        let counter = self.builder.variable(self.constant(0.0));
        let whole = self.builder.open_loop();
        let now = counter.get();
        whole.exit_if(self.le(now));
        body(now);
        counter.set(now + 1.0);
        self.builder.end();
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
