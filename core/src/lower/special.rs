//! Bessel functions of whole order, from recurrences, and the inverse of the error function.

use std::f64::consts::{EULER_GAMMA, FRAC_2_PI, FRAC_2_SQRT_PI, LN_2};

use smallvec::smallvec;

use super::Formula;
use crate::dtype::{Precision, Prim};
use crate::ir::Val;
use crate::math::{self, Real, Traced};

/// The time grows with the order. Above this one the result is NaN.
pub const MOST_ORDER: u32 = 10_000;

formulas! {
    BESSEL_J "bessel_j" |order, x| smallvec![first_kind(order[0], x[0])];
    BESSEL_Y "bessel_y" |order, x| smallvec![second_kind(order[0], x[0])];
    HANKEL "hankel" |is_first, z| super::complex::hankel(is_first[0], z);
    ERF_INV "erf_inv" |y| smallvec![erf_inv(y[0])];
}

pub(super) static ALL: [&Formula; 4] = [&BESSEL_J, &BESSEL_Y, &HANKEL, &ERF_INV];

fn pick<T>(x: Val<'_>, single: T, double: T) -> T {
    match x.ty().precision() {
        Precision::Single => single,
        Precision::Double => double,
    }
}

/// Whether Hankel's expansion reaches the type's precision.
fn is_far(x: Val<'_>) -> Val<'_> {
    x.ge(pick(x, 10.0, 25.0))
}

/// Orders 0 and 1 of J and then of Y, by Hankel's expansion.
fn asymptotic(x: Val<'_>) -> [[Val<'_>; 2]; 2] {
    let (inverse, scale) = (1.0 / x, (0.5 * FRAC_2_SQRT_PI) / x.sqrt());
    let (sum, difference) = (x.sin() + x.cos(), x.sin() - x.cos());
    let [[p0, q0], [p1, q1]] = [0.0, 4.0].map(|mu: f64| {
        let mut terms = vec![1.0];
        for k in 1..pick(x, 10, 20) {
            let sign = if k % 2 == 0 { -1.0 } else { 1.0 };
            terms.push(
                sign * terms[k - 1] * (mu - ((2 * k - 1) * (2 * k - 1)) as f64) / (8 * k) as f64,
            );
        }
        let series = |first: usize| {
            let terms = terms[first..].iter().step_by(2).rev().map(|&term| x.constant(term));
            terms.reduce(|sum, term| sum * (inverse * inverse) + term).expect("it has terms")
        };
        [series(0) * scale, series(1) * inverse * scale]
    });
    [
        [p0 * sum - q0 * difference, p1 * difference + q1 * sum],
        [p0 * difference + q0 * sum, q1 * difference - p1 * sum],
    ]
}

/// Order `n` from orders 0 and 1. An infinity stays as it is.
fn upwards<'b>(x: Val<'b>, first: [Val<'b>; 2], n: Val<'b>) -> Val<'b> {
    let [now, next] = first.map(|value| x.builder().variable(value));
    n.times(|k| {
        let (before, value) = (now.get(), next.get());
        now.set(value);
        next.set(value.is_finite().select((k + k + 2.0).cast(x.ty()) / x * value - before, value));
    });
    now.get()
}

/// Gives `step` each order k and the ratio of J there to J below, from where J is nothing beside order `n` down to
/// just above `last`. It is Miller's method in a form that cannot overflow.
fn downwards<'b>(x: Val<'b>, n: Val<'b>, last: Val<'b>, step: impl FnOnce(Val<'b>, Val<'b>)) {
    let (root, least) = pick(x, (3.5, 8.0), (5.0, 14.0));
    let (top, ratio) = (
        n.max(x.cast(Prim::I32)) + (x.sqrt() * root + least).cast(Prim::I32),
        x.builder().variable(x.constant(0.0)),
    );
    (top - last).times(|done| {
        let divisor = ((top - done) * 2.0).cast(x.ty()) - x * ratio.get();
        ratio.set(x / divisor.eq(0.0).select(pick(x, 1e-9, 1e-18), divisor));
        step(top - done, ratio.get());
    });
}

