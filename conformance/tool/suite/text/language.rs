//! The meaning of each part of the C subset, against values worked out by hand or by Rust.

use std::fmt::Debug;

use clarray::Error;
use clarray::kernel::{ElementwiseKernel, Preamble};
use clarray::prelude::*;
use clarray_conformance::subject::device;

use super::{array, kernel};

/// The values of some expressions, from one kernel in which `one` is a 1 that is not a constant.
fn values<T: Element + Default>(preamble: &str, setup: &str, expressions: &[&str]) -> Vec<T> {
    let stores = expressions.iter().enumerate().map(|(at, text)| format!("out[{at}] = {text};\n"));
    let body = format!("int one = ones[i];\n{setup}\n{}", stores.collect::<String>());
    let preamble = Preamble::new(preamble).with_type::<T>("T");
    let kernel = ElementwiseKernel::parse_with(preamble, "int *ones, T *out", &body).unwrap();
    let mut out = array(&vec![T::default(); expressions.len()]);
    kernel.run((array(&[1]), &mut out)).unwrap();
    out.to_vec().unwrap()
}

pub(super) fn check_with<T: Element + Default + Debug>(
    (preamble, setup): (&str, &str),
    cases: &[(&str, T)],
    agrees: impl Fn(T, T) -> bool,
) {
    let found = values(preamble, setup, &cases.iter().map(|case| case.0).collect::<Vec<_>>());
    let mut wrong: Vec<_> = cases.iter().zip(found).collect();
    wrong.retain(|&(&(_, want), found)| !agrees(found, want));
    assert!(wrong.is_empty(), "((text, wanted), found): {wrong:?}");
}

pub(super) fn check(preamble: &str, setup: &str, cases: &[(&str, i64)]) {
    check_with((preamble, setup), cases, |found, want| found == want);
}

#[apply(check)]
fn integers_are_promoted_and_converted_as_in_c() {
    let setup =
        "uchar big = 200 * one; char small = -one; unsigned long int all = -one; int k = 5;";
    #[rustfmt::skip]
    check("", setup, &[
        ("big + big", 400), ("~big", -201), ("(uchar)(big + big)", 144), ("small >> 1", -1),
        ("-one < 1u", 0), ("-1 < 1u", 0), ("-1L < 1u", 1), ("all > 0", 1), ("-7 / 2 * one", -3),
        ("-7 * one % 3", -1), ("7 / (one - 1)", 0), ("INT_MIN / -one", i32::MIN.into()),
        ("one << 33", 2), ("1 << 33", 2), ("1L << 33 * one", 1 << 33), ("big << 8 * one", 51200),
        ("0xffffffff + one", 0), ("4294967295 + one", 1 << 32), ("-2147483648", -(1 << 31)),
        ("010 + 0x10 + 0b10 + 'a' + '\\n'", 133), ("(int)-2.9f", -2), ("(bool)0.5f + true", 2),
        ("one ? -1 : 0u", u32::MAX.into()), ("!one ? 1L : one ? -1 : 0u", u32::MAX.into()),
        ("1 + 2 * 3 << 1 & 0xf | 16 ^ 1", 31), ("3 > 2 > 1", 0), ("(k++, k++)", 6), ("--k", 6),
        ("k *= 1.5f", 9), ("big += 100", 44), ("k <<= 2", 36), ("sizeof k++ + sizeof(long)", 12),
        ("k", 36), ("sizeof(one < 2)", 4), ("n + i", 1), ("(i - 1) / 2u", 0),
    ]);
}

