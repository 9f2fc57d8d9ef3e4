//! Sweeps of every function against the correctly rounded `f64` functions of `pxfm`.

use std::f64::consts::FRAC_PI_2;

use super::arguments::{around, pairs, singles};
use super::{Block, Block2, Float, Math, apply, apply2, for_both_types, identical};

const COUNT: usize = 20_000;

/// An upper bound on the error of `got`, in ULP of the larger of `want` and `floor`.
fn error<T: Float>(got: T, want: f64, floor: f64) -> f64 {
    let rounded = T::of(want);
    if identical(got, rounded) {
        return 0.5;
    }
    let (got, rounded) = (got.widen(), rounded.widen());
    let special = want == 0.0 || !rounded.is_finite() || !got.is_finite();
    if special || (floor == 0.0 && got.is_sign_negative() != want.is_sign_negative()) {
        return f64::INFINITY;
    }
    let size = want.abs().max(floor).max(T::MIN_POSITIVE.widen());
    let ulp = f64::from_bits(size.to_bits() >> 52 << 52) / T::INTEGRAL;
    let error_of_reference = if T::IS_SINGLE { 0.0 } else { 0.5 };
    (got - want).abs() / ulp + error_of_reference
}

fn check<T: Float>(f: Block<T>, reference: fn(f64) -> f64, bound: f64, x: &[T]) {
    for (x, got) in x.iter().map(|x| x.widen()).zip(apply(f, x)) {
        let want = reference(x);
        let error = error(got, want, 0.0);
        let got = got.widen();
        assert!(error <= bound, "at {x:e}: {got:e} is {error} ULP from {want:e}");
    }
}

fn check2<T: Float>(f: Block2<T>, reference: fn(f64, f64) -> f64, bound: f64) {
    let (x, y) = pairs::<T>(COUNT);
    for (i, got) in apply2(f, &x, &y).into_iter().enumerate() {
        let (x, y) = (x[i].widen(), y[i].widen());
        // Rust has one kind of NaN, but `pxfm` treats a signalling one differently.
        let quiet = |x: f64| if x.is_nan() { f64::NAN } else { x };
        let want = reference(quiet(x), quiet(y));
        // From ordinary arguments a zero is an underflow, not a special value, and has neighbours.
        let underflow = want == 0.0 && [x, y].iter().all(|x| x.is_finite() && *x != 0.0);
        let least = f64::from_bits(1).copysign(want);
        let error =
            if underflow && identical(got.widen(), least) { 1.0 } else { error(got, want, 0.0) };
        let got = got.widen();
        assert!(error <= bound, "at ({x:e}, {y:e}): {got:e} is {error} ULP from {want:e}");
    }
}

macro_rules! sweeps {
    ($($test:ident: $function:ident, $reference:path, $bound:literal;)+) => {$(
        fn $test<T: Float>() {
            check(<T as Math>::$function, $reference, $bound, &singles(COUNT));
        }
        for_both_types!($test);
    )+};
}

