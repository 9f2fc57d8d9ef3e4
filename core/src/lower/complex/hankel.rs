//! Hankel functions of the first kind, of order 0 or 1.

use std::f64::consts::{EULER_GAMMA, FRAC_1_PI, FRAC_1_SQRT_2, FRAC_2_PI, LN_2};

use super::arithmetic::{divide, plain_product as times};
use super::exponential::exp;
use super::logarithm::log;
use super::number::Z;
use super::power::sqrt;
use crate::dtype::{Precision, Prim};
use crate::ir::{UnaryOp, Val, Var};

/// A complex variable.
struct Cell<'b>([Var<'b>; 2]);

impl<'b> Cell<'b> {
    fn new(z: Z<'b>) -> Self {
        Cell([z.re, z.im].map(|part| part.builder().variable(part)))
    }

    fn get(&self) -> Z<'b> {
        Z::new(self.0[0].get(), self.0[1].get())
    }

    fn set(&self, z: Z<'b>) {
        self.0[0].set(z.re);
        self.0[1].set(z.im);
    }
}

fn plus<'b>(a: Z<'b>, b: Z<'b>) -> Z<'b> {
    Z::new(a.re + b.re, a.im + b.im)
}

fn constant(like: Val<'_>, re: f64, im: f64) -> Z<'_> {
    Z::new(like.constant(re), like.constant(im))
}

/// The order is 1 if `is_first`. The cut lies along the negative real axis. At 0, and unless `z` is finite, it is NaN.
pub(super) fn hankel<'b>(is_first: Val<'b>, z: Z<'b>) -> Z<'b> {
    let (builder, result) = (z.re.builder(), Cell::new(constant(z.re, 0.0, 0.0)));
    builder.when((z.re * z.re + z.im * z.im).le(4.0), || {
        result.set(series(is_first, z));
        builder.open_else();
        // The left half of the plane is a reflection of the right, and below the cut a sum of two.
        let (is_left, is_below) = (z.re.lt(0.0), z.im.is_sign_negative());
        ((is_left & is_below).cast(Prim::I32) + 1.0).times(|round| {
            let h = integral(is_first, Z::new(z.re.abs(), round.eq(0.0).select(z.im, -z.im)));
            let term =
                Z::select(round.eq(0.0), Z::new(h.re, is_left.select(-h.im, h.im)), plus(h, h));
            let is_negated = is_left & is_first.eq(is_below);
            result.set(plus(result.get(), term.map(|part| is_negated.select(-part, part))));
        });
    });
    let has_value = z.re.is_finite() & z.im.is_finite() & (z.re.ne(0.0) | z.im.ne(0.0));
    result.get().map(|part| has_value.select(part, f64::NAN))
}

/// The power series of J and of Y.
fn series<'b>(is_first: Val<'b>, z: Z<'b>) -> Z<'b> {
    let (half, order) = (z.map(|part| part * 0.5), is_first.cast(z.re.ty()));
    let (ratio, zero) = (times(half, half), constant(order, 0.0, 0.0));
    let [term, j, weighted] =
        [Z::select(is_first, half, constant(order, 1.0, 0.0)), zero, zero].map(Cell::new);
    // The sum of two harmonic numbers.
    let weight = order.builder().variable(order);
    is_first.cast(Prim::I32).constant(14.0).times(|done| {
        let (k, now) = (done.cast(order.ty()) + 1.0, term.get());
        j.set(plus(j.get(), now));
        weighted.set(plus(weighted.get(), now.map(|part| part * weight.get())));
        term.set(times(now, ratio).map(|part| -part / (k * (k + order))));
        weight.set(weight.get() + 1.0 / k + 1.0 / (k + order));
    });
    let (ln, pole) = (log(UnaryOp::Ln, z), divide(&[order.constant(-FRAC_2_PI)], z));
    let y = plus(
        times(Z::new(ln.re + (EULER_GAMMA - LN_2), ln.im).map(|part| part * FRAC_2_PI), j.get()),
        plus(weighted.get().map(|part| part * -FRAC_1_PI), Z::select(is_first, pole, zero)),
    );
    plus(j.get(), Z::new(-y.im, y.re))
}

/// Hankel's integral, for the right half of the plane. Along `t = s² exp(-iπ/4)` it stays away from its branch point, so
/// the trapezoidal rule in `s` gains digits as fast as it gains nodes.
fn integral<'b>(is_first: Val<'b>, z: Z<'b>) -> Z<'b> {
    let (step, nodes) = match z.re.ty().precision() {
        Precision::Single => (0.25, 24.0),
        Precision::Double => (0.125, 64.0),
    };
    let (slope, one) = (divide(&constant(z.re, 0.0, 0.5).fields(), z), constant(z.re, 1.0, 0.0));
    let sum = Cell::new(Z::select(is_first, constant(z.re, 0.0, 0.0), constant(z.re, 0.5, 0.0)));
    is_first.cast(Prim::I32).constant(nodes).times(|done| {
        let s = (done + 1.0).cast(z.re.ty()) * step;
        let t = Z::new(s * s * FRAC_1_SQRT_2, s * s * -FRAC_1_SQRT_2);
        let root = sqrt(plus(one, times(t, slope)));
        // For order 1 that is with the factor -2i.
        let power = Z::select(
            is_first,
            times(Z::new(t.im * 2.0, t.re * -2.0), root),
            divide(&[one.re], root),
        );
        sum.set(plus(sum.get(), times(exp(t.map(|part| -part)), power)));
    });
    let scale = FRAC_2_PI * step / FRAC_1_SQRT_2;
    // Its angle is -3π/8.
    let turn = constant(z.re, scale * 0.382_683_432_365_089_8, scale * -0.923_879_532_511_286_7);
    times(exp(Z::new(-z.im, z.re)), divide(&times(sum.get(), turn).fields(), sqrt(z)))
}
