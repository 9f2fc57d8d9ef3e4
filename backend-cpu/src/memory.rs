//! Buffers in the host's memory.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::Cell;
use std::ptr::NonNull;
use std::thread::LocalKey;

use clarray_core::backend::Buffer;

/// A cache line, which is also enough for any vector.
pub const LINE: usize = 64;

pub struct Memory {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: this owns plain bytes. Core sees to it that a writer has the sole use of them.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// Uninitialised memory, or `None` if the system refuses.
    pub fn new(bytes: usize) -> Option<Memory> {
        let layout = Layout::from_size_align(bytes.max(1), LINE).ok()?;
        // SAFETY: the size is not 0.
        let start = NonNull::new(unsafe { alloc(layout) })?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(start, bytes);
        Some(Memory { start, layout })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

/// Small pages make the first touch of a large array, and strided access to it, far slower.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies in our allocation. The advice changes no contents, and nothing
        // depends on whether it is taken.
        unsafe { libc::madvise(start.add(skipped).as_ptr().cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start(), self.layout) }
    }
}

impl Buffer for Memory {
    fn size(&self) -> usize {
        self.layout.size()
    }

    fn start(&self) -> Option<NonNull<u8>> {
        Some(self.start)
    }
}

/// The first byte of one of this backend's buffers.
#[inline]
pub fn address(buffer: &dyn Buffer) -> *mut u8 {
    buffer.start().expect("the buffer is this backend's").as_ptr()
}

/// The bytes of memory and swap space that the process could have to itself. `sysinfo` would give
/// the same, and add several seconds to a user's first build.
#[cfg(target_os = "linux")]
pub fn system_memory() -> Option<u64> {
    // Miri has no such call.
    (!cfg!(miri)).then_some(())?;
    // SAFETY: the struct is all integers, and the call only writes to it.
    let info = unsafe {
        let mut info: libc::sysinfo = std::mem::zeroed();
        (libc::sysinfo(&mut info) == 0).then_some(info)?
    };
    #[allow(clippy::useless_conversion, reason = "the fields are narrower on 32-bit systems")]
    let [memory, swap] =
        [info.totalram, info.totalswap].map(|units| u64::from(units) * u64::from(info.mem_unit));
    let limits = ["memory.max", "memory/memory.limit_in_bytes"].into_iter().filter_map(|file| {
        std::fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok()?.trim().parse().ok()
    });
    Some(limits.fold(memory, u64::min) + swap)
}

#[cfg(not(target_os = "linux"))]
pub fn system_memory() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let memory = system.total_memory();
    (memory > 0).then(|| {
        system.cgroup_limits().map_or(memory, |limits| limits.total_memory) + system.total_swap()
    })
}

/// A little memory that a thread keeps when it is dropped, so that a small launch allocates nothing.
pub struct Spare {
    memory: Option<Memory>,
    home: &'static LocalKey<Cell<Option<Memory>>>,
}

impl Spare {
    #[inline]
    pub fn take(home: &'static LocalKey<Cell<Option<Memory>>>, bytes: usize) -> Spare {
        let kept = home.try_with(Cell::take).ok().flatten().filter(|kept| kept.size() >= bytes);
        Spare { memory: kept.or_else(|| Memory::new(bytes.max(1))), home }
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.memory.as_ref().expect("no memory for a task's own work").start()
    }
}

impl Drop for Spare {
    #[inline]
    fn drop(&mut self) {
        // A thread that is ending has no use for it.
        let _ = self.home.try_with(|home| home.set(self.memory.take()));
    }
}
