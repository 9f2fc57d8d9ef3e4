//! Which lanes of a block are running. Each open scope has a mask of one byte a lane.

use crate::simd::vectorised;

/// A span starts and ends at multiples of this where it can, so that loops have no remainder.
const GRAIN: usize = 16;

/// The lanes of one scope. Its mask means nothing outside `start..end`.
#[derive(Clone, Copy)]
pub struct Active {
    pub start: usize,
    pub end: usize,
    /// How many lanes run. If it is all of the span, the mask is not kept.
    pub running: usize,
    mask: *mut u8,
}

impl Active {
    /// The first `n` lanes, outside any scope.
    pub fn all(n: usize) -> Active {
        Active { start: 0, end: n, running: n, mask: std::ptr::null_mut() }
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    fn is_full(self) -> bool {
        self.running == self.len()
    }

    /// The mask of the span, unless every lane of it runs.
    ///
    /// # Safety
    /// The mask's register must be in use for nothing else. Every method relies on that, and
    /// on each pointer that it is given being another register, filled over the span.
    pub unsafe fn mask<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: a mask is written when its span stops being full.
        (!self.is_full()).then(|| unsafe { self.span(self.mask) })
    }

    unsafe fn span<'a>(self, lanes: *const u8) -> &'a [u8] {
        // SAFETY: see `mask`.
        unsafe { std::slice::from_raw_parts(lanes.add(self.start), self.len()) }
    }

    unsafe fn span_mut<'a>(self) -> &'a mut [u8] {
        // SAFETY: see `mask`.
        unsafe { std::slice::from_raw_parts_mut(self.mask.add(self.start), self.len()) }
    }

    /// Where the mask is kept.
    pub fn register(self) -> *mut u8 {
        self.mask
    }

    /// The lanes of a scope inside this one, whose mask is kept in `register`. They are those
    /// where a condition has the wanted value, if there is one.
    pub unsafe fn branch(self, register: *mut u8, only: Option<(*mut u8, bool)>) -> Active {
        let mut inner = Active { mask: register, ..self };
        // SAFETY: see `mask`.
        unsafe {
            if only.is_some_and(|(condition, wanted)| !self.any(condition, wanted)) {
                return self.skipped(register);
            }
            self.mask().inspect(|mask| inner.span_mut().copy_from_slice(mask));
            only.inspect(|&(condition, wanted)| inner.stop(condition, !wanted));
        }
        inner
    }

    /// A scope inside this one in which no lane runs.
    pub fn skipped(self, register: *mut u8) -> Active {
        Active { end: self.start, running: 0, mask: register, ..self }
    }

    /// Whether `condition` is `wanted` in a lane that runs.
    pub unsafe fn any(self, condition: *const u8, wanted: bool) -> bool {
        // SAFETY: see `mask`.
        let (mask, condition) = unsafe { (self.mask(), self.span(condition)) };
        let flip = u8::from(!wanted);
        let found = vectorised!(match mask {
            None => condition.iter().fold(0, |found, &lane| found | (lane ^ flip)),
            Some(mask) => {
                condition
                    .iter()
                    .zip(mask)
                    .fold(0, |found, (&lane, &on)| found | ((lane ^ flip) & on))
            }
        });
        found != 0
    }

    /// Stops the lanes where `condition` is `unwanted`.
    pub unsafe fn stop(&mut self, condition: *const u8, unwanted: bool) {
        // SAFETY: see `mask`.
        let (mask, condition) = unsafe { (self.span_mut(), self.span(condition)) };
        if self.is_full() {
            mask.fill(1);
        }
        let flip = u8::from(unwanted);
        vectorised!(mask => {
            mask.iter_mut().zip(condition).for_each(|(on, &lane)| *on &= lane ^ flip);
        });
        self.tighten(mask);
    }

    /// Stops the lanes that run in `inner`, a scope inside this one, and whose `condition` is `when`.
    pub unsafe fn stop_with(&mut self, inner: Active, condition: *const u8, when: bool) {
        // SAFETY: see `mask`.
        let (mask, running, condition) =
            unsafe { (self.span_mut(), inner.mask(), inner.span(condition)) };
        if self.is_full() {
            mask.fill(1);
        }
        let lanes = mask[inner.start - self.start..].iter_mut().zip(condition);
        let flip = u8::from(when);
        match running {
            None => lanes.for_each(|(on, &lane)| *on &= lane ^ flip),
            Some(running) => {
                lanes
                    .zip(running)
                    .for_each(|((on, &lane), &runs)| *on &= (lane ^ flip) | (runs ^ 1));
            }
        }
        self.tighten(mask);
    }

    /// Shrinks the span to the lanes that run. `mask` is that of the span as it was.
    fn tighten(&mut self, mask: &[u8]) {
        let is_idle = |grain: &&[u8]| grain.iter().fold(0, |any, on| any | on) == 0;
        let before = GRAIN * mask.chunks(GRAIN).take_while(is_idle).count();
        if before >= mask.len() {
            (self.end, self.running) = (self.start, 0);
            return;
        }
        let idle_after = mask.chunks(GRAIN).rev().take_while(is_idle);
        let kept = &mask[before..mask.len() - idle_after.map(<[u8]>::len).sum::<usize>()];
        (self.start, self.end) = (self.start + before, self.start + before + kept.len());
        self.running = vectorised!(kept.iter().fold(0, |sum, &on| sum + u16::from(on))).into();
    }
}
