//! The loops for floats.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Op, UnaryOp};

use super::math::formula;
use super::{Call, Loop};
use crate::extremes::Extremes;
use crate::simd::vectorised;

pub fn unary(op: UnaryOp, ty: Prim) -> Loop {
    macro_rules! table {
        ($($exact:ident $method:ident),*) => {
            match op {
                $(UnaryOp::$exact => with_type!(ty, T in floats => lanes!(|a: T| a.$method())),)*
                UnaryOp::Neg => with_type!(ty, T in floats => lanes!(|a: T| -a)),
                _ => formula(Op::Unary(op), ty),
            }
        };
    }
    table! {
        Abs abs, Sqrt sqrt, Floor floor, Ceil ceil, Trunc trunc, Round round,
        RoundTiesEven round_ties_even
    }
}

pub fn binary(op: BinaryOp, ty: Prim) -> Loop {
    use BinaryOp::*;
    match op {
        Add => with_type!(ty, T in floats => lanes!(|a, b: T| a + b)),
        Sub => with_type!(ty, T in floats => lanes!(|a, b: T| a - b)),
        Mul => with_type!(ty, T in floats => lanes!(|a, b: T| a * b)),
        Div => with_type!(ty, T in floats => lanes!(|a, b: T| a / b)),
        Rem => with_type!(ty, T in floats => lanes!(each2, |a: T, b: T| a % b)),
        Min => with_type!(ty, T in floats => lanes!(|a, b: T| a.lesser(b))),
        Max => with_type!(ty, T in floats => lanes!(|a, b: T| a.greater(b))),
        Equal => with_type!(ty, T in floats => lanes!(|a, b: T| u8::from(a == b))),
        NotEqual => with_type!(ty, T in floats => lanes!(|a, b: T| u8::from(a != b))),
        _ => formula(Op::Binary(op), ty),
    }
}

pub fn mul_add(ty: Prim) -> Loop {
    with_type!(ty, T in floats => lanes!(map3, |a: T, b: T, c: T| a.mul_add(b, c)))
}

pub fn powi(ty: Prim) -> Loop {
    with_type!(ty, T in floats => {
        /// Small enough that the running power and square stay in vector registers.
        const GROUP: usize = 128 / size_of::<T>();

        #[inline(always)]
        fn raise(bases: &[T], n: i32, out: &mut [T]) {
            let (mut power, mut square) = ([1.0; GROUP], [1.0; GROUP]);
            square[..bases.len()].copy_from_slice(bases);
            let mut left = n.unsigned_abs();
            while left > 0 {
                if left % 2 == 1 {
                    (0..GROUP).for_each(|i| power[i] *= square[i]);
                }
                (square, left) = (square.map(|x| x * x), left / 2);
            }
            if n < 0 {
                power = power.map(|x: T| 1.0 / x);
            }
            out.copy_from_slice(&power[..bases.len()]);
        }

        unsafe fn run(call: &Call) {
            // SAFETY: passed on to the caller of the loop. The exponent is the same in every lane.
            unsafe {
                let n = call.arg::<i32>(1)[0];
                if n == 2 {
                    return call.map1(|a: T| a * a);
                }
                let (bases, last_bases) = call.arg::<T>(0).as_chunks::<GROUP>();
                let (out, last_out) = call.results::<T>().as_chunks_mut::<GROUP>();
                vectorised!(out => for (bases, out) in bases.iter().zip(out) {
                    raise(bases, n, out);
                });
                raise(last_bases, n, last_out);
            }
        }
        run as Loop
    })
}
