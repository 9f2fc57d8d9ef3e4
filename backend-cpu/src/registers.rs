//! The memory that a task computes in: registers of one block of lanes each.

use std::cell::Cell;
use std::ptr;

use crate::memory::{LINE, Memory, Spare};

/// The elements in a block. A few registers of them fit the L1 cache, and the cost of
/// dispatching an instruction is spread over them all.
pub const LANES: usize = 1024;

/// The elements in the longest block.
pub const MOST_LANES: usize = 4 * LANES;

/// The most elements that a native fold takes at once, where they lie in an array's own memory.
pub const LONGEST_FOLD: usize = 4 * MOST_LANES;

thread_local! {
    /// The thread's last file.
    static SPARE: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// A set of registers, which are handed out in turn. They are valid while it lives.
pub struct RegisterFile {
    _memory: Spare,
    next: Registers,
    left: usize,
    /// Room for addresses, which follows the registers.
    slots: *mut [*mut u8],
}

impl RegisterFile {
    #[inline]
    pub fn new(registers: usize, slots: usize, lanes: usize) -> RegisterFile {
        // Room for the widest type. The extra line keeps registers from sharing cache sets.
        let stride = (lanes * 8).next_multiple_of(LINE) + LINE;
        let memory = Spare::take(&SPARE, registers * stride + slots * size_of::<usize>());
        let first_slot = memory.start().wrapping_add(registers * stride).cast();
        RegisterFile {
            slots: ptr::slice_from_raw_parts_mut(first_slot, slots),
            next: Registers { first: memory.start(), stride },
            _memory: memory,
            left: registers,
        }
    }

    /// The next `count` registers.
    #[inline]
    pub fn take(&mut self, count: usize) -> Registers {
        self.left = self.left.checked_sub(count).expect("the file was sized for every register");
        let taken = self.next;
        self.next.first = taken.get(count);
        taken
    }

    /// A slot with the address of each of some registers.
    ///
    /// # Safety
    /// The file must outlive the slots.
    #[inline]
    pub unsafe fn slots<'a>(&mut self, registers: Registers, homes: &[usize]) -> &'a mut [*mut u8] {
        let left = self.slots.len().checked_sub(homes.len()).expect("it was sized for every slot");
        self.slots = ptr::slice_from_raw_parts_mut(self.slots.cast(), left);
        // SAFETY: these are in the file, and are handed out once.
        unsafe {
            let first = self.slots.cast::<*mut u8>().add(left);
            (0..homes.len()).for_each(|slot| first.add(slot).write(registers.get(homes[slot])));
            std::slice::from_raw_parts_mut(first, homes.len())
        }
    }
}

/// Consecutive registers.
#[derive(Clone, Copy)]
pub struct Registers {
    first: *mut u8,
    stride: usize,
}

impl Registers {
    #[inline(always)]
    pub fn get(self, register: usize) -> *mut u8 {
        self.first.wrapping_add(register * self.stride)
    }
}
