//! Products, quotients and directions.

use super::number::Z;
use super::range::headroom;
use crate::ir::Val;

/// The product of finite numbers.
pub(super) fn plain_product<'b>(a: Z<'b>, b: Z<'b>) -> Z<'b> {
    combine(a, b, |term| term)
}

fn combine<'b>(a: Z<'b>, b: Z<'b>, term: impl Fn(Val<'b>) -> Val<'b>) -> Z<'b> {
    Z::new(term(a.re * b.re) - term(a.im * b.im), term(a.re * b.im) + term(a.im * b.re))
}

/// A real or complex number times a complex one.
pub(super) fn multiply<'b>(a: &[Val<'b>], b: Z<'b>) -> Z<'b> {
    let a = match *a {
        [real] => return b.map(|part| real * part),
        _ => Z::widened(a),
    };
    let (plain, builder) = (plain_product(a, b), b.re.builder());
    // Both parts of a square are NaN only if a part was before.
    let is_squared = |a: Val<'b>, b| a.is_same(b) && builder.rules_out_nan(a);
    if is_squared(a.re, b.re) && is_squared(a.im, b.im) {
        return plain;
    }
    // It is four times the arithmetic, and hardly ever needed.
    let (re, im) = (builder.variable(plain.re), builder.variable(plain.im));
    builder.when(plain.im.is_nan(), || {
        let product = recovered(a, b, plain);
        re.set(product.re);
        im.set(product.im);
    });
    Z::new(re.get(), im.get())
}

/// An infinity times anything but zero is infinite, so where NaN terms have hidden it in both
/// parts of the plain product, they are left out.
fn recovered<'b>(a: Z<'b>, b: Z<'b>, plain: Z<'b>) -> Z<'b> {
    let cleaned = combine(a, b, |term| term.is_nan().select(0.0, term));
    let lost = plain.re.is_nan() & plain.im.is_nan();
    let recover = |plain, cleaned: Val<'b>| (lost & cleaned.is_infinite()).select(cleaned, plain);
    Z::new(recover(plain.re, cleaned.re), recover(plain.im, cleaned.im))
}

/// A real or complex number divided by a complex one, by Smith's method on scaled operands.
pub(super) fn divide<'b>(a: &[Val<'b>], b: Z<'b>) -> Z<'b> {
    let (a_scale, b_scale) = (headroom(Z::widened(a)), headroom(b));
    let a: Vec<Val<'b>> = a.iter().map(|&part| part * a_scale).collect();
    let b = b.map(|part| part * b_scale);

    let steep = b.re.abs().lt(b.im.abs()) | b.im.is_infinite();
    let Z { re: large, im: small } = Z::select(steep, b.swapped(), b);
    let (slope, one) = (small / large, large.constant(1.0));
    // Zero and infinity may have no slope, yet they must give infinity and zero.
    let degenerate = slope.is_nan() & (b.is_infinite() | (large.eq(0.0) & small.eq(0.0)));
    let slope =
        degenerate.select(small.is_infinite().select(one.copysign(small * large), 0.0), slope);
    let divisor = degenerate.select(large, large + small * slope);

    let conjugate = Z::select(steep, Z::new(slope, -one), Z::new(one, -slope));
    multiply(&a, conjugate).map(|part| part / divisor * (b_scale / a_scale))
}

/// `z / |z|`, and 0 for 0. One infinite part has a direction, and two have none.
pub(super) fn sign<'b>(z: Z<'b>) -> Z<'b> {
    let scaled = z.map(|part| part * headroom(z));
    let size = scaled.re.hypot(scaled.im);
    let share = |part: Val<'b>, other: Val<'b>| {
        let whole = part.is_infinite() & other.is_finite();
        whole.select(part.constant(1.0).copysign(part), size.eq(0.0).select(0.0, part / size))
    };
    Z::new(share(scaled.re, scaled.im), share(scaled.im, scaled.re))
}
