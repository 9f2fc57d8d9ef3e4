//! Which formula computes each operation.

use super::inverse_trig::Unit::{HalfTurns, Radians};
use super::real::{Arithmetic, Real};
use super::{erf, exp, gamma, hyperbolic, inverse_trig, log, pow, roots, trig};
use crate::ir::{BinaryOp, Op, UnaryOp};

/// Whether a function has rare arguments, and what they cost.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rarity {
    /// It has none.
    Never,
    /// They may fill an array, and their code can be vectorised.
    Cheap,
    /// Their code is for one element at a time.
    Costly,
}

/// One math function. A function of one argument ignores `y`.
pub trait Formula {
    /// The number of its arguments.
    const ARITY: usize;

    /// Whether `is_rare` can hold.
    const RARITY: Rarity = Rarity::Never;

    /// The result, unless the arguments are rare. It is given those too, and may then give anything.
    fn usual<A: Arithmetic>(x: Real<A>, y: Real<A>) -> Real<A>;

    /// Whether the arguments are rare.
    #[inline(always)]
    fn is_rare<A: Arithmetic>(x: Real<A>, _y: Real<A>) -> A::Mask {
        x.lt(x)
    }

    /// The result for rare arguments, given what `usual` made of them.
    #[inline(always)]
    fn rare<A: Arithmetic>(_x: Real<A>, _y: Real<A>, usual: Real<A>) -> Real<A> {
        usual
    }
}

/// Something to do with whichever formula an operation has.
pub trait Visitor {
    /// What comes of it.
    type Output;

    /// Does it.
    fn visit<F: Formula>(self) -> Self::Output;
}

macro_rules! formulas {
    ($x:ident, $y:ident, $before:ident:
     $($kind:ident($op:path) => $usual:expr $(, $rarity:ident if $is_rare:expr => $rare:expr)?;)*) => {
        /// Gives a visitor the formula of an operation on floats, unless IEEE 754 defines it exactly.
        #[allow(unused_variables, reason = "most functions have one argument")]
        pub fn visit<V: Visitor>(op: Op, visitor: V) -> Option<V::Output> {
            match op {
                $(Op::$kind($op) => {
                    struct This;
                    impl Formula for This {
                        const ARITY: usize = if matches!(Op::$kind($op), Op::Binary(_)) { 2 } else { 1 };

                        #[inline(always)]
                        fn usual<A: Arithmetic>($x: Real<A>, $y: Real<A>) -> Real<A> {
                            $usual
                        }
                        $(
                            const RARITY: Rarity = Rarity::$rarity;

                            #[inline(always)]
                            fn is_rare<A: Arithmetic>($x: Real<A>, $y: Real<A>) -> A::Mask {
                                $is_rare
                            }

                            #[inline(always)]
                            fn rare<A: Arithmetic>($x: Real<A>, $y: Real<A>, $before: Real<A>) -> Real<A> {
                                $rare
                            }
                        )?
                    }
                    Some(visitor.visit::<This>())
                })*
                _ => None,
            }
        }
    };
}

formulas! {
    x, y, usual:
    Unary(UnaryOp::Cbrt) => roots::cbrt(x);
    Unary(UnaryOp::Exp) => exp::exp(x);
    Unary(UnaryOp::Exp2) => exp::exp2(x);
    Unary(UnaryOp::Exp10) => exp::exp10(x);
    Unary(UnaryOp::ExpM1) => exp::exp_m1(x);
    Unary(UnaryOp::Ln) => log::ln(log::split(x)),
        Cheap if log::is_rare(x) => log::special(x, log::ln(log::split_any(x)));
    Unary(UnaryOp::Log2) => log::log2(log::split(x)),
        Cheap if log::is_rare(x) => log::special(x, log::log2(log::split_any(x)));
    Unary(UnaryOp::Log10) => log::log10(log::split(x)),
        Cheap if log::is_rare(x) => log::special(x, log::log10(log::split_any(x)));
    Unary(UnaryOp::Ln1p) => log::ln_1p(x), Cheap if log::is_rare(x + 1.0) => log::special(x + 1.0, x);
    Unary(UnaryOp::Sin) => trig::sin(x, trig::reduce(x)),
        Costly if trig::is_huge(x) => trig::sin(x, trig::reduce_huge(x));
    Unary(UnaryOp::Cos) => trig::cos(trig::reduce(x)),
        Costly if trig::is_huge(x) => trig::cos(trig::reduce_huge(x));
    Unary(UnaryOp::Tan) => trig::tan(x, trig::reduce_closely(x)),
        Costly if trig::is_huge(x) => trig::tan(x, trig::reduce_huge(x));
    Unary(UnaryOp::Asin) => inverse_trig::asin(x, Radians);
    Unary(UnaryOp::Acos) => inverse_trig::acos(x, Radians);
    Unary(UnaryOp::Atan) => inverse_trig::atan(x, Radians);
    Unary(UnaryOp::Sinh) => hyperbolic::sinh(x);
    Unary(UnaryOp::Cosh) => hyperbolic::cosh(x);
    Unary(UnaryOp::Tanh) => hyperbolic::tanh(x);
    Unary(UnaryOp::Asinh) => hyperbolic::asinh(x);
    Unary(UnaryOp::Acosh) => hyperbolic::acosh(x);
    Unary(UnaryOp::Atanh) => hyperbolic::atanh(x);
    Unary(UnaryOp::SinPi) => trig::sin_pi(x);
    Unary(UnaryOp::CosPi) => trig::cos_pi(x);
    Unary(UnaryOp::TanPi) => trig::tan_pi(x);
    Unary(UnaryOp::AsinPi) => inverse_trig::asin(x, HalfTurns);
    Unary(UnaryOp::AcosPi) => inverse_trig::acos(x, HalfTurns);
    Unary(UnaryOp::AtanPi) => inverse_trig::atan(x, HalfTurns);
    Unary(UnaryOp::Erf) => erf::erf(x);
    Unary(UnaryOp::Erfc) => erf::erfc(x);
    Unary(UnaryOp::Gamma) => gamma::gamma(x);
    Unary(UnaryOp::LnGamma) => gamma::ln_gamma(x);
    Binary(BinaryOp::Pow) => pow::of_size(x, y), Cheap if pow::is_rare(x, y) => pow::special(x, y, usual);
    Binary(BinaryOp::Atan2) => inverse_trig::atan2(x, y, Radians);
    Binary(BinaryOp::Atan2Pi) => inverse_trig::atan2(x, y, HalfTurns);
    Binary(BinaryOp::Hypot) => roots::hypot(x, y);
}
