//! Tests of the math functions, and the means of calling them that the tests share.

mod accuracy;
mod arguments;
mod blocks;
mod exact;

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Op, UnaryOp};
use clarray_core::math::Arithmetic;

use super::{Call, formula};

trait Float: Arithmetic<Mask = bool> + Into<f64> + Default {
    const PRIM: Prim;
    const FRACTION_BITS: usize;
    const BIAS: u64;
    const MIN_POSITIVE: Self;
    const IS_SINGLE: bool = Self::FRACTION_BITS == 23;
    /// From here up, every float is an integer.
    const INTEGRAL: f64 = (1u64 << Self::FRACTION_BITS) as f64;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;

    fn of(value: f64) -> Self {
        Self::default().constant(value)
    }

    fn widen(self) -> f64 {
        self.into()
    }
}

macro_rules! floats {
    ($($float:ident $prim:ident),*) => {$(
        impl Float for $float {
            const PRIM: Prim = Prim::$prim;
            const FRACTION_BITS: usize = $float::MANTISSA_DIGITS as usize - 1;
            const BIAS: u64 = $float::MAX_EXP as u64 - 1;
            const MIN_POSITIVE: Self = $float::MIN_POSITIVE;

            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            fn with_bits(bits: u64) -> Self {
                $float::from_bits(bits as _)
            }
        }
    )*};
}

floats!(f32 F32, f64 F64);

fn run<T: Float>(op: Op, x: &[T], y: &[T]) -> Vec<T> {
    assert_eq!(x.len(), y.len());
    let mut out = vec![T::of(12345.0); x.len()];
    let args = [x, y, y].map(|lanes| lanes.as_ptr().cast());
    // SAFETY: each slice has that many values of the loop's type.
    unsafe { formula(op, T::PRIM)(&Call { result: out.as_mut_ptr().cast(), args, n: x.len() }) };
    out
}

fn apply<T: Float>(op: UnaryOp, x: &[T]) -> Vec<T> {
    run(Op::Unary(op), x, x)
}

fn apply2<T: Float>(op: BinaryOp, x: &[T], y: &[T]) -> Vec<T> {
    run(Op::Binary(op), x, y)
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
