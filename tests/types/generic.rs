//! Functions that are generic over the element type need one bound and no more.

use clarray::prelude::*;
use clarray::{ArrayLike, Result};

use crate::{assert_is, vector};

fn standardised<T: Float>(x: &Array<T>) -> Result<Expr<T>> {
    let centred = x - x.mean()?;
    Ok(T::of(2.0) * centred / x.std(0)? / 2)
}

fn clipped_root<T: Float>(x: impl ArrayLike<Elem = T> + Into<Expr<T>>, limit: T) -> Expr<T> {
    let x = x.into();
    let root = x.less(0).select(T::zero(), x.abs().sqrt());
    root.greater(limit).select(limit, &root).maximum(&x * T::of(0.0)).abs()
}

fn total<T: Float>(x: &Array<T>) -> Result<T> {
    let narrow = x.cast::<f32>().cast::<T>();
    Ok(narrow.sum()?.item()? + x.dot(x)?.item()? + x.powi(2).max()?.item()?)
}

#[test]
fn a_function_of_floats_runs_in_both_precisions() -> Result<()> {
    assert_is(standardised(&vector(&[1.0f32, 5.0]))?, &[-1.0f32, 1.0]);
    assert_is(standardised(&vector(&[1.0f64, 5.0]))?, &[-1.0f64, 1.0]);
    assert_is(clipped_root(vector(&[-1.0f32, 4.0, 16.0]), 3.0), &[0.0f32, 2.0, 3.0]);
    assert_eq!(total(&vector(&[1.0f64, 2.0]))?, 12.0);
    Ok(())
}

fn normalised<T: Inexact>(x: &Array<T>, scale: T::Real) -> Result<Array<T>> {
    let mut unit = (x / x.norm_l1()? * scale).eval()?;
    unit *= T::of(2.0);
    unit += x * x.conj() / 2 - x.abs().square() / T::Real::of(2.0);
    (T::of(1.0) - -unit).eval()
}

#[test]
fn a_function_of_inexact_numbers_takes_real_and_complex_arrays() -> Result<()> {
    assert_is(normalised(&vector(&[1.0f32, 3.0]), 2.0)?, &[2.0f32, 4.0]);
    assert_is(normalised(&vector(&[Complex64::new(0.0, 2.0)]), 2.0)?, &[Complex64::new(1.0, 4.0)]);
    Ok(())
}

fn polynomial<T: Number>(coefficients: &[T], x: &Array<T>) -> Result<Array<T::Sum>> {
    let mut sum = Array::<T>::zeros(x.device(), x.shape())?;
    for &coefficient in coefficients {
        sum.assign(coefficient + &sum * x)?;
    }
    sum -= T::of(1.0);
    (sum * T::of(2.0)).sum()
}

#[test]
fn a_function_of_numbers_takes_every_kind() -> Result<()> {
    assert_is(polynomial(&[1, 2], &vector(&[3u8]))?, &[8u64]);
    assert_is(polynomial(&[1, 2], &vector(&[3i32]))?, &[8i64]);
    assert_is(polynomial(&[1.0, 2.0], &vector(&[3.0f32]))?, &[8.0f32]);
    let (one, i) = (Complex32::ONE, Complex32::I);
    assert_is(polynomial(&[one, one], &vector(&[i]))?, &[Complex32::new(0.0, 2.0)]);
    Ok(())
}

fn low_bits<T: Integer>(x: &Array<T>, bits: T) -> Expr<T> {
    x - (x >> bits << bits)
}

#[test]
fn a_function_of_integers_can_shift() {
    assert_is(low_bits(&vector(&[0xabu8]), 4), &[0xbu8]);
}

/// This stops compiling if any second type converts into `Error`.
#[test]
fn the_error_type_of_a_closure_is_inferred_from_its_caller() -> Result<()> {
    let odd = |x: &Array<i32>| Ok((x * 2).eval()? + 1);
    assert_is(odd(&vector(&[3]))?, &[7]);
    Ok(())
}
