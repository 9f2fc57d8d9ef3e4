//! The transforms of a few points, and the steps between a real transform and a complex one of half its length.

use std::f64::consts::FRAC_1_SQRT_2;

use super::complex::{Complex, Lanes};
use super::radices::LARGEST_RADIX;
use super::roots::root;
use crate::math::inlined;

/// A loop that is written out, with a constant for its counter. What it indexes stays in registers only
/// then, and below `opt-level = 3` the compiler would not do it.
#[doc(hidden)]
#[macro_export]
macro_rules! unrolled {
    ($name:ident < $end:expr => $body:expr) => {
        unrolled!($name in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] < $end => $body)
    };
    ($name:ident in [$($value:literal)*] < $end:expr => $body:expr) => {
        $({
            const $name: usize = $value;
            if const { $name < $end } {
                $body;
            }
        })*
    };
}

inlined! {
    fn two<V: Lanes>(a: Complex<V>, b: Complex<V>) -> [Complex<V>; 2] { [a + b, a - b] }

    fn four<V: Lanes>([a, b, c, d]: [Complex<V>; 4]) -> [Complex<V>; 4] {
        let ([p, q], [r, s]) = (two(a, c), two(b, d));
        [p + r, q + s.over_i(), p - r, q - s.over_i()]
    }

    /// Turned clockwise by an eighth.
    fn eighth<V: Lanes>(z: Complex<V>) -> Complex<V> { (z + z.over_i()).times(FRAC_1_SQRT_2) }

    fn eight<V: Lanes>(x: &mut [Complex<V>; LARGEST_RADIX]) {
        let (even, [a, b, c, d]) = (four([x[0], x[2], x[4], x[6]]), four([x[1], x[3], x[5], x[7]]));
        let odd = [a, eighth(b), c.over_i(), eighth(d).over_i()];
        unrolled!(K in [0 1 2 3] < 4 => [x[K], x[K + 4]] = two(even[K], odd[K]));
    }

    fn sixteen<V: Lanes>(x: &mut [Complex<V>; LARGEST_RADIX]) {
        let mut parts = [[x[0]; 4]; 4];
        unrolled!(J in [0 1 2 3] < 4 => parts[J] = four([x[J], x[J + 4], x[J + 8], x[J + 12]]));
        let ([a, b, c, d], [first, third, ninth]) = (parts, const { [root(1, 16), root(3, 16), root(9, 16)] });
        let turned = [
            [a[0], b[0], c[0], d[0]],
            [a[1], b[1].turned_by_constant(first), eighth(c[1]), d[1].turned_by_constant(third)],
            [a[2], eighth(b[2]), c[2].over_i(), eighth(d[2]).over_i()],
            [a[3], b[3].turned_by_constant(third), eighth(c[3]).over_i(), d[3].turned_by_constant(ninth)],
        ];
        unrolled!(K in [0 1 2 3] < 4 => [x[K], x[K + 4], x[K + 8], x[K + 12]] = four(turned[K]));
    }

    /// The definition, with the sums and the differences of opposite points.
    fn odd<V: Lanes, const R: usize>(x: &mut [Complex<V>; LARGEST_RADIX]) {
        let (first, mut pairs) = (x[0], [[x[0]; 2]; LARGEST_RADIX / 2]);
        unrolled!(J in [1 2 3 4 5 6] < R.div_ceil(2) => {
            pairs[J] = two(x[J], x[R - J]);
            x[0] = x[0] + pairs[J][0];
        });
        unrolled!(K in [1 2 3 4 5 6] < R.div_ceil(2) => {
            let [cos, sin] = const { root(K, R) };
            let (mut even, mut odd) = (pairs[1][0].mad(cos, first), pairs[1][1].times(sin));
            unrolled!(J in [2 3 4 5 6] < R.div_ceil(2) => {
                let [cos, sin] = const { root(J * K, R) };
                (even, odd) = (pairs[J][0].mad(cos, even), pairs[J][1].mad(sin, odd));
            });
            [x[R - K], x[K]] = two(even, odd.over_i());
        });
    }

    /// Good's method for twice an odd number, which needs no twiddles.
    fn twice<V: Lanes, const HALF: usize>(x: &mut [Complex<V>; LARGEST_RADIX]) {
        let mut halves = [*x; 2];
        unrolled!(J in [0 1 2 3 4] < HALF => {
            [halves[0][J], halves[1][J]] = two(x[2 * J], x[(2 * J + HALF) % (2 * HALF)]);
        });
        odd::<V, HALF>(&mut halves[0]);
        odd::<V, HALF>(&mut halves[1]);
        unrolled!(K < 2 * HALF => x[K] = halves[K % 2][K % HALF]);
    }

    /// Transforms the first `R` points, which is one of the [`RADICES`](super::RADICES).
    pub fn butterfly<V: Lanes, const R: usize>(x: &mut [Complex<V>; LARGEST_RADIX]) {
        match R {
            2 => [x[0], x[1]] = two(x[0], x[1]),
            4 => [x[0], x[1], x[2], x[3]] = four([x[0], x[1], x[2], x[3]]),
            6 => twice::<V, 3>(x),
            8 => eight(x),
            10 => twice::<V, 5>(x),
            16 => sixteen(x),
            _ => odd::<V, R>(x),
        }
    }

    /// Element `k` of the spectrum of `2n` reals. Taken in pairs as complex points, those have a transform
    /// whose elements `k` and `n - k` are given, modulo `n`. The twiddle is `root(k, 2n)`.
    pub fn unfold<V: Lanes>(own: Complex<V>, opposite: Complex<V>, twiddle: Complex<V>) -> Complex<V> {
        let [even, odd] = two(own, opposite.conj());
        (even + odd.over_i().turned(twiddle)).times(0.5)
    }

    /// The way back, from elements `k` and `n - k` of the spectrum. It is swapped for the inverse transform.
    pub fn fold<V: Lanes>(own: Complex<V>, opposite: Complex<V>, twiddle: Complex<V>) -> Complex<V> {
        let [even, odd] = two(own, opposite.conj());
        (even - odd.turned(twiddle.conj()).over_i()).swapped()
    }
}
