//! The exponentials, each as `2^k` times a polynomial in what is left of the argument.

use std::f64::consts::{LN_10, LOG2_E};

use super::real::{Arithmetic, Bits, Real};
use super::tables::{EXP, EXP2};

/// `ln(2)` as a sum. The first part is short enough that its product with any exponent is exact.
#[inline(always)]
pub fn ln_2<A: Arithmetic>(like: Real<A>) -> (f64, f64) {
    like.pick(
        (0.693145751953125, 1.428606765330187e-6),
        (0.6931471805598903, 5.497923018708371e-14),
    )
}

/// An integer `k`, less than twice the exponent bias in size, ready to scale by `2^k`.
#[derive(Clone, Copy)]
pub struct Exponent<A: Arithmetic> {
    pub k: Real<A>,
    /// `k` plus twice the bias. Only the bits that survive a shift to the exponent field count.
    biased: Bits<A>,
}

impl<A: Arithmetic> Exponent<A> {
    /// The integer nearest to `x * factor`.
    #[inline(always)]
    pub fn nearest(x: Real<A>, factor: f64) -> Self {
        let rounder = x.rounder() + 2.0 * x.bias() as f64;
        let sum = x.mad(factor, rounder);
        Exponent { k: sum - rounder, biased: sum.bits() }
    }

    /// `x * 2^k`, in two steps so that overflow and underflow round once.
    #[inline(always)]
    pub fn scale(self, x: Real<A>) -> Real<A> {
        let half = self.biased >> 1;
        x * x.with_bits(half << x.digits()) * x.with_bits((self.biased - half) << x.digits())
    }

    /// `2^(k - less)`, which must be a normal number.
    #[inline(always)]
    pub fn power(self, less: u64) -> Real<A> {
        self.k.with_bits((self.biased - (self.k.bias() + less)) << self.k.digits())
    }
}

/// `(k, head, excess)` with `x = k ln(2) + head - excess`, where `head` is exact.
#[inline(always)]
pub fn reduce<A: Arithmetic>(x: Real<A>) -> (Exponent<A>, Real<A>, Real<A>) {
    let (exponent, (high, low)) = (Exponent::nearest(x, LOG2_E), ln_2(x));
    (exponent, exponent.k.mad(-high, x), exponent.k * low)
}

/// `e^x` as an exponent and a number near 1.
#[inline(always)]
fn parts<A: Arithmetic>(x: Real<A>) -> (Exponent<A>, Real<A>) {
    let (exponent, head, _) = reduce(x);
    let r = exponent.k.mad(-ln_2(x).1, head);
    (exponent, EXP.at(r).mad(r, 1.0).mad(r, 1.0))
}

/// The same for `e^(high + low)`. Before its last rounding it is well within half an ULP, so a
/// result that is representable comes out exactly.
#[inline(always)]
pub fn extended<A: Arithmetic>(high: Real<A>, low: Real<A>) -> (Exponent<A>, Real<A>) {
    let (exponent, head, _) = reduce(high);
    let tail = exponent.k.mad(-ln_2(high).1, low);
    let (r, (sum, lost)) = (head + tail, head.constant(1.0).exact_sum(head));
    (exponent, sum + (r * r).mad(EXP.at(r), lost + tail))
}

/// `e^x` where it is known to be a normal number.
#[inline(always)]
pub fn normal<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (exponent, near_one) = parts(x);
    near_one * exponent.power(0)
}

#[inline(always)]
pub fn clamp<A: Arithmetic>(x: Real<A>, limit: f64) -> Real<A> {
    x.at_least(-limit).at_most(limit)
}

#[inline(always)]
pub fn exp<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (exponent, near_one) = parts(clamp(x, x.pick(105.0, 750.0)));
    exponent.scale(near_one)
}

#[inline(always)]
pub fn exp2<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let x = clamp(x, x.pick(152.0, 1080.0));
    let exponent = Exponent::nearest(x, 1.0);
    let r = x - exponent.k;
    exponent.scale(EXP2.at(r).mad(r, 1.0))
}

#[inline(always)]
pub fn exp10<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let x = clamp(x, x.pick(46.0, 325.0));
    let (high, low) = x.exact_product(LN_10);
    let low = x.mad(x.pick(-3.1975435632602967e-8, -2.1707562233822494e-16), low);
    let (exponent, near_one) = extended(high, low);
    exponent.scale(near_one)
}

#[inline(always)]
pub fn exp_m1<A: Arithmetic>(x: Real<A>) -> Real<A> {
    let (exponent, head, excess) = reduce(x.at_least(-40.0).at_most(x.pick(89.0, 710.0)));
    let r = head - excess;
    // Half the result is summed, since `2^k` may overflow where the result does not.
    let power = exponent.power(1);
    let half = power.mad((r * r).mad(EXP.at(r), -excess), power.mad(head, power - 0.5));
    (half + half).unless(x.abs().lt(1e-17), x)
}
