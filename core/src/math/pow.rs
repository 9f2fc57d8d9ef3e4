//! Powers, as `e^(y ln |x|)` in more precision than the result has.

use super::real::{Arithmetic, Real};
use super::{exp, log};

/// `|x|` to the power `y`, where both are finite and `x` is not zero.
#[inline(always)]
pub fn of_size<A: Arithmetic>(x: Real<A>, y: Real<A>) -> Real<A> {
    let (ln_high, ln_low) = log::extended(x.abs());
    let (high, low) = y.exact_product(ln_high);
    // Beyond the limit the result is 0 or infinite, and the low part may be huge.
    let limit = x.pick(105.0, 750.0);
    let low = y.mad(ln_low, low).only_if(high.abs().lt(limit), 0.0);
    let (exponent, near_one) = exp::extended(exp::clamp(high, limit), low);
    exponent.scale(near_one)
}

#[inline(always)]
pub fn is_rare<A: Arithmetic>(x: Real<A>, y: Real<A>) -> A::Mask {
    log::is_rare(x) | !y.abs().lt(f64::INFINITY)
}

/// The sign, and the special cases of C99 F.9.4.4.
#[inline(always)]
pub fn special<A: Arithmetic>(x: Real<A>, y: Real<A>, of_size: Real<A>) -> Real<A> {
    let (size, infinity) = (x.abs(), f64::INFINITY);
    let is_ordinary = size.gt(0.0) & size.lt(infinity);
    let grows = (size.gt(1.0) & y.gt(0.0)) | (size.lt(1.0) & y.lt(0.0));
    let limit = x.constant(0.0).unless(grows, infinity).unless(size.eq(1.0), 1.0);
    let result = of_size.only_if(is_ordinary & y.abs().lt(infinity), limit);
    let is_odd = y.is_integer() & !(y * 0.5).is_integer();
    let result = result.unless(is_odd, result.times_sign_of(x));
    let is_real = x.eq(x) & y.eq(y) & !(is_ordinary & x.lt(0.0) & !y.is_integer());
    result.only_if(is_real, f64::NAN).unless(x.eq(1.0) | y.eq(0.0), 1.0)
}

/// A power for the host's own use. Unlike `powf`, it does not depend on the platform.
pub fn power(x: f64, y: f64) -> f64 {
    special(Real(x), Real(y), of_size(Real(x), Real(y))).0
}