#[apply(check)]
fn integer_functions_have_opencl_meanings() {
    #[rustfmt::skip]
    check("", "uchar u = 200 * one; char c = -100 * one; long l = -3 * one; ulong m = -one;", &[
        ("abs(INT_MIN * one)", 1 << 31), ("abs_diff(c, (char)100)", 200), ("add_sat(u, u)", 255),
        ("add_sat(c, c)", -128), ("sub_sat(3u, 5u * one)", 0), ("sub_sat(INT_MAX, -one)", i32::MAX.into()),
        ("hadd(INT_MAX, 2 * one)", 1 << 30), ("rhadd(-3, 0 * one)", -1), ("clz(one)", 31),
        ("clz(c)", 0), ("clz(0L * one)", 64), ("ctz(8 * one)", 3), ("popcount(l)", 63),
        ("popcount(u)", 3), ("rotate(u, 1)", 145), ("rotate(one, -1)", i32::MIN.into()),
        ("mul_hi(m, m)", -2), ("mul_hi(l, LONG_MAX)", -2), ("mul_hi(1u << 31, 6u * one)", 3),
        ("mad24(3, 4, one)", 13), ("mad_sat(c, c, c)", 127), ("upsample(c, u)", -25400),
        ("clamp(l, -1L, 1L)", -1), ("min(one, -2)", -2), ("select(4, 5, one)", 5),
        ("bitselect(0xf0, 0x0f, 0x3c * one)", 0xcc), ("convert_uchar_sat(c)", 0),
        ("convert_int_sat(m)", i32::MAX.into()), ("convert_int_rte(2.5f * one)", 2),
        ("convert_int_rtn(-0.5f * one)", -1), ("as_uint(1.0f * one)", 0x3f80_0000),
        ("(int)(1e20f * one)", i32::MAX.into()), ("(int)(NAN * one)", 0),
    ]);
}

#[apply(check)]
fn float_functions_have_opencl_meanings() {
    use std::f32::consts::{LN_2, PI};
    let setup = "float h = 0.5f * one, nan = NAN * h, second; int e;";
    #[rustfmt::skip]
    let cases = [
        ("0.1 * h", 0.05), ("2 * M_PI * h", PI), ("M_PI_F / 2", PI / 2.0), ("1 / 2 + h", 0.5),
        ("1.0 / 4 + h", 0.75), ("0x1.8p1f * h + .5e1f + 1.f", 7.5), ("one * 0.25", 0.25),
        ("fmin(nan, h)", 0.5), ("fmax(h, nan)", 0.5), ("clamp(nan, h, 1.0f)", 0.5),
        ("fmod(-5.5f, 4 * h)", -1.5), ("round(5 * h)", 3.0), ("rint(5 * h)", 2.0), ("sign(nan)", 0.0),
        ("sign(-h)", -1.0), ("step(h, 0.5f)", 1.0), ("mix(2.0f, 4.0f, h)", 3.0), ("fdim(h, 2)", 0.0),
        ("smoothstep(0, 2, h)", 0.15625), ("mad(h, h, 1)", 1.25), ("fma(h, h, 1)", 1.25),
        ("native_log(h)", -LN_2), ("half_exp2(h)", 2f32.sqrt()), ("rsqrt(h / 2)", 2.0),
        ("native_divide(1, h)", 2.0), ("pow(h, 2)", 0.25), ("pown(-h, 3)", -0.125),
        ("tgamma(8 * h)", 6.0), ("degrees(h * M_PI_F)", 90.0), ("maxmag(-2, h)", -2.0),
        ("ldexp(h, 3)", 4.0), ("frexp(12 * h, &e) + e", 3.75), ("modf(-3 * h, &second)", -0.5),
        ("second", -1.0), ("fract(-h / 2, &second)", 0.75), ("sincos(h, &second)", 0.5f32.sin()),
        ("second", 0.5f32.cos()), ("isnan(nan) + isinf(INFINITY * h) + signbit(-h)", 3.0),
        ("(nan != nan) + !nan + (nan >= h)", 1.0), ("as_float(0x40000000 * one)", 2.0),
    ];
    check_with(("", setup), &cases, |found: f32, want| (found - want).abs() <= 2e-6 * want.abs());
}

#[apply(check)]
fn an_unsuffixed_literal_is_a_double_unless_it_meets_a_float_or_the_device_has_none() {
    let exact = if device().supports::<f64>() { (1 << 24) + 1 } else { 1 << 24 };
    let setup = "int big = (1 << 24) + one; float tenth = 0.1f * one;";
    check("", setup, &[("big * 1.0", exact), ("tenth == 0.1", 1), ("sizeof(-0.5 * 2 * tenth)", 4)]);
}

