//! Sweeps of every function against the correctly rounded `f64` functions of `pxfm`.

use std::f64::consts::FRAC_PI_2;

use clarray_core::ir::BinaryOp::{self, *};
use clarray_core::ir::UnaryOp::{self, *};

use super::arguments::{around, pairs, singles};
use super::{Float, apply, apply2, for_both_types, identical};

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

fn check<T: Float>(f: UnaryOp, reference: fn(f64) -> f64, x: &[T]) {
    for (x, got) in x.iter().map(|x| x.widen()).zip(apply(f, x)) {
        let want = reference(x);
        let error = error(got, want, 0.0);
        let got = got.widen();
        assert!(error <= f.max_ulp().into(), "at {x:e}: {got:e} is {error} ULP from {want:e}");
    }
}

fn check2<T: Float>(f: BinaryOp, reference: fn(f64, f64) -> f64, bound: f64) {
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
    ($($test:ident: $function:ident, $reference:path;)+) => {$(
        fn $test<T: Float>() {
            check::<T>($function, $reference, &singles(COUNT));
        }
        for_both_types!($test);
    )+};
}

sweeps! {
    exp_keeps_its_bound: Exp, pxfm::f_exp;
    exp2_keeps_its_bound: Exp2, pxfm::f_exp2;
    exp10_keeps_its_bound: Exp10, pxfm::f_exp10;
    exp_m1_keeps_its_bound: ExpM1, pxfm::f_expm1;
    ln_keeps_its_bound: Ln, pxfm::f_log;
    log2_keeps_its_bound: Log2, pxfm::f_log2;
    log10_keeps_its_bound: Log10, pxfm::f_log10;
    ln_1p_keeps_its_bound: Ln1p, pxfm::f_log1p;
    sin_keeps_its_bound: Sin, pxfm::f_sin;
    cos_keeps_its_bound: Cos, pxfm::f_cos;
    tan_keeps_its_bound: Tan, pxfm::f_tan;
    tanh_keeps_its_bound: Tanh, pxfm::f_tanh;
    erf_keeps_its_bound: Erf, pxfm::f_erf;
    cbrt_keeps_its_bound: Cbrt, pxfm::f_cbrt;
    asin_keeps_its_bound: Asin, pxfm::f_asin;
    acos_keeps_its_bound: Acos, pxfm::f_acos;
    atan_keeps_its_bound: Atan, pxfm::f_atan;
    sinh_keeps_its_bound: Sinh, pxfm::f_sinh;
    cosh_keeps_its_bound: Cosh, pxfm::f_cosh;
    asinh_keeps_its_bound: Asinh, pxfm::f_asinh;
    acosh_keeps_its_bound: Acosh, pxfm::f_acosh;
    atanh_keeps_its_bound: Atanh, pxfm::f_atanh;
    erfc_keeps_its_bound: Erfc, pxfm::f_erfc;
    gamma_keeps_its_bound: Gamma, pxfm::f_tgamma;
    sin_pi_keeps_its_bound: SinPi, pxfm::f_sinpi;
    cos_pi_keeps_its_bound: CosPi, pxfm::f_cospi;
    tan_pi_keeps_its_bound: TanPi, pxfm::f_tanpi;
    asin_pi_keeps_its_bound: AsinPi, pxfm::f_asinpi;
    acos_pi_keeps_its_bound: AcosPi, pxfm::f_acospi;
    atan_pi_keeps_its_bound: AtanPi, pxfm::f_atanpi;
}

/// `pxfm` gives NaN for some huge arguments, where Stirling's leading term is all that counts.
fn reference_ln_gamma(x: f64) -> f64 {
    if x > 1e300 { x * (pxfm::f_log(x) - 1.0) } else { pxfm::f_lgamma(x) }
}

fn ln_gamma_is_within_16_ulp_and_absolutely_near_negative_zeros<T: Float>() {
    let x = singles::<T>(COUNT);
    for (x, got) in x.iter().map(|x| x.widen()).zip(apply(LnGamma, &x)) {
        let want = reference_ln_gamma(x);
        let error = error(got, want, if x < 0.0 { 1.0 } else { 0.0 });
        let got = got.widen();
        assert!(error <= 16.0, "at {x:e}: {got:e} is {error} ULP from {want:e}");
    }
}

fn pow_is_within_2_ulp<T: Float>() {
    check2::<T>(Pow, pxfm::f_pow, 2.0);
}

fn atan2_is_within_2_ulp<T: Float>() {
    check2::<T>(Atan2, pxfm::f_atan2, 2.0);
}

fn atan2_pi_is_within_4_ulp<T: Float>() {
    check2::<T>(Atan2Pi, pxfm::f_atan2pi, 4.0);
}

fn hypot_is_within_2_ulp<T: Float>() {
    check2::<T>(Hypot, pxfm::f_hypot, 2.0);
}

fn trigonometry_is_accurate_next_to_a_million_multiples_of_half_pi<T: Float>() {
    // The middle three of the five hold the float nearest to the true multiple.
    let nearest = |k| around::<T>(f64::from(k) * FRAC_PI_2).skip(1).take(3);
    let x: Vec<T> = (1..1 << 20).flat_map(nearest).collect();
    // The tangent is the remainder or its reciprocal at each, so it tests the shared reduction.
    check::<T>(Tan, pxfm::f_tan, &x);
}

for_both_types!(
    ln_gamma_is_within_16_ulp_and_absolutely_near_negative_zeros,
    pow_is_within_2_ulp,
    atan2_is_within_2_ulp,
    atan2_pi_is_within_4_ulp,
    hypot_is_within_2_ulp,
    trigonometry_is_accurate_next_to_a_million_multiples_of_half_pi,
);