sweeps! {
    exp_is_within_2_ulp: exp, pxfm::f_exp, 2.0;
    exp2_is_within_2_ulp: exp2, pxfm::f_exp2, 2.0;
    exp10_is_within_2_ulp: exp10, pxfm::f_exp10, 2.0;
    exp_m1_is_within_2_ulp: exp_m1, pxfm::f_expm1, 2.0;
    ln_is_within_2_ulp: ln, pxfm::f_log, 2.0;
    log2_is_within_2_ulp: log2, pxfm::f_log2, 2.0;
    log10_is_within_2_ulp: log10, pxfm::f_log10, 2.0;
    ln_1p_is_within_2_ulp: ln_1p, pxfm::f_log1p, 2.0;
    sin_is_within_2_ulp: sin, pxfm::f_sin, 2.0;
    cos_is_within_2_ulp: cos, pxfm::f_cos, 2.0;
    tan_is_within_4_ulp: tan, pxfm::f_tan, 4.0;
    tanh_is_within_2_ulp: tanh, pxfm::f_tanh, 2.0;
    erf_is_within_2_ulp: erf, pxfm::f_erf, 2.0;
    cbrt_is_within_4_ulp: cbrt, pxfm::f_cbrt, 4.0;
    asin_is_within_4_ulp: asin, pxfm::f_asin, 4.0;
    acos_is_within_4_ulp: acos, pxfm::f_acos, 4.0;
    atan_is_within_4_ulp: atan, pxfm::f_atan, 4.0;
    sinh_is_within_4_ulp: sinh, pxfm::f_sinh, 4.0;
    cosh_is_within_4_ulp: cosh, pxfm::f_cosh, 4.0;
    asinh_is_within_4_ulp: asinh, pxfm::f_asinh, 4.0;
    acosh_is_within_4_ulp: acosh, pxfm::f_acosh, 4.0;
    atanh_is_within_4_ulp: atanh, pxfm::f_atanh, 4.0;
    erfc_is_within_4_ulp: erfc, pxfm::f_erfc, 4.0;
    gamma_is_within_16_ulp: gamma, pxfm::f_tgamma, 16.0;
    sin_pi_is_within_4_ulp: sin_pi, pxfm::f_sinpi, 4.0;
    cos_pi_is_within_4_ulp: cos_pi, pxfm::f_cospi, 4.0;
    tan_pi_is_within_4_ulp: tan_pi, pxfm::f_tanpi, 4.0;
    asin_pi_is_within_4_ulp: asin_pi, pxfm::f_asinpi, 4.0;
    acos_pi_is_within_4_ulp: acos_pi, pxfm::f_acospi, 4.0;
    atan_pi_is_within_4_ulp: atan_pi, pxfm::f_atanpi, 4.0;
}

/// `pxfm` gives NaN for some huge arguments, where Stirling's leading term is all that counts.
fn reference_ln_gamma(x: f64) -> f64 {
    if x > 1e300 { x * (pxfm::f_log(x) - 1.0) } else { pxfm::f_lgamma(x) }
}

fn ln_gamma_is_within_16_ulp_and_absolutely_near_negative_zeros<T: Float>() {
    let x = singles::<T>(COUNT);
    for (x, got) in x.iter().map(|x| x.widen()).zip(apply(T::ln_gamma, &x)) {
        let want = reference_ln_gamma(x);
        let error = error(got, want, if x < 0.0 { 1.0 } else { 0.0 });
        let got = got.widen();
        assert!(error <= 16.0, "at {x:e}: {got:e} is {error} ULP from {want:e}");
    }
}

fn pow_is_within_2_ulp<T: Float>() {
    check2(T::pow, pxfm::f_pow, 2.0);
}

fn atan2_is_within_4_ulp<T: Float>() {
    check2(T::atan2, pxfm::f_atan2, 4.0);
}

fn atan2_pi_is_within_4_ulp<T: Float>() {
    check2(T::atan2_pi, pxfm::f_atan2pi, 4.0);
}

fn hypot_is_within_2_ulp<T: Float>() {
    check2(T::hypot, pxfm::f_hypot, 2.0);
}

fn trigonometry_is_accurate_next_to_every_multiple_of_half_pi_that_it_reduces<T: Float>() {
    // The middle three of the five hold the float nearest to the true multiple.
    let nearest = |k| around::<T>(f64::from(k) * FRAC_PI_2).skip(1).take(3);
    let x: Vec<T> = (1..1 << 20).flat_map(nearest).collect();
    // The tangent is the remainder or its reciprocal at each, so it tests the shared reduction.
    check(T::tan, pxfm::f_tan, 4.0, &x);
}

for_both_types!(
    ln_gamma_is_within_16_ulp_and_absolutely_near_negative_zeros,
    pow_is_within_2_ulp,
    atan2_is_within_4_ulp,
    atan2_pi_is_within_4_ulp,
    hypot_is_within_2_ulp,
    trigonometry_is_accurate_next_to_every_multiple_of_half_pi_that_it_reduces,
);