#[apply(check)]
fn complex_numbers_have_pyopencl_functions_and_operators() {
    let (z, w) = (Complex32::new(3.0, 4.0), Complex32::new(1.0, -2.0));
    let setup = "cfloat_t z = cfloat_new(3 * one, 4), w = {1, -2}, v = z; v.imag += w.real;";
    #[rustfmt::skip]
    let cases = [
        ("cfloat_mul(z, w)", z * w), ("cfloat_rdivide(2, z)", 2.0 / z), ("cfloat_addr(z, 1)", z + 1.0),
        ("cfloat_rmul(2, cfloat_conj(w))", 2.0 * w.conj()), ("cfloat_fma(z, w, z)", z * w + z),
        ("cfloat_sqrt(z)", z.sqrt()), ("cfloat_abs(z) + cfloat_abs_squared(w)", 10.0.into()),
        ("-z * w + 0.5", -z * w + 0.5), ("v", z + Complex32::I), ("(cfloat_t)(z.y, z.x)", z.conj() * Complex32::I),
        ("(z == w) + 2 * (z != 3)", 2.0.into()), ("cfloat_fromreal(cfloat_imag(z))", 4.0.into()),
    ];
    let agrees = |found: Complex32, want: Complex32| (found - want).norm() <= 2e-6 * want.norm();
    check_with(("#include <pyopencl-complex.h>", setup), &cases, agrees);
}

#[apply(check)]
fn helpers_take_values_pointers_and_arrays() {
    let preamble = "
        int later(int);
        __constant int primes[] = {2, 3, 5, 7};
        static inline int first_factor(int x) {
            for (int k = 0; k < sizeof primes / sizeof primes[0]; ++k)
                if (x % primes[k] == 0) return primes[k];
            return later(x);
        }
        int later(int x) { int n = x; x = 0; return -n; }
        void swap(int *a, int *b) { const int t = *a; *a = *b; *b = t; }
        int total(const int v[], int count) { int sum = 0; while (count--) sum += v[count]; return sum; }
        int weekday(int day) {
            int r = 0;
            switch (day) { case 0: r += 1; default: r += 10; break; case 2: case 1 + 2: return 7; }
            return r;
        }";
    let setup = "int a = one, b = 2, m[2][3] = {1, 2, 3, 4, 5}; swap(&a, &b); m[one][a] = 9;
        __global long *last = out + 9; { int a = 50; b += a; }";
    #[rustfmt::skip]
    check(preamble, setup, &[
        ("first_factor(35 * one)", 5), ("first_factor(11 * one)", -11), ("100 * a + b", 251),
        ("total(m[1], 3)", 18), ("total(m[one - 1] + 1, 2)", 5), ("total(primes, 2)", 5),
        ("weekday(one - 1)", 11), ("weekday(one)", 10), ("weekday(3 * one)", 7), ("last[-1] + 1", 8),
    ]);
}

#[apply(check)]
fn macros_are_expanded_as_in_c() {
    let preamble = "
        #pragma OPENCL EXTENSION cl_khr_fp64: enable
        #define N 3
        #define SQUARE(x) ((x) * \\\r\n (x))
        #define LOOSE(x) x * x
        #ifdef M
            it's $kipped
        #endif
        #define one 7
        #define TWICE (2)
        #if defined(N) && N > 2 && !defined M && __OPENCL_C_VERSION__ >= 120
        #  define CHOICE 1
        #elif 1
        #  error not this
        #else
        #  define CHOICE 3
        #endif
        #undef one";
    let setup = "\n#define one (one + 1)\n#define CALL SQUARE\nint t[N * 2]; // a \\\n b";
    #[rustfmt::skip]
    check(preamble, setup, &[
        ("SQUARE(N + 1)", 16), ("LOOSE(N + 1)", 7), ("SQUARE(SQUARE(one))", 16), ("CALL(TWICE)", 4),
        ("CHOICE", 1), ("sizeof t", 24), ("SQUARE(max(1, /* ) */ 5))", 25),
    ]);
}

