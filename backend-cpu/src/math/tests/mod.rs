//! Tests of the math functions, and the means of calling them that the tests share.

mod accuracy;
mod arguments;
mod blocks;
mod exact;

use super::Math;
use super::float::Float;

type Block<T> = fn(&[T], &mut [T]);
type Block2<T> = fn(&[T], &[T], &mut [T]);

fn apply<T: Float>(f: Block<T>, x: &[T]) -> Vec<T> {
    let mut out = vec![T::of(12345.0); x.len()];
    f(x, &mut out);
    out
}

fn apply2<T: Float>(f: Block2<T>, x: &[T], y: &[T]) -> Vec<T> {
    let mut out = vec![T::of(12345.0); x.len()];
    f(x, y, &mut out);
    out
}

/// Equality that tells the zeros apart and takes all NaNs as one.
fn identical<T: Float>(a: T, b: T) -> bool {
    a.bits() == b.bits() || (a.widen().is_nan() && b.widen().is_nan())
}

/// Makes a test for each type from each generic function.
macro_rules! for_both_types {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn in_f32() {
                super::$name::<f32>();
            }

            #[test]
            fn in_f64() {
                super::$name::<f64>();
            }
        }
    )+};
}
use for_both_types;
