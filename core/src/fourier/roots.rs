//! Roots of unity, from integer arithmetic alone, so that every host gives the same ones.

use super::radices::{Radices, Stage};

/// One and a quarter of π, as fractions of 63 bits.
const ONE: u64 = 1 << 63;
const QUARTER_PI: u64 = 0x6487_ed51_10b4_611a;

/// For each `n`, `1 / n!`.
const TAYLOR: [u64; 20] = {
    let (mut terms, mut n) = ([ONE; 20], 1);
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as u64;
        n += 1;
    }
    terms
};

const fn product(a: u64, b: u64) -> u64 {
    ((a as u128 * b as u128) >> 63) as u64
}

/// The real and imaginary parts of `exp(-2πi k / n)`, within 2^-60 before they are rounded.
pub const fn root(k: usize, n: usize) -> [f64; 2] {
    let (eighths, n) = ((k % n) as u128 * 8, n as u128);
    let (octant, rest) = (eighths / n, eighths % n);
    let angle = (if octant % 2 == 0 { rest } else { n - rest } * QUARTER_PI as u128 / n) as u64;
    let (square, mut cos, mut sin, mut term) = (product(angle, angle), 0, 0, TAYLOR.len());
    while term > 0 {
        term -= 2;
        (cos, sin) = (TAYLOR[term] - product(cos, square), TAYLOR[term + 1] - product(sin, square));
    }
    let (cos, sin) = (cos as f64 / ONE as f64, product(sin, angle) as f64 / ONE as f64);
    let (cos, sin) = if matches!(octant, 1 | 2 | 5 | 6) { (sin, cos) } else { (cos, sin) };
    [if matches!(octant, 2..6) { 0.0 - cos } else { cos }, if octant < 4 { 0.0 - sin } else { sin }]
}

/// The entries in a table of [`twiddles`]. The spare ones let a vector be read from any that is used.
pub fn plane_len(points: usize) -> usize {
    2 * points + 32
}

/// The real parts of a transform's twiddles, and then the imaginary ones. After those of its stages, entry
/// `points + k` is `root(k, 2 * points)`, which a real transform needs.
pub fn twiddles(radices: Radices, is_halved: bool) -> Vec<f64> {
    let (points, mut all) = (radices.points(), Vec::new());
    let first = radices.stages(is_halved).next().expect("it has some");
    all.resize(first.kept, root(0, 1));
    // What a position or a span would be if nothing were left out.
    let whole = |k: usize| k / first.kept * first.radix + k % first.kept;
    for Stage { radix, span, .. } in radices.stages(is_halved).skip(1) {
        let entries = span..span * radix;
        all.extend(entries.map(|at| root(at / span * whole(at % span), whole(span) * radix)));
    }
    all.resize(points, root(0, 1));
    all.extend((0..plane_len(points) - points).map(|k| root(k, 2 * points)));
    (0..2).flat_map(|part| all.iter().map(move |root| root[part])).collect()
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_1_SQRT_2, TAU};

    use super::*;

    #[test]
    fn roots_are_correctly_rounded_where_they_are_known_and_close_elsewhere() {
        assert_eq!(
            [0, 1, 2, 3].map(|k| root(k, 4)),
            [[1.0, 0.0], [0.0, -1.0], [-1.0, 0.0], [0.0, 1.0]]
        );
        assert_eq!(root(3, 8), [-FRAC_1_SQRT_2; 2]);
        assert_eq!(root(5, 6), [0.5, 0.75f64.sqrt()]);
        for k in 0..1009 {
            let ([re, im], (sin, cos)) = (root(k, 1009), (-TAU * k as f64 / 1009.0).sin_cos());
            assert!((re - cos).abs().max((im - sin).abs()) < 1e-15, "{k}");
        }
    }
}
