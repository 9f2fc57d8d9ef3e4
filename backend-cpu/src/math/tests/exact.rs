//! The results that must be exact, where a bound in ULP would let a near miss through.

use super::{Block, Block2, Float, Math, apply, apply2, for_both_types, identical};

const INF: f64 = f64::INFINITY;

#[track_caller]
fn check<T: Float>(f: Block<T>, x: f64, want: f64) {
    let got = apply(f, &[T::of(x)])[0];
    assert!(identical(got, T::of(want)), "at {x:e}: {:e} is not {want:e}", got.widen());
}

#[track_caller]
fn check2<T: Float>(f: Block2<T>, x: f64, y: f64, want: f64) {
    let got = apply2(f, &[T::of(x)], &[T::of(y)])[0];
    assert!(identical(got, T::of(want)), "at ({x:e}, {y:e}): {:e} is not {want:e}", got.widen());
}

/// The exponents of every power of two that the type holds.
fn exponents<T: Float>() -> std::ops::RangeInclusive<i32> {
    1 - T::BIAS as i32 - T::FRACTION_BITS as i32..=T::BIAS as i32
}

fn power_of_ten(k: i32) -> f64 {
    format!("1e{k}").parse().unwrap()
}

fn values_at_zero_and_infinity_are_exact<T: Float>() {
    let ones: [Block<T>; 7] = [T::exp, T::exp2, T::exp10, T::cos, T::cosh, T::cos_pi, T::erfc];
    for f in ones {
        check(f, 0.0, 1.0);
        check(f, -0.0, 1.0);
    }
    for sign in [1.0, -1.0] {
        check(T::tanh, sign * INF, sign);
        check(T::erf, sign * INF, sign);
        check(T::erfc, sign * INF, 1.0 - sign);
        check(T::atan_pi, sign * INF, sign * 0.5);
    }
    check(T::exp_m1, -INF, -1.0);
}

fn powers_of_two_and_their_logarithms_are_exact<T: Float>() {
    for k in exponents::<T>() {
        let power = libm::scalbn(1.0, k);
        check(T::exp2, k.into(), power);
        check(T::log2, power, k.into());
        check2(T::pow, 2.0, k.into(), power);
        check2(T::pow, 0.5, (-k).into(), power);
    }
}

fn powers_of_ten_and_their_logarithms_are_exact<T: Float>() {
    for k in -22..=22 {
        check(T::exp10, k.into(), power_of_ten(k));
    }
    for k in -308..=308 {
        if T::of(power_of_ten(k)).within(T::MIN_POSITIVE, T::of(INF)) {
            check(T::log10, power_of_ten(k), k.into());
        }
    }
}

fn representable_powers_are_exact<T: Float>() {
    let (least, most) = exponents::<T>().into_inner();
    let large = (1..3000).map(|i| i * 31_634 + 1);
    for odd in (3..6000u32).step_by(2).chain(large).map(f64::from) {
        let (mut n, mut power) = (1, odd);
        while power < 2.0 * T::INTEGRAL {
            // The base is scaled so that the power is subnormal, ordinary and huge.
            for shift in [least / n, -3, 0, (most - T::FRACTION_BITS as i32) / n] {
                let (base, want) = (libm::scalbn(odd, shift), libm::scalbn(power, shift * n));
                check2(T::pow, base, n.into(), want);
                check2(T::pow, -base, n.into(), if n % 2 == 0 { want } else { -want });
            }
            if odd * odd < 2.0 * T::INTEGRAL {
                check2(T::pow, odd * odd, f64::from(n) / 2.0, power);
            }
            (n, power) = (n + 1, power * odd);
        }
    }
    for k in 0..=if T::IS_SINGLE { 10 } else { 22 } {
        check2(T::pow, 10.0, k.into(), power_of_ten(k));
    }
}

fn powers_of_one_and_to_zero_are_one<T: Float>() {
    for any in [0.0, -0.0, 0.3, -7.0, 1e30, INF, -INF, f64::NAN] {
        check2(T::pow, 1.0, any, 1.0);
        check2(T::pow, any, 0.0, 1.0);
        check2(T::pow, any, -0.0, 1.0);
    }
    for even in [2.0, 1e30, INF, -INF] {
        check2(T::pow, -1.0, even, 1.0);
    }
}

fn half_turn_functions_have_the_special_values_of_opencl<T: Float>() {
    for sign in [1.0, -1.0] {
        for (n, parity) in [(0.0, 1.0), (1.0, -1.0), (2.0, 1.0), (1_000_003.0, -1.0)] {
            check(T::sin_pi, sign * n, sign * 0.0);
            check(T::sin_pi, sign * (n + 0.5), sign * parity);
            check(T::cos_pi, sign * n, parity);
            check(T::cos_pi, sign * (n + 0.5), 0.0);
            check(T::tan_pi, sign * n, sign * parity * 0.0);
            check(T::tan_pi, sign * (n + 0.25), sign);
            check(T::tan_pi, sign * (n + 0.5), sign * parity * INF);
            check(T::tan_pi, sign * (n + 0.75), -sign);
        }
        check(T::asin_pi, sign, sign * 0.5);
        check(T::acos_pi, sign, 0.5 - sign * 0.5);
        check(T::atan_pi, sign, sign * 0.25);
        for (y, x, want) in [
            (0.0, -0.0, 1.0),
            (0.0, 0.0, 0.0),
            (0.0, -3.0, 1.0),
            (0.0, 3.0, 0.0),
            (3.0, 0.0, 0.5),
            (3.0, -0.0, 0.5),
            (3.0, -INF, 1.0),
            (3.0, INF, 0.0),
            (INF, 3.0, 0.5),
            (INF, -INF, 0.75),
            (INF, INF, 0.25),
        ] {
            check2(T::atan2_pi, sign * y, x, sign * want);
        }
    }
}

for_both_types!(
    values_at_zero_and_infinity_are_exact,
    powers_of_two_and_their_logarithms_are_exact,
    powers_of_ten_and_their_logarithms_are_exact,
    representable_powers_are_exact,
    powers_of_one_and_to_zero_are_one,
    half_turn_functions_have_the_special_values_of_opencl,
);
