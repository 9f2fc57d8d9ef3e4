//! The loops that apply a function to a block, at the best SIMD level of the running CPU.
//!
//! A kernel is a type, not a closure, because it gains a level's instructions only by being inlined
//! into that level's loop, and `#[inline(always)]` does not reach through a call of `Fn`.

use super::float::{Float, select};
use crate::simd::vectorised;

pub(super) trait Unary {
    /// Has no branch and no call. It is given rare arguments too, and may return anything for them.
    fn common<T: Float>(x: T) -> T;

    #[inline(always)]
    fn is_rare<T: Float>(_x: T) -> bool {
        false
    }

    /// The result where `is_rare` holds. Only a block with such an element pays for it.
    #[inline(always)]
    fn rare<T: Float>(x: T) -> T {
        x
    }
}

/// As [`Unary`], but `rare` also sees what `common` returned.
pub(super) trait Binary {
    fn common<T: Float>(x: T, y: T) -> T;
    fn is_rare<T: Float>(x: T, y: T) -> bool;
    fn rare<T: Float>(x: T, y: T, common: T) -> T;
}

pub(super) fn simd<K: Unary, T: Float>(_kernel: K, x: &[T], out: &mut [T]) {
    assert_eq!(x.len(), out.len());
    vectorised!(out => unary_passes::<K, T>(x, out));
}

pub(super) fn simd2<K: Binary, T: Float>(_kernel: K, x: &[T], y: &[T], out: &mut [T]) {
    assert_eq!((x.len(), y.len()), (out.len(), out.len()));
    vectorised!(out => binary_passes::<K, T>(x, y, out));
}

#[inline(always)]
fn unary_passes<K: Unary, T: Float>(x: &[T], out: &mut [T]) {
    // As wide as an element, so that the flags need no packing.
    let mut rare = T::int(0);
    for (out, &x) in out.iter_mut().zip(x) {
        *out = K::common(x);
        rare = rare | T::int(K::is_rare(x).into());
    }
    if rare != T::int(0) {
        for (out, &x) in out.iter_mut().zip(x) {
            *out = if K::is_rare(x) { K::rare(x) } else { *out };
        }
    }
}

#[inline(always)]
fn binary_passes<K: Binary, T: Float>(x: &[T], y: &[T], out: &mut [T]) {
    let mut rare = T::int(0);
    for ((out, &x), &y) in out.iter_mut().zip(x).zip(y) {
        *out = K::common(x, y);
        rare = rare | T::int(K::is_rare(x, y).into());
    }
    if rare != T::int(0) {
        for ((out, &x), &y) in out.iter_mut().zip(x).zip(y) {
            *out = select(K::is_rare(x, y), K::rare(x, y, *out), *out);
        }
    }
}

/// Calls `f` for each element. An `f32` goes through `f64`, which leaves it about half an ULP off.
pub(super) fn each<T: Float>(f: impl Fn(f64) -> f64, x: &[T], out: &mut [T]) {
    assert_eq!(x.len(), out.len());
    for (out, x) in out.iter_mut().zip(x) {
        *out = T::of(f(x.widen()));
    }
}

pub(super) fn each2<T: Float>(f: impl Fn(f64, f64) -> f64, x: &[T], y: &[T], out: &mut [T]) {
    assert_eq!((x.len(), y.len()), (out.len(), out.len()));
    for ((out, x), y) in out.iter_mut().zip(x).zip(y) {
        *out = T::of(f(x.widen(), y.widen()));
    }
}
