//! The operands of a loop, and the loops that apply a function to each lane of them.

use crate::simd::vectorised;

/// The operands of one step, for `n` lanes.
pub struct Call {
    pub result: *mut u8,
    pub args: [*const u8; 3],
    pub n: usize,
}

/// # Safety
/// Each operand must hold `n` values of the type that the loop was chosen for, and the result
/// must have room for `n` and overlap none of them.
pub type Loop = unsafe fn(&Call);

impl Call {
    /// # Safety
    /// As for a [`Loop`] that takes `T` there.
    #[inline(always)]
    pub unsafe fn arg<T>(&self, arg: usize) -> &[T] {
        // SAFETY: passed on to the caller.
        unsafe { std::slice::from_raw_parts(self.args[arg].cast(), self.n) }
    }

    /// # Safety
    /// As for a [`Loop`] that gives the number type `T`. The lanes must be written before they
    /// are read, and this must be called only once.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "the call holds a pointer, not the lanes")]
    pub unsafe fn results<T>(&self) -> &mut [T] {
        // SAFETY: passed on to the caller.
        unsafe { std::slice::from_raw_parts_mut(self.result.cast(), self.n) }
    }

    #[inline(always)]
    pub(super) unsafe fn map1<A: Copy, R>(&self, f: impl Fn(A) -> R) {
        // SAFETY: passed on to the caller.
        let (a, out) = unsafe { (self.arg(0), self.results()) };
        vectorised!(out => for (out, &a) in out.iter_mut().zip(a) {
            *out = f(a);
        });
    }

    #[inline(always)]
    pub(super) unsafe fn map2<A: Copy, R>(&self, f: impl Fn(A, A) -> R) {
        // SAFETY: passed on to the caller.
        let (a, b, out) = unsafe { (self.arg(0), self.arg(1), self.results()) };
        vectorised!(out => for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
            *out = f(a, b);
        });
    }

    /// As `map2`, for a function that has no vector instruction.
    #[inline(always)]
    pub(super) unsafe fn each2<A: Copy>(&self, f: impl Fn(A, A) -> A) {
        // SAFETY: passed on to the caller.
        let (a, b, out) = unsafe { (self.arg(0), self.arg(1), self.results()) };
        for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
            *out = f(a, b);
        }
    }

    #[inline(always)]
    pub(super) unsafe fn map3<A: Copy, B: Copy>(&self, f: impl Fn(A, B, B) -> B) {
        // SAFETY: passed on to the caller.
        let (a, b, c, out) = unsafe { (self.arg(0), self.arg(1), self.arg(2), self.results()) };
        vectorised!(out => for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
            *out = f(a, b, c);
        });
    }
}
