//! The loops that apply the formulas of the math functions.

#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use clarray_core::dtype::Prim;
use clarray_core::ir::Op;
use clarray_core::math::{Arithmetic, Formula, Rarity, Real, Visitor, visit};

use super::{Call, Loop};
use crate::simd::vectorised;

/// The loop of an operation on floats that has a formula.
pub fn formula(op: Op, ty: Prim) -> Loop {
    let found = with_type!(ty, T in floats => visit(op, LoopOf::<T>(PhantomData)));
    found.unwrap_or_else(|| unreachable!("verified IR has no {op} of {ty}"))
}

struct LoopOf<T>(PhantomData<T>);

impl<T: Arithmetic<Mask = bool>> Visitor for LoopOf<T> {
    type Output = Loop;

    fn visit<F: Formula>(self) -> Loop {
        run::<F, T>
    }
}

/// Only a block that has rare arguments pays for them.
unsafe fn run<F: Formula, T: Arithmetic<Mask = bool>>(call: &Call) {
    let (x, y) = (call.args[0].cast::<T>(), call.args[F::ARITY - 1].cast::<T>());
    // SAFETY: passed on to the caller of the loop.
    let (out, args) = unsafe { (call.results::<T>(), move |i| (Real(*x.add(i)), Real(*y.add(i)))) };
    let rare = vectorised!(out => {
        // A count is as wide as most lanes, and so vectorises better than a `bool`.
        let (mut i, mut rare) = (0, 0u32);
        while i < out.len() {
            let (x, y) = args(i);
            out[i] = F::usual(x, y).0;
            if const { !matches!(F::RARITY, Rarity::Never) } {
                rare = rare.wrapping_add(F::is_rare(x, y).into());
            }
            i += 1;
        }
        rare
    });
    if const { matches!(F::RARITY, Rarity::Cheap) } && rare > 0 {
        vectorised!(out => for (i, out) in out.iter_mut().enumerate() {
            let (x, y) = args(i);
            *out = T::select(F::is_rare(x, y), F::rare(x, y, Real(*out)).0, *out);
        });
    }
    if const { matches!(F::RARITY, Rarity::Costly) } && rare > 0 {
        for (i, out) in out.iter_mut().enumerate() {
            let (x, y) = args(i);
            if F::is_rare(x, y) {
                *out = F::rare(x, y, Real(*out)).0;
            }
        }
    }
}
