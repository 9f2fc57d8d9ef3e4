//! The error function and its complement.

use super::exp;
use super::real::{Arithmetic, Real, branch};
use super::tables::{ERF, ERF_FAR, ERFC};

/// A polynomial below 1, and `1 - e^ln(erfc(x))` from there up.
#[inline(always)]
pub fn erf<A: Arithmetic>(x: Real<A>) -> Real<A> {
    // The result has rounded to 1 by this limit.
    let size = x.abs().at_most(x.pick(4.0, 6.0));
    let t = size - 1.0;
    let value = branch!(
        x,
        size.lt(1.0),
        size.mad(ERF.at(size * size), size),
        1.0 - exp::normal((-t).mad(t, ERF_FAR.at(t)))
    );
    value.times_sign_of(x)
}

/// Shepherd and Laframboise's form, `e^(-x^2) (1 + p(q)) / (1 + 2 x)` with `q = (x - c) / (x + c)`.
/// Both quotients are corrected by their remainders.
#[inline(always)]
pub fn erfc<A: Arithmetic>(x: Real<A>) -> Real<A> {
    // The result has rounded to 0 by this limit.
    let (size, c) = (x.abs().at_most(x.pick(10.1, 27.3)), x.pick(2.0, 4.0));
    let inverse = 1.0 / (size + c);
    let rough = (size - c) * inverse;
    let p = ERFC.at((-rough).fma(size, (rough + 1.0).mad(-c, size)).mad(inverse, rough));
    let inverse = 1.0 / size.mad(2.0, 1.0);
    let rough = p.mad(inverse, inverse);
    let scaled = ((p - rough) + rough.fma(size * -2.0, 1.0)).mad(inverse, rough);
    let (high, low) = (-size).exact_product(size);
    let (exponent, near_one) = exp::extended(high, low);
    let value = exponent.scale(scaled * near_one).unless(size.lt(1e-17), 1.0);
    value.unless(x.lt(0.0), 2.0 - value)
}
