//! The memory that a task computes in: registers of one block of lanes each.

use std::cell::Cell;

use clarray_core::backend::Buffer;

use crate::memory::{LINE, Memory};

/// The elements in a block. A few registers of them fit the L1 cache, and the cost of
/// dispatching an instruction is spread over them all.
pub const LANES: usize = 1024;

/// The elements in the longest block.
pub const MOST_LANES: usize = 4 * LANES;

thread_local! {
    /// The thread's last file, kept so that a small launch allocates nothing.
    static SPARE: Cell<Option<Memory>> = const { Cell::new(None) };
}

/// A set of registers, which are handed out in turn. They are valid while it lives.
pub struct RegisterFile {
    memory: Option<Memory>,
    next: Registers,
    left: usize,
}

impl RegisterFile {
    pub fn new(registers: usize, lanes: usize) -> RegisterFile {
        // Room for the widest type. The extra line keeps registers from sharing cache sets.
        let stride = (lanes * 8).next_multiple_of(LINE) + LINE;
        let bytes = registers * stride;
        let spare = SPARE.try_with(Cell::take).ok().flatten().filter(|spare| spare.size() >= bytes);
        let memory = spare.or_else(|| Memory::new(bytes)).expect("no memory for a few registers");
        RegisterFile {
            next: Registers { first: memory.start(), stride },
            memory: Some(memory),
            left: registers,
        }
    }

    /// The next `count` registers.
    pub fn take(&mut self, count: usize) -> Registers {
        self.left = self.left.checked_sub(count).expect("the file was sized for every register");
        let taken = self.next;
        self.next.first = taken.get(count);
        taken
    }
}

impl Drop for RegisterFile {
    fn drop(&mut self) {
        // A thread that is ending has no use for a spare.
        let _ = SPARE.try_with(|spare| spare.set(self.memory.take()));
    }
}

/// Consecutive registers.
#[derive(Clone, Copy)]
pub struct Registers {
    first: *mut u8,
    stride: usize,
}

impl Registers {
    pub fn get(self, register: usize) -> *mut u8 {
        self.first.wrapping_add(register * self.stride)
    }
}
