//! The values that formulas are written in.

use std::ops;

use crate::dtype::Precision;
use crate::ir::{BinaryOp, UnaryOp};

/// A float, or something that stands for one.
#[allow(missing_docs, reason = "`Real` and `Bits` say what the operations do")]
pub trait Arithmetic: Copy {
    /// The result of a comparison.
    type Mask: Copy
        + ops::BitAnd<Output = Self::Mask>
        + ops::BitOr<Output = Self::Mask>
        + ops::Not<Output = Self::Mask>;
    /// An unsigned integer of the float's size, which wraps.
    type Word: Copy;

    fn precision(self) -> Precision;
    fn constant(self, value: f64) -> Self;
    fn unary(self, op: UnaryOp) -> Self;
    fn binary(self, op: BinaryOp, other: Self) -> Self;
    fn compare(self, op: BinaryOp, other: Self) -> Self::Mask;
    fn mul_add(self, factor: Self, term: Self, must_fuse: bool) -> Self;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    fn branch(self, mask: Self::Mask, yes: impl Fn() -> Self, no: impl Fn() -> Self) -> Self;
    fn to_word(self) -> Self::Word;
    fn with_word(self, word: Self::Word) -> Self;
    fn word(like: Self::Word, value: u64) -> Self::Word;
    fn word_binary(op: BinaryOp, a: Self::Word, b: Self::Word) -> Self::Word;
    fn word_less(a: Self::Word, b: Self::Word) -> Self::Mask;
    fn lookup(table: &[u64], index: Self::Word) -> Self::Word;
}

/// A float in a formula. An `f64` beside one is a constant, rounded to its type.
#[derive(Clone, Copy)]
pub struct Real<A>(pub A);

/// The bits of a float. A `u64` beside them is a constant.
#[derive(Clone, Copy)]
pub(super) struct Bits<A: Arithmetic>(A::Word);

/// A value of type `T`, or a constant that takes its type from one.
pub trait Operand<T>: Copy {
    /// The value.
    fn like(self, other: T) -> T;
}

impl<T: Copy> Operand<T> for T {
    #[inline(always)]
    fn like(self, _: T) -> T {
        self
    }
}

impl<A: Arithmetic> Operand<Real<A>> for f64 {
    #[inline(always)]
    fn like(self, other: Real<A>) -> Real<A> {
        Real(other.0.constant(self))
    }
}

impl<A: Arithmetic> Operand<Bits<A>> for u64 {
    #[inline(always)]
    fn like(self, other: Bits<A>) -> Bits<A> {
        Bits(A::word(other.0, self))
    }
}

