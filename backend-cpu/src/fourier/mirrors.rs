//! The loops between half of a spectrum and the points of the stages.

use clarray_core::fourier::{Complex, Stage, fold, unfold};

use super::lines::Lines;
use crate::vectors::Vector;

/// The starts of the vectors that cover so many floats.
#[inline(always)]
fn vectors<V: Vector>(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(V::WIDTH)).map(|number| number * V::WIDTH)
}

/// The vector that starts `at` floats into the points, if they are taken from point `last` backwards.
#[inline(always)]
unsafe fn backwards<V: Vector>(lines: &Lines<V::Part>, last: usize, at: usize) -> Complex<V> {
    let Lines { planes: [from, _], abreast, .. } = *lines;
    // SAFETY: see `Lines`.
    unsafe {
        if abreast > 1 {
            return from.load(last * abreast + 2 * (at & (abreast - 1)) - at);
        }
        let early = from.load::<V>((last - at).wrapping_sub(V::WIDTH - 1));
        Complex { re: early.re.reversed(), im: early.im.reversed() }
    }
}

/// From the transform of pairs of reals to their spectrum, or back.
#[inline(always)]
pub unsafe fn mirror<V: Vector>(lines: &Lines<V::Part>, is_unfolding: bool) {
    let lines @ Lines { planes: [from, to], twiddles, points, abreast, .. } = *lines;
    for at in vectors::<V>((points + 1) * abreast) {
        let k = points + (at >> abreast.trailing_zeros());
        // SAFETY: see `Lines`.
        unsafe {
            let twiddle = if abreast == 1 { twiddles.load(k) } else { twiddles.splat(k) };
            let (own, opposite) = (from.load(at), backwards::<V>(&lines, points, at));
            to.store(
                at,
                if is_unfolding {
                    unfold(own, opposite, twiddle)
                } else {
                    fold(own, opposite, twiddle)
                },
            );
        }
    }
}

/// From the results of a halved transform with this first stage to half of the spectrum.
#[inline(always)]
pub unsafe fn gather_half<V: Vector>(
    lines: &Lines<V::Part>,
    Stage { radix, count, kept, .. }: Stage,
) {
    let lines @ Lines { planes: [from, to], abreast, .. } = *lines;
    for row in 0..=count / 2 {
        let (from, to) = (from.from(row * kept * abreast), to.from(row * radix * abreast));
        // SAFETY: see `Lines`.
        unsafe {
            for at in vectors::<V>(kept * abreast) {
                to.store(at, from.load::<V>(at));
            }
            for at in vectors::<V>((kept - 1) * abreast) {
                to.store(
                    kept * abreast + at,
                    backwards::<V>(&lines, (count - row) * kept - 1, at).conj(),
                );
            }
        }
    }
}

/// From half of the spectrum of an odd number of reals to their Hartley transform, in the first plane.
#[inline(always)]
pub unsafe fn hartley<V: Vector>(lines: &Lines<V::Part>) {
    let lines @ Lines { planes: [from, to], points, abreast, .. } = *lines;
    let (half, middle) = (points / 2, (points / 2 + 1) * abreast);
    // SAFETY: see `Lines`.
    unsafe {
        for at in vectors::<V>(middle) {
            let Complex { re, im } = from.load::<V>(at);
            to.at(0, at).cast::<V>().write_unaligned(re - im);
        }
        for at in vectors::<V>(half * abreast) {
            let Complex { re, im } = backwards::<V>(&lines, half, at);
            to.at(0, middle + at).cast::<V>().write_unaligned(re + im);
        }
    }
}
