//! Affine expressions and bounds in the IR. What is constant is kept apart until the end, so that
//! neighbouring instances and unrolled iterations share the rest.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::few;
use clarray_core::ir::Val;
use clarray_core::lower::formulas::FLOOR_DIVIDE;

use super::state::{Emitter, Instance, Int, both};
use crate::loops::affine::{Affine, Symbol};

/// The coordinates of an `i32` that counts in C order through a shape, and stays within it.
pub(super) fn unravel<'a>(index: Val<'a>, shape: &[i128]) -> Vec<Val<'a>> {
    let mut rest = index.cast(Prim::U32);
    let mut coordinates = vec![index; shape.len()];
    for (axis, &len) in shape.iter().enumerate().rev() {
        coordinates[axis] = if axis == 0 { rest } else { rest % len as f64 }.cast(Prim::I32);
        rest = rest / len as f64;
    }
    coordinates
}

impl<'a> Emitter<'a> {
    pub(super) fn constant(&self, ty: Prim, value: i128) -> Val<'a> {
        self.builder.literal(Literal::from_bits(ty, value as u64))
    }

    /// An affine expression, computed in a signed type.
    pub(super) fn int(&mut self, affine: &Affine, ty: Prim, instance: &Instance<'a>) -> Int<'a> {
        let mut sum = Int::from(affine.constant);
        for &(symbol, factor) in &affine.terms {
            let term =
                instance.values[symbol].unwrap_or_else(|| Int::of(self.scalar(symbol).fields()[0]));
            let scaled = term.computed.map(|value| match factor {
                1 => value.cast(ty),
                _ => value.cast(ty) * self.constant(ty, factor),
            });
            sum.computed = sum.computed.into_iter().chain(scaled).reduce(|a, b| a + b);
            sum.constant += term.constant * factor;
        }
        sum
    }

    pub(super) fn whole(&self, int: Int<'a>, ty: Prim) -> Val<'a> {
        match int.computed {
            Some(value) if int.constant == 0 => value,
            Some(value) => value + self.constant(ty, int.constant),
            None => self.constant(ty, int.constant),
        }
    }

    /// An affine expression as an `i64`.
    pub(super) fn long(&mut self, affine: &Affine, instance: &Instance<'a>) -> Val<'a> {
        let int = self.int(affine, Prim::I64, instance);
        self.whole(int, Prim::I64)
    }

    /// An expression with some loops of fixed length where they make it greatest, or for a
    /// `sign` of -1, least.
    pub(super) fn extreme(
        &self,
        affine: &Affine,
        is_chosen: impl Fn(Symbol) -> bool,
        sign: i128,
    ) -> Affine {
        affine.terms.iter().filter(|term| is_chosen(term.0)).fold(
            affine.clone(),
            |affine, &(var, factor)| {
                let (low, len) = self.launch.span(var);
                affine.substitute(
                    var,
                    &Affine::constant(if factor * sign > 0 { low + len - 1 } else { low }),
                )
            },
        )
    }

    /// Whether some bounds hold, unless they are known to.
    pub(super) fn all_hold(
        &mut self,
        bounds: &[&Affine],
        instance: &Instance<'a>,
    ) -> Option<Val<'a>> {
        let is_local = |var| self.launch.local_loops.iter().flatten().any(|&local| local == var);
        let least: Vec<Affine> =
            bounds.iter().map(|bound| self.extreme(bound, is_local, -1)).collect();
        bounds.iter().zip(least).fold(None, |all, (bound, least)| {
            let least = self.int(&least, Prim::I64, instance);
            if least.computed.is_none() && least.constant >= 0 {
                return all;
            }
            let Int { computed, constant } = self.int(bound, Prim::I64, instance);
            let computed = computed.unwrap_or(self.constant(Prim::I64, 0));
            both(all, Some(self.constant(Prim::I64, -constant).le(computed)))
        })
    }

    /// The first and the last value of a loop within some bounds, as `i64`.
    pub(super) fn ends(
        &mut self,
        var: Symbol,
        bounds: &[Affine],
        instance: &Instance<'a>,
    ) -> (Val<'a>, Val<'a>) {
        let [first, last] = [1, -1].map(|sign: i128| {
            let side = bounds.iter().filter(|bound| bound.coefficient(var).signum() == sign);
            let limits = side.map(|bound| {
                let (rest, divisor) =
                    (self.long(&bound.without(var), instance), bound.coefficient(var).abs());
                match divisor.count_ones() {
                    1 if divisor == 1 => rest,
                    1 => rest >> f64::from(divisor.ilog2()),
                    _ => {
                        (FLOOR_DIVIDE.lower)(&[few![rest], few![self.constant(Prim::I64, divisor)]])
                            [0]
                    }
                }
            });
            limits.reduce(|a, b| a.min(b)).expect("the plan has checked that a loop has both sides")
        });
        (-first, last)
    }
}