/// Declares functions that are always inlined. A loop over a formula is vectorised, and gets the
/// instructions of its processor, only if no call is left in it.
macro_rules! inlined {
    ($($item:item)*) => { $(#[inline(always)] $item)* };
}
pub(crate) use inlined;

impl<A: Arithmetic> Real<A> {
    inlined! {
        /// The one of two things that is meant for this type.
        pub(crate) fn pick<T>(self, single: T, double: T) -> T {
            match self.0.precision() {
                Precision::Single => single,
                Precision::Double => double,
            }
        }

        /// The bits of the type, those of its fraction, and the bias of its exponent.
        pub(super) fn width(self) -> u64 { self.pick(32, 64) }
        pub(super) fn digits(self) -> u64 { self.pick(23, 52) }
        pub(super) fn bias(self) -> u64 { self.pick(127, 1023) }

        /// From here up, every float is an integer.
        pub(super) fn integral(self) -> f64 { (1u64 << self.digits()) as f64 }

        /// Adding this rounds a small number to an integer, which lands in the sum's low bits.
        pub(super) fn rounder(self) -> f64 { 1.5 * self.integral() }

        pub(crate) fn least_normal(self) -> f64 {
            self.pick(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
        }

        pub(crate) fn constant(self, value: f64) -> Self { value.like(self) }
        pub(crate) fn abs(self) -> Self { Real(self.0.unary(UnaryOp::Abs)) }
        pub(crate) fn sqrt(self) -> Self { Real(self.0.unary(UnaryOp::Sqrt)) }

        /// `self * factor + term`, where the product must not be rounded.
        pub(super) fn fma(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self {
            Real(self.0.mul_add(factor.like(self).0, term.like(self).0, true))
        }

        /// The same where a device with no fused instruction may round twice.
        pub(crate) fn mad(self, factor: impl Operand<Self>, term: impl Operand<Self>) -> Self {
            Real(self.0.mul_add(factor.like(self).0, term.like(self).0, false))
        }

        pub(crate) fn lt(self, other: impl Operand<Self>) -> A::Mask {
            self.0.compare(BinaryOp::Less, other.like(self).0)
        }

        pub(crate) fn gt(self, other: impl Operand<Self>) -> A::Mask { other.like(self).lt(self) }

        pub(crate) fn eq(self, other: impl Operand<Self>) -> A::Mask {
            self.0.compare(BinaryOp::Equal, other.like(self).0)
        }

        /// This value, or `other` where the mask is set.
        pub(crate) fn unless(self, mask: A::Mask, other: impl Operand<Self>) -> Self {
            Real(A::select(mask, other.like(self).0, self.0))
        }

        /// This value where the mask is set, and `other` elsewhere.
        pub(crate) fn only_if(self, mask: A::Mask, other: impl Operand<Self>) -> Self {
            other.like(self).unless(mask, self)
        }

        /// These two keep a NaN.
        pub(super) fn at_most(self, limit: f64) -> Self { self.unless(self.gt(limit), limit) }
        pub(crate) fn at_least(self, limit: f64) -> Self { self.unless(self.lt(limit), limit) }

        pub(super) fn bits(self) -> Bits<A> { Bits(self.0.to_word()) }

        /// The float of this type that has these bits.
        pub(super) fn with_bits(self, bits: Bits<A>) -> Self { Real(self.0.with_word(bits.0)) }

        /// The largest power of two that is at most this in size, or 0 if this is subnormal.
        pub(crate) fn leading_bit(self) -> Self {
            self.with_bits(self.bits() & self.constant(f64::INFINITY).bits())
        }

        /// Negated if the sign bit of `other` is set.
        pub(crate) fn times_sign_of(self, other: Self) -> Self {
            self.with_bits(self.bits() ^ (other.bits() & (1 << (self.width() - 1))))
        }

        /// Whether this is finite and at least `low`, which is positive. Their bits are in the same
        /// order as they are, so that takes one comparison.
        pub(super) fn is_finite_from(self, low: Self) -> A::Mask {
            (self.bits() - low.bits()).lt(self.constant(f64::INFINITY).bits() - low.bits())
        }

        /// True for the infinities too.
        pub(super) fn is_integer(self) -> A::Mask {
            let (size, integral) = (self.abs(), self.integral());
            size.gt(integral) | ((size + integral) - integral).eq(size) | size.eq(integral)
        }

        /// A sum and its rounding error, where this is zero or the larger in size.
        pub(super) fn exact_sum(self, smaller: impl Operand<Self>) -> (Self, Self) {
            let sum = self + smaller;
            (sum, (self - sum) + smaller)
        }

        /// The same for operands of any sizes.
        pub(super) fn exact_sum_of_any(self, other: impl Operand<Self>) -> (Self, Self) {
            let sum = self + other;
            let taken = sum - self;
            (sum, (self - (sum - taken)) + (other.like(self) - taken))
        }

        /// A product and its rounding error.
        pub(super) fn exact_product(self, factor: impl Operand<Self>) -> (Self, Self) {
            let product = self * factor;
            (product, self.fma(factor, -product))
        }
    }
}

/// Chooses between two long computations of a value like `$like`. A vector runs both.
macro_rules! branch {
    ($like:expr, $mask:expr, $yes:expr, $no:expr) => {
        Real($like.0.branch(
            $mask,
            #[inline(always)]
            || $yes.0,
            #[inline(always)]
            || $no.0,
        ))
    };
}
pub(super) use branch;

impl<A: Arithmetic> Bits<A> {
    inlined! {
        pub(super) fn lt(self, other: Self) -> A::Mask { A::word_less(self.0, other.0) }

        pub(super) fn has_bit(self, bit: u64) -> A::Mask { 0.like(self).lt(self & (1 << bit)) }

        /// The entry of a table that this numbers.
        pub(super) fn entry_of(self, table: &[u64]) -> Self { Bits(A::lookup(table, self.0)) }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),*; $($bit_trait:ident $bit_method:ident $bit_op:ident),*) => {
        $(
            impl<A: Arithmetic, R: Operand<Self>> ops::$trait<R> for Real<A> {
                type Output = Self;

                #[inline(always)]
                fn $method(self, other: R) -> Self {
                    Real(self.0.binary(BinaryOp::$op, other.like(self).0))
                }
            }

            impl<A: Arithmetic> ops::$trait<Real<A>> for f64 {
                type Output = Real<A>;

                #[inline(always)]
                fn $method(self, other: Real<A>) -> Real<A> {
                    Real(other.0.constant(self).binary(BinaryOp::$op, other.0))
                }
            }
        )*
        $(
            impl<A: Arithmetic, R: Operand<Self>> ops::$bit_trait<R> for Bits<A> {
                type Output = Self;

                #[inline(always)]
                fn $bit_method(self, other: R) -> Self {
                    Bits(A::word_binary(BinaryOp::$bit_op, self.0, other.like(self).0))
                }
            }
        )*
    };
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div;
    Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor,
    Shl shl Shl, Shr shr Shr
}

impl<A: Arithmetic> ops::Neg for Real<A> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Real(self.0.unary(UnaryOp::Neg))
    }
}
