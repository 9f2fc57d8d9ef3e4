//! Seeded arguments that cover the whole range of a type, and the places where functions go wrong.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4, LN_2, LOG10_2, SQRT_2};

use super::Float;

/// A linear congruential generator, of which only the high bits are used.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        let mut half = || {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            self.0 >> 32
        };
        (half() << 32) | half()
    }

    /// Uniform in `[-limit, limit]`, with a full significand even near zero.
    fn within(&mut self, limit: f64) -> f64 {
        self.next() as i64 as f64 / i64::MAX as f64 * limit
    }

    /// Of either sign, below 1 by a uniform number of binades up to `binades`.
    fn small(&mut self, binades: f64) -> f64 {
        self.within(1.0) * libm::exp2(-self.within(binades).abs())
    }

    fn any<T: Float>(&mut self) -> T {
        T::with_bits(self.next())
    }

    fn subnormal<T: Float>(&mut self) -> T {
        T::of(T::MIN_POSITIVE.widen() * self.small(T::FRACTION_BITS as f64))
    }
}

/// `x` and the two floats on each side of it.
pub(super) fn around<T: Float>(x: f64) -> impl Iterator<Item = T> {
    (0..5).map(move |i| T::with_bits((T::of(x).bits() + i).wrapping_sub(2)))
}

pub(super) fn special<T: Float>() -> Vec<T> {
    let least = T::with_bits(1).widen();
    let ends = [0.0, least, T::MIN_POSITIVE.widen(), f64::INFINITY, f64::NAN];
    let integers = [1.0, 2.0, 3.0, T::INTEGRAL, 2.0 * T::INTEGRAL];
    let fractions = [0.25, 0.5, 1.5, 0.5 * T::INTEGRAL];
    let values = ends.into_iter().chain(integers).chain(fractions);
    values.flat_map(|x| around(x).chain(around(-x))).collect()
}

/// The special values, the seams between methods, and `count` of each random kind.
pub(super) fn singles<T: Float>(count: usize) -> Vec<T> {
    let mut x = special::<T>();
    let seams = [1e-17, 1e-9, 0.625, FRAC_1_SQRT_2, SQRT_2, 262_144.0, 1e9, 1_099_511_627_776.0];
    // The steps of each argument reduction, which pass every threshold of overflow and underflow.
    let steps = [0.25, 1.0, LN_2 / 2.0, LOG10_2 / 2.0, FRAC_PI_4];
    let multiples = (1..2200).flat_map(|k| steps.map(|step| f64::from(k) * step));
    for value in multiples.chain(seams) {
        x.extend(around::<T>(value).chain(around(-value)));
    }
    let mut random = Random(1);
    for _ in 0..count {
        x.extend([random.any::<T>(), random.subnormal()]);
        let limits = [1.0, 2.0, 7.0, 30.0, 190.0, 1100.0, 3e5, 2e12];
        x.extend(limits.map(|limit| T::of(random.within(limit))));
        let centres = [0.0, 1.0, -1.0, 2.0, random.within(70.0).round()];
        x.extend(centres.map(|centre| T::of(centre + random.small(T::FRACTION_BITS as f64))));
    }
    x
}

/// Every pair of special values, and `count` of each random kind.
pub(super) fn pairs<T: Float>(count: usize) -> (Vec<T>, Vec<T>) {
    let special = special::<T>();
    let mut pairs: Vec<(T, T)> =
        special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y))).collect();
    let mut random = Random(2);
    for _ in 0..count {
        let any = random.any::<T>();
        pairs.extend([
            (any, random.any()),
            (any, T::of(any.widen() * random.within(3.0))),
            (random.subnormal(), random.subnormal()),
            (T::of(random.within(10.0)), T::of(random.within(10.0))),
            (T::of(random.within(10.0)), T::of(random.within(300.0).round())),
        ]);
        // Powers that span the whole range, where an error in the logarithm is magnified most.
        let near_one = [random.within(0.5), random.small(T::FRACTION_BITS as f64)];
        let near_one = near_one.map(|offset| T::of(1.0 + offset));
        for x in [any, random.subnormal()].into_iter().chain(near_one) {
            let x = T::of(x.widen().abs());
            let y = random.within(1.25 * T::BIAS as f64) / libm::log2(x.widen());
            pairs.push((x, T::of(y)));
        }
    }
    pairs.into_iter().unzip()
}
