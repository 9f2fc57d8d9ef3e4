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

/// Gives a butterfly the point with some number.
pub trait Get<V>: Fn(usize) -> Complex<V> {}
impl<V, F: Fn(usize) -> Complex<V>> Get<V> for F {}

/// Takes one of its results.
pub trait Put<V>: FnMut(usize, Complex<V>) {}
impl<V, F: FnMut(usize, Complex<V>)> Put<V> for F {}

inlined! {
    fn two<V: Lanes>(a: Complex<V>, b: Complex<V>) -> [Complex<V>; 2] { [a + b, a - b] }

    fn four<V: Lanes>([a, b, c, d]: [Complex<V>; 4]) -> [Complex<V>; 4] {
        let ([p, q], [r, s]) = (two(a, c), two(b, d));
        [p + r, q + s.over_i(), p - r, q - s.over_i()]
    }

    /// Turned clockwise by an eighth.
    fn eighth<V: Lanes>(z: Complex<V>) -> Complex<V> { (z + z.over_i()).times(FRAC_1_SQRT_2) }

    fn eight<V: Lanes>(get: impl Get<V>, mut put: impl Put<V>) {
        let even = four([get(0), get(2), get(4), get(6)]);
        let [a, b, c, d] = four([get(1), get(3), get(5), get(7)]);
        let odd = [a, eighth(b), c.over_i(), eighth(d).over_i()];
        unrolled!(K in [0 1 2 3] < 4 => {
            put(K, even[K] + odd[K]);
            put(K + 4, even[K] - odd[K]);
        });
    }

    fn sixteen<V: Lanes>(get: impl Get<V>, mut put: impl Put<V>) {
        let [first, third, ninth] = const { [root(1, 16), root(3, 16), root(9, 16)] };
        let a = four([get(0), get(4), get(8), get(12)]);
        let b = four([get(1), get(5), get(9), get(13)]);
        let b = [b[0], b[1].turned_by_constant(first), eighth(b[2]), b[3].turned_by_constant(third)];
        let c = four([get(2), get(6), get(10), get(14)]);
        let c = [c[0], eighth(c[1]), c[2].over_i(), eighth(c[3]).over_i()];
        let d = four([get(3), get(7), get(11), get(15)]);
        let d = [d[0], d[1].turned_by_constant(third), eighth(d[2]).over_i(), d[3].turned_by_constant(ninth)];
        unrolled!(K in [0 1 2 3] < 4 => {
            let results = four([a[K], b[K], c[K], d[K]]);
            unrolled!(T in [0 1 2 3] < 4 => put(K + 4 * T, results[T]));
        });
    }

    /// The definition, with the sums and the differences of opposite points.
    fn odd<V: Lanes, const R: usize>(get: impl Get<V>, mut put: impl Put<V>) {
        let first = get(0);
        let (mut sum, mut pairs) = (first, [[first; 2]; LARGEST_RADIX / 2]);
        unrolled!(J in [1 2 3 4 5 6] < R.div_ceil(2) => {
            pairs[J] = two(get(J), get(R - J));
            sum = sum + pairs[J][0];
        });
        put(0, sum);
        unrolled!(K in [1 2 3 4 5 6] < R.div_ceil(2) => {
            let [cos, sin] = const { root(K, R) };
            let (mut even, mut odd) = (pairs[1][0].mad(cos, first), pairs[1][1].times(sin));
            unrolled!(J in [2 3 4 5 6] < R.div_ceil(2) => {
                let [cos, sin] = const { root(J * K, R) };
                (even, odd) = (pairs[J][0].mad(cos, even), pairs[J][1].mad(sin, odd));
            });
            put(R - K, even + odd.over_i());
            put(K, even - odd.over_i());
        });
    }

    /// Good's method for twice an odd number, which needs no twiddles.
    fn twice<V: Lanes, const HALF: usize>(get: impl Get<V>, mut put: impl Put<V>) {
        let mut pairs = [two(get(0), get(HALF)); 5];
        unrolled!(J in [1 2 3 4] < HALF => pairs[J] = two(get(2 * J), get((2 * J + HALF) % (2 * HALF))));
        unrolled!(PARITY in [0 1] < 2 => odd::<V, HALF>(
            #[inline(always)] |j| pairs[j][PARITY],
            #[inline(always)] |k, result| put(k + (k + PARITY) % 2 * HALF, result),
        ));
    }

    /// Transforms `R` points, which is one of the [`RADICES`](super::RADICES). It asks for each point as late as
    /// it can and gives each result at once, so that few are kept outside a processor's registers.
    pub fn butterfly<V: Lanes, const R: usize>(get: impl Get<V>, mut put: impl Put<V>) {
        match R {
            2 => {
                let results = two(get(0), get(1));
                unrolled!(T in [0 1] < 2 => put(T, results[T]));
            }
            4 => {
                let results = four([get(0), get(1), get(2), get(3)]);
                unrolled!(T in [0 1 2 3] < 4 => put(T, results[T]));
            }
            6 => twice::<V, 3>(get, put),
            8 => eight(get, put),
            10 => twice::<V, 5>(get, put),
            16 => sixteen(get, put),
            _ => odd::<V, R>(get, put),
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
