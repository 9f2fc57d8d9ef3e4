//! The results that must be exact, where a bound in ULP would let a near miss through.

use std::f64::consts::{LN_2, PI};

use clarray_core::ir::BinaryOp::{self, *};
use clarray_core::ir::UnaryOp::{self, *};

use super::{Float, apply, apply2, for_both_types, identical};

const INF: f64 = f64::INFINITY;

#[track_caller]
fn check<T: Float>(f: UnaryOp, x: f64, want: f64) {
    let got = apply(f, &[T::of(x)])[0];
    assert!(identical(got, T::of(want)), "at {x:e}: {:e} is not {want:e}", got.widen());
}

#[track_caller]
fn check2<T: Float>(f: BinaryOp, x: f64, y: f64, want: f64) {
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
    for f in [Exp, Exp2, Exp10, Cos, Cosh, CosPi, Erfc] {
        check::<T>(f, 0.0, 1.0);
        check::<T>(f, -0.0, 1.0);
    }
    for sign in [1.0, -1.0] {
        check::<T>(Tanh, sign * INF, sign);
        check::<T>(Erf, sign * INF, sign);
        check::<T>(Erfc, sign * INF, 1.0 - sign);
        check::<T>(AtanPi, sign * INF, sign * 0.5);
    }
    check::<T>(ExpM1, -INF, -1.0);
}

fn powers_of_two_and_their_logarithms_are_exact<T: Float>() {
    for k in exponents::<T>() {
        let power = libm::scalbn(1.0, k);
        check::<T>(Exp2, k.into(), power);
        check::<T>(Log2, power, k.into());
        check2::<T>(Pow, 2.0, k.into(), power);
        check2::<T>(Pow, 0.5, (-k).into(), power);
    }
}

fn powers_of_ten_and_their_logarithms_are_exact<T: Float>() {
    for k in -22..=22 {
        check::<T>(Exp10, k.into(), power_of_ten(k));
    }
    for k in -308..=308 {
        if (T::MIN_POSITIVE.widen()..INF).contains(&T::of(power_of_ten(k)).widen()) {
            check::<T>(Log10, power_of_ten(k), k.into());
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
                check2::<T>(Pow, base, n.into(), want);
                check2::<T>(Pow, -base, n.into(), if n % 2 == 0 { want } else { -want });
            }
            if odd * odd < 2.0 * T::INTEGRAL {
                check2::<T>(Pow, odd * odd, f64::from(n) / 2.0, power);
            }
            (n, power) = (n + 1, power * odd);
        }
    }
    for k in 0..=if T::IS_SINGLE { 10 } else { 22 } {
        check2::<T>(Pow, 10.0, k.into(), power_of_ten(k));
    }
}

fn powers_of_one_and_to_zero_are_one<T: Float>() {
    for any in [0.0, -0.0, 0.3, -7.0, 1e30, INF, -INF, f64::NAN] {
        check2::<T>(Pow, 1.0, any, 1.0);
        check2::<T>(Pow, any, 0.0, 1.0);
        check2::<T>(Pow, any, -0.0, 1.0);
    }
    for even in [2.0, 1e30, INF, -INF] {
        check2::<T>(Pow, -1.0, even, 1.0);
    }
}

fn half_turn_functions_have_the_special_values_of_opencl<T: Float>() {
    for sign in [1.0, -1.0] {
        for (n, parity) in [(0.0, 1.0), (1.0, -1.0), (2.0, 1.0), (1_000_003.0, -1.0)] {
            check::<T>(SinPi, sign * n, sign * 0.0);
            check::<T>(SinPi, sign * (n + 0.5), sign * parity);
            check::<T>(CosPi, sign * n, parity);
            check::<T>(CosPi, sign * (n + 0.5), 0.0);
            check::<T>(TanPi, sign * n, sign * parity * 0.0);
            check::<T>(TanPi, sign * (n + 0.25), sign);
            check::<T>(TanPi, sign * (n + 0.5), sign * parity * INF);
            check::<T>(TanPi, sign * (n + 0.75), -sign);
        }
        check::<T>(AsinPi, sign, sign * 0.5);
        check::<T>(AcosPi, sign, 0.5 - sign * 0.5);
        check::<T>(AtanPi, sign, sign * 0.25);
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
            check2::<T>(Atan2Pi, sign * y, x, sign * want);
        }
    }
}

fn factorials_cubes_and_familiar_angles_are_exact<T: Float>() {
    let mut factorial = 1.0;
    for n in (1..=if T::IS_SINGLE { 14 } else { 23 }).map(f64::from) {
        check::<T>(Gamma, n, factorial);
        factorial *= n;
    }
    for n in (-255..=255).map(f64::from) {
        check::<T>(Cbrt, n * n * n, n);
        check2::<T>(Hypot, 3.0 * n, 4.0 * n, 5.0 * n.abs());
    }
    [1.0, 2.0].into_iter().for_each(|x| check::<T>(LnGamma, x, 0.0));
    check::<T>(Atan, 1.0, PI / 4.0);
    check::<T>(Asin, 1.0, PI / 2.0);
    check::<T>(Acos, -1.0, PI);
    check2::<T>(Atan2, 2.0, 2.0, PI / 4.0);
    check2::<T>(Atan2, 2.0, -2.0, 0.75 * PI);
    check::<T>(Ln, 2.0, LN_2);
}

for_both_types!(
    factorials_cubes_and_familiar_angles_are_exact,
    values_at_zero_and_infinity_are_exact,
    powers_of_two_and_their_logarithms_are_exact,
    powers_of_ten_and_their_logarithms_are_exact,
    representable_powers_are_exact,
    powers_of_one_and_to_zero_are_one,
    half_turn_functions_have_the_special_values_of_opencl,
);
