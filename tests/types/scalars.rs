//! A scalar takes the array's type, on either side of an operator and in `select`.

use clarray::prelude::*;

use crate::{assert_is, vector};

#[test]
fn an_integer_literal_takes_any_integer_type() {
    macro_rules! check {
        ($($type:ty)*) => {$(
            let x = vector::<$type>(&[6]);
            assert_is((&x + 2) * 3 / 4 - 1, &[5 as $type]);
            assert_is(100 / (2 * (16 - (2 + &x))), &[6 as $type]);
            assert_is((20 % &x) + (&x % 4), &[4 as $type]);
            assert_is((1 << &x) | (64 >> &x) | (&x << 1) | (&x >> 1), &[79 as $type]);
            assert_is((3 & &x) + (1 | &x) + (2 ^ &x) + (!&x & 1), &[14 as $type]);
            assert_is((2 * &x).maximum(1).pow(1).clamp(0, 9), &[9 as $type]);
        )*};
    }
    check!(i8 i16 i32 i64 u8 u16 u32 u64);
    assert_is(vector(&[1u64]) + 18_000_000_000_000_000_000, &[18_000_000_000_000_000_001u64]);
    assert_is(-5_000_000_000 * vector(&[1i64]), &[-5_000_000_000i64]);
}

#[test]
fn any_literal_takes_a_float_or_complex_type() {
    macro_rules! check {
        ($($real:ty)*) => {$(
            let (x, z) = (vector::<$real>(&[4.0]), vector(&[Complex::<$real>::new(4.0, 8.0)]));
            assert_is((&x * 0.5 + 1 - 0.5) / 2 % 1.0, &[0.25 as $real]);
            assert_is(7.0 % (1 + 8.0 / (0.5 * &x) - (5 - &x)), &[3.0 as $real]);
            assert_is((0.25 * &x).sqrt() + (1.0 - &x).abs() + (2 * &x).powi(2), &[68.0 as $real]);
            assert_is((&x * 0.25).sqrt() + &x / x.len() + x.pow(0.5), &[7.0 as $real]);
            assert_is(&z / 4 * 0.5 + 1, &[Complex::<$real>::new(1.5, 1.0)]);
            assert_is((1 - 0.5 * &z).conj(), &[Complex::<$real>::new(-1.0, 4.0)]);
            assert_is((2.0 * &z).im(), &[16.0 as $real]);
        )*};
    }
    check!(f32 f64);
    assert_is(vector(&[1.0f64]) * 0.1, &[0.1f64]);
    assert_is(0.1 * vector(&[1.0f64]), &[0.1f64]);
}

#[test]
fn a_complex_scalar_makes_a_real_array_complex() {
    let (single, double) = (vector(&[2.0f32]), vector(&[2.0f64]));
    assert_is(&single * Complex32::I, &[Complex32::new(0.0, 2.0)]);
    assert_is(Complex32::I + &single, &[Complex32::new(2.0, 1.0)]);
    assert_is((Complex64::I * &double).im(), &[2.0f64]);
    assert_is(&double - Complex::new(1.0, 1.0), &[Complex64::new(1.0, -1.0)]);
    assert_is(Complex::new(1.0, 1.0) * &single, &[Complex32::new(2.0, 2.0)]);
}

#[test]
fn a_bool_combines_with_a_mask() {
    let mask = vector(&[true, false]);
    assert_is((true ^ &mask) & true | mask.equal(true) & false, &[false, true]);
}

#[test]
fn select_takes_each_mix_of_scalars_and_arrays() {
    let (mask, x, n) = (vector(&[true, false]), vector(&[1.0f32, 2.0]), vector(&[1u8, 2]));
    assert_is(mask.select(&x, -&x), &[1.0f32, -2.0]);
    assert_is(mask.select(&x, 0.5).abs(), &[1.0f32, 0.5]);
    assert_is(mask.select(0.5, &x).abs(), &[0.5f32, 2.0]);
    assert_is(mask.select(0, x.clone()) + mask.select(&x * 2.0, 0), &[2.0f32, 2.0]);
    assert_is(mask.select(200, &n) + mask.select(&n, 3), &[201u8, 5]);
    assert_is(mask.select(&n, vector(&[-1i8])), &[1i16, -1]);
    assert_is(mask.select(Complex32::I, &x), &[Complex32::I, Complex32::new(2.0, 0.0)]);
    assert_is(mask.select(1.0f32, 0.0).sqrt(), &[1.0f32, 0.0]);
    assert_is(mask.select(1.0, 0.0f32) * &x, &[1.0f32, 0.0]);
    assert_is(mask.select(1.0, 0.0).sqrt(), &[1.0f64, 0.0]);
    assert_is(mask.select(1, -1).sum().unwrap(), &[0i64]);
    assert_is(mask.select(false, &mask), &[false, false]);
}
