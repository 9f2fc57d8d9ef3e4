//! Values that change evenly from lane to lane, and so need no lanes.
//!
//! In a loop over tables most values are counters and positions. Each is the same in all lanes, or
//! rises by a fixed step. Such a value is computed once, and is written to its register only if a
//! SIMD loop needs it there.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Op};

use crate::compile::Step;
use crate::ops::{Call, Loop, splat, with_type};
use crate::simd::vectorised;

/// The bits of lane `k` are the low ones of `first + k * step`. Only an integer has a step.
#[derive(Clone, Copy, Default)]
pub struct Even {
    pub first: u64,
    pub step: u64,
}

/// What a register holds.
#[derive(Clone, Copy, Default)]
pub struct Content {
    pub even: Even,
    pub is_even: bool,
    /// Whether the lanes have yet to be written.
    pub is_pending: bool,
    /// For a value of the prologue, the lanes of the longest block, since it is written once for them all.
    pub least: usize,
    /// For a variable, how many lanes ran where it was declared.
    pub owners: usize,
}

impl Content {
    /// Writes the lanes of a block of `n`, if that is still to do.
    ///
    /// # Safety
    /// They must be its own, and have room for the longest block.
    #[inline(always)]
    pub unsafe fn fill(&mut self, lanes: *mut u8, size: u8, n: usize) {
        if std::mem::take(&mut self.is_pending) {
            // SAFETY: passed on to the caller.
            unsafe { self.even.fill(lanes, size, n.max(self.least)) }
        }
    }
}

/// The low bits of a word, as a number of a type that is signed or not.
#[inline(always)]
fn extended(bits: u64, ty: Prim, is_signed: bool) -> i128 {
    let spare = 64 - ty.bits();
    if is_signed {
        (((bits << spare) as i64) >> spare).into()
    } else {
        ((bits << spare) >> spare).into()
    }
}

impl Even {
    pub fn same(bits: u64) -> Even {
        Even { first: bits, step: 0 }
    }

    /// What `n` lanes hold, if that is even.
    ///
    /// # Safety
    /// They must hold values of that type.
    pub unsafe fn of(lanes: *const u8, ty: Prim, n: usize) -> Option<Even> {
        with_type!(ty, T in words => {
            // SAFETY: passed on to the caller.
            let lanes = unsafe { std::slice::from_raw_parts(lanes.cast::<T>(), n) };
            let first = *lanes.first()?;
            let step = lanes.get(1).filter(|_| ty.is_integer()).map_or(0, |next| next.wrapping_sub(first));
            let stray = |(stray, want): (T, T), &lane: &T| (stray | (lane ^ want), want.wrapping_add(step));
            let [first_bits, step_bits] = [first, step].map(u64::from);
            let is_even = |lanes: &[T]| lanes.iter().fold((0, first), stray).0 == 0;
            // Most that are not even show it at once.
            (is_even(&lanes[..n.min(4)]) && is_even(lanes)).then_some(Even { first: first_bits, step: step_bits })
        })
    }

    /// Writes `n` lanes.
    ///
    /// # Safety
    /// There must be room for them.
    unsafe fn fill(self, lanes: *mut u8, size: u8, n: usize) {
        let ty = [Prim::U8, Prim::U16, Prim::U32, Prim::U64][size.ilog2() as usize];
        if self.step == 0 {
            // SAFETY: passed on to the caller.
            return unsafe { splat(Literal::from_bits(ty, self.first), lanes, n) };
        }
        with_type!(ty, T in words => {
            // SAFETY: passed on to the caller.
            let lanes = unsafe { std::slice::from_raw_parts_mut(lanes.cast::<T>(), n) };
            let mut next = self.first as T;
            vectorised!(lanes => for lane in lanes {
                (*lane, next) = (next, next.wrapping_add(self.step as T));
            })
        })
    }

    /// The first and the last of `n` integers, unless they wrap in between.
    #[inline(always)]
    fn ends(self, ty: Prim, n: usize) -> Option<[i128; 2]> {
        let first = extended(self.first, ty, ty.is_signed());
        let last = first + extended(self.step, ty, true) * (n as i128 - 1);
        (last == extended(last as u64, ty, ty.is_signed())).then_some([first, last])
    }

    /// The result of a step of `n` lanes whose operands are even, if that is even too.
    #[inline(always)]
    pub fn after(step: &Step, lanes: Loop, [a, b, c]: [Even; 3], n: usize) -> Option<Even> {
        use BinaryOp::{Add, Less, LessEqual, Mul, Sub};
        let each =
            |f: fn(u64, u64) -> u64| Even { first: f(a.first, b.first), step: f(a.step, b.step) };
        let times = |x: Even, by: u64| Even {
            first: x.first.wrapping_mul(by),
            step: x.step.wrapping_mul(by),
        };
        Some(match (step.op, step.from.is_integer()) {
            (Op::Get | Op::Variable { .. }, _) => a,
            (Op::Select, _) => {
                if a.first as u8 != 0 {
                    b
                } else {
                    c
                }
            }
            (Op::Binary(Add), true) => each(u64::wrapping_add),
            (Op::Binary(Sub), true) => each(u64::wrapping_sub),
            (Op::Binary(Mul), true) if b.step == 0 => times(a, b.first),
            (Op::Binary(Mul), true) if a.step == 0 => times(b, a.first),
            (Op::Cast(to), true) if to.is_integer() && to.size() <= step.from.size() => a,
            (Op::Cast(to), true) if to.is_integer() => Even {
                first: a.ends(step.from, n)?[0] as u64,
                step: extended(a.step, step.from, true) as u64,
            },
            (Op::Binary(Less), true) if a.step | b.step == 0 => {
                let value = |x: Even| extended(x.first, step.from, step.from.is_signed());
                Even::same((value(a) < value(b)).into())
            }
            // Two straight lines that are in one order at both ends are so all along.
            (Op::Binary(op @ (Less | LessEqual)), true) => {
                let (a, b, slack) =
                    (a.ends(step.from, n)?, b.ends(step.from, n)?, i128::from(op == LessEqual));
                let (first, last) = (a[0] < b[0] + slack, a[1] < b[1] + slack);
                (first == last).then_some(Even::same(first.into()))?
            }
            _ if a.step | b.step | c.step != 0 => return None,
            _ => {
                let (words, mut result) =
                    ([a.first.to_le(), b.first.to_le(), c.first.to_le()], 0u64);
                let args = [
                    (&raw const words[0]).cast(),
                    (&raw const words[1]).cast(),
                    (&raw const words[2]).cast(),
                ];
                // SAFETY: each word starts with a value of the type that the loop takes or gives.
                unsafe { lanes(&Call { result: (&raw mut result).cast(), args, n: 1 }) };
                Even::same(u64::from_le(result))
            }
        })
    }
}