#[apply(check)]
fn a_condition_guards_the_subscript_after_it() {
    let body =
        "y[i] = (i > 0 && x[i-1] < x[i]) + 2 * (i == n-1 || x[i+1] < 0) + (i ? x[i-1] : 0) * 10";
    let mut y = array(&[0; 3]);
    kernel("int *x, int *y", body).run((array(&[1, 2, -3]), &mut y)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0, 13, 22]);
}

#[apply(check)]
fn a_long_chain_of_else_if_takes_its_first_true_arm() {
    let arms: String = (0..300).map(|k| format!("if (x[i] <= {k}) x[i] = -{k}; else ")).collect();
    let mut x = array(&[-5, 7, 299, 300]);
    kernel("int *x", &format!("{arms} x[i] = 1")).run(&mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, -7, -299, 1]);
}

#[apply(check)]
fn many_cases_work_and_many_early_exits_are_right_or_refused() {
    let cases: String = (0..100).map(|k| format!("case {k}: x[i] = -{k}; break; ")).collect();
    let mut x = array(&[3, 99, 100]);
    kernel("int *x", &format!("switch (x[i]) {{ {cases} }}")).run(&mut x).unwrap();
    assert_eq!(x.to_vec().unwrap(), [-3, -99, 100]);

    for count in [60, 100] {
        let exits: String =
            (0..count).map(|k| format!("if (x[i] == {k}) return; y[i]++;")).collect();
        let mut y = array(&[0; 3]);
        match kernel("int *x, int *y", &exits).run((array(&[3, 59, 99]), &mut y)) {
            Err(Error::Unsupported { .. }) if count > 64 => {
                assert_eq!(device().info().platform, "rusticl")
            }
            other => assert_eq!(other.and(y.to_vec()).unwrap(), [3, 59, count.min(99)]),
        }
    }
}

#[apply(check)]
fn atomics_count_every_element() {
    let body = "if (x[i] == 5) PYOPENCL_ELWISE_CONTINUE;
        atomic_inc(&h[x[i] % 3]); atomic_sub(h + 3, 2); atomic_min(ends, x[i]); atom_max(&ends[1], x[i])";
    let x = array(&(0..1000).collect::<Vec<i32>>());
    let (mut h, mut ends) = (array(&[0u32; 4]), array(&[50, 50]));
    kernel("uint *h, volatile int *ends, int *x", body).run((&mut h, &mut ends, &x)).unwrap();
    assert_eq!(h.to_vec().unwrap(), [334, 333, 332, 1998u32.wrapping_neg()]);
    assert_eq!(ends.to_vec().unwrap(), [0, 999]);
}

#[apply(check)]
fn a_literal_that_float_cannot_hold_keeps_its_meaning() {
    let setup = "float x = 3 * one, huge = 0x1p100f * one;";
    let is_near = |found: f32, want: f32| (found / want - 1.0).abs() <= 2.0 * f32::EPSILON;
    #[rustfmt::skip]
    check_with(("", setup), &[
        ("x * 1e40 / 1e38", 300.0), ("-(1e-60 * x) * 1e61 + x", -27.0), ("x * (1e20 * 1e20) / 1e39", 30.0),
        ("huge * 1e-50", 1.267_650_6e-20), ("huge / 1e45", 1.267_650_6e-15), ("huge * 1e40 / 1e10 / 1e30", 1.267_650_6e30),
    ], is_near);
    let compared = kernel("float *x", "x[i] = x[i] * 1e40 < 1e41 ? sqrt(x[i] * 1e40) : 0");
    let mut x = array(&[4.0f32, 11.0]);
    if device().supports::<f64>() {
        compared.run(&mut x).unwrap();
        assert_eq!(x.to_vec().unwrap(), [2e20, 0.0]);
    } else {
        super::assert_says(compared.run(&mut x), &["f64", "a literal that `float` cannot hold"]);
    }
}

#[apply(check)]
fn forms_that_drivers_have_miscompiled_are_right() {
    let setup = "char small = 120 * one; long below = -7 * one; if (below < 0) below = -below;";
    check("", setup, &[("clamp((float)small, -99.5f, 99.5f)", 99), ("below", 7)]);
}
