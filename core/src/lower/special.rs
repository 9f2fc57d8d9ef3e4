//! Bessel functions of whole order, from recurrences, and the inverse of the error function.

use std::f64::consts::{EULER_GAMMA, FRAC_2_PI, FRAC_2_SQRT_PI, LN_2};
use std::ops::Range;

use super::Formula;
use crate::dtype::{Precision, Prim};
use crate::few;
use crate::ir::{Op, Val};
use crate::math::{self, Real, Traced};

/// The time grows with the order. Above this one the result is NaN.
pub const MOST_ORDER: u32 = 10_000;

formulas! {
    BESSEL_J "bessel_j" |order, x| few![first_kind(order[0], x[0])];
    BESSEL_Y "bessel_y" |order, x| few![second_kind(order[0], x[0])];
    HANKEL "hankel" |is_first, z| super::complex::hankel(is_first[0], z);
    ERF_INV "erf_inv" |y| few![erf_inv(y[0])];
}

pub(super) static ALL: [&Formula; 4] = [&BESSEL_J, &BESSEL_Y, &HANKEL, &ERF_INV];

fn pick<T>(x: Val<'_>, single: T, double: T) -> T {
    match x.ty().precision() {
        Precision::Single => single,
        Precision::Double => double,
    }
}

/// `a * b + c`, fused where every device can do that.
fn mad<'b>(a: Val<'b>, b: Val<'b>, c: Val<'b>) -> Val<'b> {
    if pick(a, false, true) { a.builder().emit(Op::MulAdd, &[a, b, c], a.ty()) } else { a * b + c }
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
            terms.reduce(|sum, term| mad(sum, inverse * inverse, term)).expect("it has terms")
        };
        [series(0) * scale, series(1) * inverse * scale]
    });
    [
        [p0 * sum - q0 * difference, p1 * difference + q1 * sum],
        [p0 * difference + q0 * sum, q1 * difference - p1 * sum],
    ]
}

/// Orders 0 and 1 of J and then of Y, nearer than that. It is Miller's method from a fixed order, on each J over
/// the first term of its series, which takes no division and cannot overflow. Y is Neumann's series in the J.
fn recurrent(x: Val<'_>) -> [[Val<'_>; 2]; 2] {
    let (half, builder) = (x * 0.5, x.builder());
    let (square, state) =
        (half * half, [1.0, 1.0, 0.0, 0.0, 0.0].map(|first| builder.variable(x.constant(first))));
    let steps = |orders: Range<u32>| {
        let [mut now, mut above, mut evens, for_0, for_1] = state.map(|each| each.get());
        let mut series = [for_0, for_1];
        for k in orders.rev() {
            let (factor, pairs) = (square * (1.0 / f64::from((k + 1) * (k + 2))), f64::from(k / 2));
            (now, above) = (mad(-factor, above, now), now);
            let share = match k {
                0 | 1 => f64::from(k),
                _ if k % 2 == 0 => 2.0 / pairs,
                _ => f64::from(k) / (pairs * (pairs + 1.0)),
            };
            let own = &mut series[k as usize % 2];
            *own = mad(*own, factor, now * if k / 2 % 2 == 0 { share } else { -share });
            if k % 2 == 0 {
                evens = mad(evens, factor, if k == 0 { now * 0.5 } else { now });
            }
        }
        state
            .iter()
            .zip([now, above, evens, series[0], series[1]])
            .for_each(|(each, value)| each.set(value));
    };
    // Below each limit, J is nothing at the order beside it.
    let (mut top, starts) = pick(x, (26, &[(3.0, 14)][..]), (62, &[(8.0, 34), (2.0, 20)][..]));
    for &(limit, next) in starts {
        builder.when(x.ge(limit), || steps(next..top));
        top = next;
    }
    steps(0..top);
    let [now, above, evens, series @ ..] = state.map(|each| each.get());
    // J0 and twice the other even orders sum to 1.
    let (scale, log) = (0.5 / evens, x.ln() + (EULER_GAMMA - LN_2));
    let [j0, j1] = [now * scale, above * scale * half];
    let second = [log * j0 - series[0] * scale, log * j1 - series[1] * scale * half];
    [[j0, j1], [second[0] * FRAC_2_PI, second[1] * FRAC_2_PI - j0 * FRAC_2_PI / x]]
}

/// Orders 0 and 1 of the first kind or the second.
fn lowest(x: Val<'_>, kind: usize) -> [Val<'_>; 2] {
    let orders = [x, x].map(|value| x.builder().variable(value));
    x.builder().when(is_far(x), || {
        orders.iter().zip(asymptotic(x)[kind]).for_each(|(order, value)| order.set(value));
        x.builder().open_else();
        orders.iter().zip(recurrent(x)[kind]).for_each(|(order, value)| order.set(value));
    });
    orders.map(|order| order.get())
}

/// Order `n` from orders 0 and 1. An infinity stays as it is.
fn upwards<'b>(x: Val<'b>, first: [Val<'b>; 2], n: Val<'b>) -> Val<'b> {
    let [now, next] = first.map(|value| x.builder().variable(value));
    (n - 1.0).max(0.0).times(|k| {
        let (before, value) = (now.get(), next.get());
        now.set(value);
        next.set(value.is_finite().select((k + k + 2.0).cast(x.ty()) / x * value - before, value));
    });
    n.eq(0.0).select(now.get(), next.get())
}

/// J of order `n` over that of a lower one. It is the product of the ratios of neighbours, which are found from where
/// J is nothing beside order `n`.
fn downwards<'b>(x: Val<'b>, n: Val<'b>, lower: Val<'b>) -> Val<'b> {
    let (root, least) = pick(x, (3.5, 8.0), (5.0, 14.0));
    let top = n + (x.sqrt() * root + least).cast(Prim::I32);
    let [ratio, product] = [0.0, 1.0].map(|first| x.builder().variable(x.constant(first)));
    n.gt(lower).select(top - lower, 0.0).times(|done| {
        ratio.set(x / (((top - done) * 2.0).cast(x.ty()) - x * ratio.get()));
        product.set((top - done).le(n).select(product.get() * ratio.get(), product.get()));
    });
    product.get()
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
    let ([n, is_too_high], x) = (size_of(order), given.is_finite().select(given.abs(), 0.0));
    // Upwards is stable as far as order x, and the ratios lead on from there.
    let known = n.min(x.cast(Prim::I32).max(1.0));
    let size = upwards(x, lowest(x, 0), known) * downwards(x, n, known);
    let value = (is_odd(n) & order.lt(0.0).ne(given.is_sign_negative())).select(-size, size);
    (given.is_nan() | is_too_high).select(f64::NAN, given.is_infinite().select(0.0, value))
}

fn second_kind<'b>(order: Val<'b>, given: Val<'b>) -> Val<'b> {
    let [n, is_too_high] = size_of(order);
    let x = (given.gt(0.0) & given.is_finite()).select(given, 1.0);
    let size = given.eq(0.0).select(f64::NEG_INFINITY, upwards(x, lowest(x, 1), n));
    let value = (is_odd(n) & order.lt(0.0)).select(-size, size);
    (!given.ge(0.0) | is_too_high).select(f64::NAN, given.is_infinite().select(0.0, value))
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
