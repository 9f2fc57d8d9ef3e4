//! Stores that go around the CPU's caches.

use crate::memory::LINE;

/// Writes memory around the caches, which saves reading each line before it is overwritten.
/// Others may use what was written only once this has been dropped.
pub struct Bypass;

impl Bypass {
    /// One for outputs of this many bytes, if they will have left the caches before they are
    /// read, and this CPU gains from it.
    pub fn for_outputs(bytes: usize) -> Option<Bypass> {
        (cfg!(target_arch = "x86_64") && bytes >= 32 << 20).then(|| Bypass)
    }

    /// # Safety
    /// As for [`std::ptr::copy_nonoverlapping`].
    pub unsafe fn copy(&self, from: *const u8, to: *mut u8, bytes: usize) {
        // Only whole lines can be written without reading them.
        let head = to.align_offset(LINE).min(bytes);
        let tail = head + (bytes - head) / LINE * LINE;
        // SAFETY: the three ranges make up the caller's, and the middle one is aligned.
        unsafe {
            for edge in [0..head, tail..bytes].into_iter().filter(|edge| !edge.is_empty()) {
                to.add(edge.start).copy_from_nonoverlapping(from.add(edge.start), edge.len());
            }
            #[cfg(target_arch = "x86_64")]
            for line in (head..tail).step_by(LINE) {
                use std::arch::x86_64::{_mm_loadu_si128, _mm_stream_si128};
                for at in [line, line + 16, line + 32, line + 48] {
                    _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                }
            }
            #[cfg(not(target_arch = "x86_64"))]
            to.add(head).copy_from_nonoverlapping(from.add(head), tail - head);
        }
    }
}

impl Drop for Bypass {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has this instruction.
        unsafe {
            std::arch::x86_64::_mm_sfence()
        };
    }
}
