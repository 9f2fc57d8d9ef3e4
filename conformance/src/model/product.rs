//! The order of a matrix product's operations, and with it each output to the bit.

use num_complex::Complex64;

use super::tree::root;
use crate::value::{DType, Prim};

/// The terms of one chain.
pub const PIECE: usize = 4096;

/// The sum of the products of some pairs, which are values of a float or complex type.
pub fn dot(dtype: DType, pairs: &[[Complex64; 2]]) -> Complex64 {
    let is_single = dtype.part() == Prim::F32;
    let fma = |a: f64, b: f64, c: f64| match is_single {
        true => f64::from((a as f32).mul_add(b as f32, c as f32)),
        false => a.mul_add(b, c),
    };
    let add = |sum: Complex64, [a, b]: &[Complex64; 2]| match dtype.is_complex() {
        true => Complex64::new(
            fma(-a.im, b.im, fma(a.re, b.re, sum.re)),
            fma(a.im, b.re, fma(a.re, b.im, sum.im)),
        ),
        false => fma(a.re, b.re, sum.re).into(),
    };
    let chains =
        Vec::from_iter(pairs.chunks(PIECE).map(|piece| piece.iter().fold(Complex64::ZERO, add)));
    let sum =
        |a: Complex64, b: Complex64| Complex64::new(fma(a.re, 1.0, b.re), fma(a.im, 1.0, b.im));
    match chains[..] {
        [only] => only,
        _ => Complex64::ZERO + root(&chains, &sum).unwrap_or_default(),
    }
}
