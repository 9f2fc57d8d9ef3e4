//! The definition of a Fourier transform, in integers, and so some hundred times as precise as `f64`.

use num_complex::{Complex, Complex64};

/// The bits after the point, and half of π with so many.
const BITS: u32 = 61;
const HALF_PI: i128 = 0x3243_f6a8_885a_308d;

/// `exp(-2πi k / n)`.
fn root(k: usize, n: usize) -> Complex<i128> {
    let angle = HALF_PI * (4 * k % n) as i128 / n as i128;
    let (mut sum, mut term) = ([0; 4], 1 << BITS);
    for power in 0..26 {
        sum[power % 4] += term;
        term = (((term * angle) >> BITS) as i64 / (power as i64 + 1)).into();
    }
    (0..4 * k / n)
        .fold(Complex::new(sum[0] - sum[2], sum[3] - sum[1]), |z, _| Complex::new(z.im, -z.re))
}

/// For each `k`, the sum of `x[j] * exp(-2πi exponent(j, k) / order)`. The parts of `x` are whole numbers below 2^32.
pub fn sums(
    x: &[Complex64],
    order: usize,
    ks: impl Iterator<Item = usize>,
    exponent: impl Fn(usize, usize) -> usize,
) -> Vec<Complex64> {
    let roots = Vec::from_iter((0..order).map(|k| root(k, order)));
    let x = Vec::from_iter(x.iter().map(|z| [z.re, z.im].map(|part| part as i128)));
    let sum = |k: usize| {
        let (mut re, mut im) = (0i128, 0i128);
        for (j, &[a, b]) in x.iter().enumerate() {
            let Complex { re: c, im: d } = roots[exponent(j, k) % order];
            re += a.wrapping_mul(c) - b.wrapping_mul(d);
            im += a.wrapping_mul(d) + b.wrapping_mul(c);
        }
        Complex64::new(re as f64, im as f64) / (1u64 << BITS) as f64
    };
    ks.map(sum).collect()
}
