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

    /// Sets each lane of the result from its number. Indexing by pointer gives the compiler far
    /// less code to optimise away than zipped slices do, in each of some hundred loops.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an iterator is more code")]
    unsafe fn fill<R>(&self, lane: impl Fn(usize) -> R) {
        // SAFETY: passed on to the caller.
        let out = unsafe { self.results::<R>() };
        vectorised!(out => for i in 0..out.len() {
            out[i] = lane(i);
        });
    }

    #[inline(always)]
    pub(super) unsafe fn map1<A: Copy, R>(&self, f: impl Fn(A) -> R) {
        let a = self.args[0].cast::<A>();
        // SAFETY: passed on to the caller.
        unsafe {
            self.fill(
                #[inline(always)]
                move |i| f(*a.add(i)),
            )
        }
    }

    #[inline(always)]
    pub(super) unsafe fn map2<A: Copy, R>(&self, f: impl Fn(A, A) -> R) {
        let (a, b) = (self.args[0].cast::<A>(), self.args[1].cast::<A>());
        // SAFETY: passed on to the caller.
        unsafe {
            self.fill(
                #[inline(always)]
                move |i| f(*a.add(i), *b.add(i)),
            )
        }
    }

    #[inline(always)]
    pub(super) unsafe fn map3<A: Copy, B: Copy>(&self, f: impl Fn(A, B, B) -> B) {
        let (a, b, c) =
            (self.args[0].cast::<A>(), self.args[1].cast::<B>(), self.args[2].cast::<B>());
        // SAFETY: passed on to the caller.
        unsafe {
            self.fill(
                #[inline(always)]
                move |i| f(*a.add(i), *b.add(i), *c.add(i)),
            )
        }
    }

    /// As `map2`, for a function that has no vector instruction.
    #[inline(always)]
    pub(super) unsafe fn each2<A: Copy>(&self, f: impl Fn(A, A) -> A) {
        let (a, b, out) =
            (self.args[0].cast::<A>(), self.args[1].cast::<A>(), self.result.cast::<A>());
        for i in 0..self.n {
            // SAFETY: passed on to the caller.
            unsafe { out.add(i).write(f(*a.add(i), *b.add(i))) };
        }
    }
}
