//! A result depends on its arguments alone: not on the SIMD level, its place or its neighbours.

use super::super::block::{Binary, Unary};
use super::super::{erf, exp, log, pow, tanh, trig};
use super::arguments::{pairs, singles};
use super::{Block, Float, Math, apply, apply2, for_both_types, identical};

/// Consecutive ranges that cover `0..total`, with lengths from 0 to beyond any unrolled loop's.
fn blocks(total: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..70).cycle().scan(0, move |end, length| {
        let start = *end;
        *end = total.min(start + length);
        (start < total).then_some(start..*end)
    })
}

/// The kernel is also called outside the dispatch, where it has only the baseline instructions.
fn check<K: Unary, T: Float>(f: Block<T>) {
    let x = singles::<T>(2000);
    for block in blocks(x.len()).map(|range| &x[range]) {
        for (&x, got) in block.iter().zip(apply(f, block)) {
            let alone = if K::is_rare(x) { K::rare(x) } else { K::common(x) };
            assert!(identical(got, alone), "{} at {:e}", std::any::type_name::<K>(), x.widen());
        }
    }
}

fn a_block_has_the_bits_of_its_elements_taken_alone<T: Float>() {
    check::<exp::Exp, T>(T::exp);
    check::<exp::Exp2, T>(T::exp2);
    check::<exp::Exp10, T>(T::exp10);
    check::<exp::ExpM1, T>(T::exp_m1);
    check::<log::Ln, T>(T::ln);
    check::<log::Log2, T>(T::log2);
    check::<log::Log10, T>(T::log10);
    check::<log::Ln1p, T>(T::ln_1p);
    check::<trig::Sin, T>(T::sin);
    check::<trig::Cos, T>(T::cos);
    check::<trig::Tan, T>(T::tan);
    check::<tanh::Tanh, T>(T::tanh);
    check::<erf::Erf, T>(T::erf);
}

fn a_block_of_powers_has_the_bits_of_its_elements_taken_alone<T: Float>() {
    let (x, y) = pairs::<T>(2000);
    for range in blocks(x.len()) {
        let (x, y) = (&x[range.clone()], &y[range]);
        for ((&x, &y), got) in x.iter().zip(y).zip(apply2(T::pow, x, y)) {
            let mut alone = pow::Pow::common(x, y);
            if pow::Pow::is_rare(x, y) {
                alone = pow::Pow::rare(x, y, alone);
            }
            assert!(identical(got, alone), "at ({:e}, {:e})", x.widen(), y.widen());
        }
    }
}

for_both_types!(
    a_block_has_the_bits_of_its_elements_taken_alone,
    a_block_of_powers_has_the_bits_of_its_elements_taken_alone,
);

#[test]
#[should_panic(expected = "left == right")]
fn slices_of_different_lengths_panic() {
    <f32 as Math>::exp(&[0.0; 3], &mut [0.0; 2]);
}