fn is_odd(n: Val<'_>) -> Val<'_> {
    (n & 1.0).ne(0.0)
}

/// The order's size, unless it is too large, and whether it is.
fn size_of(order: Val<'_>) -> [Val<'_>; 2] {
    let is_too_high = order.gt(f64::from(MOST_ORDER)) | order.lt(-f64::from(MOST_ORDER));
    [is_too_high.select(0.0, order.max(-order)), is_too_high]
}

fn first_kind<'b>(order: Val<'b>, given: Val<'b>) -> Val<'b> {
    let ([n, is_too_high], x, builder) =
        (size_of(order), given.is_finite().select(given.abs(), 0.0), given.builder());
    // Upwards is stable as far as order x, and the ratios lead on from there.
    let known = is_far(x).select(n.min(x.cast(Prim::I32)), 0.0);
    let [base, product, evens] = [1.0, 1.0, 0.0].map(|first| builder.variable(x.constant(first)));
    builder.when(is_far(x), || base.set(upwards(x, asymptotic(x)[0], known)));
    builder.when(!is_far(x) | known.lt(n), || {
        downwards(x, n, known, |k, ratio| {
            product.set(k.le(n).select(product.get() * ratio, product.get()));
            evens.set(ratio * is_odd(k).select(evens.get(), evens.get() + 2.0));
        });
    });
    // J0 and twice the other even orders sum to 1.
    let size = is_far(x).select(product.get() * base.get(), product.get() / (evens.get() + 1.0));
    let value = (is_odd(n) & order.lt(0.0).ne(given.is_sign_negative())).select(-size, size);
    (given.is_nan() | is_too_high).select(f64::NAN, given.is_infinite().select(0.0, value))
}

fn second_kind<'b>(order: Val<'b>, given: Val<'b>) -> Val<'b> {
    let ([n, is_too_high], builder) = (size_of(order), given.builder());
    let x = (given.gt(0.0) & given.is_finite()).select(given, 1.0);
    let first = [x, x].map(|value| builder.variable(value));
    builder.when(is_far(x), || {
        first.iter().zip(asymptotic(x)[1]).for_each(|(order, value)| order.set(value));
        builder.open_else();
        first.iter().zip(neumann(x)).for_each(|(order, value)| order.set(value));
    });
    let size =
        given.eq(0.0).select(f64::NEG_INFINITY, upwards(x, first.map(|order| order.get()), n));
    let value = (is_odd(n) & order.lt(0.0)).select(-size, size);
    (!given.ge(0.0) | is_too_high).select(f64::NAN, given.is_infinite().select(0.0, value))
}

/// Y0 and Y1, by Neumann's series in the J.
fn neumann(x: Val<'_>) -> [Val<'_>; 2] {
    let [evens, for_0, for_1, last] = [0.0; 4].map(|zero| x.builder().variable(x.constant(zero)));
    let none = x.cast(Prim::I32).constant(0.0);
    downwards(x, none, none, |k, ratio| {
        let (half, sign) =
            ((k >> 1.0).cast(x.ty()), is_odd(k >> 1.0).select(x.constant(-1.0), 1.0));
        let share = sign * is_odd(k).select(k.cast(x.ty()), 2.0)
            / is_odd(k).select(half * (half + 1.0), half).max(1.0);
        evens.set(ratio * is_odd(k).select(evens.get(), evens.get() + 2.0));
        for_0.set(ratio * is_odd(k).select(for_0.get(), for_0.get() + share));
        for_1.set(ratio * is_odd(k).select(for_1.get() + share, for_1.get()));
        last.set(ratio);
    });
    let (scale, log) = (FRAC_2_PI / (evens.get() + 1.0), x.ln() + (EULER_GAMMA - LN_2));
    [(log - for_0.get()) * scale, (log * last.get() - for_1.get()) * scale - scale / x]
}

/// A polynomial in the logarithm of `1 - y^2`, or in the tails one in its inverse root.
fn erf_inv(given: Val<'_>) -> Val<'_> {
    let y = given.abs().lt(1.0).select(given.abs(), 0.0);
    let (w, ratio) = (-((1.0 - y) * (1.0 + y)).ln(), y.builder().variable(y));
    let real = |val| Real(Traced { val, has_fma: pick(y, false, true) });
    y.builder().when(w.lt(6.25), || {
        ratio.set(math::ERF_INV.at(real(w - 3.125)).0.val);
        y.builder().open_else();
        ratio.set(math::ERF_INV_FAR.at(real(1.0 / w.sqrt() - 9.0 / 32.0)).0.val * w.sqrt());
    });
    let size = given
        .abs()
        .lt(1.0)
        .select(y * ratio.get(), given.abs().eq(1.0).select(y.constant(f64::INFINITY), f64::NAN));
    size.copysign(given)
}
